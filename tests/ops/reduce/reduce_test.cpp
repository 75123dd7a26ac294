#include <limits>

#include "ops/reduce/bound_checks.h"

namespace opscope::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

TEST(Reduce, ComputesAndBoundsEachReduction) {
    const std::vector<std::pair<const char*, float>> cases{
        {"ReduceSum", 1}, {"ReduceMean", 0.5F},    {"ReduceProd", -12},
        {"ReduceMax", 4}, {"ReduceMin", -3},       {"ReduceL1", 7},
        {"ReduceL2", 5},  {"ReduceSumSquare", 25}, {"ReduceLogSumExp", 4.0009115F}};
    for (const auto& [name, expected] : cases)
        EXPECT_TRUE(separates(Op{name}.runBounded({f32({2}, {-3, 4})}), {expected})) << name;
    EXPECT_TRUE(separates(Op{"ReduceLogSum"}.runBounded({f32({2}, {3, 4})}), {1.9459101F}));
}

TEST(Reduce, TakesAxesAsAnAttributeOrAnOperand) {
    const Tensor x = iota({2, 2, 2});
    EXPECT_TRUE(same(Op{"ReduceSum", {{"axes", Ints{0, -1}}}, 11}.run({x}), f32({1, 2, 1}, {10, 18})));
    EXPECT_TRUE(same(Op{"ReduceSum", {{"keepdims", 0}}, 13}.run({x, i64({1})}), f32({2, 2}, {2, 4, 10, 12})));
    const Op noop{"ReduceSumSquare", {{"noop_with_empty_axes", 1}}};
    EXPECT_TRUE(same(noop.run({f32({2}, {2, 3})}), f32({2}, {4, 9})));
}

TEST(Reduce, GivesTheIdentityOfAnEmptySet) {
    const Tensor none = f32({0}, {});
    EXPECT_EQ(Op{"ReduceSum"}.run({none}).get(0), 0);
    EXPECT_EQ(Op{"ReduceProd"}.run({none}).get(0), 1);
    EXPECT_EQ(Op{"ReduceMin"}.run({none}).get(0), kInfinity);
    EXPECT_EQ(Op{"ReduceLogSumExp"}.run({none}).get(0), -kInfinity);
    EXPECT_EQ(Op{"ReduceMax"}.run({Tensor(ElementType::Int8, {0})}).get(0), -128);
    EXPECT_EQ(Op{"ReduceMax"}.run({Tensor(ElementType::Bool, {0})}).get(0), 0);
}

TEST(Reduce, AllowsAnyMeanOfAnEmptySet) {
    const Datum mean = Op{"ReduceMean"}.runBounded({f32({0}, {})});
    ASSERT_TRUE(mean.bound);
    EXPECT_EQ(mean.bound.get(0), kInfinity);
    EXPECT_FALSE(Op{"ReduceSum"}.runBounded({f32({0}, {})}).bound);
}

TEST(Reduce, IsExactOnLargeIntegers) {
    const std::int64_t large = std::int64_t{1} << 60;
    const Tensor x = i64({large, large + 1});
    EXPECT_EQ(Op{"ReduceSum"}.run({x}).getInt(0), 2 * large + 1);
    EXPECT_EQ(Op{"ReduceMax"}.run({x}).getInt(0), large + 1);
    EXPECT_EQ(Op{"ArgMax"}.run({x}).getInt(0), 1);
    EXPECT_EQ(Op{"ArgMin"}.run({i64({3, -large, -large - 1})}).getInt(0), 2);
    EXPECT_EQ(Op{"ReduceMax"}.run({Tensor::fromInts(ElementType::UInt64, {2}, Ints{1, -1})}).getInt(0), -1);
}

TEST(Reduce, InfersWhatItCanOfShapesAndSizes) {
    const Fact x = typed("batch,1,8");
    const Fact unknownAxis = typed("1", ElementType::Int64);
    EXPECT_EQ(Op{"ReduceMean"}.infer({x, known(i64({-1}))}), "float32[batch, 1, 1]");
    EXPECT_EQ(Op{"ReduceMean"}.infer({x, unknownAxis}), "float32[?, 1, ?]");
    EXPECT_EQ((Op{"ReduceMean", {{"keepdims", 0}}}.infer({x, unknownAxis})), "float32[?, ?]");
    EXPECT_EQ(toString(Op{"ReduceProd"}.inferAll({sizes("batch,3,4")})[0].elements.value()), "[batch*12]");
    EXPECT_TRUE(contains(rejection({"ReduceMean"}, {x, known(i64({3}))}), "axis 3"));
}

TEST(ArgMax, BreaksTiesAsAskedAndBoundsThem) {
    const Tensor x = f32({2, 3}, {7, 1, 7, 1, 9, 2});
    const Datum first = Op{"ArgMax", {{"axis", 1}, {"keepdims", 0}}}.runBounded({x});
    EXPECT_TRUE(same(first.tensor, i64({0, 1})));
    EXPECT_EQ(first.bound.toDoubles(), (Floats{2, 0}));
    EXPECT_TRUE(same(Op{"ArgMax", {{"axis", 1}, {"select_last_index", 1}}}.run({x}), i64({2, 1}, {2, 1})));
    EXPECT_EQ(Op{"ArgMin"}.runBounded({within(f32({3}, {1, 1.5, 9}), {0.3, 0.3, 0.3})}).bound.get(0), 1);
    EXPECT_TRUE(contains(rejection({"ArgMax"}, {typed("0,2")}), "is empty"));
}

TEST(Softmax, StaysFiniteWhereNaiveExpOverflows) {
    const Tensor x = f32({2}, {1000, 1001});
    EXPECT_TRUE(same(Op{"Softmax"}.run({x}), f32({2}, {0.26894142, 0.73105858}), 1e-7));
    EXPECT_TRUE(same(Op{"LogSoftmax"}.run({x}), f32({2}, {-1.3132616875182, -0.3132616875182}), 1e-7));
    EXPECT_TRUE(same(Op{"Hardmax"}.run({f32({3}, {1, 2, 2})}), f32({3}, {0, 1, 0})));
}

TEST(Softmax, FlattensTheTrailingAxesBeforeVersion13) {
    const Tensor x(ElementType::Float32, {1, 2, 4});
    EXPECT_EQ((Op{"Softmax", {}, 11}.run({x}).get(0)), 0.125);
    EXPECT_EQ((Op{"Softmax", {{"axis", 1}}, 13}.run({x}).get(7)), 0.5);
    EXPECT_EQ(Op{"Softmax"}.run({x}).get(0), 0.25);
    EXPECT_EQ(Op{"Softmax"}.run({f32({2, 0}, {})}).shape(), (Shape{2, 0}));
    EXPECT_TRUE(contains(rejection({"Softmax", {{"axis", 2}}}, {typed("4,n")}), "axis 2"));
}

TEST(Softmax, BoundSeparatesRoundingFromFaults) {
    std::vector<double> logits = randomTensor({1000}, 1).toDoubles();
    for (double& logit : logits) logit *= 20;
    const Tensor x = f32({1000}, logits);
    const float peak = *std::max_element(x.as<float>().begin(), x.as<float>().end());
    float sum = 0;
    for (const float logit : x.as<float>()) sum += std::exp(logit - peak);
    std::vector<float> y;
    std::vector<float> logs;
    for (const float logit : x.as<float>()) {
        y.push_back(std::exp2((logit - peak) * 1.442695F) * (1 / sum));
        logs.push_back(logit - (peak + std::log(sum)));
    }
    EXPECT_TRUE(separates(Op{"Softmax"}.runBounded({x}), y));
    EXPECT_TRUE(separates(Op{"LogSoftmax"}.runBounded({x}), logs));
}

TEST(Softmax, AMaskDoesNotWidenTheBoundsOfItsRow) {
    const Datum x = within(f32({5}, {0, 0, -3.4e38, -3.4e38, -kInfinity}), {1e-7, 1e-7, 1e32, kInfinity, kInfinity});
    EXPECT_TRUE(separates(Op{"Softmax"}.runBounded({x}), {0.5, 0.5, 0, 0, 0}));
    EXPECT_LT(Op{"LogSoftmax"}.runBounded({x}).bound.get(0), 1e-5);
    EXPECT_LT(Op{"ReduceMax"}.runBounded({x}).bound.get(0), 1e-6);
}

TEST(Softmax, CarriesItsOperandsBoundAndGivesUpWithoutOne) {
    // Logits of 0.5 and -0.5 give 1 / (1 + 1/e).
    EXPECT_NEAR(Op{"Softmax"}.runBounded({within(f32({2}, {0, 0}), {0.5, 0.5})}).bound.get(0), 0.23105858, 1e-5);
    EXPECT_FALSE(Op{"Softmax"}.runBounded({within(f32({2}, {0, 0}), {0, kInfinity})}).bound.get(0) < 0.5);
}

}  // namespace
}  // namespace opscope::test
