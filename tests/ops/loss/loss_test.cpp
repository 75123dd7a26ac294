#include "../reduce/bound_checks.h"

namespace opscope::test {
namespace {

TEST(Loss, TheMeanIsOverTheWeightsOfTheLabelsThatCount) {
    const std::vector<Datum> operands{f32({3, 2}, {-1, -2, -3, -4, -5, -6}), i64({1, -100, 0}), f32({2}, {1, 3})};
    Op op{"NegativeLogLikelihoodLoss", {{"ignore_index", -100}}};
    EXPECT_TRUE(separates(op.runBounded(operands), {11.0F / 4}));
    EXPECT_TRUE(same(op.run({operands[0], operands[1]}), f32({}, {3.5})));
    op.attributes.set("reduction", "sum");
    EXPECT_TRUE(same(op.run(operands), f32({}, {11})));
    op.attributes.set("reduction", "none");
    EXPECT_TRUE(same(op.run(operands), f32({3}, {6, 0, 5})));
}

TEST(Loss, CrossEntropyNormalisesAlongTheClasses) {
    const Op op{"SoftmaxCrossEntropyLoss", {}, kLatestOpset, 2};
    const std::vector<Datum> y = op.runAll({f32({1, 2, 1}, {0, std::log(3.0)}), i64({1, 1}, {0})});
    EXPECT_TRUE(same(y[0].tensor, f32({}, {std::log(4.0)}), 1e-6));
    EXPECT_TRUE(same(y[1].tensor, f32({1, 2, 1}, {std::log(0.25), std::log(0.75)}), 1e-6));
}

TEST(Loss, InfersSymbolicSizesAndRejectsALabelThatIsNoClass) {
    const Op op{"SoftmaxCrossEntropyLoss", {{"reduction", "none"}}};
    EXPECT_EQ(op.infer({typed("b,5,s"), typed("b,s", ElementType::Int64)}), "float32[b, s]");
    EXPECT_EQ(errorOf([&] { op.run({iota({1, 5}), i64({-1})}); }).cause, "the label -1 is not one of the 5 classes");
}

}  // namespace
}  // namespace opscope::test
