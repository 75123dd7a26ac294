#include <algorithm>

#include <opscope/analysis/conv/conv_report.h>
#include <opscope/analysis/measures.h>
#include <opscope/base/progress.h>
#include <opscope/trace/conv_records.h>

namespace opscope {
namespace {

/// The calls that ran the node by a plan: those of the timed passes, if there are any.
std::vector<const KernelEvent*> callsOf(const Trace& trace, NodeId node) {
    std::vector<const KernelEvent*> calls;
    for (const KernelEvent& kernel : trace.kernels) {
        if (std::count(kernel.nodes.begin(), kernel.nodes.end(), node) != 0 && planTextOf(kernel))
            calls.push_back(&kernel);
    }
    if (!calls.empty() && calls.back()->pass != 0)
        std::erase_if(calls, [](const KernelEvent* call) { return call->pass == 0; });
    // In a loop the sizes, and so the plan, may change from call to call.
    if (!calls.empty()) {
        const std::string& name = calls.front()->name;
        std::erase_if(calls, [&](const KernelEvent* call) { return call->name != name; });
    }
    return calls;
}

std::optional<conv::ConvPlan> planThatRan(const KernelEvent& call, ConvReport& report) {
    try {
        conv::ConvPlan plan = conv::parsePlan(planTextOf(call).value_or(""));
        conv::planSteps(report.params, plan);
        return plan;
    } catch (const Error& error) {
        report.notes.push_back("the trace's plan is not used: " + error.diagnostic().cause);
        return std::nullopt;
    }
}

}  // namespace

ConvReport reportConv(const conv::ConvParams& params, const std::optional<conv::ConvPlan>& forced, const Trace* trace,
                      NodeId node) {
    conv::validate(params);
    ConvReport report{.node = node, .params = params, .weighed = conv::weighPlans(params)};
    std::vector<const KernelEvent*> calls;
    if (trace != nullptr && node) calls = callsOf(*trace, node);
    const std::optional<conv::ConvPlan> ran = calls.empty() ? std::nullopt : planThatRan(*calls.front(), report);
    const conv::ConvPlan plan = forced.value_or(ran.value_or(report.weighed.front().plan));
    if (ran) report.origin = PlanOrigin::Trace;
    if (forced) report.origin = PlanOrigin::User;
    const std::vector<conv::ConvStep> steps = conv::planSteps(params, plan);
    report.chosen = conv::estimateCost(params, plan);

    if (ran != plan) {
        if (ran) report.notes.push_back("the trace ran another plan (" + toString(*ran) + "), so no times are shown");
        calls.clear();
    } else if (calls.front()->pass == 0) {
        report.notes.emplace_back("the trace has no timed pass, so the times are those of its first, cold one");
    }
    std::vector<std::vector<double>> times(steps.size());
    for (const KernelEvent* call : calls) {
        const std::vector<const KernelStep*> matches = matchSteps(steps, *call);
        for (std::size_t i = 0; i < steps.size(); ++i) {
            if (matches[i] != nullptr) times[i].push_back(static_cast<double>(matches[i]->durationNs));
        }
    }
    report.steps.reserve(steps.size());
    for (std::size_t i = 0; i < steps.size(); ++i)
        report.steps.push_back({.step = steps[i], .timeNs = medianOf(std::move(times[i]))});
    return report;
}

std::vector<NodeId> convolutionsOf(const Graph& graph) {
    std::vector<NodeId> nodes;
    for (const Block& block : graph.blocks) {
        for (const NodeId node : block.nodes) {
            if (isConvolution(graph, node)) nodes.push_back(node);
        }
    }
    return nodes;
}

std::vector<ListedConv> listConvolutions(const Graph& graph, const GraphTypes& types, const Trace* trace,
                                         Progress* progress) {
    const std::vector<NodeId> nodes = convolutionsOf(graph);
    std::vector<ListedConv> listed;
    listed.reserve(nodes.size());
    for (const NodeId node : nodes) {
        advance(progress, "planning", listed.size(), nodes.size());
        ListedConv& entry = listed.emplace_back(ListedConv{.node = node});
        try {
            entry.report = reportConv(convParamsOf(graph, types, node), std::nullopt, trace, node);
        } catch (const Error& error) {
            entry.failure = error.diagnostic();
        }
    }
    return listed;
}

std::optional<double> measuredNs(const ConvReport& report) {
    std::optional<double> total;
    for (const StepReport& step : report.steps) {
        if (step.timeNs) total = total.value_or(0) + *step.timeNs;
    }
    return total;
}

}  // namespace opscope
