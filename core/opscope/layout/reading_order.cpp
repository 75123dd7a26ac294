#include <algorithm>
#include <cstdint>
#include <utility>

#include <opscope/layout/reading_order.h>

namespace opscope {
namespace {

/// Appends the unfolded nodes of `node`'s own block that it waits for.
void addProducers(const Wiring& wiring, NodeId node, std::span<const NodeId> foldedInto, std::vector<NodeId>& to) {
    for (const NodeId producer : wiring.producers(node)) {
        if (wiring[producer].block == wiring[node].block && !foldedInto[producer.index()]) to.push_back(producer);
    }
}

}  // namespace

std::vector<NodeId> findFoldedNodes(const Graph& graph, const Wiring& wiring) {
    std::vector<NodeId> host(graph.nodes.size());
    for (const Block& block : graph.blocks) {
        for (const NodeId reader : block.nodes) {
            if (wiring[reader].constant) continue;
            for (NodeId guest : wiring.producers(reader).first(wiring[reader].operands)) {
                while (guest && wiring[guest].constant && !host[guest.index()]) {
                    host[guest.index()] = reader;
                    guest = wiring[guest].operands > 0 ? wiring.producers(guest).front() : NodeId();
                }
            }
        }
    }
    return host;
}

// A depth-first walk back from the results, which takes each node's deepest operand first.
std::vector<std::vector<NodeId>> readingOrders(const Graph& graph, const Wiring& wiring,
                                               std::span<const NodeId> foldedInto) {
    enum class State : std::uint8_t { Unread, Read, Entered, Listed };
    std::vector<State> state(graph.nodes.size(), State::Unread);
    std::vector<std::uint32_t> depth(graph.nodes.size());
    std::vector<std::vector<NodeId>> orders;
    std::vector<NodeId> producers;
    for (const Block& block : graph.blocks) {
        for (const NodeId id : block.nodes) {
            producers.clear();
            addProducers(wiring, id, foldedInto, producers);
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
        order.reserve(block.nodes.size());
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
            addProducers(wiring, id, foldedInto, stack);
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
