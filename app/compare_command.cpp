#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/parallel.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/report/json_reports.h>

#include "run_text.h"
#include "shared_flags.h"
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

class CompareCommand final : public Command {
public:
    About about() const override {
        return {"compare", "Judge every value that a backend computes against the reference",
                "opscope compare model.onnx --backend onednn --trace run.opscope"};
    }

    void declare(Arguments& arguments) override {
        model_.declare(arguments);
        flags_.declare(arguments);
        arguments.flag("--no-fusion", noFusion_, "Observe every value, so that the backend cannot fuse nodes");
        arguments.count("--top", top_, 1'000'000'000, "How many of the worst values to list (default: 5)");
        arguments.flag("--json", json_, "Print one JSON object");
    }

    int run() override {
        TerminalProgress progress;
        const Model model = model_.open(progress);
        RunOptions options = flags_.options(flags_.backend().empty() ? defaultOptimisedBackend() : "", progress);
        if (noFusion_) options.record = Record::Everything;
        setThreadCount(options.threads);
        const Feeds feeds = flags_.prepare(model);
        const BackendComparison result =
            compareBackend([&](const RunOptions& chosen) { return flags_.run(model, feeds, chosen); }, options);
        const Trace& trace = result.trace;
        flags_.saveTraceIfAsked(trace, model);
        const Comparison comparison = summariseComparison(trace);
        const RunInfo& info = trace.run.value();
        if (info.outcome != Outcome::Finished && !comparison.culprit) throw Error(info.failure);

        if (json_) {
            print(compareJson(result, comparison));
        } else {
            printVerdict(trace, comparison);
            printFallbacks(trace);
            if (comparison.culprit) printCulprit(model, trace, comparison);
            printWorst(trace, comparison, static_cast<std::size_t>(top_));
            for (const std::string& note : result.notes) printLine("Note: " + note + ".");
        }
        if (comparison.culprit) return kFinding;
        if (comparison.checkedValues() > 0) return kFine;
        if (comparison.unchecked > 0) fail("no value could be judged", "`--json` gives the reason for each");
        fail(fmt::format("nothing was checked: the reference computed every value itself, and {}",
                         info.backend == kReferenceBackend ? "is not compared with itself" : "the backend none"),
             "choose a backend that takes these ops and element types; see `opscope backends`");
    }

private:
    ModelFlags model_;
    RunFlags flags_;
    int top_ = 5;
    bool noFusion_ = false;
    bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> makeCompareCommand() {
    return std::make_unique<CompareCommand>();
}

}  // namespace opscope::cli
