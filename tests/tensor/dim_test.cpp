#include <gtest/gtest.h>

#include <opscope/tensor/type.h>

namespace opscope {
namespace {

const Dim kBatch = Dim::symbol("batch");
const Dim kLength = Dim::symbol("n");

TEST(Dim, EqualPolynomialsAreWrittenAlike) {
    EXPECT_EQ(toString(4 * kBatch * 3), "batch*12");
    EXPECT_EQ((kBatch + 1) * (kBatch - 1), kBatch * kBatch - 1);
    EXPECT_TRUE((kBatch + kLength - kBatch - kLength).is(0));
}

TEST(Dim, DivisionCancelsWhereItCan) {
    EXPECT_EQ(floorDiv(kBatch * kLength * 64, kBatch * 16), kLength * 4);
    EXPECT_EQ(floorDiv(kBatch * (kLength + 3) * 8, (kLength + 3) * 2), kBatch * 4);
    EXPECT_EQ(floorDiv(kLength * 2 + 3, 2), kLength + 1);
    EXPECT_TRUE(floorDiv(-7, 2).is(-4));
    EXPECT_TRUE(floorDiv(kBatch, 0).isUnknown());
}

TEST(Dim, StridedLayersAgreeWithIntegerArithmetic) {
    Dim size = kLength;
    for (int layer = 0; layer < 4; ++layer) size = floorDiv(size + 2 - 3, 2) + 1;
    for (std::int64_t n = 1; n < 70; ++n) {
        std::int64_t expected = n;
        for (int layer = 0; layer < 4; ++layer) expected = (expected - 1) / 2 + 1;
        EXPECT_EQ(size.substitute([&](const std::string&) { return std::optional<Dim>(n); }).value(), expected);
    }
    EXPECT_EQ(size.symbols(), std::vector<std::string>{"n"});
}

TEST(Dim, ParsesWhatItPrints) {
    for (const Dim& dim : {kBatch * 12 - kLength + 5, floorDiv(kLength + 1, 2) * kBatch, 3 - floorDiv(kLength, 2),
                           minDim(kLength, 512)}) {
        EXPECT_EQ(Dim::parse(toString(dim)), dim) << toString(dim);
    }
    EXPECT_EQ(Dim::parse("n + batch"), kBatch + kLength);
    EXPECT_EQ(Dim::parse("batch size").asSymbol(), "batch size");
}

TEST(Dim, OverflowGivesUnknown) {
    EXPECT_TRUE((Dim(INT64_MAX) + 1).isUnknown());
    EXPECT_TRUE((kBatch * INT64_MAX * 2).isUnknown());
}

TEST(Type, OnlyProvableDifferencesContradict) {
    const auto vector = [](const Dim& size) { return Type::tensor(ElementType::Float32, {size}); };
    EXPECT_FALSE(contradicts(vector(kBatch), vector(3)));
    EXPECT_TRUE(contradicts(vector(kBatch), vector(kBatch + 1)));
    EXPECT_EQ(toString(generalise(vector(2), vector(3))), "float32[?]");
    EXPECT_EQ(toString(refine(Type::sequence(vector({})), Type::sequence(vector(3)))), "sequence<float32[3]>");
}

}  // namespace
}  // namespace opscope
