#pragma once

#include <opscope/ir/graph.h>

namespace opscope {

/// Whether a node that runs a body may run it more than once, unlike a call or a branch.
inline bool iterates(const Graph& graph, const Node& node) {
    const bool branches = node.domain == "stablehlo" ? node.op == "if" || node.op == "case" : node.op == "If";
    return !branches && graph.calledFunction(node) == nullptr;
}

}  // namespace opscope
