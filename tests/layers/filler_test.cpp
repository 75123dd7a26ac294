#include <algorithm>
#include <cmath>
#include <set>

#include <opscope/builder/graph_builder.h>
#include <opscope/eval/inference.h>
#include <opscope/eval/interpreter.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

using enum ElementType;

Tensor fill(const Filler& filler, const Shape& shape, ElementType type = Float32, std::uint64_t seed = 1) {
    return generatedTensor(filler, type, shape, seed).load();
}

/// Over 80,000 draws, the mean's standard error is 0.0035 deviations, and the deviation's at most 0.0025.
void expectMoments(const Filler& filler, double mean, double deviation) {
    const std::vector<double> values = fill(filler, {400, 50, 2, 2}).toDoubles();
    double sum = 0;
    double squares = 0;
    for (const double value : values) {
        sum += value - mean;
        squares += (value - mean) * (value - mean);
    }
    EXPECT_NEAR(sum / 80000, 0, 0.015 * deviation) << filler.type;
    EXPECT_NEAR(std::sqrt(squares / 80000), deviation, 0.015 * deviation) << filler.type;
}

TEST(Filler, DrawsFromTheDistributionOfItsTypeInAnyCase) {
    expectMoments({.type = "uniform", .min = 2, .max = 8}, 5, std::sqrt(3.0));
    expectMoments({.type = "rand", .max = 9}, 0.5, std::sqrt(1.0 / 12));
    expectMoments({.type = "RANDOM01"}, 0.5, std::sqrt(1.0 / 12));
    expectMoments({.type = "Gaussian", .mean = 3, .deviation = 2}, 3, 2);
    expectMoments({.type = "CAFFE", .mean = 3, .deviation = 2}, 0, 2);
    expectMoments({.type = "XAVIER"}, 0, std::sqrt(1.0 / 200));
    expectMoments({.type = "xavier", .varianceNorm = "AVERAGE"}, 0, std::sqrt(1.0 / 900));
    expectMoments({.type = "msra", .varianceNorm = "FAN_OUT"}, 0, std::sqrt(2.0 / 1600));
    expectMoments({.type = "msra", .varianceNorm = "FAN_OUT", .group = 4}, 0, std::sqrt(2.0 / 400));
}

TEST(Filler, SparseKeepsThatManyOfEachColumn) {
    const std::vector<double> values = fill({.type = "gaussian", .sparse = 10}, {100, 400}).toDoubles();
    EXPECT_NEAR(static_cast<double>(std::count(values.begin(), values.end(), 0.0)), 36000, 300);
}

TEST(Filler, UnitBallRowsSumToOneAndBilinearIsATent) {
    const Tensor rows = fill({.type = "positive_unitball"}, {2, 3});
    EXPECT_NEAR(rows.get(3) + rows.get(4) + rows.get(5), 1, 1e-6);
    EXPECT_TRUE(same(fill({.type = "bilinear"}, {1, 1, 3, 3}),
                     f32({1, 1, 3, 3}, {0.25, 0.5, 0.25, 0.5, 1, 0.5, 0.25, 0.5, 0.25})));
    EXPECT_EQ(fill({.type = "bilinear"}, {2, 1, 4, 4}).get(17), 0.25 * 0.75);
}

TEST(Filler, TheSeedAloneDecidesTheElements) {
    const Filler filler{.type = "gaussian"};
    EXPECT_TRUE(same(fill(filler, {9000}), fill(filler, {9000})));
    EXPECT_FALSE(same(fill(filler, {9000}), fill(filler, {9000}, Float32, 2)));
    EXPECT_TRUE(same(fill(filler, {99}, BFloat16), fill(filler, {99}, Float64).converted(BFloat16)));
}

TEST(Filler, UniformIntegersIncludeBothEnds) {
    const Ints values = fill({.type = "uniform", .min = -1, .max = 2}, {200}, Int8).toInts();
    EXPECT_EQ(std::set(values.begin(), values.end()), (std::set<std::int64_t>{-1, 0, 1, 2}));
}

TEST(Filler, BadOnesAreRefusedBeforeLoading) {
    const auto why = [](const Filler& filler) {
        return errorOf([&] { generatedTensor(filler, Float32, {2}, 0); }).cause;
    };
    EXPECT_FALSE(isKnownFiller("he"));
    EXPECT_TRUE(isKnownFiller("Msra"));
    EXPECT_EQ(why({.type = "he"}), "there is no filler 'he'");
    EXPECT_TRUE(contains(why({.type = "uniform", .min = 2}), "min and max"));
    EXPECT_TRUE(contains(why({.type = "bilinear"}), "shape [2]"));
}

TEST(DummyData, FollowsGxmsShapeRules) {
    EXPECT_EQ(dummyDataShape({7}).data, (Shape{7, 1, 1, 1}));
    EXPECT_EQ(dummyDataShape({7, 3}).data, (Shape{7, 3, 1, 1}));
    EXPECT_EQ(dummyDataShape({7, 4}).data, (Shape{4, 1, 1, 1}));
    EXPECT_EQ(dummyDataShape({7, 4}).samples, 7);
    EXPECT_EQ(dummyDataShape({7, 4, 5, 6}).data, (Shape{7, 4, 5, 6}));
    EXPECT_EQ(dummyDataShape({7, 4, 5, 6}).samples, 0);
    for (const Ints& dims : {Ints{}, Ints{1, 2, 3}, Ints(6, 1), Ints{0, 4}})
        EXPECT_TRUE(contains(errorOf([&] { dummyDataShape(dims); }).cause, toString(dims)));
}

TEST(DummyData, RunsFromTheBuilderWithNoFeeds) {
    for (const ElementType type : {Float32, BFloat16, Int16}) {
        GraphBuilder b;
        const DummyBatch batch =
            b.dummyData({.dims = {205, 50, 1, 2, 2}, .filler = {.value = 3}, .type = type, .padH = 1, .padW = 2});
        EXPECT_EQ(batch.batchesPerEpoch, 4);
        b.output(batch.data);
        b.output(batch.label);
        EXPECT_FALSE(inferTypes(*b.graph()).facts[batch.data.index()].constant);
        const std::vector<Datum> tops = evaluateGraph(*b.graph(), {});
        EXPECT_TRUE(same(tops[0].tensor, Tensor::filled(type, {50, 1, 2, 2}, 3)));
        EXPECT_EQ(describe(tops[1].tensor), "int32[50]");
        const Ints labels = tops[1].tensor.toInts();
        const auto [least, most] = std::minmax_element(labels.begin(), labels.end());
        EXPECT_TRUE(*least >= 0 && *least < 500 && *most > 500 && *most <= 999);
    }
}

TEST(DummyData, ABadCallNamesItsLine) {
    GraphBuilder b;
    EXPECT_TRUE(contains(errorOf([&] { b.dummyData({.dims = {1, 2, 3}}); }).place, "filler_test.cpp"));
    EXPECT_EQ(errorOf([&] { b.dummyData({.dims = {1}, .padH = -1}); }).cause, "the padding is [-1, 0]");
}

}  // namespace
}  // namespace opscope::test
