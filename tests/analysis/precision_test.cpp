#include <cmath>

#include <opscope/analysis/compare/judge.h>
#include <opscope/analysis/precision_risk.h>
#include <opscope/builder/graph_builder.h>
#include <opscope/eval/narrowing.h>

#include "support/single_op.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

Tensor through(ElementType type, const Tensor& tensor) {
    return tensor.converted(type).converted(ElementType::Float32);
}

Tensor scaled(const Tensor& tensor, double factor) {
    return Op{"Mul"}.run({tensor, f32({}, {factor})});
}

Datum bounded(const Op& op, const std::vector<Tensor>& operands, Precision precision) {
    std::vector<Type> types;
    for (const Tensor& operand : operands) types.push_back(typeOf(operand));
    const Graph graph = op.graph(types);
    Feeds feeds;
    for (std::size_t i = 0; i < operands.size(); ++i) feeds.emplace_back(graph.main().inputs[i], operands[i]);
    return evaluateGraph(graph, feeds, {.trackErrors = true, .precision = precision}).front();
}

TEST(NarrowBounds, ARoundedConvIsOkAndAWrongOneIsNot) {
    const Op conv{"Conv", {{"pads", Ints{1, 1, 1, 1}}}};
    const Tensor x = randomTensor({1, 64, 8, 8}, 1);
    const Tensor w = scaled(randomTensor({16, 64, 3, 3}, 2), 0.1);
    const Tensor bias = scaled(randomTensor({16}, 3), 0.2);
    for (const Precision precision : {Precision::Float16, Precision::BFloat16}) {
        const auto round = [&](const Tensor& tensor) { return through(storageOf(precision), tensor); };
        const Datum expected = bounded(conv, {x, w, bias}, precision);
        const Tensor y = conv.run({round(x), round(w), round(bias)});
        EXPECT_EQ(judge(round(y), expected).verdict, Verdict::Ok);
        EXPECT_EQ(judge(round(y), bounded(conv, {x, w, bias}, Precision::Float32)).verdict, Verdict::Fault);
        // A runtime that folds a factor into the weights rounds them differently.
        const Tensor folded = scaled(conv.run({round(x), round(scaled(w, 1.3)), round(scaled(bias, 1.3))}), 1 / 1.3);
        EXPECT_EQ(judge(round(folded), expected).verdict, Verdict::Ok);

        EXPECT_EQ(judge(round(scaled(y, 1.02)), expected).verdict, Verdict::Fault);
        EXPECT_EQ(judge(round(conv.run({round(x), round(w)})), expected).verdict, Verdict::Fault);
        const Op shifted{"Conv", {{"pads", Ints{2, 2, 0, 0}}}};
        EXPECT_EQ(judge(round(shifted.run({x, w, bias})), expected).verdict, Verdict::Fault);
    }
}

TEST(NarrowBounds, Tf32MayTruncateAndTouchesOnlyProducts) {
    const auto truncated = [](const Tensor& tensor) {
        Tensor result = tensor.clone();
        for (std::uint32_t& bits : result.mutableAs<std::uint32_t>()) bits &= ~0x1FFFU;
        return result;
    };
    const Tensor a = Op{"Abs"}.run({randomTensor({32, 512}, 1)});
    const Tensor b = Op{"Abs"}.run({randomTensor({512, 32}, 2)});
    const Tensor y = Op{"MatMul"}.run({truncated(a), truncated(b)});
    const Datum expected = bounded({"MatMul"}, {a, b}, Precision::TensorFloat32);
    EXPECT_EQ(judge(y, expected).verdict, Verdict::Ok);
    EXPECT_EQ(judge(scaled(y, 1.01), expected).verdict, Verdict::Fault);
    EXPECT_EQ(judge(truncated(Op{"Exp"}.run({a})), bounded({"Exp"}, {a}, Precision::TensorFloat32)).verdict,
              Verdict::Fault);
}

TEST(NarrowBounds, Float16ExplainsOverflowAndFlushOnlyAtItsLimits) {
    const Tensor x = f32({3}, {300, 0.001, 200});
    const Datum expected = bounded({"Mul"}, {x, x}, Precision::Float16);
    EXPECT_EQ(judge(f32({3}, {INFINITY, 0, 40000}), expected).wrongElements, 0U);
    EXPECT_EQ(judge(f32({3}, {INFINITY, 0, INFINITY}), expected).wrongElements, 1U);
}

/// A matrix times a square tile times that matrix's transpose, in float32.
std::vector<float> sandwich(const std::vector<float>& matrix, const std::vector<float>& tile, std::size_t side) {
    const std::size_t rows = matrix.size() / side;
    std::vector<float> half(rows * side);
    std::vector<float> whole(rows * rows);
    for (std::size_t i = 0; i < half.size(); ++i) {
        for (std::size_t k = 0; k < side; ++k) half[i] += matrix[i / side * side + k] * tile[k * side + i % side];
    }
    for (std::size_t i = 0; i < whole.size(); ++i) {
        for (std::size_t k = 0; k < side; ++k) whole[i] += half[i / rows * side + k] * matrix[i % rows * side + k];
    }
    return whole;
}

/// F(4, 3) on one 6 by 6 tile, by interpolation at 0, 1, -1, 2, -2 and infinity.
Tensor winograd(const Tensor& x, const Tensor& w) {
    const std::vector<float> image{4, 0,  -5, 0, 1, 0, 0, -4, -4, 1,  1, 0, 0, 4, -4, -1, 1, 0,
                                   0, -2, -1, 2, 1, 0, 0, 2,  -1, -2, 1, 0, 0, 4, 0,  -5, 0, 1};
    std::vector<float> filter{6, 0, 0, -4, -4, -4, -4, 4, -4, 1, 2, 4, 1, -2, 4, 0, 0, 24};
    for (float& entry : filter) entry /= 24;
    const std::vector<float> back{1, 1, 1, 1, 1, 0, 0, 1, -1, 2, -2, 0, 0, 1, 1, 4, 4, 0, 0, 1, -1, 8, -8, 1};
    const auto part = [](const Tensor& tensor, std::size_t index, std::size_t size) {
        const std::span<const float> values = tensor.as<float>().subspan(index * size, size);
        return std::vector<float>(values.begin(), values.end());
    };
    std::vector<double> y;
    for (std::int64_t output = 0; output < w.shape()[0]; ++output) {
        std::vector<float> sums(36);
        for (std::int64_t input = 0; input < w.shape()[1]; ++input) {
            const std::vector<float> u = sandwich(filter, part(w, output * w.shape()[1] + input, 9), 3);
            const std::vector<float> v = sandwich(image, part(x, input, 36), 6);
            for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += u[i] * v[i];
        }
        for (const float value : sandwich(back, sums, 6)) y.push_back(value);
    }
    return f32({1, w.shape()[0], 4, 4}, y);
}

TEST(WinogradBound, AllowsTheAlgorithmAndNoSmallFault) {
    for (const std::int64_t channels : {3, 64, 512}) {
        const Tensor w = randomTensor({64, channels, 3, 3}, 2);
        const Tensor dense = randomTensor({1, channels, 6, 6}, 1);
        const Tensor halfBlank = Op{"Mul"}.run({Op{"Abs"}.run({dense}), f32({6}, {1, 1, 1, 0, 0, 0})});
        for (const Tensor& x : {dense, halfBlank}) {
            const Datum expected = Op{"Conv"}.runBounded({x, w});
            const Judgement judgement = judge(winograd(x, w), expected);
            EXPECT_EQ(judgement.verdict, Verdict::Ok) << channels << " channels use " << judgement.boundRatio;
            EXPECT_EQ(judge(scaled(expected.tensor, 1.0001), expected).verdict, Verdict::Fault) << channels;
            EXPECT_EQ(judge(through(ElementType::Float16, expected.tensor), expected).verdict, Verdict::Fault);
        }
    }
}

/// A tanh RNN in float32, for one sequence whose input is as wide as its state and is added to it.
Tensor recur(const Tensor& x, const Tensor& r) {
    const auto width = static_cast<std::size_t>(x.shape()[2]);
    Tensor y(ElementType::Float32, {x.shape()[0], 1, 1, x.shape()[2]});
    const std::span<float> h = y.mutableAs<float>();
    for (std::size_t i = 0; i < h.size(); ++i) {
        float sum = x.as<float>()[i];
        for (std::size_t k = 0; i >= width && k < width; ++k)
            sum += r.as<float>()[i % width * width + k] * h[(i / width - 1) * width + k];
        h[i] = std::tanh(sum);
    }
    return y;
}

TEST(RecurrentBound, JudgesALongSequenceAndNeverBlamesChaos) {
    const Tensor x = randomTensor({60, 1, 64}, 1);
    Tensor identity(ElementType::Float32, {1, 64, 64});
    for (std::size_t i = 0; i < 64; ++i) identity.set(i * 65, 1);
    for (const double gain : {0.125, 1.0}) {
        const Tensor r = scaled(randomTensor({1, 64, 64}, 2), gain);
        const Judgement judgement = judge(recur(x, r), Op{"RNN"}.runBounded({x, identity, r}));
        EXPECT_EQ(judgement.verdict, gain < 1 ? Verdict::Ok : Verdict::Unchecked);
    }
}

TEST(SizeBound, ASizeThatRoundingDecidesIsInDoubt) {
    Datum selected(i64({0, 1}));
    selected.bound = Tensor::filled(ElementType::Float64, {2}, INFINITY);
    EXPECT_EQ(judge(i64({3}), Op{"Shape"}.runBounded({selected})).verdict, Verdict::Unchecked);
    EXPECT_EQ(judge(i64({3}), Op{"Shape"}.runBounded({i64({0, 1})})).verdict, Verdict::Fault);
}

TEST(AccuracyLevel, Level4MayRoundTheActivationsToInt8) {
    // Each weight is 9 - 8 = 1. With a step of 127 / 127, each 0.4 rounds to zero.
    std::vector<double> row(16, 0.4);
    row[0] = 127;
    const auto verdictAt = [&](std::int64_t level) {
        const Op op{
            "com.microsoft::MatMulNBits", {{"K", 16}, {"N", 1}, {"block_size", 16}, {"accuracy_level", level}}, 1};
        const Tensor weights = Tensor::filled(ElementType::UInt8, {1, 1, 8}, 0x99);
        return judge(f32({1, 1}, {127}), op.runBounded({f32({1, 16}, row), weights, f32({1}, {1})})).verdict;
    };
    EXPECT_NE(verdictAt(4), Verdict::Fault);
    EXPECT_EQ(verdictAt(0), Verdict::Fault);
}

PrecisionRisk emulate(const std::shared_ptr<const Graph>& graph, const Feeds& feeds, Precision precision) {
    return emulatePrecision(runGraph(graph, feeds), feeds, {.record = Record::Statistics}, precision);
}

TEST(PrecisionRisk, NamesTheNodeThatWouldOverflow) {
    GraphBuilder b;
    const ValueId x = b.input(ElementType::Float32, {3});
    b.output(b.neg(b.mul(x, x)));
    const Feeds feeds{{x, f32({3}, {300, 0x1p-14, 3})}};
    const PrecisionRisk half = emulate(b.graph(), feeds, Precision::Float16);
    EXPECT_TRUE(same(outputsOf(half.trace).at(0).tensor.load(), f32({3}, {-INFINITY, 0, -9})));
    EXPECT_EQ(half.nodes.at(0).loss.overflows, 1U);
    EXPECT_EQ(half.nodes.at(0).loss.underflows, 1U);
    const NonFinite finding = findFirstNonFinite(half).value_or(NonFinite());
    EXPECT_EQ(finding.node, NodeId(0));
    EXPECT_EQ(finding.unfit, 90000);

    const PrecisionRisk brain = emulate(b.graph(), feeds, Precision::BFloat16);
    EXPECT_FALSE(findFirstNonFinite(brain));
    EXPECT_DOUBLE_EQ(brain.outputs.at(0).error, 112.0 / 90000);  // The nearest is 176 * 512.
    EXPECT_TRUE(emulate(b.graph(), feeds, Precision::TensorFloat32).nodes.empty());
}

TEST(PrecisionRisk, AWeightThatOverflowsIsAFindingThoughNoResultShowsIt) {
    GraphBuilder b;
    const ValueId x = b.input(ElementType::Float32, {1});
    b.output(b.div(x, b.weight(f32({1}, {1e6}))));
    const PrecisionRisk risk = emulate(b.graph(), {{x, f32({1}, {1000})}}, Precision::Float16);
    EXPECT_EQ(risk.weights.size(), 1U);
    EXPECT_EQ(findFirstNonFinite(risk).value_or(NonFinite()).unfit, 1e6);
}

TEST(PrecisionRisk, AMaskIsNoFindingUnlessItCoversARow) {
    for (const double first : {0.0, -1e9}) {
        GraphBuilder b;
        const ValueId x = b.input(ElementType::Float32, {2});
        b.output(b.softmax(b.add(x, b.weight(f32({2}, {first, -1e9})))));
        const PrecisionRisk risk = emulate(b.graph(), {{x, f32({2}, {1, 2})}}, Precision::Float16);
        const std::optional<NonFinite> finding = findFirstNonFinite(risk);
        EXPECT_EQ(finding ? finding->kind() : "none", first == 0 ? "none" : "nan");
    }
}

TEST(NonFinite, TellsAnOverflowFromADivisionByZero) {
    GraphBuilder b;
    const ValueId x = b.input(ElementType::Float16, {1});
    b.output(b.div(b.weight(tensorOf(ElementType::Float16, {1}, {60000})), x));
    const auto unfitFor = [&](double divisor) {
        const Feeds feeds{{x, tensorOf(ElementType::Float16, {1}, {divisor})}};
        const Trace trace = runGraph(b.graph(), feeds, {.record = Record::Statistics});
        NonFinite finding = findFirstNonFinite(trace).value_or(NonFinite());
        EXPECT_EQ(finding.node, NodeId(0));
        measureOverflow(*trace.graph, feeds, {}, finding);
        return finding.unfit;
    };
    EXPECT_EQ(unfitFor(0.5), 120000);
    EXPECT_FALSE(unfitFor(0));
}

}  // namespace
}  // namespace opscope::test
