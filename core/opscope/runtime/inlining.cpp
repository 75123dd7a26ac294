// A backend may know a node that lies inside another, so nodes are opened a level at a time:
//   1. each unclaimed node that can be opened gets parts, which write the same results as it does;
//   2. the backend is offered the graph with the parts in their place, and step 1 is repeated for the new ones;
//   3. from the inside out, a node is closed again if the backend gained nothing by it.
// A round is linear in the graph's size, and there is one for each level of nesting.
#include <algorithm>
#include <map>
#include <set>

#include <opscope/base/limits.h>
#include <opscope/base/progress.h>
#include <opscope/eval/expansion.h>
#include <opscope/eval/op_call.h>
#include <opscope/ir/describe.h>
#include <opscope/ops/registry.h>
#include <opscope/runtime/inlining.h>

namespace opscope {
namespace {

/// Functions that each call the next twice grow exponentially. Past this many new nodes, the rest stay whole.
constexpr std::size_t kMostNewNodes = 500'000;

enum class Work : std::uint8_t { None, Movement, Arithmetic, Product };

Work workOf(const Node& node) {
    const OpDef* op = OpRegistry::global().find(node);
    switch (op != nullptr ? op->category : OpCategory::Other) {
    case OpCategory::Movement:
    case OpCategory::Shape:
    case OpCategory::Constant:
        return Work::Movement;
    case OpCategory::Convolution:
    case OpCategory::MatrixProduct:
        return Work::Product;
    default:
        return Work::Arithmetic;
    }
}

/// The heaviest work that each side does in a node.
struct Shares {
    Work backend = Work::None;
    Work reference = Work::None;
};

bool hasParts(const Graph& graph, const Node& node) {
    const OpDef* op = OpRegistry::global().find(node);
    return graph.calledFunction(node) != nullptr || (op != nullptr && op->expand != nullptr);
}

bool isRandom(const Node& node) {
    const OpDef* op = OpRegistry::global().find(node);
    const bool infersOnly = node.op == "Dropout" && node.version >= 7 && node.inputs.size() < 3;
    return op != nullptr && op->random && !infersOnly;
}

class Inliner {
public:
    Inliner(const Graph& graph, const FoldedGraph& folded, Progress* progress)
        : user_(graph),
          roots_(folded.remaining),
          progress_(progress),
          result_{.graph = graph, .types = folded.types},
          states_(graph.nodes.size()) {
        for (std::size_t i = 0; i < graph.nodes.size(); ++i) result_.sources.push_back({NodeId(i)});
        for (std::size_t i = 0; i < graph.values.size(); ++i) result_.aliases.push_back({{ValueId(i)}});
        graph_.main().nodes = roots_;
    }

    std::optional<InlinedGraph> run(std::span<const std::uint8_t> claimed, ClaimNodes claim) {
        result_.claimed.assign(claimed.begin(), claimed.end());
        noteClaims();
        for (std::size_t level = 0; level < 2 * limits::kNesting && openUnclaimed(); ++level) offer(claim);
        for (const NodeId root : roots_) closeIfIdle(root);
        if (std::none_of(roots_.begin(), roots_.end(), [&](NodeId root) { return isOpen(root); })) return std::nullopt;
        offer(claim);
        for (const NodeId root : roots_) {
            if (!isOpen(root)) continue;
            for (const ValueId output : user_[root].outputs) {
                if (output) result_.aliases[output.index()].clear();
            }
        }
        for (const NodeId root : roots_) account(root);
        std::erase_if(result_.fallbackNodes, [&](NodeId node) { return !settled_.insert(node).second; });
        for (std::size_t i = user_.values.size(); i < graph_.values.size(); ++i) {
            if (graph_.values[i].consumers.empty() && result_.aliases[i].empty()) facts_[i].constant = {};
        }
        return std::move(result_);
    }

private:
    struct State {
        std::vector<NodeId> parts;  // Empty while it is whole.
        bool users = true;          // It is one of the user's nodes, or a copy of one.
        bool folded = false;
        bool claimed = false;
        bool tried = false;
    };

    /// A function's body or an expansion, while it is copied in place of `whole`.
    struct Copy {
        const Graph& from;
        NodeId whole;
        InlinedGraph::Source source;
        std::optional<Attributes> call;  // Nothing for an expansion.
        std::map<ValueId, ValueId> values;
        std::map<ValueId, ValueId> results;  // The block's outputs, and those of `whole` that they become.
        std::vector<NodeId> parts;
    };

    bool isOpen(NodeId id) const { return !states_[id.index()].parts.empty(); }

    void noteClaims() {
        const std::vector<NodeId>& order = graph_.main().nodes;
        for (std::size_t i = 0; i < order.size(); ++i) states_[order[i].index()].claimed = result_.claimed[i] != 0;
    }

    void offer(ClaimNodes claim) {
        graph_.main().nodes.clear();
        for (Value& value : graph_.values) value.consumers.clear();
        for (const NodeId root : roots_) link(root);
        result_.claimed = claim(result_);
        noteClaims();
    }

    void link(NodeId id) {
        for (const NodeId part : states_[id.index()].parts) link(part);
        if (isOpen(id) || states_[id.index()].folded) return;
        graph_.main().nodes.push_back(id);
        forEachRead(graph_[id], [&](ValueId value) {
            std::vector<NodeId>& consumers = graph_[value].consumers;
            if (consumers.empty() || consumers.back() != id) consumers.push_back(id);
        });
        for (const ValueId output : graph_[id].outputs) {
            if (output) graph_[output].producer = id;
        }
    }

    bool openUnclaimed() {
        const std::vector<NodeId> order = graph_.main().nodes;
        bool opened = false;
        for (std::size_t step = 0; step < order.size(); ++step) {
            if (graph_.nodes.size() > user_.nodes.size() + kMostNewNodes) break;
            const NodeId id = order[step];
            State& state = states_[id.index()];
            if (state.claimed || std::exchange(state.tried, true) || !hasParts(user_, graph_[id])) continue;
            advance(progress_, "inlining", step, order.size());
            try {
                std::vector<NodeId> parts = partsOf(id);
                states_[id.index()].parts = std::move(parts);
            } catch (const Error&) {
                // It may need operands that only a run gives. If it is bad, the reference says so when it gets there.
                continue;
            }
            opened = opened || isOpen(id);
        }
        return opened;
    }

    /// A random op's seed depends on its id and instance, which a copy would change.
    bool drawsRandomly(BlockId block) {
        if (const auto known = random_.find(block); known != random_.end()) return known->second;
        bool draws = false;
        for (const NodeId id : user_[block].nodes) {
            std::vector<BlockId> entered = subgraphsOf(user_[id]);
            if (const Function* function = user_.calledFunction(user_[id])) entered.push_back(function->body);
            draws = draws || isRandom(user_[id]) ||
                    std::any_of(entered.begin(), entered.end(), [&](BlockId inner) { return drawsRandomly(inner); });
        }
        return random_[block] = draws;
    }

    std::vector<NodeId> partsOf(NodeId id) {
        Node node = graph_[id];
        const InlinedGraph::Source source = result_.sources[id.index()];
        if (const Function* function = user_.calledFunction(node)) {
            if (drawsRandomly(function->body)) return {};
            Instance instance = result_.instances[source.instance];
            instance.push_back({source.node});
            const auto index = static_cast<std::uint32_t>(result_.instances.size());
            result_.instances.push_back(std::move(instance));
            return splice({user_, id, {source.node, index}, callAttributes(*function, node)}, function->body, node);
        }
        std::vector<const Fact*> operands;
        operands.reserve(node.inputs.size());
        for (const ValueId input : node.inputs) operands.push_back(input ? &facts_[input.index()] : nullptr);
        const std::optional<Expansion> expansion = expandNode(graph_, node, operands);
        if (!expansion || std::any_of(expansion->graph.nodes.begin(), expansion->graph.nodes.end(), isRandom))
            return {};
        std::erase(node.inputs, ValueId());
        std::erase(node.outputs, ValueId());
        return splice({expansion->graph, id, source}, Graph::kMain, node);
    }

    /// Copies a block that takes the operands of `whole` and gives its results.
    std::vector<NodeId> splice(Copy copy, BlockId id, const Node& whole) {
        const Block& block = copy.from[id];
        checkCall(block, std::max(whole.inputs.size(), block.inputs.size()), whole.outputs.size());
        for (std::size_t i = 0; i < block.inputs.size(); ++i) {
            const ValueId operand = i < whole.inputs.size() ? whole.inputs[i] : ValueId();
            if (operand || !copy.from[block.inputs[i]].weight) copy.values[block.inputs[i]] = operand;
        }
        for (std::size_t i = 0; i < whole.outputs.size(); ++i) {
            if (whole.outputs[i]) copy.results.try_emplace(block.outputs[i], whole.outputs[i]);
        }
        for (const NodeId node : block.nodes) addPart(copy, node);
        // A result that is an operand, a constant or another result still needs a node to write it.
        for (std::size_t i = 0; i < whole.outputs.size(); ++i) {
            if (!whole.outputs[i]) continue;
            const ValueId given = present(copy, block.outputs[i]);
            if (given == whole.outputs[i]) continue;
            Node identity{.op = "Identity", .inputs = {given}, .outputs = {whole.outputs[i]}, .block = Graph::kMain};
            copy.parts.push_back(addNode(copy, std::move(identity), result_.sources[copy.whole.index()], false));
        }
        return std::move(copy.parts);
    }

    /// Copies a node into the main block, and computes it now if it is constant.
    void addPart(Copy& copy, NodeId original) {
        const NodeId id = copyNode(copy, original, Graph::kMain);
        copy.parts.push_back(id);
        std::vector<ValueId>& outputs = graph_[id].outputs;
        std::vector<Fact> inferred = inferNode(graph_, graph_[id], facts_);
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            if (outputs[i]) facts_[outputs[i].index()] = std::move(inferred[i]);
        }
        scratch_.resize(graph_.values.size());
        foldIfConstant(graph_, id, facts_, scratch_);
        states_[id.index()].folded = std::all_of(
            outputs.begin(), outputs.end(), [&](ValueId output) { return !output || facts_[output.index()].constant; });
        for (std::size_t i = 0; i < outputs.size() && !states_[id.index()].folded; ++i) {
            if (!outputs[i]) continue;
            facts_[outputs[i].index()].constant = {};
            const auto result = copy.results.find(copy.from[original].outputs[i]);
            if (result != copy.results.end()) outputs[i] = copy.values[result->first] = result->second;
        }
    }

    NodeId copyNode(Copy& copy, NodeId original, BlockId block) {
        const Node& written = copy.from[original];
        Node node = resolveReferences(written, copy.call ? &*copy.call : nullptr).value_or(written);
        node.block = block;
        for (ValueId& input : node.inputs) input = copyValue(copy, input);
        for (ValueId& captured : node.captures) captured = present(copy, captured);
        for (ValueId& output : node.outputs) {
            output = copyValue(copy, output, block);
            if (output && graph_[output].name.empty())
                graph_[output].name = labelOf(user_, copy.source.node) + "/" + node.op;
        }
        if (!copy.call && !subgraphsOf(node).empty()) fail("an expansion with a subgraph cannot be inlined");
        for (const NamedAttribute& attribute : written.attributes) {
            if (attribute.value.kind() == AttributeKind::Block)
                node.attributes.set(attribute.name, copyBlock(copy, attribute.value.asBlock()));
            if (attribute.value.kind() != AttributeKind::List) continue;
            std::vector<Attribute> items = attribute.value.asList();
            for (Attribute& item : items) {
                if (item.kind() == AttributeKind::Block) item = copyBlock(copy, item.asBlock());
            }
            node.attributes.set(attribute.name, Attribute::list(std::move(items)));
        }
        const InlinedGraph::Source source{copy.call ? original : copy.source.node, copy.source.instance};
        const NodeId id = addNode(copy, std::move(node), source, copy.call.has_value());
        for (const BlockId subgraph : subgraphsOf(graph_[id])) graph_[subgraph].owner = id;
        return id;
    }

    BlockId copyBlock(Copy& copy, BlockId original) {
        const Block& from = copy.from[original];
        const BlockId block = graph_.addBlock(from.name);
        blocks_[original] = block;
        for (const ValueId input : from.inputs) graph_[block].inputs.push_back(copyValue(copy, input, block));
        for (const NodeId node : from.nodes) copyNode(copy, node, block);
        for (const ValueId output : from.outputs) graph_[block].outputs.push_back(present(copy, output));
        return block;
    }

    /// Without a block, a value met for the first time is a weight, and goes where its own block went.
    ValueId copyValue(Copy& copy, ValueId original, BlockId block = {}) {
        if (!original) return original;
        const auto [entry, added] = copy.values.try_emplace(original);
        if (!added) return entry->second;
        const Value& value = copy.from[original];
        if (!block) block = copy.from[value.block].owner ? blocks_.at(value.block) : Graph::kMain;
        entry->second = graph_.addValue(block, value.name, value.declared);
        graph_[entry->second].weight = value.weight;
        facts_.push_back(factOf(value));
        result_.aliases.emplace_back();
        if (block != Graph::kMain) result_.aliases.back().push_back({original, copy.source.instance});
        return entry->second;
    }

    ValueId present(Copy& copy, ValueId original) {
        const ValueId value = copyValue(copy, original);
        if (!value) fail("the body needs an operand that the call omits");
        return value;
    }

    NodeId addNode(const Copy& copy, Node node, InlinedGraph::Source source, bool users) {
        if (!users || node.name.empty()) node.name = graph_[copy.whole].name;
        node.debug = user_[source.node].debug;
        result_.sources.push_back(source);
        states_.push_back({.users = users});
        return graph_.addNode(std::move(node));
    }

    Shares sharesOfWhole(NodeId id) const {
        const State& state = states_[id.index()];
        if (state.folded) return {};
        return state.claimed ? Shares{.backend = workOf(graph_[id])} : Shares{.reference = workOf(graph_[id])};
    }

    Shares sumOverParts(NodeId id, Shares (Inliner::*visit)(NodeId)) {
        Shares sum;
        for (const NodeId part : states_[id.index()].parts) {
            const Shares shares = (this->*visit)(part);
            sum = {std::max(sum.backend, shares.backend), std::max(sum.reference, shares.reference)};
        }
        return sum;
    }

    /// Moving elements is worth the backend's while only if that is all there is to the node.
    Shares closeIfIdle(NodeId id) {
        if (!isOpen(id)) return sharesOfWhole(id);
        const Shares shares = sumOverParts(id, &Inliner::closeIfIdle);
        if (shares.backend > Work::Movement || (shares.backend == Work::Movement && shares.reference == Work::None))
            return shares;
        states_[id.index()].parts.clear();
        return {.reference = std::max(shares.reference, Work::Movement)};
    }

    /// Notes which of the user's values a node's results are, and whether it counts as fallen back.
    Shares account(NodeId id) {
        const Shares shares = isOpen(id) ? sumOverParts(id, &Inliner::account) : sharesOfWhole(id);
        if (!states_[id.index()].users) return shares;
        const InlinedGraph::Source source = result_.sources[id.index()];
        const Node& original = user_[source.node];
        for (std::size_t i = 0; i < original.outputs.size() && (isOpen(id) || id != source.node); ++i) {
            if (const ValueId output = graph_[id].outputs[i])
                result_.aliases[output.index()].push_back({original.outputs[i], source.instance, isOpen(id)});
        }
        // A fused convolution of which the backend runs only the activation has fallen back. A call's nodes speak
        // for themselves.
        const bool productLeft = shares.reference == Work::Product && shares.backend != Work::Product &&
                                 user_.calledFunction(original) == nullptr;
        if (productLeft || (shares.backend == Work::None && shares.reference != Work::None)) {
            result_.fallbackNodes.push_back(source.node);
        } else if (shares.backend != Work::None && id != source.node) {
            settled_.insert(source.node);
        }
        return shares;
    }

    const Graph& user_;
    const std::vector<NodeId>& roots_;
    Progress* progress_;
    InlinedGraph result_;
    Graph& graph_ = result_.graph;
    std::vector<Fact>& facts_ = result_.types.facts;
    std::vector<State> states_;  // By node index.
    std::vector<Datum> scratch_;
    std::map<BlockId, BlockId> blocks_;  // The latest copy of each subgraph.
    std::map<BlockId, bool> random_;
    std::set<NodeId> settled_;  // The user's nodes that the backend ran in some call, or that are listed already.
};

void keepFirstOfEach(std::vector<NodeId>& nodes) {
    if (nodes.size() < 2) return;
    std::set<NodeId> seen;
    std::erase_if(nodes, [&](NodeId node) { return !seen.insert(node).second; });
}

}  // namespace

std::vector<NodeId> InlinedGraph::userNodes(std::span<const NodeId> nodes) const {
    std::vector<NodeId> found;
    found.reserve(nodes.size());
    for (const NodeId node : nodes) found.push_back(sources[node.index()].node);
    keepFirstOfEach(found);
    return found;
}

void InlinedGraph::restate(std::vector<NodeId>& nodes, Instance& instance) const {
    if (nodes.empty()) return;
    const auto callsAround = [&](NodeId node) -> const Instance& { return instances[sources[node.index()].instance]; };
    if (!instance.empty()) {
        Instance whole = callsAround(instance.front().node);
        for (const InstanceStep& step : instance) whole.push_back({sources[step.node.index()].node, step.iteration});
        instance = std::move(whole);
        nodes = userNodes(nodes);
        return;
    }
    instance = callsAround(nodes.front());
    for (const NodeId node : nodes) {
        const Instance& calls = callsAround(node);
        instance.erase(std::mismatch(instance.begin(), instance.end(), calls.begin(), calls.end()).first,
                       instance.end());
    }
    for (NodeId& node : nodes) {
        const Instance& calls = callsAround(node);
        node = calls.size() > instance.size() ? calls[instance.size()].node : sources[node.index()].node;
    }
    keepFirstOfEach(nodes);
}

std::optional<InlinedGraph> inlineUnclaimed(const Graph& graph, const FoldedGraph& folded,
                                            std::span<const std::uint8_t> claimed, ClaimNodes claim,
                                            Progress* progress) {
    for (std::size_t i = 0; i < claimed.size(); ++i) {
        if (claimed[i] == 0 && hasParts(graph, graph[folded.remaining[i]]))
            return Inliner(graph, folded, progress).run(claimed, claim);
    }
    return std::nullopt;
}

}  // namespace opscope
