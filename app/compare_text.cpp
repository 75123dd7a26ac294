#include "compare_text.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <opscope/analysis/compare/judge.h>
#include <opscope/analysis/compare/regions.h>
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

bool isDump(const RunInfo& run) {
    return run.backend == "dump";
}

void printVerdict(const Trace& trace, const Comparison& comparison) {
    const RunInfo& run = trace.run.value();
    const auto headline = [&](Style style, const char* word, const std::string& text) {
        printLine(fmt::format("{} {}: {}.", styled(style, word),
                              isDump(run) ? "in the dump" : "on " + describeBackend(run), text));
    };
    const auto tolerated =
        static_cast<std::size_t>(std::count_if(trace.judgements.begin(), trace.judgements.end(), usedTolerance));
    const char* limit = tolerated == 0                         ? "rounding"
                        : tolerated == trace.judgements.size() ? "tolerance"
                                                               : "rounding or tolerance";
    const std::string checked = countOf(comparison.checkedValues(), "value") + " checked";
    if (!comparison.faults.empty()) {
        const std::string inherited = fmt::format(", {} more only by inheritance", withCommas(comparison.inherited));
        headline(Style::Bad, "FAULT",
                 fmt::format("{}, {} wrong beyond {}{}", checked, withCommas(comparison.faults.size()), limit,
                             comparison.inherited > 0 ? inherited : ""));
    }
    if (run.outcome != Outcome::Finished) {
        headline(Style::Bad, run.outcome == Outcome::Crashed ? "CRASH" : "HANG", run.failure.cause);
    } else if (comparison.faults.empty() && comparison.checkedValues() > 0) {
        const bool complete = comparison.unchecked == 0 && comparison.unobserved.empty();
        headline(complete ? Style::Good : Style::Doubtful, complete ? "OK" : "NO FAULT FOUND",
                 fmt::format("{}, all within {} of the reference", checked, limit));
    }
    if (tolerated > 0)
        printLine(fmt::format("A tolerance replaced the rounding bound of {}.", countOf(tolerated, "value")));
    if (run.precision != Precision::Float32)
        printLine(fmt::format("The bounds allow for {} arithmetic.", toString(run.precision)));
    if (comparison.unchecked > 0) {
        printLine(fmt::format("{} could not be judged, and may be wrong.", countOf(comparison.unchecked, "value")));
    }
    if (!comparison.unobserved.empty()) {
        printLine(fmt::format("{} had no observed result, and went unchecked: {}.",
                              countOf(comparison.unobserved.size(), "node"),
                              describeCounts(countOps(*trace.graph, comparison.unobserved))));
    }
}

std::vector<std::string> titlesWithout(const Graph& graph, const std::vector<NodeId>& nodes, NodeId left) {
    std::vector<std::string> titles;
    for (const NodeId node : nodes) {
        if (node != left) titles.push_back(nodeTitle(graph, node));
    }
    return titles;
}

/// The frames outside the framework that led to the node's source line, innermost first.
void addStackRows(Rows& rows, const Graph& graph, NodeId node) {
    const Origin origin = originOf(graph, node);
    if (origin.userFrame == 0) return;
    const char* label = "called by";
    for (const SourceLocation& frame : graph.provenance.stack(graph.provenance.frame(origin.userFrame).caller)) {
        if (frame.isValid() && !isFrameworkFile(frame.file))
            rows.push_back({std::exchange(label, ""), toString(frame)});
    }
}

void addFaultRows(Rows& rows, const Graph& graph, const Judgement& fault) {
    const std::string value = quote(labelOf(graph, fault.value));
    if (!fault.instance.empty()) rows.push_back({"in", describeInstance(graph, fault.instance)});
    if (fault.wrongElements == 0) {
        rows.push_back({"wrong", value + ": " + fault.note});
        return;
    }
    rows.push_back({"wrong", fmt::format("{} of the {} of {}", withCommas(fault.wrongElements),
                                         countOf(fault.elements, "element"), value)});
    if (!fault.pattern.empty()) rows.push_back({"where", printable(fault.pattern)});
    const std::string excess =
        describeRatio(fault.boundRatio) + (usedTolerance(fault) ? " the tolerance" : " the rounding bound");
    rows.push_back({"worst", fmt::format("{} is {:.8g}, and should be {:.8g}{}", toString(std::span(fault.worstIndex)),
                                         fault.worstActual, fault.worstExpected,
                                         std::isinf(fault.boundRatio) ? "" : ": " + excess)});
}

void printCulprit(const Model& model, const Trace& trace, const Comparison& comparison) {
    const Graph& graph = *trace.graph;
    const std::vector<std::string> others = titlesWithout(graph, comparison.culpritRegion, comparison.culprit);
    const std::string doubt = others.empty() ? "" : ", or one of " + countOf(others.size(), "other node");
    printLine("\n" + styled(Style::Bold, "Culprit: " + nodeTitle(graph, comparison.culprit)) +
              (others.size() > 1 ? doubt : ""));
    Rows rows;
    addOriginRows(rows, model, comparison.culprit);
    addStackRows(rows, graph, comparison.culprit);
    if (!others.empty()) rows.push_back({"or", listOf(others, 4)});
    if (const KernelEvent* kernel = culpritKernel(trace, comparison)) {
        const std::vector<std::string> fused = titlesWithout(graph, kernel->nodes, comparison.culprit);
        rows.push_back({"kernel", printable(kernel->name)});
        if (!fused.empty()) rows.push_back({"fused with", listOf(fused, 4)});
    }
    if (!comparison.faults.empty()) addFaultRows(rows, graph, trace.judgements[comparison.faults.front()]);
    printTable(rows);
}

/// Each name is whole, so that it can be copied.
void printNextValues(const Trace& trace, const Comparison& comparison) {
    if (comparison.observeNext.empty()) return;
    printLine(fmt::format("\nTo {}, {} these next:", comparison.culprit ? "narrow it down" : "judge more",
                          isDump(trace.run.value()) ? "dump" : "observe"));
    for (const ValueId value : comparison.observeNext) printLine("  " + printable(labelOf(*trace.graph, value)));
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
        const std::string trip =
            judgement.instance.empty() ? "" : " in " + describeInstance(graph, {judgement.instance.back()});
        rows.push_back({styled(style, toString(judgement.verdict)), nodeTitle(graph, node) + fused + trip,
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
    printNextValues(trace, comparison);
    printWorst(trace, comparison, most);
    for (const std::string& note : result.notes) printLine("Note: " + note + ".");
}

}  // namespace opscope::cli
