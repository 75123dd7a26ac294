#include <cmath>

#include <opscope/tensor/lazy_tensor.h>
#include <opscope/tensor/small_float.h>
#include <opscope/tensor/statistics.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

using enum ElementType;

TEST(SmallFloat, RangesAreThoseOfTheSpecifications) {
    EXPECT_EQ(highestValue(Float16), 65504);
    EXPECT_EQ(highestValue(BFloat16), 0x1.FEp127);
    EXPECT_EQ(highestValue(Float8E4M3FN), 448);
    EXPECT_EQ(highestValue(Float8E4M3FNUZ), 240);
    EXPECT_EQ(highestValue(Float8E5M2), 57344);
    EXPECT_EQ(highestValue(Float8E5M2FNUZ), 57344);
    EXPECT_EQ(highestValue(Float8E8M0), 0x1p127);
    EXPECT_EQ(highestValue(Float4E2M1), 6);
    EXPECT_EQ(highestValue(Float6E2M3), 7.5);
    EXPECT_EQ(highestValue(Float6E3M2), 28);
    EXPECT_EQ(decodeSmallFloat(Float16, 1), 0x1p-24);
    EXPECT_EQ(decodeSmallFloat(Float8E4M3FN, 1), 0x1p-9);
}

TEST(SmallFloat, EveryPatternSurvivesARoundTripAndTiesGoToEven) {
    for (const ElementType type : allElementTypes()) {
        if (!isFloat(type) || bitWidth(type) > 16) continue;
        for (unsigned bits = 0; bits < 1U << bitWidth(type); ++bits) {
            const double value = decodeSmallFloat(type, bits);
            if (std::isnan(value)) continue;
            ASSERT_EQ(encodeSmallFloat(type, value), bits) << toString(type);
            const double next = decodeSmallFloat(type, bits + 1);
            if (type == Float8E8M0 || !(value >= 0 && next > value && std::isfinite(next))) continue;
            ASSERT_EQ(encodeSmallFloat(type, (value + next) / 2), bits + bits % 2) << toString(type);
        }
    }
}

TEST(SmallFloat, OverflowsAsTheTypeAllows) {
    EXPECT_EQ(roundToType(Float16, 65519.9), 65504);
    EXPECT_EQ(roundToType(Float16, 65520), INFINITY);
    EXPECT_TRUE(std::isnan(roundToType(Float8E4M3FN, 465)));
    EXPECT_EQ(roundToType(Float8E4M3FN, -INFINITY, Overflow::Saturate), -448);
    EXPECT_EQ(roundToType(Float4E2M1, 100), 6);
    EXPECT_EQ(encodeSmallFloat(Float8E4M3FNUZ, -0.0), 0);
}

TEST(SmallFloat, RoundsOnceFromDouble) {
    // Through float32 this would first become the tie, and then round down to 1.
    EXPECT_EQ(roundToType(Float16, 1 + 0x1p-11 + 0x1p-40), 1 + 0x1p-10);
}

TEST(Tensor, IntegersSaturateFromFloatsAndWrapFromIntegers) {
    EXPECT_EQ(tensorOf(Int4, {4}, {-9, -1.9, 7.9, NAN}).toInts(), (Shape{-8, -1, 7, 0}));
    EXPECT_EQ(i64({8, 17, -9}).converted(Int4).toInts(), (Shape{-8, 1, 7}));
    EXPECT_EQ(i64({-1}).converted(UInt2).toInts(), Shape{3});
    EXPECT_EQ(f32({2}, {1e30, -1e30}).converted(Int64).toInts(), (Shape{INT64_MAX, INT64_MIN}));
    EXPECT_EQ(i64({0, 256}).converted(Bool).toInts(), (Shape{0, 1}));
}

TEST(Tensor, RefusesAbsurdShapesBeforeAllocating) {
    EXPECT_TRUE(contains(errorOf([] { Tensor(Float32, {1LL << 40, 1LL << 40}); }).cause, "limit"));
    EXPECT_TRUE(contains(errorOf([] { Tensor(Float32, {1LL << 39}); }).cause, "limit"));
    EXPECT_TRUE(contains(errorOf([] { Tensor(Float32, {-1}); }).cause, "negative"));
}

TEST(Tensor, PrintsTheShortestFaithfulText) {
    EXPECT_EQ(previewElements(tensorOf(Float16, {3}, {0.1, 1000.5, 2})), "[0.1, 1000.5, 2]");
    EXPECT_EQ(previewElements(iota({5}), 2), "[0, 1, ...]");
    EXPECT_EQ(previewElements(f32({2}, {-std::nan(""), -0.0})), "[nan, -0]");
}

TEST(Tensor, HashTellsShapesApart) {
    EXPECT_EQ(contentHash(iota({2, 3})), LazyTensor(iota({2, 3})).hash());
    EXPECT_NE(contentHash(iota({2, 3})), contentHash(iota({3, 2})));
}

TEST(Statistics, LeaveOutAndCountWhatIsNotFinite) {
    const Statistics statistics = computeStatistics(f32({6}, {0, 2, NAN, 4, -INFINITY, 2}));
    EXPECT_EQ(statistics.mean, 2);
    EXPECT_DOUBLE_EQ(statistics.deviation, std::sqrt(2.0));
    EXPECT_EQ(statistics.maximum, 4);
    EXPECT_EQ(statistics.zeros + statistics.nans + statistics.negativeInfinities, 3U);
}

}  // namespace
}  // namespace opscope::test
