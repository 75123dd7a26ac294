#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/conv/operands.h>
#include <opscope/conv/tensor_helpers.h>
#include <opscope/ir/provenance.h>

namespace opscope::conv {
namespace {

std::size_t fixedWidth(const Tensor& tensor) {
    if (!tensor || tensor.type() == ElementType::String) fail("a convolution's tensors must hold numbers");
    return byteWidth(tensor.type());
}

/// The record has no scope or stack of its own, so its origin is its parent's.
void record(RecordUnder under, const char* api, Attributes arguments, Attributes results) {
    if (under.provenance == nullptr) return;
    Provenance& provenance = *under.provenance;
    if (under.parent > provenance.recordCount()) {
        fail(fmt::format("{} was given provenance record {} as its parent, which does not exist", api, under.parent));
    }
    DebugRecord entry;
    entry.layer = provenance.intern("conv");
    entry.category = provenance.intern("api");
    entry.api = provenance.intern(api);
    if (under.parent != 0) entry.parents = {under.parent};
    entry.attributes = std::move(arguments);
    entry.values = std::move(results);
    provenance.add(std::move(entry));
}

void requireAxis(const Shape& shape, std::size_t axis) {
    elementCount(shape);
    if (axis >= shape.size()) fail(fmt::format("axis {} does not exist in shape {}", axis, opscope::toString(shape)));
}

void requireTwoAxes(const Shape& shape, std::size_t from, std::size_t to) {
    requireAxis(shape, from);
    requireAxis(shape, to);
    if (from == to) fail(fmt::format("axis {} is both the source and the target", from), "name two different axes");
}

/// The axes in order, but with `from` just before `to`.
std::vector<std::size_t> adjoining(std::size_t rank, std::size_t from, std::size_t to) {
    std::vector<std::size_t> order;
    order.reserve(rank);
    for (std::size_t axis = 0; axis < rank; ++axis) {
        if (axis == to) order.push_back(from);
        if (axis != from) order.push_back(axis);
    }
    return order;
}

Shape spreadShape(const Shape& shape, std::int64_t dilation, std::size_t axis, const char* api, RecordUnder under) {
    requireAxis(shape, axis);
    if (dilation < 1) fail(fmt::format("the dilation is {}", dilation), "use 1 or more");
    Shape result = shape;
    result[axis] = FieldDim{.inputSize = shape[axis], .input = {.dilation = dilation}}.transformedInputSize();
    elementCount(result);
    record(under, api, {{"shape", shape}, {"dilation", dilation}, {"axis", axis}}, {{"result", result}});
    return result;
}

Tensor spread(const Tensor& tensor, const Shape& shape, std::int64_t dilation, std::size_t axis, bool fillGaps) {
    const std::size_t width = fixedWidth(tensor);
    if (shape == tensor.shape()) return tensor;
    Tensor result(tensor.type(), shape);
    if (result.size() == 0) return result;
    const std::size_t slice = static_cast<std::size_t>(stridesOf(shape)[axis]) * width;
    const auto oldSize = static_cast<std::size_t>(tensor.shape()[axis]);
    const auto newSize = static_cast<std::size_t>(shape[axis]);
    const auto step = static_cast<std::size_t>(dilation);
    for (std::size_t outer = 0; outer < tensor.byteSize() / (oldSize * slice); ++outer) {
        for (std::size_t j = 0; j < newSize; j += fillGaps ? 1 : step) {
            std::memcpy(&result.mutableBytes()[(outer * newSize + j) * slice],
                        &tensor.bytes()[(outer * oldSize + (j + step / 2) / step) * slice], slice);
        }
    }
    return result;
}

}  // namespace

Shape flattenDims(const Shape& shape, std::size_t from, std::size_t to, RecordUnder under) {
    requireTwoAxes(shape, from, to);
    Shape result = shape;
    result[to] *= std::exchange(result[from], 1);
    record(under, "flattenDims", {{"shape", shape}, {"from", from}, {"to", to}}, {{"result", result}});
    return result;
}

Tensor flattenDims(const Tensor& tensor, std::size_t from, std::size_t to, RecordUnder under) {
    fixedWidth(tensor);
    const Shape shape = flattenDims(tensor.shape(), from, to, under);
    return withAxesInOrder(tensor, adjoining(shape.size(), from, to)).reshaped(shape);
}

Shape unflattenDims(const Shape& shape, std::size_t from, std::size_t to, std::int64_t size, RecordUnder under) {
    requireTwoAxes(shape, from, to);
    if (shape[from] != 1) {
        fail(fmt::format("axis {} of shape {} must have size 1 to be restored", from, opscope::toString(shape)));
    }
    if (size < 1 || shape[to] % size != 0) {
        fail(fmt::format("{} does not divide axis {} of shape {}", size, to, opscope::toString(shape)));
    }
    Shape result = shape;
    result[from] = size;
    result[to] /= size;
    record(under, "unflattenDims", {{"shape", shape}, {"from", from}, {"to", to}, {"size", size}},
           {{"result", result}});
    return result;
}

Tensor unflattenDims(const Tensor& tensor, std::size_t from, std::size_t to, std::int64_t size, RecordUnder under) {
    fixedWidth(tensor);
    const Shape shape = unflattenDims(tensor.shape(), from, to, size, under);
    const std::vector<std::size_t> order = adjoining(shape.size(), from, to);
    Shape parted(shape.size());
    std::vector<std::size_t> back(shape.size());
    for (std::size_t i = 0; i < order.size(); ++i) {
        parted[i] = shape[order[i]];
        back[order[i]] = i;
    }
    return withAxesInOrder(tensor.reshaped(parted), back);
}

void doFlatten(const std::vector<std::int64_t>& dims, Shape& field, std::int64_t& batchSize, RecordUnder under) {
    const bool ascending = std::adjacent_find(dims.begin(), dims.end(), std::greater_equal()) == dims.end();
    if (dims.size() < 2 || !ascending || dims.front() < 0 || dims.back() > std::ssize(field)) {
        fail(fmt::format("cannot flatten dimensions {}", opscope::toString(dims)),
             fmt::format("list two or more from 0 (the batch) to {}, in ascending order", field.size()));
    }
    Shape sizes{batchSize};
    for (const std::int64_t size : field) sizes.push_back(size);
    for (std::size_t i = 0; i + 1 < dims.size(); ++i) {
        sizes = flattenDims(sizes, static_cast<std::size_t>(dims[i]), static_cast<std::size_t>(dims.back()));
    }
    const Shape newField(sizes.begin() + 1, sizes.end());
    record(under, "doFlatten", {{"dims", dims}, {"field", field}, {"batchSize", batchSize}},
           {{"field", newField}, {"batchSize", sizes[0]}});
    field = newField;
    batchSize = sizes[0];
}

Tensor doFlatten(const std::vector<std::int64_t>& dims, const Tensor& activations, Shape& field,
                 std::int64_t& batchSize, RecordUnder under) {
    fixedWidth(activations);
    const Shape& shape = activations.shape();
    if (shape.size() != field.size() + 3 || shape[1] != batchSize ||
        !std::equal(field.begin(), field.end(), shape.begin() + 2)) {
        fail(fmt::format("activations of shape {} do not have a batch of {} and a field of {}",
                         opscope::toString(shape), batchSize, opscope::toString(field)),
             "lay them out as [groups][batch][field...][channels]");
    }
    doFlatten(dims, field, batchSize, under);
    Tensor result = activations;
    for (std::size_t i = dims.size() - 1; i-- > 0;) {
        result = flattenDims(result, static_cast<std::size_t>(dims[i] + 1), static_cast<std::size_t>(dims.back() + 1));
    }
    return result;
}

Shape dilate(const Shape& shape, std::int64_t dilation, std::size_t axis, RecordUnder under) {
    return spreadShape(shape, dilation, axis, "dilate", under);
}

Tensor dilate(const Tensor& tensor, std::int64_t dilation, std::size_t axis, RecordUnder under) {
    fixedWidth(tensor);
    return spread(tensor, dilate(tensor.shape(), dilation, axis, under), dilation, axis, false);
}

Shape dilateWithNearestNeighbour(const Shape& shape, std::int64_t dilation, std::size_t axis, RecordUnder under) {
    return spreadShape(shape, dilation, axis, "dilateWithNearestNeighbour", under);
}

Tensor dilateWithNearestNeighbour(const Tensor& tensor, std::int64_t dilation, std::size_t axis, RecordUnder under) {
    fixedWidth(tensor);
    return spread(tensor, dilateWithNearestNeighbour(tensor.shape(), dilation, axis, under), dilation, axis, true);
}

AxisGrouping determinePreprocessedGroupingFromPlan(const ConvParams& params, const ConvPlan& plan, RecordUnder under) {
    if (plan.inChanGrainSize < 1) fail(fmt::format("inChanGrainSize is {}", plan.inChanGrainSize), "use 1 or more");
    const AxisGrouping grouping{params.dims.size() + 2, plan.inChanGrainSize};
    record(under, "determinePreprocessedGroupingFromPlan", {{"params", toJson(params)}, {"plan", toJson(plan)}},
           {{"axis", grouping.axis}, {"size", grouping.size}});
    return grouping;
}

Tensor withAxesInOrder(const Tensor& tensor, const std::vector<std::size_t>& order) {
    const std::size_t width = fixedWidth(tensor);
    const std::vector<std::int64_t> oldStrides = stridesOf(tensor.shape());
    Shape shape;
    shape.reserve(order.size());
    Shape sizes;  // Of the axes that are longer than 1: only those move anything.
    std::vector<std::int64_t> strides;
    for (const std::size_t axis : order) {
        shape.push_back(tensor.shape().at(axis));
        if (shape.back() == 1) continue;
        sizes.push_back(shape.back());
        strides.push_back(oldStrides[axis]);
    }
    if (tensor.size() == 0 || strides == stridesOf(sizes)) return tensor.reshaped(shape);

    Tensor result = Tensor::uninitialised(tensor.type(), shape);
    const std::int64_t rowSize = sizes.back();
    const std::size_t step = static_cast<std::size_t>(strides.back()) * width;
    sizes.pop_back();
    std::vector<std::int64_t> index(sizes.size());
    std::byte* out = result.mutableBytes().data();
    do {
        std::int64_t first = 0;
        for (std::size_t axis = 0; axis < index.size(); ++axis) first += index[axis] * strides[axis];
        const std::byte* row = tensor.bytes().data() + static_cast<std::size_t>(first) * width;
        for (std::int64_t i = 0; i < rowSize; ++i, out += width) {
            const std::byte* element = row + static_cast<std::size_t>(i) * step;
            // A constant size compiles to one move.
            if (width == sizeof(float)) {
                std::memcpy(out, element, sizeof(float));
            } else {
                std::memcpy(out, element, width);
            }
        }
    } while (nextIndex(index, sizes));
    return result;
}

void requireOperandShape(const Tensor& tensor, const Shape& expected, std::string_view name) {
    if (tensor && tensor.shape() == expected) return;
    fail(fmt::format("the convolution needs {} of shape {}, but got {}", name, opscope::toString(expected),
                     tensor ? opscope::toString(tensor.shape()) : "no tensor"));
}

}  // namespace opscope::conv
