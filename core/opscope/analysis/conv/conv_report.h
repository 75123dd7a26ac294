#pragma once

#include <optional>
#include <string>
#include <vector>

#include <opscope/conv/from_node.h>
#include <opscope/conv/planner.h>
#include <opscope/conv/steps.h>
#include <opscope/eval/inference.h>
#include <opscope/trace/trace.h>

namespace opscope {

class Progress;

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
    std::optional<conv::ConvParams> verifiedOn;  ///< The smaller layer that was verified in place of a large one.
};

/// The plan is `forced`, or else the one that `trace` ran for this node, or else the planner's. Nothing is verified.
ConvReport reportConv(const conv::ConvParams& params, const std::optional<conv::ConvPlan>& forced = std::nullopt,
                      const Trace* trace = nullptr, NodeId node = {});

/// Sets each step's `verified`, on small integers, so that the results must be equal exactly.
/// A note says so if the layer was too large to verify whole, or at all.
void verifySteps(ConvReport& report, Progress* progress = nullptr);

/// False if a step failed; otherwise nothing if one was not checked.
std::optional<bool> allVerified(const ConvReport& report);

/// The sum of the steps' measured times, if there are any.
std::optional<double> measuredNs(const ConvReport& report);

/// Those of the main block in execution order, then those of subgraphs and functions.
std::vector<NodeId> convolutionsOf(const Graph& graph);

struct ListedConv {
    NodeId node;
    std::optional<ConvReport> report;
    Diagnostic failure;  ///< Why there is no report.
};

/// A report, not verified, on each of convolutionsOf().
std::vector<ListedConv> listConvolutions(const Graph& graph, const GraphTypes& types, const Trace* trace = nullptr,
                                         Progress* progress = nullptr);

}  // namespace opscope
