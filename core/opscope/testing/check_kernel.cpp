#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/compare/judge.h>
#include <opscope/base/file.h>
#include <opscope/base/text.h>
#include <opscope/runtime/backends.h>
#include <opscope/testing/kernel_call.h>
#include <opscope/trace/trace_file.h>

namespace opscope {
namespace {

/// What the outputs hold before each of a kernel's two runs. The first is NaN in every float type.
constexpr std::array<std::byte, 2> kFills{std::byte{0xFF}, std::byte{0x5A}};

struct Evidence {
    Trace trace;  ///< With its judgements.
    std::vector<Tensor> stored;
    std::vector<std::string> faults;  ///< Those that need no reference.
    std::string doubt;                ///< Why nothing was judged.
};

Verdict verdictOf(const Evidence& evidence) {
    if (!evidence.faults.empty()) return Verdict::Fault;
    const bool complete = evidence.trace.judgements.size() == evidence.trace.graph->main().outputs.size();
    Verdict worst = complete && evidence.doubt.empty() ? Verdict::Ok : Verdict::Unchecked;
    for (const Judgement& judgement : evidence.trace.judgements) worst = std::max(worst, judgement.verdict);
    return worst;
}

ObservedValue observe(ValueId value, Producer producer, const Tensor& tensor) {
    return {.value = value,
            .producer = producer,
            .type = tensor.type(),
            .shape = tensor.shape(),
            .statistics = computeStatistics(tensor),
            .data = tensor};
}

/// The trace that a backend would have left, had it computed `result`.
Evidence judgeResult(const NodeGraph& graph, const std::string& name, const CpuKernelResult& result,
                     const JudgeOptions& judging) {
    Evidence evidence{.trace = {graph.graph}, .stored = result.stored};
    Trace& trace = evidence.trace;
    const NodeId node = graph.graph->main().nodes.front();
    const std::vector<ValueId>& outputs = graph.graph->main().outputs;
    trace.run = RunInfo{.backend = name,
                        .threads = 1,
                        .passNs = {result.durationNs},
                        .outcome = Outcome::Finished,
                        .precision = judging.precision};
    trace.kernels.push_back({.name = name, .backend = name, .nodes = {node}, .durationNs = result.durationNs});
    for (const auto& [value, datum] : graph.feeds)
        trace.values.push_back(observe(value, Producer::Input, datum.tensor));
    for (std::size_t i = 0; i < outputs.size(); ++i)
        trace.values.push_back(
            observe(outputs[i], Producer::Backend, graph.outputs[i].layout.unpack(result.stored[i])));
    if (graph.hasReference) {
        trace.judgements = judgeTrace(trace, judging);
        return evidence;
    }
    evidence.doubt = "the op has no reference to compare with";
    for (const ValueId output : outputs)
        trace.judgements.push_back({.value = output, .region = {node}, .note = evidence.doubt});
    return evidence;
}

/// An element that holds the fill after both runs was never written.
std::optional<std::string> describeUnwritten(const Tensor& first, const Tensor& second) {
    const std::size_t width = byteWidth(first.type());
    const auto holds = [&](const Tensor& tensor, std::size_t position, std::byte fill) {
        const std::span<const std::byte> element = tensor.bytes().subspan(position * width, width);
        return std::all_of(element.begin(), element.end(), [&](std::byte byte) { return byte == fill; });
    };
    std::vector<std::size_t> unwritten;
    for (std::size_t position = 0; position < first.size(); ++position) {
        if (holds(first, position, kFills[0]) && holds(second, position, kFills[1])) unwritten.push_back(position);
    }
    if (unwritten.empty()) return std::nullopt;
    return fmt::format("{} never written, the first at {}", countOf(unwritten.size(), "element"),
                       toString(coordinatesOf(unwritten.front(), first.shape())));
}

Evidence tryKernel(const CpuKernelFactory& factory, const NodeDef& node, const NodeGraph& graph,
                   const std::string& name, const JudgeOptions& judging) {
    const CpuKernelResult first = callCpuKernel(factory, node, graph, kFills[0]);
    const CpuKernelResult second = callCpuKernel(factory, node, graph, kFills[1]);
    Evidence evidence = judgeResult(graph, name, first, judging);
    // Runs may differ harmlessly, by the order of a threaded sum, so each is held to the bound.
    const auto same = [](const Tensor& a, const Tensor& b) { return contentHash(a) == contentHash(b); };
    if (verdictOf(evidence) != Verdict::Fault &&
        !std::equal(first.stored.begin(), first.stored.end(), second.stored.begin(), same)) {
        Evidence other = judgeResult(graph, name, second, judging);
        if (verdictOf(other) > verdictOf(evidence)) evidence = std::move(other);
    }
    // The verdicts in the trace show these faults too.
    const auto blame = [&](Judgement& judgement, const std::string& fault) {
        judgement.verdict = Verdict::Fault;
        judgement.note = fault;
    };
    evidence.faults = first.strays.empty() ? second.strays : first.strays;
    if (!evidence.faults.empty()) blame(evidence.trace.judgements.at(0), evidence.faults.front());
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
        const StoredLayout& layout = graph.outputs[i].layout;
        std::optional<std::string> padding = describeDirtyPadding(layout, first.stored[i]);
        if (!padding) padding = describeDirtyPadding(layout, second.stored[i]);
        for (const auto& fault :
             {describeUnwritten(layout.unpack(first.stored[i]), layout.unpack(second.stored[i])), padding}) {
            if (!fault) continue;
            evidence.faults.push_back(graph.outputs[i].title + ": " + *fault);
            blame(evidence.trace.judgements.at(i), *fault);
        }
    }
    return evidence;
}

Evidence tryBackend(const NodeDef& node, const NodeGraph& graph, const std::string& backend,
                    const JudgeOptions& judging) {
    Evidence evidence{runOnBackend(node, graph, backend, [&] {
        return compareBackend(graph.graph, graph.feeds, {.backend = backend}, judging).trace;
    })};
    if (ranOnReference(evidence.trace)) {
        evidence.doubt = backend == kReferenceBackend ? "the reference cannot be checked against itself"
                                                      : "it did not take this node, so the reference ran it";
    }
    if (verdictOf(evidence) == Verdict::Ok) evidence.stored = packedOutputs(graph, evidence.trace);
    return evidence;
}

std::string describeJudgement(const Judgement& judgement, const std::string& title, bool tolerated) {
    std::string text = fmt::format("\n  {}: ", title);
    if (judgement.wrongElements == 0 && judgement.verdict != Verdict::Ok) return text + judgement.note;
    const char* limit = tolerated ? "the tolerance" : "the rounding bound";
    if (judgement.wrongElements == 0) {
        return text + fmt::format("{}, the worst at {:.2f}x {}{}", countOf(judgement.elements, "element"),
                                  judgement.boundRatio, limit,
                                  judgement.note.empty() ? "" : " (" + judgement.note + ")");
    }
    text += fmt::format("{} of {} wrong", withCommas(judgement.wrongElements), countOf(judgement.elements, "element"));
    if (!judgement.pattern.empty()) text += "\n    where  " + judgement.pattern;
    text += fmt::format("\n    worst  {} is {:.8g}, and should be {:.8g}", toString(judgement.worstIndex),
                        judgement.worstActual, judgement.worstExpected);
    return std::isfinite(judgement.boundRatio) ? text + fmt::format(": {:.3g}x {}", judgement.boundRatio, limit) : text;
}

std::string describeEvidence(const Evidence& evidence, const NodeGraph& graph, bool tolerated) {
    std::string text;
    for (const std::string& fault : evidence.faults) text += "\n  " + fault;
    if (!evidence.doubt.empty()) return text + "\n  " + evidence.doubt;
    const std::vector<ValueId>& outputs = graph.graph->main().outputs;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        for (const Judgement& judgement : evidence.trace.judgements) {
            const bool told =
                !evidence.faults.empty() && judgement.verdict == Verdict::Fault && judgement.wrongElements == 0;
            if (judgement.value == outputs[i] && !told)
                text += describeJudgement(judgement, graph.outputs[i].title, tolerated);
        }
    }
    return text;
}

/// A trace that cannot be saved must not hide the verdict.
std::string leaveTrace(const Trace& trace, const std::string& path) {
    try {
        saveTrace(trace, path, {.sources = {.modelFolder = programFolder(), .roots = {".", "/"}}});
        return "\n  to look at it: opscope view " + shellWord(path);
    } catch (const Error& error) {
        return "\n  the trace was not saved: " + error.diagnostic().cause;
    }
}

}  // namespace

KernelCheck checkKernel(const NodeDef& node, const std::string& candidate, const KernelCheckOptions& options) {
    JudgeOptions judging{.precision = options.precision};
    const bool tolerated = options.absolute || options.relative;
    if (tolerated) judging.tolerances.push_back({{}, options.absolute.value_or(0), options.relative.value_or(0)});
    KernelCheck check;
    const NodeRun outcome = statusOf(node, [&] {
        for (const double tolerance : {options.absolute.value_or(0), options.relative.value_or(0)}) {
            if (!std::isfinite(tolerance) || tolerance < 0) fail("a tolerance must be finite, and not negative");
        }
        const NodeGraph graph = graphOf(node);
        const CpuKernelFactory factory = findCpuKernel(node.opType, candidate);
        const Evidence evidence =
            factory ? tryKernel(factory, node, graph, candidate, judging) : tryBackend(node, graph, candidate, judging);
        check.verdict = verdictOf(evidence);
        check.judgements = evidence.trace.judgements;
        check.report =
            fmt::format("{} on {}: {}{}",
                        check.passed()                    ? "OK"
                        : check.verdict == Verdict::Fault ? "FAULT"
                                                          : "UNCHECKED",
                        quote(candidate), describeNodeDef(node), describeEvidence(evidence, graph, tolerated));
        if (!options.trace.empty()) check.report += leaveTrace(evidence.trace, options.trace);
        if (check.passed()) deliverOutputs(graph, evidence.stored);
    });
    if (outcome.status == KERNEL_STATUS_OK) return check;
    return {.status = outcome.status,
            .report = fmt::format("{} on {}: {}", statusName(outcome.status), quote(candidate), outcome.message)};
}

}  // namespace opscope
