#pragma once

#include <vector>

#include <opscope/conv/plan.h>

namespace opscope::conv {

/// The estimated time of one inference under a plan, on one core, with the weights packed beforehand.
struct PlanCost {
    ConvPlan plan;
    double copyNs = 0;
    double multiplyNs = 0;
    std::uint64_t bytesCopied = 0;  ///< Of activations and output.
    double usefulShare = 1;

    double totalNs() const { return copyNs + multiplyNs; }
};

/// Throws if the plan is illegal.
PlanCost estimateCost(const ConvParams& params, const ConvPlan& plan);

/// The plans worth weighing, the cheapest first. There is at least one, and the answer is the same on every machine.
std::vector<PlanCost> weighPlans(const ConvParams& params);

}  // namespace opscope::conv
