#include <cmath>

#include <gtest/gtest.h>

#include <opscope/analysis/diff/damage.h>
#include <opscope/builder/graph_builder.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

constexpr std::int64_t kWidth = 16;
constexpr int kLayers = 5;

enum class Form : std::uint8_t { Plain, Folded, Fused, Qdq, QLinear, Dynamic, Half };

/// Five layers of relu(2 * (x W) + bias), each with its nodes named "layerN/...", in one of several forms.
struct Net {
    Form form = Form::Plain;
    std::vector<int> wrongBias{};  ///< Layers whose bias is too large by `excess`.
    double excess = 1;
    int coarse = -1;    ///< A layer whose grid, or in the dynamic form whose weights' grid, is far too coarse.
    int rescaled = -1;  ///< A layer whose first channel is 200 times too large, which the next one undoes.

    std::shared_ptr<const Graph> build() const {
        GraphBuilder g({.opset = 21});
        ValueId x = g.input(form == Form::Half ? ElementType::Float16 : ElementType::Float32, {32, kWidth},
                            form == Form::Half ? "half" : "x");
        if (form == Form::QLinear) x = g.op("QuantizeLinear", {x, number(g, 0.01), zero(g, 128)});
        for (int i = 0; i < kLayers; ++i) x = layer(g, x, i);
        if (form == Form::QLinear) x = g.op("DequantizeLinear", {x, number(g, step(kLayers - 1)), zero(g, 0)});
        g.output(x);
        return g.graph();
    }

    static ValueId number(GraphBuilder& g, double value) { return g.weight(f32({}, {value})); }
    static ValueId zero(GraphBuilder& g, double value) { return g.weight(tensorOf(ElementType::UInt8, {}, {value})); }

    double step(int i) const {
        if (i == coarse) return 0.5;
        return i == rescaled ? 3 : 0.02;
    }

    Tensor weights(int i, double factor, ElementType type = ElementType::Float32) const {
        std::vector<double> w = randomTensor({kWidth, kWidth}, 10 + i).toDoubles();
        for (std::size_t j = 0; j < w.size(); ++j) {
            w[j] *= 0.25 * factor * (i == rescaled && j % kWidth == 0 ? 200 : 1);
            if (rescaled >= 0 && i == rescaled + 1 && j < kWidth) w[j] /= 200;
            if (isInteger(type)) w[j] = std::round(w[j]);
        }
        return tensorOf(type, {kWidth, kWidth}, w);
    }

    Tensor bias(int i, double factor = 1, ElementType type = ElementType::Float32) const {
        std::vector<double> b(kWidth, 0.1 * factor);
        for (const int wrong : wrongBias) b.assign(kWidth, b[0] + (wrong == i ? excess * factor : 0));
        if (i == rescaled) b[0] *= 200;
        return tensorOf(type, {kWidth}, b);
    }

    ValueId layer(GraphBuilder& g, ValueId x, int i) const {
        const auto named = [&](const char* part) { return "layer" + std::to_string(i) + "/" + part; };
        const ElementType type = form == Form::Half ? ElementType::Float16 : ElementType::Float32;
        if (form == Form::Fused) {
            return g.op("com.microsoft::FusedGemm", {x, g.weight(weights(i, 2)), g.weight(bias(i))},
                        {{"activation", std::string("Relu")}}, named("product"));
        }
        if (form == Form::QLinear) {
            const double in = i == 0 ? 0.01 : step(i - 1);
            return g.op("com.microsoft::QGemm",
                        {x, number(g, in), zero(g, i == 0 ? 128 : 0), g.weight(weights(i, 500, ElementType::Int8)),
                         number(g, 0.004), g.weight(tensorOf(ElementType::Int8, {}, {0})),
                         g.weight(bias(i, 250 / in, ElementType::Int32)), number(g, step(i)), zero(g, 0)},
                        {}, named("product"));
        }
        if (form == Form::Plain) {
            x = g.mul(g.matMul(x, g.weight(weights(i, 1)), named("product")), number(g, 2), named("scale"));
            x = g.add(x, g.weight(bias(i)), named("bias"));
        } else if (form == Form::Dynamic) {
            const double levels = i == coarse ? 4 : 250;
            const std::vector<ValueId> q = g.multiOp("DynamicQuantizeLinear", 3, {x});
            x = g.op("MatMulInteger", {q[0], g.weight(weights(i, 2 * levels, ElementType::Int8)), q[2]}, {},
                     named("product"));
            x = g.mul(g.cast(x, type), g.mul(q[1], number(g, 1 / levels)));
            x = g.add(x, g.weight(bias(i)), named("bias"));
        } else {
            x = g.gemm(x, g.weight(weights(i, 2, type)), g.weight(bias(i, 1, type)), {}, named("product"));
        }
        if (form != Form::Qdq) return g.relu(x, named("relu"));
        x = g.op("QuantizeLinear", {x, number(g, step(i)), zero(g, 0)});  // The grid's end does the Relu's work.
        return g.op("DequantizeLinear", {x, number(g, step(i)), zero(g, 0)});
    }
};

struct Compared {
    Compared(std::shared_ptr<const Graph> first, std::shared_ptr<const Graph> second,
             const std::vector<Tensor>& samples)
        : a(std::move(first)), b(std::move(second)) {
        report = measureDamage(*a, *b, diffGraphs(*a, *b), samples.size(),
                               [&](std::size_t i) { return Feeds{{a->main().inputs[0], samples[i]}}; });
    }
    Compared(const Net& first, const Net& second)
        : Compared(first.build(), second.build(), {randomTensor({32, kWidth}, 1)}) {}

    std::string inA(std::size_t rank) const { return (*a)[report.damage.at(rank).layer.a].name; }
    std::string inB(std::size_t rank) const { return (*b)[report.damage.at(rank).layer.b].name; }

    std::shared_ptr<const Graph> a;
    std::shared_ptr<const Graph> b;
    DamageReport report;
};

std::shared_ptr<const Graph> graphOf(FunctionRef<ValueId(GraphBuilder&, ValueId)> body) {
    GraphBuilder g;
    g.output(body(g, g.input(ElementType::Float32, {4}, "x")), "y");
    return g.graph();
}

TEST(Discrepancy, GivesTheFiguresOfAWorkedExample) {
    Discrepancy error;
    error.add(f32({2}, {3, 4}), f32({2}, {3, 4.5}));
    EXPECT_DOUBLE_EQ(error.relative(), 0.1);
    EXPECT_DOUBLE_EQ(error.sqnrDb(), 20);
    EXPECT_DOUBLE_EQ(error.cosine(), 27 / (5 * std::sqrt(29.25)));
    EXPECT_EQ(error.largest(), 0.5);
}

TEST(Discrepancy, CountsUnequalIntegersAndAcceptsSharedNaNs) {
    Discrepancy labels;
    labels.add(i64({1000, 1, 2, 3}), i64({1001, 1, 2, 3}));
    EXPECT_EQ(labels.relative(), 0.25);
    Discrepancy shared;
    shared.add(f32({2}, {NAN, INFINITY}), f32({2}, {NAN, INFINITY}));
    EXPECT_EQ(shared.relative(), 0);
}

TEST(Damage, FindsNoneInACorrectFoldingOrFusion) {
    for (const Form form : {Form::Plain, Form::Folded, Form::Fused}) {
        const Compared run(Net{}, Net{.form = form});
        EXPECT_FALSE(run.report.exceeded);
        EXPECT_TRUE(run.report.damage.empty());
        EXPECT_GE(run.report.pairs, 5U);
    }
}

TEST(Damage, NamesExactlyTheFaultyLayersThroughFusions) {
    for (const Form form : {Form::Folded, Form::Fused}) {
        for (const double excess : {0.01, 30.0}) {
            const Compared run(Net{}, Net{.form = form, .wrongBias = {1, 3}, .excess = excess});
            EXPECT_TRUE(run.report.exceeded);
            ASSERT_EQ(run.report.damage.size(), 2U) << excess;
            EXPECT_EQ(std::min(run.inB(0), run.inB(1)), "layer1/product");
            EXPECT_EQ(std::max(run.inB(0), run.inB(1)), "layer3/product");
            EXPECT_EQ(run.inA(0), run.inB(0));
        }
    }
}

TEST(Damage, RanksTheCoarseLayerFirstThoughEveryLayerDiffers) {
    for (const Form form : {Form::Qdq, Form::QLinear, Form::Dynamic}) {
        const Compared run(Net{}, Net{.form = form, .coarse = 2});
        EXPECT_GE(run.report.damage.size(), 5U);
        EXPECT_EQ(run.inA(0), "layer2/product") << static_cast<int>(form);
        EXPECT_EQ(run.inB(0), "layer2/product") << static_cast<int>(form);
    }
}

TEST(Damage, BlamesAnOutlierChannelWhoseOwnErrorLooksSmall) {
    const Compared run(Net{.rescaled = 2}, Net{.form = Form::Qdq, .rescaled = 2});
    EXPECT_EQ(run.inB(0), "layer2/product");
    EXPECT_GT(run.report.damage[0].atOutputs.value_or(0), 3 * run.report.damage[0].added);
}

TEST(Damage, IsNotMisledByARescalingThatIsUndone) {
    EXPECT_TRUE(Compared(Net{}, Net{.form = Form::Folded, .rescaled = 2}).report.damage.empty());
    const Compared behindAFault(Net{}, Net{.form = Form::Folded, .wrongBias = {0}, .excess = 3, .rescaled = 2});
    ASSERT_EQ(behindAFault.report.damage.size(), 1U);
    EXPECT_EQ(behindAFault.inB(0), "layer0/product");
}

TEST(Damage, FeedsAnInputOfAnotherNameAndType) {
    const Compared run(Net{}, Net{.form = Form::Half, .wrongBias = {3}});
    EXPECT_EQ(run.inB(0), "layer3/product");
    EXPECT_LT(run.report.damage.at(1).added, 0.002);
}

TEST(Damage, CountsClippedElementsOverAllSamples) {
    const auto plain = graphOf([](GraphBuilder& g, ValueId x) { return g.abs(x); });
    const auto quantised = graphOf([](GraphBuilder& g, ValueId x) {
        const ValueId q = g.op("QuantizeLinear", {g.abs(x, "abs"), Net::number(g, 1), Net::zero(g, 0)});
        return g.op("DequantizeLinear", {q, Net::number(g, 1), Net::zero(g, 0)});
    });
    const Compared run(plain, quantised, {f32({4}, {1, 2, 3, 255}), f32({4}, {1, 2, 3, 300})});
    EXPECT_EQ(run.inB(0), "abs");
    EXPECT_EQ(run.report.damage[0].clipped, 0.125);
    EXPECT_EQ(run.report.outputs[0].difference.largest(), 45);
}

TEST(Damage, ANaNOrAnotherShapeExceedsAnyThreshold) {
    const auto plain = graphOf([](GraphBuilder& g, ValueId x) { return g.tanh(g.abs(x)); });
    const auto root = graphOf([](GraphBuilder& g, ValueId x) { return g.tanh(g.sqrt(x, "root")); });
    const auto cut = graphOf([](GraphBuilder& g, ValueId x) { return g.slice(g.tanh(g.abs(x)), {0}, {2}); });
    const Tensor x = f32({4}, {1, -1, 1, 1});
    const Compared nan(plain, root, {x});
    EXPECT_TRUE(nan.report.exceeded);
    EXPECT_EQ(nan.inB(0), "root");
    EXPECT_EQ(Compared(plain, cut, {x}).report.outputs[0].difference.note(), "float32[4] became float32[2]");
}

}  // namespace
}  // namespace opscope::test
