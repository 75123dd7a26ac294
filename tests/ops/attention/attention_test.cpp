#include <limits>

#include "../reduce/bound_checks.h"

namespace opscope::test {
namespace {

// With queries of zero every visible key has the same weight, so a result is the mean of the visible values.
const Tensor kTwoQueries(ElementType::Float32, {1, 1, 2, 1});
const Tensor kKeys = f32({1, 1, 3, 1}, {1, 2, 3});
const Tensor kValues = f32({1, 1, 3, 1}, {10, 20, 60});

::testing::AssertionResult gives(const Tensor& y, double first, double second) {
    return same(y, f32({1, 1, 2, 1}, {first, second}), 1e-5);
}

TEST(Attention, ScalesByTheRootOfTheHeadSize) {
    const std::vector<Datum> operands{f32({1, 1, 1, 4}, {1, 1, 0, 0}), f32({1, 1, 2, 4}, {1, 1, 0, 0, 0, 0, 1, 1}),
                                      f32({1, 1, 2, 1}, {1, 0})};
    EXPECT_TRUE(separates(Op{"Attention"}.runBounded(operands), {0.73105858F}));  // e / (e + 1)
    EXPECT_NEAR((Op{"Attention", {{"scale", 1.0F}}}.run(operands).get(0)), 0.88079708, 1e-6);
}

TEST(Attention, MasksHideKeys) {
    const auto with = [](const Tensor& mask) { return Op{"Attention"}.run({kTwoQueries, kKeys, kValues, mask}); };
    EXPECT_TRUE(gives(with(tensorOf(ElementType::Bool, {2, 3}, {1, 0, 1, 0, 1, 1})), 35, 40));
    EXPECT_TRUE(gives(with(f32({3}, {std::log(3.0), 0, 0})), 22, 22));
    EXPECT_TRUE(gives(with(f32({2, 2}, {0, 0, 0, 0})), 15, 15));
    EXPECT_TRUE(gives(Op{"Attention"}.run({kTwoQueries, kKeys, kValues, {}, {}, {}, i64({2})}), 15, 15));
    EXPECT_TRUE(gives(Op{"Attention", {}, 23}.run({kTwoQueries, kKeys, kValues, f32({2, 1}, {0, 0})}), 30, 30));
}

TEST(Attention, CausalQueriesSeeThePast) {
    const Op op{"Attention", {{"is_causal", 1}}, 24, 3};
    EXPECT_TRUE(gives(op.run({kTwoQueries, kKeys, kValues}), 10, 15));
    const std::vector<Datum> results =
        op.runAll({kTwoQueries, kKeys, kValues, {}, f32({1, 1, 1, 1}, {7}), f32({1, 1, 1, 1}, {30})});
    EXPECT_TRUE(gives(results[0].tensor, 20, 20));
    EXPECT_TRUE(same(results[1].tensor, f32({1, 1, 4, 1}, {7, 1, 2, 3})));
    EXPECT_TRUE(same(results[2].tensor, f32({1, 1, 4, 1}, {30, 10, 20, 60})));
}

TEST(Attention, HiddenKeysLeaveTheBoundTight) {
    const Tensor mask = f32({3}, {0, 0, -std::numeric_limits<double>::infinity()});
    EXPECT_TRUE(separates(Op{"Attention"}.runBounded({kTwoQueries, kKeys, kValues, mask}), {15, 15}));
    EXPECT_TRUE(separates(Op{"Attention", {{"is_causal", 1}}}.runBounded({kTwoQueries, kKeys, kValues}), {10, 15}));
}

TEST(Attention, HalfPrecisionScoresDoNotOverflow) {
    const auto half = [](const std::vector<double>& values) {
        return tensorOf(ElementType::Float16, {1, 1, std::ssize(values), 1}, values);
    };
    EXPECT_TRUE(same(Op{"Attention"}.run({half({300}), half({300, 400}), half({1, 2})}), half({2})));
}

TEST(Attention, TakesAnEmptyPastOrBatch) {
    const Tensor none = iota({1, 1, 0, 1});
    EXPECT_TRUE(gives(Op{"Attention", {{"is_causal", 1}}}.run({kTwoQueries, kKeys, kValues, {}, none, none}), 10, 15));
    const Tensor empty = iota({0, 3, 4});
    EXPECT_TRUE(same(Op{"Attention", {{"q_num_heads", 2}, {"kv_num_heads", 2}}}.run({empty, empty, empty}), empty));
}

TEST(Attention, NeighbouringQueryHeadsShareAKeyHead) {
    const Op op{"Attention", {{"q_num_heads", 4}, {"kv_num_heads", 2}}};
    EXPECT_TRUE(same(op.run({iota({1, 1, 4}), iota({1, 1, 2}), f32({1, 1, 2}, {5, 9})}), f32({1, 1, 4}, {5, 5, 9, 9})));
}

TEST(Attention, ShowsTheScoresAtEachStage) {
    const std::vector<double> expected{3, 4, 2 * std::tanh(2.0), 1};
    const Tensor one = f32({1, 1, 1, 1}, {1});
    for (std::size_t mode = 0; mode < expected.size(); ++mode) {
        const Op op{"Attention", {{"softcap", 2.0F}, {"qk_matmul_output_mode", mode}}, 24, 4};
        EXPECT_NEAR(op.runAll({f32({1, 1, 1, 1}, {3}), one, one, one})[3].tensor.get(0), expected[mode], 1e-6);
    }
}

TEST(Attention, InfersSymbolicSizesAndRejectsBadNodes) {
    const Op op{"Attention", {{"q_num_heads", 4}, {"kv_num_heads", 2}}, 24, 2};
    const Fact past = typed("b,2,p,8");
    const std::vector<Fact> facts = op.inferAll({typed("b,s,32"), typed("b,s,16"), typed("b,s,16"), {}, past, past});
    EXPECT_EQ(toString(facts[0].type), "float32[b, s, 32]");
    EXPECT_EQ(toString(facts[1].type), "float32[b, 2, p+s, 8]");
    EXPECT_TRUE(contains(rejection(op, {typed("b,s,30"), typed("b,s,16"), typed("b,s,16")}), "4 heads"));
    EXPECT_TRUE(contains(rejection(op, {typed("b,3,s,8"), past, past}), "cannot share"));
    EXPECT_TRUE(contains(rejection(op, {past, past, past, {}, past}), "only one"));
}

TEST(RotaryEmbedding, TurnsHalvesOrNeighbours) {
    // Position 1 turns each pair by a quarter: (a, b) becomes (-b, a).
    const std::vector<Datum> operands{f32({1, 1, 6}, {1, 2, 3, 4, 5, 6}), f32({2, 2}, {1, 1, 0, 0}),
                                      f32({2, 2}, {0, 0, 1, 1}), i64({1, 1}, {1})};
    Op op{"RotaryEmbedding", {{"num_heads", 1}, {"rotary_embedding_dim", 4}}};
    EXPECT_TRUE(same(op.run(operands), f32({1, 1, 6}, {-3, -4, 1, 2, 5, 6})));
    op.attributes.set("interleaved", 1);
    EXPECT_TRUE(same(op.run(operands), f32({1, 1, 6}, {-2, 1, -4, 3, 5, 6})));
}

TEST(RotaryEmbedding, TakesAnglesForEachTokenWithoutPositions) {
    const Op op{"RotaryEmbedding"};
    EXPECT_TRUE(same(op.run({f32({1, 1, 2, 2}, {1, 2, 3, 4}), f32({1, 2, 1}, {1, 0}), f32({1, 2, 1}, {0, 1})}),
                     f32({1, 1, 2, 2}, {1, 2, -4, 3})));
    EXPECT_EQ(op.infer({typed("b,2,s,8"), typed("b,s,4"), typed("b,s,4")}), "float32[b, 2, s, 8]");
    EXPECT_TRUE(contains(rejection(op, {typed("b,2,s,8"), typed("b,s,3"), typed("b,s,3")}), "rotated pairs"));
}

}  // namespace
}  // namespace opscope::test
