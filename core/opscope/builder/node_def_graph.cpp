#include <algorithm>
#include <functional>

#include <fmt/core.h>

#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/builder/node_def_graph.h>
#include <opscope/builder/recording.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

/// The location is given outright, since the call stack by now is that of the run.
DebugContext contextAt(const CallSite& site, std::string name = {}) {
    return {std::move(name), DebugContext(site).location()};
}

StoredLayout layoutOf(const InputOutputNode& buffer, ElementType type) {
    const auto format = static_cast<MemoryFormat>(buffer.format);
    if (static_cast<std::int32_t>(format) != buffer.format || toString(format).empty()) {
        fail(fmt::format("format {} is not supported", static_cast<int>(buffer.format)),
             "use ND, NCHW, NHWC, HWCN, NC1HWC0, FRACTAL_Z or FRACTAL_NZ");
    }
    if (buffer.logicalDims.empty() && isBlocked(format)) {
        fail(fmt::format("{} needs the logical shape, which the stored one does not tell", toString(format)),
             "give logicalDims, after the format");
    }
    StoredLayout layout(
        format,
        buffer.logicalDims.empty() ? StoredLayout::fromStored(format, buffer.dims).logical() : buffer.logicalDims,
        buffer.c0 != 0 ? buffer.c0 : defaultC0(type), buffer.groups);
    if (!buffer.dims.empty() && buffer.dims != layout.stored()) {
        fail(fmt::format("its dims are {}, but {} stores {} as {}", toString(buffer.dims), toString(format),
                         toString(layout.logical()), toString(layout.stored())));
    }
    return layout;
}

NodeBuffer checkedBuffer(const NodeDef::Operand& operand, std::string_view role, std::size_t position) {
    const InputOutputNode& buffer = operand.buffer;
    std::string title =
        fmt::format("{} {}{}", role, position, buffer.node.empty() ? "" : " (" + quote(buffer.node) + ")");
    if (role == "input" && buffer.dType == DT_UNDEFINED && buffer.node.empty() && buffer.data == nullptr)
        return {std::move(title), DT_UNDEFINED, {MemoryFormat::ND, {}}};
    try {
        const ElementType type = elementTypeOf(buffer.dType);
        if (type == ElementType::Undefined || type == ElementType::String)
            fail(fmt::format("data type {} has no known size", static_cast<int>(buffer.dType)));
        StoredLayout layout = layoutOf(buffer, type);
        const std::size_t bytes = elementCount(layout.stored()) * byteWidth(type);
        if (bytes > limits::kAllocation)
            fail(fmt::format("{} is past the limit of {}", formatBytes(bytes), formatBytes(limits::kAllocation)));
        if (bytes > 0 && buffer.data == nullptr) fail("its data is null", "point it at " + formatBytes(bytes));
        if (reinterpret_cast<std::uintptr_t>(buffer.data) % (byteWidth(type) / (isComplex(type) ? 2 : 1)) != 0)
            fail(fmt::format("its data is not aligned for {}", toString(type)));
        Tensor stored = bytes > 0 ? Tensor::wrap(type, layout.stored(), buffer.data) : Tensor(type, layout.stored());
        return {title, buffer.dType, std::move(layout), std::move(stored)};
    } catch (const Error& error) {
        throw Error({.cause = title + ": " + error.diagnostic().cause,
                     .place = toString(contextAt(operand.site).location()),
                     .remedy = error.diagnostic().remedy});
    }
}

void requireApart(const NodeBuffer& first, const NodeBuffer& second) {
    const std::span<const std::byte> a = first.stored.bytes();
    const std::span<const std::byte> b = second.stored.bytes();
    const std::less<> before;
    if (!a.empty() && !b.empty() && before(a.data(), b.data() + b.size()) && before(b.data(), a.data() + a.size()))
        fail(fmt::format("{} and {} overlap in memory", first.title, second.title));
}

ValueId recordInput(Recording& recording, const NodeDef::Operand& operand, const NodeBuffer& input, Feeds& feeds) {
    if (!input.stored) return {};
    if (const auto dirt = describeDirtyPadding(input.layout, input.stored))
        fail(input.title + ": " + *dirt, "check its format, or fill it with StoredLayout::pack");
    Tensor logical = input.layout.unpack(input.stored);
    const DebugContext context = contextAt(operand.site, operand.buffer.node);
    if (!feeds.empty()) return recording.addWeight(std::move(logical), context);
    const ValueId value = recording.addInput(typeOf(logical), context);
    feeds.emplace_back(value, std::move(logical));
    return value;
}

NodeGraph record(const NodeDef& node) {
    if (!node.mistakes.empty())
        throw Error({.cause = node.mistakes.front(), .notes = {node.mistakes.begin() + 1, node.mistakes.end()}});
    if (node.outputs.empty()) fail("the node has no output");
    NodeGraph result;
    for (const NodeDef::Operand& input : node.inputs)
        result.inputs.push_back(checkedBuffer(input, "input", result.inputs.size()));
    for (const NodeDef::Operand& output : node.outputs) {
        NodeBuffer buffer = checkedBuffer(output, "output", result.outputs.size());
        for (const NodeBuffer& earlier : result.outputs) requireApart(earlier, buffer);
        result.outputs.push_back(std::move(buffer));
    }

    Recording recording({.name = node.name, .opset = node.opset});
    OpCall call = genericCall("NodeDefBuilder", node.opType, {}, {});
    call.results = node.outputs.size();
    for (const auto& [name, value] : node.attrs) call.attributes.set(name, value.attribute());
    for (std::size_t i = 0; i < node.inputs.size(); ++i)
        call.operands.push_back(recordInput(recording, node.inputs[i], result.inputs[i], result.feeds));
    const std::vector<ValueId> values = recording.addWithResults(std::move(call), contextAt(node.site, node.name));
    for (std::size_t i = 0; i < values.size(); ++i) {
        const NodeBuffer& output = result.outputs[i];
        const DebugContext context = contextAt(node.outputs[i].site, node.outputs[i].buffer.node);
        requireFit(output, recording.type(values[i]));
        recording.addOutput(values[i], context);
    }
    result.graph = std::make_shared<const Graph>(recording.sealedCopy());
    result.hasReference = OpRegistry::global().find(result.graph->nodes.front()) != nullptr;
    return result;
}

}  // namespace

NodeGraph graphOf(const NodeDef& node) {
    try {
        return record(node);
    } catch (...) {
        rethrowAt(describeNodeDef(node));
    }
}

void requireFit(const NodeBuffer& output, const Type& given) {
    const Type held = Type::fixed(output.stored.type(), output.layout.logical());
    if (!contradicts(held, given)) return;
    const bool moved = output.layout.logical() != output.layout.stored();
    fail(fmt::format("{} is {}{}, but the op gives {}", output.title, toString(held),
                     moved ? fmt::format(" (stored in {})", toString(output.layout.format())) : "", toString(given)));
}

std::string describeNodeDef(const NodeDef& node) {
    return fmt::format("{}{}, from {}", printable(node.opType), node.name.empty() ? "" : " " + quote(node.name),
                       toString(contextAt(node.site).location()));
}

std::optional<std::string> describeDirtyPadding(const StoredLayout& layout, const Tensor& stored) {
    const std::vector<std::size_t> dirty = layout.dirtyPadding(stored);
    if (dirty.empty()) return std::nullopt;
    return fmt::format("{} not zero; the first, at stored {}, is {}",
                       countOf(dirty.size(), "padding slot") + (dirty.size() == 1 ? " is" : " are"),
                       toString(coordinatesOf(dirty.front(), stored.shape())), formatElement(stored, dirty.front()));
}

}  // namespace opscope
