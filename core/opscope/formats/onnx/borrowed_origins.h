#pragma once

#include <optional>
#include <vector>

#include <opscope/ir/graph.h>

namespace opscope::onnx {

/// What is known of where a node came from.
struct NodeOrigin {
    std::optional<ScopeId> scope;  ///< The root, 0, is a known place too.
    StackId stack = 0;
    bool scopeFromWeight = false;  ///< The scope is a guess from a weight's name.
    bool scopeFromNeighbours = false;
    NodeId stackLender;  ///< The node that the stack was borrowed from, if it was.
};

/// Fills the gaps in `origins`, by node index, from the nodes around them. A node with none to go by stays as it is.
void borrowOrigins(const Graph& graph, std::vector<NodeOrigin>& origins);

}  // namespace opscope::onnx
