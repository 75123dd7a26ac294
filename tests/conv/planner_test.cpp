#include <algorithm>

#include <gtest/gtest.h>

#include <opscope/base/error.h>
#include <opscope/conv/planner.h>

namespace opscope::conv {
namespace {

ConvParams square(std::int64_t groups, std::int64_t in, std::int64_t out, const FieldDim& dim) {
    ConvParams params{.inputChannelsPerConvGroup = in, .outputChannelsPerConvGroup = out, .numConvGroups = groups};
    params.dims.assign(2, dim);
    return params;
}

const FieldDim kThreeWide{.inputSize = 28, .kernelSize = 3, .input = {.paddingLower = 1, .paddingUpper = 1}};

TEST(ConvPlanner, ListsDistinctPlansCheapestFirstWithTheDirectOne) {
    const std::vector<PlanCost> costs = weighPlans(square(1, 64, 64, kThreeWide));
    ASSERT_GT(costs.size(), 2U);
    const auto count = [&](const ConvPlan& plan) {
        return std::count_if(costs.begin(), costs.end(), [&](const PlanCost& cost) { return cost.plan == plan; });
    };
    EXPECT_EQ(count({}), 1);
    double previous = 0;
    for (const PlanCost& cost : costs) {
        EXPECT_EQ(count(cost.plan), 1);
        EXPECT_GE(cost.totalNs(), previous);
        previous = cost.totalNs();
    }
}

TEST(ConvPlanner, FlattensAPointwiseLayerWithShortLines) {
    const PlanCost best = weighPlans(square(1, 512, 512, {.inputSize = 7})).front();
    EXPECT_EQ(best.plan, (ConvPlan{.flattenDims = {0, 1, 2}}));
    EXPECT_EQ(best.copyNs, 0);
}

TEST(ConvPlanner, LeavesADepthwiseLayerAlone) {
    EXPECT_EQ(weighPlans(square(96, 1, 1, kThreeWide)).front().plan, ConvPlan{});
}

TEST(ConvPlanner, WeighsCombiningGroupsThatWouldNotFillAVector) {
    const std::vector<PlanCost> costs = weighPlans(square(32, 2, 2, kThreeWide));
    const auto find = [&](const ConvPlan& plan) {
        return std::find_if(costs.begin(), costs.end(), [&](const PlanCost& cost) { return cost.plan == plan; });
    };
    const auto combined = find({.combineConvGroupsFactor = 4});
    ASSERT_NE(combined, costs.end());
    EXPECT_LT(combined->multiplyNs, find({})->multiplyNs);
    EXPECT_GT(combined->copyNs, find({})->copyNs);
    EXPECT_DOUBLE_EQ(combined->usefulShare, find({})->usefulShare / 4);
}

TEST(ConvPlanner, DilatesAfterAPointwiseTransposedLayer) {
    const ConvParams params = square(1, 128, 128, {.inputSize = 16, .input = {.dilation = 2}});
    EXPECT_EQ(weighPlans(params).front().plan.dilatePostConv, (std::vector<std::int64_t>{1, 0}));
}

TEST(ConvPlanner, CountsTheBytesThatAnExpansionCopies) {
    // Expanding the last dimension gives 28 x 28 positions of 3 x 8 channels.
    EXPECT_EQ(estimateCost(square(1, 8, 8, kThreeWide), {.expandDims = {1}}).bytesCopied, 28U * 28 * 24 * 4);
}

TEST(ConvPlanner, AZeroConvolutionHasOneFreePlan) {
    const std::vector<PlanCost> costs = weighPlans(square(1, 0, 8, kThreeWide));
    ASSERT_EQ(costs.size(), 1U);
    EXPECT_EQ(costs.front().totalNs(), 0);
}

TEST(ConvPlanner, RefusesToCostAnIllegalPlan) {
    EXPECT_THROW(estimateCost(square(1, 8, 8, kThreeWide), {.flattenDims = {0, 1, 2}}), Error);
}

}  // namespace
}  // namespace opscope::conv
