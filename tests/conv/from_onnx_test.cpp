#include <gtest/gtest.h>

#include <opscope/base/random.h>
#include <opscope/conv/execute.h>
#include <opscope/conv/from_onnx.h>

#include "support/single_op.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using conv::OnnxConv;

/// A node whose sizes are sure to fit each other.
OnnxConv drawNode(Random& random, bool transposed) {
    const Strings modes{"NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"};
    OnnxConv node{.transposed = transposed, .group = random.integer(1, 3)};
    node.autoPad = modes[static_cast<std::size_t>(random.integer(0, 4))];
    const std::int64_t in = random.integer(1, 5);
    const std::int64_t out = random.integer(1, 3);
    node.input = {random.integer(1, 2), node.group * in};
    node.weights = transposed ? Shape{node.group * in, out} : Shape{node.group * out, in};
    const bool sized = transposed && random.integer(0, 2) == 0;
    for (std::int64_t d = random.integer(1, 3); d > 0; --d) {
        node.weights.push_back(random.integer(1, 3));
        node.dilations.push_back(random.integer(1, 2));
        const std::int64_t extent = (node.weights.back() - 1) * node.dilations.back() + 1;
        const std::int64_t stride = random.integer(1, transposed ? std::min<std::int64_t>(extent, 3) : 3);
        node.strides.push_back(stride);
        node.input.push_back(transposed ? random.integer(3, 4) : extent + random.integer(0, 4));
        if (transposed) node.outputPadding.push_back(random.integer(0, stride - 1));
        if (sized) node.outputShape.push_back(stride * (node.input.back() - 1) + extent - random.integer(0, 2));
        if (node.autoPad == "NOTSET") node.pads.insert(node.pads.end(), {random.integer(0, 1), random.integer(0, 1)});
    }
    return node;
}

Op opOf(const OnnxConv& node) {
    Op op{
        node.transposed ? "ConvTranspose" : "Conv",
        {{"group", node.group}, {"auto_pad", node.autoPad}, {"strides", node.strides}, {"dilations", node.dilations}}};
    if (!node.pads.empty()) op.attributes.set("pads", node.pads);
    if (!node.outputPadding.empty()) op.attributes.set("output_padding", node.outputPadding);
    if (!node.outputShape.empty()) op.attributes.set("output_shape", node.outputShape);
    return op;
}

TEST(FromOnnx, ConvolvesAsTheReferenceOpsDo) {
    Random random(3);
    for (int trial = 0; trial < 600; ++trial) {
        const OnnxConv node = drawNode(random, trial % 2 == 1);
        const conv::ConvParams params = paramsOf(node, ElementType::Float64);
        const Tensor x = randomTensor(node.input, random.bits(), ElementType::Float64);
        const Tensor w = randomTensor(node.weights, random.bits(), ElementType::Float64);
        const Tensor y = convolve(params, internalActivations(params, x), internalWeights(params, w, node.transposed));
        ASSERT_TRUE(same(externalOutput(params, y), opOf(node).run({x, w}), 1e-12))
            << node.autoPad << " " << toJson(params);
    }
}

TEST(FromOnnx, PutsTheOddUnitOfSamePaddingAtTheNamedEnd) {
    OnnxConv node{.input = {1, 1, 6}, .weights = {1, 1, 3}, .autoPad = "SAME_UPPER", .strides = {2}};
    EXPECT_EQ(paramsOf(node).dims[0].input, (conv::OperandTransform{.paddingUpper = 1}));
    node.autoPad = "SAME_LOWER";
    EXPECT_EQ(paramsOf(node).dims[0].input, (conv::OperandTransform{.paddingLower = 1}));
}

TEST(FromOnnx, ATransposedConvolutionDilatesItsInputAndCropsItsOutput) {
    const OnnxConv node{.transposed = true,
                        .input = {1, 1, 4},
                        .weights = {1, 1, 3},
                        .strides = {2},
                        .pads = {1, 0},
                        .outputPadding = {1}};
    EXPECT_EQ(paramsOf(node).dims[0], (conv::FieldDim{4, 3, {0, 0, 2, 2, 3}, {.flip = true}, {1, 0}}));
}

TEST(FromOnnx, RefusesABadNode) {
    const auto refusal = [](OnnxConv node) {
        if (node.input.empty()) node.input = {1, 2, 4};
        if (node.weights.empty()) node.weights = {2, 2, 3};
        return errorOf([&] { paramsOf(node); }).cause;
    };
    EXPECT_EQ(refusal({.group = 0}), "group is 0");
    EXPECT_EQ(refusal({.autoPad = "SAME"}), "auto_pad is 'SAME'");
    EXPECT_EQ(refusal({.strides = {0}}), "strides holds 0");
    EXPECT_EQ(refusal({.pads = {1}}), "pads has 1 value, and this convolution needs 2");
    EXPECT_TRUE(contains(refusal({.weights = {2, 3, 3}}), "2 channels a group"));
    EXPECT_TRUE(contains(refusal({.weights = {2, 2}}), "the weights [2, 2]"));
    EXPECT_TRUE(contains(refusal({.dilations = {std::int64_t{1} << 40}}), "limit"));
    EXPECT_TRUE(contains(refusal({.transposed = true, .outputShape = {7}}), "negative padding"));
}

}  // namespace
}  // namespace opscope::test
