#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <opscope/base/error.h>
#include <opscope/ir/graph.h>
#include <opscope/ops/infer_context.h>

namespace opscope {

class Progress;

/// What follows from a graph's ops without running it.
struct GraphTypes {
    /// By value index. Inside a function, what all its calls have in common.
    std::vector<Fact> facts;

    std::vector<Diagnostic> errors;    ///< Nodes that reject their operands. Their results are unknown.
    std::vector<Diagnostic> warnings;  ///< Declared types that disagree with the inferred ones.
    std::vector<NodeId> unknownOps;    ///< Nodes with no definition, sorted. Their results are as declared.
    std::vector<DimConstraint> constraints;

    const Type& operator[](ValueId value) const { return facts[value.index()].type; }
};

/// Facts to use for some of the main block's inputs, in place of their declared types and defaults.
using InputFacts = std::vector<std::pair<ValueId, Fact>>;

/// Infers every value's type. A bad node is reported, not thrown, and no large weight is read.
GraphTypes inferTypes(const Graph& graph, const InputFacts& inputs = {}, Progress* progress = nullptr);

/// The facts of a node's results, from `facts` (by value index) of its operands and captures, for a graph that is
/// being built. Throws if the node is bad. An unknown op's results are unknown.
std::vector<Fact> inferNode(const Graph& graph, const Node& node, std::vector<Fact>& facts);

/// What is known of a weight or input by itself.
Fact factOf(const Value& value);

/// An estimate of a node's floating-point operations, if its op and shapes are known.
std::optional<double> estimateFlops(const Graph& graph, const GraphTypes& types, NodeId node);

}  // namespace opscope
