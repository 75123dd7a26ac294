#include "ops/reduce/bound_checks.h"

namespace opscope::test {
namespace {

const Attributes kNoEpsilon{{"epsilon", 0.0}};

Tensor pair(double a, double b) {
    return f32({2}, {a, b});
}

/// Of one row, in float32, with the variance as E[x^2] - E[x]^2.
std::vector<float> onePassLayerNorm(const Tensor& x) {
    float sum = 0;
    float squares = 0;
    for (const float value : x.as<float>()) {
        sum += value;
        squares += value * value;
    }
    const auto count = static_cast<float>(x.size());
    const float mean = sum / count;
    const float inverse = 1 / std::sqrt(squares / count - mean * mean + 1e-5F);
    std::vector<float> y;
    for (const float value : x.as<float>()) y.push_back((value - mean) * inverse);
    return y;
}

TEST(BatchNormalization, UsesTheGivenMomentsOfEachChannel) {
    const Tensor y =
        Op{"BatchNormalization", kNoEpsilon}.run({iota({2, 2, 1}), pair(1, 10), pair(0, 5), pair(2, 1), pair(4, 1)});
    EXPECT_TRUE(same(y, f32({2, 2, 1}, {-1, 5, 0, 25})));
}

TEST(BatchNormalization, TakesTheBatchMomentsInTraining) {
    const Op op{"BatchNormalization", {{"epsilon", 0.0}, {"momentum", 0.5}, {"training_mode", 1}}, 15, 3};
    const std::vector<Datum> y = op.runAll({f32({2, 2}, {0, 1, 2, 7}), pair(1, 1), pair(0, 0), pair(3, 0), pair(1, 1)});
    EXPECT_TRUE(same(y[0].tensor, f32({2, 2}, {-1, -1, 1, 1})));
    EXPECT_TRUE(same(y[1].tensor, pair(2, 2)));
    EXPECT_TRUE(same(y[2].tensor, pair(1, 5)));
}

TEST(BatchNormalization, HasMomentsForEachPositionWhenNotSpatial) {
    const Op op{"BatchNormalization", {{"epsilon", 0.0}, {"spatial", 0}}, 7};
    const Tensor ones = f32({1, 2}, {1, 1});
    EXPECT_TRUE(same(op.run({f32({1, 1, 2}, {5, 5}), ones, ones, f32({1, 2}, {1, 2}), ones}), f32({1, 1, 2}, {5, 4})));
}

TEST(BatchNormalization, BoundAdmitsFoldingIntoAScaleAndShift) {
    const Tensor x = randomAround(30, {1, 1, 500}, 1);
    const float scale = 1.3F / std::sqrt(0.4F + 1e-5F);
    const float shift = 0.2F - 30.1F * scale;
    std::vector<float> y;
    for (const float value : x.as<float>()) y.push_back(value * scale + shift);
    const auto one = [](double value) { return f32({1}, {value}); };
    EXPECT_TRUE(separates(Op{"BatchNormalization"}.runBounded({x, one(1.3), one(0.2), one(30.1), one(0.4)}), y));
}

TEST(LayerNormalization, ReturnsItsMomentsAndBroadcastsItsScale) {
    const Op op{"LayerNormalization", kNoEpsilon, kLatestOpset, 3};
    const std::vector<Datum> y = op.runAll({f32({2, 2}, {0, 4, 3, 1}), f32({2, 1}, {2, 3}), pair(0, 10)});
    EXPECT_TRUE(same(y[0].tensor, f32({2, 2}, {-2, 12, 3, 7})));
    EXPECT_TRUE(same(y[1].tensor, f32({2, 1}, {2, 2})));
    EXPECT_TRUE(same(y[2].tensor, f32({2, 1}, {0.5, 1})));
}

TEST(LayerNormalization, BoundAdmitsAOnePassVariance) {
    const Tensor scale = f32({1}, {1});
    const Tensor centred = randomAround(0.3, {768}, 1);
    EXPECT_TRUE(separates(Op{"LayerNormalization"}.runBounded({centred, scale}), onePassLayerNorm(centred)));
    const Tensor shifted = randomAround(50, {768}, 2);
    EXPECT_TRUE(admits(Op{"LayerNormalization"}.runBounded({shifted, scale}), onePassLayerNorm(shifted)));
}

TEST(LayerNormalization, BoundCoversAnOperandThatIsOff) {
    const Datum x = within(f32({4}, {1, 2, 4, 8}), {0.01, 0.01, 0.01, 0.01});
    const Datum y = Op{"LayerNormalization"}.runBounded({x, f32({1}, {1})});
    EXPECT_TRUE(admits(y, onePassLayerNorm(f32({4}, {1.01, 2.01, 3.99, 7.99}))));
    EXPECT_FALSE(admits(y, onePassLayerNorm(f32({4}, {1, 2.1, 4, 8}))));
}

TEST(Normalisations, GroupTheirElementsAsDefined) {
    const Tensor x = f32({1, 2, 2}, {1, 3, 9, 5});
    EXPECT_TRUE(same(Op{"InstanceNormalization", kNoEpsilon}.run({x, pair(1, 2), pair(0, 10)}),
                     f32({1, 2, 2}, {-1, 1, 12, 8})));
    EXPECT_TRUE(same(Op{"RMSNormalization", kNoEpsilon}.run({pair(1, 7), pair(5, 10)}), pair(1, 14)));

    const Attributes twoGroups{{"epsilon", 0.0}, {"num_groups", 2}};
    const Tensor channels = x.reshaped({1, 4, 1});
    const Tensor perGroup = Op{"GroupNormalization", twoGroups, 18}.run({channels, pair(1, 2), pair(0, 0)});
    EXPECT_TRUE(same(perGroup, f32({1, 4, 1}, {-1, 1, 2, -2})));
    const Tensor perChannel =
        Op{"GroupNormalization", twoGroups, 21}.run({channels, f32({4}, {1, 2, 3, 4}), iota({4})});
    EXPECT_TRUE(same(perChannel, f32({1, 4, 1}, {-1, 3, 5, -1})));
}

TEST(Normalisations, InferSymbolicSizesTakeEmptiesAndRejectBadNodes) {
    const Op layer{"LayerNormalization", {}, kLatestOpset, 2};
    const std::vector<Fact> half{typed("n,t,8", ElementType::Float16), typed("8", ElementType::Float16)};
    EXPECT_EQ(toString(layer.inferAll(half)[1].type), "float32[n, t, 1]");
    EXPECT_EQ(layer.runBounded({f32({0, 2}, {}), pair(1, 1)}).tensor.shape(), (Shape{0, 2}));
    EXPECT_TRUE(contains(rejection(layer, {typed("2,8"), typed("4")}), "the scale of shape [4]"));
    const std::vector<Fact> operands{typed("1,6,4"), typed("3"), typed("3")};
    EXPECT_TRUE(contains(rejection({"InstanceNormalization"}, operands), "channel counts"));
    EXPECT_EQ(rejection({"GroupNormalization", {{"num_groups", 4}}}, operands),
              "6 channels do not split into 4 groups");
}

}  // namespace
}  // namespace opscope::test
