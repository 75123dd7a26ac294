// Ops that make a tensor from attributes, shapes or a few scalars.
#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/elementwise/inference.h>
#include <opscope/ops/movement/assembly.h>
#include <opscope/ops/movement/groups.h>
#include <opscope/ops/movement/lists.h>
#include <opscope/ops/scalars.h>

namespace opscope::movement {
namespace {

LazyTensor constantOf(const OpContext& context) {
    std::vector<LazyTensor> found;
    const auto take = [&](std::string_view name, FunctionRef<LazyTensor(const Attribute&)> convert) {
        if (const Attribute* attribute = context.findAttribute(name)) found.push_back(convert(*attribute));
    };
    const auto tensor = [](const Attribute& a) { return a.asTensor(); };
    take("value", tensor);
    take("sparse_value", tensor);
    take("value_float", [](const Attribute& a) { return Tensor::filled(ElementType::Float32, {}, a.asFloat()); });
    take("value_int", [](const Attribute& a) { return Tensor::fromInts(ElementType::Int64, {}, Ints{a.asInt()}); });
    take("value_string", [](const Attribute& a) { return Tensor::fromStrings({}, {a.asString()}); });
    take("value_floats", [](const Attribute& a) {
        return Tensor::fromDoubles(ElementType::Float32, {std::ssize(a.asFloats())}, a.asFloats());
    });
    take("value_ints",
         [](const Attribute& a) { return Tensor::fromInts(ElementType::Int64, {std::ssize(a.asInts())}, a.asInts()); });
    take("value_strings",
         [](const Attribute& a) { return Tensor::fromStrings({std::ssize(a.asStrings())}, a.asStrings()); });
    if (found.size() != 1) {
        fail(fmt::format("a constant needs one value, but this has {}", found.size()),
             "set exactly one attribute, such as 'value' or 'value_ints'");
    }
    return found.front();
}

void inferConstant(InferContext& context) {
    const LazyTensor value = constantOf(context);
    context.setOutputFact(0, {.type = Type::fixed(value.type(), value.shape()), .constant = value});
}

void runConstant(KernelContext& context) {
    context.setOutput(0, constantOf(context).load());
}

void inferConstantOfShape(InferContext& context) {
    const LazyTensor& value = context.attribute("value").asTensor();
    if (value.size() != 1) {
        fail(fmt::format("value has the shape {}", toString(std::span(value.shape()))), "give a tensor of one element");
    }
    const std::optional<Dims> shape = List{0, "shape"}.counts(context);
    context.setOutput(0, shape ? Type::tensor(value.type(), *shape) : Type::unranked(value.type()));
}

void runConstantOfShape(KernelContext& context) {
    const Shape shape = context.outputShape(0);
    context.setOutput(0, copyStrided(context.attribute("value").asTensor().load(), shape, Ints(shape.size())));
}

/// The part of a shape that the `start` and `end` attributes select.
template <class Sizes>
Sizes selectedSizes(const OpContext& context, const Sizes& sizes) {
    const std::int64_t rank = std::ssize(sizes);
    const auto clamped = [&](std::int64_t axis) {
        return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    const std::int64_t start = clamped(context.intAttribute("start"));
    const std::int64_t end = context.hasAttribute("end") ? clamped(context.intAttribute("end")) : rank;
    return Sizes(sizes.begin() + start, sizes.begin() + std::max(start, end));
}

void inferShape(InferContext& context) {
    context.elementType(0);
    context.setOutput(0, ElementType::Int64, {Dim()});
    Dims sizes = selectedSizes(context, context.dims(0));
    context.setOutput(0, ElementType::Int64, {Dim(std::ssize(sizes))});
    context.setElements(0, std::move(sizes));
}

void runShape(KernelContext& context) {
    context.output(0).write(0, selectedSizes(context, context.input(0).shape()));
}

void inferSize(InferContext& context) {
    context.elementType(0);
    context.setOutput(0, ElementType::Int64, {});
    context.setElements(0, {product(context.dims(0))});
}

void runSize(KernelContext& context) {
    context.output(0).setInt(0, static_cast<std::int64_t>(context.input(0).size()));
}

/// For results that errors in the operands' elements cannot reach.
void alwaysExact(BoundContext& /*context*/) {}

std::int64_t rangeLength(const Tensor& start, const Tensor& limit, const Tensor& delta) {
    double length = 0;
    if (isFloat(start.type())) {
        length = std::ceil((limit.get(0) - start.get(0)) / delta.get(0));
    } else {
        // The distance between two 64-bit integers always fits in an unsigned one.
        const bool rises = delta.get(0) > 0;
        const std::int64_t low = (rises ? start : limit).getInt(0);
        const std::int64_t high = (rises ? limit : start).getInt(0);
        const auto gap = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
        const auto step = static_cast<std::uint64_t>(delta.getInt(0));
        const bool ordered =
            isUnsigned(start.type()) ? static_cast<std::uint64_t>(low) < static_cast<std::uint64_t>(high) : low < high;
        const std::uint64_t steps = ordered ? (gap - 1) / (rises ? step : 0 - step) + 1 : 0;
        length = static_cast<double>(steps);
    }
    if (!(length <= static_cast<double>(limits::kElements))) {
        fail(fmt::format("the range from {} to {} in steps of {} does not fit in a tensor", formatElement(start, 0),
                         formatElement(limit, 0), formatElement(delta, 0)));
    }
    return static_cast<std::int64_t>(std::max(length, 0.0));
}

void inferRange(InferContext& context) {
    constexpr std::array<std::string_view, 3> kNames{"start", "limit", "delta"};
    const ElementType element = context.commonElementType(Operands::all());
    Dims scalars;
    for (const std::size_t k : {0, 1, 2}) {
        context.requireNumber(k);
        requireOneElement(context, k, kNames.at(k));
        const std::optional<Dims> elements =
            isInteger(element) ? context.elements(k) : elementwise::realSizes(context, k);
        scalars.push_back(elements ? elements->front() : Dim());
    }
    const Tensor delta = context.constant(2);
    if (delta && delta.get(0) == 0) fail("delta is 0, so the range has no end", "use a positive or negative step");

    Dim length;
    if (context.constant(0) && context.constant(1) && delta) {
        length = rangeLength(context.constant(0), context.constant(1), delta);
    } else if (scalars[2].isConstant()) {
        const bool rises = scalars[2].value() > 0;
        const Dim gap = rises ? scalars[1] - scalars[0] : scalars[0] - scalars[1];
        length = maxDim(ceilDiv(gap, rises ? scalars[2] : 0 - scalars[2]), 0);
    }
    context.setOutput(0, element, {length});

    // As in range(past, past + 1): few elements, though they are not numbers yet.
    if (scalars[0].isSymbolic() && length.isConstant() && length.value() <= std::int64_t{kMostTrackedElements}) {
        Dims elements;
        for (std::int64_t i = 0; i < length.value(); ++i) elements.push_back(scalars[0] + scalars[2] * i);
        context.setElements(0, std::move(elements));
    }
}

void runRange(KernelContext& context) {
    Tensor& y = context.output(0);
    if (isFloat(y.type())) {
        const double start = context.input(0).get(0);
        const double delta = context.input(2).get(0);
        for (std::size_t i = 0; i < y.size(); ++i) y.set(i, start + static_cast<double>(i) * delta);
        return;
    }
    const auto start = static_cast<std::uint64_t>(context.input(0).getInt(0));
    const auto delta = static_cast<std::uint64_t>(context.input(2).getInt(0));
    for (std::size_t i = 0; i < y.size(); ++i) y.setInt(i, static_cast<std::int64_t>(start + i * delta));
}

// Runtimes add the step again and again, so the roundings pile up, unless all the numbers are small and whole.
void boundRange(BoundContext& context) {
    const Tensor& y = context.output(0);
    const double unit = isFloat(y.type()) ? std::max(context.unit(), unitRoundoff(y.type())) : 0;
    if (unit == 0 && context.exact()) return;
    const auto errorOf = [&](std::size_t k) { return context.inputBound(k) ? context.inputBound(k).get(0) : 0; };
    const double start = context.input(0).get(0);
    const double delta = context.input(2).get(0);
    const bool whole = context.exact({0, 2}) && start == std::trunc(start) && delta == std::trunc(delta);

    Tensor bound(ElementType::Float64, y.shape());
    double error = errorOf(0);
    for (std::size_t i = 0; i < y.size(); ++i) {
        const double size = std::abs(start) + static_cast<double>(i) * std::abs(delta);
        if (i > 0) error += errorOf(2) + (whole && size * unit <= 1 ? 0 : 2 * unit * size);
        bound.set(i, error);
    }
    context.setUnroundedBound(0, std::move(bound));
}

/// A value whose size rounding may decide has an infinite bound on every element.
void boundSizes(BoundContext& context) {
    const std::span<const double> widths = context.inputBound(0).as<double>();
    if (!widths.empty() && std::all_of(widths.begin(), widths.end(), [](double width) { return std::isinf(width); }))
        context.setUnbounded();
}

}  // namespace

void registerSources(OpRegistry& ops) {
    ops.add({.name = "Constant",
             .category = OpCategory::Constant,
             .inputs = 0,
             .infer = inferConstant,
             .kernel = runConstant,
             .bound = alwaysExact});
    ops.add({.name = "ConstantOfShape",
             .since = 9,
             .category = OpCategory::Constant,
             .defaults = {{"value", Tensor(ElementType::Float32, {1})}},
             .infer = inferConstantOfShape,
             .kernel = runConstantOfShape,
             .bound = alwaysExact});
    ops.add({.name = "Shape",
             .category = OpCategory::Shape,
             .defaults = {{"start", 0}},
             .infer = inferShape,
             .kernel = runShape,
             .bound = boundSizes,
             .typeOnly = {0}});
    ops.add({.name = "Size",
             .category = OpCategory::Shape,
             .infer = inferSize,
             .kernel = runSize,
             .bound = boundSizes,
             .typeOnly = {0}});
    ops.add({.name = "Range",
             .since = 11,
             .category = OpCategory::Constant,
             .inputs = 3,
             .infer = inferRange,
             .kernel = runRange,
             .bound = boundRange});
}

}  // namespace opscope::movement
