#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/movement/assembly.h>
#include <opscope/ops/movement/groups.h>
#include <opscope/ops/movement/lists.h>

namespace opscope::movement {
namespace {

/// Element `position` of the indices as a place on an axis of this size. Negative ones count from the end.
std::size_t checkedIndex(std::int64_t index, std::size_t position, std::size_t axis, std::int64_t size) {
    if (index >= -size && index < size) return static_cast<std::size_t>(index < 0 ? index + size : index);
    fail(
        fmt::format("index {} (element {} of the indices) is outside axis {}, of size {}", index, position, axis, size),
        size == 0 ? "an empty axis has no valid index" : fmt::format("use indices from {} to {}", -size, size - 1));
}

/// A uint64 beyond int64 stays out of range, and does not come to count from the end.
Ints indicesOf(const Tensor& tensor) {
    Ints indices = tensor.toInts();
    if (isUnsigned(tensor.type())) {
        std::replace_if(indices.begin(), indices.end(), [](std::int64_t index) { return index < 0; }, INT64_MAX);
    }
    return indices;
}

void inferGather(InferContext& context) {
    context.requireInteger(1);
    Dims dims = context.dims(0);
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), dims.size());
    if (const std::optional<Dims> known = dims[axis].isConstant() ? context.elements(1) : std::nullopt) {
        for (std::size_t i = 0; i < known->size(); ++i) {
            if ((*known)[i].isConstant()) checkedIndex((*known)[i].value(), i, axis, dims[axis].value());
        }
    }
    const Dims& indices = context.dims(1);
    dims.insert(dims.erase(dims.begin() + static_cast<std::ptrdiff_t>(axis)), indices.begin(), indices.end());
    context.setOutput(0, context.elementType(0), std::move(dims));
}

void runGather(KernelContext& context) {
    const Tensor& x = context.input(0);
    const Ints indices = indicesOf(context.input(1));
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), x.rank());
    const std::int64_t size = x.shape()[axis];
    const std::size_t rows = countOfAxes(x.shape(), 0, axis);
    const std::size_t run = countOfAxes(x.shape(), axis + 1, x.rank());
    Assembly result(x.type(), context.outputShape(0));
    for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t i = 0; i < indices.size(); ++i) {
            const std::size_t from = row * static_cast<std::size_t>(size) + checkedIndex(indices[i], i, axis, size);
            result.copy((row * indices.size() + i) * run, x, from * run, run);
        }
    }
    context.setOutput(0, result.finish());
}

void inferGatherElements(InferContext& context) {
    context.requireInteger(1);
    const Dims& indices = context.dims(1);
    context.setOutput(0, context.elementType(0), indices);
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), indices.size());
    const Dims& data = context.dims(0);
    bool fits = data.size() == indices.size();
    for (std::size_t other = 0; fits && other < data.size(); ++other) {
        const Dim room = data[other] - indices[other];
        fits = other == axis || !room.isConstant() || room.value() >= 0;
    }
    if (!fits) {
        fail(fmt::format("indices of shape {} do not fit data of shape {}", toString(indices), toString(data)),
             fmt::format("they must have the same rank, and be no larger on any axis but {}", axis));
    }
}

void runGatherElements(KernelContext& context) {
    const Tensor& x = context.input(0);
    const Shape& shape = context.input(1).shape();
    const Ints indices = indicesOf(context.input(1));
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), x.rank());
    const Ints strides = stridesOf(x.shape());
    Assembly result(x.type(), shape);
    Ints at(shape.size());
    for (std::size_t i = 0; i < indices.size(); ++i, nextIndex(at, shape)) {
        std::size_t from = 0;
        for (std::size_t k = 0; k < at.size(); ++k) {
            const std::size_t place =
                k == axis ? checkedIndex(indices[i], i, axis, x.shape()[axis]) : static_cast<std::size_t>(at[k]);
            from += place * static_cast<std::size_t>(strides[k]);
        }
        result.copy(i, x, from, 1);
    }
    context.setOutput(0, result.finish());
}

void inferGatherND(InferContext& context) {
    context.requireInteger(1);
    const Dims& data = context.dims(0);
    const Dims& indices = context.dims(1);
    const std::int64_t batchAxes = context.intAttribute("batch_dims");
    if (batchAxes < 0 || batchAxes >= std::min(std::ssize(data), std::ssize(indices))) {
        fail(fmt::format("batch_dims is {}, with data of shape {} and indices of shape {}", batchAxes, toString(data),
                         toString(indices)),
             "it must be at least 0, and less than both ranks");
    }
    if (!indices.back().isConstant()) {
        context.setOutput(0, Type::unranked(context.elementType(0)));
        return;
    }
    const std::int64_t depth = indices.back().value();
    if (depth > std::ssize(data) - batchAxes) {
        fail(fmt::format("each index has {} coordinates, but data of shape {} has only {} axes to index", depth,
                         toString(data), std::ssize(data) - batchAxes),
             "the last axis of the indices holds the coordinates");
    }
    Dims dims(indices.begin(), indices.end() - 1);
    for (std::size_t axis = 0; axis < static_cast<std::size_t>(batchAxes); ++axis) {
        dims[axis] = context.unify(data[axis], indices[axis], "batch sizes of the data and the indices");
    }
    dims.insert(dims.end(), data.begin() + batchAxes + depth, data.end());
    context.setOutput(0, context.elementType(0), std::move(dims));
}

void runGatherND(KernelContext& context) {
    const Tensor& x = context.input(0);
    const Shape& indexShape = context.input(1).shape();
    const Ints indices = indicesOf(context.input(1));
    const auto batchAxes = static_cast<std::size_t>(context.intAttribute("batch_dims"));
    const auto depth = static_cast<std::size_t>(indexShape.back());
    const std::size_t lookups = countOfAxes(indexShape, 0, indexShape.size() - 1);
    const std::size_t perBatch = countOfAxes(indexShape, batchAxes, indexShape.size() - 1);
    const std::size_t run = countOfAxes(x.shape(), batchAxes + depth, x.rank());
    Assembly result(x.type(), context.outputShape(0));
    for (std::size_t lookup = 0; lookup < lookups; ++lookup) {
        std::size_t from = lookup / perBatch;
        for (std::size_t k = 0; k < depth; ++k) {
            const std::int64_t size = x.shape()[batchAxes + k];
            const std::size_t position = lookup * depth + k;
            from =
                from * static_cast<std::size_t>(size) + checkedIndex(indices[position], position, batchAxes + k, size);
        }
        result.copy(lookup * run, x, from * run, run);
    }
    context.setOutput(0, result.finish());
}

}  // namespace

void registerGathers(OpRegistry& ops) {
    const auto add = [&](const char* name, int since, const char* attribute, auto infer, auto kernel) {
        ops.add({.name = name,
                 .since = since,
                 .category = OpCategory::Movement,
                 .inputs = 2,
                 .defaults = {{attribute, 0}},
                 .infer = infer,
                 .kernel = kernel,
                 .moves = {0}});
    };
    add("Gather", 1, "axis", inferGather, runGather);
    add("GatherElements", 11, "axis", inferGatherElements, runGatherElements);
    add("GatherND", 11, "batch_dims", inferGatherND, runGatherND);
}

}  // namespace opscope::movement
