#include <opscope/analysis/dependence.h>

namespace opscope {
namespace {

std::vector<bool> reachable(const std::vector<std::vector<NodeId>>& links, std::vector<NodeId> pending) {
    std::vector<bool> reached(links.size());
    while (!pending.empty()) {
        const std::size_t node = pending.back().index();
        pending.pop_back();
        if (reached[node]) continue;
        reached[node] = true;
        pending.insert(pending.end(), links[node].begin(), links[node].end());
    }
    return reached;
}

}  // namespace

Dependence::Dependence(const Graph& graph) : feeders_(graph.nodes.size()), readers_(graph.nodes.size()) {
    const auto link = [&](ValueId id, NodeId reader) {
        const Value& value = graph[id];
        const NodeId feeder = value.producer || value.weight ? value.producer : graph[value.block].owner;
        if (!feeder) return;
        feeders_[reader.index()].push_back(feeder);
        readers_[feeder.index()].push_back(reader);
    };
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        forEachRead(graph.nodes[i], [&](ValueId value) { link(value, NodeId(i)); });
    }
    for (const Block& block : graph.blocks) {
        if (!block.owner) continue;
        for (const ValueId output : block.outputs) link(output, block.owner);
    }
}

std::vector<bool> Dependence::upstreamOf(const std::vector<NodeId>& nodes) const {
    return reachable(feeders_, nodes);
}

std::vector<bool> Dependence::downstreamOf(const std::vector<NodeId>& nodes) const {
    return reachable(readers_, nodes);
}

std::vector<bool> Dependence::between(const std::vector<NodeId>& first, const std::vector<NodeId>& second) const {
    const std::vector<bool> afterFirst = downstreamOf(first);
    const std::vector<bool> afterSecond = downstreamOf(second);
    const std::vector<bool> beforeFirst = upstreamOf(first);
    std::vector<bool> result = upstreamOf(second);
    for (std::size_t i = 0; i < result.size(); ++i) {
        result[i] = (result[i] && afterFirst[i]) || (beforeFirst[i] && afterSecond[i]);
    }
    return result;
}

}  // namespace opscope
