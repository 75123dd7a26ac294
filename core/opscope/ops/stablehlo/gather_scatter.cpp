#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/stablehlo/folding.h>
#include <opscope/ops/stablehlo/region_ops.h>

namespace opscope::hlo_regions {
namespace {

using Axes = std::vector<std::size_t>;

/// Gather and scatter have the same dimension numbers under different names.
struct Spelling {
    const char* attribute;
    const char* window;
    const char* collapsed;
    const char* operandBatching;
    const char* indexBatching;
    const char* startMap;
};
constexpr Spelling kGather{"dimension_numbers",           "offset_dims",
                           "collapsed_slice_dims",        "operand_batching_dims",
                           "start_indices_batching_dims", "start_index_map"};
constexpr Spelling kScatter{"scatter_dimension_numbers",     "update_window_dims",
                            "inserted_window_dims",          "input_batching_dims",
                            "scatter_indices_batching_dims", "scatter_dims_to_operand_dims"};

Axes otherAxes(const Axes& axes, std::size_t rank) {
    Axes others;
    for (std::size_t axis = 0; axis < rank; ++axis) {
        if (std::find(axes.begin(), axes.end(), axis) == axes.end()) others.push_back(axis);
    }
    return others;
}

Shape pick(const Shape& values, const Axes& axes) {
    Shape picked;
    for (const std::size_t axis : axes) picked.push_back(values[axis]);
    return picked;
}

std::size_t offsetOf(const Shape& index, const Shape& strides) {
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides[axis];
    return static_cast<std::size_t>(offset);
}

/// Indices, with those that are far out of range brought near enough to compute with.
Ints indicesOf(const Tensor& tensor) {
    constexpr std::int64_t kFar = std::int64_t{1} << 62;
    Ints indices = tensor.toInts();
    for (std::int64_t& index : indices)
        index = index < 0 && isUnsigned(tensor.type()) ? kFar : std::clamp(index, -kFar, kFar);
    return indices;
}

/// Copies boxes of one size between two tensors of one element type.
class BoxCopier {
public:
    BoxCopier(Shape sizes, Shape fromStrides, Shape toStrides)
        : sizes_(std::move(sizes)), from_(std::move(fromStrides)), to_(std::move(toStrides)) {
        while (!sizes_.empty() && from_[sizes_.size() - 1] == run_ && to_[sizes_.size() - 1] == run_) {
            run_ *= sizes_.back();
            sizes_.pop_back();
        }
        index_.resize(sizes_.size());
        if (elementCount(sizes_) == 0) run_ = 0;
    }

    void copy(const Tensor& from, std::size_t fromFirst, Tensor& to, std::size_t toFirst) {
        if (run_ == 0) return;
        const std::size_t width = byteWidth(from.type());
        do {
            std::memcpy(to.mutableBytes().data() + (toFirst + offsetOf(index_, to_)) * width,
                        from.bytes().data() + (fromFirst + offsetOf(index_, from_)) * width,
                        static_cast<std::size_t>(run_) * width);
        } while (nextIndex(index_, sizes_));
    }

private:
    Shape sizes_;
    Shape from_;
    Shape to_;
    Shape index_;
    std::int64_t run_ = 1;  // Elements that lie side by side in both.
};

/// How index vectors place slices in an operand. The stack is the tensor of all slices: gather's result, or
/// scatter's updates.
class Slicing {
public:
    Slicing(const OpContext& context, const Spelling& names, const Shape& operand, const Shape& indices)
        : operand_(operand), indices_(indices) {
        const Attributes& numbers = context.attribute(names.attribute).asDictionary();
        const auto list = [&](const char* name) {
            const Attribute* field = numbers.find(name);
            return field != nullptr ? field->asInts() : Ints();
        };
        const auto withBatching = [&](const char* name) {
            Ints axes = list(name);
            for (const std::int64_t axis : list(names.operandBatching)) axes.push_back(axis);
            return distinctAxes(axes, operand.size(), fmt::format("{} and {}", name, names.operandBatching));
        };
        const Attribute* vectorAxis = numbers.find("index_vector_dim");
        vectorAxis_ = vectorAxis != nullptr ? static_cast<std::size_t>(vectorAxis->asInt()) : 0;
        if (vectorAxis_ > indices.size())
            fail(fmt::format("index_vector_dim must be from 0 to {}, the rank of the indices", indices.size()));
        if (vectorAxis_ == indices.size()) indices_.push_back(1);
        indexBatch_ = otherAxes({vectorAxis_}, indices_.size());
        operandWindow = otherAxes(withBatching(names.collapsed), operand.size());
        const std::size_t rank = indexBatch_.size() + operandWindow.size();
        stackWindow = distinctAxes(list(names.window), rank, names.window);
        stackBatch_ = otherAxes(stackWindow, rank);
        if (stackWindow.size() != operandWindow.size()) {
            fail(fmt::format("{} has {} axes, but the slices keep {} of the operand's", names.window,
                             stackWindow.size(), operandWindow.size()));
        }
        placed_ = withBatching(names.startMap);
        components_ = list(names.startMap).size();
        if (static_cast<std::int64_t>(components_) != indices_[vectorAxis_]) {
            fail(fmt::format("{} has {} axes, but each index vector has {} components", names.startMap, components_,
                             indices_[vectorAxis_]));
        }
        for (const std::size_t axis : distinctAxes(list(names.indexBatching), indices.size(), names.indexBatching)) {
            if (axis == vectorAxis_) fail(fmt::format("{} must not include index_vector_dim", names.indexBatching));
            paired_.push_back(axis > vectorAxis_ ? axis - 1 : axis);
        }
        const Axes batching(placed_.begin() + static_cast<std::ptrdiff_t>(components_), placed_.end());
        if (pick(operand, batching) != pick(pick(indices_, indexBatch_), paired_))
            fail(fmt::format("{} and {} must pair axes of equal sizes", names.operandBatching, names.indexBatching));
    }

    std::size_t stackRank() const { return stackBatch_.size() + stackWindow.size(); }

    /// `window` has a size for each axis that a slice keeps.
    Shape stackShape(const Shape& window) const {
        Shape shape(stackRank());
        for (std::size_t k = 0; k < window.size(); ++k) shape[stackWindow[k]] = window[k];
        for (std::size_t k = 0; k < stackBatch_.size(); ++k) shape[stackBatch_[k]] = indices_[indexBatch_[k]];
        return shape;
    }

    /// Visits each slice's start in the operand, which may be out of range, and its first position in the stack.
    void forEach(const Tensor& indices, const Shape& stack, FunctionRef<void(Shape&, std::size_t)> visit) const {
        if (elementCount(stack) == 0) return;
        const Ints values = indicesOf(indices);
        const Shape batch = pick(indices_, indexBatch_);
        const Shape indexStrides = pick(stridesOf(indices_), indexBatch_);
        const Shape stackStrides = pick(stridesOf(stack), stackBatch_);
        const auto step = static_cast<std::size_t>(stridesOf(indices_)[vectorAxis_]);
        Shape index(batch.size());
        Shape start;
        do {
            start.assign(operand_.size(), 0);
            const std::size_t vector = offsetOf(index, indexStrides);
            for (std::size_t k = 0; k < placed_.size(); ++k)
                start[placed_[k]] = k < components_ ? values[vector + k * step] : index[paired_[k - components_]];
            visit(start, offsetOf(index, stackStrides));
        } while (nextIndex(index, batch));
    }

    Axes operandWindow;  ///< The axes that a slice keeps.
    Axes stackWindow;    ///< Where the stack has them.

private:
    Shape operand_;
    Shape indices_;  // With the index vectors' axis, even where it is implied.
    std::size_t vectorAxis_ = 0;
    Axes indexBatch_;
    Axes stackBatch_;
    Axes placed_;  // The operand's axes that an index vector's components address, then its batching axes.
    std::size_t components_ = 0;
    Axes paired_;  // For each batching axis, its place among the batch axes.
};

void requireSliceFits(const Shape& sizes, const Shape& operand) {
    const auto fits = [](std::int64_t size, std::int64_t whole) { return size >= 0 && size <= whole; };
    if (std::equal(sizes.begin(), sizes.end(), operand.begin(), operand.end(), fits)) return;
    fail(fmt::format("a slice of shape {} does not fit in an operand of shape {}", toString(sizes), toString(operand)));
}

void clampStart(Shape& start, const Shape& sizes, const Shape& operand) {
    for (std::size_t a = 0; a < start.size(); ++a)
        start[a] = std::clamp<std::int64_t>(start[a], 0, operand[a] - sizes[a]);
}

void inferGather(InferContext& context) {
    context.requireInteger(1);
    std::optional<Shape> result;
    if (const auto shapes = operandShapes(context)) {
        const Slicing slicing(context, kGather, (*shapes)[0], (*shapes)[1]);
        const Shape sizes = context.intsAttributeOr("slice_sizes", {});
        requireSliceFits(sizes, (*shapes)[0]);
        result = slicing.stackShape(pick(sizes, slicing.operandWindow));
        for (const std::size_t axis : otherAxes(slicing.operandWindow, sizes.size())) {
            if (sizes[axis] == 1 || (sizes[axis] == 0 && elementCount(*result) == 0)) continue;
            fail(fmt::format("axis {} is collapsed or batching, so its slice size must be 1, not {}", axis,
                             sizes[axis]));
        }
    }
    setResult(context, 0, context.elementType(0), result);
}

void runGather(KernelContext& context) {
    const Tensor& operand = context.input(0);
    Tensor& result = context.output(0);
    const Slicing slicing(context, kGather, operand.shape(), context.input(1).shape());
    const Shape sizes = context.intsAttributeOr("slice_sizes", {});
    const Shape strides = stridesOf(operand.shape());
    BoxCopier copier(pick(sizes, slicing.operandWindow), pick(strides, slicing.operandWindow),
                     pick(stridesOf(result.shape()), slicing.stackWindow));
    slicing.forEach(context.input(1), result.shape(), [&](Shape& start, std::size_t first) {
        clampStart(start, sizes, operand.shape());
        copier.copy(operand, offsetOf(start, strides), result, first);
    });
}

void inferScatter(InferContext& context) {
    const std::size_t count = context.outputCount();
    requireCounts(context, 2 * count + 1, count);
    context.requireInteger(count);
    if (const auto shapes = operandShapes(context)) {
        requireShapes(*shapes, 0, count, shapes->front(), "an input");
        const Slicing slicing(context, kScatter, shapes->front(), (*shapes)[count]);
        context.requireRank(2 * count, slicing.stackRank(), slicing.stackRank());
        const Shape window = pick(shapes->back(), slicing.stackWindow);
        requireSliceFits(window, pick(shapes->front(), slicing.operandWindow));
        requireShapes(*shapes, count + 1, count, slicing.stackShape(window), "updates");
    }
    inferFolding(context, "update_computation", context.type(0).fixedShape());
}

/// Of a window that is partly out of range, the elements within range count, as the specification has it.
Folding planScatter(const Site& site) {
    const auto indices = site.operands.begin() + std::ssize(site.operands) / 2;
    const Shape& shape = site.operands.front().tensor.shape();
    const Shape& stack = site.operands.back().tensor.shape();
    const Slicing slicing(site.context, kScatter, shape, indices->tensor.shape());
    const Shape window = pick(stack, slicing.stackWindow);
    const Shape windowStrides = pick(stridesOf(stack), slicing.stackWindow);
    const Shape strides = stridesOf(shape);
    std::vector<std::pair<std::size_t, std::size_t>> pairs;
    Shape offset(window.size());
    Shape target;
    const auto within = [](std::int64_t at, std::int64_t size) { return at >= 0 && at < size; };
    slicing.forEach(indices->tensor, stack, [&](const Shape& start, std::size_t first) {
        do {
            target = start;
            for (std::size_t k = 0; k < offset.size(); ++k) target[slicing.operandWindow[k]] += offset[k];
            if (std::equal(target.begin(), target.end(), shape.begin(), within))
                pairs.emplace_back(offsetOf(target, strides), first + offsetOf(offset, windowStrides));
        } while (nextIndex(offset, window));
    });
    return {.region = "update_computation",
            .shape = shape,
            .starts = {site.operands.begin(), indices},
            .terms = {indices + 1, site.operands.end()},
            .walk = walkOfPairs(std::move(pairs))};
}

void boundScatter(BoundContext& context) {
    if (context.inputBound(context.outputCount())) return context.setUnbounded();  // An index is in doubt.
    boundFolding(context, planScatter);
}

/// The operands from `first` on are a slice's start.
void checkDynamicSlice(const InferContext& context, std::span<const Shape> shapes, std::size_t first,
                       const Shape& sizes) {
    requireCounts(context, first + shapes[0].size(), 1);
    requireShapes(shapes, first, shapes[0].size(), {}, "a start index");
    for (std::size_t k = first; k < shapes.size(); ++k) context.requireInteger(k);
    requireSliceFits(sizes, shapes[0]);
}

std::size_t dynamicStart(const KernelContext& context, std::size_t first, const Shape& sizes) {
    Shape start;
    for (std::size_t k = first; k < context.inputCount(); ++k) start.push_back(indicesOf(context.input(k))[0]);
    clampStart(start, sizes, context.input(0).shape());
    return offsetOf(start, stridesOf(context.input(0).shape()));
}

void inferDynamicSlice(InferContext& context) {
    const Shape sizes = context.intsAttributeOr("slice_sizes", {});
    if (const auto shapes = operandShapes(context)) checkDynamicSlice(context, *shapes, 1, sizes);
    setResult(context, 0, context.elementType(0), sizes);
}

void runDynamicSlice(KernelContext& context) {
    Tensor& result = context.output(0);
    BoxCopier(result.shape(), stridesOf(context.input(0).shape()), stridesOf(result.shape()))
        .copy(context.input(0), dynamicStart(context, 1, result.shape()), result, 0);
}

void inferDynamicUpdate(InferContext& context) {
    if (const auto shapes = operandShapes(context)) checkDynamicSlice(context, *shapes, 2, (*shapes)[1]);
    setResult(context, 0, context.commonElementType({0, 1}), context.type(0).fixedShape());
}

void runDynamicUpdate(KernelContext& context) {
    const Tensor& update = context.input(1);
    Tensor result = context.input(0).clone();
    BoxCopier(update.shape(), stridesOf(update.shape()), stridesOf(result.shape()))
        .copy(update, 0, result, dynamicStart(context, 2, update.shape()));
    context.setOutput(0, std::move(result));
}

}  // namespace

void registerIndexing(OpRegistry& ops) {
    addOp(ops, {.name = "gather",
                .category = OpCategory::Movement,
                .inputs = 2,
                .infer = inferGather,
                .kernel = runGather,
                .moves = {0}});
    addOp(ops, {.name = "scatter",
                .category = OpCategory::Reduction,
                .inputs = {3, kAnyNumber},
                .outputs = kOneOrMore,
                .infer = inferScatter,
                .kernel = [](KernelContext& context) { runFolding(context, planScatter); },
                .bound = boundScatter});
    addOp(ops, {.name = "dynamic_slice",
                .category = OpCategory::Movement,
                .inputs = kOneOrMore,
                .infer = inferDynamicSlice,
                .kernel = runDynamicSlice,
                .moves = {0}});
    addOp(ops, {.name = "dynamic_update_slice",
                .category = OpCategory::Movement,
                .inputs = {2, kAnyNumber},
                .infer = inferDynamicUpdate,
                .kernel = runDynamicUpdate,
                .moves = {0, 1}});
}

}  // namespace opscope::hlo_regions
