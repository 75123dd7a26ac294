#pragma once

#include <vector>

#include <opscope/ir/graph.h>

namespace opscope {

class Progress;

/// Which nodes and values of two graphs, A and B, stand for each other. It is one to one, covers subgraphs and
/// functions, and pairs only nodes of the same op. An id with no partner maps to none.
///
/// A Constant node counts as a weight: its result may be paired with a weight while the node has no partner.
struct GraphMatch {
    std::vector<NodeId> nodeInB;    ///< By A's node index.
    std::vector<NodeId> nodeInA;    ///< By B's.
    std::vector<ValueId> valueInB;  ///< By A's value index: inputs, weights, and the results of paired nodes.
    std::vector<ValueId> valueInA;
};

/// Pairs by structure, attributes and weight content. Names, scopes and source lines only break ties.
GraphMatch matchGraphs(const Graph& a, const Graph& b, Progress* progress = nullptr);

}  // namespace opscope
