#include "ops/reduce/bound_checks.h"

namespace opscope::test {
namespace {

/// Samples the row 10, 20, 40 at these pixel coordinates.
Datum sampleRow(const char* mode, const char* padding, std::vector<double> places) {
    for (double& place : places) place -= 1;
    const Op op{"GridSample", {{"mode", mode}, {"padding_mode", padding}, {"align_corners", 1}}};
    return op.runBounded({f32({1, 1, 3}, {10, 20, 40}), f32({1, std::ssize(places), 1}, places)});
}

TEST(GridSample, PadsInEachMode) {
    EXPECT_TRUE(separates(sampleRow("linear", "zeros", {-0.5, 1.25, 1e30}), {5, 25, 0}));
    EXPECT_TRUE(separates(sampleRow("linear", "border", {-0.5, 1e30}), {10, 40}));
    EXPECT_TRUE(separates(sampleRow("linear", "reflection", {-0.5, 2.5, 5}), {15, 30, 20}));
    // Half way, the cubic weights are -3/32, 19/32, 19/32 and -3/32.
    EXPECT_TRUE(separates(sampleRow("cubic", "border", {0.5}), {13.125}));
    EXPECT_TRUE(std::isnan(sampleRow("linear", "border", {NAN}).tensor.get(0)));
}

TEST(GridSample, NearestRoundsToEvenAndAdmitsEitherSideOfATie) {
    const Datum y = sampleRow("nearest", "zeros", {0.5, 1.5, 1.25});
    EXPECT_TRUE(same(y.tensor, f32({1, 1, 3}, {10, 40, 20})));
    EXPECT_EQ(y.bound.toDoubles(), (std::vector<double>{10, 20, 0}));
    const Tensor words = Op{"GridSample", {{"mode", "nearest"}}}.run(
        {Tensor::fromStrings({1, 1, 2}, {"a", "b"}), f32({1, 2, 1}, {0.5, 9})});
    EXPECT_EQ(words.strings()[0], "b");
    EXPECT_EQ(words.strings()[1], "");
}

TEST(GridSample, ReproducesAnImageFromTheIdentityAffineGrid) {
    const Tensor x = randomTensor({1, 2, 3, 5}, 1);
    for (const int aligned : {0, 1}) {
        const Tensor grid =
            Op{"AffineGrid", {{"align_corners", aligned}}}.run({f32({1, 2, 3}, {1, 0, 0, 0, 1, 0}), i64(x.shape())});
        EXPECT_TRUE(same(Op{"GridSample", {{"align_corners", aligned}}, 16}.run({x, grid}), x, 1e-6));
    }
    EXPECT_EQ(Op{"GridSample"}.infer({typed("n,3,8,8,8"), typed("n,d,h,w,3")}), "float32[n, 3, d, h, w]");
    EXPECT_TRUE(contains(rejection({"GridSample"}, {typed("1,3,8,8"), typed("1,2,2,3")}), "grid's last size"));
}

TEST(AffineGrid, ListsTheLastAxisFirst) {
    const Datum grid = Op{"AffineGrid"}.runBounded({f32({1, 2, 3}, {2, 0, 1, 0, 1, 3}), i64({1, 1, 1, 2})});
    EXPECT_TRUE(separates(grid, {0, 3, 2, 3}));
    EXPECT_EQ(Op{"AffineGrid"}.infer({typed("n,3,4"), sizes("n,c,d,h,w")}), "float32[n, d, h, w, 3]");
}

TEST(AffineGrid, AdmitsAnyPlaceForALoneAlignedPixel) {
    const Op op{"AffineGrid", {{"align_corners", 1}}};
    const Datum grid = op.runBounded({f32({1, 2, 3}, {1, 0, 0, 0, 1, 0}), i64({1, 1, 1, 2})});
    EXPECT_TRUE(same(grid.tensor, f32({1, 1, 2, 2}, {-1, 0, 1, 0})));
    EXPECT_TRUE(admits(grid, {-1, -1, 1, -1}));
    EXPECT_FALSE(admits(grid, {-0.999F, 0, 1, 0}));
}

TEST(RoiAlign, ShiftsByHalfAPixelFromVersion16) {
    const std::vector<Datum> operands{iota({1, 1, 4, 4}), f32({1, 4}, {1, 1, 3, 2}), i64({0})};
    EXPECT_TRUE(separates(Op{"RoiAlign", {}, 10}.runBounded(operands), {8}));
    EXPECT_TRUE(separates(Op{"RoiAlign", {}, 16}.runBounded(operands), {5.5}));
    // One sample, half way between 5 and 6.
    EXPECT_TRUE(separates(Op{"RoiAlign", {{"mode", "max"}, {"sampling_ratio", 1}}}.runBounded(operands), {3}));
}

TEST(RoiAlign, RefusesAMissingImageAndAnEndlessRegion) {
    const auto cause = [](double corner, std::int64_t image) {
        return errorOf(
                   [&] { Op{"RoiAlign"}.run({iota({1, 1, 2, 2}), f32({1, 4}, {0, 0, corner, corner}), i64({image})}); })
            .cause;
    };
    EXPECT_EQ(cause(1, 1), "region 0 is in image 1, but the batch size is 1");
    EXPECT_TRUE(contains(cause(1e20, 0), "over the limit"));
}

TEST(MaxRoiPool, IncludesBothCornersAndGivesZeroOutside) {
    const Op op{"MaxRoiPool", {{"pooled_shape", Ints{1, 2}}, {"spatial_scale", 0.5}}};
    EXPECT_TRUE(same(op.run({iota({1, 1, 4, 4}), f32({2, 5}, {0, 0, 0, 4, 2, 0, 20, 20, 30, 30})}),
                     f32({2, 1, 1, 2}, {5, 6, 0, 0})));
}

TEST(NonMaxSuppression, KeepsAnOverlapEqualToTheThreshold) {
    const auto kept = [](double overlap) {
        const Tensor boxes = f32({1, 3, 4}, {0, 0, 2, 2, 3, 3, 1, 1, 9, 9, 10, 10});  // The first two overlap by 1/7.
        return Op{"NonMaxSuppression"}.run(
            {boxes, f32({1, 1, 3}, {0.5, 0.75, 0.125}), i64({5}), f32({}, {overlap}), f32({}, {0.25})});
    };
    EXPECT_TRUE(same(kept(1.0 / 7), i64({2, 3}, {0, 0, 1, 0, 0, 0})));
    EXPECT_TRUE(same(kept(0.14), i64({1, 3}, {0, 0, 1})));
    EXPECT_EQ(Op{"NonMaxSuppression"}.infer({typed("1,n,4"), typed("1,2,n")}), "int64[0, 3]");
}

TEST(MaxUnpool, PutsMaximaBackWhereMaxPoolFoundThem) {
    const Attributes window{{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}};
    const std::vector<Datum> pooled = Op{"MaxPool", window, kLatestOpset, 2}.runAll({iota({1, 1, 3, 3})});
    const Op op{"MaxUnpool", window};
    EXPECT_TRUE(
        same(op.run({pooled[0], pooled[1], i64({1, 1, 3, 3})}), f32({1, 1, 3, 3}, {0, 0, 0, 0, 4, 0, 0, 0, 0})));
    EXPECT_EQ(errorOf([&] { op.run(pooled); }).cause, "index 4 lies outside a result of shape [1, 1, 2, 2]");
}

TEST(Col2Im, SumsOverlapsAndDropsPadding) {
    const Op op{"Col2Im", {{"pads", Ints{0, 1, 0, 0}}}};
    EXPECT_TRUE(
        separates(op.runBounded({f32({1, 2, 3}, {1, 2, 3, 10, 20, 30}), i64({1, 3}), i64({1, 2})}), {12, 23, 30}));
    const std::int64_t large = std::int64_t{1} << 60;
    EXPECT_EQ(op.run({i64({1, 2, 2}, {0, 1, large, 0}), i64({1, 2}), i64({1, 2})}).getInt(0), large + 1);
    EXPECT_TRUE(contains(rejection(op, {typed("1,2,4"), sizes("1,3"), sizes("1,2")}), "differ: 4 and 3"));
}

TEST(DeformConv, IsConvWithoutOffsets) {
    const Attributes window{{"group", 2}, {"pads", Ints{1, 0, 1, 0, 1, 0}}, {"strides", Ints{1, 2, 1}}};
    const Tensor x = randomTensor({2, 4, 3, 4, 3}, 1);
    const Tensor w = randomTensor({6, 2, 2, 2, 2}, 2);
    const Tensor bias = randomTensor({6}, 3);
    const Tensor offsets(ElementType::Float32, {2, 24, 3, 2, 3});
    EXPECT_TRUE(same(Op{"DeformConv", window}.run({x, w, offsets, bias}), Op{"Conv", window}.run({x, w, bias}), 1e-6));
}

TEST(DeformConv, MovesAndMasksEachTap) {
    const Datum y =
        Op{"DeformConv"}.runBounded({f32({1, 1, 1, 2}, {4, 8}), f32({1, 1, 1, 1}, {3}),
                                     f32({1, 2, 1, 2}, {0, 0.5, 0.25, 0}), Tensor(), f32({1, 1, 1, 2}, {1, 0.5})});
    EXPECT_TRUE(separates(y, {15, 6}));
    EXPECT_TRUE(contains(rejection({"DeformConv"}, {typed("1,1,3,3"), typed("1,1,2,2"), typed("1,4,2,2")}), "4 and 8"));
}

}  // namespace
}  // namespace opscope::test
