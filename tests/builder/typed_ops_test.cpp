#include <opscope/builder/graph_builder.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

class TypedOps : public testing::Test {
protected:
    ValueId ones(const Shape& shape) { return b.weight(Tensor::filled(ElementType::Float32, shape, 1)); }

    /// The op that made the value, its attributes, and the value's type. Types are worked out from ONNX's definitions.
    std::string made(ValueId value) const {
        const auto graph = b.graph();
        const Node& node = (*graph)[(*graph)[value].producer];
        std::string text = node.op;
        for (const NamedAttribute& attribute : node.attributes) {
            const bool list = attribute.value.kind() == AttributeKind::Ints;
            if (!list) text += " " + attribute.name + "=" + toString(attribute.value);
        }
        return text + " " + toString(b.type(value));
    }

    GraphBuilder b;
    ValueId image = b.input(ElementType::Float32, {Dim::symbol("n"), 4, 9, 9});
    ValueId x = b.input(ElementType::Float32, {2, 6});
};

TEST_F(TypedOps, Windows) {
    EXPECT_EQ(made(b.conv(image, ones({6, 2, 3, 3}), ones({6}), {{2, 1}, {1, 0, 1, 0}, {1, 2}, 2})),
              "Conv group=2 float32[n, 6, 5, 5]");
    EXPECT_EQ(made(b.convTranspose(image, ones({4, 3, 2, 2}), {}, {.strides = {2, 2}})),
              "ConvTranspose float32[n, 3, 18, 18]");
    EXPECT_EQ(made(b.maxPool(image, {.kernel = {2, 2}, .strides = {2, 2}, .ceilMode = true})),
              "MaxPool ceil_mode=1 float32[n, 4, 5, 5]");
    EXPECT_EQ(made(b.averagePool(image, {.kernel = {3, 2}})), "AveragePool float32[n, 4, 7, 8]");
    EXPECT_EQ(made(b.globalAveragePool(image)), "GlobalAveragePool float32[n, 4, 1, 1]");
}

TEST_F(TypedOps, Products) {
    EXPECT_EQ(made(b.matMul(x, ones({6, 3}))), "MatMul float32[2, 3]");
    EXPECT_EQ(made(b.gemm(x, ones({5, 2}), ones({5}), {0.5, 0.25, true, true})),
              "Gemm alpha=0.5 beta=0.25 transA=1 transB=1 float32[6, 5]");
}

TEST_F(TypedOps, Norms) {
    const ValueId c = ones({4});
    EXPECT_EQ(made(b.batchNorm(image, c, c, c, c, 0.5)), "BatchNormalization epsilon=0.5 float32[n, 4, 9, 9]");
    EXPECT_EQ(made(b.instanceNorm(image, c, c, 0.5)), "InstanceNormalization epsilon=0.5 float32[n, 4, 9, 9]");
    EXPECT_EQ(made(b.groupNorm(image, c, c, 2, 0.5)),
              "GroupNormalization num_groups=2 epsilon=0.5 float32[n, 4, 9, 9]");
    EXPECT_EQ(made(b.layerNorm(x, ones({6}), {}, 1, 0.5)), "LayerNormalization axis=1 epsilon=0.5 float32[2, 6]");
}

TEST_F(TypedOps, Elementwise) {
    const std::pair<ValueId, std::string> cases[] = {{b.relu(x), "Relu"},
                                                     {b.gelu(x), "Gelu"},
                                                     {b.hardSwish(x), "HardSwish"},
                                                     {b.sigmoid(x), "Sigmoid"},
                                                     {b.tanh(x), "Tanh"},
                                                     {b.clip(x, 0, 6), "Clip"},
                                                     {b.softmax(x), "Softmax axis=-1"},
                                                     {b.logSoftmax(x, 0), "LogSoftmax axis=0"},
                                                     {b.add(x, x), "Add"},
                                                     {b.sub(x, x), "Sub"},
                                                     {b.mul(x, x), "Mul"},
                                                     {b.div(x, x), "Div"},
                                                     {b.pow(x, x), "Pow"},
                                                     {b.neg(x), "Neg"},
                                                     {b.abs(x), "Abs"},
                                                     {b.sqrt(x), "Sqrt"},
                                                     {b.exp(x), "Exp"},
                                                     {b.log(x), "Log"},
                                                     {b.erf(x), "Erf"},
                                                     {b.where(b.less(x, x), x, x), "Where"}};
    for (const auto& [value, op] : cases) EXPECT_EQ(made(value), op + " float32[2, 6]");
    EXPECT_EQ(made(b.equal(x, x)), "Equal bool[2, 6]");
    EXPECT_EQ(made(b.less(x, x)), "Less bool[2, 6]");
    EXPECT_EQ(made(b.greater(x, x)), "Greater bool[2, 6]");
    EXPECT_EQ(made(b.cast(x, ElementType::Float16)), "Cast to=10 float16[2, 6]");
}

TEST_F(TypedOps, Reductions) {
    EXPECT_EQ(made(b.reduceSum(x)), "ReduceSum keepdims=1 float32[1, 1]");
    EXPECT_EQ(made(b.reduceMean(x, {1}, false)), "ReduceMean keepdims=0 float32[2]");
    EXPECT_EQ(made(b.reduceMax(x, {0})), "ReduceMax keepdims=1 float32[1, 6]");
    EXPECT_EQ(made(b.reduceMin(x, {-1})), "ReduceMin keepdims=1 float32[2, 1]");
    EXPECT_EQ(made(b.argMax(x, 1, false)), "ArgMax axis=1 keepdims=0 int64[2]");
}

TEST_F(TypedOps, AxesAreAnAttributeInOlderOpsets) {
    b = GraphBuilder({.opset = 17});
    x = b.input(ElementType::Float32, {2, 6});
    EXPECT_EQ(made(b.reduceSum(b.reduceMean(x, {1}), {0}, false)), "ReduceSum keepdims=0 float32[1]");
    EXPECT_EQ(b.graph()->nodes[0].inputs.size(), 1U);
    EXPECT_EQ(b.graph()->nodes[1].inputs.size(), 2U);
}

TEST_F(TypedOps, Movement) {
    EXPECT_EQ(made(b.reshape(image, {0, -1, 9})), "Reshape float32[n, 36, 9]");
    EXPECT_EQ(made(b.flatten(image)), "Flatten axis=1 float32[n, 324]");
    EXPECT_EQ(made(b.unsqueeze(x, {0, 2})), "Unsqueeze float32[1, 2, 1, 6]");
    EXPECT_EQ(made(b.squeeze(ones({1, 3, 1}))), "Squeeze float32[3]");
    EXPECT_EQ(made(b.squeeze(ones({1, 3, 1}), {0})), "Squeeze float32[3, 1]");
    EXPECT_EQ(made(b.transpose(image, {0, 2, 3, 1})), "Transpose float32[n, 9, 9, 4]");
    EXPECT_EQ(made(b.concat({x, x}, 1)), "Concat axis=1 float32[2, 12]");
    EXPECT_EQ(made(b.split(x, {2, 4}, 1).at(1)), "Split axis=1 float32[2, 4]");
    EXPECT_EQ(made(b.gather(x, b.constant(i64({0, 5, 1})), 1)), "Gather axis=1 float32[2, 3]");
    EXPECT_EQ(made(b.slice(x, {1}, {5}, {1})), "Slice float32[2, 4]");
    EXPECT_EQ(made(b.slice(x, {0, 0}, {1, 6}, {}, {1, 2})), "Slice float32[1, 3]");
}

}  // namespace
}  // namespace opscope::test
