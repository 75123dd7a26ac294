// Ops that reorder, join, cut or repeat whole axes.
#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/movement/assembly.h>
#include <opscope/ops/movement/groups.h>
#include <opscope/ops/movement/lists.h>

namespace opscope::movement {
namespace {

constexpr List kSplit{1, "split"};
constexpr List kShape{1, "shape"};
constexpr List kRepeats{1, "repeats"};

/// `values`, which has an entry for each axis, in the order of the result's axes.
template <class Values>
Values permuted(const OpContext& context, const Values& values) {
    if (!context.hasAttribute("perm")) return Values(values.rbegin(), values.rend());
    const Ints& order = context.intsAttribute("perm");
    if (order.size() != values.size()) {
        fail(fmt::format("perm is {}, but the input has rank {}", toString(std::span(order)), values.size()),
             "list each axis once");
    }
    Values result;
    for (const std::size_t axis : checkedAxes(order, values.size())) result.push_back(values[axis]);
    return result;
}

void inferTranspose(InferContext& context) {
    const bool rankFromOrder = !context.ranked(0) && context.hasAttribute("perm");
    const Dims dims = rankFromOrder ? Dims(context.intsAttribute("perm").size()) : context.dims(0);
    context.setOutput(0, context.elementType(0), permuted(context, dims));
}

void runTranspose(KernelContext& context) {
    const Tensor& x = context.input(0);
    context.setOutput(0, copyStrided(x, context.outputShape(0), permuted(context, stridesOf(x.shape()))));
}

void inferConcat(InferContext& context) {
    const ElementType element = context.commonElementType(Operands::all());
    const std::int64_t listedAxis = context.intAttribute("axis");
    std::optional<Dims> dims;
    std::size_t axis = 0;
    Dim length = 0;
    for (std::size_t k = 0; k < context.inputCount(); ++k) {
        if (!context.hasInput(k)) fail(fmt::format("operand {} is omitted", k), "remove it from the node's inputs");
        if (!context.ranked(k)) {
            length = Dim();
            continue;
        }
        const Dims& part = context.dims(k);
        if (!dims) {
            dims = part;
            axis = checkedAxis(listedAxis, part.size());
        }
        bool fits = part.size() == dims->size();
        for (std::size_t other = 0; fits && other < part.size(); ++other) {
            if (other == axis) continue;
            fits = !provablyDifferent((*dims)[other], part[other]);
            if (fits) (*dims)[other] = context.unify((*dims)[other], part[other], "sizes off the joined axis");
        }
        if (!fits) {
            fail(fmt::format("operand {} has the shape {}, which cannot be joined to {} along axis {}", k,
                             toString(part), toString(*dims), axis),
                 "the operands must have one rank, and agree on every other axis");
        }
        length = length + part[axis];
    }
    if (dims) (*dims)[axis] = length;
    context.setOutput(0, dims ? Type::tensor(element, *dims) : Type::unranked(element));
}

void runConcat(KernelContext& context) {
    const Shape shape = context.outputShape(0);
    const std::size_t rows = countOfAxes(shape, 0, checkedAxis(context.intAttribute("axis"), shape.size()));
    const std::size_t rowLength = elementCount(shape) / rows;
    Assembly result(context.input(0).type(), shape);
    std::size_t offset = 0;
    for (std::size_t k = 0; k < context.inputCount(); ++k) {
        const Tensor& part = context.input(k);
        const std::size_t run = part.size() / rows;
        for (std::size_t row = 0; row < rows; ++row) result.copy(row * rowLength + offset, part, row * run, run);
        offset += run;
    }
    context.setOutput(0, result.finish());
}

/// Equal parts of `total`. Given num_outputs, the last may be smaller.
Dims equalParts(const OpContext& context, const Dim& total) {
    const auto count = static_cast<std::int64_t>(context.outputCount());
    const bool mayDiffer = context.hasAttribute("num_outputs");
    if (mayDiffer && context.intAttribute("num_outputs") != count) {
        fail(fmt::format("num_outputs is {}, but the node has {}", context.intAttribute("num_outputs"), count));
    }
    Dims parts(context.outputCount(), mayDiffer ? ceilDiv(total, count) : floorDiv(total, count));
    if (mayDiffer) parts.back() = total - parts.front() * (count - 1);
    if (total.isConstant() && (mayDiffer ? parts.back().value() < 0 : total.value() % count != 0)) {
        fail(fmt::format("an axis of size {} does not split into {} equal parts", total.value(), count),
             "give the parts' sizes in 'split'");
    }
    return parts;
}

void inferSplit(InferContext& context) {
    Dims dims = context.dims(0);
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), dims.size());
    const Dims parts = kSplit.given(context) ? kSplit.counts(context).value_or(Dims(context.outputCount()))
                                             : equalParts(context, dims[axis]);
    kSplit.requireLength(parts.size(), context.outputCount(), "one size for each result");
    Dim total = 0;
    for (const Dim& part : parts) total = total + part;
    if (provablyDifferent(total, dims[axis]) || (toShape(parts) && total.isUnknown())) {
        fail(fmt::format("the parts {} do not add up to the size of axis {} in {}", toString(parts), axis,
                         toString(dims)));
    }
    context.unify(total, dims[axis], "sizes of the axis and of its parts");
    for (std::size_t k = 0; k < parts.size(); ++k) {
        dims[axis] = parts[k];
        context.setOutput(k, context.elementType(0), dims);
    }
}

void runSplit(KernelContext& context) {
    const Tensor& x = context.input(0);
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), x.rank());
    const Ints strides = stridesOf(x.shape());
    std::int64_t start = 0;
    for (std::size_t k = 0; k < context.outputCount(); ++k) {
        const Shape shape = context.outputShape(k);
        if (context.wantsOutput(k)) context.setOutput(k, copyStrided(x, shape, strides, start * strides[axis]));
        start += shape[axis];
    }
}

void inferExpand(InferContext& context) {
    const ElementType element = context.elementType(0);
    const std::optional<Dims> shape = kShape.counts(context);
    context.setOutput(
        0, shape ? Type::tensor(element, context.broadcast(context.dims(0), *shape)) : Type::unranked(element));
}

void runExpand(KernelContext& context) {
    const Tensor& x = context.input(0);
    const Shape shape = context.outputShape(0);
    Ints strides = stridesOf(x.shape());
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
        if (x.shape()[axis] == 1) strides[axis] = 0;
    }
    strides.insert(strides.begin(), shape.size() - x.rank(), 0);
    context.setOutput(0, copyStrided(x, shape, strides));
}

void inferTile(InferContext& context) {
    Dims dims = context.dims(0);
    const Dims repeats = kRepeats.counts(context).value_or(Dims(dims.size()));
    kRepeats.requireLength(repeats.size(), dims.size(), "one count for each axis of the input");
    for (std::size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = dims[axis] * repeats[axis];
    context.setOutput(0, context.elementType(0), std::move(dims));
}

// Each axis is read as two: an outer one that repeats, and the original.
void runTile(KernelContext& context) {
    const Tensor& x = context.input(0);
    const Shape shape = context.outputShape(0);
    const Ints repeats = kRepeats.ints(context);
    const Ints sourceStrides = stridesOf(x.shape());
    Shape sizes;
    Ints strides;
    const auto addAxis = [&](std::int64_t size, std::int64_t stride) {
        if (size == 1) return;
        sizes.push_back(size);
        strides.push_back(stride);
    };
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
        addAxis(repeats[axis], 0);
        addAxis(x.shape()[axis], sourceStrides[axis]);
    }
    context.setOutput(0, copyStrided(x, sizes, strides).reshaped(shape));
}

}  // namespace

void registerRearrangements(OpRegistry& ops) {
    ops.add({.name = "Transpose",
             .category = OpCategory::Movement,
             .infer = inferTranspose,
             .kernel = runTranspose,
             .moves = {0}});
    ops.add({.name = "Concat",
             .since = 4,
             .category = OpCategory::Movement,
             .inputs = {1, kAnyNumber},
             .infer = inferConcat,
             .kernel = runConcat,
             .moves = Operands::all()});
    addWithOperandsSince(ops,
                         {.name = "Split",
                          .since = 2,
                          .category = OpCategory::Movement,
                          .outputs = {1, kAnyNumber},
                          .defaults = {{"axis", 0}},
                          .infer = inferSplit,
                          .kernel = runSplit,
                          .moves = {0}},
                         13, {1, 2});
    ops.add({.name = "Expand",
             .since = 8,
             .category = OpCategory::Movement,
             .inputs = 2,
             .infer = inferExpand,
             .kernel = runExpand,
             .moves = {0}});
    ops.add({.name = "Tile",
             .since = 6,
             .category = OpCategory::Movement,
             .inputs = 2,
             .infer = inferTile,
             .kernel = runTile,
             .moves = {0}});
}

}  // namespace opscope::movement
