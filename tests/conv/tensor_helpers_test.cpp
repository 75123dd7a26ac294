#include <gtest/gtest.h>

#include <opscope/conv/tensor_helpers.h>
#include <opscope/ir/provenance.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

TEST(TensorHelpers, TheFlattenedAxisIsTheMajorPartWhereverItSits) {
    EXPECT_EQ(conv::flattenDims(Shape{2, 3, 4}, 2, 0), (Shape{8, 3, 1}));
    EXPECT_TRUE(same(conv::flattenDims(iota({2, 3}), 0, 1), iota({1, 6})));
    EXPECT_TRUE(same(conv::flattenDims(iota({2, 3}), 1, 0), f32({6, 1}, {0, 3, 1, 4, 2, 5})));
    EXPECT_TRUE(same(conv::flattenDims(iota({2, 2, 2}), 0, 2), f32({1, 2, 4}, {0, 1, 4, 5, 2, 3, 6, 7})));
}

TEST(TensorHelpers, UnflatteningUndoesFlatteningForEveryPairOfAxes) {
    const Tensor tensor = iota({2, 3, 4, 5}, ElementType::Int16);
    for (std::size_t from = 0; from < 4; ++from) {
        for (std::size_t to = 0; to < 4; ++to) {
            if (from == to) continue;
            const Tensor flat = conv::flattenDims(tensor, from, to);
            EXPECT_TRUE(same(conv::unflattenDims(flat, from, to, tensor.shape()[from]), tensor));
        }
    }
}

TEST(TensorHelpers, DoFlattenKeepsRowMajorOrderAndUpdatesTheSizes) {
    Shape field{3, 4};
    std::int64_t batch = 2;
    EXPECT_TRUE(same(conv::doFlatten({0, 1, 2}, iota({2, 2, 3, 4, 2}), field, batch), iota({2, 1, 1, 24, 2})));
    EXPECT_EQ(field, (Shape{1, 24}));
    EXPECT_EQ(batch, 1);
}

TEST(TensorHelpers, DilationInsertsZeros) {
    const Tensor tensor = f32({2, 2}, {1, 2, 3, 4});
    EXPECT_TRUE(same(conv::dilate(tensor, 3, 1), f32({2, 4}, {1, 0, 0, 2, 3, 0, 0, 4})));
    EXPECT_TRUE(same(conv::dilate(tensor, 2, 0), f32({3, 2}, {1, 2, 0, 0, 3, 4})));
    EXPECT_EQ(conv::dilate(iota({0, 2}), 3, 0).shape(), (Shape{0, 2}));
    EXPECT_EQ(conv::dilate(iota({0, 2}), 3, 1).shape(), (Shape{0, 4}));
}

TEST(TensorHelpers, TheNearestNeighbourOfATieIsTheUpperOne) {
    EXPECT_TRUE(same(conv::dilateWithNearestNeighbour(iota({3}), 2, 0), f32({5}, {0, 1, 1, 2, 2})));
    EXPECT_TRUE(same(conv::dilateWithNearestNeighbour(iota({3}), 3, 0), f32({7}, {0, 0, 1, 1, 1, 2, 2})));
}

TEST(TensorHelpers, APlanGroupsTheInputChannels) {
    EXPECT_EQ(conv::determinePreprocessedGroupingFromPlan({.dims = {{}, {}}}, {.inChanGrainSize = 16}),
              (conv::AxisGrouping{4, 16}));
}

TEST(TensorHelpers, EachCallAddsOneRecordUnderItsParent) {
    Provenance provenance;
    const conv::RecordUnder under{&provenance, provenance.add({.scope = provenance.childScope(0, "stem")})};
    Shape field{3};
    std::int64_t batch = 2;
    conv::flattenDims(iota({2, 3}), 1, 0, under);
    conv::unflattenDims(iota({6, 1}), 1, 0, 3, under);
    conv::doFlatten({0, 1}, iota({1, 2, 3, 1}), field, batch, under);
    conv::dilate(iota({2}), 2, 0, under);
    conv::dilateWithNearestNeighbour(Shape{2}, 2, 0, under);
    conv::determinePreprocessedGroupingFromPlan({}, {}, under);
    errorOf([&] { conv::dilate(Shape{2}, 0, 0, under); });

    Strings calls;
    for (DebugId id = under.parent + 1; id <= provenance.recordCount(); ++id) {
        calls.push_back(provenance.text(provenance.record(id).api));
        EXPECT_EQ(provenance.scopePath(provenance.origin(id).scope), "stem");
    }
    ASSERT_EQ(calls, (Strings{"flattenDims", "unflattenDims", "doFlatten", "dilate", "dilateWithNearestNeighbour",
                              "determinePreprocessedGroupingFromPlan"}));
    EXPECT_EQ(provenance.record(under.parent + 1).values.find("result")->asInts(), (Ints{6, 1}));
}

TEST(TensorHelpers, RefuseWhatDoesNotFit) {
    const Shape shape{1, 6};
    EXPECT_EQ(errorOf([&] { conv::flattenDims(shape, 2, 0); }).cause, "axis 2 does not exist in shape [1, 6]");
    EXPECT_EQ(errorOf([&] { conv::flattenDims(shape, 1, 1); }).cause, "axis 1 is both the source and the target");
    EXPECT_EQ(errorOf([&] { conv::unflattenDims(shape, 0, 1, 4); }).cause, "4 does not divide axis 1 of shape [1, 6]");
    EXPECT_TRUE(contains(errorOf([&] { conv::unflattenDims(shape, 1, 0, 1); }).cause, "must have size 1"));
    EXPECT_TRUE(contains(errorOf([&] { conv::dilate(shape, INT64_MAX, 1); }).cause, "limit"));
    Shape field{3};
    std::int64_t batch = 2;
    EXPECT_EQ(errorOf([&] { conv::doFlatten({1, 0}, field, batch); }).cause, "cannot flatten dimensions [1, 0]");
    EXPECT_TRUE(contains(errorOf([&] { conv::doFlatten({0, 1}, iota({2, 3}), field, batch); }).cause, "a batch of 2"));
}

}  // namespace
}  // namespace opscope::test
