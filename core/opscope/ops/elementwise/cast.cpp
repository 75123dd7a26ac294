#include <bit>
#include <cstring>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/number_text.h>
#include <opscope/base/text.h>
#include <opscope/ops/elementwise/groups.h>
#include <opscope/ops/elementwise/inference.h>
#include <opscope/ops/elementwise/interval.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/tensor/small_float.h>

namespace opscope::elementwise {
namespace {

enum class RoundMode : std::uint8_t { Up, Down, Nearest };

RoundMode roundModeOf(const OpContext& context) {
    const std::string& mode = context.stringAttribute("round_mode");
    if (mode == "up") return RoundMode::Up;
    if (mode == "down") return RoundMode::Down;
    if (mode != "nearest") fail(fmt::format("round_mode is {}", quote(mode)), "use 'up', 'down' or 'nearest'");
    return RoundMode::Nearest;
}

/// |x| as a value of float8e8m0, which holds only powers of two and NaN.
double toPowerOfTwo(double x, RoundMode mode, bool saturate) {
    constexpr double kLeast = 0x1p-127;
    constexpr double kMost = 0x1p127;
    x = std::abs(x);
    if (std::isnan(x)) return x;
    if (x < kLeast || x > kMost) return saturate ? std::clamp(x, kLeast, kMost) : std::nan("");
    const double below = std::ldexp(1.0, std::ilogb(x));
    const bool up = mode == RoundMode::Up ? x > below : mode == RoundMode::Nearest && x >= 1.5 * below;
    return up ? 2 * below : below;
}

/// A double that any narrower float type rounds as it would the integer itself: the bits that do not fit are kept
/// as one sticky bit, so the first rounding cannot make a tie for the second.
double withStickyBit(std::uint64_t bits, bool hasSign) {
    const bool negative = hasSign && static_cast<std::int64_t>(bits) < 0;
    std::uint64_t size = negative ? 0 - bits : bits;
    constexpr std::uint64_t kLowBits = 0x7FF;
    if ((size >> 53U) != 0 && (size & kLowBits) != 0) size = (size & ~kLowBits) | (kLowBits + 1);
    return negative ? -static_cast<double>(size) : static_cast<double>(size);
}

Tensor stickyDoubles(const Tensor& x) {
    Tensor wide = Tensor::uninitialised(ElementType::Float64, x.shape());
    const bool hasSign = !isUnsigned(x.type());
    std::transform(x.as<std::uint64_t>().begin(), x.as<std::uint64_t>().end(), wide.mutableAs<double>().begin(),
                   [&](std::uint64_t bits) { return withStickyBit(bits, hasSign); });
    return wide;
}

Tensor toText(const Tensor& x) {
    std::vector<std::string> texts(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
        const double value = x.get(i);
        if (std::isfinite(value)) {
            texts[i] = x.type() == ElementType::Bool ? std::to_string(x.getInt(i)) : formatElement(x, i);
        } else {
            texts[i] = std::isnan(value) ? "NaN" : value < 0 ? "-INF" : "INF";
        }
    }
    return Tensor::fromStrings(x.shape(), std::move(texts));
}

/// The numbers that strings spell: in `type` if that is an integer type, whose low bits matter, else as float64.
Tensor fromText(const Tensor& x, ElementType type) {
    Tensor numbers(isInteger(type) ? type : ElementType::Float64, x.shape());
    for (std::size_t i = 0; i < x.size(); ++i) {
        std::string_view text = trim(x.strings()[i]);
        if (text.starts_with('+')) text.remove_prefix(1);
        std::int64_t whole = 0;
        std::uint64_t large = 0;
        double real = 0;
        if (isInteger(type) && (parseWhole(text, whole) || parseWhole(text, large))) {
            numbers.setInt(i, large != 0 ? static_cast<std::int64_t>(large) : whole);
        } else if (parseWhole(text, real)) {
            numbers.set(i, real);
        } else {
            fail(fmt::format("element {} is {}, which is not a number that float64 holds", i, quote(x.strings()[i])));
        }
    }
    return numbers;
}

void inferCastTo(InferContext& context, ElementType target) {
    const ElementType source = context.elementType(0);
    if (source != target && (isComplex(source) || isComplex(target))) {
        fail(fmt::format("there is no cast from {} to {}", toString(source), toString(target)),
             "keep the real and imaginary parts in a last axis of size 2");
    }
    roundModeOf(context);
    inferSameShape(context, target);
    followSizes(context, [&](std::span<const Dim> x) {
        if (target != ElementType::Bool) return x[0];
        return x[0].isConstant() ? Dim(x[0].is(0) ? 0 : 1) : Dim();
    });
    followRealSizes(context, [](std::span<const Dim> x) { return x[0]; });
}

void inferCast(InferContext& context) {
    inferCastTo(context, context.elementTypeAttribute("to"));
}

void inferCastLike(InferContext& context) {
    inferCastTo(context, context.elementType(1));
}

void castToFloat(KernelContext& context, const Tensor& source) {
    Tensor& y = context.output(0);
    const ElementType type = y.type();
    const bool roundsTwice = isInteger(source.type()) && bitWidth(source.type()) == 64 && type != ElementType::Float64;
    const Tensor x = roundsTwice ? stickyDoubles(source) : source;
    const bool saturate = context.intAttribute("saturate") != 0;
    if (type == ElementType::Float8E8M0) {
        mapElements<double>(
            y, [&, mode = roundModeOf(context)](double v) { return toPowerOfTwo(v, mode, saturate); }, x);
    } else if (bitWidth(type) == 8 && saturate) {
        mapElements<double>(y, [&](double v) { return roundToType(type, v, Overflow::Saturate); }, x);
    } else {
        mapElements<double>(y, [](double v) { return v; }, x);
    }
}

void runCast(KernelContext& context) {
    const ElementType type = context.outputType(0).element;
    const Tensor& source = context.input(0);
    const Tensor x = source.type() == ElementType::String && type != source.type() ? fromText(source, type) : source;
    if (x.type() == type) {
        context.setOutput(0, x);
    } else if (type == ElementType::String) {
        context.setOutput(0, toText(x));
    } else if (isFloat(type)) {
        castToFloat(context, x);
    } else if (type == ElementType::Bool) {
        mapElements<double>(context.output(0), [](double v) { return v != 0; }, x);
    } else if (isFloat(x.type()) && bitWidth(type) >= 8) {
        // ONNX leaves a float beyond the range undefined. It saturates here, but for the types narrower than a byte,
        // which wrap in ONNX's own test data.
        mapElements<double>(context.output(0), [](double v) { return v; }, x);
    } else {
        mapElements<std::int64_t>(context.output(0), [](std::int64_t v) { return v; }, x);
    }
}

void boundCastToInteger(BoundContext& context) {
    const bool real = isFloat(context.input(0).type());
    if (!real && context.exact({0})) return;
    const double lowest = lowestValue(context.output(0).type());
    const double highest = highestValue(context.output(0).type());
    const auto truncate = [](double x) { return std::trunc(x); };
    boundByIntervals<0>(context, [&](Interval x) {
        if (!real && x.exact()) return 0.0;
        const bool inRange = truncate(x.low()) >= lowest && truncate(x.high()) < highest + 1;
        return inRange ? spread(truncate, truncate(x.value), x) : kUnbounded;
    });
}

void boundCast(BoundContext& context) {
    const ElementType from = context.input(0).type();
    const ElementType to = context.output(0).type();
    if (from == to) {
        if (!context.exact({0})) context.setUnroundedBound(0, context.inputBound(0));
    } else if (from == ElementType::String || to == ElementType::String) {
        if (!context.exact({0})) context.setUnbounded();
    } else if (to == ElementType::Bool) {
        if (context.exact({0})) return;
        const auto truth = [](double x) { return x != 0 ? 1.0 : 0.0; };
        boundByIntervals<0>(context, [&](Interval x) { return spread(truth, truth(x.value), x); });
    } else if (isInteger(to)) {
        boundCastToInteger(context);
    } else {
        // Even from an exact operand the result may differ, as a runtime may keep the precision that a cast drops.
        const Rounding rounding(context);
        const auto formula = [&](double x, double error, double y) {
            return error == 0 && x == y ? 0 : rounding(y, error, 0);
        };
        setBoundTo(context, formula, context.input(0), context.inputBound(0), context.output(0));
    }
}

void inferBitCast(InferContext& context) {
    const ElementType from = context.elementType(0);
    const ElementType to = context.elementTypeAttribute("to");
    if (from == ElementType::String || to == ElementType::String) fail("strings have no bit pattern", "use Cast");
    if (from != ElementType::Undefined && bitWidth(from) != bitWidth(to)) {
        fail(fmt::format("{} has {} bits, but {} has {}", toString(from), bitWidth(from), toString(to), bitWidth(to)),
             "choose a type of the same width, or convert the values with Cast");
    }
    inferSameShape(context, to);
}

void runBitCast(KernelContext& context) {
    const Tensor& x = context.input(0);
    Tensor& y = context.output(0);
    std::memcpy(y.mutableBytes().data(), x.bytes().data(), x.byteSize());

    // A narrow element has a byte to itself, whose spare bits repeat the sign of an integer and are otherwise zero.
    const int spare = 8 - bitWidth(y.type());
    if (spare <= 0) return;
    const bool hasSign = isInteger(y.type()) && !isUnsigned(y.type());
    for (std::uint8_t& byte : y.mutableAs<std::uint8_t>()) {
        const auto top = static_cast<std::uint8_t>(byte << spare);
        byte = static_cast<std::uint8_t>(hasSign ? std::bit_cast<std::int8_t>(top) >> spare : top >> spare);
    }
}

void boundBitCast(BoundContext& context) {
    if (context.exact()) return;
    setBoundTo(context, [](double error) { return error == 0 ? 0 : kUnbounded; }, context.inputBound(0));
}

}  // namespace

void registerCasts(OpRegistry& ops) {
    OpDef cast{.name = "Cast",
               .since = 6,
               .category = OpCategory::Elementwise,
               .defaults = {{"saturate", 1}, {"round_mode", "up"}},
               .infer = inferCast,
               .kernel = runCast,
               .bound = boundCast};
    ops.add(cast);
    cast.name = "CastLike";
    cast.since = 15;
    cast.inputs = 2;
    cast.infer = inferCastLike;
    cast.typeOnly = {1};
    ops.add(cast);
    ops.add({.name = "BitCast",
             .since = 26,
             .category = OpCategory::Elementwise,
             .infer = inferBitCast,
             .kernel = runBitCast,
             .bound = boundBitCast});
}

}  // namespace opscope::elementwise
