#include "compare_text.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

#include "run_text.h"
#include "terminal.h"

namespace opscope::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string describeRatio(double ratio) {
    if (std::isinf(ratio)) return "past it";
    return ratio >= 100 ? fmt::format("{:.0f}x", ratio) : fmt::format("{:.2f}x", ratio);
}

void printVerdict(const Trace& trace, const Comparison& comparison) {
    const RunInfo& run = trace.run.value();
    const auto headline = [&](Style style, const char* word, const std::string& text) {
        printLine(fmt::format("{} on {}: {}.", styled(style, word), describeBackend(run), text));
    };
    const std::string checked = countOf(comparison.checkedValues(), "value") + " checked";
    if (!comparison.faults.empty()) {
        const std::string inherited = fmt::format(", {} more only by inheritance", withCommas(comparison.inherited));
        headline(Style::Bad, "FAULT",
                 fmt::format("{}, {} wrong beyond rounding{}", checked, withCommas(comparison.faults.size()),
                             comparison.inherited > 0 ? inherited : ""));
    }
    if (run.outcome != Outcome::Finished) {
        headline(Style::Bad, run.outcome == Outcome::Crashed ? "CRASH" : "HANG", run.failure.cause);
    } else if (comparison.faults.empty() && comparison.checkedValues() > 0) {
        const bool complete = comparison.unchecked == 0 && comparison.unobserved.empty();
        headline(complete ? Style::Good : Style::Doubtful, complete ? "OK" : "NO FAULT FOUND",
                 checked + ", all within rounding of the reference");
    }
    if (comparison.unchecked > 0) {
        printLine(fmt::format("{} could not be judged, and may be wrong.", countOf(comparison.unchecked, "value")));
    }
    if (!comparison.unobserved.empty()) {
        printLine(fmt::format("{} had no observed result, and went unchecked: {}.",
                              countOf(comparison.unobserved.size(), "node"),
                              describeCounts(countOps(*trace.graph, comparison.unobserved))));
    }
}

void printCulprit(const Model& model, const Trace& trace, const Comparison& comparison) {
    const Graph& graph = *trace.graph;
    printLine("\n" + styled(Style::Bold, "Culprit: " + nodeTitle(graph, comparison.culprit)));
    Rows rows;
    addOriginRows(rows, model, comparison.culprit);
    std::vector<std::string> others;
    for (const NodeId node : comparison.culpritRegion) {
        if (node != comparison.culprit) others.push_back(nodeTitle(graph, node));
    }
    if (!others.empty()) rows.push_back({"or", listOf(others, 4)});
    for (const KernelEvent& kernel : trace.kernels) {
        if (std::find(kernel.nodes.begin(), kernel.nodes.end(), comparison.culprit) == kernel.nodes.end()) continue;
        rows.push_back({"kernel", printable(kernel.name)});
        break;
    }
    if (!comparison.faults.empty()) {
        const Judgement& fault = trace.judgements[comparison.faults.front()];
        const std::string value = quote(labelOf(graph, fault.value));
        if (fault.wrongElements == 0) {
            rows.push_back({"wrong", value + ": " + fault.note});
        } else {
            rows.push_back({"wrong", fmt::format("{} of the {} of {}", withCommas(fault.wrongElements),
                                                 countOf(fault.elements, "element"), value)});
            rows.push_back(
                {"worst", fmt::format("{} is {:.8g}, and should be {:.8g}{}", toString(std::span(fault.worstIndex)),
                                      fault.worstActual, fault.worstExpected,
                                      std::isinf(fault.boundRatio)
                                          ? ""
                                          : ": " + describeRatio(fault.boundRatio) + " the rounding bound")});
        }
    }
    printTable(rows);
}

void printWorst(const Trace& trace, const Comparison& comparison, std::size_t most) {
    if (comparison.worst.empty()) return;
    const Graph& graph = *trace.graph;
    Rows rows{{"verdict", "node", "local", "accumulated", "of bound", "source"}};
    for (std::string& heading : rows.front()) heading = styled(Style::Dim, heading);
    for (const std::size_t index : std::span(comparison.worst).first(std::min(most, comparison.worst.size()))) {
        const Judgement& judgement = trace.judgements[index];
        const NodeId node = leadingNode(graph, judgement.region);
        const Style style = judgement.verdict == Verdict::Fault ? Style::Bad
                            : judgement.verdict == Verdict::Ok  ? Style::Good
                                                                : Style::Doubtful;
        const std::string fused = judgement.region.size() > 1 ? fmt::format(" +{}", judgement.region.size() - 1) : "";
        rows.push_back({styled(style, toString(judgement.verdict)), nodeTitle(graph, node) + fused,
                        fmt::format("{:.1e}", judgement.localError), fmt::format("{:.1e}", judgement.accumulatedError),
                        describeRatio(judgement.boundRatio), describeOrigin(graph, originOf(graph, node))});
    }
    printLine();
    printTable(rows);
}

}  // namespace

void printComparison(const Model& model, const BackendComparison& result, const Comparison& comparison,
                     std::size_t most) {
    const Trace& trace = result.trace;
    printVerdict(trace, comparison);
    printFallbacks(trace);
    if (comparison.culprit) printCulprit(model, trace, comparison);
    printWorst(trace, comparison, most);
    for (const std::string& note : result.notes) printLine("Note: " + note + ".");
}

}  // namespace opscope::cli
