#include "ops/reduce/bound_checks.h"

namespace opscope::test {
namespace {

Tensor signal(const std::vector<double>& values) {
    return f32({1, 1, std::ssize(values)}, values);
}

/// One image under square 3-by-3 kernels with one element of padding, left to right in float32.
std::vector<float> plainConv(const Tensor& x, const Tensor& w, const Tensor& bias, std::int64_t stride) {
    const std::int64_t side = x.shape()[2];
    const std::int64_t inputs = w.shape()[1];
    const std::int64_t outputsPerGroup = w.shape()[0] / (x.shape()[1] / inputs);
    const Shape shape{w.shape()[0], (side - 1) / stride + 1, (side - 1) / stride + 1};
    std::vector<float> y;
    Shape at(3);
    do {
        float sum = bias.as<float>()[at[0]];
        for (std::int64_t k = 0; k < inputs * 9; ++k) {
            const std::int64_t row = at[1] * stride + k / 3 % 3 - 1;
            const std::int64_t column = at[2] * stride + k % 3 - 1;
            if (std::min(row, column) < 0 || std::max(row, column) >= side) continue;
            const std::int64_t channel = at[0] / outputsPerGroup * inputs + k / 9;
            sum += x.as<float>()[(channel * side + row) * side + column] * w.as<float>()[at[0] * inputs * 9 + k];
        }
        y.push_back(sum);
    } while (nextIndex(at, shape));
    return y;
}

TEST(Conv, PadsStridesAndDilates) {
    const auto run = [](const Attributes& attributes) {
        return Op{"Conv", attributes}.run({signal({1, 2, 3, 4}), signal({1, 10})});
    };
    EXPECT_TRUE(same(run({}), signal({21, 32, 43})));
    EXPECT_TRUE(same(run({{"dilations", Ints{2}}}), signal({31, 42})));
    EXPECT_TRUE(same(run({{"pads", Ints{1, 1}}, {"strides", Ints{2}}}), signal({10, 32, 4})));
    EXPECT_TRUE(same(run({{"auto_pad", "SAME_UPPER"}}), signal({21, 32, 43, 4})));
    EXPECT_TRUE(same(run({{"auto_pad", "SAME_LOWER"}}), signal({10, 21, 32, 43})));
}

TEST(Conv, WorksInThreeDimensionsAndPointwise) {
    const Tensor ones = Tensor::filled(ElementType::Float32, {1, 2, 2, 2, 1}, 1);
    EXPECT_TRUE(same(Op{"Conv"}.run({iota({1, 2, 2, 2, 2}), ones}), f32({1, 1, 1, 1, 2}, {56, 64})));
    EXPECT_TRUE(same(Op{"Conv"}.run({iota({2, 2, 2}), f32({1, 2, 1}, {1, 10})}), f32({2, 1, 2}, {20, 31, 64, 75})));
}

TEST(Conv, BoundSeparatesRoundingFromFaultsWhenDenseGroupedOrDepthwise) {
    const Tensor x = randomTensor({1, 32, 15, 15}, 1);
    const Tensor bias = randomTensor({64}, 2);
    for (const std::int64_t groups : {1, 4, 32}) {
        for (const std::int64_t stride : {1, 2}) {
            const Tensor w = randomTensor({64, 32 / groups, 3, 3}, 3);
            const Op op{"Conv", {{"group", groups}, {"pads", Ints{1, 1, 1, 1}}, {"strides", Ints{stride, stride}}}};
            EXPECT_TRUE(separates(op.runBounded({x, w, bias}), plainConv(x, w, bias, stride))) << groups;
        }
    }
}

TEST(Conv, TakesEmptyTensors) {
    EXPECT_EQ(Op{"Conv"}.run({f32({0, 1, 4}, {}), signal({1, 1})}).shape(), (Shape{0, 1, 3}));
    EXPECT_TRUE(same(Op{"Conv"}.run({f32({1, 0, 2}, {}), f32({1, 0, 1}, {}), f32({1}, {7})}), signal({7, 7})));
}

TEST(Conv, InfersSymbolicSizes) {
    const Op op{"Conv", {{"pads", Ints{1, 1, 1, 1}}}};
    EXPECT_EQ(op.infer({typed("batch,3,h,w"), typed("8,3,3,3")}), "float32[batch, 8, h, w]");
}

TEST(Conv, RejectsBadNodes) {
    const std::vector<Fact> operands{typed("1,4,5"), typed("6,4,3")};
    EXPECT_TRUE(contains(rejection({"Conv"}, {typed("1,3,5"), typed("6,4,3")}), "channel counts"));
    EXPECT_TRUE(contains(rejection({"Conv", {{"group", 0}}}, operands), "0 groups"));
    EXPECT_EQ(rejection({"Conv", {{"strides", Ints{0}}}}, operands), "strides is [0]");
    EXPECT_TRUE(contains(rejection({"Conv", {{"pads", Ints{1}}}}, operands), "need 2 numbers"));
    EXPECT_TRUE(contains(rejection({"Conv", {{"dilations", Ints{3}}}}, operands), "window spans 7"));
    EXPECT_TRUE(contains(rejection({"Conv", {{"auto_pad", "SAME"}}}, operands), "'SAME'"));
}

TEST(ConvTranspose, SpreadsEachElementAndTrimsTheResult) {
    const auto run = [](Attributes attributes) {
        attributes.set("strides", Ints{2});
        return Op{"ConvTranspose", attributes}.run({signal({1, 2}), signal({1, 10, 100})});
    };
    EXPECT_TRUE(same(run({}), signal({1, 10, 102, 20, 200})));
    EXPECT_TRUE(same(run({{"pads", Ints{1, 0}}, {"output_padding", Ints{1}}}), signal({10, 102, 20, 200, 0})));
    EXPECT_TRUE(same(run({{"auto_pad", "SAME_UPPER"}}), signal({1, 10, 102, 20})));
    EXPECT_TRUE(same(run({{"output_shape", Ints{4}}}), signal({10, 102, 20, 200})));
    EXPECT_TRUE(same(run({{"output_shape", Ints{6}}}), signal({1, 10, 102, 20, 200, 0})));
}

TEST(ConvTranspose, SamePaddingCentresAKernelShorterThanTheStride) {
    const Op op{"ConvTranspose", {{"strides", Ints{3}}, {"auto_pad", "SAME_UPPER"}}};
    EXPECT_TRUE(same(op.run({signal({1, 2}), signal({10})}), signal({0, 10, 0, 0, 20, 0})));
}

TEST(ConvTranspose, KeepsGroupsApartAndBoundsItsSums) {
    const Op op{"ConvTranspose", {{"group", 2}}};
    const Datum y = op.runBounded({f32({1, 4, 1}, {1, 2, 3, 4}), iota({4, 2, 1}), f32({4}, {0, 0, 0, 100})});
    EXPECT_TRUE(separates(y, {4, 7, 36, 143}));
    EXPECT_EQ(op.infer({typed("n,4,t"), typed("4,3,1")}), "float32[n, 6, t]");
}

}  // namespace
}  // namespace opscope::test
