#include <cmath>
#include <numeric>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/compare/judge.h>
#include <opscope/analysis/compare/reference_value.h>
#include <opscope/analysis/tensor_catalogue.h>
#include <opscope/analysis/tensor_view.h>

#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using Counts = std::vector<std::uint64_t>;
constexpr ElementType kFloat64 = ElementType::Float64;

TEST(TensorSummary, BinsTheFiniteElementsAndFindsTheOthers) {
    const TensorSummary summary = summariseTensor(f32({8}, {0, 0.5, -INFINITY, 1, NAN, 3.5, 4, NAN}), 4);
    EXPECT_EQ(summary.histogram.counts, (Counts{2, 1, 0, 2}));
    EXPECT_EQ(summary.histogram.edge(1), 1);
    EXPECT_EQ(summary.firstInfinity, 2U);
    EXPECT_EQ(summary.firstNan, 4U);
    EXPECT_EQ(summary.largest, 4U);
    EXPECT_EQ(summariseTensor(f32({3}, {2, -3, 1})).largest, 1U);
}

TEST(TensorSummary, GivesEachBinAsManyIntegers) {
    EXPECT_EQ(summariseTensor(iota({49}, ElementType::Int32)).histogram.counts, Counts(49, 1));
    EXPECT_EQ(summariseTensor(iota({9}, ElementType::Int32), 4).histogram.counts, (Counts{3, 3, 3}));
}

TEST(TensorSummary, CopesWithDegenerateRanges) {
    EXPECT_TRUE(summariseTensor(f32({0, 3}, {})).histogram.counts.empty());
    EXPECT_TRUE(summariseTensor(f32({1}, {NAN})).histogram.counts.empty());
    EXPECT_EQ(summariseTensor(f32({}, {7})).histogram.counts, Counts{1});
    EXPECT_EQ(summariseTensor(tensorOf(kFloat64, {3}, {-1.7e308, 0, 1.7e308}), 3).histogram.counts, (Counts{1, 1, 1}));
}

TEST(TensorSummary, TakesEveryElementType) {
    for (const ElementType type : allElementTypes()) {
        const Tensor zeros(type, {2, 3});
        const Counts counts = summariseTensor(zeros).histogram.counts;
        EXPECT_EQ(std::accumulate(counts.begin(), counts.end(), std::uint64_t{0}), 6U) << toString(type);
        EXPECT_TRUE(same(differenceOf(zeros, zeros), Tensor(kFloat64, {2, 3}))) << toString(type);
    }
    float parts[] = {3, -4};
    EXPECT_EQ(summariseTensor(Tensor::wrap(ElementType::Complex64, {1}, parts)).statistics.maximum, 5);
    EXPECT_EQ(summariseTensor(Tensor::fromStrings({2}, {"a", "abc"})).statistics.mean, 2);
}

TEST(TensorDifference, IsZeroOnlyWhereTheTwoAgree) {
    EXPECT_TRUE(same(differenceOf(f32({5}, {1, NAN, INFINITY, NAN, 1}), f32({5}, {3, NAN, INFINITY, 1, INFINITY})),
                     tensorOf(kFloat64, {5}, {-2, 0, 0, NAN, -INFINITY})));
    EXPECT_EQ(differenceOf(i64({1LL << 60}), i64({(1LL << 60) + 1})).get(0), -1);
    EXPECT_EQ(errorOf([] { differenceOf(iota({2}), iota({3})); }).cause, "it is float32[2], and should be float32[3]");
}

TEST(Slice, StartsOnTheLastLongAxes) {
    const auto axesOf = [](const Shape& shape) {
        const Slice slice = defaultSlice(shape);
        return Shape{slice.gridAxis, slice.rowAxis, slice.columnAxis};
    };
    EXPECT_EQ(axesOf({2, 8, 5, 5}), (Shape{1, 2, 3}));
    EXPECT_EQ(axesOf({64, 32, 1, 1}), (Shape{-1, 0, 1}));
    EXPECT_EQ(axesOf({1, 32, 32, 3}), (Shape{3, 1, 2}));
    EXPECT_EQ(axesOf({}), (Shape{-1, -1, -1}));
}

TEST(Slice, FollowsItsAxesAndIndex) {
    Slice slice = defaultSlice({2, 2, 3});
    slice.assign(&Slice::gridAxis, Slice::kNoAxis);
    slice.assign(&Slice::rowAxis, 2);
    slice.index = {1, 0, 2};
    EXPECT_EQ(slice.position(), 8U);
    EXPECT_EQ(reduceSlice(iota({2, 2, 3}), slice, {.rows = 9, .columns = 9}).values,
              (std::vector<double>{6, 9, 7, 10, 8, 11}));
    EXPECT_EQ(reduceSlice(f32({}, {7}), defaultSlice({}), {}).values, std::vector<double>{7});
    EXPECT_TRUE(reduceSlice(f32({0, 2}, {}), defaultSlice({0, 2}), {}).values.empty());
}

TEST(Slice, ReducingKeepsOutliersAndNans) {
    Tensor tensor = Tensor::filled(ElementType::Float32, {2, 4, 10000}, 1);
    tensor.set(40000 + 4999, -9);
    tensor.set(70000 + 5000, INFINITY);
    tensor.set(70000 + 9000, NAN);
    const ReducedSlice cells = reduceSlice(tensor, defaultSlice(tensor.shape()), {1, 5, 2, 2});
    EXPECT_TRUE(same(f32({4}, cells.values), f32({4}, {-9, 1, 1, NAN})));
    EXPECT_EQ(cells.positions, (std::vector<std::size_t>{44999, 45000, 60000, 79000}));
}

struct FaultyRun : testing::Test {
    SmallModel model;
    Trace trace = compareBackend(model.graph, model.feeds, withFault("element")).trace;
};

TEST_F(FaultyRun, TheReferenceValueGivesTheErrorThatWasJudged) {
    ASSERT_EQ(trace.judgements.size(), 3U);
    for (const Judgement& judgement : trace.judgements) {
        const Tensor actual = findValue(trace, judgement.value)->data.load();
        EXPECT_EQ(relativeDifference(actual, referenceValue(trace, judgement.value)), judgement.localError);
    }
    // The Relu passes the fault on and adds none.
    EXPECT_TRUE(same(referenceValue(trace, model.result(3)), findValue(trace, model.result(3))->data.load()));
}

TEST_F(FaultyRun, TheReferenceValueStartsFurtherBackWhereElementsWereNotKept) {
    const Tensor expected = referenceValue(trace, model.result(2));
    for (ObservedValue& seen : trace.values) {
        if (seen.producer != Producer::Input) seen.data = {};
    }
    EXPECT_TRUE(matches(referenceValue(trace, model.result(3)), expected));  // A sigmoid is positive.
    trace.values.clear();
    EXPECT_TRUE(contains(errorOf([&] { referenceValue(trace, model.result(3)); }).remedy, "--values all"));
}

TEST_F(FaultyRun, TheCatalogueLeadsToTheFault) {
    const GraphTypes types = inferTypes(*model.graph);
    const TensorCatalogue catalogue(*model.graph, types, &trace);
    EXPECT_EQ(catalogue.mostInteresting()->value, model.result(2));
    ASSERT_EQ(catalogue.matching("SIGMOID fault").size(), 1U);
    EXPECT_EQ(catalogue.describe(catalogue.matching("fault").front()), "float32[3, 4] · Sigmoid · fault");

    const TensorCatalogue unrun(*model.graph, types, nullptr);
    EXPECT_EQ(unrun.mostInteresting()->kind, TensorKind::Weight);
    const std::vector<TensorEntry> product = unrun.of(NodeId(0));
    ASSERT_EQ(product.size(), 3U);
    EXPECT_EQ(product[0].kind, TensorKind::Unrecorded);
    EXPECT_EQ(product[2].kind, TensorKind::Weight);
}

}  // namespace
}  // namespace opscope::test
