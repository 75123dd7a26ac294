#include <cmath>

#include "support/single_op.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using enum ElementType;

Op contrib(const std::string& name, Attributes attributes = {}, std::size_t results = 1) {
    return {"com.microsoft::" + name, std::move(attributes), 1, results};
}

Tensor bytes(Shape shape, const std::vector<double>& values) {
    return tensorOf(UInt8, std::move(shape), values);
}

Tensor i32(Shape shape, const std::vector<double>& values) {
    return tensorOf(Int32, std::move(shape), values);
}

TEST(FusedConv, AddsTheResidualBeforeTheActivation) {
    const Op op = contrib("FusedConv", {{"activation", "Clip"}, {"activation_params", Floats{0, 6}}});
    const Tensor y = op.run({f32({1, 1, 3}, {-2, 1, 3}), f32({1, 1, 1}, {2}), {}, f32({1, 1, 3}, {1, 1, 1})});
    EXPECT_TRUE(same(y, f32({1, 1, 3}, {0, 3, 6})));
}

TEST(FusedGemm, GivesTheActivationItsOwnAlpha) {
    const Op op = contrib("FusedGemm", {{"activation", "LeakyRelu"}, {"activation_alpha", 0.25}, {"alpha", 2.0}});
    EXPECT_TRUE(same(op.run({f32({1, 1}, {2}), f32({1, 2}, {-1, 1})}), f32({1, 2}, {-1, 4})));
}

TEST(FusedMatMul, MovesBatchAxesAndScales) {
    const Op op = contrib("FusedMatMul", {{"transBatchA", 1}, {"transB", 1}, {"alpha", 0.5}});
    EXPECT_EQ(op.infer({typed("m,b,4"), typed("b,n,4")}), "float32[b, m, n]");
    EXPECT_TRUE(same(op.run({iota({2, 2, 1}), f32({2, 1, 1}, {2, 4})}), f32({2, 2, 1}, {0, 2, 2, 6})));
}

TEST(ContribGelu, EachFormHasItsOwnCurve) {
    const Tensor half = f32({1}, {0.5});
    EXPECT_NEAR(contrib("Gelu").run({f32({1}, {1})}).get(0), 0.8413447, 1e-6);
    EXPECT_NEAR(contrib("BiasGelu").run({half, half}).get(0), 0.8413447, 1e-6);
    EXPECT_NEAR(contrib("FastGelu").run({half, half}).get(0), 0.8411920, 1e-6);
    EXPECT_NEAR(contrib("QuickGelu", {{"alpha", 2.0}}).run({half}).get(0), 0.5 / (1 + std::exp(-1)), 1e-6);
}

TEST(SkipLayerNormalization, NormalisesTheSumAndGivesItToo) {
    const std::vector<Datum> y =
        contrib("SkipLayerNormalization", {}, 4)
            .runAll({f32({1, 2}, {1, 2}), f32({1, 2}, {0, 2}), f32({2}, {2, 3}), f32({2}, {1, 1}), f32({2}, {0, 1})});
    EXPECT_TRUE(same(y[0].tensor, f32({1, 2}, {-1, 4}), 1e-6));
    EXPECT_TRUE(same(y[3].tensor, f32({1, 2}, {1, 5})));
}

TEST(SimplifiedLayerNormalization, DividesByTheRootMeanSquare) {
    const Tensor gain = f32({2}, {5, 10});
    const std::vector<Datum> y =
        Op{"SimplifiedLayerNormalization", {{"epsilon", 0.0}}, 14, 2}.runAll({f32({1, 2}, {1, 7}), gain});
    EXPECT_TRUE(same(y[0].tensor, f32({1, 2}, {1, 14}), 1e-6));
    EXPECT_TRUE(same(y[1].tensor, f32({1, 1}, {0.2}), 1e-6));
    const Tensor skipped =
        contrib("SkipSimplifiedLayerNormalization").run({f32({1, 2}, {1, 3}), f32({1, 2}, {0, 4}), gain});
    EXPECT_TRUE(same(skipped, f32({1, 2}, {1, 14}), 1e-6));
}

TEST(EmbedLayerNormalization, AddsPositionsAndCountsTheMask) {
    const std::vector<Datum> y = contrib("EmbedLayerNormalization", {}, 3)
                                     .runAll({i32({1, 2}, {1, 0}),
                                              {},
                                              iota({2, 2}),
                                              f32({2, 2}, {3, 0, 0, 1}),
                                              {},
                                              f32({2}, {1, 1}),
                                              f32({2}, {0, 0}),
                                              i32({1, 2}, {1, 0})});
    EXPECT_TRUE(same(y[0].tensor, f32({1, 2, 2}, {1, -1, -1, 1}), 1e-6));
    EXPECT_TRUE(same(y[1].tensor, i32({1}, {1})));
    EXPECT_TRUE(same(y[2].tensor, f32({1, 2, 2}, {5, 3, 0, 2})));
}

// In the attention tests the queries are zero, so each result is the mean of the values that its query may see.

TEST(ContribAttention, HeedsEachKindOfMask) {
    const auto run = [](const Tensor& mask, int causal) {
        return contrib("Attention", {{"num_heads", 1}, {"unidirectional", causal}})
            .run({f32({1, 3, 1}, {1, 3, 8}), f32({1, 3}, {0, 1, 1}), {}, mask});
    };
    EXPECT_TRUE(same(run({}, 1), f32({1, 3, 1}, {1, 2, 4}), 1e-6));
    EXPECT_NEAR(run(i32({1}, {2}), 0).get(0), 2, 1e-6);
    EXPECT_NEAR(run(i32({2}, {3, 1}), 0).get(0), 5.5, 1e-6);
    EXPECT_NEAR(run(i32({1, 3}, {1, 0, 1}), 0).get(0), 4.5, 1e-6);
}

TEST(MultiHeadAttention, ExtendsItsCache) {
    const Op op = contrib("MultiHeadAttention", {{"num_heads", 2}}, 3);
    const Tensor zeros(Float32, {1, 1, 2});
    const Tensor past = f32({1, 2, 1, 1}, {1, 2});
    const std::vector<Datum> y = op.runAll({zeros, zeros, f32({1, 1, 2}, {3, 8}), {}, {}, {}, past, past});
    EXPECT_TRUE(same(y[0].tensor, f32({1, 1, 2}, {2, 5}), 1e-6));
    EXPECT_TRUE(same(y[2].tensor, f32({1, 2, 2, 1}, {1, 3, 2, 8})));
    const Fact x = typed("b,s,8");
    EXPECT_EQ(op.infer({x, x, x, {}, typed("b,t", Int32), {}, typed("b,2,p,4"), typed("b,2,p,4")}), "float32[b, s, 8]");
}

TEST(MultiHeadAttention, TheLastCausalQuerySeesEveryKey) {
    const Op op = contrib("MultiHeadAttention", {{"num_heads", 1}, {"unidirectional", 1}});
    const Tensor values = f32({1, 3, 1}, {1, 3, 8});
    EXPECT_TRUE(same(op.run({Tensor(Float32, {1, 2, 1}), values, values}), f32({1, 2, 1}, {1, 4}), 1e-6));
}

TEST(MultiHeadAttention, UnpacksQueriesKeysAndValues) {
    const Op op = contrib("MultiHeadAttention", {{"num_heads", 1}});
    const Tensor mean = f32({1, 2, 1}, {3, 3});
    EXPECT_TRUE(same(op.run({f32({1, 2, 1, 3, 1}, {0, 7, 2, 0, 9, 4})}), mean, 1e-6));
    EXPECT_TRUE(same(op.run({Tensor(Float32, {1, 2, 1}), f32({1, 2, 1, 2, 1}, {7, 2, 9, 4})}), mean, 1e-6));
}

TEST(GroupQueryAttention, PutsEachSequencesTokenAfterItsOwnPast) {
    const Op op = contrib("GroupQueryAttention", {{"num_heads", 2}, {"kv_num_heads", 1}}, 3);
    const Tensor fresh = f32({2, 1, 1}, {6, 10});
    const Tensor past = f32({2, 1, 2, 1}, {1, 2, 4, 99});
    const auto run = [&](double last) {
        return op.runAll({Tensor(Float32, {2, 1, 2}), fresh, fresh, past, past, i32({2}, {last, 1}), i32({}, {3})});
    };
    EXPECT_TRUE(same(run(2)[0].tensor, f32({2, 1, 2}, {3, 3, 7, 7}), 1e-6));
    EXPECT_TRUE(same(run(2)[2].tensor, f32({2, 1, 3, 1}, {1, 2, 6, 4, 10, 0})));
    EXPECT_TRUE(contains(errorOf([&] { run(3); }).cause, "seqlens_k of 3"));
}

TEST(GroupQueryAttention, KeepsSymbolicSizes) {
    const Fact fresh = typed("b,s,8");
    const Fact past = typed("b,1,p,8");
    const Fact table = typed("64,4");
    const std::vector<Fact> y =
        contrib("GroupQueryAttention", {{"num_heads", 2}, {"kv_num_heads", 1}, {"do_rotary", 1}}, 3)
            .inferAll({typed("b,s,16"), fresh, fresh, past, past, typed("b", Int32), typed("", Int32), table, table});
    EXPECT_EQ(toString(y[0].type), "float32[b, s, 16]");
    EXPECT_EQ(toString(y[1].type), "float32[b, 1, ?, 8]");
}

TEST(ContribRotaryEmbedding, CountsOnFromASinglePosition) {
    const Tensor y =
        contrib("RotaryEmbedding")
            .run({f32({1, 2, 2}, {1, 2, 3, 4}), i64({1}), f32({3, 1}, {1, 0, -1}), f32({3, 1}, {0, 1, 0})});
    EXPECT_TRUE(same(y, f32({1, 2, 2}, {-2, 1, -3, -4})));
}

TEST(MatMulNBits, ReadsTheLowBitsFirstAndDropsThePadding) {
    const Op op = contrib("MatMulNBits", {{"K", 3}, {"N", 1}, {"block_size", 2}});
    std::vector<Datum> operands{f32({1, 3}, {1, 10, 100}), bytes({1, 2, 1}, {0xA9, 0xFB}), f32({2}, {1, 2})};
    EXPECT_TRUE(same(op.run(operands), f32({1, 1}, {621})));
    operands.emplace_back(bytes({1}, {0xA9}));
    EXPECT_TRUE(same(op.run(operands), f32({1, 1}, {210})));
}

TEST(GatherBlockQuantized, UnpacksBytesAroundTheMiddleOfTheRange) {
    const Op op = contrib("GatherBlockQuantized", {{"block_size", 2}});
    std::vector<Datum> operands{bytes({2, 2}, {0x00, 0x00, 0xA9, 0x7B}), i32({1, 1}, {-1}), f32({2, 2}, {1, 1, 2, 10})};
    EXPECT_TRUE(same(op.run(operands), f32({1, 1, 4}, {2, 4, 30, -10})));  // 9, 10, 11 and 7, less 8.
    operands.emplace_back(bytes({2, 1}, {0x00, 0x79}));
    EXPECT_TRUE(same(op.run(operands), f32({1, 1, 4}, {0, 2, 40, 0})));
}

TEST(GatherBlockQuantized, EachRowOfZeroPointsStartsANewByte) {
    const Tensor y = contrib("GatherBlockQuantized", {{"block_size", 2}})
                         .run({bytes({2, 1}, {0, 0}), i32({}, {1}), f32({2, 1}, {1, 1}), bytes({2, 1}, {0, 1})});
    EXPECT_TRUE(same(y, f32({2}, {-1, -1})));
}

TEST(GatherBlockQuantized, GathersFourBitNumbersAlongOrAcrossTheBlocks) {
    const std::vector<Datum> operands{tensorOf(Int4, {2, 3}, {1, 2, 3, -4, 5, -6}), i32({}, {1}),
                                      f32({2, 2}, {1, 10, 100, 1000})};
    EXPECT_TRUE(same(contrib("GatherBlockQuantized", {{"block_size", 2}}).run(operands), f32({3}, {-400, 500, -6000})));
    EXPECT_TRUE(same(contrib("GatherBlockQuantized", {{"block_size", 2}, {"gather_axis", 1}}).run(operands),
                     f32({2}, {2, 500})));
}

TEST(QEmbedLayerNormalization, GivesEachTableItsOwnScaleAndZeroPoint) {
    // The word is (2, 0) and its position (0, 3), so the sum normalises to (-1, 1). Gamma is (1, 2) and beta (10, 20).
    const std::vector<Datum> y = contrib("QEmbedLayerNormalization", {}, 2)
                                     .runAll({i32({1, 1}, {0}),
                                              {},
                                              bytes({1, 2}, {9, 1}),
                                              bytes({1, 2}, {2, 3}),
                                              {},
                                              bytes({2}, {5, 7}),
                                              bytes({2}, {5, 6}),
                                              i32({1, 1}, {1}),
                                              f32({}, {0.25}),
                                              f32({}, {3}),
                                              {},
                                              f32({}, {0.5}),
                                              f32({}, {10}),
                                              bytes({}, {1}),
                                              bytes({}, {2}),
                                              {},
                                              bytes({}, {3}),
                                              bytes({}, {4})});
    EXPECT_TRUE(same(y[0].tensor, f32({1, 1, 2}, {9, 22}), 1e-6));
    EXPECT_TRUE(same(y[1].tensor, i32({1}, {1})));
}

TEST(QAttention, ProjectsInIntegersAndAttendsInFloats) {
    // The queries' weights are at their zero point, so both keys count alike. The values are 0.25 x + 1.
    std::vector<Datum> operands{bytes({1, 2, 1}, {5, 9}), bytes({1, 3}, {2, 7, 3}),
                                f32({3}, {0, 0, 1}),      f32({}, {0.5}),
                                f32({}, {0.5}),           {},
                                bytes({}, {1}),           bytes({}, {2})};
    const Op op = contrib("QAttention", {{"num_heads", 1}});
    EXPECT_TRUE(same(op.run(operands), f32({1, 2, 1}, {2.5, 2.5})));
    operands[5] = i32({1}, {1});
    EXPECT_TRUE(same(op.run(operands), f32({1, 2, 1}, {2, 2})));
}

TEST(DynamicQuantizeLstm, RoundsTheInputAndEachStateToBytes) {
    // The activations are the identity, and the biases open the input and output gates and shut the forget gate.
    // So h = 2 x + the last h, from x and h in steps of a 255th of their range.
    const Op op = contrib("DynamicQuantizeLSTM", {{"hidden_size", 1}, {"activations", Strings(3, "Affine")}});
    const Tensor weights = bytes({1, 1, 4}, {3, 3, 3, 5});
    std::vector<Datum> operands{f32({2, 2, 1}, {255, 1.4, 0, 0}),
                                weights,
                                weights,
                                f32({1, 8}, {1, 1, 0, 0, 0, 0, 0, 0}),
                                {},
                                f32({1, 2, 1}, {0, 0}),
                                {},
                                {},
                                f32({1}, {1}),
                                bytes({1}, {3}),
                                f32({1, 4}, {9, 9, 9, 0.5}),
                                bytes({1, 4}, {3, 3, 3, 3})};
    EXPECT_TRUE(same(op.run(operands), f32({2, 1, 2, 1}, {510, 2, 510, 2})));
    operands[0] = f32({2, 2, 1}, {0, 0, 0, 0});
    operands[5] = f32({1, 2, 1}, {510, 3.4});
    EXPECT_TRUE(same(op.run(operands), f32({2, 1, 2, 1}, {510, 4, 510, 4})));
    operands[9] = bytes({2}, {3, 3});
    EXPECT_TRUE(contains(errorOf([&] { op.run(operands); }).cause, "W_zero_point must have the shape [1]"));
}

TEST(QuantisedProducts, ScaleTheirIntegerSums) {
    const Tensor a = bytes({1, 2}, {1, 255});
    const Tensor b = bytes({2, 1}, {3, 2});
    const Tensor one = bytes({}, {1});
    const Tensor two = f32({}, {2});
    EXPECT_EQ(contrib("QGemm", {{"alpha", 0.5}}).run({a, two, one, b, two, one, i32({1}, {6})}).get(0), 520);
    EXPECT_EQ(contrib("MatMulIntegerToFloat").run({a, b, two, two, one, one, f32({1}, {6})}).get(0), 1022);
    EXPECT_EQ(contrib("DynamicQuantizeMatMul").run({f32({1, 2}, {1.2, 255}), b, two, one}).get(0), 514);
}

TEST(QLinearOps, RequantiseWhatTheRealOpGives) {
    const Tensor x = bytes({1, 2, 1}, {2, 10});  // -2 and 2.
    const Tensor half = f32({}, {0.5});
    const Tensor six = bytes({}, {6});
    const Tensor fine = f32({}, {0.01});
    const auto gives = [](const Op& op, const std::vector<Datum>& operands, const Ints& expected) {
        EXPECT_EQ(op.run(operands).toInts(), expected) << op.name;
    };
    gives(contrib("QLinearAdd"), {x, half, six, x, half, {}, half, six}, {4, 20});
    gives(contrib("QLinearMul"), {x, half, six, x, half, six, half}, {8, 8});
    gives(contrib("QLinearSigmoid"), {x, half, six, fine}, {12, 88});
    gives(contrib("QLinearLeakyRelu", {{"alpha", 0.5}}), {x, half, six, half, six}, {4, 10});
    gives(contrib("QLinearSoftmax", {{"opset", 11}, {"axis", 0}}), {x, half, six, fine, bytes({}, {0})}, {2, 98});
    gives(contrib("QLinearGlobalAveragePool", {{"channels_last", 1}}), {x, half, six, half, six}, {6});
    gives(contrib("QLinearAveragePool", {{"channels_last", 1}, {"kernel_shape", Ints{2}}}), {x, half, {}, half}, {6});
    gives(contrib("QLinearConcat", {{"axis", 1}}), {half, six, x, half, six, x, f32({}, {1}), bytes({}, {2})},
          {2, 10, 6, 22});
    gives(contrib("QLinearWhere"), {tensorOf(Bool, {2, 1}, {1, 0}), x, half, six, six, half, six, half, six}, {2, 6});
    gives(contrib("QuantizeLinear"), {f32({1}, {2}), half, six}, {10});
    gives(contrib("DequantizeLinear"), {x, half, six}, {-2, 2});
}

TEST(ContribOps, RefuseByNameWhatTheyDoNotHonour) {
    const auto cause = [](const Op& op, const std::vector<Fact>& operands) {
        return errorOf([&] { op.infer(operands); }).cause;
    };
    const Fact x = typed("1,2,6");
    EXPECT_TRUE(contains(cause(contrib("Gelu", {{"novel", 1}}), {x}), "'novel'"));
    EXPECT_TRUE(contains(cause(contrib("Attention", {{"num_heads", 1}, {"do_rotary", 1}}), {x, x}), "'do_rotary'"));
    EXPECT_TRUE(contains(cause(contrib("MatMulNBits"), {x, x, x, {}, x}), "g_idx"));
}

}  // namespace
}  // namespace opscope::test
