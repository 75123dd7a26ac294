#include <gtest/gtest.h>

#include <opscope/base/error.h>
#include <opscope/tensor/memory_format.h>

namespace opscope {
namespace {

void expectPlace(const StoredLayout& layout, const Shape& stored, const Shape& index, std::size_t offset) {
    EXPECT_EQ(layout.stored(), stored);
    EXPECT_EQ(layout.offsetOf(index), offset);
}

TEST(StoredLayout, GivesTheWorkedOffsets) {
    expectPlace({MemoryFormat::NC1HWC0, {2, 20, 3, 3}}, {2, 2, 3, 3, 16}, {1, 17, 2, 1}, 545);
    expectPlace({MemoryFormat::FractalZ, {20, 18, 3, 3}}, {18, 2, 16, 16}, {17, 16, 1, 2}, 7440);
    expectPlace({MemoryFormat::FractalNZ, {20, 40}}, {3, 2, 16, 16}, {17, 35}, 1299);
    expectPlace({MemoryFormat::FractalNZ, {40}}, {3, 1, 16, 16}, {35}, 2 * 256 + 3);
    expectPlace({MemoryFormat::NHWC, {2, 3, 4, 5}}, {2, 4, 5, 3}, {1, 2, 0, 1}, 60 + 3 + 2);
    expectPlace({MemoryFormat::HWCN, {2, 3, 4, 5}}, {4, 5, 3, 2}, {1, 2, 0, 1}, 6 + 4 + 1);
    expectPlace({MemoryFormat::NC1HWC0, {1, 40, 1, 2}, 32}, {1, 2, 1, 2, 32}, {0, 33, 0, 1}, 64 + 32 + 1);
}

TEST(StoredLayout, PacksGroupsOnTheDiagonal) {
    // Four groups fill a pack. Channel 41 is number 1 of group 5, so it lies in pack 1, at row 8 + 1 and column 4 + 2.
    expectPlace({MemoryFormat::FractalZ, {48, 4, 1, 1}, 16, 6}, {2, 2, 16, 16}, {41, 2, 0, 0}, 512 + 9 * 16 + 6);
}

TEST(StoredLayout, KeepsEveryElementAndPadsWithZeros) {
    for (const MemoryFormat format : {MemoryFormat::ND, MemoryFormat::NHWC, MemoryFormat::HWCN, MemoryFormat::NC1HWC0,
                                      MemoryFormat::FractalZ, MemoryFormat::FractalNZ}) {
        const StoredLayout layout(format, {18, 5, 2, 7}, 4, format == MemoryFormat::FractalZ ? 3 : 1);
        Tensor logical(ElementType::Int16, layout.logical());
        for (std::size_t i = 0; i < logical.size(); ++i) logical.set(i, static_cast<double>(i + 1));
        const Tensor stored = layout.pack(logical);
        std::size_t filled = 0;
        for (const double element : stored.toDoubles()) filled += element != 0 ? 1 : 0;
        EXPECT_EQ(filled, logical.size());
        EXPECT_EQ(layout.unpack(stored).toInts(), logical.toInts());
        EXPECT_TRUE(layout.dirtyPadding(stored).empty());
    }
}

TEST(StoredLayout, RefusesWhatTheFormatCannotHold) {
    EXPECT_THROW(StoredLayout(MemoryFormat::NC1HWC0, {2, 3}), Error);
    EXPECT_THROW(StoredLayout(MemoryFormat::FractalNZ, {}), Error);
    EXPECT_THROW(StoredLayout(MemoryFormat::NC1HWC0, {1, 1, 1, 1}, 0), Error);
    EXPECT_THROW(StoredLayout(MemoryFormat::FractalZ, {8, 1, 1, 1}, 16, 3), Error);
    EXPECT_THROW(StoredLayout(MemoryFormat::NC1HWC0, {0, INT64_MAX, 1, 1}), Error);
}

}  // namespace
}  // namespace opscope
