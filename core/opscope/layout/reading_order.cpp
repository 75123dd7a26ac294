#include <algorithm>
#include <cstdint>
#include <utility>

#include <opscope/layout/reading_order.h>

namespace opscope {
namespace {

bool isIdentity(const Node& node) {
    return node.domain.empty() && node.op == "Identity" && node.inputs.size() == 1 && node.inputs[0];
}

std::vector<bool> findConstantNodes(const Graph& graph) {
    std::vector<bool> constant(graph.nodes.size());
    for (const Block& block : graph.blocks) {
        for (const NodeId id : block.nodes) {
            const Node& node = graph[id];
            if (isIdentity(node)) {
                const Value& source = graph[node.inputs[0]];
                constant[id.index()] = source.producer ? constant[source.producer.index()] : bool(source.weight);
            } else {
                constant[id.index()] = node.domain.empty() && node.op == "Constant" && node.inputs.empty();
            }
        }
    }
    return constant;
}

/// Appends the unfolded nodes of `node`'s own block that it waits for.
void addProducers(const Graph& graph, const Node& node, std::span<const NodeId> foldedInto, std::vector<NodeId>& to) {
    for (const std::vector<ValueId>* values : {&node.inputs, &node.captures}) {
        for (const ValueId value : *values) {
            const NodeId producer = value ? graph[value].producer : NodeId();
            if (producer && graph[producer].block == node.block && !foldedInto[producer.index()])
                to.push_back(producer);
        }
    }
}

}  // namespace

std::vector<NodeId> findFoldedNodes(const Graph& graph) {
    const std::vector<bool> constant = findConstantNodes(graph);
    std::vector<NodeId> host(graph.nodes.size());
    for (const Block& block : graph.blocks) {
        for (const NodeId reader : block.nodes) {
            if (constant[reader.index()]) continue;
            for (const ValueId input : graph[reader].inputs) {
                NodeId guest = input ? graph[input].producer : NodeId();
                while (guest && constant[guest.index()] && !host[guest.index()]) {
                    host[guest.index()] = reader;
                    guest = isIdentity(graph[guest]) ? graph[graph[guest].inputs[0]].producer : NodeId();
                }
            }
        }
    }
    return host;
}

// A depth-first walk back from the results, which takes each node's deepest operand first.
std::vector<std::vector<NodeId>> readingOrders(const Graph& graph, std::span<const NodeId> foldedInto) {
    enum class State : std::uint8_t { Unread, Read, Entered, Listed };
    std::vector<State> state(graph.nodes.size(), State::Unread);
    std::vector<std::uint32_t> depth(graph.nodes.size());
    std::vector<std::vector<NodeId>> orders;
    std::vector<NodeId> producers;
    for (const Block& block : graph.blocks) {
        for (const NodeId id : block.nodes) {
            producers.clear();
            addProducers(graph, graph[id], foldedInto, producers);
            for (const NodeId producer : producers) {
                depth[id.index()] = std::max(depth[id.index()], depth[producer.index()] + 1);
                state[producer.index()] = State::Read;
            }
        }
        std::vector<NodeId> stack;
        for (std::size_t i = block.nodes.size(); i-- > 0;) {
            const NodeId id = block.nodes[i];
            if (state[id.index()] == State::Unread && !foldedInto[id.index()]) stack.push_back(id);
        }
        std::vector<NodeId>& order = orders.emplace_back();
        while (!stack.empty()) {
            const NodeId id = stack.back();
            State& now = state[id.index()];
            if (now >= State::Entered) {
                if (now == State::Entered) order.push_back(id);
                now = State::Listed;
                stack.pop_back();
                continue;
            }
            now = State::Entered;
            const auto first = static_cast<std::ptrdiff_t>(stack.size());
            addProducers(graph, graph[id], foldedInto, stack);
            std::sort(stack.begin() + first, stack.end(), [&](NodeId a, NodeId b) {
                return std::pair(depth[a.index()], b) < std::pair(depth[b.index()], a);
            });
        }
    }
    return orders;
}

std::vector<std::size_t> chooseCuts(std::span<const int> crossing, std::size_t length) {
    length = std::max<std::size_t>(length, 4);
    const std::size_t slack = length / 2;
    std::vector<std::size_t> cuts{0};
    while (crossing.size() - cuts.back() > length + slack) {
        const std::size_t ideal = cuts.back() + length;
        const auto cost = [&](std::size_t at) { return std::pair(crossing[at], at > ideal ? at - ideal : ideal - at); };
        std::size_t best = ideal;
        for (std::size_t at = ideal - slack; at <= ideal + slack && at + slack <= crossing.size(); ++at) {
            if (cost(at) < cost(best)) best = at;
        }
        cuts.push_back(best);
    }
    cuts.push_back(crossing.size());
    return cuts;
}

}  // namespace opscope
