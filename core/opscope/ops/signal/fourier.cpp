#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/parallel.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/movement/assembly.h>
#include <opscope/ops/reduce/lanes.h>
#include <opscope/ops/scalars.h>
#include <opscope/ops/signal/fft.h>
#include <opscope/ops/signal/register.h>

namespace opscope {
namespace {

constexpr int kAxisOperandSince = 20;

bool isOneSided(const OpContext& context) {
    return context.intAttribute("onesided") != 0;
}

void requireParts(const Dims& signal) {
    if (const Dim& parts = signal.back(); parts.isConstant() && !parts.is(1) && !parts.is(2)) {
        fail(fmt::format("the signal has the shape {}", toString(signal)),
             "end it with an axis of size 1 for real numbers, or 2 for complex ones");
    }
}

/// `given` is the axis operand, if there is one.
std::size_t transformedAxis(const OpContext& context, const Tensor& given, std::size_t rank) {
    const bool fromAttribute = context.definition().since < kAxisOperandSince;
    const std::int64_t number = fromAttribute ? context.intAttribute("axis") : given ? given.getInt(0) : -2;
    const std::size_t axis = checkedAxis(number, rank);
    if (axis + 1 == rank) {
        fail(fmt::format("axis {} holds the real and imaginary parts", number), "transform along an earlier axis");
    }
    return axis;
}

void inferDft(InferContext& context) {
    context.requireFloat(0);
    context.requireRank(0, 2, limits::kRank);
    Dim length = scalarSize(context, 1, "dft_length", 1);
    const bool axisKnown =
        !context.hasInput(2) || scalarSize(context, 2, "axis", std::numeric_limits<std::int64_t>::min()).isConstant();
    Dims dims = context.dims(0);
    requireParts(dims);
    const bool oneSided = isOneSided(context);
    const bool toReal = oneSided && context.intAttribute("inverse") != 0;
    if (oneSided && dims.back().is(toReal ? 1 : 2)) {
        fail(toReal ? "a one-sided inverse transform needs a complex spectrum"
                    : "a one-sided transform needs a real signal",
             "set onesided to 0");
    }
    if (axisKnown) {
        Dim& size = dims[transformedAxis(context, context.constant(2), dims.size())];
        if (!context.hasInput(1)) length = toReal ? (size - 1) * 2 : size;
        if (oneSided && length.isConstant() && length.value() < 1) {
            fail(fmt::format("an axis of size {} is too short for a one-sided transform", toString(size)),
                 "give dft_length");
        }
        size = oneSided && !toReal ? floorDiv(length, 2) + 1 : length;
    } else if (oneSided || context.hasInput(1)) {
        dims = Dims(dims.size());
    }
    dims.back() = toReal ? 1 : 2;
    context.setOutput(0, context.elementType(0), std::move(dims));
}

/// A signal of rank 2 is real: PyTorch has exported it so, and ONNX Runtime takes it.
void inferStft(InferContext& context) {
    const ElementType element = context.commonElementType({0, 2});
    context.requireFloat(0);
    context.requireRank(0, 2, 3);
    context.requireRank(2, 1, 1);
    const Dims signal = context.ranked(0) ? context.dims(0) : Dims(3);
    if (signal.size() == 3) requireParts(signal);
    const Dim step = scalarSize(context, 1, "frame_step", 1);
    Dim length = scalarSize(context, 3, "frame_length", 1);
    if (context.ranked(2)) length = context.unify(length, context.dims(2)[0], "frame_length and the window's length");
    if (!context.hasInput(2) && !context.hasInput(3)) length = signal[1];
    const Dim spare = signal[1] - length;
    if (length.is(0) || (spare.isConstant() && spare.value() < 0)) {
        fail(fmt::format("a signal of length {} has no frame of length {}", toString(signal[1]), toString(length)),
             "use a frame of at least one sample, and a signal at least as long");
    }
    const Dim bins = isOneSided(context) ? floorDiv(length, 2) + 1 : length;
    context.setOutput(0, element, {signal[0], floorDiv(spare, step) + 1, bins, 2});
}

/// The transforms of one call, each of one lane. A DFT is an STFT of one frame, along any axis.
struct Transforms {
    /// For a kernel's context or a bound's, with a result that is not empty.
    template <class Context>
    Transforms(const Context& context, const Shape& result) : resultParts(result.back()) {
        const Shape& signal = context.input(0).shape();
        if (context.definition().name == "STFT") {
            parts = signal.size() == 3 ? signal[2] : 1;
            available = signal[1];
            frames = result[1];
            bins = result[2];
            step = context.input(1).getInt(0);
            windowed = context.hasInput(2);
            length = windowed ? context.input(2).size() : context.hasInput(3) ? context.input(3).getInt(0) : available;
        } else {
            const std::size_t axis = transformedAxis(context, context.input(2), signal.size());
            parts = signal.back();
            available = signal[axis];
            bins = result[axis];
            inner = countOfAxes(signal, axis + 1, signal.size() - 1);
            inverse = context.intAttribute("inverse") != 0;
            length = inverse ? bins : context.hasInput(1) ? context.input(1).getInt(0) : available;
        }
        taken = std::min(available, toReal() ? length / 2 + 1 : length);
        count = elementCount(result) / bins / resultParts;
    }

    bool toReal() const { return resultParts == 1; }
    double scale() const { return inverse ? 1 / static_cast<double>(length) : 1; }

    /// The positions of the real parts of a lane's sample k and of its result k.
    std::size_t source(std::size_t lane, std::size_t k) const {
        const std::size_t frame = lane / inner;
        return ((frame / frames * available + frame % frames * step + k) * inner + lane % inner) * parts;
    }
    std::size_t target(std::size_t lane, std::size_t k) const {
        return ((lane / inner * bins + k) * inner + lane % inner) * resultParts;
    }

    std::size_t resultParts;
    std::size_t parts = 1;
    std::size_t count = 0;
    std::size_t length = 0;
    std::size_t available = 0;  ///< Samples along the operand's axis.
    std::size_t taken = 0;      ///< Samples that a lane reads. The rest are zero.
    std::size_t bins = 0;       ///< Results that a lane keeps.
    std::size_t inner = 1;      ///< Lanes that interleave.
    std::size_t frames = 1;
    std::size_t step = 0;
    bool inverse = false;
    bool windowed = false;
};

void computeTransforms(KernelContext& context) {
    Tensor& y = context.output(0);
    const Transforms all(context, y.shape());
    const std::vector<double> x = context.input(0).toDoubles();
    const std::vector<double> window = all.windowed ? context.input(2).toDoubles() : std::vector(all.taken, 1.0);
    const Fft fft(all.length);
    const double sign = all.inverse ? -1 : 1;  // Between two conjugations, the forward transform runs backwards.
    parallelFor(all.count, grainFor(16 * all.length), [&](std::size_t first, std::size_t last) {
        Fft::Signal values;
        for (std::size_t lane = first; lane < last; ++lane) {
            values.assign(all.length, 0);
            for (std::size_t k = 0; k < all.taken; ++k) {
                const std::size_t at = all.source(lane, k);
                values[k] = std::complex(x[at], all.parts == 2 ? sign * x[at + 1] : 0) * window[k];
                if (all.toReal() && k > 0 && 2 * k < all.length) values[all.length - k] = std::conj(values[k]);
            }
            fft.transform(values);
            for (std::size_t k = 0; k < all.bins; ++k) {
                const double parts[] = {values[k].real() * all.scale(), sign * values[k].imag() * all.scale()};
                y.write(all.target(lane, k), std::span(parts, all.resultParts));
            }
        }
    });
}

/// Each result is a sum of its lane's samples times factors of magnitude 1, and a fast transform mixes them all.
/// A length that is no power of two may go through a chirp, whose angles reach πn and are rounded like any number.
/// That turns each term a little, at random, and the result as a whole.
void boundTransforms(BoundContext& context) {
    const Tensor& y = context.output(0);
    const Transforms all(context, y.shape());
    if (!context.exact(all.windowed ? Operands{1, 3} : Operands{1, 2, 3})) return context.setUnbounded();
    const auto at = [](const Tensor& bounds, std::size_t i) { return bounds ? bounds.get(i) : 0; };
    const double turn = std::has_single_bit(all.length) ? 0 : 8 * context.unit() * static_cast<double>(all.length);
    const double weight = all.scale() * (all.toReal() ? 2 : 1);
    Tensor bound = Tensor::uninitialised(ElementType::Float64, y.shape());
    parallelFor(all.count, grainFor(16 * all.length), [&](std::size_t first, std::size_t last) {
        for (std::size_t lane = first; lane < last; ++lane) {
            double magnitude = 0;
            double squares = 0;
            double carried = 0;
            for (std::size_t i = 0; i < all.taken * all.parts; ++i) {
                const std::size_t k = i / all.parts;
                const std::size_t position = all.source(lane, k) + i % all.parts;
                const double x = std::abs(context.input(0).get(position));
                const double dx = at(context.inputBound(0), position);
                const double w = all.windowed ? std::abs(context.input(2).get(k)) : 1;
                const double term = weight * x * w;
                magnitude += term;
                squares += term * term;
                carried += weight * (dx * w + (x + dx) * at(context.inputBound(2), k));
            }
            for (std::size_t i = 0; i < all.bins * all.resultParts; ++i) {
                const std::size_t real = all.target(lane, i / all.resultParts);
                const std::size_t position = real + i % all.resultParts;
                const double size = std::hypot(y.get(real), all.toReal() ? 0 : y.get(real + 1));
                bound.mutableAs<double>()[position] =
                    carried + turn * (std::sqrt(squares) + size) +
                    summationError(context.unit(), magnitude, static_cast<double>(all.length), y.get(position));
            }
        }
    });
    context.setBound(0, std::move(bound));
}

/// The customary 5 n log2 n for each complex transform, and half of that for a real one. An axis operand's value is
/// not known here, so a DFT's length is taken from the axis that changes, or else from the default one.
double transformFlops(const CostContext& context) {
    const Shape& signal = context.inputShape(0);
    const Shape& result = context.outputShape(0);
    std::size_t axis = 2;
    if (context.definition().name == "DFT") {
        axis = transformedAxis(context, {}, signal.size());
        for (std::size_t a = 0; a + 1 < signal.size(); ++a) axis = signal[a] != result[a] ? a : axis;
    }
    const bool halved = isOneSided(context) && result.back() == 2;
    const double length = static_cast<double>(halved ? 2 * (result[axis] - 1) : result[axis]);
    return 2.5 * static_cast<double>(elementCount(result)) * std::log2(std::max(length, 2.0));
}

}  // namespace

void registerFourierTransforms(OpRegistry& ops) {
    OpDef op{.name = "DFT",
             .since = 17,
             .inputs = {1, 2},
             .defaults = {{"axis", 1}, {"inverse", 0}, {"onesided", 0}},
             .infer = inferDft,
             .kernel = computeTransforms,
             .bound = boundTransforms,
             .flops = transformFlops};
    ops.add(op);
    op.since = kAxisOperandSince;
    op.inputs = {1, 3};
    op.defaults.erase("axis");
    ops.add(op);
    op.name = "STFT";
    op.since = 17;
    op.inputs = {2, 4};
    op.defaults = {{"onesided", 1}};
    op.infer = inferStft;
    ops.add(std::move(op));
}

}  // namespace opscope
