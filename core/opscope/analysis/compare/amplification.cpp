#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include <opscope/analysis/compare/amplification.h>
#include <opscope/analysis/dependence.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

/// An accumulated error from which a user would take an output to be wrong.
constexpr double kFarOff = 0.01;

/// Growth from below float32's rounding step is measured from that step.
constexpr double kLeastError = 1e-7;

struct Rise {
    NodeId node;
    double from = 1;
    double to = 0;
};

/// A rise is measured from the largest error anywhere upstream. An error is a share of its tensor's largest value, so
/// it would seem to vanish under an attention mask, and to spring up in the Softmax after.
Rise steepestRise(const Graph& graph, const std::vector<const Judgement*>& judged, ValueId output) {
    const std::vector<bool> upstream = Dependence(graph).upstreamOf({graph[output].producer});
    std::vector<double> errors(graph.values.size());
    Rise steepest;
    for (const NodeId id : graph.main().nodes) {
        if (!upstream[id.index()]) continue;
        const Node& node = graph[id];
        double incoming = kLeastError;
        for (const std::vector<ValueId>* values : {&node.inputs, &node.captures}) {
            for (const ValueId value : *values) incoming = std::max(incoming, value ? errors[value.index()] : 0);
        }
        for (const ValueId value : node.outputs) {
            if (!value) continue;
            const Judgement* judgement = judged[value.index()];
            const double error = judgement != nullptr ? judgement->accumulatedError : incoming;
            errors[value.index()] = std::max(error, incoming);
            if (error / incoming > steepest.to / steepest.from) steepest = {id, incoming, error};
        }
    }
    return steepest;
}

}  // namespace

std::optional<std::string> noteAmplification(const Trace& trace) {
    const Graph& graph = *trace.graph;
    std::vector<const Judgement*> judged(graph.values.size());
    for (const Judgement& judgement : trace.judgements) {
        if (judgement.verdict != Verdict::Ok) return std::nullopt;
        if (judgement.instance.empty()) judged[judgement.value.index()] = &judgement;
    }
    const Judgement* worst = nullptr;
    for (const ValueId output : graph.main().outputs) {
        const Judgement* judgement = judged[output.index()];
        if (judgement == nullptr || !graph[output].producer) continue;
        if (judgement->accumulatedError > (worst != nullptr ? worst->accumulatedError : kFarOff)) worst = judgement;
    }
    if (worst == nullptr) return std::nullopt;
    const Rise rise = steepestRise(graph, judged, worst->value);
    return fmt::format(
        "each step passes, yet output {} is off by {:.2g} of its largest value, as the model amplifies small "
        "differences; the steepest rise, from {:.1e} to {:.1e}, ends at {}",
        quote(labelOf(graph, worst->value)), worst->accumulatedError, rise.from, rise.to, nodeTitle(graph, rise.node));
}

}  // namespace opscope
