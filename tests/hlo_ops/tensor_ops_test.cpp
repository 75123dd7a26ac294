#include <cmath>
#include <limits>

#include "hlo_op.h"

namespace opscope::test {
namespace {

using enum ElementType;
constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

Tensor ints(const std::vector<double>& values) {
    return vectorOf(Int32, values);
}
Tensor reals(const std::vector<double>& values) {
    return vectorOf(Float64, values);
}
Tensor bools(const std::vector<double>& values) {
    return vectorOf(Bool, values);
}

TEST(HloElementwise, IntegerDivisionTruncatesAndDefinesZero) {
    const std::vector<Datum> operands{ints({17, -17, 17, -17, 5}), ints({3, 3, -3, -3, 0})};
    EXPECT_TRUE(gives("divide", operands, ints({5, -5, -5, 5, -1})));
    EXPECT_TRUE(gives("remainder", operands, ints({2, -2, 2, -2, 5})));
    EXPECT_TRUE(gives("divide", {vectorOf(UInt8, {7}), vectorOf(UInt8, {0})}, vectorOf(UInt8, {255})));
    EXPECT_TRUE(gives("remainder", {reals({-5.5}), reals({2})}, reals({-1.5})));
}

TEST(HloElementwise, LogicIsBitwiseOnIntegers) {
    EXPECT_TRUE(gives("and", {ints({1, 2, 3, 4}), ints({5, 6, 7, 8})}, ints({1, 2, 3, 0})));
    EXPECT_TRUE(gives("not", {ints({1, 2})}, ints({-2, -3})));
    EXPECT_TRUE(gives("not", {bools({1, 0})}, bools({0, 1})));
    EXPECT_TRUE(gives("add", {bools({0, 1, 1}), bools({0, 0, 1})}, bools({0, 1, 1})));
}

TEST(HloElementwise, TheShiftDecidesOnTheSign) {
    EXPECT_TRUE(gives("shift_left", {ints({-1, 0, 1, 1}), ints({1, 2, 3, 32})}, ints({-2, 0, 8, 0})));
    EXPECT_TRUE(gives("shift_right_arithmetic", {ints({-1, 0, 8}), ints({1, 2, 3})}, ints({-1, 0, 1})));
    EXPECT_TRUE(gives("shift_right_logical", {ints({-1, 8, 8}), ints({1, 3, -1})}, ints({2147483647, 1, 0})));
    EXPECT_TRUE(
        gives("shift_right_arithmetic", {vectorOf(UInt8, {128}), vectorOf(UInt8, {1})}, vectorOf(UInt8, {192})));
}

TEST(HloElementwise, NaNPassesThrough) {
    EXPECT_TRUE(gives("maximum", {reals({kNaN, 1, 3}), reals({1, kNaN, 2})}, reals({kNaN, kNaN, 3})));
    EXPECT_TRUE(gives("sign", {reals({kNaN, -2, 0})}, reals({kNaN, -1, 0})));
    EXPECT_TRUE(gives("is_finite", {reals({kNaN, -kInf, 1})}, bools({0, 0, 1})));
}

TEST(HloElementwise, TotalOrderSeparatesZerosAndPlacesNaN) {
    const std::vector<Datum> operands{reals({-0.0, kInf, -2, -kNaN, 1}), reals({0.0, kNaN, -1, -kInf, 1})};
    EXPECT_TRUE(gives("compare", operands, bools({1, 1, 1, 1, 0}),
                      {{"comparison_direction", "LT"}, {"compare_type", "TOTALORDER"}}));
    EXPECT_TRUE(gives("compare", operands, bools({0, 0, 1, 0, 0}), {{"comparison_direction", "LT"}}));
    EXPECT_TRUE(gives("compare", operands, bools({0, 1, 1, 1, 0}), {{"comparison_direction", "NE"}}));
    EXPECT_TRUE(gives("compare", {bools({1, 0}), bools({0, 0})}, bools({1, 0}),
                      {{"comparison_direction", "GT"}, {"compare_type", "UNSIGNED"}}));
}

TEST(HloElementwise, SelectsClampsRoundsAndConverts) {
    EXPECT_TRUE(gives("select", {tensorOf(Bool, {}, {0}), ints({1, 2}), ints({3, 4})}, ints({3, 4})));
    EXPECT_TRUE(gives("clamp", {ints({5, 10, 15}), ints({3, 13, 23}), ints({10, 15, 20})}, ints({5, 13, 20})));
    EXPECT_TRUE(gives("round_nearest_afz", {reals({-2.5, 0.4, 0.5, 2.5})}, reals({-3, 0, 1, 3})));
    EXPECT_TRUE(gives("round_nearest_even", {reals({-2.5, 0.6, 0.5, 2.5})}, reals({-2, 1, 0, 2})));
    EXPECT_TRUE(gives("convert", {reals({-1.9, 1e20, kNaN})}, ints({-1, 2147483647, 0})));
    EXPECT_TRUE(gives("convert", {ints({3})}, ints({3})));
    EXPECT_TRUE(gives("rsqrt", {reals({4, 0})}, reals({0.5, kInf})));
}

TEST(HloElementwise, SpecialFunctionsKeepTheirSmallValues) {
    EXPECT_TRUE(gives("exponential_minus_one", {reals({1e-30})}, reals({1e-30})));
    EXPECT_TRUE(gives("log_plus_one", {reals({1e-30})}, reals({1e-30})));
    EXPECT_TRUE(gives("chlo::erfc", {reals({5})}, reals({1.5374597944280349e-12}), {}, 1e-25));
    EXPECT_TRUE(gives("chlo::erf_inv", {reals({0, 0.5, -0.999, 1, 2})},
                      reals({0, 0.4769362762044699, -2.3267537655135246, kInf, kNaN}), {}, 1e-13));
    EXPECT_TRUE(gives("chlo::lgamma", {reals({0.5})}, reals({0.5723649429247001}), {}, 1e-14));
    EXPECT_TRUE(
        gives("chlo::digamma", {reals({1, -0.5})}, reals({-0.5772156649015329, 0.03648997397857652}), {}, 1e-13));
    EXPECT_TRUE(gives("cbrt", {reals({-8})}, reals({-2}), {}, 1e-15));
    EXPECT_TRUE(gives("atan2", {reals({1, 0}), reals({0, -1})}, reals({1.5707963267948966, 3.141592653589793})));
}

TEST(HloElementwise, ErfcIsJudgedRelativelyInItsTail) {
    const Datum y = hloOp("chlo::erfc", Float32, {1}).runBounded({f32({1}, {5})});
    EXPECT_GT(y.bound.get(0), 0);
    EXPECT_LT(y.bound.get(0), 1e-4 * y.tensor.get(0));
}

TEST(HloElementwise, WorksOnBits) {
    EXPECT_TRUE(gives("popcnt", {ints({0, 2, 127, -1})}, ints({0, 1, 7, 32})));
    EXPECT_TRUE(gives("count_leading_zeros", {ints({0, 1, 128, -1})}, ints({32, 31, 24, 0})));
    EXPECT_TRUE(gives("bitcast_convert", {f32({}, {1})}, vectorOf(UInt16, {0, 0x3F80})));
    EXPECT_TRUE(gives("bitcast_convert", {vectorOf(UInt16, {0, 0x3F80})}, f32({}, {1})));
    EXPECT_TRUE(gives("bitcast_convert", {tensorOf(UInt8, {}, {0xF2})}, vectorOf(Int4, {2, -1})));
    EXPECT_TRUE(gives("chlo::next_after", {f32({3}, {1, 1, 0}), f32({3}, {2, 0, -1})},
                      f32({3}, {1 + 0x1p-23, 1 - 0x1p-24, -0x1p-149})));
    EXPECT_TRUE(gives("reduce_precision", {reals({kInf, kNaN, 0x1p-1074, 0, 65519, 65520})},
                      reals({kInf, kNaN, 0, 0, 65504, kInf}), {{"exponent_bits", 5}, {"mantissa_bits", 10}}));
}

TEST(HloMovement, MakesAndBroadcasts) {
    EXPECT_TRUE(gives("constant", {}, ints({1, 2}), {{"value", ints({1, 2})}}));
    EXPECT_TRUE(gives("iota", {}, f32({2, 2}, {0, 0, 1, 1}), {{"iota_dimension", 0}}));
    EXPECT_TRUE(gives("broadcast_in_dim", {f32({1, 3}, {1, 2, 3})},
                      f32({2, 3, 2}, {1, 1, 2, 2, 3, 3, 1, 1, 2, 2, 3, 3}), {{"broadcast_dimensions", Ints{2, 1}}}));
    EXPECT_TRUE(gives("broadcast", {iota({2})}, f32({2, 2}, {0, 1, 0, 1}), {{"broadcast_sizes", Ints{2}}}));
}

TEST(HloMovement, Rearranges) {
    const Tensor x = iota({2, 3});
    EXPECT_TRUE(gives("reshape", {x}, iota({3, 2})));
    EXPECT_TRUE(gives("transpose", {x}, f32({3, 2}, {0, 3, 1, 4, 2, 5}), {{"permutation", Ints{1, 0}}}));
    EXPECT_TRUE(gives("reverse", {x}, f32({2, 3}, {2, 1, 0, 5, 4, 3}), {{"dimensions", Ints{1}}}));
    EXPECT_TRUE(gives("slice", {x}, f32({1, 2}, {3, 5}),
                      {{"start_indices", Ints{1, 0}}, {"limit_indices", Ints{2, 3}}, {"strides", Ints{1, 2}}}));
    EXPECT_TRUE(gives("concatenate", {ints({1}), ints({2, 3})}, ints({1, 2, 3}), {{"dimension", 0}}));
    EXPECT_TRUE(gives(
        "pad", {x, f32({}, {9})}, f32({3, 5}, {9, 1, 9, 2, 9, 9, 9, 9, 9, 9, 9, 4, 9, 5, 9}),
        {{"edge_padding_low", Ints{0, -1}}, {"edge_padding_high", Ints{0, 1}}, {"interior_padding", Ints{1, 1}}}));
    EXPECT_TRUE(gives("custom_call", {x}, x, {{"call_target_name", "Sharding"}}));
}

TEST(HloTensorOps, TopKGivesInt32IndicesWithTiesInOrder) {
    const std::vector<Datum> top = Op{"chlo::top_k", {{"k", 2}}, 1, 2}.runAll({reals({1, 7, 3, 7})});
    EXPECT_TRUE(same(top[0].tensor, reals({7, 7})));
    EXPECT_TRUE(same(top[1].tensor, ints({1, 3})));
}

TEST(HloTensorOps, BatchNormTakesAnyFeatureAxis) {
    EXPECT_TRUE(
        gives("batch_norm_inference",
              {tensorOf(Float64, {2, 2}, {1, 2, 3, 4}), reals({1, 1}), reals({1, 1}), reals({2, 3}), reals({1, 1})},
              tensorOf(Float64, {2, 2}, {0, 0, 2, 2}), {{"epsilon", 0.0}, {"feature_index", 1}}));
}

TEST(HloTensorOps, DotTakesAnyAxesAndAWiderResult) {
    const Attribute numbers = Attribute::dictionary({{"lhs_batching_dimensions", Ints{1}},
                                                     {"rhs_batching_dimensions", Ints{0}},
                                                     {"lhs_contracting_dimensions", Ints{0}},
                                                     {"rhs_contracting_dimensions", Ints{2}}});
    // The lhs's columns are (0, 2) and (1, 3).
    EXPECT_TRUE(gives("dot_general", {iota({2, 2}), iota({2, 2, 2})}, f32({2, 2}, {2, 6, 19, 27}),
                      {{"dot_dimension_numbers", numbers}}));
    EXPECT_TRUE(gives("dot", {vectorOf(Int8, {100, 100}), vectorOf(Int8, {100, 27})}, tensorOf(Int32, {}, {12700})));
}

TEST(HloTensorOps, BadNodesSayWhatIsWrong) {
    const auto cause = [](const char* name, const std::vector<Datum>& operands, const Attributes& attributes = {}) {
        return errorOf([&] { hloOp(name, Float32, {2}, attributes).run(operands); }).cause;
    };
    const Tensor x = iota({3});
    EXPECT_TRUE(contains(cause("add", {iota({2}), iota({1})}), "must have one type"));
    EXPECT_TRUE(contains(cause("abs", {x}), "declared as float32[2], but the operands give float32[3]"));
    EXPECT_TRUE(contains(cause("broadcast_in_dim", {x}, {{"broadcast_dimensions", Ints{0}}}), "cannot become"));
    EXPECT_TRUE(contains(cause("reverse", {x}, {{"dimensions", Ints{-1}}}), "axis -1"));
    EXPECT_TRUE(contains(cause("slice", {x}, {{"start_indices", Ints{2}}, {"limit_indices", Ints{4}}}), "2:4"));
    EXPECT_TRUE(contains(cause("dot", {x, iota({2, 2})}), "contracting sizes differ"));
    EXPECT_TRUE(contains(cause("custom_call", {x}, {{"call_target_name", "lapack_sgetrf"}}), "lapack_sgetrf"));
}

}  // namespace
}  // namespace opscope::test
