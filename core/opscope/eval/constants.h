#pragma once

#include <span>
#include <vector>

#include <opscope/eval/inference.h>
#include <opscope/eval/interpreter.h>

namespace opscope {

/// A graph specialised to the shapes of some inputs, with what is then constant computed.
struct FoldedGraph {
    GraphTypes types;               ///< Each weight and folded result has its Fact::constant.
    std::vector<NodeId> folded;     ///< Main-block nodes whose results are the same on every run.
    std::vector<NodeId> remaining;  ///< The other main-block nodes, in execution order.
};

/// Checks the feeds against the graph's inputs, infers types from their shapes, and folds constants on the reference.
/// Throws if a feed does not fit, or if a node of the main block rejects its operands.
FoldedGraph foldConstants(const Graph& graph, const Feeds& feeds, Progress* progress = nullptr);

/// One step of that: computes a node's results into `facts` if what it reads is constant. Returns whether that may
/// tell inference something new. `scratch` has an empty datum for each value.
bool foldIfConstant(const Graph& graph, NodeId node, std::vector<Fact>& facts, std::vector<Datum>& scratch);

/// The main block's nodes that foldConstants() would leave, found from types alone.
std::vector<NodeId> nodesLeftAfterFolding(const Graph& graph, const GraphTypes& types);

}  // namespace opscope
