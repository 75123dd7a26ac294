#include "ops/reduce/bound_checks.h"

namespace opscope::test {
namespace {

Tensor row(const std::vector<double>& values) {
    return f32({1, 1, std::ssize(values)}, values);
}

TEST(MaxPool, IgnoresPaddingAndDilates) {
    const Op padded{"MaxPool", {{"kernel_shape", Ints{2}}, {"pads", Ints{1, 1}}}};
    EXPECT_TRUE(same(padded.run({row({-3, -1, -2})}), row({-3, -1, -1, -2})));
    const Op dilated{"MaxPool", {{"kernel_shape", Ints{2}}, {"dilations", Ints{2}}}};
    EXPECT_TRUE(same(dilated.run({tensorOf(ElementType::Int8, {1, 1, 3}, {-3, 9, -2})}),
                     tensorOf(ElementType::Int8, {1, 1, 1}, {-2})));
}

TEST(MaxPool, NumbersIndicesAcrossChannelsInEitherOrder) {
    const Tensor x = f32({1, 2, 2, 3}, {0, 0, 9, 0, 0, 0, 0, 0, 0, 9, 0, 0});
    const auto indices = [&](int order) {
        const Op op{"MaxPool", {{"kernel_shape", Ints{2, 3}}, {"storage_order", order}}, kLatestOpset, 2};
        return op.runAll({x})[1].tensor.toInts();
    };
    EXPECT_EQ(indices(0), (Ints{2, 9}));
    EXPECT_EQ(indices(1), (Ints{4, 7}));
}

TEST(MaxPool, CarriesOnlyTheBoundsOfElementsThatCouldWin) {
    const Op op{"MaxPool", {{"kernel_shape", Ints{2}}, {"strides", Ints{2}}}};
    const Datum y = op.runBounded({within(row({5, 1, 5, 4}), {0, 3, 0, 3})});
    EXPECT_EQ(y.bound.toDoubles(), (Floats{0, 2}));
}

TEST(AveragePool, CountsPaddingOnlyWhenAsked) {
    Op op{"AveragePool", {{"kernel_shape", Ints{2}}, {"pads", Ints{1, 0}}}};
    EXPECT_TRUE(same(op.run({row({2, 4})}), row({2, 3})));
    op.attributes.set("count_include_pad", 1);
    EXPECT_TRUE(same(op.run({row({2, 4})}), row({1, 3})));
}

TEST(AveragePool, CeilModeKeepsAnOverhangButNoWindowThatStartsInPadding) {
    Op op{"AveragePool", {{"kernel_shape", Ints{2}}, {"strides", Ints{2}}, {"ceil_mode", 1}, {"count_include_pad", 1}}};
    EXPECT_TRUE(same(op.run({row({2, 4, 8})}), row({3, 8})));
    op.attributes.set("pads", Ints{1, 1});
    EXPECT_TRUE(same(op.run({row({2, 4, 8})}), row({1, 6})));
}

TEST(Pools, TakeNormsAndWholeChannels) {
    const Tensor x = f32({1, 2, 1, 2}, {3, -4, 5, 12});
    EXPECT_TRUE(separates(Op{"LpPool", {{"kernel_shape", Ints{1, 2}}, {"p", 1}}}.runBounded({x}), {7, 17}));
    EXPECT_TRUE(same(Op{"GlobalLpPool"}.run({x}), f32({1, 2, 1, 1}, {5, 13})));
    EXPECT_TRUE(same(Op{"GlobalMaxPool"}.run({x}), f32({1, 2, 1, 1}, {3, 12})));
    EXPECT_TRUE(same(Op{"GlobalAveragePool"}.run({x}), f32({1, 2, 1, 1}, {-0.5, 8.5})));
    EXPECT_TRUE(same(Op{"GlobalAveragePool"}.run({f32({0, 2, 3}, {})}), f32({0, 2, 1}, {})));
}

TEST(GlobalAveragePool, BoundAdmitsTheDriftOfAFlatImage) {
    const auto plainMean = [](const Tensor& x) {
        float sum = 0;
        for (const float value : x.as<float>()) sum += value;
        return sum / static_cast<float>(x.size());
    };
    const Tensor flat = Tensor::filled(ElementType::Float32, {1, 1, 224, 224}, 0.1);
    EXPECT_TRUE(admits(Op{"GlobalAveragePool"}.runBounded({flat}), {plainMean(flat)}));
    const Tensor noisy = randomAround(1, {1, 1, 112, 112}, 1);
    EXPECT_TRUE(separates(Op{"GlobalAveragePool"}.runBounded({noisy}), {plainMean(noisy)}));
}

TEST(Pools, InferSymbolicSizesAndRejectBadNodes) {
    const Op op{"MaxPool", {{"kernel_shape", Ints{3, 3}}, {"auto_pad", "SAME_UPPER"}}};
    EXPECT_EQ(op.infer({typed("n,c,h,7")}), "float32[n, c, h, 7]");
    EXPECT_TRUE(contains(rejection(op, {typed("1,1,4")}), "kernel_shape is [3, 3]"));
    EXPECT_TRUE(contains(rejection({"AveragePool"}, {typed("1,1,4")}), "kernel_shape"));
    EXPECT_EQ(rejection({"GlobalLpPool", {{"p", 0}}}, {typed("1,1,4")}), "p is 0");
}

}  // namespace
}  // namespace opscope::test
