#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/random.h>
#include <opscope/ops/elementwise/groups.h>
#include <opscope/ops/elementwise/inference.h>
#include <opscope/ops/elementwise/interval.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/movement/assembly.h>
#include <opscope/ops/scalars.h>

namespace opscope::elementwise {
namespace {

void inferWhere(InferContext& context) {
    context.requireElementType(0, ElementType::Bool);
    inferBroadcast(context, context.commonElementType({1, 2}));
    followSizes(context, [](std::span<const Dim> x) {
        if (x[0].isConstant()) return x[0].is(0) ? x[2] : x[1];
        return provablyEqual(x[1], x[2]) ? x[1] : Dim();
    });
}

void runWhere(KernelContext& context) {
    const Tensor& condition = context.input(0);
    const ElementType type = context.input(1).type();
    if (type != ElementType::String && !isComplex(type)) {
        const auto choose = [](auto holds, auto a, auto b) { return holds != 0 ? a : b; };
        mapExactly(type, context.output(0), choose, condition, context.input(1), context.input(2));
        return;
    }
    const Shape shape = context.outputShape(0);
    std::vector<Broadcast> walks;
    for (const std::size_t k : {0, 1, 2}) walks.emplace_back(context.input(k).shape(), shape);
    Assembly result(type, shape);
    for (std::size_t i = 0, count = elementCount(shape); i < count; ++i) {
        const std::size_t side = condition.getInt(walks[0].sourceOf(i)) != 0 ? 1 : 2;
        result.copy(i, context.input(side), walks[side].sourceOf(i), 1);
    }
    context.setOutput(0, result.finish());
}

void boundWhere(BoundContext& context) {
    if (context.exact()) return;
    const ElementType type = context.output(0).type();
    if (type == ElementType::String || isComplex(type)) {
        context.setUnbounded();
        return;
    }
    boundByIntervals<0, 1, 2>(context, [](Interval condition, Interval a, Interval b) {
        const Interval chosen = condition.value != 0 ? a : b;
        const Interval other = condition.value != 0 ? b : a;
        if (condition.exact()) return chosen.error;
        if (!chosen.bounded() || !other.bounded()) return kUnbounded;
        return std::max(chosen.error, distance(chosen.value, other.value) + other.error);
    });
}

void inferIdentity(InferContext& context) {
    context.setOutputFact(0, context.fact(0));
}

void runIdentity(KernelContext& context) {
    context.setOutput(0, context.datum(0));
}

void boundIdentity(BoundContext& context) {
    if (context.inputBound(0)) context.setUnroundedBound(0, context.inputBound(0));
}

constexpr int kDropoutMaskIsBool = 10;
constexpr int kDropoutCanTrain = 12;

void inferDropout(InferContext& context) {
    context.requireFloat(0);
    if (context.hasInput(1)) context.requireFloat(1);
    if (context.hasInput(2)) context.requireElementType(2, ElementType::Bool);
    requireOneElement(context, 1, "ratio");
    requireOneElement(context, 2, "training_mode");
    const ElementType element = context.elementType(0);
    const ElementType mask = context.version() < kDropoutMaskIsBool ? element : ElementType::Bool;
    inferSameShape(context, element);
    context.setOutput(1, context.ranked(0) ? Type::tensor(mask, context.dims(0)) : Type::unranked(mask));
}

/// The share of elements to drop, which is zero outside training.
template <class Context>
double dropRatio(const Context& context) {
    if (!context.hasInput(2) || context.input(2).getInt(0) == 0) return 0;
    const double ratio = context.hasInput(1) ? context.input(1).get(0) : 0.5;
    if (!(ratio >= 0 && ratio < 1)) fail(fmt::format("the ratio is {}", ratio), "use at least 0 and less than 1");
    return ratio;
}

void runDropout(KernelContext& context) {
    const Tensor& x = context.input(0);
    const double ratio = dropRatio(context);
    if (ratio == 0) {
        context.setOutput(0, x);
        if (context.wantsOutput(1)) context.setOutput(1, Tensor::filled(context.outputType(1).element, x.shape(), 1));
        return;
    }
    Random random(context.hasAttribute("seed") ? static_cast<std::uint64_t>(context.intAttribute("seed"))
                                               : context.seed());
    Tensor mask(ElementType::Bool, x.shape());
    for (std::uint8_t& keep : mask.mutableAs<std::uint8_t>()) keep = random.uniform() >= ratio ? 1 : 0;
    const auto formula = [&](double value, double keep) { return keep * value / (1 - ratio); };
    mapElements<double>(context.output(0), formula, x, mask);
    context.setOutput(1, mask);
}

void boundDropout(BoundContext& context) {
    if (dropRatio(context) == 0 && context.exact({2})) {
        boundIdentity(context);
    } else {
        context.setUnbounded();  // Each runtime has a generator of its own.
    }
}

}  // namespace

void registerSelection(OpRegistry& ops) {
    ops.add({.name = "Where",
             .since = 9,
             .category = OpCategory::Elementwise,
             .inputs = 3,
             .infer = inferWhere,
             .kernel = runWhere,
             .bound = boundWhere});
    ops.add({.name = "Identity",
             .category = OpCategory::Shape,
             .infer = inferIdentity,
             .kernel = runIdentity,
             .bound = boundIdentity});

    OpDef dropout{.name = "Dropout",
                  .since = 7,
                  .category = OpCategory::Movement,
                  .outputs = {1, 2},
                  .defaults = {{"ratio", 0.5F}},
                  .infer = inferDropout,
                  .kernel = runDropout,
                  .bound = boundDropout};
    ops.add(dropout);
    dropout.since = kDropoutCanTrain;
    dropout.inputs = {1, 3};
    dropout.defaults = {};
    dropout.random = true;
    ops.add(dropout);
}

}  // namespace opscope::elementwise
