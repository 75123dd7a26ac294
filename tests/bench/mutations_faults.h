#pragma once

#include <array>
#include <vector>

#include <opscope/base/random.h>
#include <opscope/ir/graph.h>
#include <opscope/tensor/datum.h>

namespace opscope::bench {

/// A node with a float32 result, in a correct run.
struct Site {
    const Graph& graph;
    NodeId id;
    const std::vector<Datum>& values;  ///< By index, weights included.

    const Node& node() const { return graph[id]; }
    const Tensor& result() const { return values[node().outputs[0].index()].tensor; }
    Tensor operand(std::size_t position) const;  ///< No tensor if it is omitted.
};

struct FaultKind {
    const char* name;

    /// What the node gives with this fault in it. No tensor if it cannot have such a fault.
    Tensor (*plant)(const Site& site, Random& random);
};

extern const std::array<FaultKind, 8> kFaultKinds;

}  // namespace opscope::bench
