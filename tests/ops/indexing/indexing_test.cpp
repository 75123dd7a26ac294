#include <cmath>

#include <opscope/eval/interpreter.h>

#include "support/single_op.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

Tensor f64(const Shape& shape, const std::vector<double>& values) {
    return tensorOf(ElementType::Float64, shape, values);
}

Datum within(const Tensor& tensor, double bound) {
    Datum datum = tensor;
    datum.bound = Tensor::filled(ElementType::Float64, tensor.shape(), bound);
    return datum;
}

std::string causeOf(const Op& op, const std::vector<Datum>& operands) {
    return errorOf([&] { op.runAll(operands); }).cause;
}

TEST(ScatterElements, ReducesUpdatesThatShareAPlace) {
    for (const ElementType type : {ElementType::Float32, ElementType::Int32}) {
        for (const auto& [reduction, expected] : {std::pair{"add", 10.0}, {"mul", 30.0}, {"max", 5.0}, {"min", 2.0}}) {
            const Tensor y = Op{"ScatterElements", {{"axis", 1}, {"reduction", reduction}}}.run(
                {iota({1, 3}, type), i64({1, 2}, {2, -1}), tensorOf(type, {1, 2}, {5, 3})});
            EXPECT_TRUE(same(y, tensorOf(type, {1, 3}, {0, 1, expected}))) << reduction;
        }
    }
    EXPECT_TRUE(same(Op{"Scatter", {}, 9}.run({iota({2, 2}), i64({1, 2}, {1, 0}), f32({1, 2}, {7, 8})}),
                     f32({2, 2}, {0, 8, 7, 3})));
}

TEST(ScatterElements, RejectsWhatDoesNotFit) {
    const Op op{"ScatterElements"};
    EXPECT_TRUE(contains(causeOf(op, {iota({2}), i64({2}), iota({1})}), "outside axis 0"));
    EXPECT_TRUE(contains(causeOf(op, {iota({2}), i64({0, 1}), iota({1})}), "must have [2]"));
    EXPECT_TRUE(contains(causeOf(op, {iota({2, 1}), i64({1, 2}, {0, 0}), iota({1, 2})}), "do not fit"));
}

TEST(ScatterND, ReplacesSlicesAndAllowsEitherOfTwoUpdates) {
    const Datum y = Op{"ScatterND"}.runBounded({iota({2, 2}), i64({2, 1}, {1, -1}), f32({2, 2}, {5, 6, 8, 6})});
    EXPECT_TRUE(same(y.tensor, f32({2, 2}, {0, 1, 8, 6})));
    EXPECT_TRUE(same(y.bound, f64({2, 2}, {0, 0, 3, 0})));
    const Datum sum =
        Op{"ScatterND", {{"reduction", "add"}}}.runBounded({iota({2}), i64({2, 1}, {1, 1}), within(iota({2}), 0.25)});
    EXPECT_NEAR(sum.bound.get(1), 0.5, 1e-4);
    EXPECT_TRUE(contains(causeOf({"ScatterND"}, {iota({2}), i64({1, 2}, {0, 0}), iota({1})}), "2 coordinates"));
}

TEST(TensorScatter, WrapsOnlyInCircularMode) {
    const std::vector<Datum> operands{iota({2, 3, 1}), f32({2, 2, 1}, {6, 7, 8, 9}), i64({0, 2})};
    EXPECT_TRUE(same(Op{"TensorScatter", {{"mode", "circular"}}}.run(operands), f32({2, 3, 1}, {6, 7, 2, 9, 4, 8})));
    EXPECT_TRUE(contains(causeOf({"TensorScatter"}, operands), "does not fit a cache of length 3"));
}

TEST(TopK, BreaksTiesByIndexAndTellsLargeIntegersApart) {
    const std::vector<Datum> y =
        Op{"TopK", {{"axis", 0}}, 11, 2}.runAll({f32({3, 2}, {1, -5, 3, -4, 3, -6}), i64({2})});
    EXPECT_TRUE(same(y[0].tensor, f32({2, 2}, {3, -4, 3, -5})));
    EXPECT_TRUE(same(y[1].tensor, i64({2, 2}, {1, 1, 2, 0})));
    EXPECT_TRUE(same(Op{"TopK", {{"k", 1}}, 9, 2}.runAll({i64({INT64_MAX - 1, INT64_MAX})})[1].tensor, i64({1})));
    EXPECT_TRUE(same(Op{"TopK", {{"largest", 0}}, 11, 2}.run({f32({3}, {2, -1, 0}), i64({2})}), f32({2}, {-1, 0})));
    EXPECT_EQ((Op{"TopK", {}, 11, 2}.infer({typed("b,n"), sizes("k")})), "float32[b, k]");
    EXPECT_TRUE(contains(causeOf({"TopK", {}, 11, 2}, {iota({2}), i64({3})}), "k is 3"));
}

TEST(TopK, OnlyCloseValuesLeaveTheirIndicesInDoubt) {
    const Graph graph = Op{"TopK", {{"k", 2}}, 9, 2}.graph({typed("3").type});
    const std::vector<Datum> y =
        evaluateGraph(graph, {{ValueId(0), within(f32({3}, {1, 9, 1.25}), 0.25)}}, {.trackErrors = true});
    EXPECT_TRUE(same(y[0].bound, f64({2}, {0.25, 0.25})));
    EXPECT_EQ(y[1].bound.get(0), 0);
    EXPECT_TRUE(std::isinf(y[1].bound.get(1)));
}

TEST(NonZero, ListsCoordinatesByAxis) {
    EXPECT_TRUE(same(Op{"NonZero"}.run({f32({2, 2}, {1, 0, NAN, -2})}), i64({2, 3}, {0, 1, 1, 0, 0, 1})));
    EXPECT_EQ(Op{"NonZero"}.run({f32({}, {1})}).shape(), (Shape{0, 1}));
    EXPECT_EQ(Op{"NonZero"}.run({f32({0, 3}, {})}).shape(), (Shape{2, 0}));
    EXPECT_FALSE(Op{"NonZero"}.runBounded({within(f32({1}, {1}), 0.5)}).bound);
    EXPECT_TRUE(Op{"NonZero"}.runBounded({within(f32({1}, {1}), 2)}).bound);
}

TEST(Unique, KeepsFirstAppearancesOrSortsSlices) {
    const std::vector<Datum> y = Op{"Unique", {{"sorted", 0}}, 11, 4}.runAll({f32({6}, {2, 1, 1, 3, 4, 3})});
    EXPECT_TRUE(same(y[0].tensor, f32({4}, {2, 1, 3, 4})));
    EXPECT_TRUE(same(y[1].tensor, i64({0, 1, 3, 4})));
    EXPECT_TRUE(same(y[2].tensor, i64({0, 1, 1, 2, 3, 2})));
    EXPECT_TRUE(same(y[3].tensor, i64({1, 2, 2, 1})));
    EXPECT_TRUE(same(Op{"Unique", {{"axis", 1}}}.run({i64({2, 3}, {1, 1, 1, 5, -4, 5})}), i64({2, 2}, {1, 1, -4, 5})));
    EXPECT_TRUE(
        same(Op{"Unique"}.run({Tensor::fromStrings({3}, {"b", "a", "b"})}), Tensor::fromStrings({2}, {"a", "b"})));
}

TEST(Compress, SelectsSlicesOrElements) {
    const Tensor condition = tensorOf(ElementType::Bool, {3}, {0, 1, 1});
    EXPECT_TRUE(same(Op{"Compress", {{"axis", -1}}}.run({iota({2, 3}), condition}), f32({2, 2}, {1, 2, 4, 5})));
    EXPECT_TRUE(same(Op{"Compress"}.run({iota({2, 3}), condition}), f32({2}, {1, 2})));
    EXPECT_EQ(causeOf({"Compress"}, {iota({2}), condition}), "the condition selects place 2 of 2");
}

TEST(Cumulative, RunsEitherWayAndCarriesBounds) {
    const Tensor x = f32({3}, {1, 2, 3});
    const Tensor axis = i64({}, {0});
    EXPECT_TRUE(same(Op{"CumSum", {{"exclusive", 1}, {"reverse", 1}}}.run({x, axis}), f32({3}, {5, 3, 0})));
    EXPECT_TRUE(same(Op{"CumProd", {{"exclusive", 1}}}.run({x, axis}), f32({3}, {1, 1, 2})));
    EXPECT_TRUE(same(Op{"CumSum"}.run({i64({2, 2}, {1LL << 60, 2, 1, 3}), axis}),
                     i64({2, 2}, {1LL << 60, 2, (1LL << 60) + 1, 5})));
    EXPECT_TRUE(same(Op{"CumSum"}.runBounded({within(x, 0.5), axis}).bound, f64({3}, {0.5, 1, 1.5}), 1e-4));
    // 1.5 * 2.5 - 2, and 1.5 * 2.5 * 3.5 - 6.
    EXPECT_TRUE(same(Op{"CumProd"}.runBounded({within(x, 0.5), axis}).bound, f64({3}, {0.5, 1.75, 7.125}), 1e-4));
}

TEST(OneHot, CountsFromTheEndSinceOpset11) {
    const std::vector<Datum> operands{i64({0, -1, 2}), f32({}, {2}), f32({2}, {5, 7})};
    EXPECT_TRUE(same(Op{"OneHot"}.run(operands), f32({3, 2}, {7, 5, 5, 7, 5, 5})));
    EXPECT_TRUE(same(Op{"OneHot", {{"axis", 0}}, 9}.run(operands), f32({2, 3}, {7, 5, 5, 5, 5, 5})));
}

TEST(Diagonals, TriluAndEyeLikeTakeAnyOffset) {
    EXPECT_TRUE(same(Op{"Trilu"}.run({iota({2, 3}), i64({}, {1})}), f32({2, 3}, {0, 1, 2, 0, 0, 5})));
    EXPECT_TRUE(same(Op{"Trilu", {{"upper", 0}}}.run({iota({2, 2, 2})}), f32({2, 2, 2}, {0, 0, 2, 3, 4, 0, 6, 7})));
    EXPECT_TRUE(same(Op{"Trilu"}.run({iota({2, 2}), i64({}, {INT64_MIN})}), iota({2, 2})));
    EXPECT_TRUE(same(Op{"EyeLike", {{"k", -1}, {"dtype", 7}}}.run({iota({3, 2})}), i64({3, 2}, {0, 0, 1, 0, 0, 1})));
}

TEST(DepthToSpace, HasTwoOrdersAndAnInverse) {
    const Tensor x = iota({1, 8, 1, 1});
    const Tensor spread = f32({1, 2, 2, 2}, {0, 2, 4, 6, 1, 3, 5, 7});
    EXPECT_TRUE(same(Op{"DepthToSpace", {{"blocksize", 2}}}.run({x}), spread));
    EXPECT_TRUE(same(Op{"DepthToSpace", {{"blocksize", 2}, {"mode", "CRD"}}}.run({x}), iota({1, 2, 2, 2})));
    EXPECT_TRUE(same(Op{"SpaceToDepth", {{"blocksize", 2}}}.run({spread}), x));
    EXPECT_EQ(causeOf({"DepthToSpace", {{"blocksize", 3}}}, {x}), "the channel count, 8, is not a multiple of 9");
}

TEST(ReverseSequence, ReversesEachEntrysOwnLength) {
    EXPECT_TRUE(same(Op{"ReverseSequence"}.run({iota({3, 2}), i64({3, 2})}), f32({3, 2}, {4, 3, 2, 1, 0, 5})));
    EXPECT_EQ(causeOf({"ReverseSequence"}, {iota({3, 2}), i64({4, 2})}), "sequence 0 cannot have the length 4");
}

TEST(CenterCropPad, LeavesTheOddElementAtTheEnd) {
    EXPECT_TRUE(same(Op{"CenterCropPad"}.run({iota({1, 5}), i64({2, 2})}), f32({2, 2}, {1, 2, 0, 0})));
    EXPECT_EQ((Op{"CenterCropPad", {{"axes", Ints{-1}}}}.infer({typed("b,n"), sizes("4")})), "float32[b, 4]");
}

}  // namespace
}  // namespace opscope::test
