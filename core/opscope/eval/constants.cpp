#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/function_ref.h>
#include <opscope/base/progress.h>
#include <opscope/base/text.h>
#include <opscope/eval/constants.h>
#include <opscope/ir/describe.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

InputFacts checkedInputs(const Graph& graph, const Feeds& feeds) {
    InputFacts facts;
    const std::vector<ValueId>& inputs = graph.main().inputs;
    for (const auto& [value, datum] : feeds) {
        if (std::find(inputs.begin(), inputs.end(), value) == inputs.end())
            fail("a feed is not for an input of the graph");
        const Type given = typeOf(datum);
        if (!datum || contradicts(given, graph[value].declared)) {
            fail(fmt::format("input {} must be {}, but is {}", quote(labelOf(graph, value)),
                             toString(graph[value].declared), toString(given)),
                 "give it that type and shape");
        }
        facts.emplace_back(value, Fact{given});
    }
    for (const ValueId input : requiredInputs(graph)) {
        if (std::none_of(feeds.begin(), feeds.end(), [&](const auto& feed) { return feed.first == input; })) {
            fail(fmt::format("input {} was not given", quote(labelOf(graph, input))), "feed every input");
        }
    }
    return facts;
}

bool canFold(const Graph& graph, const Node& node, const std::vector<Fact>& facts,
             FunctionRef<bool(ValueId)> isConstant) {
    const OpDef* op = OpRegistry::global().find(node);
    if (op == nullptr || op->random || op->category == OpCategory::ControlFlow ||
        graph.calledFunction(node) != nullptr || !node.captures.empty()) {
        return false;
    }
    for (std::size_t position = 0; position < node.inputs.size(); ++position) {
        if (!node.inputs[position]) continue;
        const Fact& operand = facts[node.inputs[position].index()];
        const bool typeSuffices = op->typeOnly.contains(position) && operand.type.fixedShape();
        if (!isConstant(node.inputs[position]) && !typeSuffices) return false;
    }
    return std::all_of(node.outputs.begin(), node.outputs.end(),
                       [&](ValueId output) { return !output || facts[output.index()].type.isTensor(); });
}

/// Computes what inference left because it is large. Returns whether that made a shape known.
bool fold(const Graph& graph, NodeId id, std::vector<Fact>& facts, std::vector<Datum>& scratch) {
    const Node& node = graph[id];
    const auto known = [&](ValueId output) { return !output || facts[output.index()].constant; };
    if (std::all_of(node.outputs.begin(), node.outputs.end(), known)) return false;
    forEachRead(node, [&](ValueId value) {
        const Fact& operand = facts[value.index()];
        scratch[value.index()] = operand.constant
                                     ? operand.constant.load()
                                     : Tensor::wrap(operand.type.element, *operand.type.fixedShape(), nullptr);
    });
    const std::vector<Datum> results = evaluateNode(graph, id, scratch);
    forEachRead(node, [&](ValueId value) { scratch[value.index()] = {}; });
    bool learnt = false;
    for (std::size_t position = 0; position < results.size(); ++position) {
        if (!node.outputs[position]) continue;
        Fact& fact = facts[node.outputs[position].index()];
        learnt = learnt || !fact.type.fixedShape() || results[position].tensor.size() <= kMostTrackedElements;
        fact = {typeOf(results[position]), results[position].tensor};
    }
    return learnt;
}

}  // namespace

FoldedGraph foldConstants(const Graph& graph, const Feeds& feeds, Progress* progress) {
    FoldedGraph result{inferTypes(graph, checkedInputs(graph, feeds), progress)};
    // A bad node in a branch that is never taken does no harm.
    for (const Diagnostic& error : result.types.errors) {
        if (error.node && graph.nodes[*error.node].block == Graph::kMain) throw Error(error);
    }
    std::vector<Fact>& facts = result.types.facts;
    std::vector<Datum> scratch(graph.values.size());
    bool stale = false;  // Folding has told us more than inference knew.
    const std::vector<NodeId>& order = graph.main().nodes;
    for (std::size_t step = 0; step < order.size(); ++step) {
        advance(progress, "folding constants", step, order.size());
        const Node& node = graph[order[step]];
        if (stale && subgraphsOf(node).empty()) {
            try {
                std::vector<Fact> fresh = inferNode(graph, node, facts);
                for (std::size_t i = 0; i < fresh.size(); ++i) {
                    if (node.outputs[i]) facts[node.outputs[i].index()] = std::move(fresh[i]);
                }
            } catch (const Error& error) {
                throw Error(atNode(error.diagnostic(), graph, order[step]));
            }
        }
        if (canFold(graph, node, facts,
                    [&](ValueId value) { return static_cast<bool>(facts[value.index()].constant); })) {
            stale = fold(graph, order[step], facts, scratch) || stale;
            result.folded.push_back(order[step]);
            continue;
        }
        result.remaining.push_back(order[step]);
        for (const ValueId output : node.outputs) {
            if (output) facts[output.index()].constant = {};
        }
    }
    return result;
}

bool foldIfConstant(const Graph& graph, NodeId node, std::vector<Fact>& facts, std::vector<Datum>& scratch) {
    const auto isConstant = [&](ValueId value) { return static_cast<bool>(facts[value.index()].constant); };
    return canFold(graph, graph[node], facts, isConstant) && fold(graph, node, facts, scratch);
}

std::vector<NodeId> nodesLeftAfterFolding(const Graph& graph, const GraphTypes& types) {
    std::vector<bool> folded(graph.nodes.size());
    const auto isConstant = [&](ValueId value) {
        const NodeId producer = graph[value].producer;
        return producer ? folded[producer.index()] : static_cast<bool>(types.facts[value.index()].constant);
    };
    std::vector<NodeId> remaining;
    for (const NodeId node : graph.main().nodes) {
        folded[node.index()] = canFold(graph, graph[node], types.facts, isConstant);
        if (!folded[node.index()]) remaining.push_back(node);
    }
    return remaining;
}

}  // namespace opscope
