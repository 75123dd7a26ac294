#include <opscope/analysis/memory/sharing.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

constexpr int kDropoutLosesIsTest = 7;
constexpr std::size_t kTrainingMode = 2;

/// Null unless the node is a known op with a first operand and a first result.
const OpDef* definitionOf(const Graph& graph, const Node& node) {
    if (node.inputs.empty() || !node.inputs[0] || node.outputs.empty() || !node.outputs[0]) return nullptr;
    return graph.calledFunction(node) == nullptr ? OpRegistry::global().find(node) : nullptr;
}

bool dropsNothing(const Node& dropout, std::span<const Fact> facts) {
    if (dropout.version < kDropoutLosesIsTest) {
        const Attribute* test = dropout.attributes.find("is_test");
        return test != nullptr && test->kind() == AttributeKind::Int && test->asInt() != 0;
    }
    if (dropout.inputs.size() <= kTrainingMode || !dropout.inputs[kTrainingMode]) return true;
    return !knownCondition(facts[dropout.inputs[kTrainingMode].index()]).value_or(true);
}

}  // namespace

std::optional<bool> knownCondition(const Fact& fact) {
    const LazyTensor& known = fact.constant;
    if (!known || known.type() != ElementType::Bool || known.whyUnavailable()) return std::nullopt;
    const Tensor condition = known.load();
    if (condition.size() != 1) return std::nullopt;
    return condition.getInt(0) != 0;
}

bool makesView(const Graph& graph, const Node& node, std::span<const Fact> facts) {
    const OpDef* op = definitionOf(graph, node);
    if (op == nullptr) return false;
    const bool onnx = node.domain.empty();
    if (onnx && node.op == "Dropout") return dropsNothing(node, facts);
    if (onnx ? node.op == "Cast" || node.op == "CastLike" : node.domain == "stablehlo" && node.op == "convert") {
        const ElementType from = facts[node.inputs[0].index()].type.element;
        return from != ElementType::Undefined && from == facts[node.outputs[0].index()].type.element;
    }
    // In any dialect, an op on shapes either measures its operand or gives the same elements another shape.
    return op->category == OpCategory::Shape && !op->typeOnly.contains(0);
}

Overwriting overwritingOf(const Graph& graph, const Node& node, std::size_t operand, std::span<const Fact> facts) {
    const OpDef* op = definitionOf(graph, node);
    if (op == nullptr) return Overwriting::Never;
    const ElementType from = facts[node.inputs[operand].index()].type.element;
    const ElementType to = facts[node.outputs[0].index()].type.element;
    // With equal widths, equal byte sizes mean that the operand is not broadcast.
    if (byteWidth(from) == 0 || byteWidth(from) != byteWidth(to)) return Overwriting::Never;
    if (op->category == OpCategory::Elementwise) return Overwriting::Always;
    // Norms and softmax take their statistics before they write. LRN goes on reading each element's neighbours.
    const bool twoPasses = op->category == OpCategory::Normalisation && node.op != "LRN" && from == to;
    return operand == 0 && (twoPasses || op->category == OpCategory::Activation) ? Overwriting::SoleReader
                                                                                 : Overwriting::Never;
}

}  // namespace opscope
