#include <opscope/report/shown_statistics.h>
#include <opscope/report/trace_event_stream.h>

namespace opscope::json {
namespace {

/// Enough for the shapes, axes and scalars that give a node its meaning.
constexpr std::size_t kMostElements = 64;

Json elementsJson(const LazyTensor& lazy) {
    const ElementType type = lazy.type();
    if (lazy.size() > kMostElements || lazy.whyUnavailable() || type == ElementType::String || isComplex(type))
        return nullptr;
    const Tensor tensor = lazy.load();
    if (type == ElementType::Int64) return arrayOf(tensor.as<std::int64_t>(), [](auto each) { return each; });
    if (type == ElementType::UInt64) return arrayOf(tensor.as<std::uint64_t>(), [](auto each) { return each; });
    Json elements = Json::array();
    for (std::size_t i = 0; i < tensor.size(); ++i)
        elements.push_back(isFloat(type) ? number(tensor.get(i)) : Json(static_cast<std::int64_t>(tensor.get(i))));
    return elements;
}

Json opsetsJson(const std::vector<Opset>& opsets) {
    return arrayOf(opsets,
                   [](const Opset& opset) { return Json{{"domain", opset.domain}, {"version", opset.version}}; });
}

Json instanceJson(const Instance& instance) {
    return arrayOf(instance, [](const InstanceStep& step) {
        return Json{{"node", idJson(step.node)}, {"iteration", step.iteration}};
    });
}

Json sizeJson(const Dim& dim) {
    if (dim.isUnknown()) return nullptr;
    return dim.isConstant() ? Json(dim.value()) : Json(toString(dim));
}

class GraphWriter {
public:
    GraphWriter(const Graph& graph, const GraphTypes& types, bool smallWeights)
        : graph_(graph), types_(types), smallWeights_(smallWeights) {}

    void writeGraph(Stream& out) const {
        out.beginObject("graph");
        out.member("format", graph_.info.format);
        out.member("producer", graph_.info.producer);
        out.member("producer_version", graph_.info.producerVersion);
        out.member("opsets", opsetsJson(graph_.info.opsets));
        out.table("blocks", graph_.blocks.size(), [&](std::size_t id) { return block(BlockId(id)); });
        out.table("nodes", graph_.nodes.size(), [&](std::size_t id) { return node(NodeId(id)); });
        out.table("values", graph_.values.size(), [&](std::size_t id) { return value(ValueId(id)); });
        out.table("functions", graph_.functions.size(), [&](std::size_t id) { return function(id); });
        out.end();
    }

    void writeProvenance(Stream& out, const Provenance& provenance) const {
        const auto text = [&](StringId id) { return provenance.text(id); };
        out.beginObject("provenance");
        out.table("scopes", provenance.scopeCount(), [&](std::size_t id) -> Json {
            const Scope& scope = provenance.scope(static_cast<ScopeId>(id));
            return {{"id", id}, {"parent", scope.parent}, {"name", text(scope.name)}, {"kind", text(scope.kind)}};
        });
        out.table("frames", provenance.frameCount(), [&](std::size_t id) -> Json {
            const StackFrame& frame = provenance.frame(static_cast<StackId>(id));
            return {{"id", id},           {"caller", frame.caller},           {"file", text(frame.file)},
                    {"line", frame.line}, {"function", text(frame.function)}, {"text", text(frame.text)}};
        });
        out.table("records", provenance.recordCount(), [&](std::size_t index) -> Json {
            const DebugRecord& record = provenance.record(index + 1);
            return {{"id", index + 1},
                    {"parents", record.parents},
                    {"layer", text(record.layer)},
                    {"category", text(record.category)},
                    {"api", text(record.api)},
                    {"name", text(record.name)},
                    {"scope", record.scope},
                    {"stack", record.stack},
                    {"inferred", record.inferred},
                    {"inputs", arrayOf(record.inputs, text)},
                    {"outputs", arrayOf(record.outputs, text)},
                    {"attributes", attributes(record.attributes)},
                    {"values", attributes(record.values)}};
        });
        out.end();
    }

private:
    Json tensor(const LazyTensor& lazy) const {
        if (!lazy) return nullptr;
        return {{"element_type", toString(lazy.type())},
                {"shape", lazy.shape()},
                {"elements", smallWeights_ ? elementsJson(lazy) : Json()}};
    }

    // Nesting is bounded by the readers.
    Json typed(const Attribute& attribute) const {
        Json content;
        switch (attribute.kind()) {
        case AttributeKind::None:
            break;
        case AttributeKind::Tensor:
            content = tensor(attribute.asTensor());
            break;
        case AttributeKind::Type:
            content = toString(attribute.asType());
            break;
        case AttributeKind::Block:
            content = idJson(attribute.asBlock());
            break;
        case AttributeKind::Reference:
            content = attribute.asString();
            break;
        case AttributeKind::List:
            content = arrayOf(attribute.asList(), [&](const Attribute& item) { return typed(item); });
            break;
        case AttributeKind::Dictionary:
            content = attributes(attribute.asDictionary());
            break;
        default:
            content = attributeJson(attribute);
        }
        static constexpr const char* kKinds[] = {"none",  "bool",   "int",        "float",    "string",
                                                 "ints",  "floats", "strings",    "tensor",   "type",
                                                 "block", "list",   "dictionary", "reference"};
        static_assert(std::size(kKinds) == static_cast<std::size_t>(AttributeKind::Reference) + 1);
        return {{"kind", kKinds[static_cast<std::size_t>(attribute.kind())]}, {"value", std::move(content)}};
    }

    /// A list, since two names may become one when their invalid bytes are replaced.
    Json attributes(const Attributes& all) const {
        return arrayOf(all, [&](const NamedAttribute& attribute) {
            Json entry{{"name", attribute.name}};
            entry.update(typed(attribute.value));
            return entry;
        });
    }

    Json block(BlockId id) const {
        const Block& block = graph_[id];
        return {{"id", id.index()},
                {"name", block.name},
                {"owner", idJson(block.owner)},
                {"inputs", idsJson(block.inputs)},
                {"outputs", idsJson(block.outputs)},
                {"nodes", idsJson(block.nodes)}};
    }

    Json node(NodeId id) const {
        const Node& node = graph_[id];
        const Origin origin = graph_.provenance.origin(node.debug);
        return {{"id", id.index()},
                {"name", node.name},
                {"op", node.op},
                {"domain", node.domain},
                {"overload", node.overload},
                {"version", node.version},
                {"block", idJson(node.block)},
                {"inputs", idsJson(node.inputs)},
                {"outputs", idsJson(node.outputs)},
                {"captures", idsJson(node.captures)},
                {"attributes", attributes(node.attributes)},
                {"record", node.debug},
                {"scope", origin.scope},
                {"stack", origin.stack},
                {"user_frame", origin.userFrame},
                {"inferred", origin.inferred}};
    }

    Json value(ValueId id) const {
        const Value& value = graph_[id];
        const Type& type = types_[id];
        const bool typedTensor = type.isTensor() && type.element != ElementType::Undefined;
        return {{"id", id.index()},
                {"name", value.name},
                {"block", idJson(value.block)},
                {"producer", idJson(value.producer)},
                {"declared", toString(value.declared)},
                {"type", toString(type)},
                {"element_type", typedTensor ? Json(toString(type.element)) : Json()},
                {"shape", type.dims ? arrayOf(*type.dims, sizeJson) : Json()},
                {"weight", tensor(value.weight)},
                {"record", value.producer ? graph_[value.producer].debug : value.debug}};
    }

    Json function(std::size_t index) const {
        const Function& function = graph_.functions[index];
        return {{"domain", function.domain},
                {"name", function.name},
                {"overload", function.overload},
                {"body", idJson(function.body)},
                {"parameters", attributes(function.parameters)},
                {"opsets", opsetsJson(function.opsets)}};
    }

    const Graph& graph_;
    const GraphTypes& types_;
    bool smallWeights_;
};

Json observedJson(const ObservedValue& observed) {
    static constexpr const char* kProducers[] = {"input", "reference", "backend"};
    const Statistics statistics = shownStatistics(observed);
    return {{"value", idJson(observed.value)},
            {"instance", instanceJson(observed.instance)},
            {"producer", kProducers[static_cast<std::size_t>(observed.producer)]},
            {"element_type", toString(observed.type)},
            {"shape", observed.shape},
            {"minimum", number(statistics.minimum)},
            {"maximum", number(statistics.maximum)},
            {"mean", number(statistics.mean)},
            {"deviation", number(statistics.deviation)},
            {"zeros", statistics.zeros},
            {"nans", statistics.nans},
            {"positive_infinities", statistics.positiveInfinities},
            {"negative_infinities", statistics.negativeInfinities}};
}

Json allocationJson(const AllocationEvent& allocation) {
    static constexpr const char* kKinds[] = {"value", "weight", "reorder", "scratch"};
    return {{"kind", kKinds[static_cast<std::size_t>(allocation.kind)]},
            {"value", idJson(allocation.value)},
            {"bytes", allocation.bytes},
            {"time_ns", allocation.timeNs},
            {"by_backend", allocation.byBackend}};
}

Json judgedJson(const Judgement& judged) {
    return {{"value", idJson(judged.value)},
            {"instance", instanceJson(judged.instance)},
            {"region", idsJson(judged.region)},
            {"verdict", toString(judged.verdict)},
            {"local_error", number(judged.localError)},
            {"accumulated_error", number(judged.accumulatedError)},
            {"bound_ratio", number(judged.boundRatio)},
            {"worst_index", judged.worstIndex},
            {"worst_actual", number(judged.worstActual)},
            {"worst_expected", number(judged.worstExpected)},
            {"elements", judged.elements},
            {"wrong_elements", judged.wrongElements},
            {"pattern", judged.pattern},
            {"note", judged.note}};
}

void writeRun(Stream& out, const Trace& trace, const RunInfo& run) {
    const Graph& graph = *trace.graph;
    out.beginObject("run");
    out.member("backend", run.backend);
    out.member("backend_version", run.backendVersion);
    out.member("options", arrayOf(run.options, [](const Property& option) {
                   return Json{{"key", option.key}, {"value", option.value}};
               }));
    out.member("threads", run.threads);
    out.member("seed", run.seed);
    out.member("precision", toString(run.precision));
    out.member("outcome", toString(run.outcome));
    out.member("failure", run.outcome == Outcome::Finished ? Json() : diagnosticJson(graph, run.failure));
    out.member("running_nodes", idsJson(run.runningNodes));
    out.member("fallback_nodes", idsJson(run.fallbackNodes));
    out.member("folded_nodes", idsJson(run.foldedNodes));
    out.member("pass_ns", run.passNs);

    DebugId record = graph.provenance.recordCount();  // Those of the kernels follow the graph's, in order.
    out.table("kernels", trace.kernels.size(), [&](std::size_t index) -> Json {
        const KernelEvent& kernel = trace.kernels[index];
        const auto step = [](const KernelStep& each) {
            return Json{{"name", each.name}, {"duration_ns", each.durationNs}};
        };
        return {{"name", kernel.name},
                {"backend", kernel.backend},
                {"nodes", idsJson(kernel.nodes)},
                {"instance", instanceJson(kernel.instance)},
                {"pass", kernel.pass},
                {"start_ns", kernel.startNs},
                {"duration_ns", kernel.durationNs},
                {"steps", arrayOf(kernel.steps, step)},
                {"record", kernel.pass == 0 ? ++record : 0}};
    });
    out.table("allocations", trace.allocations.size(),
              [&](std::size_t index) { return allocationJson(trace.allocations[index]); });
    out.table("values", trace.values.size(), [&](std::size_t index) { return observedJson(trace.values[index]); });
    out.end();
}

}  // namespace

void writeGraphAndRun(Stream& out, const Trace& trace, const GraphTypes& types, const TraceEventOptions& options) {
    out.member("schema_version", newReport()["schema_version"]);
    out.member("times_measured", hasMeasuredTimes(trace));
    out.member("cut_short", trace.cutShort);
    const GraphWriter writer(*trace.graph, types, options.smallWeights);
    writer.writeGraph(out);
    if (trace.run) {
        writer.writeProvenance(out, provenanceWithKernels(trace));
        writeRun(out, trace, *trace.run);
    } else {
        writer.writeProvenance(out, trace.graph->provenance);
        out.member("run", nullptr);
    }
    out.table("judgements", trace.judgements.size(),
              [&](std::size_t index) { return judgedJson(trace.judgements[index]); });
}

}  // namespace opscope::json
