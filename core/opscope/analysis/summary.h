#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <opscope/eval/inference.h>

namespace opscope {

/// Ops by qualified name, the commonest first.
using OpCounts = std::vector<std::pair<std::string, std::size_t>>;

OpCounts countOps(const Graph& graph, const std::vector<NodeId>& nodes);

/// Totals over every block of a graph. No weight is read.
struct GraphSummary {
    std::size_t nodeCount = 0;
    std::uint64_t parameterCount = 0;  ///< The elements of all weights.
    std::uint64_t weightBytes = 0;
    std::optional<double> flops;  ///< Of one inference, if that of every node is known.
    OpCounts ops;
    OpCounts unknownOps;
    std::optional<Diagnostic> missingWeights;
    std::size_t nodesWithSource = 0;
    std::size_t nodesWithInferredSource = 0;  ///< Among those.
};

GraphSummary summarise(const Graph& graph, const GraphTypes& types);

}  // namespace opscope
