#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include <opscope/analysis/redact.h>
#include <opscope/analysis/redact_data.h>
#include <opscope/base/spelling.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

constexpr std::pair<std::string_view, bool Redaction::*> kKinds[] = {{"weights", &Redaction::weights},
                                                                     {"values", &Redaction::values},
                                                                     {"source", &Redaction::source},
                                                                     {"paths", &Redaction::paths},
                                                                     {"names", &Redaction::names}};
constexpr const char* kRedacted = "redacted";

bool mayBePath(const std::string& text) {
    return text.find_first_of("/\\.") != std::string::npos;
}

/// Text that a backend or a user chose.
bool mustGo(const std::string& text, const Redaction& hide) {
    const bool isNumber = text.find_first_not_of("0123456789.") == std::string::npos;
    return !isNumber && (hide.names || (hide.paths && mayBePath(text)));
}

std::string backendName(const std::string& name, const Redaction& hide) {
    return hide.paths && mayBePath(name) ? kRedacted : name;
}

RunInfo redactRun(const RunInfo& run, const Graph& graph, const Redaction& hide) {
    RunInfo result{.backend = backendName(run.backend, hide),
                   .backendVersion = hide.paths && run.backendVersion.find_first_of("/\\") != std::string::npos
                                         ? kRedacted
                                         : run.backendVersion,
                   .threads = run.threads,
                   .seed = hide.values ? 0 : run.seed,  // It would give the generated inputs back.
                   .fallbackNodes = run.fallbackNodes,
                   .foldedNodes = run.foldedNodes,
                   .passNs = run.passNs,
                   .outcome = run.outcome,
                   .runningNodes = run.runningNodes,
                   .precision = run.precision};
    for (const auto& [key, value] : run.options)
        result.options.push_back({key, mustGo(value, hide) ? kRedacted : value});
    // A backend's message may quote anything at all.
    if (run.outcome != Outcome::Finished) {
        result.failure = atNodes(
            {.cause = fmt::format("the run's outcome is {}; its message was redacted", quote(toString(run.outcome)))},
            graph, run.runningNodes);
    }
    return result;
}

KernelEvent redactKernel(const KernelEvent& kernel, const Graph& graph, const Redaction& hide) {
    KernelEvent result{
        kernel.name,      backendName(kernel.backend, hide), kernel.nodes, kernel.instance, kernel.pass, kernel.startNs,
        kernel.durationNs};
    if (mustGo(kernel.name, hide)) {
        result.name = kernel.nodes.empty() ? "kernel" : "";
        for (const NodeId node : kernel.nodes) result.name += (result.name.empty() ? "" : "+") + graph[node].op;
    }
    for (const KernelStep& step : kernel.steps) {
        result.steps.push_back(
            {mustGo(step.name, hide) ? fmt::format("step {}", result.steps.size() + 1) : step.name, step.durationNs});
    }
    return result;
}

Judgement redactJudgement(const Judgement& judgement, bool hideElements) {
    // A note may quote an error, and so names, lines and elements.
    return {.value = judgement.value,
            .instance = judgement.instance,
            .verdict = judgement.verdict,
            .region = judgement.region,
            .localError = judgement.localError,
            .accumulatedError = judgement.accumulatedError,
            .boundRatio = judgement.boundRatio,
            .worstIndex = hideElements ? Shape() : judgement.worstIndex,
            .worstActual = hideElements ? NAN : judgement.worstActual,
            .worstExpected = hideElements ? NAN : judgement.worstExpected,
            .elements = judgement.elements,
            .wrongElements = judgement.wrongElements,
            .note = hideElements && judgement.verdict == Verdict::Fault ? "its elements were redacted, and show as nan"
                    : judgement.note.empty()                            ? ""
                                                                        : "the reason was redacted",
            .pattern = judgement.pattern};
}

}  // namespace

Redaction parseRedaction(std::span<const std::string> lists) {
    Redaction redaction;
    for (const std::string& list : lists) {
        for (const std::string_view word : list.empty() ? std::vector<std::string_view>(1) : split(list, ',')) {
            bool known = false;
            for (const auto& [name, member] : kKinds) {
                if (trim(word) == name || trim(word) == "all") known = redaction.*member = true;
            }
            if (!known) {
                fail(fmt::format("--redact has no kind {}", quote(word)),
                     suggestSpelling(word, {"weights", "values", "source", "paths", "names", "all"},
                                     "choose from weights, values, source, paths and names, or use all"));
            }
        }
    }
    return redaction;
}

std::vector<std::string> redactedKinds(const Redaction& redaction) {
    std::vector<std::string> kinds;
    for (const auto& [name, member] : kKinds) {
        if (redaction.*member) kinds.emplace_back(name);
    }
    return kinds;
}

Trace redactTrace(const Trace& trace, const Redaction& redaction, WeightStandIn standIn, const SourceFinder& sources) {
    Trace result{.graph = std::make_shared<const Graph>(redactGraph(*trace.graph, redaction, standIn, sources)),
                 .allocations = trace.allocations,
                 .cutShort = trace.cutShort};
    const std::vector<bool> hidden = redaction.weights && !redaction.values
                                         ? valuesThatShowWeights(*trace.graph)
                                         : std::vector<bool>(trace.graph->values.size(), redaction.values);
    if (trace.run) result.run = redactRun(*trace.run, *result.graph, redaction);
    for (const ObservedValue& value : trace.values) {
        if (!hidden[value.value.index()]) result.values.push_back(value);
    }
    for (const KernelEvent& kernel : trace.kernels)
        result.kernels.push_back(redactKernel(kernel, *result.graph, redaction));
    for (const Judgement& judgement : trace.judgements)
        result.judgements.push_back(redactJudgement(judgement, hidden[judgement.value.index()]));
    return result;
}

std::vector<std::string> whatRemains(const Graph& redacted, const Redaction& redaction, bool hasValues) {
    std::vector<std::string> remains{"the graph: ops, attributes, element types and shapes"};
    std::set<std::string> custom;
    for (const Node& node : redacted.nodes) {
        if (!node.domain.empty() && redacted.calledFunction(node) == nullptr &&
            OpRegistry::global().find(node) == nullptr)
            custom.insert(qualifiedOp(node));
    }
    if (!custom.empty())
        remains.push_back("custom ops and their attributes' names: " + listOf(Strings(custom.begin(), custom.end())));
    remains.emplace_back(redaction.weights ? "constants that give sizes, axes or single indices" : "the weights");
    if (hasValues && !redaction.values)
        remains.emplace_back(redaction.weights ? "inputs and computed values, from which weights can be worked out"
                                               : "inputs and computed values");
    if (redacted.provenance.frameCount() > 1) {
        remains.emplace_back(redaction.names || redaction.paths
                                 ? "stacks and source code, with any names and paths written in that code"
                                 : "stacks and source code");
    }
    if (!redaction.paths && (hasValues || redacted.provenance.frameCount() > 1)) remains.emplace_back("file paths");
    if (!redaction.names) remains.emplace_back("the names of nodes, values, scopes, functions and dimensions");
    if (!redaction.hidesText()) remains.emplace_back("doc strings and metadata");
    return remains;
}

}  // namespace opscope
