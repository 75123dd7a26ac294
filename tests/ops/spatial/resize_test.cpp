#include "ops/reduce/bound_checks.h"

namespace opscope::test {
namespace {

constexpr const char* kMapping = "coordinate_transformation_mode";

Tensor line(const std::vector<double>& values) {
    return f32({std::ssize(values)}, values);
}

Datum resized(const Tensor& x, const Ints& shape, const Attributes& attributes, const Tensor& region = {}) {
    return Op{"Resize", attributes}.runBounded({x, region, {}, i64(shape)});
}

TEST(Resize, MapsCoordinatesByEachMode) {
    const auto linear = [](const char* mapping, std::int64_t size) {
        return resized(line({0, 12}), {size}, {{"mode", "linear"}, {kMapping, mapping}}).tensor;
    };
    EXPECT_TRUE(same(linear("half_pixel", 4), line({0, 3, 9, 12})));
    EXPECT_TRUE(same(linear("align_corners", 4), line({0, 4, 8, 12})));
    EXPECT_TRUE(same(linear("asymmetric", 4), line({0, 6, 12, 12})));
    EXPECT_TRUE(same(linear("half_pixel", 1), line({6})));
    EXPECT_TRUE(same(linear("pytorch_half_pixel", 1), line({0})));
}

TEST(Resize, RoundsByEachNearestMode) {
    const auto nearest = [](const char* rounding) {
        return resized(line({1, 2}), {8}, {{kMapping, "asymmetric"}, {"nearest_mode", rounding}}).tensor;
    };
    EXPECT_TRUE(same(nearest("round_prefer_floor"), line({1, 1, 1, 2, 2, 2, 2, 2})));
    EXPECT_TRUE(same(nearest("round_prefer_ceil"), line({1, 1, 2, 2, 2, 2, 2, 2})));
    EXPECT_TRUE(same(nearest("floor"), line({1, 1, 1, 1, 2, 2, 2, 2})));
    EXPECT_TRUE(same(nearest("ceil"), line({1, 2, 2, 2, 2, 2, 2, 2})));
}

TEST(Resize, WeighsCubicallyWithOrWithoutTheOutside) {
    // Halfway between elements the weights are -3, 19, 19 and -3 thirty-seconds.
    Attributes attributes{{"mode", "cubic"}};
    EXPECT_TRUE(same(resized(line({32, 0, 0, 0}), {2}, attributes).tensor, line({16, 0})));
    attributes.set("exclude_outside", 1);
    EXPECT_TRUE(same(resized(line({35, 0, 0, 0}), {2}, attributes).tensor, line({19, 0})));
}

TEST(Resize, AntialiasingWidensTheFilter) {
    // Halving weighs four elements by 1, 3, 3 and 1 eighths.
    EXPECT_TRUE(same(resized(line({0, 0, 8, 0}), {2}, {{"mode", "linear"}, {"antialias", 1}}).tensor, line({1, 3})));
}

TEST(Resize, CropsAndExtrapolates) {
    const Attributes attributes{{"mode", "linear"}, {kMapping, "tf_crop_and_resize"}, {"extrapolation_value", -1.0}};
    EXPECT_TRUE(same(resized(line({0, 10, 20}), {3}, attributes, line({0.25, 1.25})).tensor, line({5, 15, -1})));
}

TEST(Resize, KeepsTheAspectRatioOnChosenAxes) {
    const auto shape = [](const char* policy) {
        return resized(iota({3, 2, 4}), {6, 6}, {{"axes", Ints{-1, 1}}, {"keep_aspect_ratio_policy", policy}})
            .tensor.shape();
    };
    EXPECT_EQ(shape("not_larger"), (Shape{3, 3, 6}));
    EXPECT_EQ(shape("not_smaller"), (Shape{3, 6, 12}));
}

TEST(Resize, KeepsItsOlderMeanings) {
    const Tensor x = line({1, 2, 3, 4});
    EXPECT_TRUE(same(Op{"Resize", {}, 10}.run({x, line({0.6})}), line({1, 3})));
    EXPECT_TRUE(same(Op{"Resize", {}, 11}.run({x, line({}), line({}), i64({2})}), line({1, 3})));
    EXPECT_TRUE(same(Op{"Upsample", {{"scales", Floats{1.5}}}, 7}.run({x}), line({1, 1, 2, 3, 3, 4})));
    EXPECT_TRUE(same(Op{"Upsample", {{"mode", "linear"}}, 9}.run({line({0, 2}), line({2})}), line({0, 1, 2, 2})));
}

TEST(Resize, CopiesLargeIntegersExactlyAndTakesEmptyTensors) {
    const std::int64_t large = (std::int64_t{1} << 60) + 1;
    EXPECT_EQ(resized(i64({large}), {2}, {}).tensor.toInts(), (Ints{large, large}));
    EXPECT_EQ(resized(f32({0, 2}, {}), {0, 4}, {}).tensor.shape(), (Shape{0, 4}));
}

TEST(Resize, NearestBoundIsOpenOnlyWhereFloat32MayPickANeighbour) {
    const Attributes floored{{kMapping, "asymmetric"}, {"nearest_mode", "floor"}};
    const Datum doubled = resized(line({1, 5}), {4}, floored);
    EXPECT_FALSE(admits(doubled, {1, 1, 1, 5}));
    const Datum tripled = resized(line({1, 5}), {6}, floored);
    EXPECT_EQ(tripled.bound.toDoubles(), (Floats{0, 0, 0, 4, 0, 0}));
}

TEST(Resize, LinearBoundSeparatesFloat32CoordinatesFromFaults) {
    const Tensor x = randomTensor({50}, 1);
    const float scale = 173.0F / 50;
    std::vector<float> y;
    for (int i = 0; i < 173; ++i) {
        const float place = std::clamp((static_cast<float>(i) + 0.5F) / scale - 0.5F, 0.0F, 49.0F);
        const int left = std::min(static_cast<int>(place), 48);
        const float share = place - static_cast<float>(left);
        y.push_back(x.as<float>()[left] * (1 - share) + x.as<float>()[left + 1] * share);
    }
    EXPECT_TRUE(separates(resized(x, {173}, {{"mode", "linear"}}), y));
}

TEST(Resize, InfersSymbolicSizesAndRejectsBadNodes) {
    const Op op{"Resize"};
    const Fact x = typed("n,h");
    EXPECT_EQ(op.infer({x, {}, known(line({1, 2}))}), "float32[n, h*2]");
    EXPECT_EQ(op.infer({x, {}, {}, sizes("n,w")}), "float32[n, w]");
    EXPECT_EQ(op.infer({typed("10"), {}, known(line({0.7}))}), "float32[7]");
    EXPECT_EQ(rejection(op, {x}), "neither scales nor sizes is given");
    EXPECT_EQ(rejection(op, {x, {}, known(line({1, 0}))}), "a scale is 0");
    EXPECT_TRUE(contains(rejection(op, {x, {}, known(line({2}))}), "scales has 1 number"));
    EXPECT_TRUE(contains(rejection({"Resize", {{"mode", "area"}}}, {x, {}, sizes("1,1")}), "'area'"));
}

}  // namespace
}  // namespace opscope::test
