#include <gtest/gtest.h>

#include <opscope/conv/plan.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

using conv::ConvPlan;

Diagnostic planError(const std::string& json) {
    return errorOf([&] { conv::parsePlan(json); });
}

Diagnostic paramsError(const std::string& more) {
    return errorOf([&] { conv::parseParams(R"({"inputFieldShape": [4, 4], )" + more + "}"); });
}

TEST(PlanJson, LeavesOutIdentitiesAndReadsEveryFieldBack) {
    EXPECT_EQ(toJson(ConvPlan{}), "{}");
    EXPECT_EQ(toJson(ConvPlan{.expandDims = {1, 0}}), R"({"expandDims":[1,0]})");
    const ConvPlan plan{1, {1}, true, {4, 2}, {3}, {0, 1, 3}, 2, 4, 5, 3};
    EXPECT_EQ(conv::parsePlan(toJson(plan)), plan);
}

TEST(PlanJson, RefusesByName) {
    EXPECT_EQ(planError(R"({"expandDim": [0]})").remedy, "did you mean 'expandDims'?");
    EXPECT_EQ(planError(R"({"swapOperands": 1})").cause, "swapOperands must be true or false, not 1");
    EXPECT_EQ(planError(R"({"expandDims": 1})").cause, "expandDims must be a list of whole numbers, not 1");
    EXPECT_TRUE(contains(planError(R"({"expandDims": [0, -1]})").cause, "expandDims[1] must be a whole number"));
    EXPECT_TRUE(contains(planError(R"({"extraFieldDims": 1.5})").cause, "not 1.5"));
    EXPECT_TRUE(contains(planError(R"({"extraFieldDims": 18446744073709551615})").cause, "2^40"));
    EXPECT_EQ(planError("[]").cause, "the plan must be a JSON object, not a list");
    EXPECT_TRUE(contains(planError("{expandDims}").cause, "cannot read the plan as JSON"));
    EXPECT_TRUE(contains(planError(std::string(100000, '[')).cause, "nested too deeply"));
}

TEST(PlanText, IsAFewWords) {
    EXPECT_EQ(toString(ConvPlan{}), "direct");
    EXPECT_EQ(toString(ConvPlan{.expandDims = {1, 0}, .flattenDims = {0, 1, 2}}), "expand 1, 0; flatten");
}

TEST(ParamsJson, ReadsAListForEachFieldOfATransform) {
    const conv::ConvParams expected{.inputType = ElementType::Float16,
                                    .batchSize = 2,
                                    .dims = {{4, 2, {}, {.flip = true}}, {5, 3, {}, {}, {.stride = 2}}}};
    EXPECT_EQ(conv::parseParams(R"({"inputType": "float16", "batchSize": 2, "inputFieldShape": [4, 5],
        "kernelShape": [2, 3], "kernelTransform": {"flip": [true, false]}, "outputTransform": {"stride": [1, 2]}})"),
              expected);
    EXPECT_EQ(conv::parseParams(toJson(expected)), expected);
}

TEST(ParamsJson, RefusesByName) {
    const std::string kernel = R"("kernelShape": [1, 1], )";
    EXPECT_EQ(paramsError(R"("batchSize": 1)").cause, "the parameters have no kernelShape");
    EXPECT_EQ(paramsError(R"("kernelshape": [1, 1])").remedy, "did you mean 'kernelShape'?");
    EXPECT_EQ(paramsError(R"("kernelShape": [1])").cause, "kernelShape has 1 value, but inputFieldShape has 2");
    EXPECT_EQ(paramsError(kernel + R"("inputTransform": {"stride": [1, 1]})").cause,
              "unknown key 'stride' in inputTransform");
    EXPECT_TRUE(contains(paramsError(kernel + R"("outputTransform": {"stride": 2})").cause,
                         "outputTransform.stride must be a list"));
    EXPECT_TRUE(contains(paramsError(kernel + R"("inputType": "real")").cause, "inputType must be"));
    EXPECT_TRUE(contains(paramsError(R"("kernelShape": [1, 5])").cause, "field dimension 1"));
}

}  // namespace
}  // namespace opscope::test
