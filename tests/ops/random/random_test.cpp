#include <cmath>

#include <opscope/tensor/statistics.h>

#include "support/single_op.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

// Each tolerance is about five standard errors of this many draws.
constexpr std::int64_t kDraws = 40'000;

TEST(RandomOps, UniformStaysBelowHighEvenWhenRounded) {
    const Tensor like(ElementType::Float16, {kDraws});
    const Statistics y = computeStatistics(Op{"RandomUniformLike", {{"low", 2.0}, {"high", 4.0}}}.run({like}));
    EXPECT_GE(y.minimum, 2);
    EXPECT_LT(y.maximum, 4);
    EXPECT_NEAR(y.mean, 3, 0.015);
}

TEST(RandomOps, NormalHasItsMeanAndScale) {
    const Op op{"RandomNormal", {{"shape", Ints{kDraws}}, {"mean", 5.0}, {"scale", 2.0}}};
    const Statistics y = computeStatistics(op.run({}));
    EXPECT_NEAR(y.mean, 5, 0.05);
    EXPECT_NEAR(y.deviation, 2, 0.035);
}

TEST(RandomOps, AreSeededNeverFoldedAndNeverJudged) {
    const auto seeded = [](double seed) { return Op{"RandomUniform", {{"shape", Ints{4}}, {"seed", seed}}}; };
    EXPECT_TRUE(same(seeded(1).run({}), seeded(1).run({})));
    EXPECT_FALSE(same(seeded(1).run({}), seeded(1.5).run({})));
    EXPECT_FALSE(seeded(1).inferAll({})[0].constant);
    EXPECT_TRUE(std::isinf(seeded(1).runBounded({}).bound.get(0)));
    EXPECT_EQ(errorOf([] { Op{"RandomNormalLike"}.run({i64({1})}); }).remedy, "set dtype to a float type");
}

TEST(RandomOps, BernoulliGivesOneWithItsProbability) {
    EXPECT_TRUE(same(Op{"Bernoulli", {{"dtype", 7}}}.run({f32({2}, {0, 1})}), i64({0, 1})));
    const Tensor y = Op{"Bernoulli"}.run({Tensor::filled(ElementType::Float32, {kDraws}, 0.2)});
    EXPECT_NEAR(computeStatistics(y).mean, 0.2, 0.01);
}

TEST(RandomOps, MultinomialTakesUnnormalisedLogProbabilities) {
    const Op op{"Multinomial", {{"sample_size", kDraws}}};
    const Statistics y = computeStatistics(op.run({f32({1, 3}, {1000, 1000 + std::log(3), -INFINITY})}));
    EXPECT_EQ(y.maximum, 1);
    EXPECT_NEAR(y.mean, 0.75, 0.011);
    EXPECT_TRUE(contains(errorOf([&] { op.run({f32({1, 1}, {-INFINITY})}); }).cause, "no distribution"));
}

}  // namespace
}  // namespace opscope::test
