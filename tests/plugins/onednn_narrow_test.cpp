#include <opscope/tensor/small_float.h>

#include "network.h"

namespace opscope::test {
namespace {

class OneDnnNarrow : public ::testing::TestWithParam<ElementType> {};

TEST_P(OneDnnNarrow, RoundsEveryBitPatternTimesAFactorToNearestEven) {
    const ElementType type = GetParam();
    std::vector<double> numbers;
    std::vector<double> products;
    for (std::uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
        numbers.push_back(decodeSmallFloat(type, static_cast<std::uint16_t>(bits)));
        products.push_back(numbers.back() * 1.5);  // Half of them are ties, and the largest overflow.
    }
    Network net;
    const ValueId y =
        net.op("Mul", {net.input(tensorOf(type, {0x10000}, numbers)), net.weight(tensorOf(type, {}, {1.5}))});
    const Trace trace = net.run();
    EXPECT_TRUE(trace.run->fallbackNodes.empty());
    EXPECT_TRUE(same(findValue(trace, y)->data.load(), tensorOf(type, {0x10000}, products)));
}

TEST_P(OneDnnNarrow, FusesAConvolutionAsInFloat32) {
    const ElementType type = GetParam();
    Network net;
    const ValueId sums = net.op("Conv", {net.input(iota({1, 2, 2, 2}, type)), net.weight(iota({3, 2, 1, 1}, type)),
                                         net.weight(tensorOf(type, {3}, {-5, -20, 1}))});
    const ValueId y = net.op("Relu", {sums});
    EXPECT_EQ(net.kernels(), Lines{"Conv+Relu"});
    EXPECT_TRUE(same(findValue(net.run(), y)->data.load(),
                     tensorOf(type, {1, 3, 2, 2}, {0, 0, 1, 2, 0, 0, 2, 7, 21, 30, 39, 48})));
}

INSTANTIATE_TEST_SUITE_P(Types, OneDnnNarrow, ::testing::Values(ElementType::Float16, ElementType::BFloat16),
                         [](const auto& info) { return std::string(toString(info.param)); });

}  // namespace
}  // namespace opscope::test
