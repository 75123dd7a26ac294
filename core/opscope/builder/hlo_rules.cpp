#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/builder/hlo_rules.h>

namespace opscope::hlo::rules {
namespace {

bool has(const Ints& axes, std::size_t axis) {
    return std::find(axes.begin(), axes.end(), static_cast<std::int64_t>(axis)) != axes.end();
}

Ints joined(Ints first, const Ints& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

Dims picked(const Dims& dims, const Ints& axes) {
    Dims result;
    result.reserve(axes.size());
    for (const std::int64_t axis : axes) result.push_back(dims[axis]);
    return result;
}

Dims without(const Dims& dims, const Ints& axes) {
    Dims result;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
        if (!has(axes, axis)) result.push_back(dims[axis]);
    }
    return result;
}

void requireCount(std::size_t given, std::size_t needed, std::string_view what) {
    if (given != needed) fail(fmt::format("{}: {} given, {} needed", what, given, needed));
}

void requireSizes(const Dims& a, const Dims& b, std::string_view what) {
    const auto agree = [](const Dim& x, const Dim& y) { return !provablyDifferent(x, y); };
    if (!std::equal(a.begin(), a.end(), b.begin(), b.end(), agree)) {
        fail(fmt::format("{} differ: {} and {}", what, toString(a), toString(b)));
    }
}

void requireAtLeast(const Ints& values, std::size_t count, std::int64_t least, std::string_view what) {
    requireCount(values.size(), count, what);
    if (std::any_of(values.begin(), values.end(), [&](std::int64_t value) { return value < least; })) {
        fail(fmt::format("{} must be at least {}, not {}", what, least, toString(values)));
    }
}

void requireWithin(const Dims& part, const Dims& whole) {
    requireCount(part.size(), whole.size(), "slice sizes");
    for (std::size_t axis = 0; axis < part.size(); ++axis) {
        if (!part[axis].isConstant()) continue;
        if (part[axis].value() < 0 || (whole[axis].isConstant() && part[axis].value() > whole[axis].value())) {
            fail(fmt::format("a slice of {} does not fit in {}", toString(part), toString(whole)));
        }
    }
}

void requireSameElement(const Type& a, const Type& b) {
    if (a.element == b.element) return;
    fail(fmt::format("element types differ: {} and {}", toString(a.element), toString(b.element)), "convert one");
}

void requireAscending(const Ints& axes, std::string_view what) {
    if (!std::is_sorted(axes.begin(), axes.end())) fail(fmt::format("{} {} must ascend", what, toString(axes)));
}

Type fixedLike(const Type& x, const Shape& shape) {
    elementCount(shape);  // Throws for a negative size, and past the limits.
    return Type::fixed(scalarOf(x).element, shape);
}

Dim dilated(const Dim& size, const Dim& dilation) {
    return size.is(0) ? size : (size - 1) * dilation + 1;
}

/// How many places a window takes along each axis.
Dims windowPlaces(const Dims& base, const Dims& sizes, const Window& window) {
    const std::size_t rank = base.size();
    const Ints strides = orAll(window.strides, rank, 1);
    const Ints padding = orAll(window.padding, 2 * rank, 0);
    const Ints baseDilations = orAll(window.baseDilations, rank, 1);
    const Ints windowDilations = orAll(window.windowDilations, rank, 1);
    requireAtLeast(strides, rank, 1, "strides");
    requireCount(padding.size(), 2 * rank, "padding");
    requireAtLeast(baseDilations, rank, 1, "base dilations");
    requireAtLeast(windowDilations, rank, 1, "window dilations");
    Dims places;
    places.reserve(rank);
    for (std::size_t axis = 0; axis < rank; ++axis) {
        const Dim padded = dilated(base[axis], baseDilations[axis]) + padding[2 * axis] + padding[2 * axis + 1];
        const Dim room = padded - dilated(sizes[axis], windowDilations[axis]);
        const bool none = padded.is(0) || (room.isConstant() && room.value() < 0);
        places.push_back(none ? Dim(0) : floorDiv(room, strides[axis]) + 1);
    }
    return places;
}

Dim perGroup(const Dim& size, std::int64_t groups, std::string_view what) {
    if (groups < 1 || (size.isConstant() && size.value() % groups != 0)) {
        fail(fmt::format("{} {} do not divide into {} groups", toString(size), what, groups));
    }
    return floorDiv(size, groups);
}

/// Checks how indices address `x`, for a gather or a scatter. Returns the sizes of their batch axes.
Dims indexBatch(const Type& x, const Type& indices, const GatherDimensionNumbers& numbers) {
    const Dims& operand = dimsOf(x);
    const Dims& dims = dimsOf(indices);
    requireElements(indices, "su");
    const std::int64_t vector = numbers.indexVectorDim;
    requireAxes(Ints{vector}, dims.size() + 1, "indexVectorDim");
    const Dim components = vector < std::ssize(dims) ? dims[vector] : Dim(1);
    if (provablyDifferent(components, std::ssize(numbers.startIndexMap))) {
        fail(fmt::format("an index has {} components, but they are mapped to the axes {}", toString(components),
                         toString(numbers.startIndexMap)));
    }
    const Ints dropped = joined(numbers.collapsedSliceDims, numbers.operandBatchingDims);
    requireAxes(dropped, operand.size(), "the operand's dropped and batching axes");
    requireAxes(joined(numbers.startIndexMap, numbers.operandBatchingDims), operand.size(), "the indexed axes");
    requireAxes(numbers.startIndicesBatchingDims, dims.size(), "the indices' batching axes");
    if (has(numbers.startIndicesBatchingDims, vector)) fail("indexVectorDim is also a batching axis");
    requireSizes(picked(operand, numbers.operandBatchingDims), picked(dims, numbers.startIndicesBatchingDims),
                 "batch sizes");
    requireCount(numbers.offsetDims.size(), operand.size() - dropped.size(), "the slice's axes");
    Dims batch = without(dims, {vector});
    requireAxes(numbers.offsetDims, batch.size() + numbers.offsetDims.size(), "the slice's axes");
    requireAscending(numbers.offsetDims, "the slice's axes");
    requireAscending(numbers.collapsedSliceDims, "the dropped axes");
    requireAscending(numbers.operandBatchingDims, "the operand's batching axes");
    return batch;
}

}  // namespace

const Dims& dimsOf(const Type& type) {
    if (!type.isTensor() || !type.dims) fail(fmt::format("a tensor is needed, not {}", toString(type)));
    return *type.dims;
}

Type withElement(const Type& type, ElementType element) {
    return Type::tensor(element, dimsOf(type));
}

Type scalarOf(const Type& type) {
    dimsOf(type);
    return Type::tensor(type.element, {});
}

void requireType(const Type& actual, const Type& expected, std::string_view what) {
    if (!contradicts(actual, expected)) return;
    fail(fmt::format("{} must be {}, not {}", what, toString(expected), toString(actual)));
}

void requireElements(const Type& type, std::string_view kinds) {
    const ElementType element = scalarOf(type).element;
    char kind = 'p';
    if (isInteger(element)) kind = isUnsigned(element) ? 'u' : 's';
    if (isFloat(element)) kind = 'f';
    if (isComplex(element)) kind = 'c';
    if (kinds.find(kind) != std::string_view::npos) return;
    fail(fmt::format("the op does not take {} there", toString(element)), "convert the operand");
}

void requireAxes(const Ints& axes, std::size_t rank, std::string_view what) {
    for (const std::int64_t axis : axes) {
        if (axis < 0 || std::cmp_greater_equal(axis, rank) || std::count(axes.begin(), axes.end(), axis) > 1) {
            fail(fmt::format("{} {} must be distinct axes, from 0 and below {}", what, toString(axes), rank));
        }
    }
}

Ints orAll(const Ints& values, std::size_t count, std::int64_t fallback) {
    return values.empty() ? Ints(count, fallback) : values;
}

Type common(Types types) {
    Type result = types.front();
    for (const Type& type : types) {
        dimsOf(type);
        requireSameElement(result, type);
        if (contradicts(result, type)) {
            fail(fmt::format("shapes differ: {} and {}", toString(dimsOf(result)), toString(dimsOf(type))),
                 "use broadcastInDim, since no op broadcasts by itself");
        }
        result = refine(std::move(result), type);
    }
    return result;
}

Type reshape(const Type& x, const Shape& shape) {
    Type result = fixedLike(x, shape);
    if (provablyDifferent(product(dimsOf(x)), product(dimsOf(result)))) {
        fail(fmt::format("{} and {} differ in their number of elements", toString(dimsOf(x)), toString(shape)));
    }
    return result;
}

Type broadcast(const Type& x, const Shape& shape, const Ints& dimensions) {
    const Dims& dims = dimsOf(x);
    requireCount(dimensions.size(), dims.size(), "dimensions");
    requireAxes(dimensions, shape.size(), "dimensions");
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
        if (dims[axis].is(1) || !provablyDifferent(dims[axis], shape[dimensions[axis]])) continue;
        fail(
            fmt::format("{} does not broadcast to {} along {}", toString(dims), toString(shape), toString(dimensions)));
    }
    return fixedLike(x, shape);
}

Type transpose(const Type& x, const Ints& permutation) {
    requireCount(permutation.size(), dimsOf(x).size(), "the permutation's axes");
    requireAxes(permutation, permutation.size(), "the permutation");
    return Type::tensor(x.element, picked(dimsOf(x), permutation));
}

Type concatenate(Types parts, std::int64_t dimension) {
    if (parts.empty()) fail("there is nothing to concatenate");
    Dims dims = dimsOf(parts.front());
    Dim total = 0;
    for (const Type& part : parts) {
        requireAxes(Ints{dimension}, dimsOf(part).size(), "the dimension");
        requireSameElement(parts.front(), part);
        requireSizes(without(dims, {dimension}), without(dimsOf(part), {dimension}), "the other sizes");
        total = total + dimsOf(part)[dimension];
    }
    dims[dimension] = total;
    return Type::tensor(parts.front().element, std::move(dims));
}

Type slice(const Type& x, const Ints& starts, const Ints& limits, const Ints& strides) {
    Dims dims = dimsOf(x);
    requireAtLeast(starts, dims.size(), 0, "starts");
    requireAtLeast(strides, dims.size(), 1, "strides");
    requireWithin(toDims(limits), dims);
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
        if (starts[axis] > limits[axis]) fail(fmt::format("on axis {}, the slice starts past its limit", axis));
        dims[axis] = ceilDiv(limits[axis] - starts[axis], strides[axis]);
    }
    return Type::tensor(x.element, std::move(dims));
}

Type pad(const Type& x, const Ints& low, const Ints& high, const Ints& interior) {
    Dims dims = dimsOf(x);
    requireCount(low.size(), dims.size(), "low padding");
    requireCount(high.size(), dims.size(), "high padding");
    requireAtLeast(interior, dims.size(), 0, "interior padding");
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
        Dim& size = dims[axis];
        size = dilated(size, Dim(interior[axis]) + 1) + low[axis] + high[axis];
        if (size.isConstant() && size.value() < 0) fail(fmt::format("the padding cuts more than all of axis {}", axis));
    }
    return Type::tensor(x.element, std::move(dims));
}

Type dynamicSlice(const Type& x, Types starts, const Dims& sizes) {
    requireCount(starts.size(), dimsOf(x).size(), "starts");
    for (const Type& start : starts) {
        requireElements(start, "su");
        requireType(start, scalarOf(starts.front()), "each start");
    }
    requireWithin(sizes, dimsOf(x));
    return Type::tensor(x.element, sizes);
}

Type reduce(const Type& x, const Ints& dimensions) {
    requireAxes(dimensions, dimsOf(x).size(), "dimensions");
    return Type::tensor(x.element, without(dimsOf(x), dimensions));
}

Type reduceWindow(const Type& x, const Shape& sizes, const Window& window) {
    requireAtLeast(sizes, dimsOf(x).size(), 1, "window sizes");
    return Type::tensor(x.element, windowPlaces(dimsOf(x), toDims(sizes), window));
}

Type convolution(const Type& x, const Type& kernel, const Convolution& options) {
    const Dims& input = dimsOf(x);
    const Dims& weights = dimsOf(kernel);
    const ConvDimensionNumbers& at = options.dimensions;
    requireSameElement(x, kernel);
    requireCount(weights.size(), input.size(), "the kernel's axes");
    for (const Ints& axes :
         {joined({at.inputBatchDimension, at.inputFeatureDimension}, at.inputSpatialDimensions),
          joined({at.kernelInputFeatureDimension, at.kernelOutputFeatureDimension}, at.kernelSpatialDimensions),
          joined({at.outputBatchDimension, at.outputFeatureDimension}, at.outputSpatialDimensions)}) {
        requireCount(axes.size(), input.size(), "dimension numbers");
        requireAxes(axes, input.size(), "dimension numbers");
    }
    if (!options.reversal.empty()) requireCount(options.reversal.size(), input.size() - 2, "reversal");
    if (options.featureGroups > 1 && options.batchGroups > 1) fail("features and batch cannot both be grouped");
    const Dim features = perGroup(input[at.inputFeatureDimension], options.featureGroups, "input features");
    if (provablyDifferent(features, weights[at.kernelInputFeatureDimension])) {
        fail(fmt::format("the input has {} features in a group, and the kernel takes {}", toString(features),
                         toString(weights[at.kernelInputFeatureDimension])));
    }
    Dims dims(input.size());
    dims[at.outputBatchDimension] = perGroup(input[at.inputBatchDimension], options.batchGroups, "batch items");
    dims[at.outputFeatureDimension] = weights[at.kernelOutputFeatureDimension];
    perGroup(dims[at.outputFeatureDimension], options.featureGroups * options.batchGroups, "output features");
    const Dims places = windowPlaces(picked(input, at.inputSpatialDimensions),
                                     picked(weights, at.kernelSpatialDimensions), options.window);
    for (std::size_t i = 0; i < places.size(); ++i) dims[at.outputSpatialDimensions[i]] = places[i];
    return Type::tensor(x.element, std::move(dims));
}

Type dot(const Type& lhs, const Type& rhs, const DotDimensionNumbers& numbers) {
    const Dims& left = dimsOf(lhs);
    const Dims& right = dimsOf(rhs);
    requireSameElement(lhs, rhs);
    const Ints leftUsed = joined(numbers.lhsBatchingDimensions, numbers.lhsContractingDimensions);
    const Ints rightUsed = joined(numbers.rhsBatchingDimensions, numbers.rhsContractingDimensions);
    requireAxes(leftUsed, left.size(), "the lhs dimensions");
    requireAxes(rightUsed, right.size(), "the rhs dimensions");
    Dims dims = picked(left, numbers.lhsBatchingDimensions);
    requireSizes(dims, picked(right, numbers.rhsBatchingDimensions), "batch sizes");
    requireSizes(picked(left, numbers.lhsContractingDimensions), picked(right, numbers.rhsContractingDimensions),
                 "contracted sizes");
    for (const Dims& rest : {without(left, leftUsed), without(right, rightUsed)}) {
        dims.insert(dims.end(), rest.begin(), rest.end());
    }
    return Type::tensor(lhs.element, std::move(dims));
}

Type gather(const Type& x, const Type& indices, const GatherDimensionNumbers& numbers, const Dims& sliceSizes) {
    Dims dims = indexBatch(x, indices, numbers);
    requireWithin(sliceSizes, dimsOf(x));
    const Ints dropped = joined(numbers.collapsedSliceDims, numbers.operandBatchingDims);
    for (const std::int64_t axis : dropped) {
        if (sliceSizes[axis].value() > 1) fail(fmt::format("axis {} is dropped, so its slice size must be 1", axis));
    }
    const Dims offsets = without(sliceSizes, dropped);
    for (std::size_t i = 0; i < offsets.size(); ++i) dims.insert(dims.begin() + numbers.offsetDims[i], offsets[i]);
    return Type::tensor(x.element, std::move(dims));
}

Type scatter(const Type& x, const Type& indices, const Type& updates, const ScatterDimensionNumbers& numbers) {
    const Dims batch =
        indexBatch(x, indices,
                   {numbers.updateWindowDims, numbers.insertedWindowDims, numbers.inputBatchingDims,
                    numbers.scatterIndicesBatchingDims, numbers.scatterDimsToOperandDims, numbers.indexVectorDim});
    const Dims& dims = dimsOf(updates);
    requireSameElement(x, updates);
    requireCount(dims.size(), batch.size() + numbers.updateWindowDims.size(), "the updates' axes");
    requireSizes(without(dims, numbers.updateWindowDims), batch, "the numbers of updates and of indices");
    requireWithin(picked(dims, numbers.updateWindowDims),
                  without(dimsOf(x), joined(numbers.insertedWindowDims, numbers.inputBatchingDims)));
    return x;
}

}  // namespace opscope::hlo::rules
