#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/parallel.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/movement/assembly.h>
#include <opscope/ops/movement/lists.h>
#include <opscope/ops/reduce/lanes.h>
#include <opscope/ops/vision/operands.h>
#include <opscope/ops/vision/register.h>
#include <opscope/ops/vision/sampler.h>

namespace opscope {
namespace {

using namespace vision;

constexpr int kAnyRankSince = 20;
constexpr movement::List kSize{1, "size"};

bool alignsCorners(const OpContext& context) {
    return context.intAttribute("align_corners") != 0;
}

Filter filterOf(const OpContext& context) {
    const bool anyRank = context.definition().since >= kAnyRankSince;
    return static_cast<Filter>(choiceOf(
        context, "mode", anyRank ? Strings{"linear", "nearest", "cubic"} : Strings{"bilinear", "nearest", "bicubic"}));
}

Outside outsideOf(const OpContext& context) {
    const auto outside = static_cast<Outside>(choiceOf(context, "padding_mode", {"zeros", "border", "reflection"}));
    return outside == Outside::MirrorAtEdges && alignsCorners(context) ? Outside::MirrorAtCentres : outside;
}

void inferGridSample(InferContext& context) {
    const ElementType element = context.elementType(0);
    if (filterOf(context) != Filter::Nearest && element != ElementType::Bool) context.requireNumber(0);
    outsideOf(context);
    context.requireFloat(1);
    const std::size_t known = context.ranked(0) ? 0 : 1;
    context.requireRank(known, 3, limits::kRank);
    const std::size_t rank = context.definition().since >= kAnyRankSince ? context.rank(known) : 4;
    const Dims x = dimsOfRank(context, 0, rank);
    const Dims grid = dimsOfRank(context, 1, rank);
    context.unify(grid.back(), std::ssize(x) - 2, "the grid's last size and the number of spatial axes");
    Dims dims{context.unify(x[0], grid[0], "batch sizes of the input and the grid"), x[1]};
    dims.insert(dims.end(), grid.begin() + 1, grid.end() - 1);
    context.setOutput(0, element, std::move(dims));
}

/// Takes a sampler, the first plane of its image, and the position of the first channel's result.
using PointVisitor = FunctionRef<void(Sampler&, std::span<const Coordinate>, std::size_t, std::size_t)>;

void forEachPoint(const OpContext& context, const Planes& planes, const Tensor& grid, const Tensor& gridBounds,
                  double unit, PointVisitor visit) {
    const std::size_t axes = planes.shape.size();
    const std::size_t channels = planes.values.shape()[1];
    const std::size_t points = countOfAxes(grid.shape(), 1, axes + 1);
    const bool aligned = alignsCorners(context);
    const Sampler prototype(planes, filterOf(context), outsideOf(context));
    parallelFor(grid.size() / axes, grainFor(16 * (channels + 8)), [&](std::size_t first, std::size_t last) {
        Sampler sampler = prototype;
        std::vector<Coordinate> point(axes);
        for (std::size_t i = first; i < last; ++i) {
            for (std::size_t axis = 0; axis < axes; ++axis) {
                const std::size_t position = (i + 1) * axes - 1 - axis;  // The grid lists the last axis first.
                const auto size = static_cast<double>(planes.shape[axis]);
                const double half = (aligned ? size - 1 : size) / 2;
                const double offset = grid.get(position) * half;
                point[axis] = {offset + (size - 1) / 2,
                               4 * unit * (std::abs(offset) + size / 2) + boundAt(gridBounds, position) * half};
            }
            const std::size_t plane = i / points * channels;
            visit(sampler, point, plane, plane * points + i % points);
        }
    });
}

/// Copies elements, which may be of any type.
void sampleNearest(KernelContext& context) {
    const Tensor& x = context.input(0);
    const Shape shape = context.outputShape(0);
    const std::size_t points = elementCount(spatialPart(shape));
    const Planes planes(Tensor::wrap(ElementType::Float64, x.shape(), nullptr), {});
    const Tensor zero(x.type(), {1});
    Assembly y(x.type(), shape);
    const auto copy = [&](Sampler& sampler, std::span<const Coordinate> point, std::size_t plane, std::size_t at) {
        sampler.moveTo(point);
        const bool inside = !sampler.taps().empty() && sampler.taps()[0].weight == 1;
        for (std::int64_t c = 0; c < shape[1]; ++c) {
            y.copy(at + c * points, inside ? x : zero, inside ? (plane + c) * planes.size + sampler.taps()[0].index : 0,
                   1);
        }
    };
    forEachPoint(context, planes, context.input(1), {}, 0, copy);
    context.setOutput(0, y.finish());
}

void computeGridSample(KernelContext& context) {
    if (filterOf(context) == Filter::Nearest) return sampleNearest(context);
    const Planes planes(context.input(0), {});
    Tensor& y = context.output(0);
    const std::size_t points = elementCount(spatialPart(y.shape()));
    const bool truncates = isInteger(y.type());
    const auto blend = [&](Sampler& sampler, std::span<const Coordinate> point, std::size_t plane, std::size_t at) {
        sampler.moveTo(point);
        for (std::int64_t c = 0; c < y.shape()[1]; ++c) {
            // Weights that sum to just under 1 must not turn a flat 5 into 4.
            y.set(at + c * points, sampler.value(plane + c) * (truncates ? 1 + 0x1p-48 : 1));
        }
    };
    forEachPoint(context, planes, context.input(1), {}, 0, blend);
}

void boundGridSample(BoundContext& context) {
    const Tensor& y = context.output(0);
    if (y.type() == ElementType::String || isComplex(y.type())) return boundExact(context);
    const Planes planes(context.input(0), context.inputBound(0));
    const std::size_t points = elementCount(spatialPart(y.shape()));
    Tensor bound = Tensor::uninitialised(ElementType::Float64, y.shape());
    const bool real = isFloat(y.type());
    const auto measure = [&](Sampler& sampler, std::span<const Coordinate> point, std::size_t plane, std::size_t at) {
        sampler.moveNear(point);
        for (std::int64_t c = 0; c < y.shape()[1]; ++c) {
            const double error = sampler.error(plane + c, context.unit());
            bound.mutableAs<double>()[at + c * points] = real ? error : std::ceil(error);
        }
    };
    forEachPoint(context, planes, context.input(1), context.inputBound(1), context.unit(), measure);
    if (filterOf(context) == Filter::Nearest) return context.setUnroundedBound(0, std::move(bound));
    context.setBound(0, std::move(bound));
}

double gridSampleFlops(const CostContext& context) {
    const Shape& y = context.outputShape(0);
    const Filter filter = filterOf(context);
    const double taps = filter == Filter::Nearest ? 0 : std::pow(filter == Filter::Linear ? 2 : 4, y.size() - 2);
    return 2 * taps * static_cast<double>(elementCount(y));
}

void inferAffineGrid(InferContext& context) {
    context.requireFloat(0);
    const Dims theta = dimsOfRank(context, 0, 3);
    std::optional<Dims> size = kSize.counts(context);
    if (!size && (theta[1].is(2) || theta[1].is(3))) size = Dims(theta[1].value() + 2);
    if (!size) return context.setOutput(0, Type::unranked(context.elementType(0)));
    const std::int64_t axes = std::ssize(*size) - 2;
    if (axes != 2 && axes != 3)
        fail(fmt::format("size is {}", toString(*size)), "give [N, C, H, W] or [N, C, D, H, W]");
    context.unify(theta[1], axes, "theta's rows and the number of spatial axes");
    context.unify(theta[2], axes + 1, "theta's columns and the number of spatial axes plus one");
    Dims dims(size->begin() + 1, size->end());
    dims[0] = context.unify(theta[0], size->front(), "batch sizes in theta and size");
    dims.push_back(axes);
    context.setOutput(0, context.elementType(0), std::move(dims));
}

void computeAffineGrid(KernelContext& context) {
    const std::vector<double> theta = context.input(0).toDoubles();
    Tensor& y = context.output(0);
    const Shape& shape = y.shape();
    const std::size_t axes = shape.back();
    const bool aligned = alignsCorners(context);
    Shape index(shape.size());
    for (std::size_t i = 0; i < y.size(); ++i, nextIndex(index, shape)) {
        const double* row = &theta[(index[0] * axes + index.back()) * (axes + 1)];
        double sum = row[axes];
        for (std::size_t axis = 1; axis <= axes; ++axis) {
            const std::int64_t width = std::max<std::int64_t>(shape[axis] - (aligned ? 1 : 0), 1);
            sum +=
                row[axes - axis] * static_cast<double>(2 * index[axis] + 1 - shape[axis]) / static_cast<double>(width);
        }
        y.set(i, sum);
    }
}

/// Positions are stepped off from -1, so even one near zero has the rounding error of 1.
/// A lone pixel cannot be aligned with both corners: PyTorch puts it at 0, as we do, and ONNX Runtime at one end.
void boundAffineGrid(BoundContext& context) {
    if (!context.exact({1})) return context.setUnbounded();
    const Tensor& theta = context.input(0);
    const std::size_t axes = theta.shape()[1];
    std::vector<double> rows(theta.size() / (axes + 1));
    for (std::size_t i = 0; i < theta.size(); ++i) {
        const std::size_t column = i % (axes + 1);
        const bool lone = alignsCorners(context) && column < axes && context.output(0).shape()[axes - column] == 1;
        rows[i / (axes + 1)] += (kRoundoffsPerTerm * context.unit() + (lone ? 1 : 0)) * std::abs(theta.get(i)) +
                                boundAt(context.inputBound(0), i);
    }
    Tensor bound = Tensor::uninitialised(ElementType::Float64, context.output(0).shape());
    const std::size_t perImage = bound.size() / theta.shape()[0];
    for (std::size_t i = 0; i < bound.size(); ++i) bound.mutableAs<double>()[i] = rows[i / perImage * axes + i % axes];
    context.setBound(0, std::move(bound));
}

}  // namespace

void registerGrids(OpRegistry& ops) {
    for (const int since : {16, kAnyRankSince}) {
        ops.add({.name = "GridSample",
                 .since = since,
                 .inputs = 2,
                 .defaults = {{"align_corners", 0},
                              {"mode", since < kAnyRankSince ? "bilinear" : "linear"},
                              {"padding_mode", "zeros"}},
                 .infer = inferGridSample,
                 .kernel = computeGridSample,
                 .bound = boundGridSample,
                 .flops = gridSampleFlops});
    }
    ops.add({.name = "AffineGrid",
             .since = 20,
             .inputs = 2,
             .defaults = {{"align_corners", 0}},
             .infer = inferAffineGrid,
             .kernel = computeAffineGrid,
             .bound = boundAffineGrid});
}

}  // namespace opscope
