#include <cmath>

#include <nlohmann/json.hpp>

#include <opscope/ir/describe.h>
#include <opscope/report/json_reports.h>

namespace opscope {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchemaVersion = 1;

Json newReport() {
    return {{"schema_version", kSchemaVersion}};
}

std::string finish(const Json& report) {
    return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json number(double value) {
    if (std::isfinite(value)) return value;
    return std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
}

template <class Items, class Convert>
Json arrayOf(const Items& items, const Convert& convert) {
    Json array = Json::array();
    for (const auto& item : items) array.push_back(convert(item));
    return array;
}

Json locationJson(const SourceLocation& location) {
    if (!location.isValid()) return nullptr;
    return {{"file", location.file}, {"line", location.line}, {"function", location.function}};
}

Json nodeJson(const Graph& graph, NodeId id) {
    if (!id) return nullptr;
    const Origin origin = originOf(graph, id);
    return {{"id", id.index()},
            {"name", graph[id].name},
            {"op", graph[id].op},
            {"domain", graph[id].domain},
            {"scope", graph.provenance.scopePath(origin.scope)},
            {"source", locationJson(graph.provenance.location(origin.userFrame))},
            {"inferred", origin.inferred}};
}

Json nodesJson(const Graph& graph, const std::vector<NodeId>& nodes) {
    return arrayOf(nodes, [&](NodeId node) { return nodeJson(graph, node); });
}

Json diagnosticJson(const Graph& graph, const Diagnostic& why) {
    const bool placed = why.node && *why.node < graph.nodes.size();
    return {
        {"cause", why.cause}, {"remedy", why.remedy}, {"node", nodeJson(graph, placed ? NodeId(*why.node) : NodeId())}};
}

Json attributesJson(const Attributes& attributes);

// Nesting is bounded by the readers.
Json attributeJson(const Attribute& attribute) {
    switch (attribute.kind()) {
    case AttributeKind::Bool:
        return attribute.asInt() != 0;
    case AttributeKind::Int:
        return attribute.asInt();
    case AttributeKind::Float:
        return number(attribute.asFloat());
    case AttributeKind::String:
        return attribute.asString();
    case AttributeKind::Ints:
        return attribute.asInts();
    case AttributeKind::Floats:
        return arrayOf(attribute.asFloats(), number);
    case AttributeKind::Strings:
        return attribute.asStrings();
    case AttributeKind::List:
        return arrayOf(attribute.asList(), attributeJson);
    case AttributeKind::Dictionary:
        return attributesJson(attribute.asDictionary());
    default:
        return toString(attribute);
    }
}

Json attributesJson(const Attributes& attributes) {
    Json object = Json::object();
    for (const NamedAttribute& attribute : attributes) object[attribute.name] = attributeJson(attribute.value);
    return object;
}

Json valuesJson(const Graph& graph, const GraphTypes& types, const std::vector<ValueId>& values) {
    return arrayOf(values, [&](ValueId value) -> Json {
        if (!value) return nullptr;
        const Type& type = types[value];
        const auto dimJson = [](const Dim& dim) -> Json {
            if (dim.isConstant()) return dim.value();
            return dim.isUnknown() ? Json() : Json(toString(dim));
        };
        return {{"name", graph[value].name},
                {"type", toString(type)},
                {"element_type",
                 type.isTensor() && type.element != ElementType::Undefined ? Json(toString(type.element)) : Json()},
                {"shape", type.dims ? arrayOf(*type.dims, dimJson) : Json()}};
    });
}

Json recordJson(const Provenance& provenance, DebugId id) {
    const DebugRecord& record = provenance.record(id);
    const auto text = [&](StringId string) { return provenance.text(string); };
    return {{"id", id},
            {"layer", text(record.layer)},
            {"category", text(record.category)},
            {"api", text(record.api)},
            {"name", text(record.name)},
            {"scope", provenance.scopePath(record.scope)},
            {"inferred", record.inferred},
            {"parents", record.parents},
            {"stack", arrayOf(provenance.stack(record.stack), locationJson)},
            {"inputs", arrayOf(record.inputs, text)},
            {"outputs", arrayOf(record.outputs, text)},
            {"attributes", attributesJson(record.attributes)},
            {"values", attributesJson(record.values)}};
}

Json countsJson(const OpCounts& counts) {
    Json object = Json::object();
    for (const auto& [op, count] : counts) object[op] = count;
    return object;
}

/// The keys that `run` and `compare` share.
Json runReport(const Trace& trace) {
    const Graph& graph = *trace.graph;
    const RunInfo& run = trace.run.value();
    Json report = newReport();
    report["backend"] = run.backend;
    report["backend_version"] = run.backendVersion;
    report["threads"] = run.threads;
    report["outcome"] = toString(run.outcome);
    report["failure"] = run.outcome == Outcome::Finished ? Json() : diagnosticJson(graph, run.failure);
    report["fallback_nodes"] = run.fallbackNodes.size();
    report["fallback_op_counts"] = countsJson(countOps(graph, run.fallbackNodes));
    report["fallbacks"] = nodesJson(graph, run.fallbackNodes);
    report["folded_nodes"] = run.foldedNodes.size();
    return report;
}

Json judgementJson(const Graph& graph, const Judgement& judgement) {
    return {{"value", graph[judgement.value].name},
            {"node", nodeJson(graph, graph[judgement.value].producer)},
            {"region", arrayOf(judgement.region, [](NodeId node) { return node.index(); })},
            {"verdict", toString(judgement.verdict)},
            {"local_error", number(judgement.localError)},
            {"accumulated_error", number(judgement.accumulatedError)},
            {"bound_ratio", number(judgement.boundRatio)},
            {"elements", judgement.elements},
            {"wrong_elements", judgement.wrongElements},
            {"worst_index", judgement.worstIndex},
            {"worst_actual", number(judgement.worstActual)},
            {"worst_expected", number(judgement.worstExpected)},
            {"note", judgement.note}};
}

}  // namespace

std::string infoJson(const Graph& graph, const GraphTypes& types, const GraphSummary& summary, NodeId node) {
    const auto diagnostic = [&](const Diagnostic& why) { return diagnosticJson(graph, why); };
    Json report = newReport();
    report["format"] = graph.info.format;
    report["producer"] = graph.info.producer;
    report["opsets"] = Json::object();
    for (const Opset& opset : graph.info.opsets) report["opsets"][opset.domain] = opset.version;
    report["node_count"] = summary.nodeCount;
    report["parameter_count"] = summary.parameterCount;
    report["weight_bytes"] = summary.weightBytes;
    report["flops"] = summary.flops ? number(*summary.flops) : Json();
    report["op_counts"] = countsJson(summary.ops);
    report["unknown_op_counts"] = countsJson(summary.unknownOps);
    report["missing_weights"] = summary.missingWeights ? diagnostic(*summary.missingWeights) : Json();
    report["inputs"] = valuesJson(graph, types, requiredInputs(graph));
    report["outputs"] = valuesJson(graph, types, graph.main().outputs);
    report["errors"] = arrayOf(types.errors, diagnostic);
    report["warnings"] = arrayOf(types.warnings, diagnostic);
    if (node) {
        Json& detail = report["node"] = nodeJson(graph, node);
        detail["attributes"] = attributesJson(graph[node].attributes);
        detail["inputs"] = valuesJson(graph, types, graph[node].inputs);
        detail["outputs"] = valuesJson(graph, types, graph[node].outputs);
        detail["stack"] = arrayOf(graph.provenance.stack(originOf(graph, node).stack), locationJson);
        detail["provenance"] = arrayOf(graph.provenance.chain(graph[node].debug),
                                       [&](DebugId id) { return recordJson(graph.provenance, id); });
    }
    return finish(report);
}

std::string runJson(const Trace& trace, bool validated, const std::optional<NonFinite>& finding) {
    const Graph& graph = *trace.graph;
    Json report = runReport(trace);
    report["median_ms"] = medianMilliseconds(trace.run.value());
    report["timed_passes"] = std::max<std::size_t>(trace.run->passNs.size(), 1) - 1;
    report["validated"] = validated;
    report["first_non_finite"] = nodeJson(graph, finding ? finding->node : NodeId());
    report["first_non_finite_value"] = finding ? Json(graph[finding->value->value].name) : Json();
    report["outputs"] = Json::array();
    for (const ValueId output : graph.main().outputs) {
        const ObservedValue* observed = findValue(trace, output);
        if (observed == nullptr) continue;
        const Statistics& statistics = observed->statistics;
        report["outputs"].push_back({{"name", graph[output].name},
                                     {"element_type", toString(observed->type)},
                                     {"shape", observed->shape},
                                     {"min", number(statistics.minimum)},
                                     {"max", number(statistics.maximum)},
                                     {"mean", number(statistics.mean)},
                                     {"nans", statistics.nans},
                                     {"infinities", statistics.positiveInfinities + statistics.negativeInfinities}});
    }
    return finish(report);
}

std::string compareJson(const BackendComparison& result, const Comparison& comparison) {
    const Trace& trace = result.trace;
    const Graph& graph = *trace.graph;
    Json report = runReport(trace);
    report["culprit"] = nodeJson(graph, comparison.culprit);
    report["culprit_region"] = nodesJson(graph, comparison.culpritRegion);
    report["faults"] = arrayOf(comparison.faults, [&](std::size_t fault) {
        return nodeJson(graph, leadingNode(graph, trace.judgements[fault].region));
    });
    report["checked_values"] = comparison.checkedValues();
    report["unchecked_values"] = comparison.unchecked;
    report["unobserved_nodes"] = nodesJson(graph, comparison.unobserved);
    report["notes"] = result.notes;
    report["values"] =
        arrayOf(trace.judgements, [&](const Judgement& judgement) { return judgementJson(graph, judgement); });
    return finish(report);
}

std::string backendsJson(const std::vector<BackendStatus>& backends) {
    Json report = newReport();
    report["backends"] = arrayOf(backends, [](const BackendStatus& backend) -> Json {
        return {{"name", backend.name},
                {"available", backend.available},
                {"version", backend.version},
                {"path", backend.path},
                {"reason", backend.reason}};
    });
    return finish(report);
}

}  // namespace opscope
