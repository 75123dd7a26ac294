#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <opscope/base/function_ref.h>
#include <opscope/eval/constants.h>

namespace opscope {

/// The user's graph with some nodes of the main block replaced by their expansions or their functions' bodies.
/// The user's nodes and values keep their ids, and the new ones follow them.
struct InlinedGraph {
    /// The user's node that a node is a copy of, or lies in the expansion of.
    struct Source {
        NodeId node;
        std::uint32_t instance = 0;  ///< Into `instances`.
    };

    /// One of the user's values.
    struct Alias {
        ValueId value;
        std::uint32_t instance = 0;
        bool ofInlinedNode = false;  ///< The backend took part in it, whoever ran the last step.
    };

    /// Not sealed: the main block lists only the nodes to run, and only those count as consumers.
    Graph graph;
    GraphTypes types;
    std::vector<std::uint8_t> claimed;  ///< For each node of the main block.
    std::vector<NodeId> fallbackNodes;  ///< The user's, also in functions' bodies.

    std::vector<Instance> instances{Instance()};
    std::vector<Source> sources;  ///< By node index.

    /// By value index: what it is to the user, innermost first. A call's result is also a result of a node in the
    /// function's body. A value inside an expansion has none.
    std::vector<std::vector<Alias>> aliases;

    /// The user's nodes behind these, each once. A node of the user's stands for itself.
    std::vector<NodeId> userNodes(std::span<const NodeId> nodes) const;

    /// Restates a kernel's nodes and instance as the user's. Nodes of different instances give way to their calls.
    void restate(std::vector<NodeId>& nodes, Instance& instance) const;
};

/// For each node of the graph's main block, whether the backend takes it.
using ClaimNodes = FunctionRef<std::vector<std::uint8_t>(const InlinedGraph&)>;

/// Inlines the nodes of `folded.remaining` that are not `claimed`, where the backend then takes some of their work.
/// Nothing if there are no such nodes.
std::optional<InlinedGraph> inlineUnclaimed(const Graph& graph, const FoldedGraph& folded,
                                            std::span<const std::uint8_t> claimed, ClaimNodes claim,
                                            Progress* progress);

}  // namespace opscope
