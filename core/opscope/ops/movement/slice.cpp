#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/elementwise/inference.h>
#include <opscope/ops/movement/assembly.h>
#include <opscope/ops/movement/groups.h>
#include <opscope/ops/movement/lists.h>

namespace opscope::movement {
namespace {

using elementwise::provablyAtLeast;

constexpr List kStarts{1, "starts"};
constexpr List kEnds{2, "ends"};
constexpr List kAxes{3, "axes"};
constexpr List kSteps{4, "steps"};

struct Cut {
    std::int64_t first = 0;
    std::int64_t count = 0;
};

Cut cutOf(std::int64_t size, std::int64_t start, std::int64_t end, std::int64_t step) {
    if (size == 0) return {};
    if (start < 0) start += size;
    if (end < 0) end += size;
    if (step > 0) {
        start = std::clamp<std::int64_t>(start, 0, size);
        end = std::clamp<std::int64_t>(end, 0, size);
        return {start, end > start ? (end - start - 1) / step + 1 : 0};
    }
    start = std::clamp<std::int64_t>(start, 0, size - 1);
    end = std::clamp<std::int64_t>(end, -1, size - 1);
    return {start, end < start ? (end - start + 1) / step + 1 : 0};
}

/// Exporters write the ends of an axis as the ends of int32 or int64.
constexpr std::int64_t kFar = std::numeric_limits<std::int32_t>::max();

/// Where an index falls in [0, size].
/// A named size is taken to be at least 1 here, so that x[1:] has size n-1, not n-min(1,n).
Dim positionOf(const Dim& index, const Dim& size) {
    if (index.is(0) || provablyEqual(index, size)) return index;
    const auto notNegative = [](const Dim& dim) {
        return provablyAtLeast(dim.substitute([](const std::string& name) { return Dim::symbol(name) + 1; }), 0);
    };
    if (index.isSymbolic() && !provablyAtLeast(index, 0) && notNegative(index) && notNegative(size - index))
        return index;
    if (size.isSymbolic() && index.is(1)) return 1;
    if (size.isSymbolic() && index.is(-1)) return size - 1;
    if (index.isConstant() && index.value() >= kFar) return size;
    if (index.isConstant() && index.value() <= -kFar) return 0;
    if (provablyAtLeast(index, 0)) return minDim(index, size);
    return provablyAtLeast(-1, index) ? size - minDim(0 - index, size) : Dim();
}

Dim slicedSize(const Dim& size, const Dim& start, const Dim& end, const Dim& step) {
    if (step.is(0)) fail("a step is 0", "use a positive step, or a negative one to go backwards");
    if (!step.isConstant()) return {};
    if (size.isConstant() && start.isConstant() && end.isConstant()) {
        return cutOf(size.value(), start.value(), end.value(), step.value()).count;
    }
    if (step.value() < 0) {
        const bool whole =
            end.isConstant() && end.value() <= -kFar && (start.is(-1) || provablyEqual(positionOf(start, size), size));
        return whole ? ceilDiv(size, 0 - step) : Dim();
    }
    if (start.isConstant() && end.isConstant() && start.value() > 0 && end.value() < 0) {
        return ceilDiv(maxDim(size + end - start, 0), step);
    }
    const Dim first = positionOf(start, size);
    const Dim last = positionOf(end, size);
    const bool ordered = first.is(0) || provablyEqual(last, size);
    return ceilDiv(ordered ? last - first : maxDim(last - first, 0), step);
}

void inferSlice(InferContext& context) {
    Dims dims = context.dims(0);
    const std::optional<Dims> starts = kStarts.sizes(context);
    const std::optional<Dims> ends = kEnds.sizes(context);
    std::optional<Ints> listed = kAxes.given(context) ? kAxes.ints(context) : std::nullopt;
    if (!kAxes.given(context) && starts) listed = firstAxes(starts->size());
    if (!listed) {
        context.setOutput(0, context.elementType(0), Dims(dims.size()));
        return;
    }

    const std::vector<std::size_t> axes = checkedAxes(*listed, dims.size());
    const auto entries = [&](const List& list, const std::optional<Dims>& known) {
        Dims values = known.value_or(Dims(axes.size()));
        list.requireLength(values.size(), axes.size(), "one entry for each axis that is sliced");
        return values;
    };
    const Dims start = entries(kStarts, starts);
    const Dims end = entries(kEnds, ends);
    const Dims step = entries(kSteps, kSteps.given(context) ? kSteps.sizes(context) : Dims(axes.size(), 1));
    for (std::size_t k = 0; k < axes.size(); ++k) dims[axes[k]] = slicedSize(dims[axes[k]], start[k], end[k], step[k]);
    context.setOutput(0, context.elementType(0), std::move(dims));
}

void runSlice(KernelContext& context) {
    const Tensor& x = context.input(0);
    const Ints starts = kStarts.ints(context);
    const Ints ends = kEnds.ints(context);
    const Ints axes = kAxes.given(context) ? kAxes.ints(context) : firstAxes(starts.size());
    const Ints steps = kSteps.given(context) ? kSteps.ints(context) : Ints(starts.size(), 1);
    Ints strides = stridesOf(x.shape());
    std::int64_t offset = 0;
    for (std::size_t k = 0; k < axes.size(); ++k) {
        const std::size_t axis = checkedAxis(axes[k], x.rank());
        const Cut cut = cutOf(x.shape()[axis], starts[k], ends[k], steps[k]);
        offset += cut.first * strides[axis];
        if (cut.count > 1) strides[axis] *= steps[k];  // A step that is never taken may be large enough to overflow.
    }
    context.setOutput(0, copyStrided(x, context.outputShape(0), strides, offset));
}

}  // namespace

void registerSlice(OpRegistry& ops) {
    addWithOperandsSince(
        ops, {.name = "Slice", .category = OpCategory::Movement, .infer = inferSlice, .kernel = runSlice, .moves = {0}},
        10, {3, 5});
}

}  // namespace opscope::movement
