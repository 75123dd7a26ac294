#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/movement/assembly.h>
#include <opscope/ops/movement/groups.h>
#include <opscope/ops/movement/indices.h>
#include <opscope/ops/movement/lists.h>

namespace opscope::movement {
namespace {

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
    requireElementIndices(context.dims(0), indices, axis);
}

void runGatherElements(KernelContext& context) {
    const Tensor& x = context.input(0);
    const std::vector<std::size_t> positions =
        elementPositions(x.shape(), context.input(1), checkedAxis(context.intAttribute("axis"), x.rank()));
    Assembly result(x.type(), context.input(1).shape());
    for (std::size_t i = 0; i < positions.size(); ++i) result.copy(i, x, positions[i], 1);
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
