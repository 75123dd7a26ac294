#include <opscope/ir/describe.h>
#include <opscope/report/json_parts.h>
#include <opscope/report/json_reports.h>

namespace opscope {
namespace {

using namespace json;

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
