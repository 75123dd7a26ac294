#include <cmath>
#include <limits>

#include "support/single_op.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using enum ElementType;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kLeast = std::numeric_limits<std::int64_t>::min();

Tensor vec(const std::vector<double>& values, ElementType type = Float32) {
    return tensorOf(type, {std::ssize(values)}, values);
}

Tensor u64(const Ints& bits) {
    return Tensor::fromInts(UInt64, {std::ssize(bits)}, bits);
}

Tensor cast(const Tensor& x, ElementType to, Attributes attributes = {}) {
    attributes.set("to", static_cast<int>(to));
    return Op{"Cast", attributes}.run({x});
}

TEST(Unary, GivesTabulatedValues) {
    struct Case {
        Op op;
        double x;
        double y;
    };
    const std::vector<Case> cases = {{{"Abs"}, -2, 2},
                                     {{"Neg"}, 2, -2},
                                     {{"Sign"}, -3, -1},
                                     {{"Floor"}, -1.5, -2},
                                     {{"Ceil"}, -1.5, -1},
                                     {{"Round"}, 2.5, 2},
                                     {{"Round"}, -3.5, -4},
                                     {{"Reciprocal"}, 4, 0.25},
                                     {{"Sqrt"}, 2, 1.414214},
                                     {{"Exp"}, 1, 2.718282},
                                     {{"Log"}, 2, 0.693147},
                                     {{"Erf"}, 1, 0.842701},
                                     {{"Sin"}, 1, 0.841471},
                                     {{"Cos"}, 1, 0.540302},
                                     {{"Tan"}, 1, 1.557408},
                                     {{"Asin"}, 0.5, 0.523599},
                                     {{"Acos"}, 0.5, 1.047198},
                                     {{"Atan"}, 1, 0.785398},
                                     {{"Sinh"}, 1, 1.175201},
                                     {{"Cosh"}, 1, 1.543081},
                                     {{"Tanh"}, 1, 0.761594},
                                     {{"Asinh"}, 1, 0.881374},
                                     {{"Acosh"}, 2, 1.316958},
                                     {{"Atanh"}, 0.5, 0.549306},
                                     {{"Relu"}, -1, 0},
                                     {{"Relu"}, kNaN, kNaN},
                                     {{"LeakyRelu"}, -2, -0.02},
                                     {{"ThresholdedRelu"}, 1, 0},
                                     {{"Shrink", {{"bias", 0.25}}}, -1, -0.75},
                                     {{"Sigmoid"}, 1, 0.731059},
                                     {{"Sigmoid"}, -1000, 0},
                                     {{"Softplus"}, 0, 0.693147},
                                     {{"Softplus"}, 1000, 1000},
                                     {{"Softsign"}, -3, -0.75},
                                     {{"HardSigmoid"}, 1, 0.7},
                                     {{"HardSwish"}, 1, 0.666667},
                                     {{"Elu"}, -1, -0.632121},
                                     {{"Celu", {{"alpha", 2.0}}}, -2, -1.264241},
                                     {{"Selu"}, -1, -1.111331},
                                     {{"Gelu"}, 1, 0.841345},
                                     {{"Gelu", {{"approximate", "tanh"}}}, 1, 0.841192},
                                     {{"Mish"}, 1, 0.865098},
                                     {{"Swish", {{"alpha", 2.0}}}, 0.5, 0.365529}};
    for (const Case& c : cases) {
        EXPECT_TRUE(same(c.op.run({f32({}, {c.x})}), f32({}, {c.y}), 1e-6)) << c.op.name;
        EXPECT_EQ(c.op.run({f32({0, 2}, {})}).shape(), (Shape{0, 2})) << c.op.name;
    }
}

TEST(Unary, KeepsEveryBitOfLargeIntegers) {
    EXPECT_EQ(Op{"Abs"}.run({i64({-kMost, kLeast})}).toInts(), (Ints{kMost, kLeast}));
    EXPECT_EQ(Op{"Relu"}.run({i64({kMost - 1, -4})}).toInts(), (Ints{kMost - 1, 0}));
    EXPECT_EQ(Op{"Abs"}.run({u64({-3})}).toInts(), Ints{-3});
}

TEST(Arithmetic, BroadcastsAcrossBlockBoundaries) {
    const Tensor y = Op{"Sub"}.run({iota({70, 1, 33}), iota({31, 1})});
    ASSERT_EQ(y.shape(), (Shape{70, 31, 33}));
    for (std::size_t i = 0; i < y.size(); ++i) {
        const Ints at = coordinatesOf(i, y.shape());
        ASSERT_EQ(y.getInt(i), at[0] * 33 + at[2] - at[1]) << i;
    }
    EXPECT_TRUE(same(Op{"Mul"}.run({f32({}, {2}), vec({1, 2})}), vec({2, 4})));
    EXPECT_EQ(Op{"Add"}.run({f32({0, 1}, {}), vec({1, 2})}).shape(), (Shape{0, 2}));
}

TEST(Arithmetic, IntegersWrapAndNeverTrap) {
    EXPECT_EQ(Op{"Add"}.run({i64({kMost, kMost - 2}), i64({1, 1})}).toInts(), (Ints{kLeast, kMost - 1}));
    EXPECT_EQ(Op{"Div"}.run({i64({-7, 7, kLeast}), i64({2, 0, -1})}).toInts(), (Ints{-3, 0, kLeast}));
    EXPECT_EQ(Op{"Div"}.run({u64({-1}), u64({2})}).toInts(), Ints{kMost});
    EXPECT_TRUE(same(Op{"Mul"}.run({vec({16}, UInt8), vec({17}, UInt8)}), vec({16}, UInt8)));
}

TEST(Mod, TakesTheSignOfTheDivisorOrOfTheDividend) {
    const std::vector<Datum> operands = {i64({-7, 7, 5, kLeast}), i64({3, -3, 0, -1})};
    EXPECT_EQ(Op{"Mod"}.run(operands).toInts(), (Ints{2, -2, 0, 0}));
    const Op likeC{"Mod", {{"fmod", 1}}};
    EXPECT_EQ(likeC.run(operands).toInts(), (Ints{-1, 1, 0, 0}));
    EXPECT_TRUE(same(likeC.run({vec({-5.5}), vec({2})}), vec({-1.5})));
}

TEST(Pow, MixesTypesAndIsExactOnIntegers) {
    EXPECT_EQ(Op{"Pow"}.run({i64({3, 2, -1}), i64({39, -1, -3})}).toInts(), (Ints{4052555153018976267, 0, -1}));
    EXPECT_TRUE(same(Op{"Pow"}.run({vec({-2, 4}), i64({3, -1})}), vec({-8, 0.25})));
    EXPECT_TRUE(same(Op{"Pow"}.run({vec({10}, Int32), vec({0.5})}), vec({3}, Int32)));
}

TEST(PRelu, ScalesOnlyNegativeElements) {
    EXPECT_TRUE(
        same(Op{"PRelu"}.run({f32({2, 2}, {-1, 1, -2, 2}), f32({2, 1}, {0.5, 3})}), f32({2, 2}, {-0.5, 1, -6, 2})));
}

TEST(Variadic, CombinesAnyNumberOfOperands) {
    const std::vector<Datum> operands = {vec({1, kNaN, 8}), f32({}, {3}), vec({5, 0, -2})};
    EXPECT_TRUE(same(Op{"Max"}.run(operands), vec({5, kNaN, 8})));
    EXPECT_TRUE(same(Op{"Min"}.run(operands), vec({1, kNaN, -2})));
    EXPECT_TRUE(same(Op{"Sum"}.run(operands), vec({9, kNaN, 9})));
    EXPECT_TRUE(same(Op{"Mean"}.run(operands), vec({3, kNaN, 3})));
    EXPECT_TRUE(same(Op{"Max"}.run({vec({4})}), vec({4})));
    EXPECT_EQ(Op{"Max"}.run({u64({-1}), u64({1})}).toInts(), Ints{-1});
}

TEST(Clip, TakesLimitsAsAttributesOrOperands) {
    const Tensor x = vec({-2, 0.5, 9});
    EXPECT_TRUE(same(Op{"Clip", {{"min", 0.0}}, 9}.run({x}), vec({0, 0.5, 9})));
    EXPECT_TRUE(same(Op{"Clip"}.run({x, Tensor(), f32({}, {6})}), vec({-2, 0.5, 6})));
    EXPECT_TRUE(same(Op{"Clip"}.run({x, f32({}, {2}), f32({}, {1})}), vec({1, 1, 1})));
    EXPECT_EQ(Op{"Clip"}.run({i64({kMost, -5}), i64({}, {0})}).toInts(), (Ints{kMost, 0}));
}

TEST(Comparison, IsExactAndFalseForNaN) {
    EXPECT_TRUE(same(Op{"Less"}.run({i64({kMost - 1, 2}), i64({kMost, 2})}), vec({1, 0}, Bool)));
    EXPECT_TRUE(same(Op{"Greater"}.run({u64({-1}), u64({1})}), vec({1}, Bool)));
    EXPECT_TRUE(same(Op{"GreaterOrEqual"}.run({vec({1, kNaN, 0}), vec({1})}), vec({1, 0, 0}, Bool)));
    EXPECT_TRUE(same(Op{"LessOrEqual"}.run({vec({1, kNaN, 2}), vec({1})}), vec({1, 0, 0}, Bool)));
    EXPECT_TRUE(same(Op{"Equal"}.run({Tensor::fromStrings({2}, {"a", "b"}), Tensor::fromStrings({}, {"b"})}),
                     vec({0, 1}, Bool)));
    EXPECT_TRUE(same(Op{"IsNaN"}.run({vec({kNaN, kInf})}), vec({1, 0}, Bool)));
    EXPECT_TRUE(same(Op{"IsInf", {{"detect_negative", 0}}}.run({vec({-kInf, kInf})}), vec({0, 1}, Bool)));
}

TEST(Logic, FollowsTruthTables) {
    const std::vector<Datum> bools = {vec({0, 0, 1, 1}, Bool), vec({0, 1, 0, 1}, Bool)};
    EXPECT_EQ(Op{"And"}.run(bools).toInts(), (Ints{0, 0, 0, 1}));
    EXPECT_EQ(Op{"Or"}.run(bools).toInts(), (Ints{0, 1, 1, 1}));
    EXPECT_EQ(Op{"Xor"}.run(bools).toInts(), (Ints{0, 1, 1, 0}));
    EXPECT_EQ(Op{"Not"}.run({bools[1]}).toInts(), (Ints{1, 0, 1, 0}));
    EXPECT_EQ(Op{"BitwiseXor"}.run({i64({12, 0}), i64({10, -1})}).toInts(), (Ints{6, -1}));
    EXPECT_EQ(Op{"BitwiseNot"}.run({vec({1}, UInt8)}).toInts(), Ints{254});
    EXPECT_EQ((Op{"BitShift", {{"direction", "LEFT"}}}.run({vec({129, 1}, UInt8), vec({1, 200}, UInt8)}).toInts()),
              (Ints{2, 0}));
    EXPECT_EQ((Op{"BitShift", {{"direction", "RIGHT"}}}.run({u64({-1}), u64({63})}).toInts()), Ints{1});
}

TEST(Where, BroadcastsAllThreeOperands) {
    const Tensor condition = tensorOf(Bool, {2, 1}, {1, 0});
    EXPECT_TRUE(same(Op{"Where"}.run({condition, vec({1, 2}), f32({}, {-kInf})}), f32({2, 2}, {1, 2, -kInf, -kInf})));
    const Tensor words = Op{"Where"}.run({condition, Tensor::fromStrings({}, {"a"}), Tensor::fromStrings({}, {"b"})});
    EXPECT_EQ(words.strings()[0] + words.strings()[1], "ab");
}

TEST(Identity, PassesASequenceOn) {
    const Datum sequence = Datum::container(TypeKind::Sequence, {vec({1}), vec({2, 3})});
    EXPECT_TRUE(same(Op{"Identity"}.runAll({sequence})[0].items.at(1).tensor, vec({2, 3})));
}

TEST(Dropout, DropsOnlyInTraining) {
    const Tensor ones = Tensor::filled(Float32, {4000}, 1);
    EXPECT_TRUE(same(Op{"Dropout", {}, 9, 2}.runAll({ones})[1].tensor, ones));
    EXPECT_TRUE(same(Op{"Dropout"}.run({ones, f32({}, {0.75})}), ones));
    const std::vector<Datum> results =
        Op{"Dropout", {}, 13, 2}.runAll({ones, f32({}, {0.75}), tensorOf(Bool, {}, {1})});
    double kept = 0;
    for (std::size_t i = 0; i < ones.size(); ++i) {
        ASSERT_EQ(results[0].tensor.get(i), 4 * results[1].tensor.get(i));
        kept += results[1].tensor.get(i);
    }
    EXPECT_NEAR(kept, 1000, 140);  // Five standard deviations.
}

TEST(Cast, TruncatesWrapsAndRoundsOnce) {
    EXPECT_TRUE(same(cast(vec({-1.9, 1.9}), Int32), vec({-1, 1}, Int32)));
    EXPECT_TRUE(same(cast(vec({200}, Int16), Int8), vec({-56}, Int8)));
    EXPECT_TRUE(same(cast(vec({-0.0, 0.25, kNaN}), Bool), vec({0, 1, 1}, Bool)));
    EXPECT_TRUE(same(cast(vec({1e5}), Float16), vec({kInf}, Float16)));
    // Just past a tie between two floats. By way of a double it would be the tie, and round down.
    EXPECT_EQ(cast(i64({(1LL << 60) + (1LL << 36) + 1}), Float32).get(0), 0x1p60 + 0x1p37);
    EXPECT_TRUE(same(Op{"CastLike"}.run({vec({2.5}), vec({}, Int8)}), vec({2}, Int8)));
}

TEST(Cast, SaturatesFloat8UnlessToldNotTo) {
    EXPECT_EQ(cast(vec({1000, -kInf}), Float8E4M3FN).toDoubles(), (Floats{448, -448}));
    EXPECT_TRUE(std::isnan(cast(vec({1000}), Float8E4M3FN, {{"saturate", 0}}).get(0)));
    EXPECT_EQ(cast(vec({1e6}), Float8E5M2, {{"saturate", 0}}).get(0), kInf);
    const Tensor x = vec({1.25, 1.5, 2});
    EXPECT_EQ(cast(x, Float8E8M0).toDoubles(), (Floats{2, 2, 2}));
    EXPECT_EQ(cast(x, Float8E8M0, {{"round_mode", "down"}}).toDoubles(), (Floats{1, 1, 2}));
    EXPECT_EQ(cast(x, Float8E8M0, {{"round_mode", "nearest"}}).toDoubles(), (Floats{1, 2, 2}));
}

TEST(Cast, ReadsAndWritesText) {
    EXPECT_TRUE(same(cast(Tensor::fromStrings({3}, {"1E2", "+INF", "NaN"}), Float32), vec({100, kInf, kNaN})));
    EXPECT_EQ(cast(Tensor::fromStrings({}, {"9223372036854775806"}), Int64).getInt(0), kMost - 1);
    const Tensor text = cast(vec({0.5, -kInf}), String);
    EXPECT_EQ(text.strings()[0] + text.strings()[1], "0.5-INF");
    EXPECT_TRUE(contains(errorOf([] { cast(Tensor::fromStrings({}, {"one"}), Float32); }).cause, "'one'"));
}

TEST(BitCast, KeepsTheBits) {
    EXPECT_EQ((Op{"BitCast", {{"to", static_cast<int>(Int32)}}}.run({vec({1})}).getInt(0)), 0x3F800000);
    EXPECT_EQ((Op{"BitCast", {{"to", static_cast<int>(Int4)}}}.run({vec({15}, UInt4)}).getInt(0)), -1);
    EXPECT_EQ((Op{"BitCast", {{"to", static_cast<int>(UInt4)}}}.run({vec({-2}, Int4)}).getInt(0)), 14);
}

TEST(Elementwise, RejectsBadNodes) {
    const auto why = [](const Op& op, const std::vector<Fact>& operands) {
        return errorOf([&] { op.infer(operands); }).cause;
    };
    EXPECT_TRUE(contains(why({"Add"}, {typed("2,3"), typed("2")}), "do not broadcast"));
    EXPECT_TRUE(contains(why({"Add"}, {typed("2"), typed("2", Int64)}), "share an element type"));
    EXPECT_TRUE(contains(why({"Sqrt"}, {typed("2", Int32)}), "float"));
    EXPECT_TRUE(contains(why({"Where"}, {typed("2"), typed("2"), typed("2")}), "bool"));
    EXPECT_TRUE(contains(why({"Gelu", {{"approximate", "fast"}}}, {typed("2")}), "'fast'"));
    EXPECT_TRUE(contains(why({"PRelu"}, {typed("1,3,4,4"), typed("3")}), "slope of shape [3]"));
    EXPECT_TRUE(contains(why({"Clip"}, {typed("2"), typed("2")}), "must be a scalar"));
    EXPECT_TRUE(contains(why({"BitCast", {{"to", static_cast<int>(Int64)}}}, {typed("2")}), "32 bits"));
}

TEST(Elementwise, CarriesSymbolicSizes) {
    const auto elements = [](const Op& op, const std::vector<Fact>& operands) {
        const Fact fact = op.inferAll(operands)[0];
        return toString(fact.constant ? toDims(fact.constant.load().toInts()) : fact.elements.value_or(Dims()));
    };
    EXPECT_EQ(Op{"Less"}.infer({typed("batch,1"), typed("n")}), "bool[batch, n]");
    EXPECT_EQ(elements({"Mul"}, {sizes("batch,2"), known(i64({}, {12}))}), "[batch*12, 24]");
    EXPECT_EQ(elements({"Div"}, {sizes("batch*12,-7"), known(i64({4, 2}))}), "[batch*3, -3]");
    EXPECT_EQ(elements({"Neg"}, {sizes("n,2")}), "[-n, -2]");
    EXPECT_EQ(elements({"Max"}, {sizes("n+1,n"), known(i64({1, 0}))}), "[n+1, n]");
    EXPECT_EQ(elements({"Cast", {{"to", static_cast<int>(Int32)}}}, {sizes("n,2")}), "[n, 2]");
    EXPECT_EQ(elements({"Equal"}, {sizes("n,-1"), known(i64({-1, -1}))}), "[0, 1]");
    EXPECT_EQ(elements({"Equal"}, {sizes("n,1"), known(i64({1, 1}))}), "[?, 1]");
    EXPECT_EQ(elements({"Where"}, {known(vec({0, 1}, Bool)), known(i64({1, 1})), sizes("n,-1")}), "[n, 1]");
}

}  // namespace
}  // namespace opscope::test
