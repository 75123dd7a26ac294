// Taking every edited node that touches another would make one hunk of a network that was fused from end to end.
// So hunks are cut where the two graphs hold the same value, in four steps of linear cost:
//  1. Find values of A and B that stand for each other though their producers do not: those that a paired node reads in
//     one place, those that meet the same weight, and those that kept their name.
//  2. On each side, an unpaired node joins its readers if they are all in one hunk and its results are not such values.
//  3. The producers of two such values join.
//  4. A node whose operands changed joins the nodes that make them, and the one that alone reads it: a folded one.

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include <fmt/core.h>

#include <opscope/analysis/diff/rewrites.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

/// A side of a hunk with more nodes than this is summed up by counts.
constexpr std::size_t kMostNamed = 6;
constexpr std::size_t kMostCounted = 4;

/// The one node that reads `values`, if there is one and it has no partner.
NodeId onlyUnpairedReader(const PairedSide& side, std::span<const ValueId> values) {
    NodeId only;
    for (const ValueId value : values) {
        if (!value) continue;
        for (const NodeId reader : side.graph[value].consumers) {
            if (only && reader != only) return {};
            only = reader;
        }
    }
    return only && !side.nodePartner[only.index()] ? only : NodeId();
}

class HunkFinder {
public:
    HunkFinder(const PairedSide& a, const PairedSide& b, const GraphDiff& diff)
        : a_{a, diff.removed, 0, std::vector<bool>(a.graph.values.size())},
          b_{b, diff.added, a.graph.nodes.size(), std::vector<bool>(b.graph.values.size())},
          diff_(diff),
          parents_(a.graph.nodes.size() + b.graph.nodes.size()) {
        std::iota(parents_.begin(), parents_.end(), std::size_t{0});
    }

    std::vector<Hunk> find(std::span<const ValueIds> standIns) {
        for (const ValueIds& values : standIns) cutAt(values);
        if (!diff_.removed.empty() && !diff_.added.empty()) {
            cutAtSharedWeights();
            if (namesWereKept()) cutAtSharedNames();
        }
        gather(a_);
        gather(b_);
        for (const auto& [x, y] : links_) join(a_.slot(x), b_.slot(y));
        attachChanged();

        std::vector<Hunk> hunks;
        std::unordered_map<std::size_t, std::size_t> numbers;
        const auto hunkOf = [&](std::size_t slot) -> Hunk& {
            const auto [entry, fresh] = numbers.try_emplace(rootOf(slot), hunks.size());
            if (fresh) hunks.emplace_back();
            return hunks[entry->second];
        };
        for (const NodeId node : diff_.removed) hunkOf(a_.slot(node)).removed.push_back(node);
        for (const NodeId node : diff_.added) hunkOf(b_.slot(node)).added.push_back(node);
        for (std::size_t i = 0; i < diff_.changed.size(); ++i) hunkOf(a_.slot(diff_.changed[i].a)).changed.push_back(i);
        return hunks;
    }

private:
    struct Half {
        const PairedSide& side;
        const std::vector<NodeId>& unpaired;
        std::size_t firstSlot;
        std::vector<bool> cut;  ///< By value index.

        std::size_t slot(NodeId node) const { return firstSlot + node.index(); }
    };

    struct WeightUse {
        NodeId reader;  ///< None if there are several.
        std::size_t position = 0;
    };

    std::size_t rootOf(std::size_t slot) {
        while (parents_[slot] != slot) slot = parents_[slot] = parents_[parents_[slot]];
        return slot;
    }

    void join(std::size_t x, std::size_t y) {
        const std::size_t root = rootOf(y);
        parents_[rootOf(x)] = root;
    }

    void cutAt(ValueIds values) {
        const auto [x, y] = values;
        if (x) a_.cut[x.index()] = true;
        if (y) b_.cut[y.index()] = true;
        const NodeId inA = a_.side.unpairedProducer(x);
        const NodeId inB = b_.side.unpairedProducer(y);
        if (inA && inB) links_.emplace_back(inA, inB);
    }

    /// By content. Scalars and short lists recur by chance, so they are left out.
    static std::map<std::uint64_t, WeightUse> weightUses(const Half& half) {
        constexpr std::size_t kLeastTelling = 8;
        std::map<std::uint64_t, WeightUse> uses;
        for (const NodeId id : half.unpaired) {
            const std::vector<ValueId>& operands = half.side.graph[id].inputs;
            for (std::size_t i = 1; i < operands.size(); ++i) {
                if (!half.side.weights.has(operands[i])) continue;
                if (weightBehind(half.side.graph, operands[i]).size() < kLeastTelling) continue;
                const auto [entry, fresh] = uses.try_emplace(half.side.weights.key(operands[i]), WeightUse{id, i});
                if (!fresh) entry->second.reader = {};
            }
        }
        return uses;
    }

    void cutAtSharedWeights() {
        const std::map<std::uint64_t, WeightUse> inB = weightUses(b_);
        for (const auto& [key, use] : weightUses(a_)) {
            const auto other = inB.find(key);
            if (other == inB.end() || !use.reader || !other->second.reader) continue;
            links_.emplace_back(use.reader, other->second.reader);
            if (use.position == 1 && other->second.position == 1) {
                cutAt({a_.side.graph[use.reader].inputs[0], b_.side.graph[other->second.reader].inputs[0]});
            }
        }
    }

    /// Whether most paired values have one name on both sides. If not, equal names are numbers that agree by chance.
    bool namesWereKept() const {
        std::ptrdiff_t balance = 0;
        for (std::size_t i = 0; i < a_.side.valuePartner.size(); ++i) {
            const ValueId partner = a_.side.valuePartner[i];
            if (partner) balance += a_.side.graph.values[i].name == b_.side.graph[partner].name ? 1 : -1;
        }
        return balance > 0;
    }

    void cutAtSharedNames() {
        const auto resultsByName = [](const Half& half) {
            std::map<std::string_view, ValueId> results;
            for (const NodeId id : half.unpaired) {
                for (const ValueId result : half.side.graph[id].outputs) {
                    if (!result || half.side.graph[result].name.empty()) continue;
                    const auto [entry, fresh] = results.try_emplace(half.side.graph[result].name, result);
                    if (!fresh) entry->second = {};
                }
            }
            return results;
        };
        const auto inB = resultsByName(b_);
        for (const auto& [name, value] : resultsByName(a_)) {
            const auto other = inB.find(name);
            if (value && other != inB.end() && other->second) cutAt({value, other->second});
        }
    }

    /// The one hunk that reads all of a node's results, if there is one.
    std::optional<std::size_t> readingHunk(const Half& half, const Node& node) {
        std::optional<std::size_t> only;
        for (const ValueId result : node.outputs) {
            if (!result) continue;
            if (half.cut[result.index()]) return std::nullopt;
            for (const NodeId reader : half.side.graph[result].consumers) {
                if (half.side.graph[reader].block != node.block) continue;  // Its owner is a reader too.
                const std::size_t root = rootOf(half.slot(reader));
                if (half.side.nodePartner[reader.index()] || (only && *only != root)) return std::nullopt;
                only = root;
            }
        }
        return only;
    }

    void gather(const Half& half) {
        const Graph& graph = half.side.graph;
        for (std::size_t i = half.unpaired.size(); i-- > 0;) {
            const NodeId id = half.unpaired[i];
            const NodeId owner = graph[graph[id].block].owner;
            if (owner && !half.side.nodePartner[owner.index()]) {
                join(half.slot(id), half.slot(owner));
            } else if (const std::optional<std::size_t> hunk = readingHunk(half, graph[id])) {
                join(half.slot(id), *hunk);
            }
        }
    }

    /// A hunk takes at most one changed node, or else a chain of them would join hunk to hunk.
    void attachChanged() {
        std::vector<bool> taken(parents_.size());
        for (const ChangedNode& changed : diff_.changed) {
            const std::size_t own = a_.slot(changed.a);
            taken[own] = true;
            const auto attach = [&](const Half& half, NodeId node) {
                if (node && !taken[rootOf(half.slot(node))]) join(half.slot(node), own);
            };
            const auto attachAround = [&](const Half& half, NodeId node, ValueId operand) {
                const NodeId producer = half.side.unpairedProducer(operand);
                if (producer && half.side.graph[operand].consumers.size() == 1) attach(half, producer);
                if (half.side.weights.has(operand)) attach(half, onlyUnpairedReader(half.side, {&operand, 1}));
                attach(half, onlyUnpairedReader(half.side, half.side.graph[node].outputs));
            };
            for (const Change& change : changed.changes) {
                if (!change.valueA && !change.valueB) continue;
                attachAround(a_, changed.a, change.valueA);
                attachAround(b_, changed.b, change.valueB);
            }
        }
    }

    Half a_;
    Half b_;
    const GraphDiff& diff_;
    std::vector<std::size_t> parents_;  // Disjoint sets of A's nodes and then B's.
    std::vector<std::pair<NodeId, NodeId>> links_;
};

/// One side of a hunk: its ops, in execution order.
class OpList {
public:
    OpList(const Graph& graph, const std::vector<std::size_t>& steps, std::vector<NodeId> nodes) {
        std::sort(nodes.begin(), nodes.end(), [&](NodeId x, NodeId y) { return steps[x.index()] < steps[y.index()]; });
        for (const NodeId node : nodes) {
            ops_.push_back(qualifiedOp(graph[node]));
            ++counts_[ops_.back()];
        }
    }

    bool empty() const { return ops_.empty(); }

    /// "Conv + Relu", or "block of 9 nodes (4 Add, ...)", with `verb` after the nodes.
    std::string text(std::string_view verb = {}) const {
        if (ops_.size() > kMostNamed) {
            return fmt::format("block of {} nodes{} ({})", ops_.size(), verb, counted(kMostCounted));
        }
        std::string joined;
        for (const std::string& op : ops_) joined += (joined.empty() ? "" : " + ") + op;
        return joined.append(verb);
    }

    /// "6 MatMul, 2 Add, ...", the commonest first. It does not depend on the order of the nodes.
    std::string counted(std::size_t most = static_cast<std::size_t>(-1)) const {
        std::vector<std::pair<std::string, std::size_t>> sorted(counts_.begin(), counts_.end());
        std::stable_sort(sorted.begin(), sorted.end(),
                         [](const auto& x, const auto& y) { return x.second > y.second; });
        std::string joined;
        for (std::size_t i = 0; i < std::min(most, sorted.size()); ++i) {
            joined += fmt::format("{}{} {}", i == 0 ? "" : ", ", sorted[i].second, sorted[i].first);
        }
        return sorted.size() > most ? joined + ", ..." : joined;
    }

private:
    Strings ops_;
    std::map<std::string, std::size_t> counts_;
};

std::string whatChanged(const Change& change) {
    if (change.inA.empty() != change.inB.empty() && (change.valueA || change.valueB)) return "operands";
    switch (change.kind) {
    case ChangeKind::Weight:
        return "weights";
    case ChangeKind::Wiring:
        return "wiring";
    case ChangeKind::ElementType:
        return "element type";
    case ChangeKind::Shape:
        return "shape";
    default:
        return change.subject;
    }
}

/// "LeakyRelu: alpha changed".
std::string summaryOf(const Graph& a, const ChangedNode& node) {
    std::set<std::string> parts;
    for (const Change& change : node.changes) parts.insert(whatChanged(change));
    std::string text = qualifiedOp(a[node.a]) + ": ";
    std::size_t left = parts.size();
    for (const std::string& part : parts) {
        --left;
        text += part + (left == 0 ? " changed" : left == 1 ? " and " : ", ");
    }
    return text;
}

std::vector<std::size_t> stepsOf(const PairedSide& side) {
    std::vector<std::size_t> steps(side.graph.nodes.size());
    for (std::size_t i = 0; i < side.order.size(); ++i) steps[side.order[i].index()] = i;
    return steps;
}

std::size_t nodeCount(const Rewrite& rewrite) {
    const Hunk& hunk = rewrite.hunks.front();
    return rewrite.hunks.size() * (hunk.removed.size() + hunk.added.size() + hunk.changed.size());
}

}  // namespace

std::vector<Rewrite> findRewrites(const PairedSide& a, const PairedSide& b, const GraphDiff& diff,
                                  std::span<const ValueIds> standIns) {
    const std::vector<std::size_t> stepsA = stepsOf(a);
    const std::vector<std::size_t> stepsB = stepsOf(b);
    std::vector<Rewrite> rewrites;
    std::map<std::pair<std::string, std::string>, std::size_t> numbers;
    for (Hunk& hunk : HunkFinder(a, b, diff).find(standIns)) {
        std::string summary;
        std::pair<std::string, std::string> key;
        if (hunk.removed.empty() && hunk.added.empty()) {
            key.first = summary = summaryOf(a.graph, diff.changed[hunk.changed.front()]);
        } else {
            std::vector<NodeId> inA = hunk.removed;
            std::vector<NodeId> inB = hunk.added;
            for (const std::size_t i : hunk.changed) {
                inA.push_back(diff.changed[i].a);
                inB.push_back(diff.changed[i].b);
            }
            const OpList before(a.graph, stepsA, std::move(inA));
            const OpList after(b.graph, stepsB, std::move(inB));
            key = {before.counted(), after.counted()};
            summary = before.empty()  ? after.text(" added")
                      : after.empty() ? before.text(" removed")
                                      : before.text() + " became " + after.text();
        }
        const auto [entry, fresh] = numbers.try_emplace(std::move(key), rewrites.size());
        if (fresh) rewrites.push_back({std::move(summary), {}});
        rewrites[entry->second].hunks.push_back(std::move(hunk));
    }
    std::stable_sort(rewrites.begin(), rewrites.end(),
                     [](const Rewrite& x, const Rewrite& y) { return nodeCount(x) > nodeCount(y); });
    return rewrites;
}

}  // namespace opscope
