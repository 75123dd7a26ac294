#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <opscope/layout/wiring.h>

namespace opscope {

/// By node index: for a Constant or an Identity of a constant, the first other kind of node that reads it.
std::vector<NodeId> findFoldedNodes(const Graph& graph, const Wiring& wiring);

/// By block index: its unfolded nodes, producers first. Unlike a file's order, this keeps each branch together and
/// puts a side computation just before its first use, so that few edges pass any one place in the list.
std::vector<std::vector<NodeId>> readingOrders(const Graph& graph, const Wiring& wiring,
                                               std::span<const NodeId> foldedInto);

/// Cuts a list into runs of about `length` items, and returns where each starts, then the list's size.
/// `crossing[i]` counts the edges that a cut before item i would sever.
std::vector<std::size_t> chooseCuts(std::span<const int> crossing, std::size_t length);

}  // namespace opscope
