#include <opscope/base/parallel.h>

#include "ops/reduce/bound_checks.h"

namespace opscope::test {
namespace {

const Op kMatMul{"MatMul"};

/// Left to right in float32, for a [rows, depth] times a [depth, columns].
std::vector<float> plainProduct(const Tensor& a, const Tensor& b) {
    const std::size_t depth = a.shape()[1];
    const std::size_t columns = b.shape()[1];
    const float* left = a.as<float>().data();
    const float* right = b.as<float>().data();
    std::vector<float> y(a.shape()[0] * columns);
    for (std::size_t i = 0; i < y.size(); ++i) {
        float sum = 0;
        for (std::size_t k = 0; k < depth; ++k) sum += left[i / columns * depth + k] * right[k * columns + i % columns];
        y[i] = sum;
    }
    return y;
}

TEST(MatMul, MultipliesMatricesAndVectors) {
    const Tensor a = f32({2, 2}, {1, 2, 3, 4});
    const Tensor v = f32({2}, {1, 10});
    EXPECT_TRUE(same(kMatMul.run({a, f32({2, 2}, {5, 6, 7, 8})}), f32({2, 2}, {19, 22, 43, 50})));
    EXPECT_TRUE(same(kMatMul.run({a, v}), f32({2}, {21, 43})));
    EXPECT_TRUE(same(kMatMul.run({v, a}), f32({2}, {31, 42})));
    EXPECT_TRUE(same(kMatMul.run({v, v}), f32({}, {101})));
}

TEST(MatMul, BroadcastsBatchesBothWays) {
    const Tensor y = kMatMul.run({f32({2, 1, 1, 2}, {1, 2, 3, 4}), f32({3, 2, 1}, {1, 0, 0, 1, 1, 1})});
    EXPECT_TRUE(same(y, f32({2, 3, 1, 1}, {1, 2, 3, 3, 4, 7})));
}

TEST(MatMul, IsExactOnIntegersThatADoubleCannotHold) {
    const std::int64_t large = (std::int64_t{1} << 60) + 1;
    const Datum y = kMatMul.runBounded({i64({1, 2}, {large, -2}), i64({2, 1}, {3, 1})});
    EXPECT_EQ(y.tensor.getInt(0), 3 * large - 2);
    EXPECT_FALSE(y.bound);
}

TEST(MatMul, SumsNoTermsToZero) {
    EXPECT_TRUE(same(kMatMul.runBounded({f32({2, 0}, {}), f32({0, 1}, {})}).tensor, f32({2, 1}, {0, 0})));
    EXPECT_TRUE(same(kMatMul.run({f32({0, 2}, {}), iota({2, 3})}), f32({0, 3}, {})));
}

TEST(MatMul, InfersSymbolicSizesAndRejectsMismatches) {
    EXPECT_EQ(kMatMul.infer({typed("batch,1,seq,64"), typed("12,64,past")}), "float32[batch, 12, seq, past]");
    EXPECT_TRUE(contains(rejection(kMatMul, {typed("2,3"), typed("4,5")}), "inner sizes"));
}

TEST(MatMul, GivesTheSameBitsOnAnyNumberOfThreads) {
    const Tensor a = randomTensor({300, 270}, 1, ElementType::Float64);
    const Tensor b = randomTensor({270, 200}, 2, ElementType::Float64);
    setThreadCount(1);
    const Tensor alone = kMatMul.run({a, b});
    setThreadCount(3);
    EXPECT_TRUE(same(kMatMul.run({a, b}), alone));
    setThreadCount(0);
}

TEST(MatMul, BoundSeparatesRoundingFromFaultsAcrossTiles) {
    for (const double centre : {0.0, 1.0}) {
        const Tensor a = randomAround(centre, {260, 300}, 1);
        const Tensor b = randomAround(centre, {300, 197}, 2);
        EXPECT_TRUE(separates(kMatMul.runBounded({a, b}), plainProduct(a, b)));
    }
}

TEST(MatMul, CarriesTheBoundsOfBothOperands) {
    const Datum y = kMatMul.runBounded({within(f32({2}, {1, -2}), {0.1, 0}), within(f32({2}, {-3, 4}), {0.5, 0.25})});
    EXPECT_NEAR(y.bound.get(0), 0.1 * 3 + 1.1 * 0.5 + 2 * 0.25, 1e-4);
}

TEST(Gemm, TransposesScalesAndBroadcasts) {
    const Op op{"Gemm", {{"transA", 1}, {"transB", 1}, {"alpha", 2.0}, {"beta", -1.0}}};
    // [[1, 3, 5], [2, 4, 6]] times [[1, 0], [0, 1], [1, 1]] is [[6, 8], [8, 10]].
    for (const ElementType type : {ElementType::Float32, ElementType::Float16, ElementType::Int32}) {
        const Tensor a = tensorOf(type, {3, 2}, {1, 2, 3, 4, 5, 6});
        const Tensor b = tensorOf(type, {2, 3}, {1, 0, 1, 0, 1, 1});
        EXPECT_TRUE(same(op.run({a, b, tensorOf(type, {2}, {1, 2})}), tensorOf(type, {2, 2}, {11, 14, 15, 18})));
        EXPECT_TRUE(same(op.run({a, b, tensorOf(type, {2, 1}, {1, 2})}), tensorOf(type, {2, 2}, {11, 15, 14, 18})));
    }
}

TEST(Gemm, NegativeFactorsDoNotShrinkTheBound) {
    const Op op{"Gemm", {{"alpha", -2.0}, {"beta", -3.0}}};
    const Datum y = op.runBounded({within(f32({1, 1}, {1}), {0.5}), f32({1, 1}, {1}), within(f32({}, {1}), {0.25})});
    EXPECT_NEAR(y.bound.get(0), 1.75, 1e-4);
}

TEST(Gemm, RejectsABiasThatDoesNotBroadcast) {
    EXPECT_EQ(rejection({"Gemm"}, {typed("2,3"), typed("3,4"), typed("3")}),
              "C of shape [3] does not broadcast to [2, 4]");
}

}  // namespace
}  // namespace opscope::test
