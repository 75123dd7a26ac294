#include <opscope/eval/narrowing.h>
#include <opscope/report/json_parts.h>
#include <opscope/report/run_json.h>
#include <opscope/report/shown_statistics.h>
#include <opscope/runtime/run.h>

namespace opscope {

using namespace json;

namespace {

Json lossJson(const Graph& graph, NodeId node, const RoundingLoss& loss) {
    return {{"node", nodeJson(graph, node)}, {"largest", number(loss.extreme)}, {"error", number(loss.error)},
            {"elements", loss.elements},     {"overflows", loss.overflows},     {"underflows", loss.underflows}};
}

Json riskJson(const PrecisionRisk& risk) {
    const Graph& graph = *risk.trace.graph;
    const auto node = [&](const NodeRisk& row) { return lossJson(graph, row.node, row.loss); };
    const auto weight = [&](const UnfitOperand& row) {
        Json entry = lossJson(graph, row.reader, row.loss);
        entry["name"] = graph[row.value].name;
        return entry;
    };
    const auto output = [&](const OutputError& row) {
        return Json{{"name", graph[row.value].name}, {"error", number(row.error)}};
    };
    return {{"precision", toString(risk.precision)},
            {"limit", highestValue(storageOf(risk.precision))},
            {"nodes", arrayOf(risk.nodes, node)},
            {"weights", arrayOf(risk.weights, weight)},
            {"outputs", arrayOf(risk.outputs, output)}};
}

Json profileJson(const Graph& graph, const Profile& profile, ProfileGrouping grouping) {
    const auto amount = [](const std::optional<double>& known) { return known ? Json(*known) : Json(); };
    const auto rowJson = [&](const ProfileRow& row) {
        return Json{{"label", row.label},
                    {"kernel", grouping == ProfileGrouping::Node ? Json(row.kernel) : Json()},
                    {"node", nodeJson(graph, row.node)},
                    {"node_ids", arrayOf(row.nodes, [](NodeId node) { return node.index(); })},
                    {"calls", row.calls},
                    {"ms", row.timeNs / 1e6},
                    {"flops", amount(row.flops)},
                    {"bytes", amount(row.bytes)}};
    };
    return {{"by", toString(grouping)},
            {"kernel_ms", profile.kernelNs / 1e6},
            {"between_kernels_ms", profile.betweenNs / 1e6},
            {"rows", arrayOf(profile.rows, rowJson)}};
}

}  // namespace

std::string runJson(const Trace& trace, bool validated, const std::optional<NonFinite>& finding,
                    const PrecisionRisk* risk, const Profile* profile, ProfileGrouping grouping) {
    const Graph& graph = *trace.graph;
    Json report = runReport(trace);
    report["median_ms"] = medianMilliseconds(trace.run.value());
    report["timed_passes"] = std::max<std::size_t>(trace.run->passNs.size(), 1) - 1;
    report["validated"] = validated;
    report["first_non_finite"] = nodeJson(graph, finding ? finding->node : NodeId());
    report["first_non_finite_value"] = finding ? Json(graph[finding->value->value].name) : Json();
    report["first_non_finite_kind"] = finding ? Json(finding->kind()) : Json();
    report["overflowing_number"] = finding && finding->unfit ? Json(*finding->unfit) : Json();
    if (risk != nullptr) report["precision_risk"] = riskJson(*risk);
    if (profile != nullptr) report["profile"] = profileJson(graph, *profile, grouping);
    report["outputs"] = Json::array();
    for (const ValueId output : graph.main().outputs) {
        const ObservedValue* observed = findValue(trace, output);
        if (observed == nullptr) continue;
        const Statistics statistics = shownStatistics(*observed);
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

}  // namespace opscope
