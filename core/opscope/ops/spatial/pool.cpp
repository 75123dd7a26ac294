#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/parallel.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/reduce/lanes.h>
#include <opscope/ops/spatial/register.h>
#include <opscope/ops/spatial/window.h>

namespace opscope {
namespace {

bool isGlobal(const OpContext& context) {
    return context.definition().name.starts_with("Global");
}

bool flag(const OpContext& context, std::string_view name) {
    return context.hasAttribute(name) && context.intAttribute(name) != 0;
}

Ints kernelOf(const OpContext& context, std::size_t rank) {
    if (context.intsAttribute("kernel_shape").empty())
        fail("kernel_shape is empty", "give a size for each spatial axis");
    return windowList(context, "kernel_shape", rank, 1);
}

Dims pooledDims(const InferContext& context) {
    context.requireRank(0, isGlobal(context) ? 2 : 3, limits::kRank);
    Dims dims = context.dims(0);
    const std::size_t rank = dims.size() - 2;
    const Dims spatial =
        isGlobal(context)
            ? Dims(rank, 1)
            : WindowAttributes(context, rank).outputDims(spatialPart(dims), toDims(kernelOf(context, rank)));
    std::copy(spatial.begin(), spatial.end(), dims.begin() + 2);
    return dims;
}

Window windowOf(const OpContext& context, const Shape& shape) {
    const std::size_t rank = shape.size() - 2;
    if (!isGlobal(context)) return WindowAttributes(context, rank).window(spatialPart(shape), kernelOf(context, rank));
    Window whole;
    for (const std::int64_t size : spatialPart(shape)) whole.push_back({.input = size, .positions = 1, .kernel = size});
    return whole;
}

/// The elements under the window at one position.
struct Patch {
    std::size_t result = 0;            ///< The position in the result.
    std::size_t plane = 0;             ///< The position in the input of this channel's first element.
    std::vector<std::size_t> offsets;  ///< Of the elements, from `plane`.
    double paddedCount = 1;            ///< The taps on the input or its padding; those beyond do not count.
    Terms terms;
};

void locate(const Window& window, const Shape& position, Patch& patch) {
    patch.offsets.assign(1, 0);
    patch.paddedCount = 1;
    for (std::size_t a = 0; a < window.size(); ++a) {
        const WindowAxis& axis = window[a];
        const std::int64_t start = position[a] * axis.stride - axis.padBefore;
        const std::int64_t padded = axis.padBefore + axis.input + axis.padAfter;
        patch.paddedCount *=
            static_cast<double>(stepsInside(start + axis.padBefore, axis.dilation, axis.kernel, padded).size());
        // Each offset so far fans out into one for each tap. Going backwards lets that happen in place.
        const IndexRange taps = stepsInside(start, axis.dilation, axis.kernel, axis.input);
        const auto fan = static_cast<std::size_t>(taps.size());
        patch.offsets.resize(patch.offsets.size() * fan);
        for (std::size_t i = patch.offsets.size(); i-- > 0;) {
            patch.offsets[i] = patch.offsets[i / fan] * axis.input + start + (taps.first + i % fan) * axis.dilation;
        }
    }
}

/// Visits every position of every channel, in parallel. `bounds` may be no tensor.
void forEachPatch(const OpContext& context, const Tensor& x, const Tensor& bounds,
                  FunctionRef<void(const Patch&)> visit) {
    constexpr std::size_t kPlanesPerTask = 8;  // They share the work of locating each patch.
    const Window window = windowOf(context, x.shape());
    Shape positions;
    for (const WindowAxis& axis : window) positions.push_back(axis.positions);
    const std::size_t inputSize = elementCount(spatialPart(x.shape()));
    const std::size_t outputSize = elementCount(positions);
    if (outputSize == 0) return;
    const std::size_t planes = elementCount(std::span(x.shape()).first(2));
    parallelFor(planes, std::max(kPlanesPerTask, grainFor(inputSize)), [&](std::size_t first, std::size_t last) {
        std::vector<double> input((last - first) * inputSize);
        if (!input.empty()) x.read(first * inputSize, input);
        std::vector<double> values;
        std::vector<double> errors;
        Shape position(window.size());
        Patch patch;
        for (std::size_t out = 0; out < outputSize; ++out, nextIndex(position, positions)) {
            locate(window, position, patch);
            values.resize(patch.offsets.size());
            errors.resize(bounds ? values.size() : 0);
            patch.terms = {values, errors};
            for (std::size_t plane = first; plane < last; ++plane) {
                patch.result = plane * outputSize + out;
                patch.plane = plane * inputSize;
                for (std::size_t i = 0; i < values.size(); ++i)
                    values[i] = input[(plane - first) * inputSize + patch.offsets[i]];
                for (std::size_t i = 0; i < errors.size(); ++i)
                    errors[i] = bounds.as<double>()[patch.plane + patch.offsets[i]];
                visit(patch);
            }
        }
    });
}

void computePool(KernelContext& context, FunctionRef<double(const Patch&)> combine) {
    Tensor& y = context.output(0);
    forEachPatch(context, context.input(0), {}, [&](const Patch& patch) { y.set(patch.result, combine(patch)); });
}

Tensor poolBound(const BoundContext& context, std::size_t result, FunctionRef<double(const Patch&)> error) {
    Tensor bound = Tensor::uninitialised(ElementType::Float64, context.output(result).shape());
    const std::span<double> out = bound.mutableAs<double>();
    forEachPatch(context, context.input(0), context.inputBound(0),
                 [&](const Patch& patch) { out[patch.result] = error(patch); });
    return bound;
}

// MaxPool

void inferMaxPool(InferContext& context) {
    const ElementType element = context.elementType(0);
    if (element != ElementType::Int8 && element != ElementType::UInt8) context.requireFloat(0);
    context.setOutput(1, Type::unranked(ElementType::Int64));
    const Dims dims = pooledDims(context);
    context.setOutput(0, element, dims);
    context.setOutput(1, ElementType::Int64, dims);
}

/// The entry of Indices for a patch's element. The storage order affects the spatial axes only.
std::int64_t indexOf(const Patch& patch, std::size_t element, const Shape& shape, bool columnMajor) {
    std::size_t offset = patch.offsets[element];
    if (!columnMajor) return static_cast<std::int64_t>(patch.plane + offset);
    std::size_t reversed = 0;
    for (std::size_t axis = shape.size(); axis-- > 2; offset /= shape[axis]) {
        reversed = reversed * shape[axis] + offset % shape[axis];
    }
    return static_cast<std::int64_t>(patch.plane + reversed);
}

void computeMaxPool(KernelContext& context) {
    if (context.wantsOutput(0)) computePool(context, [](const Patch& patch) { return maximumOf(patch.terms.values); });
    if (!context.wantsOutput(1)) return;
    const Tensor& x = context.input(0);
    const bool columnMajor = flag(context, "storage_order");
    const std::span<std::int64_t> indices = context.output(1).mutableAs<std::int64_t>();
    forEachPatch(context, x, {}, [&](const Patch& patch) {
        indices[patch.result] =
            patch.offsets.empty() ? -1 : indexOf(patch, positionOfMaximum(patch.terms.values), x.shape(), columnMajor);
    });
}

void boundMaxPool(BoundContext& context) {
    // Nothing defines the maximum of a window that holds only padding.
    constexpr double kUndefined = std::numeric_limits<double>::infinity();
    if (context.wantsOutput(0)) {
        context.setUnroundedBound(0, poolBound(context, 0, [&](const Patch& patch) {
                                      return patch.offsets.empty() ? kUndefined : maximumBound(patch.terms);
                                  }));
    }
    if (!context.wantsOutput(1)) return;
    const Shape& shape = context.input(0).shape();
    const bool columnMajor = flag(context, "storage_order");
    const auto furthestTie = [&](const Patch& patch) {
        if (patch.offsets.empty()) return kUndefined;
        const std::size_t best = positionOfMaximum(patch.terms.values);
        const std::int64_t chosen = indexOf(patch, best, shape, columnMajor);
        std::int64_t distance = 0;
        for (std::size_t i = 0; i < patch.offsets.size(); ++i) {
            if (!mayBeMaximum(patch.terms, i, best)) continue;
            distance = std::max(distance, std::abs(indexOf(patch, i, shape, columnMajor) - chosen));
        }
        return static_cast<double>(distance);
    };
    context.setUnroundedBound(1, poolBound(context, 1, furthestTie));
}

// AveragePool and LpPool

void inferFloatPool(InferContext& context) {
    context.requireFloat(0);
    context.setOutput(0, context.elementType(0), pooledDims(context));
}

double divisorOf(const Patch& patch, bool withPadding) {
    return withPadding ? patch.paddedCount : static_cast<double>(patch.offsets.size());
}

void computeAveragePool(KernelContext& context) {
    const bool withPadding = flag(context, "count_include_pad");
    computePool(context, [&](const Patch& patch) { return sumOf(patch.terms.values) / divisorOf(patch, withPadding); });
}

void boundAveragePool(BoundContext& context) {
    const bool withPadding = flag(context, "count_include_pad");
    const auto error = [&](const Patch& patch) {
        return sumBound(patch.terms, context.unit()) / divisorOf(patch, withPadding);
    };
    context.setBound(0, poolBound(context, 0, error));
}

void inferLpPool(InferContext& context) {
    const double p = context.floatAttribute("p");
    if (!(p > 0)) fail(fmt::format("p is {}", p), "use a positive exponent");
    inferFloatPool(context);
}

void computeLpPool(KernelContext& context) {
    const double p = context.floatAttribute("p");
    computePool(context, [&](const Patch& patch) { return lpNormOf(patch.terms.values, p); });
}

void boundLpPool(BoundContext& context) {
    const double p = context.floatAttribute("p");
    const auto error = [&](const Patch& patch) { return lpNormBound(patch.terms, p, context.unit()); };
    context.setBound(0, poolBound(context, 0, error));
}

double poolFlops(const CostContext& context) {
    double flops = static_cast<double>(elementCount(context.outputShape(0)));
    for (const WindowAxis& axis : windowOf(context, context.inputShape(0))) flops *= static_cast<double>(axis.kernel);
    return flops;
}

/// Adds a pool that slides a window, and the global one of the same kind.
void addPool(OpRegistry& registry, OpDef op, const Attributes& windowDefaults) {
    op.category = OpCategory::Pooling;
    op.flops = poolFlops;
    OpDef global = op;
    global.name = "Global" + op.name;
    global.outputs = 1;
    registry.add(std::move(global));
    op.defaults.set("auto_pad", "NOTSET");
    op.defaults.set("ceil_mode", 0);
    for (const NamedAttribute& entry : windowDefaults) op.defaults.set(entry.name, entry.value);
    registry.add(std::move(op));
}

}  // namespace

void registerPools(OpRegistry& registry) {
    addPool(
        registry,
        {.name = "MaxPool", .outputs = {1, 2}, .infer = inferMaxPool, .kernel = computeMaxPool, .bound = boundMaxPool},
        {{"storage_order", 0}});
    addPool(registry,
            {.name = "AveragePool", .infer = inferFloatPool, .kernel = computeAveragePool, .bound = boundAveragePool},
            {{"count_include_pad", 0}});
    addPool(
        registry,
        {.name = "LpPool", .defaults = {{"p", 2}}, .infer = inferLpPool, .kernel = computeLpPool, .bound = boundLpPool},
        {});
}

}  // namespace opscope
