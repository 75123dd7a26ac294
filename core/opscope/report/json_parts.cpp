#include <cmath>

#include <opscope/ir/describe.h>
#include <opscope/report/json_parts.h>

namespace opscope::json {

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

}  // namespace opscope::json
