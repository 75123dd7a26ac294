#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <opscope/analysis/diff/diff.h>
#include <opscope/base/random.h>
#include <opscope/eval/inference.h>

namespace opscope::test {

struct EditedGraph {
    Graph graph;                     ///< Scrambled.
    std::vector<std::string> edits;  ///< In words, with the ids of the original.
    std::size_t size = 0;            ///< What sizeOf() gives for the diff that reports just these edits.
};

/// Applies up to `count` random edits that leave the graph valid. Then it changes all that is no difference: names,
/// order, provenance, the operand order of commutative ops, defaults, and Constants against initializers.
EditedGraph editAndScramble(const Graph& graph, const GraphTypes& types, std::size_t count, Random& random);

/// Nodes added, removed and changed, and changes to the interface.
std::size_t sizeOf(const GraphDiff& diff);

/// By ONNX's specification, not by the registry that the diff consults.
bool commutes(const Node& node);

/// The elements of a weight or of a Constant's result; else no tensor.
LazyTensor constantOf(const Graph& graph, ValueId value);

}  // namespace opscope::test
