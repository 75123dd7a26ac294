#pragma once

#include <optional>
#include <utility>
#include <vector>

#include <opscope/layout/layout.h>

namespace opscope {

struct Graph;

/// A node's expansion as boxes at the origin. Every BoxId here is a position in `boxes`, and every ValueId is of the
/// graph that holds the node.
struct ExpansionBoxes {
    std::vector<Box> boxes;
    std::vector<Edge> edges;  ///< Between the boxes: with a label, but no value.
    std::vector<std::pair<ValueId, BoxId>> reads;
    std::vector<std::pair<ValueId, BoxId>> results;
};

class BoxWriter;

/// Whether expansionBoxes() gives anything. Only a node with open sizes, or in a faulty graph, is expanded to find out.
bool canExpand(const Graph& graph, const GraphTypes& types, NodeId node);

/// Nothing if the node's op has no expansion, if too little is known of its operands, or if the node is bad.
std::optional<ExpansionBoxes> expansionBoxes(const Graph& graph, const GraphTypes& types, NodeId node,
                                             const BoxWriter& outer, const LayoutOptions& options);

}  // namespace opscope
