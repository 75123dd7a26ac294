// Ops that go between real values and quantised ones.
#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/elementwise/inference.h>
#include <opscope/ops/expander.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/quantisation/grid.h>
#include <opscope/ops/quantisation/groups.h>

namespace opscope::quantisation {
namespace {

/// The type that an attribute names, where 0 leaves the choice to the operands.
ElementType typeAttributeOr(const OpContext& context, std::string_view name, ElementType fallback) {
    return context.intAttribute(name) == 0 ? fallback : context.elementTypeAttribute(name);
}

void checkScaleShape(InferContext& context) {
    const std::int64_t block = context.intAttribute("block_size");
    if (block < 0) fail(fmt::format("block_size is {}", block), "use a positive size, or 0 for no blocks");
    const Dims& scale = context.dims(1);
    if (mayBeSingle(scale)) return;
    Dims wanted = context.dims(0);
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), wanted.size());
    if (block == 0) {
        wanted = Dims{wanted[axis]};
    } else {
        wanted[axis] = floorDiv(wanted[axis] - 1, block) + 1;
    }
    if (!std::equal(scale.begin(), scale.end(), wanted.begin(), wanted.end(),
                    [](const Dim& a, const Dim& b) { return !provablyDifferent(a, b); })) {
        fail(fmt::format("a scale of shape {} does not fit axis {} of shape {} with block_size {}", toString(scale),
                         axis, toString(context.dims(0)), block),
             fmt::format("give one scale, or scales of shape {}", toString(wanted)));
    }
}

void checkGrid(InferContext& context) {
    context.requireNumber(0);
    context.requireNumber(1);
    checkScaleShape(context);
    if (!context.hasInput(2)) return;
    const Dims& scale = context.dims(1);
    const Dims& zero = context.dims(2);
    if (mayBeSingle(scale) && mayBeSingle(zero)) return;
    context.requireRank(2, scale.size(), scale.size());
    for (std::size_t axis = 0; axis < scale.size(); ++axis) {
        context.unify(scale[axis], zero[axis], "sizes of the scale and the zero point");
    }
}

/// A scale, a zero point or the bound of one, in a shape that broadcasts to `shape`, which is not empty.
Tensor spreadOver(const OpContext& context, const Tensor& parameter, const Shape& shape) {
    if (!parameter) return {};
    if (parameter.size() == 1) return parameter.reshaped({});
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), shape.size());
    const auto block = static_cast<std::size_t>(context.intAttribute("block_size"));
    if (block == 0) {
        Shape along(shape.size() - axis, 1);
        along[0] = shape[axis];
        return parameter.reshaped(std::move(along));
    }
    Tensor whole = Tensor::uninitialised(parameter.type(), shape);
    const std::size_t rowBytes = elementCount(std::span(shape).subspan(axis + 1)) * byteWidth(parameter.type());
    const auto length = static_cast<std::size_t>(shape[axis]);
    const auto blocks = static_cast<std::size_t>(parameter.shape()[axis]);
    const std::size_t rows = whole.byteSize() / rowBytes;
    for (std::size_t row = 0; row < rows; ++row) {
        const std::size_t source = row / length * blocks + row % length / block;
        std::memcpy(whole.mutableBytes().data() + row * rowBytes, parameter.bytes().data() + source * rowBytes,
                    rowBytes);
    }
    return whole;
}

Grid gridOf(const KernelContext& context) {
    const Shape& shape = context.input(0).shape();
    return {spreadOver(context, context.input(1), shape), spreadOver(context, context.input(2), shape)};
}

Grid gridOf(const BoundContext& context) {
    const Shape& shape = context.input(0).shape();
    const auto part = [&](std::size_t position) {
        return withBound(spreadOver(context, context.input(position), shape),
                         spreadOver(context, context.inputBound(position), shape));
    };
    return {part(1), part(2)};
}

// QuantizeLinear

/// The type in which the division is done. An integer or a bare exponent cannot hold a quotient.
ElementType precisionOf(const OpContext& context, ElementType scale) {
    const ElementType named = typeAttributeOr(context, "precision", scale);
    if (named == ElementType::Float8E8M0) return ElementType::Float32;
    return isFloat(named) ? named : ElementType::Float64;
}

void inferQuantise(InferContext& context) {
    const ElementType element =
        typeAttributeOr(context, "output_dtype", context.hasInput(2) ? context.elementType(2) : ElementType::UInt8);
    context.requireElementType(2, element);
    const bool fits = isInteger(element) ? bitWidth(element) <= 32 : isFloat(element) && bitWidth(element) <= 8;
    if (element != ElementType::Undefined && (!fits || element == ElementType::Float8E8M0)) {
        fail(fmt::format("{} is not a quantised type", toString(element)),
             "give the zero point or output_dtype a narrow integer, float8 or float4 type");
    }
    precisionOf(context, context.elementType(1));
    elementwise::inferSameShape(context, element);
    checkGrid(context);
}

void runQuantise(KernelContext& context) {
    quantise(context.input(0), gridOf(context), precisionOf(context, context.input(1).type()),
             context.intAttribute("saturate") != 0, context.output(0));
}

// A runtime may multiply by the scale's reciprocal, and may keep more precision than the node asks for.
void boundQuantise(BoundContext& context) {
    const double unit = std::max(context.unit(), unitRoundoff(precisionOf(context, context.input(1).type())));
    context.setUnroundedBound(0, quantisationBound(withBound(context.input(0), context.inputBound(0)), gridOf(context),
                                                   4 * unit, context.intAttribute("saturate") != 0, context.output(0)));
}

// DequantizeLinear

void inferDequantise(InferContext& context) {
    context.commonElementType({0, 2});
    const ElementType element = typeAttributeOr(context, "output_dtype", context.elementType(1));
    if (element != ElementType::Undefined && (!isFloat(element) || bitWidth(element) < 16)) {
        fail(fmt::format("the result would be {}", toString(element)),
             "set output_dtype to float32, float16 or bfloat16");
    }
    elementwise::inferSameShape(context, element);
    checkGrid(context);
}

void runDequantise(KernelContext& context) {
    dequantise(context.input(0), gridOf(context), context.output(0));
}

// Both factors may be rounded to the result's type before they are multiplied.
void boundDequantise(BoundContext& context) {
    const double unit = std::max(context.unit(), unitRoundoff(context.output(0).type()));
    context.setBound(
        0, dequantisationBound(withBound(context.input(0), context.inputBound(0)), gridOf(context), 2 * unit));
}

// DynamicQuantizeLinear

void expandDynamicQuantise(Expander& e) {
    const ValueId x = e.input(0);
    const ElementType element = e.elementType(x);
    if (!isFloat(element)) fail(fmt::format("operand 0 must be a float, but is {}", toString(element)), "use Cast");
    const ValueId nought = e.scalar(element, 0);
    const ValueId least = e.emit("Min", {e.emit("ReduceMin", {x}, {{"keepdims", 0}}), nought});
    const ValueId most = e.emit("Max", {e.emit("ReduceMax", {x}, {{"keepdims", 0}}), nought});
    const ValueId step = e.emit("Div", {e.emit("Sub", {most, least}), e.scalar(element, 255)});
    // The specification divides by zero if every element is 0. ONNX Runtime then takes a scale of 1.
    const ValueId scale = e.emit("Where", {e.emit("Equal", {most, least}), e.scalar(element, 1), step});
    const ValueId zero = e.emit("QuantizeLinear", {e.emit("Neg", {least}), scale});
    e.setOutput(0, e.emit("QuantizeLinear", {x, scale, zero}));
    e.setOutput(1, scale);
    e.setOutput(2, zero);
}

}  // namespace

void registerConversions(OpRegistry& ops) {
    ops.add({.name = "QuantizeLinear",
             .since = 10,
             .category = OpCategory::Quantisation,
             .inputs = {2, 3},
             .defaults = {{"axis", 1}, {"block_size", 0}, {"output_dtype", 0}, {"precision", 0}, {"saturate", 1}},
             .infer = inferQuantise,
             .kernel = runQuantise,
             .bound = boundQuantise});
    ops.add({.name = "DequantizeLinear",
             .since = 10,
             .category = OpCategory::Quantisation,
             .inputs = {2, 3},
             .defaults = {{"axis", 1}, {"block_size", 0}, {"output_dtype", 0}},
             .infer = inferDequantise,
             .kernel = runDequantise,
             .bound = boundDequantise});
    ops.add({.name = "DynamicQuantizeLinear",
             .since = 11,
             .category = OpCategory::Quantisation,
             .outputs = 3,
             .expand = expandDynamicQuantise});
}

}  // namespace opscope::quantisation
