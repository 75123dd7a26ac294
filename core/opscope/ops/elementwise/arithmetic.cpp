#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/elementwise/groups.h>
#include <opscope/ops/elementwise/inference.h>
#include <opscope/ops/elementwise/interval.h>
#include <opscope/ops/kernel_context.h>

// Each op is a struct of three formulas: its value, in double and in both 64-bit integer types; the same for symbolic
// sizes; and the error of a correct implementation, in units of roundoff.
// Integers wrap round, and their division by zero gives zero.
namespace opscope::elementwise {
namespace {

/// The type in which sums and products of T cannot overflow into undefined behaviour.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;

struct Add {
    template <class T>
    T operator()(T a, T b) const {
        return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
    }
    static Dim size(const Dim& a, const Dim& b) { return a + b; }

    // By the operands, not the result: a backend may fold the sum into a neighbour, as x s + b s.
    static double scale(double a, double b, double /*y*/) { return 2 * (magnitude(a) + magnitude(b)); }
};

struct Subtract {
    template <class T>
    T operator()(T a, T b) const {
        return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
    }
    static Dim size(const Dim& a, const Dim& b) { return a - b; }
    static double scale(double a, double b, double y) { return Add::scale(a, b, y); }
};

struct Multiply {
    template <class T>
    T operator()(T a, T b) const {
        return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
    }
    static Dim size(const Dim& a, const Dim& b) { return a * b; }
    static double scale(double /*a*/, double /*b*/, double y) { return 2 * std::abs(y); }
};

// Rounding down and towards zero agree on these.
bool dividesAsSizes(const Dim& a, const Dim& b) {
    return provablyAtLeast(a, 0) && provablyAtLeast(b, 0) && !b.is(0);
}

struct Divide {
    template <class T>
    T operator()(T a, T b) const {
        if (std::is_integral_v<T> && b == 0) return 0;
        if constexpr (std::is_same_v<T, std::int64_t>) {
            if (b == -1) return Subtract()(T{0}, a);
        }
        return a / b;
    }
    static Dim size(const Dim& a, const Dim& b) { return dividesAsSizes(a, b) ? floorDiv(a, b) : dividedExactly(a, b); }

    // Often a product with an approximate reciprocal.
    static double scale(double /*a*/, double /*b*/, double y) { return 6 * std::abs(y); }
};

/// With the dividend's sign, as C has it, or with the divisor's, as Python has.
template <bool LikeC>
struct Remainder {
    template <class T>
    T operator()(T a, T b) const {
        T rest = 0;
        if constexpr (std::is_floating_point_v<T>) {
            rest = std::fmod(a, b);
        } else if (b != 0 && (std::is_unsigned_v<T> || b != static_cast<T>(-1))) {
            rest = a % b;
        }
        return !LikeC && rest != 0 && (rest > 0) != (b > 0) ? rest + b : rest;
    }
    static Dim size(const Dim& a, const Dim& b) {
        return !LikeC || dividesAsSizes(a, b) ? a - floorDiv(a, b) * b : Dim();
    }
};

struct LeakySlope {
    template <class T>
    T operator()(T x, T slope) const {
        return std::max(x, T{0}) == x ? x : Multiply()(x, slope);
    }
    static double scale(double a, double b, double y) { return Multiply::scale(a, b, y); }
};

struct Power {
    double operator()(double base, double exponent) const {
        return exponent == 2 ? base * base : std::pow(base, exponent);
    }

    // As exp(b log a), the rounding of b log a, which is log y, is raised too.
    static double scale(double /*a*/, double b, double y) {
        if (y == 0) return 0;
        return std::abs(y) * (b == 2 ? 8 : 16 + 2 * magnitude(b) + 4 * std::abs(std::log(std::abs(y))));
    }
};

template <class Op>
void inferArithmetic(InferContext& context) {
    context.requireNumber(0);
    context.requireNumber(1);
    inferBroadcast(context, context.commonElementType({0, 1}));
    followSizes(context, [](std::span<const Dim> x) {
        return x[0].isConstant() && x[1].isConstant() ? Dim(Op()(x[0].value(), x[1].value())) : Op::size(x[0], x[1]);
    });
    followRealSizes(context, [](std::span<const Dim> x) {
        if constexpr (std::is_same_v<Op, Multiply>) return dividedExactly(x[0] * x[1], kRealUnit);
        if constexpr (std::is_same_v<Op, Divide>) return dividedExactly(x[0] * kRealUnit, x[1]);
        return Op::size(x[0], x[1]);
    });
}

template <class Op>
void runArithmetic(KernelContext& context) {
    mapExactly(context.input(0).type(), context.output(0), Op(), context.input(0), context.input(1));
}

template <class Op>
void boundArithmetic(BoundContext& context) {
    const bool mayBeUndefined = std::is_same_v<Op, Divide> || std::is_same_v<Op, Power>;
    if (!mayBeUndefined && context.exact() && !isFloat(context.output(0).type())) return;
    const Rounding rounding(context);
    boundByIntervals<0, 1>(context, [&](Interval a, Interval b) {
        const double y = Op()(a.value, b.value);
        if (a.isFlag() && b.isFlag() && std::isfinite(y)) return 0.0;
        return rounding(y, spread(Op(), y, a, b), Op::scale(a.value, b.value, y));
    });
}

bool likeC(const OpContext& context) {
    return context.intAttribute("fmod") != 0;
}

void inferMod(InferContext& context) {
    (likeC(context) ? inferArithmetic<Remainder<true>> : inferArithmetic<Remainder<false>>)(context);
}

void runMod(KernelContext& context) {
    (likeC(context) ? runArithmetic<Remainder<true>> : runArithmetic<Remainder<false>>)(context);
}

void boundMod(BoundContext& context) {
    const bool real = isFloat(context.output(0).type());
    const auto quotient = [truncates = likeC(context)](double a, double b) {
        return truncates ? std::trunc(a / b) : std::floor(a / b);
    };
    const Rounding rounding(context);
    boundByIntervals<0, 1>(context, [&](Interval a, Interval b) {
        if (!a.bounded() || !b.bounded() || (b.contains(0) && !(real && b.exact()))) return kUnbounded;
        const double times = quotient(a.value, b.value);
        if (spread(quotient, times, a, b) > 0) return 2 * (std::abs(b.value) + b.error);
        const double moved = a.error + magnitude(times) * b.error;
        return real ? rounding(magnitude(a.value - times * b.value), moved, 2 * magnitude(a.value)) : moved;
    });
}

void inferPow(InferContext& context) {
    context.requireNumber(0);
    context.requireNumber(1);
    inferBroadcast(context, context.elementType(0));
}

std::uint64_t wrappingPower(std::uint64_t base, std::uint64_t exponent) {
    std::uint64_t result = 1;
    for (; exponent != 0; exponent >>= 1U, base *= base) {
        if ((exponent & 1U) != 0) result *= base;
    }
    return result;
}

void runPow(KernelContext& context) {
    const Tensor& bases = context.input(0);
    const Tensor& exponents = context.input(1);
    if (isFloat(bases.type()) || isFloat(exponents.type())) {
        mapElements<double>(context.output(0), Power(), bases, exponents);
        return;
    }
    const bool signedBase = !isUnsigned(bases.type());
    const bool signedExponent = !isUnsigned(exponents.type());
    const auto formula = [&](std::int64_t base, std::int64_t exponent) {
        const bool fraction = signedExponent && exponent < 0 && base != 1 && !(signedBase && base == -1);
        return fraction ? 0 : wrappingPower(static_cast<std::uint64_t>(base), static_cast<std::uint64_t>(exponent));
    };
    mapElements<std::int64_t>(context.output(0), formula, bases, exponents);
}

void inferPRelu(InferContext& context) {
    context.requireNumber(0);
    inferSameShape(context, context.commonElementType({0, 1}));
    const Dims& x = context.dims(0);
    if (!context.ranked(1)) return;
    const Dims& slope = context.dims(1);
    bool fits = slope.size() <= x.size();
    for (std::size_t back = 1; fits && back <= slope.size(); ++back) {
        const Dim& size = slope[slope.size() - back];
        fits = !provablyDifferent(size, 1) || !provablyDifferent(size, x[x.size() - back]);
    }
    if (!fits) {
        fail(
            fmt::format("a slope of shape {} does not broadcast to the input's shape {}", toString(slope), toString(x)),
            "axes are matched from the last, so a slope for each channel of an image has the shape [C, 1, 1]");
    }
}

template <class Op>
OpDef arithmetic(const char* name, bool commutative) {
    return {.name = name,
            .since = kNumpyBroadcasting,
            .category = OpCategory::Elementwise,
            .inputs = 2,
            .infer = inferArithmetic<Op>,
            .kernel = runArithmetic<Op>,
            .bound = boundArithmetic<Op>,
            .commutative = commutative};
}

}  // namespace

void registerArithmetic(OpRegistry& ops) {
    ops.add(arithmetic<Add>("Add", true));
    ops.add(arithmetic<Subtract>("Sub", false));
    ops.add(arithmetic<Multiply>("Mul", true));
    ops.add(arithmetic<Divide>("Div", false));
    ops.add({.name = "Mod",
             .since = 10,
             .category = OpCategory::Elementwise,
             .inputs = 2,
             .defaults = {{"fmod", 0}},
             .infer = inferMod,
             .kernel = runMod,
             .bound = boundMod});
    ops.add({.name = "Pow",
             .since = kNumpyBroadcasting,
             .category = OpCategory::Elementwise,
             .inputs = 2,
             .infer = inferPow,
             .kernel = runPow,
             .bound = boundArithmetic<Power>});
    ops.add({.name = "PRelu",
             .since = kNumpyBroadcasting,
             .category = OpCategory::Activation,
             .inputs = 2,
             .infer = inferPRelu,
             .kernel = runArithmetic<LeakySlope>,
             .bound = boundArithmetic<LeakySlope>});
}

}  // namespace opscope::elementwise
