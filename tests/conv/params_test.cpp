#include <fstream>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <opscope/base/random.h>
#include <opscope/conv/execute.h>

#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using conv::ConvParams;
using conv::FieldDim;

ConvParams along(const FieldDim& dim) {
    return {.dims = {dim}};
}

std::string refusalOf(const ConvParams& params) {
    return errorOf([&] { validate(params); }).cause;
}

FieldDim drawDim(Random& random) {
    const auto often0 = [&] { return std::max<std::int64_t>(0, random.integer(-3, 3)); };
    const auto operand = [&] {
        return conv::OperandTransform{often0(), often0(), 1 + often0(), often0(), often0(), random.integer(0, 1) == 1};
    };
    while (true) {
        const FieldDim dim{random.integer(1, 9),
                           random.integer(1, 6),
                           operand(),
                           operand(),
                           {often0(), often0(), 1 + often0(), often0(), often0()}};
        if (dim.keptInputSize() >= 0 && dim.keptKernelSize() >= 0 && dim.transformedKernelSize() > 0 &&
            dim.rawOutputSize() >= std::max<std::int64_t>(1, dim.output.truncationLower + dim.output.truncationUpper)) {
            return dim;
        }
    }
}

Tensor wholeNumbers(const Shape& shape, Random& random) {
    Tensor tensor(ElementType::Float32, shape);
    for (std::size_t i = 0; i < tensor.size(); ++i) tensor.set(i, static_cast<double>(random.integer(1, 99)));
    return tensor;
}

/// The transformed axis written out, with -1 for a zero and otherwise the stored index.
std::vector<std::int64_t> writtenOut(std::int64_t size, const conv::OperandTransform& transform) {
    std::vector<std::int64_t> axis(static_cast<std::size_t>(transform.paddingLower), -1);
    for (std::int64_t i = transform.truncationLower; i < size - transform.truncationUpper; ++i) {
        if (i > transform.truncationLower)
            axis.insert(axis.end(), static_cast<std::size_t>(transform.dilation - 1), -1);
        axis.push_back(i);
    }
    axis.insert(axis.end(), static_cast<std::size_t>(transform.paddingUpper), -1);
    if (transform.flip) std::reverse(axis.begin(), axis.end());
    return axis;
}

struct Triple {
    std::int64_t output;
    std::int64_t input;
    std::int64_t kernel;
};

std::vector<Triple> liveTriples(const FieldDim& dim) {
    const std::vector<std::int64_t> input = writtenOut(dim.inputSize, dim.input);
    const std::vector<std::int64_t> kernel = writtenOut(dim.kernelSize, dim.kernel);
    const std::int64_t last = std::ssize(input) - std::ssize(kernel) - dim.output.truncationUpper;
    std::vector<Triple> triples;
    std::int64_t o = dim.output.paddingLower;
    for (std::int64_t u = dim.output.truncationLower; u <= last; u += dim.output.stride, ++o) {
        for (std::size_t j = 0; j < kernel.size(); ++j) {
            const std::int64_t i = input[static_cast<std::size_t>(u) + j];
            if (i >= 0 && kernel[j] >= 0) triples.push_back({o, i, kernel[j]});
        }
    }
    return triples;
}

TEST(ConvParams, GivesTheShapesOfItsTensors) {
    const ConvParams params{.batchSize = 2,
                            .inputChannelsPerConvGroup = 3,
                            .outputChannelsPerConvGroup = 5,
                            .numConvGroups = 4,
                            .dims = {{10, 3, {1, 2, 2, 1, 0}, {.dilation = 2}, {1, 0, 2, 1, 2}}}};
    EXPECT_EQ(params.activationShape(), (Shape{4, 2, 10, 3}));
    EXPECT_EQ(params.weightShape(), (Shape{4, 3, 5, 3}));
    EXPECT_EQ(params.outputShape(), (Shape{4, 2, 8, 5}));  // 14 - 5 + 1 = 10 sums; 1 + ceil(9 / 2) + 2.
}

TEST(ConvParams, RefusalsNameTheFieldAndTheDimension) {
    EXPECT_EQ(refusalOf({.dims = {{}, {.output = {.stride = 0}}}}), "outputTransform.stride is 0 in field dimension 1");
    EXPECT_EQ(refusalOf({.batchSize = -1}), "batchSize is -1");
    EXPECT_EQ(refusalOf({.inputType = ElementType::String}), "inputType is string");
    EXPECT_TRUE(contains(refusalOf(along({.kernel = {.dilation = 0}})), "kernelTransform.dilation is 0"));
    EXPECT_TRUE(contains(refusalOf(along({3, 1, {2, 2}})), "remove 2 + 2 elements of 3"));
    EXPECT_TRUE(contains(refusalOf(along({3, 2, {}, {}, {3, 0}})), "outputTransform.truncationLower"));
    EXPECT_TRUE(contains(refusalOf(along({3, 0})), "kernel is empty"));
    EXPECT_TRUE(contains(refusalOf(along({2, 3})), "larger than the transformed input"));
}

TEST(ConvParams, RefusesAbsurdSizes) {
    constexpr std::int64_t kHuge = std::int64_t{1} << 39;
    EXPECT_TRUE(contains(refusalOf(along({INT64_MAX, 1})), "limit"));
    EXPECT_TRUE(contains(refusalOf(along({kHuge, 1, {.dilation = kHuge}})), "limit"));
    EXPECT_TRUE(contains(refusalOf(along({kHuge, kHuge / 2})), "limit"));
    EXPECT_TRUE(contains(refusalOf({.dims = {{kHuge, 1}, {kHuge, 1}}}), "limit"));
}

TEST(ConvParams, ReadsAsOneLine) {
    const FieldDim dim{56, 3, {.paddingLower = 1, .paddingUpper = 1}, {}, {.stride = 2}};
    ConvParams params{.inputChannelsPerConvGroup = 64, .outputChannelsPerConvGroup = 128, .dims = {dim, dim}};
    EXPECT_EQ(toString(params), "1x64x56x56 * 3x3 -> 128, stride 2, pad 1");
    params.numConvGroups = 2;
    params.dims[1] = {8, 2, {.paddingUpper = 1}, {.flip = true}};
    EXPECT_EQ(toString(params), "1x128x56x8 * 3x2 -> 256, 2 groups, stride 2x1, pad 1x(0,1), kernel flipped in dim 1");
}

TEST(Canonical, DropsWhatAStrideNeverReadsAndCancelsPadding) {
    EXPECT_EQ(canonicalise(along({8, 3, {.paddingLower = 1}, {.paddingLower = 1}, {.stride = 2}})),
              along({8, 3, {.truncationUpper = 1}, {}, {.stride = 2}}));
}

TEST(Canonical, OneDeadDimensionGivesTheZeroFormInAll) {
    const ConvParams params = conv::canonicalise({.dims = {{4, 2}, {2, 1, {.paddingLower = 1}, {}, {.stride = 3}}}});
    EXPECT_EQ(params.dims[0], (FieldDim{4, 2, {0, 4, 1, 1, 0}, {0, 2, 1, 1, 0}, {0, 1, 1, 0, 3}}));
    EXPECT_EQ(params.dims[1], (FieldDim{2, 1, {0, 2, 1, 1, 0}, {0, 1, 1, 1, 0}, {0, 1, 1, 0, 1}}));
    EXPECT_TRUE(isZero(params));
    EXPECT_TRUE(conv::isZero({.batchSize = 0}));
    EXPECT_FALSE(isZero(along({4, 2})));
}

TEST(Canonical, HandlesAFieldTooLongToWalk) {
    constexpr std::int64_t kLong = std::int64_t{1} << 38;
    const ConvParams params = along({kLong, 3, {}, {}, {.stride = 2}});
    EXPECT_EQ(canonicalise(params), along({kLong, 3, {.truncationUpper = 1}, {}, {.stride = 2}}));
    EXPECT_EQ(usefulMultiplications(params), 3 * (0x1p37 - 1));
}

TEST(Canonical, AgreesWithTheLiveTriplesWrittenOut) {
    Random random(1);
    for (int trial = 0; trial < 5000; ++trial) {
        const ConvParams params = along(drawDim(random));
        SCOPED_TRACE(toJson(params));
        const std::vector<Triple> triples = liveTriples(params.dims[0]);
        ASSERT_EQ(usefulMultiplications(params), static_cast<double>(triples.size()));

        const Tensor x = wholeNumbers(params.activationShape(), random);
        const Tensor w = wholeNumbers(params.weightShape(), random);
        std::vector<double> sums(elementCount(params.outputShape()));
        for (const auto& [o, i, k] : triples) {
            sums[static_cast<std::size_t>(o)] +=
                x.get(static_cast<std::size_t>(i)) * w.get(static_cast<std::size_t>(k));
        }
        ASSERT_EQ(convolve(params, x, w).toDoubles(), sums);
        if (triples.empty()) continue;

        const auto ends = [&](std::int64_t Triple::* index, std::int64_t size) {
            std::pair margins{size, size};
            for (const Triple& triple : triples) {
                margins = {std::min(margins.first, triple.*index), std::min(margins.second, size - 1 - triple.*index)};
            }
            return margins;
        };
        const FieldDim dim = canonicalise(params).dims[0];
        ASSERT_EQ(std::pair(dim.input.truncationLower, dim.input.truncationUpper), ends(&Triple::input, dim.inputSize));
        ASSERT_EQ(std::pair(dim.kernel.truncationLower, dim.kernel.truncationUpper),
                  ends(&Triple::kernel, dim.kernelSize));
        ASSERT_EQ(std::pair(dim.output.paddingLower, dim.output.paddingUpper), ends(&Triple::output, dim.outputSize()));
    }
}

TEST(Canonical, IsIdempotentAndKeepsTheResult) {
    Random random(2);
    for (int trial = 0; trial < 3000; ++trial) {
        ConvParams params{.batchSize = random.integer(1, 2),
                          .inputChannelsPerConvGroup = random.integer(1, 2),
                          .outputChannelsPerConvGroup = random.integer(1, 2),
                          .numConvGroups = random.integer(1, 2)};
        for (int d = 0; d <= trial % 3; ++d) params.dims.push_back(drawDim(random));
        SCOPED_TRACE(toJson(params));
        ASSERT_EQ(conv::parseParams(toJson(params)), params);
        const ConvParams canonical = canonicalise(params);
        ASSERT_EQ(canonicalise(canonical), canonical);
        const Tensor x = wholeNumbers(params.activationShape(), random);
        const Tensor w = wholeNumbers(params.weightShape(), random);
        ASSERT_TRUE(same(convolve(canonical, x, w), convolve(params, x, w)));
    }
}

TEST(Canonical, MatchesTheWorkedCases) {
    SKIP_WITHOUT_CORPUS();
    const auto cases = nlohmann::json::parse(std::ifstream(corpusPath("../reference/conv-cases.json"))).at("cases");
    ASSERT_FALSE(cases.empty());
    for (const auto& worked : cases) {
        EXPECT_EQ(toJson(canonicalise(conv::parseParams(worked.at("params").dump()))),
                  toJson(conv::parseParams(worked.at("before").at(0).at("params").dump())));
    }
}

TEST(Convolve, RefusesOperandsOfAnotherShape) {
    EXPECT_EQ(errorOf([] { convolve(along({4, 2}), iota({1, 1, 4, 1}), iota({2})); }).cause,
              "the convolution needs weights of shape [1, 2, 1, 1], but got [2]");
}

}  // namespace
}  // namespace opscope::test
