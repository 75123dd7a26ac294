// The host's side of the plugin interface. It trusts nothing that a backend passes in, and lets no exception out.
#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/file.h>
#include <opscope/base/text.h>
#include <opscope/formats/onnx/onnx_export.h>
#include <opscope/ir/describe.h>
#include <opscope/ops/registry.h>
#include <opscope/runtime/host.h>
#include <opscope/runtime/recorder.h>
#include <opscope/runtime/unit.h>

namespace opscope {
namespace {

thread_local std::optional<Diagnostic> hostError;

int guarded(FunctionRef<void()> work) noexcept {
    try {
        work();
        return OPSCOPE_OK;
    } catch (...) {
        if (!hostError) hostError = currentDiagnostic();
        return OPSCOPE_FAILED;
    }
}

/// Copies as much of `filled` as the caller's version of the struct has room for.
template <class Struct>
void hand(Struct filled, Struct* out) {
    if (out == nullptr || out->struct_size < sizeof(std::size_t))
        fail("the backend passed a struct with no struct_size");
    filled.struct_size = std::min(out->struct_size, sizeof(Struct));
    std::memcpy(out, &filled, filled.struct_size);
}

OpscopeTensor viewOf(const Tensor& tensor) {
    if (!tensor || tensor.type() == ElementType::String) fail("only numeric tensors can be passed to a backend");
    return {sizeof(OpscopeTensor), static_cast<std::int32_t>(tensor.type()), static_cast<std::int32_t>(tensor.rank()),
            tensor.shape().data(), tensor.bytes().data()};
}

UnitStorage::FlatNode& flatNode(OpscopeUnit& unit, std::size_t index) {
    if (index >= unit.nodes.size()) fail(fmt::format("the backend asked for node {} of {}", index, unit.nodes.size()));
    const auto [entry, added] = unit.storage.nodes.try_emplace(index);
    UnitStorage::FlatNode& flat = entry->second;
    if (!added) return flat;
    const Node& node = unit.graph[unit.nodes[index]];
    for (const ValueId input : node.inputs) flat.inputs.push_back(input.index());
    for (const ValueId output : node.outputs) flat.outputs.push_back(output.index());
    const OpDef* op = OpRegistry::global().find(node);
    Attributes attributes = op != nullptr ? op->defaults : Attributes();
    for (const NamedAttribute& attribute : node.attributes) attributes.set(attribute.name, attribute.value);
    for (const NamedAttribute& attribute : attributes) flat.attributes.push_back({attribute});
    return flat;
}

std::int32_t flatten(UnitStorage::FlatAttribute& flat) {
    const Attribute& value = flat.source.value;
    switch (value.kind()) {
    case AttributeKind::Bool:
    case AttributeKind::Int:
        flat.ints.assign(1, value.asInt());
        return OPSCOPE_ATTRIBUTE_INT;
    case AttributeKind::Float:
        flat.floats.assign(1, value.asFloat());
        return OPSCOPE_ATTRIBUTE_FLOAT;
    case AttributeKind::String:
        flat.strings.assign(1, value.asString().c_str());
        return OPSCOPE_ATTRIBUTE_STRING;
    case AttributeKind::Ints:
        flat.ints = value.asInts();
        return OPSCOPE_ATTRIBUTE_INTS;
    case AttributeKind::Floats:
        flat.floats = value.asFloats();
        return OPSCOPE_ATTRIBUTE_FLOATS;
    case AttributeKind::Strings:
        flat.strings.clear();
        for (const std::string& text : value.asStrings()) flat.strings.push_back(text.c_str());
        return OPSCOPE_ATTRIBUTE_STRINGS;
    case AttributeKind::Tensor:
        if (value.asTensor().type() == ElementType::String) return OPSCOPE_ATTRIBUTE_OTHER;
        if (!flat.tensor) flat.tensor = value.asTensor().load();
        flat.view = viewOf(flat.tensor);
        return OPSCOPE_ATTRIBUTE_TENSOR;
    default:
        return OPSCOPE_ATTRIBUTE_OTHER;
    }
}

void setError(const char* message) {
    guarded([&] { fail(printable(message != nullptr ? message : "")); });
}

std::size_t nodeCount(OpscopeUnit* unit) {
    return unit->nodes.size();
}

int getNode(OpscopeUnit* unit, std::size_t index, OpscopeNode* out) {
    return guarded([&] {
        const UnitStorage::FlatNode& flat = flatNode(*unit, index);
        const Node& node = unit->graph[unit->nodes[index]];
        hand({0, unit->nodes[index].index(), node.version, node.name.c_str(), node.domain.c_str(), node.op.c_str(),
              flat.inputs.size(), flat.inputs.data(), flat.outputs.size(), flat.outputs.data(), flat.attributes.size()},
             out);
    });
}

int getAttribute(OpscopeUnit* unit, std::size_t nodeIndex, std::size_t index, OpscopeAttribute* out) {
    return guarded([&] {
        std::vector<UnitStorage::FlatAttribute>& attributes = flatNode(*unit, nodeIndex).attributes;
        if (index >= attributes.size())
            fail(fmt::format("the backend asked for attribute {} of {}", index, attributes.size()));
        UnitStorage::FlatAttribute& flat = attributes[index];
        const std::int32_t kind = flatten(flat);
        hand({0, flat.source.name.c_str(), kind, flat.ints.size() + flat.floats.size() + flat.strings.size(),
              flat.ints.data(), flat.floats.data(), flat.strings.data(), flat.tensor ? &flat.view : nullptr},
             out);
    });
}

int getValue(OpscopeUnit* unit, std::uint32_t value, OpscopeValue* out) {
    return guarded([&] {
        const Unit::Port& port = unit->port(value);
        const Type& type = unit->types[ValueId(value)];
        hand({0, unit->graph.values[value].name.c_str(), type.isTensor() ? static_cast<std::int32_t>(type.element) : 0,
              type.dims ? static_cast<std::int32_t>(port.dims.size()) : -1, port.dims.data(), port.flags},
             out);
    });
}

int getConstant(OpscopeUnit* unit, std::uint32_t value, OpscopeTensor* out) {
    return guarded([&] {
        Unit::Port& port = unit->port(value);
        if ((port.flags & OPSCOPE_VALUE_CONSTANT) == 0)
            fail(fmt::format("the backend took value {} for a constant", value));
        if (!port.constant) port.constant = unit->types.facts[value].constant.load();
        hand(viewOf(port.constant), out);
    });
}

void releaseConstant(OpscopeUnit* unit, std::uint32_t value) {
    guarded([&] { unit->port(value).constant = {}; });
}

int getOnnxBytes(OpscopeUnit* unit, const void** data, std::size_t* size) {
    return guarded([&] {
        std::optional<std::string>& bytes = unit->storage.onnx;
        unit->storage.readAsOnnx = true;
        if (!bytes) bytes = serializeOnnx(unit->extract());
        *data = bytes->data();
        *size = bytes->size();
    });
}

void noteAllocation(OpscopeUnit* unit, std::int32_t kind, std::uint32_t value, std::int64_t bytes) {
    guarded([&] {
        const bool known = kind >= OPSCOPE_MEMORY_VALUE && kind <= OPSCOPE_MEMORY_SCRATCH;
        unit->recorder.allocation(known ? static_cast<AllocationKind>(kind) : AllocationKind::Scratch,
                                  value < unit->graph.values.size() ? ValueId(value) : ValueId(), bytes, true);
    });
}

int getInput(OpscopeRun* run, std::uint32_t value, OpscopeTensor* out) {
    return guarded([&] {
        if ((run->unit.port(value).flags & OPSCOPE_VALUE_INPUT) == 0) {
            fail(fmt::format("the backend took value {} for an input of its unit", value));
        }
        hand(viewOf(run->values[value].tensor), out);
    });
}

bool isComputedHere(const Unit::Port& port) {
    return (port.flags & (OPSCOPE_VALUE_INPUT | OPSCOPE_VALUE_CONSTANT)) == 0;
}

int wants(OpscopeRun* run, std::uint32_t value) {
    const auto port = run->unit.ports.find(value);
    if (port == run->unit.ports.end() || !isComputedHere(port->second)) return 0;
    return (port->second.flags & OPSCOPE_VALUE_OUTPUT) != 0 || run->unit.recorder.wants(ValueId(value)) ? 1 : 0;
}

void* makeOutput(OpscopeRun* run, std::uint32_t value, const OpscopeTensor* layout) {
    void* memory = nullptr;
    guarded([&] {
        const Unit::Port& port = run->unit.port(value);
        const std::optional<ElementType> type =
            layout != nullptr ? elementTypeNumbered(layout->element_type) : std::nullopt;
        if (!isComputedHere(port) || !type || type == ElementType::String || layout->rank < 0 ||
            run->pending.contains(value)) {
            fail(fmt::format("the backend asked for memory for value {} out of turn, or with no valid type", value));
        }
        Tensor tensor = Tensor::uninitialised(*type, Shape(layout->dims, layout->dims + layout->rank));
        // All ones is a NaN in every wide float type, so an element that is never written cannot pass by luck.
        if (run->unit.recorder.watches(ValueId(value)))
            std::memset(tensor.mutableBytes().data(), 0xFF, tensor.byteSize());
        if ((port.flags & OPSCOPE_VALUE_OUTPUT) == 0) run->unit.recorder.pause();
        memory = tensor.mutableBytes().data();
        run->pending[value] = std::move(tensor);
    });
    return memory;
}

int publish(OpscopeRun* run, std::uint32_t value) {
    return guarded([&] {
        auto pending = run->pending.extract(value);
        if (!pending) fail(fmt::format("the backend published value {} without asking for its memory", value));
        const Datum datum(std::move(pending.mapped()));
        run->unit.recorder.value(ValueId(value), datum, Producer::Backend);
        if ((run->unit.port(value).flags & OPSCOPE_VALUE_OUTPUT) != 0) {
            run->values[value] = datum;
        } else {
            run->unit.recorder.resume();
        }
    });
}

std::vector<NodeId> nodesOf(const OpscopeRun& run, const std::uint32_t* ids, std::size_t count) {
    std::vector<NodeId> nodes;
    for (const std::uint32_t id : std::span(ids, count)) {
        if (id >= run.unit.graph.nodes.size())
            fail(fmt::format("the backend reported node {}, which does not exist", id));
        nodes.emplace_back(id);
    }
    return nodes;
}

std::string textOf(const char* text) {
    return text != nullptr ? text : "";
}

void beginKernel(OpscopeRun* run, const char* name, const std::uint32_t* nodes, std::size_t count) {
    guarded([&] { run->unit.recorder.beginKernel(textOf(name), run->backend, nodesOf(*run, nodes, count)); });
}

void step(OpscopeRun* run, const char* name) {
    guarded([&] { run->unit.recorder.step(textOf(name)); });
}

void endKernel(OpscopeRun* run) {
    guarded([&] {
        // A backend that unwinds from a failure closes its bracket first and gives the reason afterwards.
        run->lastKernel = run->unit.recorder.running();
        run->unit.recorder.endKernel();
    });
}

void reportKernelOf(OpscopeRun* run, std::size_t runIndex, const char* name, const std::uint32_t* nodes,
                    std::size_t count, std::int64_t startNs, std::int64_t durationNs) {
    guarded([&] {
        const std::vector<std::int64_t>& starts = run->unit.runStartsNs;
        if (runIndex >= starts.size()) fail(fmt::format("the backend reported run {} of {}", runIndex, starts.size()));
        run->unit.recorder.reportKernel({.name = textOf(name),
                                         .backend = run->backend,
                                         .nodes = nodesOf(*run, nodes, count),
                                         .startNs = starts[runIndex] + startNs,
                                         .durationNs = durationNs},
                                        static_cast<std::uint32_t>(runIndex));
    });
}

void reportKernel(OpscopeRun* run, const char* name, const std::uint32_t* nodes, std::size_t count,
                  std::int64_t startNs, std::int64_t durationNs) {
    reportKernelOf(run, run->unit.runStartsNs.size() - 1, name, nodes, count, startNs, durationNs);
}

int isLastRun(OpscopeRun* run) {
    return run->unit.recorder.inLastPass() ? 1 : 0;
}

void setPaused(OpscopeRun* run, int paused) {
    if (std::exchange(run->paused, paused != 0) == (paused != 0)) return;
    if (run->paused) {
        run->unit.recorder.pause();
    } else {
        run->unit.recorder.resume();
    }
}

Graph nodeAlone(const OpscopeUnit& unit, std::size_t index) {
    constexpr std::uint64_t kLargeConstantBytes = 4096;
    Unit single(unit.graph, unit.types, {unit.nodes.at(index)}, unit.recorder);
    for (auto& [value, port] : single.ports) {
        if (isComputedHere(port)) port.flags |= OPSCOPE_VALUE_OUTPUT;
    }
    Graph part = single.extract();
    for (std::size_t i = 0; i < part.values.size(); ++i) {
        Value& value = part.values[i];
        if (value.block != Graph::kMain || !value.weight || value.weight.packedBytes() < kLargeConstantBytes) continue;
        value.weight = {};
        part.main().inputs.emplace_back(i);
    }
    return part;
}

int withOnnx(OpscopeUnit* unit, std::size_t index, void (*use)(void*, const void*, std::size_t, const char*),
             void* context) {
    // Protobuf's limit, less room for everything but the weights.
    constexpr std::uint64_t kMostInMemory = 1900U << 20U;
    const bool whole = index == OPSCOPE_WHOLE_UNIT;
    unit->storage.readAsOnnx = true;
    const bool failedBefore = hostError.has_value();
    const int status = guarded([&] {
        const Graph part = whole ? unit->extract() : nodeAlone(*unit, index);
        std::uint64_t weightBytes = 0;
        for (const Value& value : part.values) weightBytes += value.weight ? value.weight.packedBytes() : 0;
        if (weightBytes <= kMostInMemory) {
            const std::string bytes = serializeOnnx(part);
            use(context, bytes.data(), bytes.size(), nullptr);
            return;
        }
        const TemporaryFolder folder;
        const std::string path = folder.file("unit.onnx");
        saveOnnx(part, path, {.largestFile = kMostInMemory});
        use(context, nullptr, 0, path.c_str());
    });
    if (!whole && !failedBefore) hostError.reset();
    return status;
}

}  // namespace

const OpscopeHost& hostTable() {
    static constexpr OpscopeHost kTable{
        sizeof(OpscopeHost), setError,        nodeCount,    getNode,        getAttribute, getValue,
        getConstant,         releaseConstant, getOnnxBytes, noteAllocation, getInput,     wants,
        makeOutput,          publish,         beginKernel,  step,           endKernel,    reportKernel,
        isLastRun,           reportKernelOf,  setPaused,    withOnnx};
    return kTable;
}

std::optional<Diagnostic> takeHostError() {
    return std::exchange(hostError, std::nullopt);
}

}  // namespace opscope
