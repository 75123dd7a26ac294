#include "convolution.h"

#include <algorithm>
#include <limits>

#include <gtest/gtest.h>

#include <opscope/base/error.h>
#include <opscope/base/random.h>
#include <opscope/conv/execute.h>
#include <opscope/conv/planner.h>

#include "gemm.h"

namespace opscope::xsmm {
namespace {

using conv::ConvParams;
using conv::ConvPlan;

constexpr float kUnwritten = std::numeric_limits<float>::quiet_NaN();

Tensor integers(Random& random, const Shape& shape) {
    Tensor tensor(ElementType::Float32, shape);
    for (float& value : tensor.mutableAs<float>()) value = static_cast<float>(random.integer(-4, 4));
    return tensor;
}

std::vector<float> channelsLast(const Tensor& tensor) {
    const auto groups = static_cast<std::size_t>(tensor.shape().front());
    const auto channels = static_cast<std::size_t>(tensor.shape().back());
    std::vector<float> values(tensor.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
        const std::size_t group = i / channels % groups;
        const std::size_t row = i / channels / groups;
        values[i] = static_cast<float>(tensor.get(group * (values.size() / groups) + row * channels + i % channels));
    }
    return values;
}

/// Each tile adds its element's position, so a tile that is missed, repeated or mislabelled changes the result.
void expectExact(const ConvParams& params, const std::vector<ConvPlan>& plans, Random& random, int threads) {
    const Tensor activations = integers(random, params.activationShape());
    const Tensor weights = integers(random, params.weightShape());
    const std::vector<float> input = channelsLast(activations);
    std::vector<float> expected = channelsLast(conv::convolve(params, activations, weights));
    for (std::size_t i = 0; i < expected.size(); ++i) expected[i] += static_cast<float>(i + 1);
    const std::int64_t channels = params.numConvGroups * params.outputChannelsPerConvGroup;
    const auto addPositions = [&](const Tile& tile) {
        for (std::int64_t row = 0; row < tile.rows; ++row) {
            const std::int64_t position = (tile.firstRow + row) * channels + tile.firstChannel;
            for (std::int64_t c = 0; c < tile.channels; ++c) {
                tile.data[row * tile.stride + c] += static_cast<float>(position + c + 1);
            }
        }
    };
    for (const ConvPlan& plan : plans) {
        SCOPED_TRACE(conv::toJson(params) + " " + conv::toJson(plan));
        Convolution convolution(params, plan, integers(random, params.weightShape()).as<float>().data(), threads);
        convolution.repack(weights.as<float>().data());
        std::vector<float> scratch(convolution.scratchBytes() / sizeof(float), kUnwritten);
        std::vector<float> output(expected.size(), kUnwritten);
        std::vector<std::string> ran;
        convolution.run(input.data(), output.data(), scratch.data(), addPositions,
                        [&](const char* name) { ran.emplace_back(name); });
        ASSERT_EQ(output, expected);

        for (const char* extra : {"separate groups", "pack input", "interleave groups", "finish"})
            std::erase(ran, extra);
        std::vector<std::string> planned;
        for (const conv::ConvStep& step : conv::planSteps(params, plan)) planned.push_back(step.name());
        ASSERT_EQ(ran, planned);
    }
}

std::int64_t sometimes(Random& random, std::int64_t usual, std::int64_t most) {
    return random.integer(0, 3) == 0 ? random.integer(usual, most) : usual;
}

ConvParams randomParams(Random& random) {
    ConvParams params{.batchSize = random.integer(1, 3),
                      .inputChannelsPerConvGroup = random.integer(1, 3),
                      .outputChannelsPerConvGroup = random.integer(1, 3),
                      .numConvGroups = random.integer(1, 3)};
    params.dims.resize(static_cast<std::size_t>(random.integer(1, 3)));
    for (conv::FieldDim& dim : params.dims) {
        dim.inputSize = random.integer(1, 5);
        if (random.integer(0, 3) == 0) {
            dim.input.dilation = sometimes(random, 1, 3);
            continue;
        }
        dim.kernelSize = random.integer(1, 3);
        for (conv::OperandTransform* transform : {&dim.input, &dim.kernel}) {
            *transform = {sometimes(random, 0, 1), sometimes(random, 0, 1), sometimes(random, 1, 3),
                          sometimes(random, 0, 2), sometimes(random, 0, 2), random.integer(0, 3) == 0};
        }
        dim.output = {sometimes(random, 0, 1), sometimes(random, 0, 1), sometimes(random, 1, 3),
                      sometimes(random, 0, 2), sometimes(random, 0, 2)};
    }
    return params;
}

ConvPlan randomPlan(Random& random, const ConvParams& params) {
    ConvPlan plan{.extraFieldDims = sometimes(random, 0, 1),
                  .swapOperands = random.integer(0, 3) == 0,
                  .combineConvGroupsFactor = sometimes(random, 1, 3),
                  .convGroupGrainSize = sometimes(random, 1, 2),
                  .inChanGrainSize = sometimes(random, 1, 4),
                  .outChanGrainSize = sometimes(random, 1, 4)};
    const bool flattens = random.integer(0, 1) == 0;
    for (std::int64_t d = std::ssize(params.dims) + plan.extraFieldDims; d-- > 0;) {
        if (random.integer(0, 5) == 0) plan.dilatePostConv.push_back(d);
        const std::int64_t choice = random.integer(0, 5);
        if (choice < 3) (choice == 0 ? plan.outChanFlattenDims : plan.expandDims).push_back(d);
        if (choice < 4 && flattens) plan.flattenDims.insert(plan.flattenDims.begin(), d + 1);
    }
    if (!plan.flattenDims.empty()) plan.flattenDims.insert(plan.flattenDims.begin(), 0);
    return plan;
}

ConvParams layer(std::int64_t groups, std::int64_t in, std::int64_t out, std::int64_t size, std::int64_t kernel,
                 std::int64_t stride) {
    const conv::FieldDim dim{.inputSize = size,
                             .kernelSize = kernel,
                             .input = {.paddingLower = kernel / 2, .paddingUpper = kernel / 2},
                             .output = {.stride = stride}};
    return {.inputChannelsPerConvGroup = in,
            .outputChannelsPerConvGroup = out,
            .numConvGroups = groups,
            .dims = {dim, dim}};
}

TEST(XsmmConvolution, RandomPlansEqualTheDirectConvolutionAndReportTheirSteps) {
    Random random(1);
    for (int done = 0; done < 2000 && !HasFailure();) {
        const ConvParams params = randomParams(random);
        const ConvPlan plan = randomPlan(random, params);
        try {
            conv::planSteps(params, plan);
        } catch (const Error&) {
            continue;
        }
        expectExact(params, {plan, {}}, random, ++done % 200 == 0 ? 2 : 1);
    }
}

TEST(XsmmConvolution, WeighedPlansAreExactAcrossBlocksPanelsAndBands) {
    ConvParams product = layer(1, 331, 300, 200, 1, 1);
    product.dims.pop_back();
    Random random(2);
    int threads = 1;
    for (const ConvParams& params :
         {layer(1, 3, 40, 30, 7, 2), layer(1, 70, 33, 12, 3, 1), layer(1, 170, 64, 7, 3, 2), layer(1, 24, 16, 14, 1, 2),
          layer(43, 1, 1, 15, 3, 1), layer(72, 1, 1, 9, 5, 2), layer(6, 4, 5, 12, 3, 1), layer(8, 1, 2, 12, 3, 1),
          layer(1, 0, 4, 3, 1, 1), product}) {
        std::vector<ConvPlan> plans;
        for (const conv::PlanCost& cost : conv::weighPlans(params)) plans.push_back(cost.plan);
        threads = 3 - threads;
        expectExact(params, plans, random, threads);
    }
}

TEST(XsmmConvolution, ViewsNeedNoScratchMemory) {
    EXPECT_EQ(Convolution(layer(1, 8, 8, 7, 1, 1), {.flattenDims = {0, 1, 2}}, nullptr, 1).scratchBytes(), 0U);
}

TEST(XsmmConvolution, RefusesAnIllegalPlan) {
    EXPECT_THROW(Convolution(layer(1, 8, 8, 7, 3, 1), {.flattenDims = {0, 1, 2}}, nullptr, 1), Error);
}

TEST(XsmmGemm, EqualsTheDefinition) {
    Random random(3);
    for (const Shape& sizes : {Shape{1, 1, 1}, Shape{5, 0, 3}, Shape{7, 300, 45}, Shape{200, 9, 64}}) {
        const std::int64_t depth = sizes[1];
        const std::int64_t columns = sizes[2];
        const Tensor a = integers(random, {sizes[0], depth});
        const Tensor b = integers(random, {depth, columns});
        const float* left = a.as<float>().data();
        const float* right = b.as<float>().data();
        std::vector<float> c(static_cast<std::size_t>(sizes[0] * columns), kUnwritten);
        gemm(sizes[0], depth, columns, left, right, c.data());
        for (std::int64_t i = 0; i < std::ssize(c); ++i) {
            float sum = 0;
            for (std::int64_t k = 0; k < depth; ++k)
                sum += left[i / columns * depth + k] * right[k * columns + i % columns];
            ASSERT_EQ(c[static_cast<std::size_t>(i)], sum) << toString(sizes) << " at " << i;
        }
    }
}

}  // namespace
}  // namespace opscope::xsmm
