// Batch, layer and instance normalisation, and softmax.
#include <algorithm>
#include <cmath>
#include <limits>

#include "rules.h"

namespace opscope::onednn {
namespace {

float epsilonOf(const Node& node) {
    return static_cast<float>(node.attribute("epsilon").floatOr(1e-5));
}

/// Whether every operand after the first is a vector with one entry per channel.
bool hasChannelOperands(const Node& node) {
    if (node.input(0).rank() < 2) return false;
    for (std::size_t i = 1; i < node.inputCount(); ++i) {
        if (dimsOf(node.input(i)) != Dims{node.input(0).shape()[1]}) return false;
    }
    return true;
}

bool acceptsBatchNorm(const Node& node) {
    // Before opset 7 the default is training.
    const bool training = node.attribute("training_mode").intOr(0) != 0 || node.attribute("is_test").intOr(1) == 0;
    return node.inputCount() == 5 && !training && hasChannelOperands(node);
}

void lowerBatchNorm(Lowering& lowering, const Node& node) {
    const Dims dims = dimsOf(node.output());
    const bool last = hasOrder(lowering.operand(node.input(0)), channelsLast(dims.size()));
    const auto orderFor = last ? channelsLast : plainOrder;
    const View x = lowering.operand(node.input(0), orderFor(dims.size()));
    const View y = lowering.temporary(dims, orderFor(dims.size()));
    const Layout data = layoutOf({dims[0], dims[1], product(dims, 2, dims.size()), 1}, orderFor(4));
    const Operation norm = primitiveOperation(describeBatchNorm(data, epsilonOf(node)),
                                              {{DNNL_ARG_SRC, x},
                                               {DNNL_ARG_SCALE, lowering.operand(node.input(1))},
                                               {DNNL_ARG_SHIFT, lowering.operand(node.input(2))},
                                               {DNNL_ARG_MEAN, lowering.operand(node.input(3))},
                                               {DNNL_ARG_VARIANCE, lowering.operand(node.input(4))},
                                               {DNNL_ARG_DST, y}});
    lowering.emit("batch_norm", {&node}, {norm}, y);
    lowering.plan().addFiniteCheck(y);
}

/// Normalises over the axes from `axis` on, then applies `scale` and `shift`, which broadcast to the whole tensor.
void emitRowNorm(Lowering& lowering, const Node& node, std::size_t axis, const View& scale,
                 const std::optional<View>& shift) {
    const View x = lowering.plainOperand(node.input(0));
    const View y = lowering.temporary(x.dims, plainOrder(x.rank()));
    const std::int64_t width = product(x.dims, axis, x.rank());
    const auto isOneRow = [&](const View& view) {
        View row = y;
        std::fill_n(row.strides.begin(), axis, 0);
        return sameLayout(broadcast(view, x.dims), row);
    };
    const bool inPrimitive = isOneRow(scale) && (!shift || isOneRow(*shift));

    std::vector<Argument> arguments{{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}};
    if (inPrimitive) arguments.push_back({DNNL_ARG_SCALE, scale});
    if (inPrimitive && shift) arguments.push_back({DNNL_ARG_SHIFT, *shift});
    const Layout data = plainLayout({x.count() / width, width});
    std::vector<Operation> operations{
        primitiveOperation(describeLayerNorm(data, epsilonOf(node), inPrimitive, inPrimitive && shift), arguments)};
    if (!inPrimitive) operations.push_back(loopOperation(y, y, scale, rowOf(std::multiplies<>())));
    if (!inPrimitive && shift) operations.push_back(loopOperation(y, y, *shift, rowOf(std::plus<>())));
    lowering.emit("layer_norm", {&node}, std::move(operations), y);
    if (epsilonOf(node) <= 0) lowering.plan().addFiniteCheck(y);
}

std::optional<std::size_t> axisOf(const Node& node) {
    const bool before13 = node.op() != "LayerNormalization" && node.version() < 13;
    return axisIn(node.attribute("axis").intOr(before13 ? 1 : -1), node.input(0).rank());
}

bool acceptsLayerNorm(const Node& node) {
    const std::size_t rank = node.input(0).rank();
    return axisOf(node) && node.input(1) && node.input(1).rank() <= rank && node.input(2).rank() <= rank &&
           node.attribute("stash_type").intOr(OPSCOPE_FLOAT32) == OPSCOPE_FLOAT32;
}

void lowerLayerNorm(Lowering& lowering, const Node& node) {
    const View scale = lowering.plainOperand(node.input(1));
    std::optional<View> shift;
    if (node.input(2)) shift = lowering.plainOperand(node.input(2));
    emitRowNorm(lowering, node, *axisOf(node), scale, shift);
}

void lowerInstanceNorm(Lowering& lowering, const Node& node) {
    Dims channels(node.output().rank() - 1, 1);
    channels.front() = node.output().shape()[1];
    const View scale = lowering.reshapedOperand(node.input(1), channels);
    emitRowNorm(lowering, node, 2, scale, lowering.reshapedOperand(node.input(2), channels));
}

using RowFunction = void (*)(std::span<const float> x, std::span<float> y);

Operation rowsOperation(const View& x, const View& y, std::int64_t width, RowFunction function) {
    const auto run = [=, count = x.count(), size = static_cast<std::size_t>(width)](Frame& frame) {
#pragma omp parallel for if (count > kParallelGrain)
        for (std::int64_t first = 0; first < count; first += width) {
            function({frame.at(x) + first, size}, {frame.at(y) + first, size});
        }
    };
    return {"loop", {x.buffer, y.buffer}, run};
}

/// One NaN in the sum spoils the whole row, but oneDNN leaves zeros beside it.
void spreadNan(std::span<const float> x, std::span<float> y) {
    const auto spoils = [](float element) { return !(element < std::numeric_limits<float>::infinity()); };
    if (!allFinite(y) || (!allFinite(x) && std::any_of(x.begin(), x.end(), spoils))) {
        std::fill(y.begin(), y.end(), std::numeric_limits<float>::quiet_NaN());
    }
}

/// oneDNN's logarithm is off by 1.4e-6 near 1, which is all of the result for a confident class.
void logSoftmax(std::span<const float> x, std::span<float> y) {
    const float peak = *std::max_element(x.begin(), x.end());
    double sum = 0;
    for (const float element : x) sum += std::exp(element - peak);
    const auto logarithm = static_cast<float>(std::log(sum));
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = x[i] - peak - logarithm;
}

void lowerSoftmax(Lowering& lowering, const Node& node) {
    const Dims dims = dimsOf(node.output());
    const std::size_t axis = *axisOf(node);
    // Before opset 13, the axis and all that follow it form one row.
    const bool flattens = node.version() < 13;
    const std::int64_t width = flattens ? product(dims, axis, dims.size()) : dims[axis];
    Order order = flattens ? plainOrder(dims.size()) : orderOf(lowering.operand(node.input(0)));
    if (!flattens) std::stable_partition(order.begin(), order.end(), [&](std::size_t other) { return other != axis; });

    const View x = lowering.operand(node.input(0), order);
    const View y = lowering.temporary(dims, order);
    if (node.op() == "LogSoftmax")
        return lowering.emit("log_softmax", {&node}, {rowsOperation(x, y, width, logSoftmax)}, y);
    const Operation softmax = primitiveOperation(describeSoftmax(plainLayout({x.count() / width, width}), 1),
                                                 {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}});
    lowering.emit("softmax", {&node}, {guardedOperation(softmax, {softmax, rowsOperation(x, y, width, spreadNan)})}, y);
}

}  // namespace

void addNormRules(Rules& rules) {
    rules["BatchNormalization"] = {lowerBatchNorm, acceptsBatchNorm};
    rules["LayerNormalization"] = {lowerLayerNorm, acceptsLayerNorm};
    rules["InstanceNormalization"] = {lowerInstanceNorm, hasChannelOperands};
    rules["Softmax"] = rules["LogSoftmax"] = {lowerSoftmax, [](const Node& node) { return axisOf(node).has_value(); }};
}

}  // namespace opscope::onednn
