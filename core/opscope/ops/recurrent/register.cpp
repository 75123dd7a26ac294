// RNN, GRU and LSTM, and ONNX Runtime's quantised LSTM: their operands and definitions.
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/families.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/recurrent/bytes.h>
#include <opscope/ops/recurrent/walk.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

using namespace recurrent;

struct QuantisedWeights {
    std::string_view name;
    std::size_t values;
    std::size_t scale;
    std::size_t zeroPoint;
};
constexpr QuantisedWeights kQuantisedW{"W", kW, 8, 9};
constexpr QuantisedWeights kQuantisedR{"R", kR, 10, 11};

void requireDims(InferContext& context, std::size_t position, std::string_view name, const Dims& expected) {
    if (!context.hasInput(position) || !context.ranked(position)) return;
    const Dims& dims = context.dims(position);
    const auto mayAgree = [](const Dim& a, const Dim& b) { return !provablyDifferent(a, b); };
    if (!std::equal(dims.begin(), dims.end(), expected.begin(), expected.end(), mayAgree)) {
        fail(fmt::format("{} must have the shape {}, but has {}", name, printable(toString(expected)),
                         printable(toString(dims))),
             "check it against hidden_size, direction and layout");
    }
    for (std::size_t axis = 0; axis < dims.size(); ++axis) context.unify(dims[axis], expected[axis], name);
}

/// Sets the results, and returns the shape of one value for each row of W. Transposed weights have their rows last.
Dims inferWalk(InferContext& context, ElementType element, bool transposed) {
    context.requireFloat(kX);
    context.requireInteger(kLengths);
    for (const Operand position : {kX, kW, kR}) context.requireRank(position, 3, 3);
    const Kind kind = kindOf(context);
    activationsOf(context, kind.activations, directionsOf(context));
    clipOf(context);

    const bool batchFirst = isBatchFirst(context);
    const Dim directions = static_cast<std::int64_t>(directionsOf(context));
    const Dims x = context.ranked(kX) ? context.dims(kX) : Dims(3);
    const Dim& steps = x[batchFirst ? 1 : 0];
    const Dim& batch = x[batchFirst ? 0 : 1];
    const Dim hidden = context.hasAttribute("hidden_size") ? context.intAttribute("hidden_size")
                                                           : context.dims(kR)[transposed ? 1 : 2];
    const Dim rows = hidden * static_cast<std::int64_t>(kind.gates);
    const Dims state = batchFirst ? Dims{batch, directions, hidden} : Dims{directions, batch, hidden};
    const auto weights = [&](const Dim& depth) {
        return transposed ? Dims{directions, depth, rows} : Dims{directions, rows, depth};
    };
    requireDims(context, kW, "W", weights(x[2]));
    requireDims(context, kR, "R", weights(hidden));
    requireDims(context, kBias, "B", {directions, rows * 2});
    requireDims(context, kLengths, "sequence_lens", {batch});
    requireDims(context, kInitialH, "initial_h", state);
    requireDims(context, kInitialC, "initial_c", state);
    requireDims(context, kPeepholes, "P", {directions, hidden * 3});
    context.setOutput(0, element,
                      batchFirst ? Dims{batch, steps, directions, hidden} : Dims{steps, directions, batch, hidden});
    context.setOutput(1, element, state);
    context.setOutput(2, element, state);
    return {directions, rows};
}

void inferRecurrent(InferContext& context) {
    inferWalk(context, context.commonElementType({kX, kW, kR, kBias, kInitialH, kInitialC, kPeepholes}), false);
}

void inferQuantisedLstm(InferContext& context) {
    if (isBatchFirst(context)) fail("layout is 1, which this op does not have", "transpose X to put time first");
    const ElementType element = context.commonElementType({kX, kBias, kInitialH, kInitialC, kPeepholes});
    const Dims perRow = inferWalk(context, element, true);
    for (const QuantisedWeights& operand : {kQuantisedW, kQuantisedR}) {
        if (!context.hasInput(operand.scale) || !context.hasInput(operand.zeroPoint))
            fail(fmt::format("{} lacks its scale or its zero point", operand.name), "quantise the model again");
        context.requireInteger(operand.values);
        context.requireFloat(operand.scale);
        context.requireInteger(operand.zeroPoint);
        const Dims expected = context.dims(operand.scale).size() == 1 ? Dims{perRow[0]} : perRow;
        requireDims(context, operand.scale, fmt::format("{}_scale", operand.name), expected);
        requireDims(context, operand.zeroPoint, fmt::format("{}_zero_point", operand.name), expected);
    }
}

std::array<Datum, kOperands> operandsOf(const KernelContext& context) {
    std::array<Datum, kOperands> operands;
    for (std::size_t position = 0; position < kOperands; ++position) operands[position] = context.input(position);
    return operands;
}

void writeResults(KernelContext& context, const std::array<Tensor, 3>& values) {
    for (std::size_t result = 0; result < values.size(); ++result) {
        if (context.wantsOutput(result)) context.output(result).write(0, values[result].as<double>());
    }
}

void runRecurrent(KernelContext& context) {
    writeResults(context, walk(context, operandsOf(context), 0));
}

void runQuantisedLstm(KernelContext& context) {
    std::array<Datum, kOperands> operands = operandsOf(context);
    operands[kX] = roundedSequence(context.input(kX), context.input(kLengths));
    for (const QuantisedWeights& weights : {kQuantisedW, kQuantisedR}) {
        operands[weights.values] =
            realWeights(context.input(weights.values), context.input(weights.scale), context.input(weights.zeroPoint));
    }
    writeResults(context, walk(context, std::move(operands), 0, roundToBytes));
}

/// Where the recurrence amplifies errors, the bound may grow over a long sequence until nothing can be judged.
void boundRecurrent(BoundContext& context) {
    if (!context.exact({kLengths})) return context.setUnbounded();
    std::array<Datum, kOperands> operands;
    for (std::size_t position = 0; position < kOperands; ++position) {
        operands[position] = context.input(position);
        operands[position].bound = context.inputBound(position);
    }
    const std::array<Tensor, 3> bounds = walk(context, std::move(operands), context.unit());
    for (std::size_t result = 0; result < bounds.size(); ++result) {
        if (context.output(result)) context.setBound(result, bounds[result]);
    }
}

/// Each step of each sequence meets every weight once.
double recurrentFlops(const CostContext& context) {
    const auto weights = elementCount(context.inputShape(kW)) + elementCount(context.inputShape(kR));
    const Shape& x = context.inputShape(kX);
    return 2 * static_cast<double>(weights) * static_cast<double>(x[0]) * static_cast<double>(x[1]);
}

OpDef recurrentOp(const char* name, int inputs, int outputs) {
    return {.name = name,
            .category = OpCategory::Recurrent,
            .inputs = {3, inputs},
            .outputs = {0, outputs},
            .defaults = {{"direction", "forward"}, {"layout", 0}},
            .infer = inferRecurrent,
            .kernel = runRecurrent,
            .bound = boundRecurrent,
            .flops = recurrentFlops};
}

}  // namespace

void registerRecurrentOps(OpRegistry& ops) {
    ops.add(recurrentOp("RNN", 6, 2));
    OpDef gru = recurrentOp("GRU", 6, 2);
    gru.defaults.set("linear_before_reset", 0);
    ops.add(std::move(gru));
    OpDef lstm = recurrentOp("LSTM", 8, 3);
    lstm.defaults.set("input_forget", 0);
    ops.add(lstm);

    lstm.domain = "com.microsoft";
    lstm.name = "DynamicQuantizeLSTM";
    lstm.inputs = {3, 12};
    lstm.infer = inferQuantisedLstm;
    lstm.kernel = runQuantisedLstm;
    // A rounding can move the state by a whole byte's step at each time, and a runtime may pick a range for each
    // thread.
    lstm.bound = nullptr;
    ops.add(std::move(lstm));
}

}  // namespace opscope
