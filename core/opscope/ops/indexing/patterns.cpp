// Ops that place elements by a rule on their coordinates.
#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/expander.h>
#include <opscope/ops/indexing/common.h>
#include <opscope/ops/indexing/groups.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/movement/indices.h>
#include <opscope/ops/movement/lists.h>
#include <opscope/ops/scalars.h>

namespace opscope::indexing {
namespace {

constexpr int kOneHotCountsFromEnd = 11;
constexpr movement::List kWindow{1, "shape"};

void inferOneHot(InferContext& context) {
    context.requireNumber(0);
    const Dim depth = singleValue(context, 1, "the depth");
    if (depth.isConstant() && depth.value() < 0)
        fail(fmt::format("the depth is {}", depth.value()), "make it positive");
    if (context.ranked(2) && provablyDifferent(product(context.dims(2)), 2))
        fail(fmt::format("the values are {}", toString(context.type(2))), "give two: the off value and the on value");
    context.setOutput(0, Type::unranked(context.elementType(2)));
    Dims dims = context.dims(0);
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), dims.size() + 1);
    dims.insert(dims.begin() + static_cast<std::ptrdiff_t>(axis), depth);
    context.setOutput(0, context.elementType(2), std::move(dims));
}

void runOneHot(KernelContext& context) {
    const Tensor& values = context.input(2);
    const Shape shape = context.outputShape(0);
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), shape.size());
    const std::int64_t depth = shape[axis];
    const std::size_t inner = countOfAxes(shape, axis + 1, shape.size());
    const std::int64_t lowest = context.version() >= kOneHotCountsFromEnd ? -depth : 0;
    const Ints indices = movement::indicesOf(context.input(0));
    Assembly result(values.type(), shape);
    result.copy(0, values, 0, elementCount(shape), 0);
    for (std::size_t i = 0; i < indices.size(); ++i) {
        if (indices[i] < lowest || indices[i] >= depth) continue;
        const auto place = static_cast<std::size_t>((indices[i] + depth) % depth);
        result.copy((i / inner * static_cast<std::size_t>(depth) + place) * inner + i % inner, values, 1, 1);
    }
    context.setOutput(0, result.finish());
}

void inferTrilu(InferContext& context) {
    context.requireInteger(1);
    singleValue(context, 1, "k");
    context.requireRank(0, 2, kAnyNumber);
    context.setOutput(0, context.elementType(0), context.dims(0));
}

void runTrilu(KernelContext& context) {
    const Tensor& x = context.input(0);
    const std::int64_t height = x.shape()[x.rank() - 2];
    const std::int64_t width = x.shape().back();
    const std::int64_t k = context.hasInput(1) ? std::clamp(context.input(1).getInt(0), -height, width) : 0;
    const bool upper = context.intAttribute("upper") != 0;
    const Tensor zero(x.type(), {});
    Assembly result = copyOf(x);
    for (std::int64_t row = 0; row < static_cast<std::int64_t>(x.size()) / width; ++row) {
        const std::int64_t edge = std::clamp<std::int64_t>(row % height + k + (upper ? 0 : 1), 0, width);
        result.copy(static_cast<std::size_t>(row * width + (upper ? 0 : edge)), zero, 0,
                    static_cast<std::size_t>(upper ? edge : width - edge), 0);
    }
    context.setOutput(0, result.finish());
}

void inferEyeLike(InferContext& context) {
    context.requireRank(0, 2, 2);
    const ElementType element =
        context.hasAttribute("dtype") ? context.elementTypeAttribute("dtype") : context.elementType(0);
    if (element == ElementType::String || isComplex(element))
        fail(fmt::format("the result cannot be of type {}", toString(element)), "set dtype to a real type");
    context.setOutput(0, element, context.ranked(0) ? context.dims(0) : Dims(2));
}

void runEyeLike(KernelContext& context) {
    const Shape shape = context.outputShape(0);
    const std::int64_t k = std::clamp(context.intAttribute("k"), -shape[0], shape[1]);
    Tensor result(context.outputType(0).element, shape);
    for (std::int64_t row = std::max<std::int64_t>(0, -k); row < shape[0] && row + k < shape[1]; ++row)
        result.set(static_cast<std::size_t>(row * shape[1] + row + k), 1);
    context.setOutput(0, std::move(result));
}

std::int64_t blockSize(const OpContext& context) {
    const std::int64_t size = context.intAttribute("blocksize");
    if (size < 1 || size > INT32_MAX)
        fail(fmt::format("blocksize is {}", size), fmt::format("use one from 1 to {}", INT32_MAX));
    return size;
}

Dim dividedExactly(const Dim& size, std::int64_t divisor, std::string_view what) {
    if (size.isConstant() && size.value() % divisor != 0) {
        fail(fmt::format("the {}, {}, is not a multiple of {}", what, size.value(), divisor),
             "check blocksize, or pad the input");
    }
    return floorDiv(size, divisor);
}

Dims imageDims(const InferContext& context) {
    context.requireRank(0, 4, 4);
    return context.ranked(0) ? context.dims(0) : Dims(4);
}

/// Whether a block's elements lie side by side among the channels, rather than a whole depth apart.
bool blocksAreInner(const OpContext& context) {
    const std::string& mode = context.stringAttribute("mode");
    if (mode != "DCR" && mode != "CRD") fail(fmt::format("mode {} is not known", quote(mode)), "use DCR or CRD");
    return mode == "CRD";
}

void inferDepthToSpace(InferContext& context) {
    blocksAreInner(context);
    const std::int64_t block = blockSize(context);
    const Dims x = imageDims(context);
    context.setOutput(0, context.elementType(0),
                      {x[0], dividedExactly(x[1], block * block, "channel count"), x[2] * block, x[3] * block});
}

void inferSpaceToDepth(InferContext& context) {
    const std::int64_t block = blockSize(context);
    const Dims x = imageDims(context);
    context.setOutput(
        0, context.elementType(0),
        {x[0], x[1] * (block * block), dividedExactly(x[2], block, "height"), dividedExactly(x[3], block, "width")});
}

/// Views the operand in the shape `split`, and reads those axes in this order.
void transposeBlocks(KernelContext& context, const Shape& split, std::initializer_list<std::size_t> order) {
    const Ints splitStrides = stridesOf(split);
    Shape shape;
    Ints strides;
    for (const std::size_t axis : order) {
        shape.push_back(split[axis]);
        strides.push_back(splitStrides[axis]);
    }
    context.setOutput(0, copyStrided(context.input(0), shape, strides).reshaped(context.outputShape(0)));
}

void runDepthToSpace(KernelContext& context) {
    const Shape& x = context.input(0).shape();
    const std::int64_t block = blockSize(context);
    const std::int64_t depth = x[1] / (block * block);
    if (blocksAreInner(context))
        return transposeBlocks(context, {x[0], depth, block, block, x[2], x[3]}, {0, 1, 4, 2, 5, 3});
    transposeBlocks(context, {x[0], block, block, depth, x[2], x[3]}, {0, 3, 4, 1, 5, 2});
}

void runSpaceToDepth(KernelContext& context) {
    const Shape& x = context.input(0).shape();
    const std::int64_t block = blockSize(context);
    transposeBlocks(context, {x[0], x[1], x[2] / block, block, x[3] / block, block}, {0, 3, 5, 1, 2, 4});
}

void inferReverseSequence(InferContext& context) {
    const std::int64_t batch = context.intAttribute("batch_axis");
    const std::int64_t time = context.intAttribute("time_axis");
    if (std::min(batch, time) != 0 || std::max(batch, time) != 1)
        fail(fmt::format("batch_axis is {} and time_axis is {}", batch, time), "make one of them 0 and the other 1");
    context.requireRank(0, 2, kAnyNumber);
    context.requireInteger(1);
    context.requireRank(1, 1, 1);
    const Dims& dims = context.dims(0);
    context.setOutput(0, context.elementType(0), dims);
    context.unify(dims[static_cast<std::size_t>(batch)], context.dims(1)[0],
                  "the batch size and the number of lengths");
}

void runReverseSequence(KernelContext& context) {
    const Tensor& x = context.input(0);
    const auto time = static_cast<std::size_t>(context.intAttribute("time_axis"));
    const Ints strides = stridesOf(x.shape());
    const Ints lengths = context.input(1).toInts();
    Assembly result = copyOf(x);
    for (std::int64_t entry = 0; entry < std::ssize(lengths); ++entry) {
        const std::int64_t length = lengths[static_cast<std::size_t>(entry)];
        if (length < 0 || length > x.shape()[time]) {
            fail(fmt::format("sequence {} cannot have the length {}", entry, length),
                 fmt::format("the time axis allows 0 to {}", x.shape()[time]));
        }
        const auto at = [&](std::int64_t step) {
            return static_cast<std::size_t>(entry * strides[1 - time] + step * strides[time]);
        };
        for (std::int64_t step = 0; step < length; ++step)
            result.copy(at(step), x, at(length - 1 - step), static_cast<std::size_t>(strides[1]));
    }
    context.setOutput(0, result.finish());
}

Ints windowAxes(const OpContext& context, std::size_t rank) {
    return context.intsAttributeOr("axes", movement::firstAxes(rank));
}

void inferCenterCropPad(InferContext& context) {
    Dims dims = context.dims(0);
    const std::vector<std::size_t> axes = checkedAxes(windowAxes(context, dims.size()), dims.size());
    const Dims window = kWindow.counts(context).value_or(Dims(axes.size()));
    kWindow.requireLength(window.size(), axes.size(), "one size for each axis");
    for (std::size_t k = 0; k < axes.size(); ++k) dims[axes[k]] = window[k];
    context.setOutput(0, context.elementType(0), std::move(dims));
}

/// Negative padding crops. Halving towards zero leaves an odd element at the end, whether it is added or cut.
void expandCenterCropPad(Expander& e) {
    const ValueId x = e.input(0);
    const ValueId axes = e.ints(windowAxes(e, e.dims(x).size()));
    const ValueId window = e.emit("Cast", {e.input(1)}, {{"to", static_cast<int>(ElementType::Int64)}});
    const ValueId growth = e.emit("Sub", {window, e.emit("Gather", {e.emit("Shape", {x}), axes})});
    const ValueId before = e.emit("Div", {growth, e.scalar(ElementType::Int64, 2)});
    const ValueId pads = e.emit("Concat", {before, e.emit("Sub", {growth, before})}, {{"axis", 0}});
    e.setOutput(0, e.emit("Pad", {x, pads, ValueId(), axes}));
}

}  // namespace

void registerPatterns(OpRegistry& ops) {
    const auto add = [&](const char* name, int since, Arity inputs, void (*infer)(InferContext&),
                         void (*kernel)(KernelContext&), Attributes defaults, Operands moves = {0}) {
        ops.add({.name = name,
                 .since = since,
                 .category = OpCategory::Movement,
                 .inputs = inputs,
                 .defaults = std::move(defaults),
                 .infer = infer,
                 .kernel = kernel,
                 .moves = moves});
    };
    add("OneHot", 9, 3, inferOneHot, runOneHot, {{"axis", -1}}, {2});
    add("Trilu", 14, {1, 2}, inferTrilu, runTrilu, {{"upper", 1}});
    add("DepthToSpace", 1, 1, inferDepthToSpace, runDepthToSpace, {{"mode", "DCR"}});
    add("SpaceToDepth", 1, 1, inferSpaceToDepth, runSpaceToDepth, {});
    add("ReverseSequence", 10, 2, inferReverseSequence, runReverseSequence, {{"batch_axis", 1}, {"time_axis", 0}});
    ops.add({.name = "EyeLike",
             .since = 9,
             .category = OpCategory::Constant,
             .defaults = {{"k", 0}},
             .infer = inferEyeLike,
             .kernel = runEyeLike,
             .bound = boundExact,
             .typeOnly = {0}});
    ops.add({.name = "CenterCropPad",
             .since = 18,
             .category = OpCategory::Movement,
             .inputs = 2,
             .infer = inferCenterCropPad,
             .expand = expandCenterCropPad});
}

}  // namespace opscope::indexing
