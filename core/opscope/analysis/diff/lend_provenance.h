#pragma once

#include <cstddef>
#include <string>

#include <opscope/load/model.h>

namespace opscope {

/// What came of lending. Constant nodes are not counted.
struct Lending {
    std::size_t nodes = 0;
    std::size_t ownLines = 0;   ///< Nodes that state a line of their own, and keep it.
    std::size_t lentLines = 0;  ///< Nodes that got one.
    std::size_t guesses = 0;    ///< Those of the lent lines that are marked as inferred.
    bool related = true;        ///< If not, the graphs hardly match and every lent line is a guess.
};

/// Gives each node the records of the nodes of `original` that it stands for, as parents, the heaviest first.
/// Ids of nodes and values stay as they are.
Lending lendProvenance(Graph& graph, const Graph& original, Progress* progress = nullptr);

/// The same for an opened model or trace, and the original at that path. The model gains any warning, the
/// original's source folders, and its files as side files, so that nothing writes over them.
Lending lendProvenance(Model& model, const std::string& original, Progress* progress = nullptr);

/// "38 of 40 nodes got a source line from 'a.onnx' (3 inferred)".
std::string describeLending(const Lending& lending, const std::string& original);

}  // namespace opscope
