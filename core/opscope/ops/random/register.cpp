// Every runtime has a generator of its own, so these ops have no error bound, and their results cannot be judged.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/random.h>
#include <opscope/ops/families.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/registry.h>
#include <opscope/tensor/small_float.h>

namespace opscope {
namespace {

Random generatorOf(const KernelContext& context) {
    return Random(context.hasAttribute("seed") ? std::bit_cast<std::uint64_t>(context.floatAttribute("seed"))
                                               : context.seed());
}

/// The type of a result shaped like operand 0 or, without one, by the `shape` attribute.
Type drawnType(const InferContext& context) {
    const ElementType given = context.elementType(0);
    const ElementType element = context.hasAttribute("dtype") ? context.elementTypeAttribute("dtype") : given;
    if (!context.hasInput(0)) return Type::fixed(element, context.intsAttribute("shape"));
    return {TypeKind::Tensor, element, context.type(0).dims};
}

void inferFloats(InferContext& context) {
    const Type type = drawnType(context);
    if (type.element != ElementType::Undefined && !isFloat(type.element))
        fail(fmt::format("the result would be of type {}", toString(type.element)), "set dtype to a float type");
    context.setOutput(0, type);
}

void runUniform(KernelContext& context) {
    const double low = context.floatAttribute("low");
    const double high = context.floatAttribute("high");
    Random random = generatorOf(context);
    Tensor& y = context.output(0);
    for (std::size_t i = 0; i < y.size(); ++i) {
        // Rounding to a narrow type can reach `high`, which the range leaves out.
        const double value = roundToType(y.type(), random.uniform(low, high));
        y.set(i, value >= high && low < high ? low : value);
    }
}

/// By Box and Muller's method, since Random::normal has thin tails.
void runNormal(KernelContext& context) {
    const double mean = context.floatAttribute("mean");
    const double scale = context.floatAttribute("scale");
    Random random = generatorOf(context);
    Tensor& y = context.output(0);
    for (std::size_t i = 0; i < y.size(); ++i) {
        const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
        y.set(i, mean + scale * radius * std::cos(random.uniform(0, 2 * std::numbers::pi)));
    }
}

void inferBernoulli(InferContext& context) {
    context.requireFloat(0);
    context.setOutput(0, drawnType(context));
}

void runBernoulli(KernelContext& context) {
    std::vector<double> values = context.input(0).toDoubles();
    Random random = generatorOf(context);
    for (double& value : values) value = random.uniform() < value ? 1 : 0;
    context.output(0).write(0, std::span<const double>(values));
}

void inferMultinomial(InferContext& context) {
    context.requireFloat(0);
    context.requireRank(0, 2, 2);
    const ElementType element = context.elementTypeAttribute("dtype");
    if (element != ElementType::Int32 && element != ElementType::Int64)
        fail(fmt::format("dtype is {}", toString(element)), "use int32 or int64");
    context.setOutput(0, element,
                      {context.ranked(0) ? context.dims(0)[0] : Dim(), context.intAttribute("sample_size")});
}

void runMultinomial(KernelContext& context) {
    const Tensor& logits = context.input(0);
    Tensor& y = context.output(0);
    const auto samples = static_cast<std::size_t>(y.shape()[1]);
    Random random = generatorOf(context);
    std::vector<double> running(static_cast<std::size_t>(logits.shape()[1]));
    for (std::size_t row = 0; row < y.size() / samples; ++row) {
        logits.read(row * running.size(), running);
        const double peak = running.empty() ? 0 : *std::max_element(running.begin(), running.end());
        double total = 0;
        for (double& value : running) value = total += std::exp(value - peak);
        if (!(total > 0)) {
            fail(fmt::format("row {} of the log-probabilities is no distribution", row),
                 "give it a finite entry, and no NaN or positive infinity");
        }
        for (std::size_t i = 0; i < samples; ++i) {
            const auto drawn = std::upper_bound(running.begin(), running.end() - 1, random.uniform(0, total));
            y.setInt(row * samples + i, drawn - running.begin());
        }
    }
}

}  // namespace

void registerRandomOps(OpRegistry& ops) {
    const auto addWithLikeForm = [&](const char* name, void (*kernel)(KernelContext&), const Attributes& defaults) {
        OpDef op{
            .name = name, .inputs = 0, .defaults = defaults, .infer = inferFloats, .kernel = kernel, .random = true};
        OpDef like = op;
        like.name += "Like";
        like.inputs = 1;
        like.typeOnly = {0};
        op.defaults.set("dtype", static_cast<int>(ElementType::Float32));
        ops.add(std::move(op));
        ops.add(std::move(like));
    };
    addWithLikeForm("RandomUniform", runUniform, {{"low", 0.0F}, {"high", 1.0F}});
    addWithLikeForm("RandomNormal", runNormal, {{"mean", 0.0F}, {"scale", 1.0F}});
    ops.add({.name = "Bernoulli", .since = 15, .infer = inferBernoulli, .kernel = runBernoulli, .random = true});
    ops.add({.name = "Multinomial",
             .since = 7,
             .defaults = {{"dtype", static_cast<int>(ElementType::Int32)}, {"sample_size", 1}},
             .infer = inferMultinomial,
             .kernel = runMultinomial,
             .random = true});
}

}  // namespace opscope
