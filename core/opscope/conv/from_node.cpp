#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <opscope/base/limits.h>
#include <opscope/conv/from_node.h>
#include <opscope/conv/from_onnx.h>
#include <opscope/eval/expansion.h>
#include <opscope/ir/describe.h>
#include <opscope/ops/registry.h>
#include <opscope/ops/stablehlo/convolution.h>
#include <opscope/ops/stablehlo/tensor_ops.h>

namespace opscope {
namespace {

/// `facts` are by value index.
Shape operandShape(const Node& node, const std::vector<Fact>& facts, std::size_t position) {
    if (position >= node.inputs.size() || !node.inputs[position]) fail(fmt::format("operand {} is missing", position));
    const Type& type = facts[node.inputs[position].index()].type;
    const std::optional<Shape> shape = type.fixedShape();
    if (!shape) {
        fail(fmt::format("the sizes of operand {} are not known: it is {}", position, toString(type)),
             "fix the inputs' sizes with --input-shapes or --dim");
    }
    return *shape;
}

conv::ConvParams onnxParams(const Node& node, const std::vector<Fact>& facts) {
    const auto ints = [&](const char* name) {
        const Attribute* found = node.attributes.find(name);
        return found != nullptr ? found->asInts() : Ints();
    };
    conv::OnnxConv onnx{.transposed = node.op == "ConvTranspose",
                        .input = operandShape(node, facts, 0),
                        .weights = operandShape(node, facts, node.op == "QLinearConv" ? 3 : 1),
                        .strides = ints("strides"),
                        .dilations = ints("dilations"),
                        .pads = ints("pads"),
                        .outputPadding = ints("output_padding"),
                        .outputShape = ints("output_shape")};
    if (const Attribute* group = node.attributes.find("group")) onnx.group = group->asInt();
    if (const Attribute* autoPad = node.attributes.find("auto_pad")) onnx.autoPad = autoPad->asString();
    conv::ConvParams params = conv::paramsOf(onnx, facts[node.inputs[0].index()].type.element);
    // QLinearConv rescales its sums only after the convolution.
    if (isInteger(params.inputType)) params.outputType = ElementType::Int32;
    return params;
}

conv::ConvParams hloParams(const Node& node, const std::vector<Fact>& facts) {
    const OpContext context(node, *OpRegistry::global().find(node));
    const Shape lhs = operandShape(node, facts, 0);
    const hlo_tensor::Convolution hlo(context, lhs, operandShape(node, facts, 1));
    conv::ConvParams params{.inputType = facts[node.inputs[0].index()].type.element,
                            .outputType = hlo_tensor::resultType(context).element,
                            .batchSize = hlo.batch,
                            .inputChannelsPerConvGroup = hlo.inputFeatures,
                            .outputChannelsPerConvGroup = hlo.outputFeatures,
                            .numConvGroups = hlo.groups};
    const auto positive = [](std::int64_t value) { return std::max<std::int64_t>(value, 0); };
    for (const hlo_tensor::ConvAxis& axis : hlo.axes) {
        if (axis.output() == 0) fail("the result is empty, as the padded input is shorter than the kernel");
        // Negative padding crops after the dilation, so it truncates the output and not the input.
        params.dims.push_back({.inputSize = axis.input,
                               .kernelSize = axis.kernel,
                               .input = {.dilation = axis.inputDilation,
                                         .paddingLower = positive(axis.low),
                                         .paddingUpper = positive(axis.high)},
                               .kernel = {.dilation = axis.kernelDilation, .flip = axis.reversed},
                               .output = {.truncationLower = positive(-axis.low),
                                          .truncationUpper = positive(-axis.high),
                                          .stride = axis.stride}});
    }
    conv::validate(params);
    return params;
}

struct Mapping {
    std::string_view domain;
    std::string_view op;
    conv::ConvParams (*params)(const Node&, const std::vector<Fact>&);
};

/// An op that expands into one of these needs no entry.
constexpr std::array kMappings{
    Mapping{"", "Conv", onnxParams},
    Mapping{"", "ConvTranspose", onnxParams},
    Mapping{"", "ConvInteger", onnxParams},
    Mapping{"", "QLinearConv", onnxParams},
    Mapping{"stablehlo", "convolution", hloParams},
};

const Mapping* mappingOf(const Node& node) {
    for (const Mapping& mapping : kMappings) {
        if (mapping.domain == node.domain && mapping.op == node.op) return &mapping;
    }
    return nullptr;
}

/// The one convolution among the nodes of an expansion.
NodeId onlyConvolution(const Graph& expanded) {
    std::vector<NodeId> found;
    for (const NodeId node : expanded.main().nodes) {
        if (isConvolution(expanded, node)) found.push_back(node);
    }
    if (found.size() != 1) fail(fmt::format("it expands into {} convolutions, not one", found.size()));
    return found.front();
}

conv::ConvParams paramsWithin(const Graph& graph, const std::vector<Fact>& facts, NodeId id, std::size_t depth) {
    const Node& node = graph[id];
    if (const Mapping* mapping = mappingOf(node)) return mapping->params(node, facts);
    if (depth == limits::kNesting) fail("its expansion does not end");
    std::vector<const Fact*> operands;
    operands.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) operands.push_back(input ? &facts[input.index()] : nullptr);
    const std::optional<Expansion> expansion = expandNode(graph, node, operands);
    if (!expansion) fail("the types of its operands are not known", "declare them in the model");
    return paramsWithin(expansion->graph, expansion->facts, onlyConvolution(expansion->graph), depth + 1);
}

}  // namespace

bool isConvolution(const Graph& graph, NodeId node) {
    if (mappingOf(graph[node]) != nullptr) return true;
    const OpDef* op = OpRegistry::global().find(graph[node]);
    return op != nullptr && op->category == OpCategory::Convolution && op->expand != nullptr;
}

conv::ConvParams convParamsOf(const Graph& graph, const GraphTypes& types, NodeId node) {
    for (const Diagnostic& error : types.errors) {
        if (error.node == node.index()) throw Error(error);
    }
    try {
        if (!isConvolution(graph, node))
            fail("the node is not a convolution", "`opscope conv MODEL` lists those that are");
        return paramsWithin(graph, types.facts, node, 0);
    } catch (const Error& error) {
        throw Error(atNode(error.diagnostic(), graph, node));
    }
}

}  // namespace opscope
