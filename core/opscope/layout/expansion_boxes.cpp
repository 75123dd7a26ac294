#include <algorithm>

#include <opscope/eval/expansion.h>
#include <opscope/eval/inference.h>
#include <opscope/layout/box_text.h>
#include <opscope/layout/expansion_boxes.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

std::optional<Expansion> tryToExpand(const Graph& graph, const GraphTypes& types, const Node& node) {
    std::vector<const Fact*> operands;
    operands.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) operands.push_back(input ? &types.facts[input.index()] : nullptr);
    try {
        return expandNode(graph, node, operands);
    } catch (const Error&) {
        return std::nullopt;  // Inference reports bad nodes; the drawing shows them as they are.
    }
}

std::vector<ValueId> present(std::vector<ValueId> values) {
    std::erase(values, ValueId());
    return values;
}

}  // namespace

bool canExpand(const Graph& graph, const GraphTypes& types, NodeId node) {
    const OpDef* op = OpRegistry::global().find(graph[node]);
    if (op == nullptr || op->expand == nullptr || graph.calledFunction(graph[node]) != nullptr) return false;
    const auto allFixed = [&](const std::vector<ValueId>& values) {
        return std::all_of(values.begin(), values.end(), [&](ValueId value) {
            return !value || (types[value].element != ElementType::Undefined && types[value].fixedShape());
        });
    };
    // An op that also has a kernel expands only in some of its forms.
    if (op->kernel == nullptr && types.errors.empty() && allFixed(graph[node].inputs) && allFixed(graph[node].outputs))
        return true;
    return tryToExpand(graph, types, graph[node]).has_value();
}

std::optional<ExpansionBoxes> expansionBoxes(const Graph& graph, const GraphTypes& types, NodeId node,
                                             const BoxWriter& outer, const LayoutOptions& options) {
    std::optional<Expansion> expansion = tryToExpand(graph, types, graph[node]);
    if (!expansion) return std::nullopt;
    Graph& inner = expansion->graph;
    const Block& body = inner.main();

    const std::vector<ValueId> operands = present(graph[node].inputs);
    std::vector<ValueId> outside(inner.values.size());
    for (std::size_t i = 0; i < operands.size(); ++i) {
        outside[body.inputs[i].index()] = operands[i];
        // Any tensor marks it as a weight: its text comes from its fact.
        if (outer.isFolded(operands[i])) {
            inner[body.inputs[i]].weight = LazyTensor::unavailable(ElementType::Float32, {}, {});
        }
    }
    const GraphTypes innerTypes{.facts = std::move(expansion->facts)};
    const Hierarchy hierarchy(inner, {.scopes = false});
    LayoutOptions unnamed = options;
    unnamed.names = false;
    const BoxWriter writer(inner, innerTypes, hierarchy, unnamed);

    ExpansionBoxes drawn;
    std::vector<BoxId> source(inner.values.size());
    const auto add = [&](Box box) {
        drawn.boxes.push_back(std::move(box));
        return BoxId(drawn.boxes.size() - 1);
    };
    const auto read = [&](ValueId value, BoxId reader) {
        if (const BoxId from = source[value.index()]) {
            drawn.edges.push_back({.from = from, .to = reader, .label = writer.shapeOf(value)});
        } else if (outside[value.index()]) {
            drawn.reads.emplace_back(outside[value.index()], reader);
        }
    };
    // An operand that no op reads, such as one that only lends its shape, still needs an end for its edge.
    for (const ValueId input : body.inputs) {
        const bool passed = std::find(body.outputs.begin(), body.outputs.end(), input) != body.outputs.end();
        if (passed || !inner[input].consumers.empty()) continue;
        const ValueId operand = outside[input.index()];
        if (!outer.isFolded(operand)) read(input, add(outer.terminal(BoxKind::Input, operand, {})));
    }
    for (const NodeId id : body.nodes) {
        if (hierarchy.foldedInto(id)) continue;
        Box box = writer.node(id);
        box.node = node;
        for (TextLine& line : box.lines) {
            if (line.value) line.value = outside[line.value.index()];
        }
        const BoxId added = add(std::move(box));
        const std::vector<ValueId> inputs = present(inner[id].inputs);
        for (auto input = inputs.begin(); input != inputs.end(); ++input) {
            if (std::find(inputs.begin(), input, *input) == input) read(*input, added);
        }
        for (const ValueId output : present(inner[id].outputs)) source[output.index()] = added;
    }
    const std::vector<ValueId> results = present(graph[node].outputs);
    for (std::size_t i = 0; i < std::min(results.size(), body.outputs.size()); ++i) {
        BoxId from = source[body.outputs[i].index()];
        if (!from) {  // It is an operand or a constant.
            from = add(outer.terminal(BoxKind::Output, results[i], outside[body.outputs[i].index()]));
            read(body.outputs[i], from);
        }
        drawn.results.emplace_back(results[i], from);
    }
    return drawn;
}

}  // namespace opscope
