#include <opscope/analysis/compare/judge.h>
#include <opscope/ir/describe.h>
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
            {"pattern", judgement.pattern},
            {"instance", arrayOf(judgement.instance,
                                 [](const InstanceStep& step) {
                                     return Json{{"node", step.node.index()}, {"iteration", step.iteration}};
                                 })},
            {"by_tolerance", usedTolerance(judgement)},
            {"note", judgement.note}};
}

void addCulpritDetails(Json& report, const Trace& trace, const Comparison& comparison) {
    const Graph& graph = *trace.graph;
    const StackId stack = comparison.culprit ? originOf(graph, comparison.culprit).stack : 0;
    report["culprit_stack"] = arrayOf(graph.provenance.stack(stack), locationJson);
    const KernelEvent* kernel = culpritKernel(trace, comparison);
    report["culprit_kernel"] =
        kernel != nullptr ? Json{{"name", kernel->name}, {"nodes", nodesJson(graph, kernel->nodes)}} : Json();
    report["culprit_value"] =
        comparison.faults.empty() ? Json() : judgementJson(graph, trace.judgements[comparison.faults.front()]);
}

}  // namespace

std::string compareJson(const BackendComparison& result, const Comparison& comparison, const DumpMatch* dump,
                        const Repro* repro) {
    const Trace& trace = result.trace;
    const Graph& graph = *trace.graph;
    Json report = runReport(trace);
    report["culprit"] = nodeJson(graph, comparison.culprit);
    report["culprit_region"] = nodesJson(graph, comparison.culpritRegion);
    addCulpritDetails(report, trace, comparison);
    report["observe_next"] = arrayOf(comparison.observeNext, [&](ValueId value) { return graph[value].name; });
    report["precision"] = toString(trace.run.value().precision);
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
