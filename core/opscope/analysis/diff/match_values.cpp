#include <algorithm>
#include <unordered_map>

#include <opscope/analysis/diff/canonical.h>
#include <opscope/analysis/diff/match_pairing.h>

namespace opscope::matching {
namespace {

VertexId calleeOf(const FlatGraph& graph, VertexId vertex) {
    const std::span<const Link> operands = graph.links(vertex, Up);
    return !operands.empty() && graph[operands[0].other].role == Role::Function ? operands[0].other : kNoVertex;
}

/// Calls are of one op only if their functions are paired, and a block's vertices only count if its owner does.
void releaseInconsistent(Pairing& pairing) {
    const FlatGraph& a = pairing.graph(0);
    const FlatGraph& b = pairing.graph(1);
    const auto correspond = [&](VertexId inA, VertexId inB) {
        return inA == kNoVertex || inB == kNoVertex ? inA == inB : pairing.mate(0, inA) == inB;
    };
    if (a.graph.blocks.size() == 1) return;
    // Owners come after what they hold.
    for (VertexId vertex = a.size(); vertex-- > 0;) {
        const VertexId mate = pairing.mate(0, vertex);
        if (mate == kNoVertex) continue;
        if (!correspond(a[vertex].owner, b[mate].owner) || !correspond(calleeOf(a, vertex), calleeOf(b, mate))) {
            pairing.release(0, vertex);
        }
    }
}

class Translation {
public:
    explicit Translation(const Pairing& pairing) : pairing_(pairing), a_(pairing.graph(0)), b_(pairing.graph(1)) {
        match_.nodeInB.resize(a_.graph.nodes.size());
        match_.nodeInA.resize(b_.graph.nodes.size());
        match_.valueInB.resize(a_.graph.values.size());
        match_.valueInA.resize(b_.graph.values.size());
    }

    GraphMatch run() {
        forEachPair([&](const Vertex& a, const Vertex& b) {
            if (a.role == Role::Node) pairNodes(NodeId(a.index), NodeId(b.index));
            if (a.role == Role::Function) {
                pairInputs(a_.graph.functions[a.index].body, b_.graph.functions[b.index].body);
            }
        });
        forEachPair([&](const Vertex& a, const Vertex& b) {
            if (a.role == Role::Input) pairValues(ValueId(a.index), ValueId(b.index));
        });
        // A shared weight has one partner only, so an equal one goes first.
        for (const bool onlyEqual : {true, false}) {
            forEachPair([&](const Vertex& a, const Vertex& b) {
                if (!a.weighted && !b.weighted && a.label == b.label) return;
                if (a.role == Role::Output) pairLeaves(ValueId(a.index), ValueId(b.index), onlyEqual);
                if (a.role == Role::Node) pairOperands(a_.graph.nodes[a.index], b_.graph.nodes[b.index], onlyEqual);
            });
        }
        pairRemainingWeights();
        return std::move(match_);
    }

private:
    template <class Visit>
    void forEachPair(const Visit& visit) const {
        for (VertexId vertex = 0; vertex < a_.size(); ++vertex) {
            if (pairing_.paired(0, vertex)) visit(a_[vertex], b_[pairing_.mate(0, vertex)]);
        }
    }

    bool pairValues(ValueId a, ValueId b) {
        if (!a || !b || match_.valueInB[a.index()] || match_.valueInA[b.index()]) return false;
        match_.valueInB[a.index()] = b;
        match_.valueInA[b.index()] = a;
        return true;
    }

    void pairInputs(BlockId a, BlockId b) {
        const std::vector<ValueId>& inA = a_.graph[a].inputs;
        const std::vector<ValueId>& inB = b_.graph[b].inputs;
        for (std::size_t i = 0; inA.size() == inB.size() && i < inA.size(); ++i) pairValues(inA[i], inB[i]);
    }

    void pairNodes(NodeId a, NodeId b) {
        match_.nodeInB[a.index()] = b;
        match_.nodeInA[b.index()] = a;
        const Node& inA = a_.graph[a];
        const Node& inB = b_.graph[b];
        for (std::size_t i = 0; i < std::min(inA.outputs.size(), inB.outputs.size()); ++i) {
            pairValues(inA.outputs[i], inB.outputs[i]);
        }
        if (a_.graph.blocks.size() == 1) return;
        for (const auto& [key, block] : keyedSubgraphs(inA)) {
            for (const auto& [otherKey, other] : keyedSubgraphs(inB)) {
                if (key == otherKey) pairInputs(block, other);
            }
        }
    }

    /// The weight or input that `value` is, or is made from by a few free nodes, as by Quantize and Dequantize.
    static ValueId leafBehind(const FlatGraph& flat, const std::vector<NodeId>& partners, ValueId value) {
        for (int step = 0; value && step < 4; ++step) {
            const NodeId producer = flat.graph[value].producer;
            if (flat.weights[value.index()] != 0 || (!producer && step == 0)) return value;
            if (!producer || partners[producer.index()] || flat.graph[producer].inputs.empty()) break;
            value = flat.graph[producer].inputs[0];
        }
        return {};
    }

    bool pairLeaves(ValueId a, ValueId b, bool onlyEqual) {
        if (!a || !b || match_.valueInB[a.index()] || match_.valueInA[b.index()]) return false;
        a = leafBehind(a_, match_.nodeInB, a);
        b = leafBehind(b_, match_.nodeInA, b);
        if (!a || !b) return false;
        const Hash inA = a_.weights[a.index()];
        const Hash inB = b_.weights[b.index()];
        if ((onlyEqual && inA != inB) || (inA == 0 && inB == 0)) return false;
        // An input stands for a weight only if that is an input too, with a default.
        if ((inA == 0 && !isInput(b_.graph, b)) || (inB == 0 && !isInput(a_.graph, a))) return false;
        if (!pairValues(a, b)) return false;
        pairConstants(a, b);
        return true;
    }

    static bool isInput(const Graph& graph, ValueId value) {
        const std::vector<ValueId>& inputs = graph.main().inputs;
        return std::find(inputs.begin(), inputs.end(), value) != inputs.end();
    }

    void pairConstants(ValueId a, ValueId b) {
        const NodeId inA = a_.graph[a].producer;
        const NodeId inB = b_.graph[b].producer;
        if (inA && inB) pairNodes(inA, inB);
    }

    void pairOperands(const Node& a, const Node& b, bool onlyEqual) {
        constexpr std::size_t kMostToCross = 1024;
        const bool fewEnough = a.inputs.size() * b.inputs.size() <= kMostToCross;
        for (std::size_t i = 0; i < a.inputs.size(); ++i) {
            if (i < b.inputs.size() && pairLeaves(a.inputs[i], b.inputs[i], onlyEqual)) continue;
            if (!fewEnough || !isOpen(a.inputs[i]) || (!onlyEqual && !isCommutative(a))) continue;
            for (const ValueId other : b.inputs) pairLeaves(a.inputs[i], other, onlyEqual);
        }
    }

    bool isOpen(ValueId inA) const { return inA && !match_.valueInB[inA.index()]; }

    /// Those that no paired node reads.
    void pairRemainingWeights() {
        std::unordered_map<Hash, std::vector<ValueId>> free;
        for (std::size_t i = b_.weights.size(); i-- > 0;) {
            if (b_.weights[i] != 0 && !match_.valueInA[i]) free[b_.weights[i]].emplace_back(i);
        }
        for (std::size_t i = 0; i < a_.weights.size(); ++i) {
            if (a_.weights[i] == 0 || match_.valueInB[i]) continue;
            const auto found = free.find(a_.weights[i]);
            if (found == free.end() || found->second.empty()) continue;
            pairValues(ValueId(i), found->second.back());
            pairConstants(ValueId(i), found->second.back());
            found->second.pop_back();
        }
    }

    const Pairing& pairing_;
    const FlatGraph& a_;
    const FlatGraph& b_;
    GraphMatch match_;
};

}  // namespace

GraphMatch toGraphMatch(Pairing pairing) {
    releaseInconsistent(pairing);
    return Translation(pairing).run();
}

}  // namespace opscope::matching
