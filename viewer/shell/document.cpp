#include "shell/document.h"

#include <algorithm>

#include <fmt/core.h>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/compare/judge.h>
#include <opscope/base/parallel.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/report/drawing.h>

namespace opscope::viewer {
namespace {

Finding failedRun(const Graph& graph, const RunInfo& run) {
    Finding finding{.headline = run.outcome == Outcome::Crashed    ? "Crashed"
                                : run.outcome == Outcome::TimedOut ? "Timed out"
                                : run.outcome == Outcome::Failed   ? "Failed"
                                                                   : "Unfinished",
                    .text = run.failure.cause.empty() ? "the trace ends early" : printable(run.failure.cause),
                    .tone = Verdict::Fault};
    if (!run.runningNodes.empty()) {
        finding.node = leadingNode(graph, run.runningNodes);
    } else if (run.failure.node && *run.failure.node < graph.nodes.size()) {
        finding.node = NodeId(*run.failure.node);
    }
    if (finding.node) {
        const std::string node =
            printable(qualifiedOp(graph[finding.node])) + " " + quote(labelOf(graph, finding.node));
        finding.text = "At " + node + ": " + finding.text;
    }
    return finding;
}

Finding comparison(const Graph& graph, const Trace& trace) {
    const Comparison summary = summariseComparison(trace);
    const std::string backend = trace.run ? " on " + printable(trace.run->backend) : "";
    if (const std::size_t faults = summary.faults.size(); faults > 0) {
        const NodeId node = summary.culprit;
        return {.headline = countOf(faults, "fault") + backend,
                .text = node ? (faults > 1 ? "First: " : "") + describeNode(graph, node) : "",
                .tone = Verdict::Fault,
                .node = node};
    }
    const bool tolerated = std::any_of(trace.judgements.begin(), trace.judgements.end(), usedTolerance);
    Finding finding{.headline = (summary.checkedValues() == 0 ? "Nothing checked" : "No fault") + backend,
                    .text = countOf(summary.checkedValues(), "value") + " within " +
                            (tolerated ? "tolerance" : "rounding") + " of the reference",
                    .tone = summary.unchecked == 0 && summary.unobserved.empty() ? Verdict::Ok : Verdict::Unchecked};
    if (summary.unchecked > 0) finding.text += fmt::format("; {} could not be checked", withCommas(summary.unchecked));
    if (!summary.unobserved.empty()) finding.text += "; " + countOf(summary.unobserved.size(), "node") + " unobserved";
    if (trace.run && !trace.run->fallbackNodes.empty()) {
        finding.text += fmt::format("; {} ran on the reference", countOf(trace.run->fallbackNodes.size(), "node"));
    }
    return finding;
}

Finding findingOf(const Document& document) {
    const Trace* trace = document.trace();
    if (trace != nullptr && trace->run && trace->run->outcome != Outcome::Finished) {
        Finding finding = failedRun(document.graph(), *trace->run);
        const Finding earlier = comparison(document.graph(), *trace);
        if (earlier.tone == Verdict::Fault) finding.headline += ", after " + earlier.headline;
        return finding;
    }
    Finding finding = document.compared() ? comparison(document.graph(), *trace) : Finding();
    if (trace != nullptr && trace->cutShort && finding.tone != Verdict::Fault) {
        // The missing part may have held a fault.
        return {"Cut short", "The file ends in a broken record; this is what came before it", Verdict::Unchecked};
    }
    return finding;
}

}  // namespace

std::shared_ptr<const Document> makeDocument(Model model, Progress* progress) {
    GraphTypes types;
    GraphSummary summary;
    std::optional<Hierarchy> hierarchy;
    // The two halves need only the graph. The longer one reports the progress.
    parallelFor(2, 1, [&](std::size_t half, std::size_t /*end*/) {
        if (half == 0) {
            types = inferTypes(*model.graph, observedInputs(model), progress);
            summary = summarise(*model.graph, types);
        } else {
            hierarchy = Hierarchy(*model.graph, {}, nullptr);
        }
    });
    Document document{std::move(model), std::move(types), std::move(hierarchy.value()), std::move(summary)};
    if (document.compared()) document.verdicts = nodeVerdicts(*document.trace());
    document.verdicts.resize(document.graph().nodes.size());
    document.groupVerdicts = worstByGroup(document.hierarchy, document.verdicts);
    document.finding = findingOf(document);
    return std::make_shared<const Document>(std::move(document));
}

std::string verdictName(std::optional<Verdict> verdict) {
    return std::string(verdict ? toString(*verdict) : "not judged");
}

}  // namespace opscope::viewer
