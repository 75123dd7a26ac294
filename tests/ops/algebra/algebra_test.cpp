#include "../reduce/bound_checks.h"

namespace opscope::test {
namespace {

Op einsum(const char* equation) {
    return {"Einsum", {{"equation", equation}}};
}

const Tensor kSquare = f32({2, 2}, {1, 2, 3, 4});

TEST(Einsum, ContractsAnyNumberOfOperands) {
    EXPECT_TRUE(separates(einsum("ij, jk -> ik").runBounded({kSquare, kSquare}), {7, 10, 15, 22}));
    EXPECT_TRUE(same(einsum("ij,kl,jk->il").run({kSquare, kSquare, kSquare}), f32({2, 2}, {37, 54, 81, 118})));
    EXPECT_TRUE(same(einsum("i,j").run({i64({1, 2}), i64({3, 4})}), i64({2, 2}, {3, 4, 6, 8})));
    EXPECT_TRUE(same(einsum("ij,jk").run({iota({1, 0}), iota({0, 2})}), f32({1, 2}, {0, 0})));
}

TEST(Einsum, AnImplicitResultIsInAlphabeticalOrder) {
    EXPECT_TRUE(same(einsum("ba").run({kSquare}), f32({2, 2}, {1, 3, 2, 4})));
    EXPECT_TRUE(same(einsum("ii").run({kSquare}), f32({}, {5})));
}

TEST(Einsum, TakesDiagonalsAndBroadcasts) {
    EXPECT_TRUE(same(einsum("iii->i").run({iota({3, 3, 3})}), f32({3}, {0, 13, 26})));
    EXPECT_TRUE(same(einsum("i...i->...i").run({iota({2, 2, 2})}), f32({2, 2}, {0, 5, 2, 7})));
    EXPECT_TRUE(same(einsum("...i,...i").run({kSquare, f32({1, 1, 2}, {1, 10})}), f32({1, 2}, {21, 43})));
}

TEST(Einsum, InfersSymbolicSizesAndRejectsBadEquations) {
    EXPECT_EQ(einsum("bqd,bkd->bqk").infer({typed("b,s,8"), typed("b,t,8")}), "float32[b, s, t]");
    EXPECT_EQ(rejection(einsum("i,i"), {typed("2"), typed("3")}), "the sizes labelled i differ: 2 and 3");
    EXPECT_TRUE(contains(rejection(einsum("i,i"), {typed("2")}), "2 terms"));
    EXPECT_TRUE(contains(rejection(einsum("ij"), {typed("2")}), "does not fit"));
    EXPECT_TRUE(contains(rejection(einsum("i->j"), {typed("2")}), "in no operand"));
    EXPECT_TRUE(contains(rejection(einsum("i.."), {typed("2")}), "malformed"));
}

TEST(Det, PivotsAndBoundsSingularMatricesToo) {
    EXPECT_TRUE(separates(Op{"Det"}.runBounded({f32({3, 2, 2}, {0, 2, 3, 4, 1, 2, 2, 4, 2, 0, 0, 5})}), {-6, 0, 10}));
    EXPECT_TRUE(admits(Op{"Det"}.runBounded({within(kSquare, {0.01, 0, 0, 0})}), {1.01F * 4 - 6}));
    EXPECT_TRUE(same(Op{"Det"}.run({iota({0, 0})}), f32({}, {1})));
    EXPECT_TRUE(contains(rejection({"Det"}, {typed("2,3")}), "rows and columns"));
}

TEST(Lrn, AnEvenWindowReachesFurtherUp) {
    const Op op{"LRN", {{"size", 2}, {"alpha", 2.0F}, {"beta", 1.0F}}};
    EXPECT_TRUE(separates(op.runBounded({f32({1, 3, 1, 1}, {1, 2, 3})}), {1.0F / 6, 2.0F / 14, 3.0F / 10}));
}

TEST(LpNormalization, LeavesAZeroLaneZero) {
    const Tensor x = f32({2, 2}, {3, -4, 0, 0});
    EXPECT_TRUE(same(Op{"LpNormalization"}.run({x}), f32({2, 2}, {0.6, -0.8, 0, 0}), 1e-7));
    EXPECT_TRUE(same(Op{"LpNormalization", {{"p", 1}, {"axis", 0}}}.run({x}), f32({2, 2}, {1, -1, 0, 0})));
}

TEST(MeanVarianceNormalization, KeepsItsAccuracyUnderALargeMean) {
    const Tensor y = Op{"MeanVarianceNormalization"}.run({f32({2, 2, 1, 1}, {10000, 5, 10002, 5})});
    EXPECT_TRUE(same(y, f32({2, 2, 1, 1}, {-1, 0, 1, 0}), 1e-7));
}

TEST(TfIdfVectorizer, CountsSkippedGramsAndWeighsThem) {
    Op op{"TfIdfVectorizer",
          {{"mode", "TF"},
           {"min_gram_length", 1},
           {"max_gram_length", 2},
           {"max_skip_count", 1},
           {"pool_int64s", Ints{7, 7, 8}},
           {"ngram_counts", Ints{0, 1}},
           {"ngram_indexes", Ints{2, 0}},
           {"weights", Floats{0.5, 10}}}};
    const Tensor x = i64({2, 4}, {7, 7, 7, 8, 8, 8, 8, 8});
    EXPECT_TRUE(same(op.run({x}), f32({2, 3}, {2, 0, 3, 0, 0, 0})));
    op.attributes.set("mode", "IDF");
    EXPECT_TRUE(same(op.run({x}), f32({2, 3}, {10, 0, 0.5, 0, 0, 0})));
    op.attributes.set("mode", "TFIDF");
    EXPECT_TRUE(same(op.run({x}), f32({2, 3}, {20, 0, 1.5, 0, 0, 0})));
    op.attributes.set("ngram_counts", Ints{0, 9});
    EXPECT_TRUE(contains(rejection(op, {known(x)}), "not whole"));
}

}  // namespace
}  // namespace opscope::test
