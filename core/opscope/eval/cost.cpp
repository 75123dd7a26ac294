#include <algorithm>

#include <opscope/eval/expansion.h>
#include <opscope/eval/inference.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

std::optional<std::vector<Shape>> shapesOf(const std::vector<ValueId>& values, const std::vector<Fact>& facts) {
    std::vector<Shape> shapes;
    for (const ValueId value : values) {
        std::optional<Shape> shape = value ? facts[value.index()].type.fixedShape() : Shape();
        if (!shape) return std::nullopt;
        shapes.push_back(std::move(*shape));
    }
    return shapes;
}

// Recurses only through expansions, whose depth the built-in ops fix.
std::optional<double> flopsOf(const Graph& graph, const Node& node, const std::vector<Fact>& facts) {
    const OpDef* op = OpRegistry::global().find(node);
    if (op == nullptr || op->category == OpCategory::ControlFlow) return std::nullopt;
    if (op->flops == nullptr && (op->category == OpCategory::Movement || op->category == OpCategory::Shape ||
                                 op->category == OpCategory::Constant)) {
        return 0.0;
    }
    const auto inputs = shapesOf(node.inputs, facts);
    const auto outputs = shapesOf(node.outputs, facts);
    if (!inputs || !outputs) return std::nullopt;
    if (op->flops != nullptr) return op->flops(CostContext(OpContext(node, *op), *inputs, *outputs));
    double total = 0;
    if (op->expand == nullptr) {
        for (const Shape& shape : *inputs) total = std::max(total, static_cast<double>(elementCount(shape)));
        for (const Shape& shape : *outputs) total = std::max(total, static_cast<double>(elementCount(shape)));
        return total;
    }
    std::vector<const Fact*> operands;
    for (const ValueId input : node.inputs) operands.push_back(input ? &facts[input.index()] : nullptr);
    const std::optional<Expansion> expansion = expandNode(graph, node, operands);
    if (!expansion) return std::nullopt;
    for (const Node& part : expansion->graph.nodes) {
        const std::optional<double> flops = flopsOf(expansion->graph, part, expansion->facts);
        if (!flops) return std::nullopt;
        total += *flops;
    }
    return total;
}

}  // namespace

std::optional<double> estimateFlops(const Graph& graph, const GraphTypes& types, NodeId node) {
    // An op's cost function trusts its operands, as its kernel does.
    const auto atThisNode = [&](const Diagnostic& error) { return error.node == node.index(); };
    if (std::any_of(types.errors.begin(), types.errors.end(), atThisNode)) return std::nullopt;
    try {
        return flopsOf(graph, graph[node], types.facts);
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace opscope
