#include <algorithm>
#include <limits>
#include <stdexcept>

#include <gtest/gtest.h>

#include <opscope/conv/execute.h>

#include "support/tensors.h"

namespace opscope::conv {
namespace {

using test::contains;
using test::errorOf;

ConvParams layerOf(std::vector<FieldDim> dims, std::int64_t channels = 1, std::int64_t groups = 1) {
    return {.inputChannelsPerConvGroup = channels,
            .outputChannelsPerConvGroup = channels,
            .numConvGroups = groups,
            .dims = std::move(dims)};
}

ConvStep stepNamed(const std::string& name, const ConvParams& params, const ConvPlan& plan) {
    for (const ConvStep& step : planSteps(params, plan)) {
        if (step.name() == name) return step;
    }
    throw std::logic_error("no step is named " + name);
}

/// Each new element's old position as a digit, or the initial of its kind of zero.
std::string picture(const std::optional<ElementMap>& map) {
    std::string text;
    for (std::size_t i = 0; i < elementCount(map.value().after); ++i) {
        const Source source = map.value().sourceOf(static_cast<std::int64_t>(i));
        text += source.zero == Zero::None ? std::to_string(source.position)
                                          : std::string(1, "?PDBG"[static_cast<std::size_t>(source.zero)]);
    }
    return text;
}

std::string refusal(const FieldDim& dim, const ConvPlan& plan) {
    return errorOf([&] { planSteps(layerOf({dim}), plan); }).cause;
}

const FieldDim kPadded{3, 3, {.paddingLower = 1, .paddingUpper = 1}};

TEST(ConvSteps, CanonicalisationSaysWhatItTrimmed) {
    // Stride 2 never reaches the last input element, nor the padding after it.
    const FieldDim dim{6, 3, {.paddingUpper = 1}, {}, {.truncationUpper = 1, .stride = 2}};
    EXPECT_EQ(
        stepNamed("canonicalize", layerOf({dim}), {}).explanation(),
        "Trims what cannot affect the result: the input in use from 6 to 5 and input padding from (0,1) to (0,0).");
}

TEST(ConvSteps, ExpansionTellsPaddingFromDilation) {
    // The kernel slides over P 0 D 1 P, and the output has one padding element in front.
    const FieldDim dim{2, 3, {.dilation = 2, .paddingLower = 1, .paddingUpper = 1}, {}, {.paddingLower = 1}};
    EXPECT_EQ(picture(stepNamed("expandDims", layerOf({dim}), {.expandDims = {0}}).activations), "PPPP0D0D1D1P");
}

TEST(ConvSteps, ExpansionCountsItsCopiesAndWaste) {
    ConvParams params = layerOf({kPadded}, 2);
    params.inputType = ElementType::BFloat16;
    const ConvStep step = stepNamed("expandDims", params, {.expandDims = {0}});
    EXPECT_FALSE(step.isView());
    EXPECT_EQ(step.bytesCopied(), 3U * 6 * 2);
    EXPECT_DOUBLE_EQ(step.usefulShare, 7.0 / 9);
    EXPECT_EQ(step.explanation(),
              "Lays the 3 elements that each output reads along dimension 0 side by side as input channels (2 to 6), "
              "leaving 3 positions and a kernel of size 1.");
}

TEST(ConvSteps, PostponedDilationInsertsBothKindsOfZero) {
    const ConvParams params = layerOf({{2, 1, {.dilation = 3}, {}, {.paddingLower = 1, .paddingUpper = 2}}});
    const ConvPlan plan{.dilatePostConv = {0}};
    EXPECT_DOUBLE_EQ(stepNamed("canonicalize", params, plan).usefulShare, 0.5);
    EXPECT_DOUBLE_EQ(stepNamed("dilatePostConv", params, plan).usefulShare, 1);
    EXPECT_EQ(picture(stepNamed("undo dilatePostConv", params, plan).output), "P0DD1PP");
}

TEST(ConvSteps, CombinedGroupsAreBlockDiagonal) {
    const ConvStep step = stepNamed("combineConvGroups", layerOf({{}}, 1, 3), {.combineConvGroupsFactor = 2});
    EXPECT_EQ(picture(step.activations), "012G");
    EXPECT_EQ(picture(step.weights), "0BB12BBG");
    EXPECT_DOUBLE_EQ(step.usefulShare, 3.0 / 8);
}

TEST(ConvSteps, InputGrainsNeedNoUndoing) {
    const std::vector<ConvStep> steps = planSteps(layerOf({{}}, 2), {.inChanGrainSize = 3});
    ASSERT_EQ(steps.size(), 3U);
    EXPECT_EQ(picture(steps[1].weights), "01G23G");
    EXPECT_EQ(steps[2].name(), "convolve");
}

TEST(ConvSteps, PointwiseExpansionIsNotViewOnlyYetMovesNothing) {
    const ConvStep step = stepNamed("expandDims", layerOf({{5, 1}}, 2), {.expandDims = {0}});
    EXPECT_FALSE(step.viewOnly);
    EXPECT_TRUE(step.activations.value().keepsOrder);
    EXPECT_EQ(step.bytesCopied(), 0U);
}

TEST(ConvSteps, MapsServeALayerTooLargeToStore) {
    const std::int64_t size = 1'000'000'000;
    const ElementMap map = stepNamed("expandDims", layerOf({{size, 3}}, 64), {.expandDims = {0}}).activations.value();
    const std::int64_t middle = size / 2;
    EXPECT_EQ(map.sourceOf(middle * 192 + 64 + 5).position, (middle + 1) * 64 + 5);
    EXPECT_EQ(map.destinationsOf(middle * 64),
              (std::vector<std::int64_t>{(middle - 2) * 192 + 128, (middle - 1) * 192 + 64, middle * 192}));
}

TEST(ConvSteps, RunsCostNothingPerChannel) {
    const std::int64_t channels = std::int64_t{1} << 36;
    ConvParams params = layerOf({kPadded});
    params.inputChannelsPerConvGroup = channels;
    const std::vector<CopyRun> runs =
        copyRuns(stepNamed("expandDims", params, {.expandDims = {0}}).activations.value());
    ASSERT_EQ(runs.size(), 5U);  // P, 0 1, 0 1 2, 1 2, P.
    EXPECT_EQ(runs[3].from, channels);
    EXPECT_EQ(runs[3].count, 2 * channels);
}

TEST(ConvSteps, MapsTakeAnyTypeButOnlyTheirShape) {
    const ElementMap map = stepNamed("expandDims", layerOf({kPadded}), {.expandDims = {0}}).activations.value();
    EXPECT_TRUE(test::same(conv::apply(map, Tensor::fromStrings({1, 1, 3, 1}, {"a", "b", "c"})),
                           Tensor::fromStrings({1, 1, 3, 3}, {"", "a", "b", "a", "b", "c", "b", "c", ""})));
    EXPECT_TRUE(contains(errorOf([&] { conv::apply(map, test::iota({3})); }).cause, "shape [1, 1, 3, 1]"));
    EXPECT_TRUE(contains(errorOf([&] { conv::apply(map, Tensor()); }).cause, "got none"));
    EXPECT_TRUE(contains(errorOf([&] { map.sourceOf(9); }).cause, "position 9 is outside"));
    EXPECT_TRUE(contains(errorOf([&] { map.destinationsOf(-1); }).cause, "position -1 is outside"));
}

TEST(ConvSteps, AnEmptyOperandSkipsThePlan) {
    ConvParams params = layerOf({kPadded});
    params.inputChannelsPerConvGroup = 0;
    const std::vector<ConvStep> steps = planSteps(params, {.swapOperands = true});
    ASSERT_EQ(steps.size(), 2U);
    EXPECT_TRUE(test::same(applyStep(steps[1], {}).output, Tensor(ElementType::Float64, {1, 1, 3, 1})));
    EXPECT_TRUE(contains(errorOf([&] { planSteps(params, {.expandDims = {1}}); }).cause, "out of range"));
}

TEST(ConvRefusals, NameThePreconditionOfDilatePostConv) {
    const ConvPlan plan{.dilatePostConv = {0}};
    EXPECT_EQ(refusal({5, 3}, plan),
              "dilatePostConv needs a transformed kernel size of 1 in field dimension 0, but it is 3");
    EXPECT_TRUE(contains(refusal({5, 1, {}, {}, {.stride = 2}}, plan), "a stride of 1"));

    // With a kernel of size 1, the canonical form moves these to the other tensor, so the plan is legal.
    const FieldDim padded{5, 1, {.dilation = 2, .paddingLower = 1}, {}, {.truncationUpper = 1}};
    EXPECT_EQ(stepNamed("undo dilatePostConv", layerOf({padded}), plan).after.outputShape(), (Shape{1, 1, 9, 1}));
}

TEST(ConvRefusals, NameThePreconditionOfFlattenDims) {
    const ConvPlan plan{.flattenDims = {0, 1}};
    EXPECT_TRUE(contains(refusal({5, 3}, plan), "needs a transformed kernel size of 1, but it is 3"));
    EXPECT_TRUE(contains(refusal({5, 1, {.flip = true}}, plan), "needs an identity input transform"));
    EXPECT_TRUE(contains(refusal({5, 1, {}, {}, {.stride = 2}}, plan), "needs an identity output transform"));
    EXPECT_TRUE(contains(refusal({}, {.flattenDims = {1}}), "two or more entries"));
    EXPECT_TRUE(contains(refusal({}, {.flattenDims = {1, 0}}), "must be ascending"));
}

TEST(ConvRefusals, NameADimensionOutOfRangeOrRepeated) {
    for (const auto& [name, list] : {std::pair{"dilatePostConv", &ConvPlan::dilatePostConv},
                                     {"expandDims", &ConvPlan::expandDims},
                                     {"outChanFlattenDims", &ConvPlan::outChanFlattenDims},
                                     {"flattenDims", &ConvPlan::flattenDims}}) {
        ConvPlan plan;
        plan.*list = {0, 2};
        EXPECT_EQ(refusal({}, plan), std::string(name) + " lists 2, which is out of range");
        plan.*list = {-1, 0};
        EXPECT_EQ(refusal({}, plan), std::string(name) + " lists -1, which is out of range");
        plan.*list = {0, 0};
        EXPECT_EQ(refusal({}, plan), std::string(name) + " lists 0 twice");
    }
    EXPECT_TRUE(contains(refusal({}, {.extraFieldDims = -1}), "extraFieldDims must be from 0 to 60"));
    EXPECT_TRUE(contains(refusal({}, {.extraFieldDims = 61}), "extraFieldDims must be from 0 to 60"));
    EXPECT_NO_THROW(
        planSteps(layerOf({kPadded}), {.extraFieldDims = 60, .expandDims = {60}, .combineConvGroupsFactor = 2}));
}

TEST(ConvRefusals, NameAFactorOutOfRange) {
    for (const auto& [name, factor] : {std::pair{"combineConvGroupsFactor", &ConvPlan::combineConvGroupsFactor},
                                       {"convGroupGrainSize", &ConvPlan::convGroupGrainSize},
                                       {"inChanGrainSize", &ConvPlan::inChanGrainSize},
                                       {"outChanGrainSize", &ConvPlan::outChanGrainSize}}) {
        ConvPlan plan;
        plan.*factor = 0;
        EXPECT_EQ(refusal({}, plan), std::string(name) + " must be at least 1, but is 0");
        plan.*factor = std::numeric_limits<std::int64_t>::max();
        EXPECT_TRUE(contains(refusal({}, plan), "past the limit"));
    }
}

TEST(ConvRefusals, NameTheLimitOnElements) {
    const std::int64_t large = std::int64_t{1} << 39;
    EXPECT_TRUE(contains(refusal({}, {.combineConvGroupsFactor = large}), "more than the limit"));
    EXPECT_TRUE(contains(refusal({}, {.inChanGrainSize = large, .outChanGrainSize = large}), "more than the limit"));
    EXPECT_TRUE(contains(refusal({large, 9}, {.expandDims = {0}}), "more than the limit"));
    EXPECT_TRUE(contains(refusal({1 << 22, 1}, {.outChanFlattenDims = {0}}), "more than the limit"));
}

}  // namespace
}  // namespace opscope::conv
