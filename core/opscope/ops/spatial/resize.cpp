#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/parallel.h>
#include <opscope/base/text.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/reduce/lanes.h>
#include <opscope/ops/spatial/register.h>
#include <opscope/ops/spatial/resampling.h>

namespace opscope {
namespace {

constexpr std::size_t kRegion = 1;
constexpr std::size_t kSizes = 3;

enum class AspectPolicy : std::uint8_t { Stretch, NotLarger, NotSmaller };

std::size_t scalesPosition(const OpContext& context) {
    return isFullResize(context) ? 2 : 1;
}

AspectPolicy policyOf(const OpContext& context) {
    return static_cast<AspectPolicy>(
        choiceOf(context, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}));
}

std::vector<std::size_t> resizedAxes(const OpContext& context, std::size_t rank) {
    const Ints axes = context.intsAttributeOr("axes", {});
    return axes.empty() ? axesFrom(0, rank) : checkedAxes(axes, rank);
}

/// Upsample 7 has them as an attribute.
Floats scalesOf(const OpContext& context, const Tensor& operand) {
    return operand ? operand.toDoubles() : context.floatsAttribute("scales");
}

/// The one scale of all resized axes under a policy that keeps the aspect ratio.
double commonScale(AspectPolicy policy, const Shape& input, const Shape& sizes) {
    double scale = policy == AspectPolicy::NotLarger ? std::numeric_limits<double>::max() : 0;
    for (std::size_t i = 0; i < input.size(); ++i) {
        if (input[i] == 0) continue;
        const double ratio = static_cast<double>(sizes[i]) / static_cast<double>(input[i]);
        scale = policy == AspectPolicy::NotLarger ? std::min(scale, ratio) : std::max(scale, ratio);
    }
    return scale;
}

// Inference

void requireLength(std::string_view name, std::size_t length, std::size_t expected) {
    if (length == expected) return;
    fail(fmt::format("{} has {}, but the resized axes need {}", name, countOf(length, "number"), expected));
}

Dim wholeSize(double size) {
    if (!(size <= static_cast<double>(limits::kElements))) {
        fail(fmt::format("a resized axis would have {} elements, past the limit of {}", size, limits::kElements));
    }
    return static_cast<std::int64_t>(size);
}

Dim scaledSize(const Dim& size, double scale) {
    if (!(scale > 0) || std::isinf(scale)) fail(fmt::format("a scale is {}", scale), "use positive, finite scales");
    constexpr std::int64_t kDenominator = 1024;
    const double numerator = scale * kDenominator;
    if (numerator == std::floor(numerator) && scale < 1e6) {
        const std::int64_t common = std::gcd(static_cast<std::int64_t>(numerator), kDenominator);
        return floorDiv(size * (static_cast<std::int64_t>(numerator) / common), kDenominator / common);
    }
    if (!size.isConstant()) return {};
    // The product is rounded to float32 first, as in runtimes: 10 * 0.7 is then 7, though 0.7F is a little less.
    return wholeSize(static_cast<float>(size.value()) * static_cast<float>(scale));
}

Dims sizesFromScales(const InferContext& context, const Dims& input) {
    const std::size_t position = scalesPosition(context);
    Dims sizes(input.size());
    Tensor operand;
    if (context.hasInput(position)) {
        context.requireFloat(position);
        operand = context.constant(position);
        if (!operand) return sizes;
    }
    const Floats scales = scalesOf(context, operand);
    requireLength("scales", scales.size(), input.size());
    for (std::size_t i = 0; i < input.size(); ++i) sizes[i] = scaledSize(input[i], scales[i]);
    return sizes;
}

Dims sizesAsGiven(const InferContext& context, const Dims& input) {
    context.requireInteger(kSizes);
    Dims sizes = context.elements(kSizes).value_or(Dims(input.size()));
    requireLength("sizes", sizes.size(), input.size());
    for (const Dim& size : sizes) {
        if (size.isConstant() && size.value() < 0)
            fail(fmt::format("sizes is {}", toString(sizes)), "use no negative size");
    }
    const AspectPolicy policy = policyOf(context);
    if (policy == AspectPolicy::Stretch) return sizes;
    const std::optional<Shape> from = toShape(input);
    const std::optional<Shape> to = toShape(sizes);
    if (!from || !to) return Dims(input.size());
    const double scale = commonScale(policy, *from, *to);
    for (std::size_t i = 0; i < input.size(); ++i)
        sizes[i] = wholeSize(std::round(scale * static_cast<double>((*from)[i])));
    return sizes;
}

/// An operand's element count. Exporters pass an empty tensor for one that they mean to omit.
Dim lengthOf(const InferContext& context, std::size_t position) {
    if (!context.hasInput(position)) return 0;
    return context.ranked(position) ? product(context.dims(position)) : Dim();
}

Dims resizedSizes(const InferContext& context, const Dims& input) {
    if (!isFullResize(context)) return sizesFromScales(context, input);
    const Dim scales = lengthOf(context, scalesPosition(context));
    const Dim sizes = lengthOf(context, kSizes);
    if (scales.is(0) && sizes.is(0)) fail("neither scales nor sizes is given", "give one of them");
    if (sizes.is(0)) return sizesFromScales(context, input);
    if (!scales.isConstant() || scales.is(0)) return sizesAsGiven(context, input);
    if (sizes.isConstant()) fail("both scales and sizes are given", "omit one of them");
    return sizesFromScales(context, input);
}

void inferResize(InferContext& context) {
    const Resampler resampler(context);
    if (!resampler.nearest() || resampler.crops()) context.requireNumber(0);
    context.requireRank(0, 1, limits::kRank);
    Dims dims = context.dims(0);
    const std::vector<std::size_t> axes = resizedAxes(context, dims.size());
    if (const Dim region = resampler.crops() ? lengthOf(context, kRegion) : Dim(); region.isConstant()) {
        requireLength("roi", static_cast<std::size_t>(region.value()), 2 * axes.size());
    }
    Dims input;
    for (const std::size_t axis : axes) input.push_back(dims[axis]);
    const Dims sizes = resizedSizes(context, input);
    for (std::size_t i = 0; i < axes.size(); ++i) {
        if (input[i].is(0) && sizes[i].isConstant() && !sizes[i].is(0)) {
            fail(fmt::format("axis {} is empty, so it cannot be resized to {}", axes[i], sizes[i].value()));
        }
        dims[axes[i]] = sizes[i];
    }
    context.setOutput(0, context.elementType(0), std::move(dims));
}

// The kernel

/// The axes that change, with those that shrink most first, which keeps the steps between them small.
template <class Context>
std::vector<ResizeAxis> changedAxes(const Context& context, const Resampler& resampler, const Shape& output) {
    const Shape& shape = context.input(0).shape();
    const std::vector<std::size_t> axes = resizedAxes(context, shape.size());
    const bool sized = context.hasInput(kSizes) && context.input(kSizes).size() > 0;
    Floats scales;
    if (!sized) {
        scales = scalesOf(context, context.input(scalesPosition(context)));
    } else if (policyOf(context) != AspectPolicy::Stretch) {
        Shape input;
        for (const std::size_t axis : axes) input.push_back(shape[axis]);
        scales.assign(axes.size(), commonScale(policyOf(context), input, context.input(kSizes).toInts()));
    }
    std::vector<ResizeAxis> changed;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        ResizeAxis axis{.axis = axes[i], .input = shape[axes[i]], .output = output[axes[i]]};
        const auto from = static_cast<double>(axis.input);
        const auto to = static_cast<double>(axis.output);
        axis.scale = scales.empty() ? to / from : scales[i];
        axis.exactOutput = sized ? to : std::max<double>(to, static_cast<float>(from * axis.scale));
        if (resampler.crops()) {
            axis.cropStart = context.input(kRegion).get(i);
            axis.cropEnd = context.input(kRegion).get(axes.size() + i);
        }
        if (resampler.leavesAlone(axis)) continue;
        const auto later = std::find_if(changed.begin(), changed.end(),
                                        [&](const ResizeAxis& other) { return other.scale > axis.scale; });
        changed.insert(later, axis);
    }
    return changed;
}

/// One axis of a tensor being resized. A row is the elements that differ only on later axes.
struct Pass {
    Pass(const Resampler& resampler, const ResizeAxis& resized, const Shape& from)
        : axis(resized), shape(from), width(elementCount(std::span(from).subspan(resized.axis + 1))) {
        shape[axis.axis] = axis.output;
        for (std::int64_t i = 0; i < axis.output; ++i)
            taps.push_back(resampler.taps(axis, resampler.coordinate(axis, i)));
    }

    /// Calls visit(index on the axis, first element of the result's row, first element of the input's row 0).
    template <class Visit>
    void forEachRow(const Visit& visit) const {
        parallelFor(elementCount(shape) / width, grainFor(width), [&](std::size_t first, std::size_t last) {
            for (std::size_t row = first; row < last; ++row)
                visit(row % taps.size(), row * width, row / taps.size() * axis.input * width);
        });
    }

    /// `line` points at the element of row 0, in the column wanted.
    double sample(const Taps& these, const double* line, double outside) const {
        double sum = these.empty() ? outside : 0;
        for (const Tap& tap : these) {
            if (tap.weight != 0) sum += tap.weight * line[tap.index * width];
        }
        return sum;
    }

    ResizeAxis axis;
    Shape shape;  ///< Of the result.
    std::size_t width;
    std::vector<Taps> taps;
};

Tensor interpolate(const Pass& pass, const Tensor& x, double outside) {
    Tensor y = Tensor::uninitialised(ElementType::Float64, pass.shape);
    const double* in = x.as<double>().data();
    double* out = y.mutableAs<double>().data();
    pass.forEachRow([&](std::size_t index, std::size_t to, std::size_t from) {
        for (std::size_t i = 0; i < pass.width; ++i)
            out[to + i] = pass.sample(pass.taps[index], in + from + i, outside);
    });
    return y;
}

/// Copies elements of any type. Rows outside a crop stay zero.
Tensor pickNearest(const Pass& pass, const Tensor& x) {
    if (x.type() == ElementType::String) {
        Strings picked(elementCount(pass.shape));
        pass.forEachRow([&](std::size_t index, std::size_t to, std::size_t from) {
            std::copy_n(x.strings().data() + from + pass.taps[index][0].index * pass.width, pass.width,
                        picked.data() + to);
        });
        return Tensor::fromStrings(pass.shape, std::move(picked));
    }
    Tensor y(x.type(), pass.shape);
    const std::size_t bytes = byteWidth(x.type());
    std::byte* out = y.mutableBytes().data();
    const std::byte* in = x.bytes().data();
    pass.forEachRow([&](std::size_t index, std::size_t to, std::size_t from) {
        for (const Tap& tap : pass.taps[index])
            std::memcpy(out + to * bytes, in + (from + tap.index * pass.width) * bytes, pass.width * bytes);
    });
    return y;
}

void computeResize(KernelContext& context) {
    const Resampler resampler(context);
    const Tensor& x = context.input(0);
    const std::vector<ResizeAxis> axes = changedAxes(context, resampler, context.outputShape(0));
    if (axes.empty()) return context.setOutput(0, x);
    Tensor y = resampler.nearest() ? x : x.converted(ElementType::Float64);
    for (const ResizeAxis& axis : axes) {
        const Pass pass(resampler, axis, y.shape());
        y = resampler.nearest() ? pickNearest(pass, y) : interpolate(pass, y, 0);
    }
    if (!resampler.nearest() && !isFloat(x.type())) {
        for (double& value : y.mutableAs<double>()) value = std::nearbyint(value);
    }
    for (const ResizeAxis& axis : resampler.crops() ? axes : std::vector<ResizeAxis>()) {
        const Pass pass(resampler, axis, y.shape());
        const std::vector<double> outside(pass.width, resampler.extrapolation());
        pass.forEachRow([&](std::size_t index, std::size_t to, std::size_t /*from*/) {
            if (pass.taps[index].empty()) y.write(to, outside);
        });
    }
    context.setOutput(0, y.converted(x.type()));
}

// The bound

/// The error of one sample from its taps' bounds and, unless `unit` is zero, from rounding. A weight is rounded
/// by a share of the largest weight rather than of itself, since the filter's formula cancels.
double sampleError(const Pass& pass, const Taps& taps, const double* values, const double* bounds, double unit) {
    double carried = 0;
    double magnitude = 0;
    double largest = 0;
    for (const Tap& tap : taps) {
        if (tap.weight != 0) carried += std::abs(tap.weight) * bounds[tap.index * pass.width];
        magnitude += std::abs(values[tap.index * pass.width]);
        largest = std::max(largest, std::abs(tap.weight));
    }
    if (unit == 0) return carried;
    return carried +
           summationError(unit, largest * magnitude, static_cast<double>(taps.size()), pass.sample(taps, values, 0));
}

/// The bound after one pass: the furthest that a sample lands at any coordinate that an implementation may compute.
Tensor boundPass(const Pass& pass, const Resampler& resampler, const Tensor& x, const Tensor& bound, double unit) {
    std::vector<std::vector<Taps>> others(pass.taps.size());
    for (std::int64_t i = 0; i < pass.axis.output; ++i) {
        for (const double place : resampler.otherCoordinates(pass.axis, i))
            others[i].push_back(resampler.taps(pass.axis, place));
    }
    Tensor result = Tensor::uninitialised(ElementType::Float64, pass.shape);
    double* out = result.mutableAs<double>().data();
    pass.forEachRow([&](std::size_t index, std::size_t to, std::size_t from) {
        for (std::size_t i = 0; i < pass.width; ++i) {
            const double* values = x.as<double>().data() + from + i;
            const double* bounds = bound.as<double>().data() + from + i;
            const double y = pass.sample(pass.taps[index], values, resampler.extrapolation());
            double worst = sampleError(pass, pass.taps[index], values, bounds, unit);
            for (const Taps& taps : others[index]) {
                const double other = pass.sample(taps, values, resampler.extrapolation());
                const double error =
                    (other == y ? 0 : std::abs(other - y)) + sampleError(pass, taps, values, bounds, unit);
                if (error > worst || std::isnan(error)) worst = error;
            }
            out[to + i] = worst;
        }
    });
    return result;
}

void boundResize(BoundContext& context) {
    const Tensor& x = context.input(0);
    if (x.type() == ElementType::String || isComplex(x.type())) return boundExact(context);
    const Resampler resampler(context);
    const bool regionMatters = !isFullResize(context) || resampler.crops();
    if (!context.exact({2, 3}) || (regionMatters && !context.exact({1}))) return context.setUnbounded();
    if (context.output(0).size() == 0) return;
    // Runtimes keep the weights in float32 whatever the elements are.
    const double unit = resampler.nearest() ? 0 : std::max(context.unit(), unitRoundoff(ElementType::Float32));
    Tensor values = x.converted(ElementType::Float64);
    Tensor bound = context.inputBound(0) ? context.inputBound(0).clone() : Tensor(ElementType::Float64, x.shape());
    const std::vector<ResizeAxis> axes = changedAxes(context, resampler, context.output(0).shape());
    for (const ResizeAxis& axis : axes) {
        const Pass pass(resampler, axis, values.shape());
        bound = boundPass(pass, resampler, values, bound, unit);
        if (&axis != &axes.back()) values = interpolate(pass, values, resampler.extrapolation());
    }
    if (resampler.nearest()) return context.setUnroundedBound(0, std::move(bound));
    if (!isFloat(x.type())) {  // Some runtimes round an interpolated integer, and others truncate it.
        for (double& value : bound.mutableAs<double>()) value = std::ceil(value);
    }
    context.setBound(0, std::move(bound));
}

/// A multiply and an add for each tap on each axis that changes.
double resizeFlops(const CostContext& context) {
    const std::string& mode = context.stringAttribute("mode");
    if (mode == "nearest") return 0;
    const Shape& output = context.outputShape(0);
    double axes = 0;
    for (std::size_t axis = 0; axis < output.size(); ++axis)
        axes += output[axis] != context.inputShape(0)[axis] ? 1 : 0;
    return (mode == "cubic" ? 8 : 4) * axes * static_cast<double>(elementCount(output));
}

}  // namespace

void registerResizes(OpRegistry& registry) {
    OpDef op{.name = "Upsample",
             .since = 7,
             .category = OpCategory::Movement,
             .defaults = {{"mode", "nearest"}},
             .infer = inferResize,
             .kernel = computeResize,
             .bound = boundResize,
             .flops = resizeFlops};
    registry.add(op);
    op.since = 9;
    op.inputs = 2;
    registry.add(op);
    op.name = "Resize";
    op.since = 10;
    registry.add(op);
    op.since = kFullResizeSince;
    op.inputs = {1, 4};
    op.defaults = {{"antialias", 0},
                   {"coordinate_transformation_mode", "half_pixel"},
                   {"cubic_coeff_a", -0.75F},
                   {"exclude_outside", 0},
                   {"extrapolation_value", 0.0F},
                   {"keep_aspect_ratio_policy", "stretch"},
                   {"mode", "nearest"},
                   {"nearest_mode", "round_prefer_floor"}};
    registry.add(std::move(op));
}

}  // namespace opscope
