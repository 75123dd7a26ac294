// Functions of floats that ONNX lacks. Written out as its ops, they would cancel just where they are meant to be used.
#include <array>
#include <numbers>

#include <opscope/base/error.h>
#include <opscope/ops/elementwise/inference.h>
#include <opscope/ops/elementwise/interval.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/stablehlo/tensor_ops.h>

namespace opscope::hlo_tensor {
namespace {

using elementwise::Interval;
using elementwise::kUnbounded;
using std::numbers::pi;

/// Newton's method from Winitzki's approximation, which is good to two digits.
double inverseErf(double x) {
    const double size = std::abs(x);
    if (!(size < 1)) return size == 1 ? x * kUnbounded : std::nan("");
    constexpr double kShape = 0.147;
    const double logarithm = std::log1p(-size) + std::log1p(size);
    const double middle = 2 / (pi * kShape) + logarithm / 2;
    double y = size < 0.01 ? size : std::sqrt(std::sqrt(middle * middle - logarithm / kShape) - middle);
    for (int step = 0; step < 6; ++step) {
        const double excess = size < 0.5 ? std::erf(y) - size : (1 - size) - std::erfc(y);
        y -= excess * std::exp(y * y) / (2 * std::numbers::inv_sqrtpi);
    }
    return std::copysign(y, x);
}

// std::lgamma writes the sign to a global, which threads would race for.
double logGamma(double x) {
    int sign = 0;
    return lgamma_r(x, &sign);
}

/// Reflects to positive x, steps up past 16, and then sums the asymptotic series.
double digamma(double x) {
    double sum = 0;
    if (x <= 0) {
        if (x == std::floor(x)) return std::nan("");
        sum = -pi / std::tan(pi * (x - std::round(x)));
        x = 1 - x;
    }
    while (x < 16) {
        sum -= 1 / x;
        x += 1;
    }
    const double r = 1 / (x * x);
    return sum + std::log(x) - 0.5 / x - r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r * (1.0 / 240 - r / 132))));
}

struct Special {
    std::string_view name;
    double (*formula)(double x);
    double (*scale)(double x, double y);  ///< The error of a correct implementation, in units of roundoff.
    bool poles = false;                   ///< At zero and the negative integers.
    double turn = 0;                      ///< The formula is otherwise monotonic.
};

double relative(double /*x*/, double y) {
    return 16 * std::abs(y);
}

// The rounding of an exponent is raised with it.
double exponential(double exponent, double y) {
    return (16 + 4 * elementwise::magnitude(exponent)) * std::abs(y);
}

// The usual series cancel near the zeros, and the reflection formula near the poles.
double gammaScale(double x, double y) {
    return 64 * (1 + std::abs(y)) * (x < 0 ? 1 + std::abs(x / (x - std::round(x))) : 1);
}

constexpr std::array kSpecials{
    Special{"exponential_minus_one", [](double x) { return std::expm1(x); },
            [](double x, double y) { return exponential(std::max(x, 0.0), y); }},
    Special{"log_plus_one", [](double x) { return std::log1p(x); }, relative},
    Special{"cbrt", [](double x) { return std::cbrt(x); },
            [](double, double y) { return exponential(std::log(std::abs(y)), y); }},
    Special{"round_nearest_afz", [](double x) { return std::round(x); }, nullptr},
    Special{"chlo.erfc", [](double x) { return std::erfc(x); },
            [](double x, double y) { return exponential(x > 0 ? x * x : 0, y) + relative(x, y); }},
    Special{"chlo.erf_inv", inverseErf, [](double x, double y) { return relative(x, y) + std::abs(y) / (1 - x * x); }},
    Special{"chlo.lgamma", logGamma, gammaScale, true, 1.4616321449683623},
    Special{"chlo.digamma", digamma, gammaScale, true},
};

const Special& specialOf(const OpContext& context) {
    return *std::find_if(kSpecials.begin(), kSpecials.end(), [&](const Special& row) {
        return row.name.substr(row.name.find('.') + 1) == context.definition().name;
    });
}

void inferOnFloats(InferContext& context) {
    context.requireFloat(0);
    requireAlike(context.type(0), context.type(context.inputCount() - 1));
    checkResult(context, context.type(0));
    elementwise::inferSameShape(context, context.elementType(0));
}

void runSpecial(KernelContext& context) {
    mapElements<double>(context.output(0), specialOf(context).formula, context.input(0));
}

void boundSpecial(BoundContext& context) {
    const Special& op = specialOf(context);
    const elementwise::Rounding rounding(context);
    elementwise::boundByIntervals<0>(context, [&](Interval x) {
        if (op.poles && !x.exact() && x.low() <= 0) return kUnbounded;
        const double y = op.formula(x.value);
        const double spread = elementwise::spread(op.formula, y, x, op.turn);
        return op.scale != nullptr ? rounding(y, spread, op.scale(x.value, y)) : spread;
    });
}

double angle(double y, double x) {
    return std::atan2(y, x);
}

void runAtan2(KernelContext& context) {
    mapElements<double>(context.output(0), angle, context.input(0), context.input(1));
}

void boundAtan2(BoundContext& context) {
    const elementwise::Rounding rounding(context);
    elementwise::boundByIntervals<0, 1>(context, [&](Interval y, Interval x) {
        const double result = angle(y.value, x.value);
        return rounding(result, elementwise::spread(angle, result, y, x), relative(0, result));
    });
}

/// Rounds to a float format with fewer bits, which has infinities but no subnormal numbers.
class Reduction {
public:
    Reduction(const OpContext& context, ElementType type)
        : mantissaBits_(static_cast<int>(std::clamp<std::int64_t>(context.intAttribute("mantissa_bits"), 0, 52))),
          sourceLeast_(std::ilogb(smallestNormal(type))),
          most_((1 << (std::clamp<std::int64_t>(context.intAttribute("exponent_bits"), 1, 12) - 1)) - 1) {}

    double operator()(double x) const {
        if (!std::isfinite(x) || x == 0) return x;
        const int exponent = std::max(std::ilogb(x), sourceLeast_);
        const double steps = std::ldexp(x, mantissaBits_ - exponent);
        // With no mantissa, a tie goes to the even biased exponent.
        const bool down = mantissaBits_ == 0 && std::abs(steps) == 1.5 && exponent % 2 != 0;
        const double y = std::ldexp(down ? std::trunc(steps) : std::nearbyint(steps), exponent - mantissaBits_);
        if (std::ilogb(y) > most_) return std::copysign(kUnbounded, x);
        return 1 - most_ > sourceLeast_ && std::ilogb(y) < 1 - most_ ? std::copysign(0.0, x) : y;
    }

private:
    int mantissaBits_;
    int sourceLeast_;  // Exponents.
    int most_;
};

void inferReducePrecision(InferContext& context) {
    if (context.intAttribute("exponent_bits") < 1) fail("exponent_bits must be at least 1");
    if (context.intAttribute("mantissa_bits") < 0) fail("mantissa_bits must not be negative");
    inferOnFloats(context);
}

void runReducePrecision(KernelContext& context) {
    mapElements<double>(context.output(0), Reduction(context, context.input(0).type()), context.input(0));
}

void boundReducePrecision(BoundContext& context) {
    if (context.exact()) return;
    const Reduction reduce(context, context.input(0).type());
    elementwise::boundByIntervals<0>(context, [&](Interval x) { return spread(reduce, reduce(x.value), x); });
}

}  // namespace

void registerSpecialFunctions(OpRegistry& ops) {
    const auto add = [&](std::string_view name, int operands, auto infer, auto kernel, auto bound) {
        define(ops, {.name = std::string(name),
                     .category = OpCategory::Elementwise,
                     .inputs = operands,
                     .infer = infer,
                     .kernel = kernel,
                     .bound = bound});
    };
    for (const Special& op : kSpecials) add(op.name, 1, inferOnFloats, runSpecial, boundSpecial);
    add("atan2", 2, inferOnFloats, runAtan2, boundAtan2);
    add("reduce_precision", 1, inferReducePrecision, runReducePrecision, boundReducePrecision);
}

}  // namespace opscope::hlo_tensor
