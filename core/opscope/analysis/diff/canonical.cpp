#include <algorithm>
#include <bit>

#include <opscope/analysis/diff/canonical.h>
#include <opscope/base/hash.h>
#include <opscope/base/words.h>
#include <opscope/eval/inference.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

std::uint64_t hashTypeAndShape(const LazyTensor& tensor) {
    return hashBytes(std::as_bytes(std::span(tensor.shape())), static_cast<std::uint64_t>(tensor.type()));
}

LazyTensor tensorOf(const Attribute& value) {
    switch (value.kind()) {
    case AttributeKind::Tensor:
        return value.asTensor();
    case AttributeKind::Float:
        return Tensor::filled(ElementType::Float32, {}, value.asFloat());
    case AttributeKind::Int:
        return Tensor::fromInts(ElementType::Int64, {}, Ints{value.asInt()});
    case AttributeKind::String:
        return Tensor::fromStrings({}, {value.asString()});
    case AttributeKind::Floats:
        return Tensor::fromDoubles(ElementType::Float32, {std::ssize(value.asFloats())}, value.asFloats());
    case AttributeKind::Ints:
        return Tensor::fromInts(ElementType::Int64, {std::ssize(value.asInts())}, value.asInts());
    case AttributeKind::Strings:
        return Tensor::fromStrings({std::ssize(value.asStrings())}, value.asStrings());
    default:
        return {};
    }
}

bool holdsSubgraph(const Attribute& attribute) {
    if (attribute.kind() != AttributeKind::List) return attribute.kind() == AttributeKind::Block;
    return std::any_of(attribute.asList().begin(), attribute.asList().end(), holdsSubgraph);
}

/// The position of a convolution's weight among its operands.
std::optional<std::size_t> kernelOperand(const Node& node) {
    if (node.op == "QLinearConv") return 3;
    if (isOneOf(node.op, {"Conv", "ConvTranspose", "ConvInteger", "DeformConv", "FusedConv"})) return 1;
    return std::nullopt;
}

/// A kernel_shape only repeats the weight's shape, unless the model is broken.
bool repeatsKernel(const Graph& graph, const Node& node, const Ints& sizes) {
    const std::optional<std::size_t> position = kernelOperand(node);
    if (!position || *position >= node.inputs.size()) return false;
    const LazyTensor kernel = weightBehind(graph, node.inputs[*position]);
    if (!kernel) return true;
    return kernel.shape().size() == sizes.size() + 2 &&
           std::equal(sizes.begin(), sizes.end(), kernel.shape().begin() + 2);
}

/// Whether a list says what its absence would.
bool isImplied(const Graph& graph, const Node& node, const NamedAttribute& attribute) {
    if (attribute.value.kind() != AttributeKind::Ints) return false;
    const Ints& list = attribute.value.asInts();
    if (node.op == "Transpose" && attribute.name == "perm") {
        std::int64_t expected = std::ssize(list);
        return std::all_of(list.begin(), list.end(), [&](std::int64_t axis) { return axis == --expected; });
    }
    if (!kernelOperand(node) && !isOneOf(node.op, {"MaxPool", "AveragePool", "LpPool", "MaxUnpool", "Col2Im"})) {
        return false;
    }
    if (attribute.name == "kernel_shape") return repeatsKernel(graph, node, list);
    if (isOneOf(attribute.name, {"strides", "dilations"})) {
        return std::count(list.begin(), list.end(), 1) == std::ssize(list);
    }
    return isOneOf(attribute.name, {"pads", "output_padding"}) &&
           std::count(list.begin(), list.end(), 0) == std::ssize(list);
}

void countAxesFromFront(const Node& node, const GraphTypes& types, NamedAttribute& attribute) {
    const bool single = attribute.name == "axis" && attribute.value.kind() == AttributeKind::Int;
    if (!single && (attribute.name != "axes" || attribute.value.kind() != AttributeKind::Ints)) return;
    Ints axes = axesFromFront(node, types, single ? Ints{attribute.value.asInt()} : attribute.value.asInts());
    attribute.value = single ? Attribute(axes.front()) : Attribute(std::move(axes));
}

std::vector<NamedAttribute> canonicalList(const Graph& graph, const Node& node, const GraphTypes* types) {
    const OpDef* definition = OpRegistry::global().find(node);
    const Function* function = graph.functions.empty() ? nullptr : graph.calledFunction(node);
    const bool builtIn = definition != nullptr && function == nullptr;

    std::vector<NamedAttribute> list;
    for (const NamedAttribute& own : node.attributes) {
        if (own.value.kind() == AttributeKind::None || holdsSubgraph(own.value)) continue;
        if (!builtIn || !isImplied(graph, node, own)) list.push_back(own);
    }
    if (definition != nullptr || function != nullptr) {
        for (const NamedAttribute& fallback : builtIn ? definition->defaults : function->parameters) {
            const Attribute* own = node.attributes.find(fallback.name);
            if (own != nullptr && own->kind() != AttributeKind::None) continue;
            if (fallback.value.kind() != AttributeKind::None) list.push_back(fallback);
        }
    }
    if (builtIn && types != nullptr) {
        for (NamedAttribute& attribute : list) countAxesFromFront(node, *types, attribute);
    }
    std::sort(list.begin(), list.end(), [](const auto& x, const auto& y) { return x.name < y.name; });
    return list;
}

std::uint64_t bitsOf(double value) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

/// In any order of the fields.
template <class Fields>
std::uint64_t hashFields(const Fields& fields) {
    std::uint64_t sum = 0;
    for (const NamedAttribute& field : fields) sum += hashText(field.name, hashAttribute(field.value));
    return sum;
}

}  // namespace

bool isWeightNode(const Node& node) {
    if (node.op == "constant" && node.domain == "stablehlo") {
        const Attribute* value = node.attributes.find("value");
        return node.outputs.size() == 1 && value != nullptr && value->kind() == AttributeKind::Tensor;
    }
    if (node.op != "Constant" || !node.domain.empty() || node.attributes.size() != 1) return false;
    if (node.outputs.size() != 1 || !node.inputs.empty()) return false;
    using Kind = AttributeKind;
    const Kind kind = node.attributes.begin()->value.kind();
    return kind == Kind::Tensor || kind == Kind::Float || kind == Kind::Int || kind == Kind::String ||
           kind == Kind::Floats || kind == Kind::Ints || kind == Kind::Strings;
}

LazyTensor weightBehind(const Graph& graph, ValueId value) {
    if (!value) return {};
    const NodeId producer = graph[value].producer;
    if (!producer) return graph[value].weight;
    if (!isWeightNode(graph[producer])) return {};
    const Attributes& attributes = graph[producer].attributes;
    return tensorOf(attributes.size() == 1 ? attributes.begin()->value : *attributes.find("value"));
}

std::optional<std::uint64_t> tryHash(const LazyTensor& tensor) {
    if (const std::optional<std::uint64_t> known = tensor.knownHash()) return known;
    if (tensor.whyUnavailable()) return std::nullopt;
    try {
        return tensor.hash();
    } catch (const Error&) {
        return std::nullopt;
    }
}

GraphWeights::GraphWeights(const Graph& graph)
    : graph_(&graph), states_(graph.values.size(), State::NoWeight), keys_(graph.values.size()) {
    for (std::size_t i = 0; i < graph.values.size(); ++i) {
        if (graph.values[i].weight) states_[i] = State::Unread;
    }
    for (const Node& node : graph.nodes) {
        if (isWeightNode(node) && node.outputs[0]) states_[node.outputs[0].index()] = State::Unread;
    }
}

std::optional<std::uint64_t> GraphWeights::contentHash(ValueId value) const {
    const std::uint64_t found = key(value);
    return states_[value.index()] == State::Hashed ? std::optional(found) : std::nullopt;
}

std::uint64_t GraphWeights::key(ValueId value) const {
    if (states_[value.index()] == State::Unread) {
        const LazyTensor weight = weightBehind(*graph_, value);
        const std::optional<std::uint64_t> hash = tryHash(weight);
        states_[value.index()] = hash ? State::Hashed : State::Unreadable;
        keys_[value.index()] = hash ? *hash : hashTypeAndShape(weight);
    }
    return keys_[value.index()];
}

Attributes canonicalAttributes(const Graph& graph, const Node& node, const GraphTypes* types) {
    Attributes attributes;
    for (NamedAttribute& entry : canonicalList(graph, node, types)) {
        attributes.set(std::move(entry.name), std::move(entry.value));
    }
    return attributes;
}

std::uint64_t hashAttribute(const Attribute& attribute) {
    using Kind = AttributeKind;
    auto hash = static_cast<std::uint64_t>(attribute.kind() == Kind::Bool ? Kind::Int : attribute.kind());
    switch (attribute.kind()) {
    case Kind::None:
    case Kind::Block:
        break;
    case Kind::Bool:
    case Kind::Int:
        return hashCombine(hash, static_cast<std::uint64_t>(attribute.asInt()));
    case Kind::Float:
        return hashCombine(hash, bitsOf(attribute.asFloat()));
    case Kind::String:
    case Kind::Reference:
        return hashText(attribute.asString(), hash);
    case Kind::Ints:
        return hashBytes(std::as_bytes(std::span(attribute.asInts())), hash);
    case Kind::Floats:
        for (const double item : attribute.asFloats()) hash = hashCombine(hash, bitsOf(item));
        break;
    case Kind::Strings:
        for (const std::string& item : attribute.asStrings()) hash = hashText(item, hash);
        break;
    case Kind::Tensor:
        return tryHash(attribute.asTensor()).value_or(hashTypeAndShape(attribute.asTensor()));
    case Kind::Type:
        return hashText(toString(attribute.asType()), hash);
    case Kind::List:
        for (const Attribute& item : attribute.asList()) hash = hashCombine(hash, hashAttribute(item));
        break;
    case Kind::Dictionary:
        return hashCombine(hash, hashFields(attribute.asDictionary()));
    }
    return hash;
}

std::uint64_t hashAttributes(const Graph& graph, const Node& node, const GraphTypes* types) {
    return hashFields(canonicalList(graph, node, types));
}

Ints axesFromFront(const Node& node, const GraphTypes& types, Ints axes) {
    // DFT's negative axes skip the axis of complex parts in some versions.
    if (!node.domain.empty() || node.op == "DFT" || node.inputs.empty() || !node.inputs[0]) return axes;
    const Type& type = types[node.inputs[0]];
    if (!type.isTensor() || !type.dims) return axes;
    const std::int64_t rank =
        std::ssize(*type.dims) + (isOneOf(node.op, {"Unsqueeze", "OneHot"}) ? std::ssize(axes) : 0);
    for (std::int64_t& axis : axes) {
        if (axis < 0 && axis >= -rank) axis += rank;
    }
    return axes;
}

bool isCommutative(const Node& node) {
    const OpDef* definition = OpRegistry::global().find(node);
    // Before version 7, `broadcast` stretches the second operand only.
    return definition != nullptr && definition->commutative && node.attributes.find("broadcast") == nullptr;
}

}  // namespace opscope
