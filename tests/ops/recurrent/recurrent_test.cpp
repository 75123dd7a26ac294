#include "../reduce/bound_checks.h"

namespace opscope::test {
namespace {

const Tensor kOne = f32({1, 1, 1}, {1});

/// With the identity as each activation, the equations can be worked by hand.
Op linear(const char* name, std::size_t activations, Attributes attributes, std::size_t results = 1) {
    attributes.set("activations", Strings(activations, "Affine"));
    return {name, std::move(attributes), kLatestOpset, results};
}

TEST(Recurrent, EachSequenceRunsBackwardsFromItsOwnEnd) {
    // The state is a running sum.
    const Tensor ones = f32({2, 1, 1}, {1, 1});
    const Tensor lengths = tensorOf(ElementType::Int32, {2}, {3, 2});
    Op op = linear("RNN", 2, {{"direction", "bidirectional"}}, 2);
    std::vector<Datum> y = op.runAll({f32({3, 2, 1}, {1, 10, 2, 20, 4, 40}), ones, ones, {}, lengths});
    EXPECT_TRUE(same(y[0].tensor, f32({3, 2, 2, 1}, {1, 10, 7, 30, 3, 30, 6, 20, 7, 0, 4, 0})));
    EXPECT_TRUE(same(y[1].tensor, f32({2, 2, 1}, {7, 30, 7, 30})));

    op.attributes.set("layout", 1);
    y = op.runAll({f32({2, 3, 1}, {1, 2, 4, 10, 20, 40}), ones, ones, {}, lengths, f32({2, 2, 1}, {0, 100, 0, 0})});
    EXPECT_TRUE(same(y[0].tensor, f32({2, 3, 2, 1}, {1, 107, 3, 106, 7, 104, 10, 30, 30, 20, 0, 0})));
    EXPECT_TRUE(same(y[1].tensor, f32({2, 2, 1}, {7, 107, 30, 30})));
}

TEST(Recurrent, ALongSequenceKeepsItsState) {
    const Tensor y = linear("RNN", 1, {{"direction", "reverse"}}, 2).runAll({iota({600, 1, 1}), kOne, kOne})[1].tensor;
    EXPECT_EQ(y.get(0), 599 * 300);
}

TEST(Recurrent, AnEmptySequenceEndsInZeros) {
    const std::vector<Datum> y = linear("RNN", 1, {}, 2).runAll({iota({0, 1, 1}), kOne, kOne, {}, {}, kOne});
    EXPECT_TRUE(same(y[0].tensor, iota({0, 1, 1, 1})));
    EXPECT_TRUE(same(y[1].tensor, f32({1, 1, 1}, {0})));
}

TEST(Recurrent, OnlyActivationsThatTakeAParameterUseOne) {
    const Tensor ones = f32({2, 1, 1}, {1, 1});
    const Op op{"RNN",
                {{"direction", "bidirectional"},
                 {"activations", Strings{"relu", "LeakyRelu"}},
                 {"activation_alpha", Floats{0.5}},
                 {"clip", 4.0F}}};
    EXPECT_TRUE(same(op.run({f32({1, 1, 1}, {-6}), ones, ones}), f32({1, 2, 1, 1}, {0, -2})));
}

TEST(Recurrent, GruResetsBeforeOrAfterTheProduct) {
    // z = 0.25, r = 0.5 and H = 2. The candidate is 1 + (0.5*2*3 + 4), or 1 + 0.5*(2*3 + 4).
    const std::vector<Datum> operands{kOne,
                                      f32({1, 3, 1}, {0.25, 0.5, 1}),
                                      f32({1, 3, 1}, {0, 0, 3}),
                                      f32({1, 6}, {0, 0, 0, 0, 0, 4}),
                                      {},
                                      f32({1, 1, 1}, {2})};
    EXPECT_EQ(linear("GRU", 2, {}).run(operands).get(0), 0.75 * 8 + 0.5);
    EXPECT_EQ(linear("GRU", 2, {{"linear_before_reset", 1}}).run(operands).get(0), 0.75 * 6 + 0.5);
}

TEST(Recurrent, LstmOutputGatePeepsAtTheNewCell) {
    // With C = 2: i = 1 + 2, f = 3 + 0.5*2, the new C = 4*2 + 3*4, and o = 2 + 0.25*20.
    const std::vector<Datum> operands{kOne, f32({1, 4, 1}, {1, 2, 3, 4}), f32({1, 4, 1}, {0, 0, 0, 0}), {}, {},
                                      {},   f32({1, 1, 1}, {2}),          f32({1, 3}, {1, 0.25, 0.5})};
    const std::vector<Datum> y = linear("LSTM", 3, {}, 3).runAll(operands);
    EXPECT_EQ(y[1].tensor.get(0), 140);
    EXPECT_EQ(y[2].tensor.get(0), 20);
    EXPECT_EQ(linear("LSTM", 3, {{"input_forget", 1}}, 3).runAll(operands)[2].tensor.get(0), -2 * 2 + 3 * 4);
}

TEST(Recurrent, BoundAdmitsFloatArithmeticAndRefusesAFault) {
    const Tensor x = randomTensor({8, 1, 1}, 1);
    const Tensor halves = f32({1, 4, 1}, {0.5, 0.5, 0.5, 0.5});
    std::vector<float> y;
    float h = 0;
    float c = 0;
    for (const float value : x.as<float>()) {
        const float sum = 0.5F * value + 0.5F * h;
        const float gate = 1 / (1 + std::exp(-sum));
        c = gate * c + gate * std::tanh(sum);
        h = gate * std::tanh(c);
        y.push_back(h);
    }
    const Datum reference = Op{"LSTM"}.runBounded({x, halves, halves});
    EXPECT_TRUE(admits(reference, y));
    y.back() += 2e-5F;
    EXPECT_FALSE(admits(reference, y));
}

TEST(Recurrent, InfersSymbolicSizesAndRejectsBadNodes) {
    const std::vector<Fact> operands{typed("s,b,3"), typed("1,8,3"), typed("1,8,2")};
    EXPECT_EQ(Op{"LSTM"}.infer(operands), "float32[s, 1, b, 2]");
    EXPECT_EQ(rejection({"GRU"}, operands), "W must have the shape [1, 6, 3], but has [1, 8, 3]");
    EXPECT_TRUE(contains(rejection({"LSTM", {{"activations", Strings(3, "Swish")}}}, operands), "Swish"));
    const Tensor tooLong = tensorOf(ElementType::Int32, {1}, {2});
    EXPECT_TRUE(contains(errorOf([&] { Op{"RNN"}.run({kOne, kOne, kOne, {}, tooLong}); }).cause, "sequence_lens"));
}

}  // namespace
}  // namespace opscope::test
