#include <opscope/report/compare_json.h>
#include <opscope/report/json_parts.h>

namespace opscope {
namespace {

using namespace json;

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

std::string compareJson(const BackendComparison& result, const Comparison& comparison, const DumpMatch* dump,
                        const Repro* repro) {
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
    if (dump != nullptr) report["dump"] = dumpJson(graph, *dump);
    if (repro != nullptr) report["repro"] = reproJson(graph, *repro);
    return finish(report);
}

}  // namespace opscope
