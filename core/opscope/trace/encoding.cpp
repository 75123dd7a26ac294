#include <opscope/base/hash.h>
#include <opscope/trace/encoding.h>
#include <opscope/trace/stored_tensor.h>
#include <opscope/trace/trace.pb.h>

namespace opscope::tracefile {
namespace {

using google::protobuf::RepeatedField;
using google::protobuf::RepeatedPtrField;

// Files hold these enumerations by number, so a new member goes at the end.
static_assert(static_cast<int>(TypeKind::Map) == 6 && static_cast<int>(AttributeKind::Reference) == 13);
static_assert(static_cast<int>(Outcome::TimedOut) == 4 && static_cast<int>(Producer::Backend) == 2);
static_assert(static_cast<int>(AllocationKind::Scratch) == 3 && static_cast<int>(Verdict::Fault) == 3);

constexpr std::size_t kMostInlineBytes = 256;
constexpr std::size_t kEntriesInPart = 1024;  // Keeps messages in the cache, and far below protobuf's 2 GiB.

template <class Tag>
std::uint32_t number(Id<Tag> id) {
    return id ? id.index() + 1 : 0;
}

template <class Ids>
void encodeIds(const Ids& ids, RepeatedField<std::uint32_t>* out) {
    for (const auto id : ids) out->Add(number(id));
}

template <class T>
void encodeNumbers(const std::vector<T>& numbers, RepeatedField<T>* out) {
    out->Add(numbers.begin(), numbers.end());
}

void encode(const std::vector<std::string>& texts, RepeatedPtrField<std::string>* out) {
    for (const std::string& text : texts) *out->Add() = text;
}

void encode(const std::vector<Property>& properties, RepeatedPtrField<pb::Property>* out) {
    for (const Property& property : properties) {
        pb::Property* entry = out->Add();
        entry->set_key(property.key);
        entry->set_value(property.value);
    }
}

void encode(const std::vector<Opset>& opsets, RepeatedPtrField<pb::Opset>* out) {
    for (const Opset& opset : opsets) {
        pb::Opset* entry = out->Add();
        entry->set_domain(opset.domain);
        entry->set_version(opset.version);
    }
}

void encode(const Instance& instance, RepeatedPtrField<pb::InstanceStep>* out) {
    for (const InstanceStep& step : instance) {
        pb::InstanceStep* entry = out->Add();
        entry->set_node(number(step.node));
        entry->set_iteration(step.iteration);
    }
}

void encode(const Diagnostic& diagnostic, pb::Diagnostic* out) {
    out->set_cause(diagnostic.cause);
    out->set_place(diagnostic.place);
    out->set_remedy(diagnostic.remedy);
    encode(diagnostic.notes, out->mutable_notes());
    if (diagnostic.node) out->set_node(number(NodeId(*diagnostic.node)));
}

template <class Message>
void annotate(const Annotations& annotations, Message* owner) {
    if (annotations.doc.empty() && annotations.properties.empty() && annotations.unknownFields.empty()) return;
    pb::Annotations* out = owner->mutable_annotations();
    out->set_doc(annotations.doc);
    encode(annotations.properties, out->mutable_properties());
    out->set_foreign_fields(annotations.unknownFields);
}

void encode(const Type& type, pb::Type* out, std::size_t depth = 0) {
    requireShallow(depth);
    out->set_kind(static_cast<std::uint32_t>(type.kind));
    out->set_element(static_cast<std::uint32_t>(type.element));
    for (const Type& item : type.items) encode(item, out->add_items(), depth + 1);
    if (!type.dims) return;
    out->set_ranked(true);
    for (const Dim& dim : *type.dims) {
        pb::Dim* entry = out->add_dims();
        if (dim.isConstant()) {
            entry->set_value(dim.value());
        } else if (const std::optional<std::string> symbol = dim.asSymbol()) {
            entry->set_symbol(*symbol);
        } else if (dim.isSymbolic()) {
            entry->set_expression(toString(dim));
        }
    }
}

/// Scalars and scales; and in int64, lists of sizes and axes, which may be long.
bool shapesMayDependOn(const LazyTensor& tensor) {
    return tensor.size() <= (tensor.type() == ElementType::Int64 ? 1024 : 64);
}

void encodeElements(const Tensor& tensor, RecordWriter& writer, pb::Tensor* out) {
    std::string scratch;
    const std::span<const std::byte> bytes = storedBytes(tensor, scratch);
    if (bytes.size() <= kMostInlineBytes) {
        out->set_data(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
        return;
    }
    out->set_offset(writer.writeData(bytes));
    out->set_size(bytes.size());
    out->set_checksum(hashBytes(bytes));
    out->set_hashed(true);
    out->set_content_hash(contentHash(tensor));
}

void encode(const LazyTensor& tensor, WeightStorage storage, RecordWriter& writer, pb::Tensor* out) {
    if (!tensor) fail("a tensor attribute holds no tensor");
    out->set_element(static_cast<std::uint32_t>(tensor.type()));
    encodeNumbers(tensor.shape(), out->mutable_shape());
    std::optional<Diagnostic> why = tensor.whyUnavailable();
    if (!why && (storage == WeightStorage::Full || shapesMayDependOn(tensor))) {
        encodeElements(tensor.load(), writer, out);
        return;
    }
    if (storage != WeightStorage::Shapes) {
        const std::optional<std::uint64_t> hash = why ? tensor.knownHash() : tensor.hash();
        out->set_hashed(hash.has_value());
        out->set_content_hash(hash.value_or(0));
    }
    if (!why) why = Diagnostic{.cause = "the trace was saved without its weights", .remedy = "use the original model"};
    encode(*why, out->mutable_unavailable());
}

class GraphWriter {
public:
    GraphWriter(RecordWriter& out, WeightStorage weights) : out_(out), weights_(weights) {}

    void write(const Graph& graph, const std::vector<SourceExcerpt>& excerpts) {
        writeStart(graph);
        writeProvenance(graph.provenance);
        for (const SourceExcerpt& excerpt : excerpts) add(excerpt);
        for (const Value& value : graph.values) add(value);
        for (const Node& node : graph.nodes) add(node);
        for (const Block& block : graph.blocks) add(block);
        for (const Function& function : graph.functions) add(function);
        flush();
        out_.write(RecordKind::GraphEnd, {});
    }

private:
    void flush() {
        out_.write(RecordKind::GraphPart, part_.SerializeAsString());
        part_.Clear();
        entries_ = 0;
    }

    /// The message that takes the next entry.
    pb::GraphPart& part() {
        if (entries_ == kEntriesInPart) flush();
        ++entries_;
        return part_;
    }

    void writeStart(const Graph& graph) {
        pb::GraphStart start;
        start.set_node_count(static_cast<std::uint32_t>(graph.nodes.size()));
        start.set_value_count(static_cast<std::uint32_t>(graph.values.size()));
        start.set_block_count(static_cast<std::uint32_t>(graph.blocks.size()));
        start.set_format(graph.info.format);
        start.set_producer(graph.info.producer);
        start.set_producer_version(graph.info.producerVersion);
        start.set_domain(graph.info.domain);
        start.set_model_version(graph.info.modelVersion);
        start.set_ir_version(graph.info.irVersion);
        encode(graph.info.opsets, start.mutable_opsets());
        annotate(graph.info.annotations, &start);
        out_.write(RecordKind::GraphStart, start.SerializeAsString());
    }

    void writeProvenance(const Provenance& provenance) {
        for (StringId id = 1; id < provenance.stringCount(); ++id) part().add_strings(provenance.text(id));
        for (StackId id = 1; id < provenance.frameCount(); ++id) add(provenance.frame(id));
        for (ScopeId id = 1; id < provenance.scopeCount(); ++id) add(provenance.scope(id));
        for (DebugId id = 1; id <= provenance.recordCount(); ++id) add(provenance.record(id));
    }

    void encodeAttribute(const Attribute& attribute, pb::Attribute* out, std::size_t depth) {
        requireShallow(depth);
        out->set_kind(static_cast<std::uint32_t>(attribute.kind()));
        switch (attribute.kind()) {
        case AttributeKind::None:
            return;
        case AttributeKind::Bool:
        case AttributeKind::Int:
            return out->set_integer(attribute.asInt());
        case AttributeKind::Float:
            return out->set_real(attribute.asFloat());
        case AttributeKind::String:
        case AttributeKind::Reference:
            return out->set_text(attribute.asString());
        case AttributeKind::Ints:
            return encodeNumbers(attribute.asInts(), out->mutable_integers());
        case AttributeKind::Floats:
            return encodeNumbers(attribute.asFloats(), out->mutable_reals());
        case AttributeKind::Strings:
            return encode(attribute.asStrings(), out->mutable_texts());
        case AttributeKind::Tensor:
            return encode(attribute.asTensor(), weights_, out_, out->mutable_tensor());
        case AttributeKind::Type:
            return encode(attribute.asType(), out->mutable_type());
        case AttributeKind::Block:
            return out->set_integer(number(attribute.asBlock()));
        case AttributeKind::List:
            for (const Attribute& item : attribute.asList()) encodeAttribute(item, out->add_items(), depth + 1);
            return;
        case AttributeKind::Dictionary:
            return encodeAttributes(attribute.asDictionary(), out->mutable_items(), depth + 1);
        }
    }

    void encodeAttributes(const Attributes& attributes, RepeatedPtrField<pb::Attribute>* out, std::size_t depth = 0) {
        for (const NamedAttribute& attribute : attributes) {
            pb::Attribute* entry = out->Add();
            entry->set_name(attribute.name);
            encodeAttribute(attribute.value, entry, depth);
        }
    }

    void add(const StackFrame& frame) {
        pb::Frame* out = part().add_frames();
        out->set_caller(frame.caller);
        out->set_file(frame.file);
        out->set_function(frame.function);
        out->set_line(frame.line);
        out->set_text(frame.text);
    }

    void add(const Scope& scope) {
        pb::Scope* out = part().add_scopes();
        out->set_parent(scope.parent);
        out->set_name(scope.name);
        out->set_kind(scope.kind);
    }

    void add(const DebugRecord& record) {
        pb::DebugRecord* out = part().add_records();
        out->set_layer(record.layer);
        out->set_category(record.category);
        out->set_api(record.api);
        out->set_name(record.name);
        out->set_scope(record.scope);
        out->set_stack(record.stack);
        out->set_inferred(record.inferred);
        encodeNumbers(record.parents, out->mutable_parents());
        encodeNumbers(record.inputs, out->mutable_inputs());
        encodeNumbers(record.outputs, out->mutable_outputs());
        encodeAttributes(record.attributes, out->mutable_attributes());
        encodeAttributes(record.values, out->mutable_values());
    }

    void add(const SourceExcerpt& excerpt) {
        pb::Excerpt* out = part().add_excerpts();
        out->set_file(excerpt.file);
        out->set_first_line(excerpt.firstLine);
        encode(excerpt.lines, out->mutable_lines());
    }

    void add(const Value& value) {
        pb::Value* out = part().add_values();
        out->set_name(value.name);
        if (value.declared != Type{}) encode(value.declared, out->mutable_declared());
        if (value.weight) encode(value.weight, weights_, out_, out->mutable_weight());
        out->set_block(number(value.block));
        out->set_debug(value.debug);
        annotate(value.annotations, out);
    }

    void add(const Node& node) {
        pb::Node* out = part().add_nodes();
        out->set_name(node.name);
        out->set_domain(node.domain);
        out->set_op(node.op);
        out->set_overload(node.overload);
        out->set_version(node.version);
        encodeIds(node.inputs, out->mutable_inputs());
        encodeIds(node.outputs, out->mutable_outputs());
        encodeAttributes(node.attributes, out->mutable_attributes());
        out->set_block(number(node.block));
        out->set_debug(node.debug);
        annotate(node.annotations, out);
    }

    void add(const Block& block) {
        pb::Block* out = part().add_blocks();
        out->set_name(block.name);
        encodeIds(block.inputs, out->mutable_inputs());
        encodeIds(block.outputs, out->mutable_outputs());
        encodeIds(block.nodes, out->mutable_nodes());
        annotate(block.annotations, out);
    }

    void add(const Function& function) {
        pb::Function* out = part().add_functions();
        out->set_domain(function.domain);
        out->set_name(function.name);
        out->set_overload(function.overload);
        out->set_body(number(function.body));
        encodeAttributes(function.parameters, out->mutable_parameters());
        encode(function.opsets, out->mutable_opsets());
    }

    RecordWriter& out_;
    WeightStorage weights_;
    pb::GraphPart part_;
    std::size_t entries_ = 0;
};

}  // namespace

void writeGraph(RecordWriter& out, const Graph& graph, const std::vector<SourceExcerpt>& excerpts,
                WeightStorage weights) {
    GraphWriter(out, weights).write(graph, excerpts);
}

void writeKernelStart(RecordWriter& out, std::span<const NodeId> nodes) {
    pb::KernelStart message;
    encodeIds(nodes, message.mutable_nodes());
    out.write(RecordKind::KernelStart, message.SerializeAsString());
}

void writeEvent(RecordWriter& out, const RunInfo& run) {
    pb::Run message;
    message.set_backend(run.backend);
    message.set_backend_version(run.backendVersion);
    encode(run.options, message.mutable_options());
    message.set_threads(run.threads);
    message.set_seed(run.seed);
    encodeIds(run.fallbackNodes, message.mutable_fallback_nodes());
    encodeIds(run.foldedNodes, message.mutable_folded_nodes());
    encodeNumbers(run.passNs, message.mutable_pass_ns());
    message.set_outcome(static_cast<std::uint32_t>(run.outcome));
    encode(run.failure, message.mutable_failure());
    encodeIds(run.runningNodes, message.mutable_running_nodes());
    message.set_precision(static_cast<std::uint32_t>(run.precision));
    out.write(RecordKind::Run, message.SerializeAsString());
}

void writeEvent(RecordWriter& out, const KernelEvent& kernel) {
    pb::Kernel message;
    message.set_name(kernel.name);
    message.set_backend(kernel.backend);
    encodeIds(kernel.nodes, message.mutable_nodes());
    encode(kernel.instance, message.mutable_instance());
    message.set_pass(kernel.pass);
    message.set_start_ns(kernel.startNs);
    message.set_duration_ns(kernel.durationNs);
    for (const KernelStep& step : kernel.steps) {
        pb::KernelStep* entry = message.add_steps();
        entry->set_name(step.name);
        entry->set_duration_ns(step.durationNs);
    }
    out.write(RecordKind::Kernel, message.SerializeAsString());
}

void writeEvent(RecordWriter& out, const ObservedValue& value) {
    pb::Observation message;
    message.set_value(number(value.value));
    encode(value.instance, message.mutable_instance());
    message.set_producer(static_cast<std::uint32_t>(value.producer));
    message.set_element(static_cast<std::uint32_t>(value.type));
    encodeNumbers(value.shape, message.mutable_shape());
    if (value.data) encode(value.data, WeightStorage::Full, out, message.mutable_data());
    message.set_stored_as(static_cast<std::uint32_t>(value.storedAs));
    message.set_minimum(value.statistics.minimum);
    message.set_maximum(value.statistics.maximum);
    message.set_mean(value.statistics.mean);
    message.set_deviation(value.statistics.deviation);
    message.set_zeros(value.statistics.zeros);
    message.set_nans(value.statistics.nans);
    message.set_positive_infinities(value.statistics.positiveInfinities);
    message.set_negative_infinities(value.statistics.negativeInfinities);
    out.write(RecordKind::Observation, message.SerializeAsString());
}

void writeEvent(RecordWriter& out, const AllocationEvent& allocation) {
    pb::Allocation message;
    message.set_kind(static_cast<std::uint32_t>(allocation.kind));
    message.set_value(number(allocation.value));
    message.set_bytes(allocation.bytes);
    message.set_time_ns(allocation.timeNs);
    message.set_by_backend(allocation.byBackend);
    out.write(RecordKind::Allocation, message.SerializeAsString());
}

void writeEvent(RecordWriter& out, const Judgement& judgement) {
    pb::Judgement message;
    message.set_value(number(judgement.value));
    encode(judgement.instance, message.mutable_instance());
    message.set_verdict(static_cast<std::uint32_t>(judgement.verdict));
    encodeIds(judgement.region, message.mutable_region());
    message.set_local_error(judgement.localError);
    message.set_accumulated_error(judgement.accumulatedError);
    message.set_bound_ratio(judgement.boundRatio);
    encodeNumbers(judgement.worstIndex, message.mutable_worst_index());
    message.set_worst_actual(judgement.worstActual);
    message.set_worst_expected(judgement.worstExpected);
    message.set_elements(judgement.elements);
    message.set_wrong_elements(judgement.wrongElements);
    message.set_note(judgement.note);
    message.set_pattern(judgement.pattern);
    out.write(RecordKind::Judgement, message.SerializeAsString());
}

}  // namespace opscope::tracefile
