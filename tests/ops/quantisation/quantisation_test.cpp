#include <cmath>

#include "support/single_op.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using enum ElementType;

Tensor u8(Shape shape, const std::vector<double>& values) {
    return tensorOf(UInt8, std::move(shape), values);
}

Datum offBy(const Tensor& values, const std::vector<double>& bound) {
    Datum datum = values;
    datum.bound = tensorOf(Float64, values.shape(), bound);
    return datum;
}

TEST(QuantizeLinear, RoundsToEvenBeforeAddingTheZeroPointAndSaturates) {
    const Tensor y = Op{"QuantizeLinear"}.run({f32({5}, {1, 3, -1, 1000, -1000}), f32({}, {2}), u8({}, {7})});
    EXPECT_TRUE(same(y, u8({5}, {7, 9, 7, 255, 0})));
}

TEST(QuantizeLinear, TakesScalesPerAxisAndPerBlock) {
    const Tensor x = f32({2, 3}, {4, 8, 12, 16, 20, 24});
    EXPECT_TRUE(same(Op{"QuantizeLinear", {{"axis", 0}}}.run({x, f32({2}, {2, 4})}), u8({2, 3}, {2, 4, 6, 4, 5, 6})));
    const Op blocked{"QuantizeLinear", {{"block_size", 2}, {"output_dtype", static_cast<int>(Int4)}}};
    EXPECT_TRUE(same(blocked.run({x, f32({2, 2}, {1, 4, 4, 8})}), tensorOf(Int4, {2, 3}, {4, 7, 3, 4, 5, 3})));
    EXPECT_TRUE(contains(errorOf([&] { blocked.run({x, f32({2, 1}, {1, 1})}); }).remedy, "[2, 2]"));
}

TEST(QuantizeLinear, Float8OverflowsOnlyWhenToldTo) {
    const std::vector<Datum> operands{f32({2}, {17, 1e6}), f32({}, {1}), tensorOf(Float8E4M3FN, {}, {0})};
    EXPECT_TRUE(same(Op{"QuantizeLinear"}.run(operands), tensorOf(Float8E4M3FN, {2}, {16, 448})));
    EXPECT_TRUE(std::isnan(Op{"QuantizeLinear", {{"saturate", 0}}}.run(operands).get(1)));
}

TEST(QuantizeLinear, DividesInTheNamedPrecision) {
    const std::vector<Datum> operands{f32({}, {2049}), f32({}, {1}), tensorOf(Int16, {}, {0})};
    EXPECT_EQ(Op{"QuantizeLinear"}.run(operands).get(0), 2049);
    EXPECT_EQ((Op{"QuantizeLinear", {{"precision", static_cast<int>(Float16)}}}.run(operands).get(0)), 2048);
}

TEST(QuantizeLinear, AllowsAStepOnlyAtARoundingBoundary) {
    const Datum x = offBy(f32({4}, {0.25, 0.26, 0.26, 99.95}), {0, 0, 0.02, 0});
    EXPECT_TRUE(same(Op{"QuantizeLinear"}.runBounded({x, f32({}, {0.1})}).bound, tensorOf(Float64, {4}, {1, 0, 1, 0})));
}

TEST(DequantizeLinear, ScalesEachColumnAndCarriesAStepOfDoubt) {
    const Datum y =
        Op{"DequantizeLinear"}.runBounded({offBy(u8({1, 2}, {3, 3}), {0, 1}), f32({2}, {0.5, 2}), u8({2}, {1, 5})});
    EXPECT_TRUE(same(y.tensor, f32({1, 2}, {1, -4})));
    EXPECT_TRUE(same(y.bound, tensorOf(Float64, {1, 2}, {0, 2}), 1e-5));
    EXPECT_EQ(Op{"DequantizeLinear"}.infer({typed("n,3", Int8), typed("3", Float16)}), "float16[n, 3]");
}

TEST(DynamicQuantizeLinear, SpansTheRangeAndZero) {
    const Op op{.name = "DynamicQuantizeLinear", .results = 3};
    const std::vector<Datum> y = op.runAll({f32({3}, {-10, 3.2, 500})});
    EXPECT_TRUE(same(y[0].tensor, u8({3}, {0, 7, 255})));
    EXPECT_TRUE(same(y[1].tensor, f32({}, {2})));
    EXPECT_TRUE(same(y[2].tensor, u8({}, {5})));
    EXPECT_FALSE(op.runBounded({f32({3}, {-10, 3.2, 500})}).bound);
    EXPECT_TRUE(same(op.runAll({f32({2}, {0, 0})})[1].tensor, f32({}, {1})));
}

TEST(MatMulInteger, TakesZeroPointsPerRowAndPerColumn) {
    const Tensor a = u8({2, 2}, {1, 2, 3, 4});
    const Datum y = Op{"MatMulInteger"}.runBounded({a, a, u8({2}, {1, 2}), u8({2}, {0, 4})});
    EXPECT_TRUE(same(y.tensor, tensorOf(Int32, {2, 2}, {3, 0, 7, -2})));
    EXPECT_FALSE(y.bound);
    EXPECT_TRUE(same(Op{"MatMulInteger"}.runBounded({offBy(a, {0, 1, 0, 0}), a}).bound,
                     tensorOf(Float64, {2, 2}, {3, 4, 0, 0})));
    EXPECT_TRUE(contains(errorOf([&] { Op{"MatMulInteger"}.run({a, a, u8({3}, {0, 0, 0})}); }).cause, "does not fit"));
}

TEST(MatMulInteger, StaysExactPastFloat32AndWrapsPastInt32) {
    const auto dot = [](std::int64_t length) {
        const Tensor full = Tensor::filled(UInt8, {length}, 255);
        return Op{"MatMulInteger"}.run({full, full}).getInt(0);
    };
    EXPECT_EQ(dot(1001), 65090025);
    EXPECT_EQ(dot(40000), 2601000000 - (std::int64_t{1} << 32));
    EXPECT_EQ(dot(0), 0);
}

TEST(ConvInteger, PadsWithTheZeroPoint) {
    const Op op{"ConvInteger", {{"pads", Ints{1, 0}}}};
    EXPECT_TRUE(same(op.run({u8({1, 1, 2}, {11, 12}), u8({1, 1, 2}, {3, 1}), u8({}, {10})}),
                     tensorOf(Int32, {1, 1, 2}, {1, 5})));
    EXPECT_EQ(op.infer({typed("n,1,8", UInt8), typed("4,1,2", Int8)}), "int32[n, 4, 8]");
}

TEST(QLinearConv, ScalesEachChannelAndItsBias) {
    const Tensor y = Op{"QLinearConv"}.run({u8({1, 1, 2}, {3, 5}), f32({}, {0.5}), u8({}, {1}), u8({2, 1, 1}, {2, 3}),
                                            f32({2}, {1, 2}), u8({2}, {0, 1}), f32({}, {0.25}), u8({}, {10}),
                                            tensorOf(Int32, {2}, {1, -2})});
    EXPECT_TRUE(same(y, u8({1, 2, 2}, {20, 28, 18, 34})));
}

TEST(QLinearMatMul, AllowsAStepOnlyAtARoundingBoundary) {
    const Tensor one = f32({}, {1});
    const Tensor zero = u8({}, {0});
    const Datum y = Op{"QLinearMatMul"}.runBounded(
        {u8({1, 1}, {1}), one, zero, u8({1, 2}, {10, 11}), one, zero, f32({}, {4}), zero});
    EXPECT_TRUE(same(y.tensor, u8({1, 2}, {2, 3})));
    EXPECT_TRUE(same(y.bound, tensorOf(Float64, {1, 2}, {1, 0})));
}

}  // namespace
}  // namespace opscope::test
