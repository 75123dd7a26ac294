#pragma once

#include <optional>
#include <span>
#include <vector>

#include <opscope/ir/graph.h>
#include <opscope/ops/infer_context.h>

namespace opscope {

/// A node written out as other ops. The graph has one input for each operand present, and one output for each
/// result wanted. Its nodes' records are children of a copy of the node's own.
struct Expansion {
    Graph graph;
    std::vector<Fact> facts;  ///< By value index.
};

/// Expands a node, given a fact (or null) for each operand. Nothing if its op has no expansion, or if too little
/// is known of the operands. Throws if the node is bad.
std::optional<Expansion> expandNode(const Graph& graph, const Node& node, std::span<const Fact* const> operands);

}  // namespace opscope
