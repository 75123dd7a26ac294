// Values are paired in B's order of execution, each among the values of A that lie a short way past the pairs before
// it. Structure speaks first: two values correspond if each ends a chain (a node and the elementwise nodes that follow
// it alone), and the chains start at matched nodes or are computed from the same pairs by as many products. The data
// overrules that where another candidate is far closer, and decides alone where a fusion left no such likeness.
// Every search is bounded, so the cost is linear in the nodes.
#include <algorithm>
#include <set>

#include <opscope/analysis/diff/value_pairs.h>
#include <opscope/base/progress.h>

namespace opscope {
namespace {

constexpr std::size_t kMostSearched = 160;  ///< Nodes. More than any fusion replaces.
constexpr double kEqual = 1e-5;             ///< Distances: what rounding leaves,
constexpr double kClose = 0.02;             ///< what pairs values in the middle of a chain,
constexpr double kAlike = 0.3;              ///< and what pairs those at its end.

bool isOutput(const Graph& graph, ValueId value) {
    return std::find(graph.main().outputs.begin(), graph.main().outputs.end(), value) != graph.main().outputs.end();
}

/// A value on its way into or through a Quantize/Dequantize pair is left for the value that comes out, so that the
/// rounding is charged to the layer whose result is rounded.
bool isPairable(const DamageSide& side, ValueId value) {
    if (!side.observed(value)) return false;
    const std::vector<NodeId>& readers = side.graph[value].consumers;
    return readers.empty() || !std::all_of(readers.begin(), readers.end(), [&](NodeId id) {
               const Node& reader = side.graph[id];
               return (reader.op == "QuantizeLinear" || reader.op == "DequantizeLinear") && reader.inputs[0] == value;
           });
}

/// The operand that an unmatched node merely adjusts, as a BatchNormalization or a bias does; else none.
ValueId adjustedOperand(const DamageSide& side, NodeId id) {
    const Node& node = side.graph[id];
    if (side.partner(id) || isProduct(node) || node.outputs.empty() || !node.outputs[0]) return {};
    ValueId adjusted;
    for (const ValueId input : node.inputs) {
        if (!side.varies(input) || (adjusted && elementCount(side.shape(input)) == 1)) continue;
        if (adjusted) return {};
        adjusted = input;
    }
    const bool follows =
        adjusted && side.graph[adjusted].consumers.size() == 1 && side.shape(adjusted) == side.shape(node.outputs[0]);
    return follows ? adjusted : ValueId();
}

bool endsChain(const DamageSide& side, ValueId value) {
    const std::vector<NodeId>& readers = side.graph[value].consumers;
    return readers.size() != 1 || adjustedOperand(side, readers[0]) != value;
}

NodeId headOfChain(const DamageSide& side, ValueId value) {
    NodeId head = side.graph[value].producer;
    for (std::size_t i = 0; i < kMostSearched; ++i) {
        const ValueId operand = adjustedOperand(side, head);
        if (!operand || !side.graph[operand].producer) break;
        head = side.graph[operand].producer;
    }
    return head;
}

/// The unpaired values of this shape that follow from `starts` without passing a paired one, nearest first.
std::vector<ValueId> valuesAfter(const DamageSide& side, std::vector<ValueId> starts, const std::vector<ValueId>& marks,
                                 const Shape& shape) {
    std::vector<ValueId> found;
    std::set<NodeId> seen;
    for (std::size_t next = 0; next < starts.size(); ++next) {
        for (const NodeId reader : side.graph[starts[next]].consumers) {
            if (seen.size() == kMostSearched) return found;
            if (side.graph[reader].block != Graph::kMain || !seen.insert(reader).second) continue;
            for (const ValueId result : side.graph[reader].outputs) {
                if (!side.varies(result) || marks[result.index()]) continue;
                starts.push_back(result);
                if (side.shape(result) == shape && isPairable(side, result)) found.push_back(result);
            }
        }
    }
    return found;
}

std::ptrdiff_t productsIn(const Graph& graph, const Stretch& stretch) {
    return std::count_if(stretch.nodes.begin(), stretch.nodes.end(), [&](NodeId id) { return isProduct(graph[id]); });
}

class ValuePairer {
public:
    ValuePairer(const DamageSide& a, const DamageSide& b)
        : inA(b.graph.values.size()), a_(a), b_(b), inB_(a.graph.values.size()) {}

    void join(ValueId inGraphA, ValueId inGraphB) {
        if (!inGraphA || !inGraphB) return;
        inA[inGraphB.index()] = inGraphA;
        inB_[inGraphA.index()] = inGraphB;
    }

    ValueId partnerFor(ValueId value) const {
        if (const ValueId shared = partnerOfTwin(value)) return shared;
        const Stretch stretch = b_.stretchTo(value, inA, kMostSearched);
        const auto converts = [&](NodeId id) { return isConversion(b_.graph[id]); };
        if (std::all_of(stretch.nodes.begin(), stretch.nodes.end(), converts)) return {};
        const NodeId head = b_.partner(headOfChain(b_, value));
        if (const ValueId same = equalResultOf(head, value)) return same;

        std::vector<ValueId> starts;
        starts.reserve(stretch.starts.size());
        for (const ValueId start : stretch.starts) starts.push_back(inA[start.index()]);
        std::sort(starts.begin(), starts.end());
        starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
        const std::vector<ValueId> rivals = valuesAfter(b_, stretch.starts, inA, b_.shape(value));
        const bool ends = endsChain(b_, value);

        Choice byData;
        Choice byStructure;
        for (const ValueId candidate : valuesAfter(a_, starts, inB_, b_.shape(value))) {
            const double distance = a_.distance(candidate, b_, value);
            if (distance < (ends ? kAlike : kClose) && distance + kEqual < byData.distance &&
                !hasCloser(candidate, rivals, distance * 0.9)) {
                byData = {candidate, distance};
            }
            if (!ends || !endsChain(a_, candidate)) continue;
            const std::string& name = b_.graph[value].name;
            const bool hinted =
                head == headOfChain(a_, candidate) || (!name.empty() && name == a_.graph[candidate].name);
            const double weighed = hinted ? distance / 2 : distance;
            if (weighed >= byStructure.distance) continue;
            if (!hinted) {
                const Stretch other = a_.stretchTo(candidate, inB_, kMostSearched);
                if (other.starts != starts || productsIn(a_.graph, other) != productsIn(b_.graph, stretch)) continue;
            }
            if (!hasCloser(candidate, rivals, distance / 3)) byStructure = {candidate, weighed};
        }
        return !byStructure.value || byData.distance * 3 + kEqual < byStructure.distance ? byData.value
                                                                                         : byStructure.value;
    }

    std::vector<ValueId> inA;

private:
    struct Choice {
        ValueId value;
        double distance = 100;
    };

    /// Some quantisers give each reader of a value its own DequantizeLinear.
    ValueId partnerOfTwin(ValueId value) const {
        const Node& maker = b_.graph[b_.graph[value].producer];
        if (maker.op != "DequantizeLinear") return {};
        for (const NodeId id : b_.graph[maker.inputs[0]].consumers) {
            const Node& twin = b_.graph[id];
            if (twin.op == maker.op && twin.inputs == maker.inputs && twin.outputs[0] && inA[twin.outputs[0].index()])
                return inA[twin.outputs[0].index()];
        }
        return {};
    }

    ValueId equalResultOf(NodeId node, ValueId value) const {
        if (!node) return {};
        for (const ValueId result : a_.graph[node].outputs) {
            if (result && !inB_[result.index()] && isPairable(a_, result) && a_.shape(result) == b_.shape(value) &&
                a_.distance(result, b_, value) == 0) {
                return result;
            }
        }
        return {};
    }

    bool hasCloser(ValueId candidate, const std::vector<ValueId>& rivals, double distance) const {
        return distance > kEqual && std::any_of(rivals.begin(), rivals.end(), [&](ValueId rival) {
                   return a_.distance(candidate, b_, rival) < distance;
               });
    }

    const DamageSide& a_;
    const DamageSide& b_;
    std::vector<ValueId> inB_;
};

/// The node to name for a region: one that was edited before one that was not, and a product before lighter work.
NodeId principalOf(const DamageSide& side, const std::vector<NodeId>& region, const std::set<NodeId>& changed) {
    const auto weight = [&](NodeId id) {
        const Node& node = side.graph[id];
        if (isConversion(node)) return 0;
        if (node.op == "Reshape" || node.op == "Flatten" || node.op.ends_with("queeze")) return 1;
        return 2 + (isProduct(node) ? 1 : 0) + (!side.partner(id) || changed.contains(id) ? 2 : 0);
    };
    return *std::max_element(region.begin(), region.end(), [&](NodeId x, NodeId y) { return weight(x) < weight(y); });
}

}  // namespace

std::vector<ValuePair> pairPorts(const Graph& a, const std::vector<ValueId>& portsA, const Graph& b,
                                 const std::vector<ValueId>& portsB, const GraphMatch& match) {
    std::vector<ValuePair> pairs;
    pairs.reserve(portsA.size());
    for (const ValueId port : portsA) pairs.push_back({port, {}});
    std::vector<ValueId> left = portsB;
    const auto pairBy = [&](FunctionRef<bool(ValueId, ValueId)> fits) {
        for (ValuePair& pair : pairs) {
            if (pair.b) continue;
            const auto found = std::find_if(left.begin(), left.end(), [&](ValueId port) { return fits(pair.a, port); });
            if (found == left.end()) continue;
            pair.b = *found;
            left.erase(found);
        }
    };
    pairBy([&](ValueId x, ValueId y) { return !a[x].name.empty() && a[x].name == b[y].name; });
    pairBy([&](ValueId x, ValueId y) { return x.index() < match.valueInB.size() && match.valueInB[x.index()] == y; });
    pairBy([](ValueId, ValueId) { return true; });
    for (const ValueId port : left) pairs.push_back({{}, port});
    return pairs;
}

std::vector<ValueId> pairValues(const DamageSide& a, const DamageSide& b, const std::vector<ValuePair>& known,
                                Progress* progress) {
    ValuePairer pairer(a, b);
    for (const ValuePair& pair : known) pairer.join(pair.a, pair.b);
    const std::vector<NodeId>& order = b.graph.main().nodes;
    for (std::size_t step = 0; step < order.size(); ++step) {
        advance(progress, "pairing values", step, order.size());
        for (const ValueId result : b.graph[order[step]].outputs) {
            if (result && !pairer.inA[result.index()] && isPairable(b, result) && !isOutput(b.graph, result))
                pairer.join(pairer.partnerFor(result), result);
        }
    }
    return std::move(pairer.inA);
}

std::vector<PairedLayer> layersOf(const DamageSide& a, const DamageSide& b, const std::vector<ValueId>& inA,
                                  const GraphDiff& diff) {
    std::vector<ValueId> inB(a.graph.values.size());
    for (std::size_t i = 0; i < inA.size(); ++i) {
        if (inA[i]) inB[inA[i].index()] = ValueId(i);
    }
    std::set<NodeId> changedA;
    std::set<NodeId> changedB;
    for (const ChangedNode& node : diff.changed) {
        changedA.insert(node.a);
        changedB.insert(node.b);
    }
    std::vector<PairedLayer> layers;
    std::vector<std::size_t> layerOf(inA.size(), SIZE_MAX);
    for (const NodeId id : b.graph.main().nodes) {
        for (const ValueId value : b.graph[id].outputs) {
            if (!value || !inA[value.index()] || !a.graph[inA[value.index()]].producer) continue;
            Stretch stretch = b.stretchTo(value, inA);
            DamageLayer layer;
            layer.valueA = inA[value.index()];
            layer.valueB = value;
            layer.regionA = a.stretchTo(layer.valueA, inB).nodes;
            layer.regionB = std::move(stretch.nodes);
            layer.b = principalOf(b, layer.regionB, changedB);
            const auto partner = std::find(layer.regionA.begin(), layer.regionA.end(), b.partner(layer.b));
            const bool edited = changedB.contains(layer.b) || isProduct(b.graph[layer.b]);
            layer.a = partner != layer.regionA.end() && edited ? *partner : principalOf(a, layer.regionA, changedA);
            std::vector<std::size_t> before;
            for (const ValueId start : stretch.starts) {
                if (layerOf[start.index()] != SIZE_MAX) before.push_back(layerOf[start.index()]);
            }
            layerOf[value.index()] = layers.size();
            layers.push_back({std::move(layer), std::move(before)});
        }
    }
    return layers;
}

}  // namespace opscope
