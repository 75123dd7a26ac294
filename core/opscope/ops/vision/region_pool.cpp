#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/parallel.h>
#include <opscope/ops/elementwise/interval.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/reduce/lanes.h>
#include <opscope/ops/vision/operands.h>
#include <opscope/ops/vision/register.h>
#include <opscope/ops/vision/sampler.h>

namespace opscope {
namespace {

using namespace vision;
using elementwise::kUnbounded;

constexpr int kHalfPixelSince = 16;
constexpr double kMostSamples = 1 << 26;  // In one region. Far above any image, and far below a hang.

/// The larger of the two, or NaN if either is.
double larger(double a, double b) {
    return a > b || std::isnan(a) ? a : b;
}

std::size_t checkedImage(double number, std::size_t region, const Shape& x) {
    if (!(number >= 0 && number < static_cast<double>(x[0]))) {
        fail(fmt::format("region {} is in image {}, but the batch size is {}", region, number, x[0]),
             "give each region the number of its image, counting from 0");
    }
    return static_cast<std::size_t>(number);
}

/// `regions` is their number, as far as other operands tell it.
void inferPooledRegions(InferContext& context, std::int64_t columns, const Dim& regions, const Ints& bins) {
    context.requireFloat(0);
    const Dims x = dimsOfRank(context, 0, 4);
    const Dims rois = dimsOfRank(context, 1, 2);
    context.unify(rois[1], columns, "the numbers given and needed for each region");
    const Dim count = context.unify(rois[0], regions, "counts of the regions and the batch indices");
    if (bins.size() != 2 || bins[0] < 1 || bins[1] < 1) {
        fail(fmt::format("the pooled size is {}", toString(bins)), "give a height and a width of 1 or more");
    }
    context.setOutput(0, context.commonElementType({0, 1}), {count, x[1], bins[0], bins[1]});
}

/// RoiAlign's attributes, checked.
struct Alignment {
    explicit Alignment(const OpContext& context)
        : maximum(choiceOf(context, "mode", {"avg", "max"}) == 1),
          halfPixel(context.hasAttribute("coordinate_transformation_mode") &&
                    choiceOf(context, "coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0),
          ratio(context.intAttribute("sampling_ratio")),
          scale(context.floatAttribute("spatial_scale")),
          bins{context.intAttribute("output_height"), context.intAttribute("output_width")} {}

    /// How one side of a region is sampled.
    struct Side {
        double start;
        double bin;      ///< Its width.
        double samples;  ///< In each bin.
    };

    template <class Real>
    Side side(Real from, Real to, std::size_t axis) const {
        const Real shift = halfPixel ? 0.5 : 0;
        const Real start = from * static_cast<Real>(scale) - shift;
        const Real length = to * static_cast<Real>(scale) - shift - start;
        const Real bin = (halfPixel ? length : std::max<Real>(length, 1)) / static_cast<Real>(bins[axis]);
        if (!std::isfinite(bin)) return {NAN, NAN, 1};
        return {start, bin, ratio > 0 ? static_cast<double>(ratio) : std::max<double>(std::ceil(bin), 0)};
    }

    bool maximum;
    bool halfPixel;
    std::int64_t ratio;
    double scale;
    Ints bins;
};

/// One region of RoiAlign, with the height first.
struct Region {
    Region(const Alignment& alignment, const Tensor& rois, const Tensor& bounds, std::size_t number, double unit) {
        for (std::size_t axis = 0; axis < 2; ++axis) {
            const std::size_t at = 4 * number + 1 - axis;
            const double from = rois.get(at);
            const double to = rois.get(at + 2);
            const double doubt = boundAt(bounds, at) + boundAt(bounds, at + 2);
            sides[axis] = alignment.side(from, to, axis);
            errors[axis] = std::abs(alignment.scale) * (doubt + 8 * unit * (std::abs(from) + std::abs(to))) + 8 * unit;
            for (const double change : {-doubt, doubt}) {  // Another number of samples gives other results altogether.
                const double other =
                    alignment.side(static_cast<float>(from), static_cast<float>(to + change), axis).samples;
                if (other != sides[axis].samples) errors[axis] = kUnbounded;
            }
        }
        const double total = std::max(sides[0].samples, 1.0) * std::max(sides[1].samples, 1.0) *
                             static_cast<double>(alignment.bins[0] * alignment.bins[1]);
        if (total > kMostSamples) {
            fail(fmt::format("region {} needs {} samples, over the limit of {}", number, total, kMostSamples),
                 "check its corners, spatial_scale and sampling_ratio");
        }
        samples = static_cast<std::size_t>(sides[0].samples * sides[1].samples);
    }

    std::array<Coordinate, 2> point(std::size_t row, std::size_t column, std::size_t sample) const {
        const auto along = [&](std::size_t axis, std::size_t bin, std::size_t step) {
            const double share = static_cast<double>(bin) + (static_cast<double>(step) + 0.5) / sides[axis].samples;
            return Coordinate{sides[axis].start + share * sides[axis].bin, errors[axis]};
        };
        const auto across = static_cast<std::size_t>(sides[1].samples);
        return {along(0, row, sample / across), along(1, column, sample % across)};
    }

    std::array<Alignment::Side, 2> sides{};
    std::array<double, 2> errors{};
    std::size_t samples = 0;  ///< In each bin.
};

/// ONNX's max mode, as its tests and ONNX Runtime have it, takes the largest of a sample's four weighted pixels.
double largestTerm(const Taps& taps, const double* plane) {
    double largest = taps.size() < 4 ? 0 : -kUnbounded;
    for (const Tap& tap : taps) largest = larger(largest, tap.weight * plane[tap.index]);
    return largest;
}

/// Fills `y` with RoiAlign's results or, given a unit roundoff, with their bounds.
void alignRegions(const Alignment& alignment, const Planes& planes, const Tensor& rois, const Tensor& roiBounds,
                  const Tensor& images, std::optional<double> unit, Tensor& y) {
    const std::size_t channels = y.shape()[1];
    const std::size_t width = y.shape()[3];
    const std::size_t bins = y.shape()[2] * width;
    parallelFor(y.shape()[0] * bins, grainFor(64 * channels), [&](std::size_t first, std::size_t last) {
        Sampler sampler(planes, Filter::Linear, Outside::Fringe);
        const auto sampled = [&](std::size_t plane) {
            if (unit) return sampler.error(plane, *unit, alignment.maximum);
            if (!alignment.maximum) return sampler.value(plane);
            return largestTerm(sampler.taps(), planes.values.as<double>().data() + plane * planes.size);
        };
        std::vector<double> pooled;
        for (std::size_t i = first; i < last; ++i) {
            const std::size_t number = i / bins;
            const std::size_t plane = checkedImage(images.get(number), number, planes.values.shape()) * channels;
            const Region region(alignment, rois, roiBounds, number, unit.value_or(0));
            const auto count = static_cast<double>(region.samples);
            pooled.assign(channels, unit && std::isinf(region.errors[0] + region.errors[1]) ? kUnbounded : 0);
            for (std::size_t sample = 0; sample < region.samples; ++sample) {
                const std::array<Coordinate, 2> point = region.point(i % bins / width, i % width, sample);
                unit ? sampler.moveNear(point) : sampler.moveTo(point);
                for (std::size_t c = 0; c < channels; ++c) {
                    const double value = sampled(plane + c);
                    pooled[c] = !alignment.maximum ? pooled[c] + value / count
                                : sample == 0      ? value
                                                   : larger(pooled[c], value);
                }
            }
            for (std::size_t c = 0; c < channels; ++c) y.set((number * channels + c) * bins + i % bins, pooled[c]);
        }
    });
}

void inferRoiAlign(InferContext& context) {
    const Alignment alignment(context);
    if (alignment.ratio < 0) fail(fmt::format("sampling_ratio is {}", alignment.ratio), "use 0 or more");
    context.requireInteger(2);
    inferPooledRegions(context, 4, dimsOfRank(context, 2, 1)[0], alignment.bins);
}

void computeRoiAlign(KernelContext& context) {
    alignRegions(Alignment(context), Planes(context.input(0), {}), context.input(1), {}, context.input(2), {},
                 context.output(0));
}

void boundRoiAlign(BoundContext& context) {
    if (!context.exact({2})) return context.setUnbounded();
    Tensor bound = Tensor::uninitialised(ElementType::Float64, context.output(0).shape());
    alignRegions(Alignment(context), Planes(context.input(0), context.inputBound(0)), context.input(1),
                 context.inputBound(1), context.input(2), context.unit(), bound);
    context.setBound(0, std::move(bound));
}

/// Four products and sums a sample. An adaptive number of samples is counted as two a side.
double roiAlignFlops(const CostContext& context) {
    const auto ratio = static_cast<double>(context.intAttribute("sampling_ratio"));
    return 8 * (ratio > 0 ? ratio * ratio : 4) * static_cast<double>(elementCount(context.outputShape(0)));
}

/// The pixels of one bin along one side of a region, whose corners are rounded to pixels and included.
template <class Real>
IndexRange binPixels(double from, double to, double scale, std::int64_t bin, std::int64_t bins, std::int64_t size) {
    const auto rounded = [&](double corner) { return std::round(static_cast<Real>(corner * scale)); };
    const Real length = std::max<Real>(rounded(to) - rounded(from) + 1, 1);
    const auto edge = [&](std::int64_t i) {
        // Multiplying first is exact. Runtimes divide first.
        if constexpr (std::is_same_v<Real, double>) return static_cast<Real>(i) * length / static_cast<Real>(bins);
        return static_cast<Real>(i) * (length / static_cast<Real>(bins));
    };
    const auto clipped = [&](double offset) {
        return static_cast<std::int64_t>(std::fmin(std::fmax(rounded(from) + offset, 0), static_cast<double>(size)));
    };
    return {clipped(std::floor(edge(bin))), clipped(std::ceil(edge(bin + 1)))};
}

/// MaxRoiPool as float64, with the bins' edges found in `Real` arithmetic. An empty bin gives 0.
template <class Real>
Tensor poolRegions(const OpContext& context, const Tensor& image, const Tensor& rois, const Shape& shape) {
    const Planes planes(image, {});
    const double scale = context.floatAttribute("spatial_scale");
    Tensor y(ElementType::Float64, shape);
    const std::vector<double> corners = rois.toDoubles();
    parallelFor(y.size(), grainFor(64), [&](std::size_t first, std::size_t last) {
        Shape at = coordinatesOf(first, shape);
        for (std::size_t i = first; i < last; ++i, nextIndex(at, shape)) {
            const double* roi = &corners[5 * at[0]];
            const std::size_t plane = checkedImage(roi[0], at[0], image.shape()) * shape[1] + at[1];
            const IndexRange rows = binPixels<Real>(roi[2], roi[4], scale, at[2], shape[2], planes.shape[0]);
            const IndexRange columns = binPixels<Real>(roi[1], roi[3], scale, at[3], shape[3], planes.shape[1]);
            if (rows.size() <= 0 || columns.size() <= 0) continue;
            double largest = -kUnbounded;
            for (std::int64_t row = rows.first; row < rows.last; ++row) {
                const std::size_t start = plane * planes.size + row * planes.shape[1] + columns.first;
                largest = larger(largest, maximumOf(planes.values.as<double>().subspan(start, columns.size())));
            }
            y.mutableAs<double>()[i] = largest;
        }
    });
    return y;
}

void inferMaxRoiPool(InferContext& context) {
    inferPooledRegions(context, 5, {}, context.intsAttribute("pooled_shape"));
}

void computeMaxRoiPool(KernelContext& context) {
    const Tensor& x = context.input(0);
    context.setOutput(0, poolRegions<double>(context, x, context.input(1), context.outputShape(0)).converted(x.type()));
}

/// Edges found in float32 may take in another row or column.
void boundMaxRoiPool(BoundContext& context) {
    if (!context.exact({1})) return context.setUnbounded();
    const Tensor& y = context.output(0);
    const Tensor& rois = context.input(1);
    Tensor bound = poolRegions<float>(context, context.input(0), rois, y.shape());
    Tensor carried;
    Tensor carriedInFloat;
    if (const Tensor& bounds = context.inputBound(0)) {
        carried = poolRegions<double>(context, bounds, rois, y.shape());
        carriedInFloat = poolRegions<float>(context, bounds, rois, y.shape());
    }
    for (std::size_t i = 0; i < y.size(); ++i) {
        bound.set(
            i, elementwise::distance(bound.get(i), y.get(i)) + larger(boundAt(carried, i), boundAt(carriedInFloat, i)));
    }
    context.setUnroundedBound(0, std::move(bound));
}

}  // namespace

void registerRegionPools(OpRegistry& ops) {
    OpDef align{.name = "RoiAlign",
                .since = 10,
                .category = OpCategory::Pooling,
                .inputs = 3,
                .defaults = {{"mode", "avg"},
                             {"output_height", 1},
                             {"output_width", 1},
                             {"sampling_ratio", 0},
                             {"spatial_scale", 1.0F}},
                .infer = inferRoiAlign,
                .kernel = computeRoiAlign,
                .bound = boundRoiAlign,
                .flops = roiAlignFlops};
    ops.add(align);
    align.since = kHalfPixelSince;
    align.defaults.set("coordinate_transformation_mode", "half_pixel");
    ops.add(std::move(align));
    ops.add({.name = "MaxRoiPool",
             .category = OpCategory::Pooling,
             .inputs = 2,
             .defaults = {{"spatial_scale", 1.0F}},
             .infer = inferMaxRoiPool,
             .kernel = computeMaxRoiPool,
             .bound = boundMaxRoiPool});
}

}  // namespace opscope
