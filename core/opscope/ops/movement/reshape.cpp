// Ops that give the same elements another shape.
#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/movement/groups.h>
#include <opscope/ops/movement/lists.h>

namespace opscope::movement {
namespace {

constexpr List kShape{1, "shape"};
constexpr List kAxes{1, "axes"};

void relabel(KernelContext& context) {
    context.setOutput(0, context.input(0).reshaped(context.outputShape(0)));
}

void checkTarget(const Dims& target, bool zeroCopies) {
    const auto open = std::count(target.begin(), target.end(), Dim(-1));
    const auto belowMinusOne = [](const Dim& size) { return size.isConstant() && size.value() < -1; };
    if (open > 1 || std::any_of(target.begin(), target.end(), belowMinusOne)) {
        fail(fmt::format("{} is not a shape", toString(target)), "one size may be -1, and no other may be negative");
    }
    if (open == 1 && !zeroCopies && std::count(target.begin(), target.end(), Dim(0)) > 0) {
        fail(fmt::format("the -1 in {} could stand for any size, as allowzero is set", toString(target)),
             "write that size out");
    }
}

void inferReshape(InferContext& context) {
    const ElementType element = context.elementType(0);
    const std::optional<Dims> target = kShape.sizes(context);
    if (!target) {
        context.setOutput(0, Type::unranked(element));
        return;
    }
    const bool zeroCopies = context.intAttribute("allowzero") == 0;
    checkTarget(*target, zeroCopies);

    // A copied size is left out of both sides, so that it cancels even if it is unknown or zero.
    const bool ranked = context.ranked(0);
    Dims dims = *target;
    Dims source = ranked ? context.dims(0) : Dims(std::max<std::size_t>(dims.size(), 1));
    Dim placed = 1;
    std::vector<std::size_t> open;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
        if (dims[axis].is(0) && zeroCopies) {
            if (axis >= source.size()) {
                fail(fmt::format("the 0 in {} copies axis {}, which {} lacks", toString(*target), axis,
                                 toString(source)),
                     "set allowzero to 1 for a size of zero");
            }
            dims[axis] = std::exchange(source[axis], 1);
        } else if (dims[axis].is(-1) || dims[axis].isUnknown()) {
            dims[axis] = Dim();
            open.push_back(axis);
        } else {
            placed = placed * dims[axis];
        }
    }
    if (ranked && open.size() == 1) dims[open[0]] = floorDiv(product(source), placed);

    if (ranked) {
        const Dim before = product(context.dims(0));
        const Dim after = product(dims);
        if (provablyDifferent(before, after)) {
            fail(fmt::format("the {} elements of shape {} do not fill the shape {}", toString(before),
                             toString(context.dims(0)), toString(*target)),
                 "make the two shapes' products equal");
        }
        if (toShape(context.dims(0)) && toShape(*target) && !after.isConstant()) {
            fail(fmt::format("the shape {} has more elements than a tensor can hold", toString(*target)));
        }
        context.unify(before, after, "element counts");
    }
    context.setOutput(0, element, std::move(dims));
}

void inferFlatten(InferContext& context) {
    context.setOutput(0, context.elementType(0), Dims(2));
    const std::span<const Dim> dims = context.dims(0);
    const std::int64_t axis = context.intAttribute("axis");
    const std::int64_t rank = std::ssize(dims);
    if (axis < -rank || axis > rank) {
        fail(fmt::format("axis {} does not split the shape {}", axis, toString(dims)),
             fmt::format("use an axis from {} to {}", -rank, rank));
    }
    const auto split = static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
    context.setOutput(0, context.elementType(0), {product(dims.first(split)), product(dims.subspan(split))});
}

/// The axes to drop. Nothing if they depend on sizes or operands that are not known yet.
std::optional<Ints> squeezedAxes(const InferContext& context) {
    if (kAxes.given(context)) {
        std::optional<Ints> axes = kAxes.ints(context);
        if (!axes || !axes->empty()) return axes;  // Runtimes read an empty list as none at all.
    }
    const std::optional<Shape> shape = toShape(context.dims(0));
    if (!shape) return std::nullopt;
    Ints axes = firstAxes(shape->size());
    std::erase_if(axes, [&](std::int64_t axis) { return (*shape)[static_cast<std::size_t>(axis)] != 1; });
    return axes;
}

/// Sets the result when only the number of axes that are added (1) or dropped (-1) may be known.
void setRankOnly(InferContext& context, int direction) {
    const std::optional<Dims> axes = kAxes.given(context) ? kAxes.sizes(context) : std::nullopt;
    const std::int64_t rank = axes ? std::ssize(context.dims(0)) + direction * std::ssize(*axes) : -1;
    const ElementType element = context.elementType(0);
    const bool known = rank >= 0 && !axes->empty();
    context.setOutput(0, known ? Type::tensor(element, Dims(static_cast<std::size_t>(rank))) : Type::unranked(element));
}

void inferSqueeze(InferContext& context) {
    const Dims& source = context.dims(0);
    const std::optional<Ints> listed = squeezedAxes(context);
    if (!listed) {
        setRankOnly(context, -1);
        return;
    }
    const std::vector<std::size_t> axes = checkedAxes(*listed, source.size());
    Dims dims;
    for (std::size_t axis = 0; axis < source.size(); ++axis) {
        if (std::find(axes.begin(), axes.end(), axis) == axes.end()) {
            dims.push_back(source[axis]);
        } else if (provablyDifferent(source[axis], 1)) {
            fail(fmt::format("axis {} of shape {} cannot be dropped", axis, toString(source)),
                 "list only axes of size 1");
        } else {
            context.unify(source[axis], 1, "sizes of a dropped axis");
        }
    }
    context.setOutput(0, context.elementType(0), std::move(dims));
}

void inferUnsqueeze(InferContext& context) {
    const std::optional<Ints> listed = kAxes.ints(context);
    if (!listed) {
        setRankOnly(context, 1);
        return;
    }
    Dims dims = context.dims(0);
    std::vector<std::size_t> axes = checkedAxes(*listed, dims.size() + listed->size());
    std::sort(axes.begin(), axes.end());
    for (const std::size_t axis : axes) dims.insert(dims.begin() + static_cast<std::ptrdiff_t>(axis), 1);
    context.setOutput(0, context.elementType(0), std::move(dims));
}

OpDef relabelling(const char* name, void (*infer)(InferContext&), Attributes defaults = {}) {
    return {.name = name,
            .category = OpCategory::Shape,
            .defaults = std::move(defaults),
            .infer = infer,
            .kernel = relabel,
            .moves = {0}};
}

}  // namespace

void registerReshapes(OpRegistry& ops) {
    addWithOperandsSince(ops, relabelling("Reshape", inferReshape, {{"allowzero", 0}}), 5, 2);
    addWithOperandsSince(ops, relabelling("Squeeze", inferSqueeze), 13, {1, 2});
    addWithOperandsSince(ops, relabelling("Unsqueeze", inferUnsqueeze), 13, 2);
    ops.add(relabelling("Flatten", inferFlatten, {{"axis", 1}}));
}

}  // namespace opscope::movement
