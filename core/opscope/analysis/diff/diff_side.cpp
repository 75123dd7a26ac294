#include <algorithm>

#include <opscope/analysis/diff/diff_side.h>

namespace opscope {
namespace {

/// Keeps the tracing linear where a long run of nodes has no partner.
constexpr std::size_t kMostSources = 12;

void addSource(std::vector<ValueId>& list, ValueId value) {
    if (list.size() < kMostSources && std::find(list.begin(), list.end(), value) == list.end()) list.push_back(value);
}

std::vector<NodeId> executionOrder(const Graph& graph) {
    std::vector<NodeId> order;
    order.reserve(graph.nodes.size());
    std::vector<NodeId> pending;
    for (const Block& root : graph.blocks) {
        if (root.owner) continue;
        pending.assign(root.nodes.rbegin(), root.nodes.rend());
        while (!pending.empty()) {
            const NodeId id = pending.back();
            pending.pop_back();
            if (!isWeightNode(graph[id])) order.push_back(id);
            const auto subgraphs = namedSubgraphs(graph[id]);
            for (std::size_t i = subgraphs.size(); i-- > 0;) {
                const std::vector<NodeId>& inner = graph[subgraphs[i].second].nodes;
                pending.insert(pending.end(), inner.rbegin(), inner.rend());
            }
        }
    }
    return order;
}

class Settler {
public:
    Settler(PairedSide& a, PairedSide& b, const GraphMatch& match)
        : a_(a), b_(b), match_(match), seenA_(a.graph.blocks.size()), seenB_(b.graph.blocks.size()) {}

    std::vector<FunctionPair> run() {
        offer(Graph::kMain, Graph::kMain);
        drain();
        for (const Function& x : a_.graph.functions) {
            for (const Function& y : b_.graph.functions) {
                if (x.name == y.name && x.domain == y.domain && x.overload == y.overload) offer(&x, &y);
            }
        }
        drain();
        return functions_;
    }

private:
    bool offer(BlockId x, BlockId y) {
        if (seenA_[x.index()] || seenB_[y.index()]) return false;
        seenA_[x.index()] = seenB_[y.index()] = true;
        pending_.emplace_back(x, y);
        return true;
    }

    void offer(const Function* x, const Function* y) {
        if (x != nullptr && y != nullptr && offer(x->body, y->body)) functions_.emplace_back(x, y);
    }

    void pair(ValueId x, ValueId y) {
        if (!x || !y || a_.valuePartner[x.index()] || b_.valuePartner[y.index()]) return;
        a_.valuePartner[x.index()] = y;
        b_.valuePartner[y.index()] = x;
    }

    void pairInputs(BlockId x, BlockId y) {
        const std::vector<ValueId> inA = a_.fedInputs(x);
        const std::vector<ValueId> inB = b_.fedInputs(y);
        for (const ValueId input : inA) {
            const ValueId other = match_.valueInB[input.index()];
            if (other && b_.graph[other].block == y && !b_.graph[other].producer && !b_.weights.has(other)) {
                pair(input, other);
            }
        }
        for (std::size_t i = 0; i < std::min(inA.size(), inB.size()); ++i) pair(inA[i], inB[i]);
    }

    void pairNodes(NodeId idA, NodeId idB) {
        const Node& x = a_.graph[idA];
        const Node& y = b_.graph[idB];
        if (isWeightNode(x) || isWeightNode(y)) return;
        a_.nodePartner[idA.index()] = idB;
        b_.nodePartner[idB.index()] = idA;
        for (std::size_t i = 0; i < std::min(x.outputs.size(), y.outputs.size()); ++i) pair(x.outputs[i], y.outputs[i]);
        offer(a_.graph.calledFunction(x), b_.graph.calledFunction(y));
        for (const auto& [name, block] : namedSubgraphs(x)) {
            for (const auto& [otherName, otherBlock] : namedSubgraphs(y)) {
                if (name == otherName) offer(block, otherBlock);
            }
        }
    }

    void drain() {
        while (!pending_.empty()) {
            const auto [x, y] = pending_.back();
            pending_.pop_back();
            pairInputs(x, y);
            for (const NodeId node : a_.graph[x].nodes) {
                const NodeId other = match_.nodeInB[node.index()];
                if (other && b_.graph[other].block == y) pairNodes(node, other);
            }
        }
    }

    PairedSide& a_;
    PairedSide& b_;
    const GraphMatch& match_;
    std::vector<bool> seenA_;
    std::vector<bool> seenB_;
    std::vector<std::pair<BlockId, BlockId>> pending_;
    std::vector<FunctionPair> functions_;
};

void dropUnsettled(const PairedSide& side, std::vector<NodeId>& nodes, std::vector<ValueId>& values,
                   std::vector<NodeId>& otherNodes, std::vector<ValueId>& otherValues) {
    for (const NodeId id : side.order) {
        if (side.nodePartner[id.index()] || !nodes[id.index()]) continue;
        otherNodes[std::exchange(nodes[id.index()], {}).index()] = {};
        for (const ValueId result : side.graph[id].outputs) {
            if (result && values[result.index()]) otherValues[std::exchange(values[result.index()], {}).index()] = {};
        }
    }
}

}  // namespace

PairedSide::PairedSide(const Graph& ofGraph)
    : graph(ofGraph),
      weights(ofGraph),
      order(executionOrder(ofGraph)),
      nodePartner(ofGraph.nodes.size()),
      valuePartner(ofGraph.values.size()) {}

NodeId PairedSide::unpairedProducer(ValueId value) const {
    if (!value || weights.has(value)) return {};
    const NodeId producer = graph[value].producer;
    return producer && !nodePartner[producer.index()] ? producer : NodeId();
}

std::vector<ValueId> PairedSide::fedInputs(BlockId block) const {
    std::vector<ValueId> inputs = graph[block].inputs;
    std::erase_if(inputs, [&](ValueId input) { return weights.has(input); });
    return inputs;
}

const GraphTypes& PairedSide::types() const {
    if (!types_) types_ = inferTypes(graph);
    return *types_;
}

void PairedSide::addSources(ValueId value, ValueSources& sources) const {
    const NodeId producer = unpairedProducer(value);
    if (!producer) {
        addSource(weights.has(value) ? sources.weights : sources.computed, value);
        return;
    }
    for (const ValueId source : sources_[producer.index()].computed) addSource(sources.computed, source);
    for (const ValueId source : sources_[producer.index()].weights) addSource(sources.weights, source);
}

void PairedSide::traceSources() {
    sources_.resize(graph.nodes.size());
    for (const NodeId id : order) {
        if (nodePartner[id.index()]) continue;
        forEachRead(graph[id], [&](ValueId value) { addSources(value, sources_[id.index()]); });
    }
}

ValueSources PairedSide::sourcesOf(ValueId value) const {
    ValueSources sources;
    addSources(value, sources);
    return sources;
}

std::vector<std::pair<std::string, BlockId>> namedSubgraphs(const Node& node) {
    std::vector<std::pair<std::string, BlockId>> found;
    for (const auto& [name, value] : node.attributes) {
        if (value.kind() == AttributeKind::Block) found.emplace_back(name, value.asBlock());
        if (value.kind() != AttributeKind::List) continue;
        for (std::size_t i = 0; i < value.asList().size(); ++i) {
            const Attribute& item = value.asList()[i];
            if (item.kind() == AttributeKind::Block) found.emplace_back(name + " " + std::to_string(i), item.asBlock());
        }
    }
    std::sort(found.begin(), found.end());
    return found;
}

std::vector<FunctionPair> settlePartners(PairedSide& a, PairedSide& b, GraphMatch& match) {
    std::vector<FunctionPair> functions = Settler(a, b, match).run();
    dropUnsettled(a, match.nodeInB, match.valueInB, match.nodeInA, match.valueInA);
    dropUnsettled(b, match.nodeInA, match.valueInA, match.nodeInB, match.valueInB);
    a.traceSources();
    b.traceSources();
    return functions;
}

}  // namespace opscope
