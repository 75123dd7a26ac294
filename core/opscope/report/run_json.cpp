#include <opscope/report/json_parts.h>
#include <opscope/report/run_json.h>
#include <opscope/runtime/run.h>

namespace opscope {

using namespace json;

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

}  // namespace opscope
