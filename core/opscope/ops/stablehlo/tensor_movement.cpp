// Ops that make tensors, or rearrange their elements by fixed rules.
#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/stablehlo/tensor_ops.h>
#include <opscope/ops/steps.h>

namespace opscope::hlo_tensor {
namespace {

void inferLiteral(InferContext& context) {
    const LazyTensor& value = context.attribute("value").asTensor();
    Fact fact{.type = Type::fixed(value.type(), value.shape()), .constant = value};
    checkResult(context, fact.type);
    context.setOutputFact(0, std::move(fact));
}

void runLiteral(KernelContext& context) {
    context.setOutput(0, context.attribute("value").asTensor().load());
}

/// Stretches `x` to `shape`, whose axis `axes[k]` is its axis k.
ValueId broadcastInto(Expander& e, ValueId x, const Ints& axes, const Shape& shape) {
    const Shape from = shapeOf(e, x);
    Shape aligned(shape.size(), 1);
    for (std::size_t k = 0; k < axes.size(); ++k) {
        if (from[k] != 1 && from[k] != shape[axes[k]]) {
            fail(fmt::format("axis {} of {} cannot become axis {} of {}", k, toString(from), axes[k], toString(shape)),
                 "only an axis of size 1 can be stretched");
        }
        aligned[axes[k]] = from[k];
    }
    Ints order(axes.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](std::int64_t a, std::int64_t b) { return axes[a] < axes[b]; });
    // Expand aligns the last axes by itself.
    const bool trailing = axes.empty() || axes[order.front()] == std::ssize(shape) - std::ssize(axes);
    x = steps::transposed(e, x, order);
    if (!trailing || aligned == shape) x = reshaped(e, x, aligned);
    return aligned == shape ? x : e.emit("Expand", {x, e.ints(shape)});
}

void expandIota(Expander& e) {
    const Shape shape = resultShape(e);
    const std::int64_t axis = e.intAttribute("iota_dimension");
    requireAxes({axis}, shape.size(), "iota_dimension");
    const auto number = [&](std::int64_t value) { return e.scalar(ElementType::Int64, static_cast<double>(value)); };
    const ValueId counts = e.emit("Range", {number(0), number(shape[axis]), number(1)});
    finish(e, broadcastInto(e, converted(e, counts, resultType(e).element), {axis}, shape));
}

void expandBroadcastInDim(Expander& e) {
    const Shape shape = resultShape(e);
    const Ints axes = listPerAxis(e, "broadcast_dimensions", e.dims(e.input(0)).size(), 0);
    requireAxes(axes, shape.size(), "broadcast_dimensions");
    finish(e, broadcastInto(e, e.input(0), axes, shape));
}

void expandBroadcast(Expander& e) {
    const Shape shape = steps::joined(e.intsAttribute("broadcast_sizes"), shapeOf(e, e.input(0)));
    elementCount(shape);
    finish(e, e.emit("Expand", {e.input(0), e.ints(shape)}));
}

void expandReshape(Expander& e) {
    finish(e, reshaped(e, e.input(0), resultShape(e)));
}

void expandTranspose(Expander& e) {
    const Ints order = listPerAxis(e, "permutation", e.dims(e.input(0)).size(), 0);
    requireAxes(order, order.size(), "permutation");
    finish(e, steps::transposed(e, e.input(0), order));
}

void expandReverse(Expander& e) {
    const Ints& axes = e.intsAttribute("dimensions");
    requireAxes(axes, e.dims(e.input(0)).size(), "dimensions");
    finish(e, reversed(e, e.input(0), axes));
}

void expandSlice(Expander& e) {
    const Dims& dims = e.dims(e.input(0));
    const Ints starts = listPerAxis(e, "start_indices", dims.size(), 0);
    const Ints ends = listPerAxis(e, "limit_indices", dims.size(), 0);
    const Ints strides = listPerAxis(e, "strides", dims.size(), 1, 1);
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
        if (starts[axis] > ends[axis] || (dims[axis].isConstant() && ends[axis] > dims[axis].value())) {
            fail(fmt::format("{}:{} is no slice of axis {} of {}", starts[axis], ends[axis], axis, toString(dims)));
        }
    }
    if (dims.empty()) return finish(e, e.input(0));
    Ints axes(dims.size());
    std::iota(axes.begin(), axes.end(), 0);
    finish(e, e.emit("Slice", {e.input(0), e.ints(starts), e.ints(ends), e.ints(axes), e.ints(strides)}));
}

void expandConcatenate(Expander& e) {
    const std::int64_t axis = e.intAttribute("dimension");
    requireAxes({axis}, e.dims(e.input(0)).size(), "dimension");
    std::vector<ValueId> parts(e.inputCount());
    for (std::size_t k = 0; k < parts.size(); ++k) parts[k] = e.input(k);
    finish(e, e.emit("Concat", std::move(parts), {{"axis", axis}}));
}

void expandPad(Expander& e) {
    requireAlike(e.fact(e.input(1)).type, Type::tensor(e.elementType(e.input(0)), {}));
    const std::size_t rank = e.dims(e.input(0)).size();
    const Ints low = listPerAxis(e, "edge_padding_low", rank, -limits::kElements);
    const Ints high = listPerAxis(e, "edge_padding_high", rank, -limits::kElements);
    finish(e, padded(e, e.input(0), e.input(1), low, high, listPerAxis(e, "interior_padding", rank, 0, 0)));
}

void expandTopK(Expander& e) {
    const std::vector<ValueId> top = e.emitMany("TopK", {e.input(0), e.ints({e.intAttribute("k")})}, {}, 2);
    finish(e, top[0]);
    finish(e, converted(e, top[1], ElementType::Int32), 1);
}

// Any target has the types that it declares, though few can run.
void inferCustomCall(InferContext& context) {
    for (std::size_t k = 0; k < context.outputCount(); ++k) context.setOutput(k, resultType(context, k));
}

void expandCustomCall(Expander& e) {
    const std::string& target = e.stringAttribute("call_target_name");
    if (target != "Sharding") {
        fail(fmt::format("the custom call {} has no reference implementation", quote(target)),
             "its code is outside the program; of such calls only Sharding runs");
    }
    if (e.inputCount() != 1 || e.outputCount() != 1) fail("Sharding takes one operand and gives one result");
    finish(e, e.input(0));
}

}  // namespace

void registerMovement(OpRegistry& ops) {
    for (const char* name : {"constant", "chlo.constant"}) {
        define(ops, {.name = name,
                     .category = OpCategory::Constant,
                     .inputs = 0,
                     .infer = inferLiteral,
                     .kernel = runLiteral,
                     .bound = boundExact});
    }
    const auto add = [&](const char* name, OpCategory category, Arity operands, void (*expand)(Expander&)) {
        define(ops, {.name = name, .category = category, .inputs = operands, .expand = expand});
    };
    add("iota", OpCategory::Constant, 0, expandIota);
    add("broadcast_in_dim", OpCategory::Movement, 1, expandBroadcastInDim);
    add("broadcast", OpCategory::Movement, 1, expandBroadcast);
    add("reshape", OpCategory::Shape, 1, expandReshape);
    add("transpose", OpCategory::Movement, 1, expandTranspose);
    add("reverse", OpCategory::Movement, 1, expandReverse);
    add("slice", OpCategory::Movement, 1, expandSlice);
    add("concatenate", OpCategory::Movement, {1, kAnyNumber}, expandConcatenate);
    add("pad", OpCategory::Movement, 2, expandPad);
    define(ops, {.name = "chlo.top_k", .category = OpCategory::Reduction, .outputs = 2, .expand = expandTopK});
    define(ops, {.name = "custom_call",
                 .inputs = {0, kAnyNumber},
                 .outputs = {0, kAnyNumber},
                 .infer = inferCustomCall,
                 .expand = expandCustomCall});
}

}  // namespace opscope::hlo_tensor
