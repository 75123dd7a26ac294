#include <set>

#include <opscope/analysis/non_finite.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

bool hasInfinity(const Statistics& statistics) {
    return statistics.positiveInfinities + statistics.negativeInfinities > 0;
}

enum class Seen : std::uint8_t { No, Finite, Infinite };

/// Whether an infinity comes to `start` from the nearest observed values, a weight or a constant.
bool receivesInfinity(const Graph& graph, NodeId start, const std::vector<Seen>& seen, bool infinityAbout) {
    bool found = false;
    std::set<NodeId> visited{start};
    for (std::vector<NodeId> pending{start}; !pending.empty() && !found;) {
        const Node& node = graph[pending.back()];
        pending.pop_back();
        const OpDef* op = OpRegistry::global().find(node);
        // A body's nodes are observed before the node that runs it, and would have been the finding.
        found = op == nullptr || op->category == OpCategory::Constant || op->category == OpCategory::ControlFlow;
        forEachRead(node, [&](ValueId operand) {
            const Value& value = graph[operand];
            if (seen[operand.index()] != Seen::No) {
                found = found || seen[operand.index()] == Seen::Infinite;
            } else if (value.weight) {
                found = found || value.weight.whyUnavailable() || hasInfinity(computeStatistics(value.weight.load()));
            } else if (!value.producer) {
                found = found || infinityAbout;  // A subgraph's input, which is not observed.
            } else if (visited.insert(value.producer).second) {
                pending.push_back(value.producer);
            }
        });
    }
    return found;
}

}  // namespace

std::optional<NonFinite> findFirstNonFinite(const Trace& trace) {
    const Graph& graph = *trace.graph;
    std::vector<Seen> seen(graph.values.size());
    bool infinityAbout = false;
    for (const ObservedValue& observed : trace.values) {
        const NodeId node = graph[observed.value].producer;
        const bool infinite = hasInfinity(observed.statistics);
        if (observed.statistics.nans > 0) return NonFinite{&observed, node, true};
        if (infinite && node && !receivesInfinity(graph, node, seen, infinityAbout))
            return NonFinite{&observed, node, false};
        infinityAbout = infinityAbout || infinite;
        seen[observed.value.index()] = infinite ? Seen::Infinite : Seen::Finite;
    }
    return std::nullopt;
}

}  // namespace opscope
