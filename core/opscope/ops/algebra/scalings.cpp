// Normalisations that have no learned parameters.
#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/ops/algebra/groups.h>
#include <opscope/ops/steps.h>

namespace opscope::algebra {
namespace {

using namespace steps;

void inferLocalResponse(InferContext& context) {
    context.requireFloat(0);
    context.requireRank(0, 2, limits::kRank);
    if (const std::int64_t size = context.intAttribute("size"); size < 1) {
        fail(fmt::format("size is {}", size), "sum over 1 channel or more");
    }
    context.setOutput(0, context.type(0));
}

void expandLocalResponse(Expander& e) {
    if (product(e.dims(e.input(0))).is(0)) return e.setOutput(0, e.emit("Identity", {e.input(0)}));
    const ValueId x = widened(e, e.input(0));
    const auto number = [&](const char* name) { return e.scalar(e.elementType(x), e.floatAttribute(name)); };
    // As [batch, 1, channels, rest], the channels are the rows of an image, which a pool can slide over.
    const ValueId squares = unsqueezed(e, e.emit("Reshape", {e.emit("Mul", {x, x}), e.ints({0, 0, -1})}), {1});
    const std::int64_t size = e.intAttribute("size");
    const ValueId pooled = e.emit(
        "AveragePool", {squares},
        {{"kernel_shape", Ints{size, 1}}, {"pads", Ints{(size - 1) / 2, 0, size / 2, 0}}, {"count_include_pad", 1}});
    const ValueId means = e.emit("Reshape", {pooled, e.emit("Shape", {x})});
    const ValueId base = e.emit("Add", {number("bias"), e.emit("Mul", {number("alpha"), means})});
    setNarrowed(e, 0, e.emit("Div", {x, e.emit("Pow", {base, number("beta")})}));
}

void inferUnitNorm(InferContext& context) {
    context.requireFloat(0);
    if (const std::int64_t p = context.intAttribute("p"); p != 1 && p != 2)
        fail(fmt::format("p is {}", p), "use 1 or 2");
    checkedAxis(context.intAttribute("axis"), context.rank(0));
    context.setOutput(0, context.type(0));
}

void expandUnitNorm(Expander& e) {
    const ValueId x = widened(e, e.input(0));
    const ElementType type = e.elementType(x);
    const ValueId norm =
        e.emit(e.intAttribute("p") == 1 ? "ReduceL1" : "ReduceL2", {x, e.ints({e.intAttribute("axis")})});
    // The least positive number changes no norm but zero, whose lane then stays zero.
    const ValueId least = e.scalar(type, 2 * unitRoundoff(type) * smallestNormal(type));
    setNarrowed(e, 0, e.emit("Div", {x, e.emit("Max", {norm, least})}));
}

void inferMeanVariance(InferContext& context) {
    context.requireFloat(0);
    checkedAxes(context.intsAttribute("axes"), context.rank(0));
    context.setOutput(0, context.type(0));
}

void expandMeanVariance(Expander& e) {
    constexpr float kEpsilon = 1e-9F;  // From the specification's function, which adds it after the root.
    const ValueId x = widened(e, e.input(0));
    const ValueId axes = e.ints(e.intsAttribute("axes"));
    const ValueId centred = e.emit("Sub", {x, e.emit("ReduceMean", {x, axes})});
    const ValueId deviation = e.emit("Sqrt", {e.emit("ReduceMean", {e.emit("Mul", {centred, centred}), axes})});
    setNarrowed(e, 0, e.emit("Div", {centred, e.emit("Add", {deviation, e.scalar(e.elementType(x), kEpsilon)})}));
}

}  // namespace

void registerScalings(OpRegistry& ops) {
    ops.add({.name = "LRN",
             .category = OpCategory::Normalisation,
             .defaults = {{"alpha", 1e-4F}, {"beta", 0.75F}, {"bias", 1.0F}},
             .infer = inferLocalResponse,
             .expand = expandLocalResponse});
    ops.add({.name = "LpNormalization",
             .category = OpCategory::Normalisation,
             .defaults = {{"axis", -1}, {"p", 2}},
             .infer = inferUnitNorm,
             .expand = expandUnitNorm});
    ops.add({.name = "MeanVarianceNormalization",
             .since = 9,
             .category = OpCategory::Normalisation,
             .defaults = {{"axes", Ints{0, 2, 3}}},
             .infer = inferMeanVariance,
             .expand = expandMeanVariance});
}

}  // namespace opscope::algebra
