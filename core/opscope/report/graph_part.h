#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include <opscope/ir/graph.h>
#include <opscope/layout/hierarchy.h>

namespace opscope {

/// Finds a scope by its path, with slashes or dots, or by the end of its path if only one scope's ends so.
/// Throws, with a suggestion, if there is none.
ScopeId findScope(const Provenance& provenance, std::string_view path);

/// The nodes in `scope` at any depth. Constants are left to come with their readers.
std::vector<NodeId> nodesInScope(const Graph& graph, const Hierarchy& hierarchy, ScopeId scope);

/// The nodes at most `reach` edges from `centre`, in either direction. No edge leads through a weight or constant.
std::vector<NodeId> nodesAround(const Graph& graph, const Hierarchy& hierarchy, NodeId centre, std::size_t reach);

/// Some nodes of a graph as a sealed graph of their own. Values and blocks keep their ids, so the whole graph's
/// types hold for it.
struct GraphPart {
    Graph graph;
    std::vector<NodeId> originals;  ///< By node index: the node's id in the whole graph. Sorted.
};

/// Takes `nodes` with their constants, subgraphs and functions. Values that cross the border become inputs and
/// outputs. A node taken without the subgraph or function that holds it moves to the main block, and one with no name
/// is named by its original id.
GraphPart extractPart(const Graph& graph, const Hierarchy& hierarchy, std::span<const NodeId> nodes);

}  // namespace opscope
