#pragma once

#include <array>
#include <vector>

#include <opscope/analysis/compare/regions.h>
#include <opscope/eval/interpreter.h>

namespace opscope {

/// Narrows the worst-case bounds along long regions, by measuring how far rounding errors really spread.
class RoundingTrials {
public:
    static constexpr std::size_t kTrials = 4;

    RoundingTrials(const Graph& graph, const Observations& observed, const InterpreterOptions& options);

    /// Narrows the bounds of `results`, which the reference made from `values`, if the node lies in a long region.
    void narrow(NodeId id, const std::vector<Datum>& values, std::vector<Datum>& results);

    /// Drops what the trials hold of a value, once it is observed or dead.
    void release(ValueId value);

private:
    bool prepare(const Node& node, const std::vector<Datum>& values);
    bool runTrials(NodeId id, std::array<std::vector<Datum>, kTrials>& results);

    const Graph& graph_;
    InterpreterOptions options_;
    std::vector<bool> inLongRegion_;                  // By node index.
    std::array<std::vector<Datum>, kTrials> values_;  // By value index, without bounds.
};

}  // namespace opscope
