#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>

#include <opscope/base/limits.h>
#include <opscope/trace/decoding.h>
#include <opscope/trace/stored_tensor.h>
#include <opscope/trace/trace.pb.h>
#include <opscope/trace/trace_sink.h>

namespace opscope::tracefile {
namespace {

using google::protobuf::RepeatedField;
using google::protobuf::RepeatedPtrField;

void parse(std::string_view bytes, google::protobuf::MessageLite& message) {
    google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                                  static_cast<int>(bytes.size()));
    stream.SetRecursionLimit(3 * limits::kNesting);  // Room for the deepest type inside the deepest attribute.
    if (!message.ParseFromCodedStream(&stream)) damaged("a record cannot be parsed");
}

template <class Message>
Message parsed(std::string_view bytes) {
    Message message;
    parse(bytes, message);
    return message;
}

template <class T>
T below(T number, std::size_t end, std::string_view what) {
    if (number >= end) damaged(fmt::format("{} {} does not exist", what, number));
    return number;
}

template <class Enum>
Enum member(std::uint32_t number, Enum last, std::string_view what) {
    return static_cast<Enum>(below(number, static_cast<std::size_t>(last) + 1, what));
}

/// The ids of one of a graph's tables.
template <class Id>
struct IdRange {
    std::string_view noun;
    std::size_t count = 0;

    Id optional(std::uint64_t number) const { return number == 0 ? Id() : Id(below(number - 1, count, noun)); }

    Id required(std::uint64_t number) const {
        if (number == 0) damaged(fmt::format("a {} is missing", noun));
        return optional(number);
    }

    std::vector<Id> list(const RepeatedField<std::uint32_t>& numbers, bool mayOmit = false) const {
        std::vector<Id> ids;
        ids.reserve(numbers.size());
        for (const std::uint32_t number : numbers) ids.push_back(mayOmit ? optional(number) : required(number));
        return ids;
    }
};

template <class Field>
auto toVector(const Field& field) {
    return std::vector<typename Field::value_type>(field.begin(), field.end());
}

std::vector<Property> decode(const RepeatedPtrField<pb::Property>& in) {
    std::vector<Property> properties;
    for (const pb::Property& property : in) properties.push_back({property.key(), property.value()});
    return properties;
}

std::vector<Opset> decode(const RepeatedPtrField<pb::Opset>& in) {
    std::vector<Opset> opsets;
    for (const pb::Opset& opset : in) opsets.push_back({opset.domain(), opset.version()});
    return opsets;
}

Annotations decode(const pb::Annotations& in) {
    return {in.doc(), decode(in.properties()), in.foreign_fields()};
}

ElementType elementType(std::uint32_t number) {
    if (number == 0) return ElementType::Undefined;
    const std::optional<ElementType> type = elementTypeNumbered(number);
    if (!type) damaged(fmt::format("element type {} does not exist", number));
    return *type;
}

Shape checkedShape(const RepeatedField<std::int64_t>& in) {
    Shape shape = toVector(in);
    elementCount(shape);  // Throws for negative and excessive sizes.
    return shape;
}

Dim decode(const pb::Dim& in) {
    switch (in.size_case()) {
    case pb::Dim::kValue:
        return in.value();
    case pb::Dim::kSymbol:
        return Dim::symbol(in.symbol());
    case pb::Dim::kExpression:
        return Dim::parse(in.expression());
    default:
        return {};
    }
}

Type decode(const pb::Type& in, std::size_t depth = 0) {
    requireShallow(depth);
    Type type{.kind = member(in.kind(), TypeKind::Map, "type kind"), .element = elementType(in.element())};
    for (const pb::Type& item : in.items()) type.items.push_back(decode(item, depth + 1));
    const bool holdsOne =
        type.kind == TypeKind::Sequence || type.kind == TypeKind::Optional || type.kind == TypeKind::Map;
    if (holdsOne && type.items.size() != 1) damaged("a container's type does not have one item type");
    if (!in.ranked()) return type;
    if (static_cast<std::size_t>(in.dims_size()) > limits::kRank) {
        fail(fmt::format("a rank of {} is past the limit of {}", in.dims_size(), limits::kRank));
    }
    type.dims.emplace().reserve(in.dims_size());
    for (const pb::Dim& dim : in.dims()) type.dims->push_back(decode(dim));
    return type;
}

/// What both the graph and the events need in order to be read.
struct Context {
    RecordReader& reader;
    IdRange<NodeId> nodes{"node"};
    IdRange<ValueId> values{"value"};
    IdRange<BlockId> blocks{"block"};

    Diagnostic diagnostic(const pb::Diagnostic& in) const {
        Diagnostic out{in.cause(), in.place(), in.remedy(), toVector(in.notes())};
        if (const NodeId node = nodes.optional(in.node())) out.node = node.index();
        return out;
    }

    LazyTensor tensor(const pb::Tensor& in) const {
        const ElementType type = elementType(in.element());
        const Shape shape = checkedShape(in.shape());
        const std::optional<std::uint64_t> hash = in.hashed() ? std::optional(in.content_hash()) : std::nullopt;
        if (in.has_unavailable()) return LazyTensor::unavailable(type, shape, diagnostic(in.unavailable()), hash);
        if (type == ElementType::Undefined) damaged("a tensor has no element type");
        if (in.offset() == 0) return tensorFromBytes(type, shape, in.data());
        return tensorInFile(type, shape, reader.file(), {in.offset(), in.size(), in.checksum(), hash});
    }

    Instance instance(const RepeatedPtrField<pb::InstanceStep>& in) const {
        Instance steps;
        for (const pb::InstanceStep& step : in) steps.push_back({nodes.required(step.node()), step.iteration()});
        return steps;
    }
};

class GraphReader {
public:
    explicit GraphReader(RecordReader& reader) : context_{reader} { graph_.blocks.clear(); }

    Graph read() {
        RecordReader& in = context_.reader;
        pb::GraphPart part;  // Reused, with the memory of its entries.
        while (in.next()) {
            if (in.kind() == RecordKind::GraphStart) {
                start(parsed<pb::GraphStart>(in.message()));
            } else if (in.kind() == RecordKind::GraphPart) {
                parse(in.message(), part);
                add(part);
            } else if (in.kind() == RecordKind::GraphEnd) {
                finish();
                return std::move(graph_);
            }
        }
        graphIsCut();
    }

private:
    void start(const pb::GraphStart& in) {
        if (context_.blocks.count != 0) damaged("it holds two graphs");
        if (in.block_count() == 0) damaged("its graph has no main block");
        context_.nodes.count = in.node_count();
        context_.values.count = in.value_count();
        context_.blocks.count = in.block_count();
        // The counts are not yet to be trusted with more memory than a file of this size would fill.
        const std::size_t plausible = std::min<std::uint64_t>(context_.reader.file()->size() / 8, 1 << 20);
        graph_.nodes.reserve(std::min(context_.nodes.count, plausible));
        graph_.values.reserve(std::min(context_.values.count, plausible));
        graph_.info = {in.format(),        in.producer(),   in.producer_version(), in.domain(),
                       in.model_version(), in.ir_version(), decode(in.opsets()),   decode(in.annotations())};
    }

    void add(const pb::GraphPart& part) {
        for (const std::string& text : part.strings()) {
            const std::size_t expected = provenance().stringCount();
            if (provenance().intern(text) != expected) damaged("a string is stored twice");
        }
        for (const pb::Frame& frame : part.frames()) add(frame);
        for (const pb::Scope& scope : part.scopes()) add(scope);
        for (const pb::DebugRecord& record : part.records()) add(record);
        for (const pb::Excerpt& excerpt : part.excerpts()) {
            provenance().excerpts().push_back({excerpt.file(), excerpt.first_line(), toVector(excerpt.lines())});
        }
        for (const pb::Value& value : part.values()) add(value);
        for (const pb::Node& node : part.nodes()) add(node);
        for (const pb::Block& block : part.blocks()) add(block);
        for (const pb::Function& function : part.functions()) add(function);
    }

    Provenance& provenance() { return graph_.provenance; }
    StringId string(std::uint32_t id) { return below(id, provenance().stringCount(), "string"); }
    StackId stack(std::uint32_t id) { return below(id, provenance().frameCount(), "stack frame"); }
    ScopeId scope(std::uint32_t id) { return below(id, provenance().scopeCount(), "scope"); }
    DebugId debug(std::uint64_t id) { return below(id, provenance().recordCount() + 1, "debug record"); }

    Attribute attribute(const pb::Attribute& in, std::size_t depth) const {
        requireShallow(depth);
        switch (member(in.kind(), AttributeKind::Reference, "attribute kind")) {
        case AttributeKind::None:
            break;
        case AttributeKind::Bool:
            return in.integer() != 0;
        case AttributeKind::Int:
            return in.integer();
        case AttributeKind::Float:
            return in.real();
        case AttributeKind::String:
            return in.text();
        case AttributeKind::Ints:
            return toVector(in.integers());
        case AttributeKind::Floats:
            return toVector(in.reals());
        case AttributeKind::Strings:
            return toVector(in.texts());
        case AttributeKind::Tensor:
            return context_.tensor(in.tensor());
        case AttributeKind::Type:
            return decode(in.type());
        case AttributeKind::Block:
            return context_.blocks.required(static_cast<std::uint64_t>(in.integer()));
        case AttributeKind::List: {
            std::vector<Attribute> items;
            for (const pb::Attribute& item : in.items()) items.push_back(attribute(item, depth + 1));
            return Attribute::list(std::move(items));
        }
        case AttributeKind::Dictionary:
            return Attribute::dictionary(attributes(in.items(), depth + 1));
        case AttributeKind::Reference:
            return Attribute::reference(in.text());
        }
        return {};
    }

    Attributes attributes(const RepeatedPtrField<pb::Attribute>& in, std::size_t depth = 0) const {
        Attributes out;
        for (const pb::Attribute& entry : in) out.set(entry.name(), attribute(entry, depth));
        return out;
    }

    void add(const pb::Frame& in) {
        const StackFrame frame{stack(in.caller()), string(in.file()), string(in.function()), in.line(),
                               string(in.text())};
        const std::size_t expected = provenance().frameCount();
        if (provenance().internFrame(frame) != expected) damaged("a stack frame is stored twice");
    }

    void add(const pb::Scope& in) {
        const std::string name = provenance().text(string(in.name()));
        const std::string kind = provenance().text(string(in.kind()));
        const std::size_t expected = provenance().scopeCount();
        if (provenance().childScope(scope(in.parent()), name, kind) != expected) damaged("a scope is stored twice");
    }

    void add(const pb::DebugRecord& in) {
        for (const DebugId parent : in.parents()) {
            if (debug(parent) == 0) damaged("a debug record's parent is missing");
        }
        for (const StringId name : in.inputs()) string(name);
        for (const StringId name : in.outputs()) string(name);
        provenance().add({string(in.layer()), string(in.category()), string(in.api()), string(in.name()),
                          scope(in.scope()), stack(in.stack()), in.inferred(), toVector(in.parents()),
                          toVector(in.inputs()), toVector(in.outputs()), attributes(in.attributes()),
                          attributes(in.values())});
    }

    void add(const pb::Value& in) {
        Value& value = graph_.values.emplace_back();
        value.name = in.name();
        if (in.has_declared()) value.declared = decode(in.declared());
        if (in.has_weight()) value.weight = context_.tensor(in.weight());
        value.block = context_.blocks.required(in.block());
        value.debug = debug(in.debug());
        if (in.has_annotations()) value.annotations = decode(in.annotations());
    }

    void add(const pb::Node& in) {
        Node& node = graph_.nodes.emplace_back();
        node.name = in.name();
        node.domain = in.domain();
        node.op = in.op();
        node.overload = in.overload();
        node.version = in.version();
        node.inputs = context_.values.list(in.inputs(), true);
        node.outputs = context_.values.list(in.outputs(), true);
        node.attributes = attributes(in.attributes());
        node.block = context_.blocks.required(in.block());
        node.debug = debug(in.debug());
        if (in.has_annotations()) node.annotations = decode(in.annotations());
    }

    void add(const pb::Block& in) {
        graph_.blocks.push_back({in.name(), context_.values.list(in.inputs()), context_.values.list(in.outputs()),
                                 context_.nodes.list(in.nodes()), decode(in.annotations())});
    }

    void add(const pb::Function& in) {
        graph_.functions.push_back({in.domain(), in.name(), in.overload(), context_.blocks.required(in.body()),
                                    attributes(in.parameters()), decode(in.opsets())});
    }

    void finish() {
        if (graph_.nodes.size() != context_.nodes.count || graph_.values.size() != context_.values.count ||
            graph_.blocks.size() != context_.blocks.count || graph_.blocks.empty()) {
            damaged("a part of its graph is missing");
        }
        graph_.seal();
    }

    Context context_;
    Graph graph_;
};

RunInfo decode(const pb::Run& in, const Context& context) {
    return {.backend = in.backend(),
            .backendVersion = in.backend_version(),
            .options = decode(in.options()),
            .threads = in.threads(),
            .seed = in.seed(),
            .fallbackNodes = context.nodes.list(in.fallback_nodes()),
            .foldedNodes = context.nodes.list(in.folded_nodes()),
            .passNs = toVector(in.pass_ns()),
            .outcome = member(in.outcome(), Outcome::TimedOut, "outcome"),
            .failure = context.diagnostic(in.failure()),
            .runningNodes = context.nodes.list(in.running_nodes()),
            .precision = member(in.precision(), Precision::BFloat16, "precision")};
}

KernelEvent decode(const pb::Kernel& in, const Context& context) {
    KernelEvent kernel{.name = in.name(),
                       .backend = in.backend(),
                       .nodes = context.nodes.list(in.nodes()),
                       .instance = context.instance(in.instance()),
                       .pass = in.pass(),
                       .startNs = in.start_ns(),
                       .durationNs = in.duration_ns()};
    for (const pb::KernelStep& step : in.steps()) kernel.steps.push_back({step.name(), step.duration_ns()});
    return kernel;
}

ObservedValue decode(const pb::Observation& in, const Context& context) {
    ObservedValue value{.value = context.values.required(in.value()),
                        .instance = context.instance(in.instance()),
                        .producer = member(in.producer(), Producer::Backend, "producer"),
                        .type = elementType(in.element()),
                        .shape = checkedShape(in.shape()),
                        .statistics = {in.minimum(), in.maximum(), in.mean(), in.deviation(), in.zeros(), in.nans(),
                                       in.positive_infinities(), in.negative_infinities()},
                        .storedAs = elementType(in.stored_as())};
    if (in.has_data()) {
        value.data = context.tensor(in.data());
        value.type = value.data.type();
        value.shape = value.data.shape();
    }
    return value;
}

AllocationEvent decode(const pb::Allocation& in, const Context& context) {
    return {.kind = member(in.kind(), AllocationKind::Scratch, "allocation kind"),
            .value = context.values.optional(in.value()),
            .bytes = in.bytes(),
            .timeNs = in.time_ns(),
            .byBackend = in.by_backend()};
}

Judgement decode(const pb::Judgement& in, const Context& context) {
    return {.value = context.values.required(in.value()),
            .instance = context.instance(in.instance()),
            .verdict = member(in.verdict(), Verdict::Fault, "verdict"),
            .region = context.nodes.list(in.region()),
            .localError = in.local_error(),
            .accumulatedError = in.accumulated_error(),
            .boundRatio = in.bound_ratio(),
            .worstIndex = toVector(in.worst_index()),
            .worstActual = in.worst_actual(),
            .worstExpected = in.worst_expected(),
            .elements = in.elements(),
            .wrongElements = in.wrong_elements(),
            .note = in.note(),
            .pattern = in.pattern()};
}

}  // namespace

Graph readGraph(RecordReader& in) {
    return GraphReader(in).read();
}

void readEvents(RecordReader& in, Trace& trace) {
    Context context{in};
    context.nodes.count = trace.graph->nodes.size();
    context.values.count = trace.graph->values.size();
    const std::unique_ptr<TraceSink> sink = collectInto(trace);
    while (in.next()) {
        switch (in.kind()) {
        case RecordKind::Run:
            sink->setRun(decode(parsed<pb::Run>(in.message()), context));
            break;
        case RecordKind::KernelStart:
            sink->beginKernel(context.nodes.list(parsed<pb::KernelStart>(in.message()).nodes()));
            break;
        case RecordKind::Kernel:
            sink->add(decode(parsed<pb::Kernel>(in.message()), context));
            break;
        case RecordKind::Observation:
            sink->add(decode(parsed<pb::Observation>(in.message()), context));
            break;
        case RecordKind::Allocation:
            sink->add(decode(parsed<pb::Allocation>(in.message()), context));
            break;
        case RecordKind::Judgement:
            sink->add(decode(parsed<pb::Judgement>(in.message()), context));
            break;
        case RecordKind::Gap:
            trace.cutShort = true;
            break;
        default:  // Data is read on demand, and other kinds are a later version's additions.
            break;
        }
    }
    if (in.end() != in.file()->size()) trace.cutShort = true;
}

}  // namespace opscope::tracefile
