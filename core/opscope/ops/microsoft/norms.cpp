// Layer norms, with the sums that feed them folded in.
#include <numeric>

#include <opscope/ops/microsoft/parts.h>
#include <opscope/ops/steps.h>

namespace opscope::microsoft {
namespace {

/// 1 / sqrt(mean(x^2) + epsilon) over the axes from `axis` on.
ValueId inverseRootMeanSquare(Expander& e, ValueId x, std::int64_t axis, ElementType type) {
    const std::size_t rank = e.dims(x).size();
    const std::size_t first = checkedAxis(axis, rank);
    Ints axes(rank - first);
    std::iota(axes.begin(), axes.end(), static_cast<std::int64_t>(first));
    const ValueId wide = steps::castTo(e, x, type);
    const ValueId meanSquare = e.emit("ReduceMean", {e.emit("Mul", {wide, wide}), e.ints(axes)});
    return e.emit("Reciprocal", {e.emit("Sqrt", {plus(e, meanSquare, e.scalar(type, e.floatAttribute("epsilon")))})});
}

void expandSimplified(Expander& e) {
    checkAttributes(e);
    Attributes attributes;
    for (const char* name : {"axis", "epsilon", "stash_type"}) attributes.set(name, e.attribute(name));
    e.setOutput(0, e.emit("RMSNormalization", {e.input(0), e.input(1)}, std::move(attributes)));
    if (!e.wantsOutput(1)) return;
    e.setOutput(1, inverseRootMeanSquare(e, e.input(0), e.intAttribute("axis"), e.elementTypeAttribute("stash_type")));
}

void expandSkip(Expander& e) {
    checkAttributes(e);
    const ValueId sum = plus(e, plus(e, e.input(0), e.input(1)), e.input(4));
    const std::vector<ValueId> results =
        e.emitMany("LayerNormalization", {sum, e.input(2), e.input(3)}, {{"epsilon", e.attribute("epsilon")}},
                   e.wantsOutput(1) || e.wantsOutput(2) ? 3 : 1);
    for (std::size_t i = 0; i < results.size(); ++i) e.setOutput(i, results[i]);
    e.setOutput(3, sum);
}

// Result 1, a mean, has no part in this norm, and a node that asks for it is refused.
void expandSkipSimplified(Expander& e) {
    checkAttributes(e);
    const ValueId sum = plus(e, plus(e, e.input(0), e.input(1)), e.input(3));
    e.setOutput(0, e.emit("RMSNormalization", {sum, e.input(2)}, {{"epsilon", e.attribute("epsilon")}}));
    if (e.wantsOutput(2)) e.setOutput(2, inverseRootMeanSquare(e, sum, -1, ElementType::Float32));
    e.setOutput(3, sum);
}

/// The number of ones in each row of the mask, or zeros without one.
ValueId maskLengths(Expander& e, ValueId ids, ValueId mask) {
    if (!mask) {
        return e.emit("Expand", {e.scalar(ElementType::Int32, 0), steps::unsqueezed(e, sizeOf(e, ids, 0), {0})});
    }
    const ValueId ones = e.emit("Equal", {mask, e.scalar(e.elementType(mask), 1)});
    return e.emit("ReduceSum", {steps::castTo(e, ones, ElementType::Int32), e.ints({1})}, {{"keepdims", 0}});
}

void expandEmbed(Expander& e) {
    checkAttributes(e, {"mask_index_type"});  // It only says whether result 1 is there.
    const ValueId ids = e.input(0);
    dimsOfRank(e, ids, 2, "input_ids");
    const ValueId positions = e.hasInput(8) ? e.input(8) : countTo(e, sizeOf(e, ids, 1));
    ValueId sum = e.emit("Gather", {requiredOperand(e, 2, "word_embedding"), ids});
    sum = plus(e, sum, e.emit("Gather", {requiredOperand(e, 3, "position_embedding"), positions}));
    if (e.hasInput(1) || e.hasInput(4)) {
        sum =
            plus(e, sum,
                 e.emit("Gather", {requiredOperand(e, 4, "segment_embedding"), requiredOperand(e, 1, "segment_ids")}));
    }
    e.setOutput(0, e.emit("LayerNormalization", {sum, requiredOperand(e, 5, "gamma"), e.input(6)},
                          {{"epsilon", e.attribute("epsilon")}}));
    if (e.wantsOutput(1)) e.setOutput(1, maskLengths(e, ids, e.input(7)));
    e.setOutput(2, sum);
}

// The three tables, gamma and beta are operands 2 to 6. Their scales follow the mask, and then their zero points.
void expandQuantisedEmbed(Expander& e) {
    checkAttributes(e);
    std::vector<ValueId> operands{e.input(0), e.input(1)};
    for (std::size_t k = 2; k <= 6; ++k) {
        operands.push_back(e.hasInput(k) ? e.emit("DequantizeLinear",
                                                  {e.input(k), requiredOperand(e, k + 6, "a scale"), e.input(k + 11)})
                                         : ValueId());
    }
    operands.push_back(e.input(7));
    const std::vector<ValueId> results = e.emitMany("com.microsoft::EmbedLayerNormalization", std::move(operands),
                                                    {{"epsilon", e.attribute("epsilon")}}, e.wantsOutput(1) ? 2 : 1);
    for (std::size_t i = 0; i < results.size(); ++i) e.setOutput(i, results[i]);
}

}  // namespace

void registerNorms(OpRegistry& ops) {
    const Attributes epsilon{{"epsilon", 1e-12F}};
    const OpCategory norm = OpCategory::Normalisation;
    define(ops, "SkipLayerNormalization", norm, {3, 5}, {1, 4}, expandSkip, epsilon);
    define(ops, "SkipSimplifiedLayerNormalization", norm, {3, 4}, {1, 4}, expandSkipSimplified, epsilon);
    define(ops, "EmbedLayerNormalization", norm, {1, 9}, {1, 3}, expandEmbed, epsilon);
    define(ops, "QEmbedLayerNormalization", norm, {1, 18}, {1, 2}, expandQuantisedEmbed, epsilon);
    // ONNX Runtime writes this one in the default domain.
    ops.add({.name = "SimplifiedLayerNormalization",
             .category = norm,
             .inputs = 2,
             .outputs = {1, 2},
             .defaults = {{"axis", -1}, {"epsilon", 1e-5F}, {"stash_type", 1}},
             .expand = expandSimplified});
}

}  // namespace opscope::microsoft
