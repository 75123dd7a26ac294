#include <limits>

#include "network.h"

namespace opscope::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Tries one node with its later operands as weights, and as inputs.
void check(const std::string& op, const std::vector<Shape>& shapes, const Attributes& attributes = {},
           int version = kLatestOpset) {
    for (const bool constant : {true, false}) {
        Network net(version);
        std::vector<ValueId> operands;
        std::string label = op;
        for (const Shape& shape : shapes) {
            operands.push_back(constant && !operands.empty() ? net.weight(shape) : net.input(shape));
            label += " " + toString(std::span(shape));
        }
        SCOPED_TRACE(label + (constant ? " with weights" : " with inputs"));
        net.op(op, operands, attributes);
        EXPECT_EQ(net.kernels(), Lines{op});
    }
}

std::size_t fallbacks(const Network& net) {
    return net.run().run->fallbackNodes.size();
}

TEST(OneDnnOps, Conv) {
    check("Conv", {{2, 3, 17}, {5, 3, 4}, {5}}, {{"strides", Ints{2}}, {"pads", Ints{3, 1}}});
    check("Conv", {{1, 16, 9, 8}, {24, 16, 3, 2}}, {{"dilations", Ints{2, 3}}, {"pads", Ints{0, 1, 2, 3}}});
    check("Conv", {{2, 6, 7, 7}, {9, 2, 3, 3}, {9}}, {{"group", 3}});
    check("Conv", {{1, 12, 8, 8}, {12, 1, 3, 3}}, {{"group", 12}, {"strides", Ints{2, 2}}});
    check("Conv", {{1, 4, 5, 6, 7}, {8, 4, 2, 3, 1}, {8}});
    for (const char* mode : {"SAME_UPPER", "SAME_LOWER", "VALID"}) {
        check("Conv", {{1, 3, 8, 7}, {4, 3, 3, 2}}, {{"auto_pad", mode}, {"strides", Ints{2, 3}}});
    }
}

TEST(OneDnnOps, ConvTranspose) {
    check("ConvTranspose", {{2, 4, 9}, {4, 3, 3}, {3}}, {{"dilations", Ints{2}}});
    check("ConvTranspose", {{1, 6, 4, 5}, {6, 4, 3, 3}, {8}},
          {{"group", 2}, {"strides", Ints{2, 3}}, {"pads", Ints{1, 0, 1, 0}}, {"output_padding", Ints{1, 2}}});
    check("ConvTranspose", {{1, 2, 4, 4}, {2, 3, 3, 3}}, {{"strides", Ints{2, 2}}, {"output_shape", Ints{8, 6}}});
    check("ConvTranspose", {{1, 2, 4, 4}, {2, 3, 3, 3}}, {{"strides", Ints{2, 2}}, {"auto_pad", "SAME_UPPER"}});
}

TEST(OneDnnOps, Gemm) {
    for (const Shape& c : {Shape{}, Shape{16}, Shape{1, 16}, Shape{3, 1}, Shape{3, 16}}) {
        check("Gemm", {{3, 8}, {16, 8}, c}, {{"transB", 1}});
        check("Gemm", {{8, 3}, {8, 16}, c}, {{"transA", 1}, {"alpha", 0.5}, {"beta", -2.0}});
    }
    check("Gemm", {{3, 5}, {5, 7}}, {{"alpha", 3.0}});
}

TEST(OneDnnOps, MatMulOfEveryRank) {
    for (const Shape& a : {Shape{8}, Shape{5, 8}, Shape{3, 1, 8}, Shape{2, 1, 5, 8}}) {
        for (const Shape& b : {Shape{8}, Shape{8, 16}, Shape{3, 8, 1}, Shape{4, 1, 3, 8, 7}}) check("MatMul", {a, b});
    }
}

TEST(OneDnnOps, Pooling) {
    for (const int ceil : {0, 1}) {
        Attributes window{
            {"kernel_shape", Ints{3, 3}}, {"strides", Ints{2, 2}}, {"pads", Ints{1, 0, 1, 2}}, {"ceil_mode", ceil}};
        check("MaxPool", {{2, 5, 8, 8}}, window);
        check("AveragePool", {{2, 5, 8, 8}}, window);
        window.set("count_include_pad", 1);
        check("AveragePool", {{2, 5, 8, 8}}, window);
    }
    check(
        "AveragePool", {{1, 8, 8, 4}},
        {{"kernel_shape", Ints{2, 1}}, {"strides", Ints{1, 2}}, {"pads", Ints{0, 0, 1, 0}}, {"count_include_pad", 1}});
    check("MaxPool", {{1, 3, 11}}, {{"kernel_shape", Ints{3}}, {"dilations", Ints{2}}});
    check("MaxPool", {{1, 3, 4, 5, 6}}, {{"kernel_shape", Ints{2, 2, 2}}, {"auto_pad", "SAME_LOWER"}});
    check("GlobalAveragePool", {{2, 5, 7, 3}});
    check("GlobalMaxPool", {{2, 5, 7}});
}

TEST(OneDnnOps, Reductions) {
    for (const Ints& axes : {Ints{2, 3}, Ints{-1}, Ints{0, 2}, Ints{0, 1, 2, 3}}) {
        check("ReduceMean", {{2, 3, 4, 5}}, {{"axes", axes}, {"keepdims", 0}}, 13);
        Network net;
        net.op("ReduceMax", {net.conv(net.input({2, 8, 4, 5})), net.ints(axes)});
        EXPECT_EQ(net.kernels(), (Lines{"Conv", "ReduceMax"}));
    }
}

TEST(OneDnnOps, Norms) {
    check("LayerNormalization", {{2, 3, 20}, {20}, {20}});
    check("LayerNormalization", {{2, 3, 20}, {3, 20}}, {{"axis", 1}, {"epsilon", 0.5}});
    check("LayerNormalization", {{2, 3, 20}, {20}, {3, 1}}, {{"axis", 1}});
    check("InstanceNormalization", {{2, 3, 4, 5}, {3}, {3}});
    for (const Shape& shape : {Shape{4, 6}, Shape{2, 6, 3, 5}}) {
        Network net;
        net.batchNorm(net.input(shape), 6);
        EXPECT_EQ(net.kernels(), Lines{"BatchNormalization"});
    }
}

TEST(OneDnnOps, SoftmaxBeforeAndSinceOpset13) {
    for (const int version : {11, 13}) {
        for (const char* op : {"Softmax", "LogSoftmax"}) {
            check(op, {{2, 3, 4}}, {}, version);
            for (const int axis : {0, 1, -1}) check(op, {{2, 3, 4}}, {{"axis", axis}}, version);
        }
    }
}

TEST(OneDnnOps, BinaryOpsBroadcast) {
    for (const char* op : {"Add", "Sub", "Mul", "Div", "Max", "Min"}) {
        for (const Shape& other : {Shape{2, 3, 4}, Shape{}, Shape{3, 1}, Shape{5, 1, 1, 4}}) {
            check(op, {{2, 3, 4}, other});
            check(op, {other, {2, 3, 4}});
        }
    }
    check("PRelu", {{2, 3, 4}, {3, 1}});
    check("Add", {{7, 101, 103}, {101, 1}});  // Several threads, whose shares end inside rows.
}

TEST(OneDnnOps, UnaryOpsKeepNanAndInfinity) {
    for (const char* op : {"Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish", "HardSigmoid", "Gelu", "Abs", "Neg",
                           "Erf", "Exp", "Log", "Sqrt", "Reciprocal"}) {
        Network net;
        net.op(op, {net.input(f32({9}, {kNan, kInf, -kInf, 0, -4, -0.5, 0.25, 1, 4}))});
        EXPECT_EQ(net.kernels(), Lines{op});
    }
}

TEST(OneDnnOps, SoftmaxHandlesMasksAndNan) {
    for (const char* op : {"Softmax", "LogSoftmax"}) {
        Network net;
        net.op(op, {net.input(f32({4, 3}, {-kInf, 0, 1, -kInf, -kInf, -kInf, 0, kNan, 1, 0, 1, kInf}))});
        EXPECT_EQ(net.kernels(), Lines{op});
    }
}

TEST(OneDnnOps, MaxPoolKeepsNanAndMinusInfinity) {
    Network net;
    net.op("MaxPool", {net.input(f32({1, 2, 4}, {-kInf, -kInf, 1, 2, kNan, 3, 4, kNan}))}, {{"kernel_shape", Ints{2}}});
    EXPECT_EQ(net.kernels(), Lines{"MaxPool"});
}

TEST(OneDnnOps, DataMovementFollowsTheLayout) {
    Network net;
    const ValueId image = net.conv(net.input({2, 8, 3, 4}));
    const ValueId joined = net.op("Concat", {image, net.input({2, 3, 3, 4}), image}, {{"axis", 1}});
    const ValueId tokens =
        net.op("Transpose", {net.op("Reshape", {joined, net.ints({2, 19, 12})})}, {{"perm", Ints{0, 2, 1}}});
    net.op("Squeeze", {net.op("Unsqueeze", {net.op("Transpose", {tokens}), net.ints({1})})});
    net.op("Identity", {net.op("Flatten", {image})});
    EXPECT_EQ(net.kernels(), (Lines{"Conv", "Concat", "Reshape", "Transpose", "Transpose", "Unsqueeze", "Squeeze",
                                    "Flatten", "Identity"}));
}

TEST(OneDnnDeclines, OtherTypesAndEmptyTensors) {
    Network net;
    net.op("Relu", {net.input(randomTensor({4}, 1, ElementType::Float64))});
    net.op("Neg", {net.input(i64({1, 2}))});
    net.op("MatMul", {net.input({2, 0}), net.input({0, 3})});
    EXPECT_EQ(fallbacks(net), 3);
}

TEST(OneDnnDeclines, WhatItCannotExpress) {
    Network net;
    const ValueId x = net.input({1, 2, 4, 4});
    net.op("MaxPool", {x}, {{"kernel_shape", Ints{2, 2}}}, 2);
    net.op("LayerNormalization", {x, net.weight({4})}, {}, 2);
    net.op("Clip", {x, net.input(f32({}, {0.25}))});
    net.op("Conv", {net.input({1, 1, 2, 2, 2, 2}), net.weight({1, 1, 2, 2, 2, 2})});
    net.op("GlobalAveragePool", {net.input({1, 1, 200, 200})});
    EXPECT_EQ(fallbacks(net), 5);
}

TEST(OneDnnDeclines, AnUnknownOption) {
    Network net;
    net.op("Relu", {net.input({4})});
    EXPECT_TRUE(
        contains(errorOf([&] { net.run({.backendOptions = {{"colour", "red"}}}); }).cause, "no option 'colour'"));
}

}  // namespace
}  // namespace opscope::test
