#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/elementwise/groups.h>
#include <opscope/ops/elementwise/inference.h>
#include <opscope/ops/elementwise/interval.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/scalars.h>

namespace opscope::elementwise {
namespace {

/// The larger or the smaller of two. NaN wins, as in NumPy.
template <bool Largest>
struct Extreme {
    template <class T>
    T operator()(T a, T b) const {
        if constexpr (std::is_floating_point_v<T>) {
            if (std::isnan(b)) return b;
        }
        return Largest ? std::max(a, b) : std::min(a, b);
    }
};

constexpr Extreme<true> kLarger;
constexpr Extreme<false> kSmaller;

/// Sets the bound to a formula of the intervals of all operands, however many.
void boundVariadic(BoundContext& context, FunctionRef<double(std::span<const Interval>)> formula) {
    std::vector<Tensor> tensors;
    for (std::size_t k = 0; k < context.inputCount(); ++k) {
        tensors.push_back(context.input(k));
        tensors.push_back(context.inputBound(k));
    }
    const auto block = [&](std::span<const double* const> in, std::span<double> out) {
        std::vector<Interval> operands(in.size() / 2);
        for (std::size_t i = 0; i < out.size(); ++i) {
            for (std::size_t k = 0; k < operands.size(); ++k) operands[k] = {in[2 * k][i], in[2 * k + 1][i]};
            out[i] = formula(operands);
        }
    };
    Tensor bound = Tensor::uninitialised(ElementType::Float64, context.output(0).shape());
    mapBlocks(bound, tensors, BlockFormula<double>(block));
    context.setUnroundedBound(0, std::move(bound));
}

void inferVariadic(InferContext& context) {
    for (std::size_t k = 0; k < context.inputCount(); ++k) {
        if (!context.hasInput(k)) fail(fmt::format("operand {} is omitted", k), "remove it from the node's inputs");
        context.requireNumber(k);
    }
    inferBroadcast(context, context.commonElementType(Operands::all()));
}

template <bool Largest>
void inferExtreme(InferContext& context) {
    inferVariadic(context);
    followSizes(context, [](std::span<const Dim> sizes) {
        Dim best = sizes[0];
        for (const Dim& size : sizes.subspan(1)) best = Largest ? maxDim(best, size) : minDim(best, size);
        return best;
    });
}

template <bool Largest>
void runExtreme(KernelContext& context) {
    Tensor best = context.input(0);
    for (std::size_t k = 1; k < context.inputCount(); ++k) {
        mapExactly(best.type(), context.output(0), Extreme<Largest>(), best, context.input(k));
        best = context.output(0);
    }
    context.setOutput(0, best);
}

template <bool Largest>
void boundExtreme(BoundContext& context) {
    if (context.exact()) return;
    boundVariadic(context, [](std::span<const Interval> operands) {
        const Extreme<Largest> pick;
        double y = operands[0].value;
        double low = operands[0].low();
        double high = operands[0].high();
        for (const Interval& x : operands) {
            if (!x.bounded()) return kUnbounded;
            y = pick(y, x.value);
            low = pick(low, x.low());
            high = pick(high, x.high());
        }
        return std::max(distance(low, y), distance(high, y));
    });
}

void inferSum(InferContext& context) {
    context.requireFloat(0);
    inferVariadic(context);
}

template <bool Mean>
void runSum(KernelContext& context) {
    std::vector<Tensor> terms;
    for (std::size_t k = 0; k < context.inputCount(); ++k) terms.push_back(context.input(k));
    const auto block = [](std::span<const double* const> in, std::span<double> out) {
        for (std::size_t i = 0; i < out.size(); ++i) {
            double sum = in[0][i];
            for (const double* term : in.subspan(1)) sum += term[i];
            out[i] = Mean ? sum / static_cast<double>(in.size()) : sum;
        }
    };
    mapBlocks(context.output(0), terms, BlockFormula<double>(block));
}

template <bool Mean>
void boundSum(BoundContext& context) {
    const auto count = static_cast<double>(context.inputCount());
    const double weight = Mean ? 1 / count : 1;
    // Partial sums may be kept in the result's type, which can be narrower than the arithmetic.
    const double partials = std::max(count - 2, 0.0) * unitRoundoff(context.output(0).type());
    const Rounding rounding(context);
    boundVariadic(context, [&](std::span<const Interval> terms) {
        double sum = 0;
        double error = 0;
        double size = 0;
        bool flags = !Mean;
        for (const Interval& term : terms) {
            sum += weight * term.value;
            error += weight * term.error;
            size += weight * magnitude(term.value);
            flags = flags && term.isFlag();
        }
        return flags ? 0 : rounding(sum, error + partials * size, (count + 1) * size);
    });
}

constexpr int kClipLimitsAreOperands = 11;

void inferClip(InferContext& context) {
    context.requireNumber(0);
    inferSameShape(context, context.commonElementType(Operands::all()));
    for (const std::size_t k : {1, 2}) {
        requireOneElement(context, k, k == 1 ? "min" : "max",
                          "use Max and Min for limits that differ between elements");
    }
}

/// The lower (operand 1) or upper (operand 2) limit as a scalar. One that is omitted limits nothing.
template <class Context>
Tensor clipLimit(const Context& context, std::size_t position) {
    if (context.version() < kClipLimitsAreOperands) {
        return Tensor::filled(ElementType::Float64, {}, context.floatAttribute(position == 1 ? "min" : "max"));
    }
    if (context.hasInput(position)) return context.input(position).reshaped({});
    const ElementType type = context.input(0).type();
    // An infinity saturates to the end of an integer type's range.
    return Tensor::filled(isFloat(type) ? ElementType::Float64 : type, {}, position == 1 ? -kUnbounded : kUnbounded);
}

// Where the limits cross, the upper one wins.
constexpr auto kClip = [](auto x, auto least, auto most) { return kSmaller(kLarger(x, least), most); };

void runClip(KernelContext& context) {
    const Tensor& x = context.input(0);
    mapExactly(x.type(), context.output(0), kClip, x, clipLimit(context, 1), clipLimit(context, 2));
}

void boundClip(BoundContext& context) {
    if (context.exact()) return;
    const auto limit = [&](std::size_t k) {
        const bool inexact = context.hasInput(k) && context.inputBound(k);
        return Interval{clipLimit(context, k).get(0), inexact ? context.inputBound(k).get(0) : 0};
    };
    boundByIntervals<0>(context, [least = limit(1), most = limit(2)](Interval x) {
        if (!x.bounded() || !least.bounded() || !most.bounded()) return kUnbounded;
        const double y = kClip(x.value, least.value, most.value);
        return std::max(distance(kClip(x.low(), least.low(), most.low()), y),
                        distance(kClip(x.high(), least.high(), most.high()), y));
    });
}

OpDef variadic(const char* name, void (*infer)(InferContext&), void (*kernel)(KernelContext&),
               void (*bound)(BoundContext&)) {
    return {.name = name,
            .category = OpCategory::Elementwise,
            .inputs = {1, kAnyNumber},
            .infer = infer,
            .kernel = kernel,
            .bound = bound,
            .commutative = true};
}

}  // namespace

void registerVariadic(OpRegistry& ops) {
    ops.add(variadic("Max", inferExtreme<true>, runExtreme<true>, boundExtreme<true>));
    ops.add(variadic("Min", inferExtreme<false>, runExtreme<false>, boundExtreme<false>));
    ops.add(variadic("Sum", inferSum, runSum<false>, boundSum<false>));
    ops.add(variadic("Mean", inferSum, runSum<true>, boundSum<true>));

    OpDef clip{
        .name = "Clip", .category = OpCategory::Activation, .infer = inferClip, .kernel = runClip, .bound = boundClip};
    clip.defaults = {{"min", std::numeric_limits<float>::lowest()}, {"max", std::numeric_limits<float>::max()}};
    ops.add(clip);
    clip.since = kClipLimitsAreOperands;
    clip.inputs = {1, 3};
    clip.defaults = {};
    ops.add(clip);
}

}  // namespace opscope::elementwise
