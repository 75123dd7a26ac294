#pragma once

#include <vector>

#include <opscope/ir/graph.h>

namespace opscope {

/// Which nodes feed which. A subgraph's inputs come from its owner and its outputs go there; a call is not entered.
/// Each answer is a flag by node index, and includes the nodes that were asked about.
class Dependence {
public:
    explicit Dependence(const Graph& graph);

    std::vector<bool> upstreamOf(const std::vector<NodeId>& nodes) const;
    std::vector<bool> downstreamOf(const std::vector<NodeId>& nodes) const;

    /// The nodes on any path from one set to the other, either way round. None if there is no path.
    std::vector<bool> between(const std::vector<NodeId>& first, const std::vector<NodeId>& second) const;

private:
    std::vector<std::vector<NodeId>> feeders_;
    std::vector<std::vector<NodeId>> readers_;
};

}  // namespace opscope
