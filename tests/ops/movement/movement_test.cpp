#include <limits>

#include "support/single_op.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using enum ElementType;

constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kLeast = std::numeric_limits<std::int64_t>::min();

Tensor list(const Ints& values) {
    return i64(values);
}

Tensor scalar(std::int64_t value) {
    return i64({}, {value});
}

Fact fixed(const Ints& values) {
    return known(i64(values));
}

std::string why(const Op& op, const std::vector<Datum>& operands) {
    return toString(errorOf([&] { op.run(operands); }));
}

TEST(Constant, TakesEachKindOfValue) {
    EXPECT_TRUE(same(Op{"Constant", {{"value", iota({2, 2})}}}.run({}), iota({2, 2})));
    EXPECT_TRUE(same(Op{"Constant", {{"value_ints", Ints{4, 5}}}}.run({}), list({4, 5})));
    EXPECT_TRUE(same(Op{"Constant", {{"value_float", 1.5}}}.run({}), f32({}, {1.5})));
    EXPECT_TRUE(contains(why({"Constant"}, {}), "needs one value"));
}

TEST(Constant, IsNotReadByInference) {
    struct Unread : TensorSource {
        Tensor load(ElementType /*type*/, const Shape& /*shape*/) const override { fail("the elements were read"); }
    };
    const LazyTensor large(Float16, {4096, 4096}, std::make_shared<Unread>());
    EXPECT_EQ((Op{"Constant", {{"value", large}}}.infer({})), "float16[4096, 4096]");
}

TEST(ConstantOfShape, RepeatsItsValue) {
    EXPECT_TRUE(same(Op{"ConstantOfShape", {{"value", list({7})}}}.run({list({1, 2})}), i64({1, 2}, {7, 7})));
    EXPECT_TRUE(same(Op{"ConstantOfShape"}.run({list({})}), f32({}, {0})));
    EXPECT_EQ(Op{"ConstantOfShape"}.infer({sizes("batch,4")}), "float32[batch, 4]");
    EXPECT_TRUE(contains(why({"ConstantOfShape"}, {list({-1})}), "negative"));
}

TEST(Shape, GivesSizesAsNumbersOrNames) {
    EXPECT_TRUE(same(Op{"Shape", {{"start", -2}, {"end", 9}}}.run({iota({2, 0, 4})}), list({0, 4})));
    EXPECT_TRUE(same(Op{"Size"}.run({iota({2, 3})}), scalar(6)));
    EXPECT_EQ(toString(Op{"Shape"}.inferAll({typed("batch,3")})[0].elements.value()), "[batch, 3]");
    EXPECT_EQ(toString(Op{"Size"}.inferAll({typed("batch,3")})[0].elements.value()), "[batch*3]");
}

TEST(Range, CountsInEitherDirection) {
    EXPECT_EQ(Op{"Range"}.run({scalar(10), scalar(3), scalar(-3)}).toInts(), (Ints{10, 7, 4}));
    EXPECT_EQ(Op{"Range"}.run({scalar(kLeast), scalar(kMost), scalar(kMost)}).toInts(), (Ints{kLeast, -1, kMost - 1}));
    EXPECT_EQ(Op{"Range"}.run({scalar(3), scalar(3), scalar(1)}).size(), 0U);
    EXPECT_TRUE(same(Op{"Range"}.run({f32({}, {1}), f32({}, {2.25}), f32({}, {0.5})}), f32({3}, {1, 1.5, 2})));
    EXPECT_TRUE(contains(why({"Range"}, {scalar(0), scalar(1), scalar(0)}), "delta is 0"));
    EXPECT_EQ(Op{"Range"}.infer({sizes("past"), sizes("past+n"), known(scalar(1))}), "int64[n]");
}

TEST(Reshape, CopiesZerosAndSolvesForMinusOne) {
    const Tensor x = iota({2, 3, 4});
    const Tensor y = Op{"Reshape"}.run({x, list({0, -1})});
    EXPECT_EQ(y.shape(), (Shape{2, 12}));
    EXPECT_EQ(y.bytes().data(), x.bytes().data());
    EXPECT_EQ((Op{"Reshape", {{"allowzero", 1}}}.run({iota({3, 0}), list({0, 5})}).shape()), (Shape{0, 5}));
    EXPECT_EQ(Op{"Reshape"}.run({iota({1, 1}), list({})}).rank(), 0U);
    EXPECT_TRUE(contains(why({"Reshape"}, {x, list({5, -1})}), "24 elements of shape [2, 3, 4]"));
    EXPECT_TRUE(contains(why({"Reshape"}, {x, list({-1, -1})}), "one size may be -1"));
    EXPECT_TRUE(contains(why({"Reshape"}, {x, list({kMost, 4})}), "more elements"));
}

TEST(Reshape, CarriesSymbolicSizes) {
    EXPECT_EQ(Op{"Reshape"}.infer({typed("batch,n,768"), sizes("-1,n,64")}), "float32[batch*12, n, 64]");
    EXPECT_EQ(Op{"Reshape"}.infer({typed("?,n,768"), fixed({0, 0, -1, 64})}), "float32[?, n, 12, 64]");
    EXPECT_EQ(Op{"Reshape"}.infer({typed("6"), typed("2", Int64)}), "float32[?, ?]");
    EXPECT_EQ(Op{"Flatten"}.infer({typed("batch,3,n")}), "float32[batch, n*3]");
}

TEST(Squeeze, TakesAxesAsAnAttributeOrAnOperand) {
    const Tensor x = iota({1, 2, 1});
    EXPECT_EQ(Op{"Squeeze"}.run({x}).shape(), Shape{2});
    EXPECT_EQ((Op{"Squeeze", {{"axes", Ints{-1}}}, 11}.run({x}).shape()), (Shape{1, 2}));
    EXPECT_EQ(Op{"Unsqueeze"}.run({iota({2, 3}), list({-1, 0})}).shape(), (Shape{1, 2, 3, 1}));
    EXPECT_EQ(Op{"Squeeze"}.infer({typed("batch,1")}), "float32[...]");
    EXPECT_TRUE(contains(why({"Squeeze"}, {x, list({1})}), "axis 1 of shape [1, 2, 1]"));
}

TEST(Transpose, PermutesElementsOfEveryWidth) {
    for (const ElementType type : {Int8, Float16, Float32, Int64}) {
        EXPECT_TRUE(same(Op{"Transpose"}.run({iota({2, 3}, type)}), tensorOf(type, {3, 2}, {0, 3, 1, 4, 2, 5})));
    }
    EXPECT_EQ((Op{"Transpose", {{"perm", Ints{1, 0, 2}}}}.run({iota({2, 2, 2})}).toInts()),
              (Ints{0, 1, 4, 5, 2, 3, 6, 7}));
    EXPECT_EQ(Op{"Transpose"}.run({Tensor::fromStrings({2, 2}, {"a", "b", "c", "d"})}).strings()[1], "c");
    EXPECT_TRUE(same(Op{"Transpose"}.run({scalar(4)}), scalar(4)));
    EXPECT_TRUE(contains(why({"Transpose", {{"perm", Ints{0}}}}, {iota({2, 2})}), "rank 2"));
}

TEST(Concat, JoinsPartsEvenIfEmpty) {
    const Op concat{"Concat", {{"axis", -1}}};
    EXPECT_TRUE(same(concat.run({iota({2, 1}), iota({2, 0}), iota({2, 2})}), f32({2, 3}, {0, 0, 1, 1, 2, 3})));
    EXPECT_EQ(concat.infer({typed("batch,past"), typed("?,n")}), "float32[batch, n+past]");
    EXPECT_EQ(toString(concat.inferAll({sizes("batch"), fixed({-1})})[0].elements.value()), "[batch, -1]");
    EXPECT_TRUE(contains(why(concat, {iota({2, 1}), iota({3, 1})}), "operand 1 has the shape [3, 1]"));
}

TEST(Split, CutsByListOrEqually) {
    EXPECT_EQ((Op{"Split", {{"num_outputs", 3}}, 18, 3}.runAll({iota({7})})[2].tensor.toInts()), Ints{6});
    const Op byAttribute{"Split", {{"axis", 1}, {"split", Ints{1, 0, 2}}}, 11, 3};
    EXPECT_TRUE(same(byAttribute.runAll({iota({2, 3})})[2].tensor, f32({2, 2}, {1, 2, 4, 5})));
    const Op halves{"Split", {}, 13, 2};
    EXPECT_EQ(halves.infer({typed("n*2")}), "float32[n]");
    EXPECT_TRUE(contains(why(halves, {iota({3})}), "2 equal parts"));
    EXPECT_TRUE(contains(why(halves, {iota({3}), list({1, 1})}), "do not add up"));
}

TEST(Slice, ClampsAndSteps) {
    const auto slice = [](std::int64_t start, std::int64_t end, std::int64_t step) {
        return Op{"Slice"}.run({iota({5}), list({start}), list({end}), Tensor(), list({step})}).toInts();
    };
    EXPECT_EQ(slice(1, kMost, 2), (Ints{1, 3}));
    EXPECT_EQ(slice(-1, kLeast, -2), (Ints{4, 2, 0}));
    EXPECT_EQ(slice(kMost, kLeast, kLeast), Ints{4});
    EXPECT_EQ(slice(3, 2, 1), Ints{});
    const Op old{"Slice", {{"starts", Ints{1}}, {"ends", Ints{9}}, {"axes", Ints{1}}}, 9};
    EXPECT_TRUE(same(old.run({iota({2, 3})}), f32({2, 2}, {1, 2, 4, 5})));
    EXPECT_TRUE(contains(errorOf([&] { slice(0, 1, 0); }).cause, "step is 0"));
}

TEST(Slice, CarriesSymbolicSizes) {
    EXPECT_EQ(Op{"Slice"}.infer({typed("n,m"), fixed({1, -1}), fixed({kMost, kMost})}), "float32[n-1, 1]");
    EXPECT_EQ(Op{"Slice"}.infer({typed("n+past"), sizes("past"), fixed({kMost})}), "float32[n]");
    EXPECT_EQ(Op{"Slice"}.infer({typed("512"), fixed({0}), sizes("n")}), "float32[min(512,n)]");
    EXPECT_EQ(toString(Op{"Slice"}.inferAll({sizes("a,b,4"), fixed({1}), fixed({3})})[0].elements.value()), "[b, 4]");
}

TEST(Expand, RepeatsAxesOfSizeOne) {
    EXPECT_TRUE(same(Op{"Expand"}.run({iota({2, 1}), list({1, 1, 2})}), f32({1, 2, 2}, {0, 0, 1, 1})));
    EXPECT_EQ(Op{"Expand"}.infer({typed("1,n"), sizes("batch,1")}), "float32[batch, n]");
}

TEST(Tile, RepeatsWholeAxes) {
    EXPECT_TRUE(same(Op{"Tile"}.run({iota({2, 2}), list({1, 2})}), f32({2, 4}, {0, 1, 0, 1, 2, 3, 2, 3})));
    EXPECT_EQ(Op{"Tile"}.infer({typed("n,2"), sizes("3,m")}), "float32[n*3, m*2]");
    EXPECT_TRUE(contains(why({"Tile"}, {iota({2, 2}), list({2})}), "repeats has length 1, not 2"));
}

TEST(Pad, FillsInEachMode) {
    const auto pad = [](const char* mode, std::int64_t before, std::int64_t after) {
        return Op{"Pad", {{"mode", mode}}}.run({list({1, 2, 3}), list({before, after})}).toInts();
    };
    EXPECT_EQ(pad("constant", 2, -1), (Ints{0, 0, 1, 2}));
    EXPECT_EQ(pad("edge", 2, 1), (Ints{1, 1, 1, 2, 3, 3}));
    EXPECT_EQ(pad("reflect", 4, 1), (Ints{1, 2, 3, 2, 1, 2, 3, 2}));
    EXPECT_EQ(pad("wrap", 4, 1), (Ints{3, 1, 2, 3, 1, 2, 3, 1}));
    EXPECT_EQ(pad("wrap", -1, 2), (Ints{2, 3, 2, 3}));
    EXPECT_TRUE(contains(errorOf([&] { pad("edge", -3, 1); }).cause, "no elements left"));
    EXPECT_TRUE(same(Op{"Pad"}.run({iota({1, 2}), list({1, 0}), f32({}, {9}), list({-2})}), f32({2, 2}, {9, 9, 0, 1})));
    EXPECT_TRUE(same(Op{"Pad"}.run({iota({0}), list({1, 1})}), f32({2}, {0, 0})));
    EXPECT_EQ(Op{"Pad"}.infer({typed("n"), fixed({1, 2})}), "float32[n+3]");
}

TEST(Pad, RefusesASizeThatWouldOverflow) {
    const auto infer = [] { Op{"Pad"}.infer({typed("9223372036854775807"), fixed({5, 0})}); };
    EXPECT_TRUE(contains(errorOf(infer).cause, "cannot be padded by 5 and 0"));
}

TEST(Pad, MovesErrorBoundsButNotItsFill) {
    Datum x = f32({1}, {5});
    x.bound = Tensor::filled(Float64, {1}, 0.5);
    const Datum old = Op{"Pad", {{"pads", Ints{1, 0}}, {"value", 7.0}}, 10}.runBounded({x});
    EXPECT_EQ(old.tensor.toDoubles(), (Floats{7, 5}));
    EXPECT_EQ(old.bound.toDoubles(), (Floats{0, 0.5}));
    EXPECT_EQ(Op{"Pad"}.runBounded({x, list({1, 0}), f32({}, {7})}).bound.toDoubles(), (Floats{0, 0.5}));
}

TEST(Gather, LooksUpSlicesElementsAndCoordinates) {
    const Tensor x = iota({2, 3});
    EXPECT_TRUE(same(Op{"Gather", {{"axis", 1}}}.run({x, list({-1, 0})}), f32({2, 2}, {2, 0, 5, 3})));
    EXPECT_TRUE(same(Op{"Gather"}.run({x, scalar(1)}), f32({3}, {3, 4, 5})));
    EXPECT_TRUE(same(Op{"GatherElements"}.run({x, i64({1, 2}, {1, -2})}), f32({1, 2}, {3, 1})));
    EXPECT_TRUE(same(Op{"GatherND"}.run({x, i64({2, 2}, {1, 0, 0, -1})}), f32({2}, {3, 2})));
    EXPECT_TRUE(same(Op{"GatherND", {{"batch_dims", 1}}}.run({x, i64({2, 1}, {2, 1})}), f32({2}, {2, 4})));
    EXPECT_EQ(Op{"Gather"}.infer({typed("100,8"), typed("batch,n", Int64)}), "float32[batch, n, 8]");
    EXPECT_EQ(toString(Op{"Gather"}.inferAll({sizes("batch,n"), known(scalar(1))})[0].elements.value()), "[n]");
}

TEST(Gather, NamesAnIndexThatIsOutOfRange) {
    for (const char* name : {"Gather", "GatherElements", "GatherND"}) {
        const std::string message = why({name}, {iota({3}), list({7})});
        EXPECT_TRUE(contains(message, "index 7"));
        EXPECT_TRUE(contains(message, "from -3 to 2"));
    }
}

}  // namespace
}  // namespace opscope::test
