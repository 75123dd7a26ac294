// The builder's typed methods, each of which spells one ONNX op.
#include <utility>

#include <opscope/builder/graph_builder.h>
#include <opscope/builder/recording.h>

namespace opscope {
namespace {

/// From this opset on, Softmax works along one axis, and Squeeze, Split and ReduceSum take their lists as operands.
constexpr int kOperandListsOpset = 13;

/// The same for the other reductions.
constexpr int kOperandAxesOpset = 18;

Tensor vectorOf(const Ints& values) {
    return Tensor::fromInts(ElementType::Int64, {static_cast<std::int64_t>(values.size())}, values);
}

Tensor unlessEmpty(const Ints& values) {
    return values.empty() ? Tensor() : vectorOf(values);
}

void setUnlessEmpty(Attributes& attributes, const char* name, const Ints& values) {
    if (!values.empty()) attributes.set(name, values);
}

template <class Options>
Attributes windowAttributes(const Options& options) {
    Attributes attributes;
    setUnlessEmpty(attributes, "strides", options.strides);
    setUnlessEmpty(attributes, "pads", options.pads);
    setUnlessEmpty(attributes, "dilations", options.dilations);
    return attributes;
}

Attributes attributesOf(const ConvOptions& options) {
    Attributes attributes = windowAttributes(options);
    if (options.group != 1) attributes.set("group", options.group);
    return attributes;
}

Attributes attributesOf(const PoolOptions& options) {
    Attributes attributes = windowAttributes(options);
    attributes.set("kernel_shape", options.kernel);
    if (options.ceilMode) attributes.set("ceil_mode", 1);
    return attributes;
}

Attributes attributesOf(const GemmOptions& options) {
    Attributes attributes;
    if (options.alpha != 1) attributes.set("alpha", options.alpha);
    if (options.beta != 1) attributes.set("beta", options.beta);
    if (options.transA) attributes.set("transA", 1);
    if (options.transB) attributes.set("transB", 1);
    return attributes;
}

OpCall since(int opset, OpCall call) {
    call.since = opset;
    return call;
}

OpCall withLiterals(std::string_view api, std::string_view op, ValueId x, std::vector<LiteralOperand> literals,
                    Attributes attributes = {}) {
    return since(kOperandListsOpset, {api, op, {x}, std::move(attributes), std::move(literals)});
}

OpCall reduction(const Recording& recording, std::string_view api, std::string_view op, ValueId x, const Ints& axes,
                 bool keepDims) {
    OpCall call{api, op, {x}, {{"keepdims", keepDims ? 1 : 0}}};
    if (recording.options().opset >= (op == "ReduceSum" ? kOperandListsOpset : kOperandAxesOpset)) {
        call.literals = {{"axes", unlessEmpty(axes)}};
    } else {
        setUnlessEmpty(call.attributes, "axes", axes);
    }
    return call;
}

}  // namespace

ValueId GraphBuilder::conv(ValueId x, ValueId weights, ValueId bias, const ConvOptions& options,
                           const DebugContext& context) {
    return recording_->add({"GraphBuilder::conv", "Conv", {x, weights, bias}, attributesOf(options)}, context);
}

ValueId GraphBuilder::convTranspose(ValueId x, ValueId weights, ValueId bias, const ConvOptions& options,
                                    const DebugContext& context) {
    return recording_->add({"GraphBuilder::convTranspose", "ConvTranspose", {x, weights, bias}, attributesOf(options)},
                           context);
}

ValueId GraphBuilder::maxPool(ValueId x, const PoolOptions& options, const DebugContext& context) {
    return recording_->add({"GraphBuilder::maxPool", "MaxPool", {x}, attributesOf(options)}, context);
}

ValueId GraphBuilder::averagePool(ValueId x, const PoolOptions& options, const DebugContext& context) {
    return recording_->add({"GraphBuilder::averagePool", "AveragePool", {x}, attributesOf(options)}, context);
}

ValueId GraphBuilder::globalAveragePool(ValueId x, const DebugContext& context) {
    return recording_->add({"GraphBuilder::globalAveragePool", "GlobalAveragePool", {x}}, context);
}

ValueId GraphBuilder::gemm(ValueId a, ValueId b, ValueId c, const GemmOptions& options, const DebugContext& context) {
    return recording_->add({"GraphBuilder::gemm", "Gemm", {a, b, c}, attributesOf(options)}, context);
}

ValueId GraphBuilder::matMul(ValueId a, ValueId b, const DebugContext& context) {
    return recording_->add({"GraphBuilder::matMul", "MatMul", {a, b}}, context);
}

ValueId GraphBuilder::batchNorm(ValueId x, ValueId scale, ValueId bias, ValueId mean, ValueId variance, float epsilon,
                                const DebugContext& context) {
    return recording_->add(
        {"GraphBuilder::batchNorm", "BatchNormalization", {x, scale, bias, mean, variance}, {{"epsilon", epsilon}}},
        context);
}

ValueId GraphBuilder::instanceNorm(ValueId x, ValueId scale, ValueId bias, float epsilon, const DebugContext& context) {
    return recording_->add(
        {"GraphBuilder::instanceNorm", "InstanceNormalization", {x, scale, bias}, {{"epsilon", epsilon}}}, context);
}

ValueId GraphBuilder::groupNorm(ValueId x, ValueId scale, ValueId bias, std::int64_t groups, float epsilon,
                                const DebugContext& context) {
    const Attributes attributes{{"num_groups", groups}, {"epsilon", epsilon}};
    return recording_->add(since(21, {"GraphBuilder::groupNorm", "GroupNormalization", {x, scale, bias}, attributes}),
                           context);
}

ValueId GraphBuilder::layerNorm(ValueId x, ValueId scale, ValueId bias, std::int64_t axis, float epsilon,
                                const DebugContext& context) {
    const Attributes attributes{{"axis", axis}, {"epsilon", epsilon}};
    return recording_->add(since(17, {"GraphBuilder::layerNorm", "LayerNormalization", {x, scale, bias}, attributes}),
                           context);
}

ValueId GraphBuilder::relu(ValueId x, const DebugContext& context) {
    return recording_->add({"GraphBuilder::relu", "Relu", {x}}, context);
}

ValueId GraphBuilder::leakyRelu(ValueId x, float alpha, const DebugContext& context) {
    return recording_->add({"GraphBuilder::leakyRelu", "LeakyRelu", {x}, {{"alpha", alpha}}}, context);
}

ValueId GraphBuilder::gelu(ValueId x, const DebugContext& context) {
    return recording_->add(since(20, {"GraphBuilder::gelu", "Gelu", {x}}), context);
}

ValueId GraphBuilder::hardSwish(ValueId x, const DebugContext& context) {
    return recording_->add(since(14, {"GraphBuilder::hardSwish", "HardSwish", {x}}), context);
}

ValueId GraphBuilder::sigmoid(ValueId x, const DebugContext& context) {
    return recording_->add({"GraphBuilder::sigmoid", "Sigmoid", {x}}, context);
}

ValueId GraphBuilder::tanh(ValueId x, const DebugContext& context) {
    return recording_->add({"GraphBuilder::tanh", "Tanh", {x}}, context);
}

ValueId GraphBuilder::clip(ValueId x, double low, double high, const DebugContext& context) {
    const ElementType element = type(x, context).element;
    if (element == ElementType::Undefined) {
        throw Error({.cause = "the limits of a clip take the operand's element type, which is unknown",
                     .place = toString(context.location()),
                     .remedy = "give the operand a type with declare()"});
    }
    // Inference refuses an operand that holds no numbers, whatever the limits' type.
    const ElementType limits = isFloat(element) || isInteger(element) ? element : ElementType::Float32;
    const auto limit = [&](double value) { return Tensor::filled(limits, {}, value); };
    return recording_->add(withLiterals("GraphBuilder::clip", "Clip", x, {{"min", limit(low)}, {"max", limit(high)}}),
                           context);
}

ValueId GraphBuilder::softmax(ValueId x, std::int64_t axis, const DebugContext& context) {
    return recording_->add(since(kOperandListsOpset, {"GraphBuilder::softmax", "Softmax", {x}, {{"axis", axis}}}),
                           context);
}

ValueId GraphBuilder::logSoftmax(ValueId x, std::int64_t axis, const DebugContext& context) {
    return recording_->add(since(kOperandListsOpset, {"GraphBuilder::logSoftmax", "LogSoftmax", {x}, {{"axis", axis}}}),
                           context);
}

ValueId GraphBuilder::add(ValueId a, ValueId b, const DebugContext& context) {
    return recording_->add({"GraphBuilder::add", "Add", {a, b}}, context);
}

ValueId GraphBuilder::sub(ValueId a, ValueId b, const DebugContext& context) {
    return recording_->add({"GraphBuilder::sub", "Sub", {a, b}}, context);
}

ValueId GraphBuilder::mul(ValueId a, ValueId b, const DebugContext& context) {
    return recording_->add({"GraphBuilder::mul", "Mul", {a, b}}, context);
}

ValueId GraphBuilder::div(ValueId a, ValueId b, const DebugContext& context) {
    return recording_->add({"GraphBuilder::div", "Div", {a, b}}, context);
}

ValueId GraphBuilder::pow(ValueId a, ValueId b, const DebugContext& context) {
    return recording_->add({"GraphBuilder::pow", "Pow", {a, b}}, context);
}

ValueId GraphBuilder::neg(ValueId x, const DebugContext& context) {
    return recording_->add({"GraphBuilder::neg", "Neg", {x}}, context);
}

ValueId GraphBuilder::abs(ValueId x, const DebugContext& context) {
    return recording_->add({"GraphBuilder::abs", "Abs", {x}}, context);
}

ValueId GraphBuilder::sqrt(ValueId x, const DebugContext& context) {
    return recording_->add({"GraphBuilder::sqrt", "Sqrt", {x}}, context);
}

ValueId GraphBuilder::exp(ValueId x, const DebugContext& context) {
    return recording_->add({"GraphBuilder::exp", "Exp", {x}}, context);
}

ValueId GraphBuilder::log(ValueId x, const DebugContext& context) {
    return recording_->add({"GraphBuilder::log", "Log", {x}}, context);
}

ValueId GraphBuilder::erf(ValueId x, const DebugContext& context) {
    return recording_->add({"GraphBuilder::erf", "Erf", {x}}, context);
}

ValueId GraphBuilder::equal(ValueId a, ValueId b, const DebugContext& context) {
    return recording_->add({"GraphBuilder::equal", "Equal", {a, b}}, context);
}

ValueId GraphBuilder::less(ValueId a, ValueId b, const DebugContext& context) {
    return recording_->add({"GraphBuilder::less", "Less", {a, b}}, context);
}

ValueId GraphBuilder::greater(ValueId a, ValueId b, const DebugContext& context) {
    return recording_->add({"GraphBuilder::greater", "Greater", {a, b}}, context);
}

ValueId GraphBuilder::where(ValueId condition, ValueId a, ValueId b, const DebugContext& context) {
    return recording_->add({"GraphBuilder::where", "Where", {condition, a, b}}, context);
}

ValueId GraphBuilder::cast(ValueId x, ElementType to, const DebugContext& context) {
    return recording_->add({"GraphBuilder::cast", "Cast", {x}, {{"to", static_cast<int>(to)}}}, context);
}

ValueId GraphBuilder::reduceSum(ValueId x, const Ints& axes, bool keepDims, const DebugContext& context) {
    return recording_->add(reduction(*recording_, "GraphBuilder::reduceSum", "ReduceSum", x, axes, keepDims), context);
}

ValueId GraphBuilder::reduceMean(ValueId x, const Ints& axes, bool keepDims, const DebugContext& context) {
    return recording_->add(reduction(*recording_, "GraphBuilder::reduceMean", "ReduceMean", x, axes, keepDims),
                           context);
}

ValueId GraphBuilder::reduceMax(ValueId x, const Ints& axes, bool keepDims, const DebugContext& context) {
    return recording_->add(reduction(*recording_, "GraphBuilder::reduceMax", "ReduceMax", x, axes, keepDims), context);
}

ValueId GraphBuilder::reduceMin(ValueId x, const Ints& axes, bool keepDims, const DebugContext& context) {
    return recording_->add(reduction(*recording_, "GraphBuilder::reduceMin", "ReduceMin", x, axes, keepDims), context);
}

ValueId GraphBuilder::argMax(ValueId x, std::int64_t axis, bool keepDims, const DebugContext& context) {
    return recording_->add({"GraphBuilder::argMax", "ArgMax", {x}, {{"axis", axis}, {"keepdims", keepDims ? 1 : 0}}},
                           context);
}

ValueId GraphBuilder::reshape(ValueId x, const Ints& shape, const DebugContext& context) {
    return recording_->add(withLiterals("GraphBuilder::reshape", "Reshape", x, {{"shape", vectorOf(shape)}}), context);
}

ValueId GraphBuilder::flatten(ValueId x, std::int64_t axis, const DebugContext& context) {
    return recording_->add({"GraphBuilder::flatten", "Flatten", {x}, {{"axis", axis}}}, context);
}

ValueId GraphBuilder::squeeze(ValueId x, const Ints& axes, const DebugContext& context) {
    return recording_->add(withLiterals("GraphBuilder::squeeze", "Squeeze", x, {{"axes", unlessEmpty(axes)}}), context);
}

ValueId GraphBuilder::unsqueeze(ValueId x, const Ints& axes, const DebugContext& context) {
    return recording_->add(withLiterals("GraphBuilder::unsqueeze", "Unsqueeze", x, {{"axes", vectorOf(axes)}}),
                           context);
}

ValueId GraphBuilder::transpose(ValueId x, const Ints& permutation, const DebugContext& context) {
    Attributes attributes;
    setUnlessEmpty(attributes, "perm", permutation);
    return recording_->add({"GraphBuilder::transpose", "Transpose", {x}, std::move(attributes)}, context);
}

ValueId GraphBuilder::concat(std::vector<ValueId> parts, std::int64_t axis, const DebugContext& context) {
    return recording_->add({"GraphBuilder::concat", "Concat", std::move(parts), {{"axis", axis}}}, context);
}

std::vector<ValueId> GraphBuilder::split(ValueId x, const Ints& sizes, std::int64_t axis, const DebugContext& context) {
    OpCall call = withLiterals("GraphBuilder::split", "Split", x, {{"split", vectorOf(sizes)}}, {{"axis", axis}});
    call.results = sizes.size();
    return recording_->addWithResults(std::move(call), context);
}

ValueId GraphBuilder::gather(ValueId x, ValueId indices, std::int64_t axis, const DebugContext& context) {
    return recording_->add({"GraphBuilder::gather", "Gather", {x, indices}, {{"axis", axis}}}, context);
}

ValueId GraphBuilder::slice(ValueId x, const Ints& starts, const Ints& ends, const Ints& axes, const Ints& steps,
                            const DebugContext& context) {
    std::vector<LiteralOperand> lists{{"starts", vectorOf(starts)},
                                      {"ends", vectorOf(ends)},
                                      {"axes", unlessEmpty(axes)},
                                      {"steps", unlessEmpty(steps)}};
    return recording_->add(withLiterals("GraphBuilder::slice", "Slice", x, std::move(lists)), context);
}

}  // namespace opscope
