#pragma once

#include <optional>
#include <string>
#include <vector>

#include <opscope/conv/planner.h>
#include <opscope/conv/steps.h>
#include <opscope/eval/inference.h>
#include <opscope/trace/trace.h>

namespace opscope {

class Progress;

/// Whether the node is a convolution, or expands into one.
bool isConvolution(const Graph& graph, NodeId node);

/// Throws if the node is no convolution, or if its shapes are not known.
conv::ConvParams convParamsOf(const Graph& graph, const GraphTypes& types, NodeId node);

enum class PlanOrigin : std::uint8_t { Planner, User, Trace };

struct StepReport {
    conv::ConvStep step;
    std::optional<double> timeNs;  ///< As measured, if a trace ran this plan.

    /// Whether the result from here on equals the direct convolution. Nothing if that was not checked.
    std::optional<bool> verified;
};

struct ConvReport {
    NodeId node;  ///< None for bare parameters.
    conv::ConvParams params;
    conv::PlanCost chosen;
    PlanOrigin origin = PlanOrigin::Planner;
    std::vector<conv::PlanCost> weighed;  ///< The planner's, the cheapest first.
    std::vector<StepReport> steps;
    std::vector<std::string> notes;
};

/// The plan is `forced`, or else the one that `trace` ran for this node, or else the planner's. Nothing is verified.
ConvReport reportConv(const conv::ConvParams& params, const std::optional<conv::ConvPlan>& forced = std::nullopt,
                      const Trace* trace = nullptr, NodeId node = {});

/// Sets each step's `verified`, on small integers, so that the results must be equal exactly.
void verifySteps(ConvReport& report, Progress* progress = nullptr);

}  // namespace opscope
