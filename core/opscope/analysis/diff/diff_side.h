#pragma once

#include <optional>
#include <utility>
#include <vector>

#include <opscope/analysis/diff/canonical.h>
#include <opscope/analysis/diff/match.h>
#include <opscope/eval/inference.h>

namespace opscope {

/// Where a value comes from, looking through nodes that have no partner. Each list keeps only its first few.
struct ValueSources {
    std::vector<ValueId> computed;  ///< Inputs, and results of paired nodes.
    std::vector<ValueId> weights;
};

/// One of the two graphs of a diff, with what the diff knows of it.
class PairedSide {
public:
    explicit PairedSide(const Graph& ofGraph);

    const Graph& graph;
    GraphWeights weights;
    std::vector<NodeId> order;          ///< Execution order, a subgraph after its owner, without weight nodes.
    std::vector<NodeId> nodePartner;    ///< By node index.
    std::vector<ValueId> valuePartner;  ///< By value index. Weights have none: they count by content.

    /// The producer of `value`, if that is an added or removed node. `value` may be none.
    NodeId unpairedProducer(ValueId value) const;

    /// The inputs of a block that must be fed. One with a default counts as a weight.
    std::vector<ValueId> fedInputs(BlockId block) const;

    /// Inferred on first use, which most diffs never come to.
    const GraphTypes& types() const;

    /// Call it once the partners are settled, and before sourcesOf().
    void traceSources();
    ValueSources sourcesOf(ValueId value) const;

private:
    void addSources(ValueId value, ValueSources& sources) const;

    std::vector<ValueSources> sources_;  // By node index; only of unpaired nodes.
    mutable std::optional<GraphTypes> types_;
};

/// A node's subgraphs, as "then_branch" or "branches 1", sorted by name.
std::vector<std::pair<std::string, BlockId>> namedSubgraphs(const Node& node);

using FunctionPair = std::pair<const Function*, const Function*>;

/// Fills in both sides' partners from `match`, from which it drops any pair of nodes whose blocks do not stand for
/// each other. Returns the functions that do.
std::vector<FunctionPair> settlePartners(PairedSide& a, PairedSide& b, GraphMatch& match);

}  // namespace opscope
