// The traces here are the reference's own, given out as a backend's, thinned, and with faults planted by hand.
#include <algorithm>
#include <cmath>

#include <opscope/analysis/compare/amplification.h>
#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/compare/judge.h>
#include <opscope/builder/graph_builder.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

Tensor scaled(const Tensor& tensor, double factor) {
    std::vector<double> elements = tensor.toDoubles();
    for (double& element : elements) element *= factor;
    return Tensor::fromDoubles(tensor.type(), tensor.shape(), elements);
}

struct Plant {
    ValueId value;
    double factor = 1;
    std::int64_t iteration = 0;
};

class Runtime final : NodeObserver {
public:
    Runtime(const GraphBuilder& builder, const Feeds& feeds, std::vector<ValueId> shown, Plant plant = {})
        : Runtime(builder.graph(), feeds, std::move(shown), plant) {}

    Runtime(std::shared_ptr<const Graph> graph, const Feeds& feeds, std::vector<ValueId> shown, Plant plant = {})
        : shown_(std::move(shown)), plant_(plant) {
        trace.graph = std::move(graph);
        for (const auto& [value, datum] : feeds)
            trace.values.push_back({.value = value, .producer = Producer::Input, .data = datum.tensor});
        evaluateGraph(*trace.graph, feeds, {.observer = this});
    }

    Comparison compare(const JudgeOptions& options = {}) {
        trace.judgements = judgeTrace(trace, options);
        return summariseComparison(trace);
    }

    Trace trace;

private:
    void beforeNode(NodeId /*node*/, const Instance& /*instance*/) override {}
    void afterNode(NodeId node, const Instance& instance, std::vector<Datum>& results) override {
        const ValueId value = (*trace.graph)[node].outputs[0];
        if (value == plant_.value && (instance.empty() || instance.back().iteration == plant_.iteration))
            results[0] = scaled(results[0].tensor, plant_.factor);
        if (std::find(shown_.begin(), shown_.end(), value) == shown_.end()) return;
        trace.values.push_back(
            {.value = value, .instance = instance, .producer = Producer::Backend, .data = results[0].tensor});
    }

    std::vector<ValueId> shown_;
    Plant plant_;
};

ValueId layer(GraphBuilder& b, ValueId x, std::uint64_t seed) {
    return b.tanh(b.matMul(x, b.weight(scaled(randomTensor({64, 64}, seed), 0.2))));
}

struct Deep {
    Deep() : x(b.input(ElementType::Float32, {4, 64})), feeds{{x, randomTensor({4, 64}, 1)}} {
        for (std::uint64_t i = 0; i < 16; ++i) layers.push_back(layer(b, i == 0 ? x : layers.back(), i + 2));
        b.output(layers.back());
    }
    GraphBuilder b;
    ValueId x;
    Feeds feeds;
    std::vector<ValueId> layers;
};

TEST(SparseCompare, TheOutputAloneOfADeepNetworkIsJudged) {
    const Deep net;
    EXPECT_EQ(Runtime(net.b, net.feeds, {net.layers[15]}).compare().ok, 1U);
    const Comparison wrong = Runtime(net.b, net.feeds, {net.layers[15]}, {net.layers[5], 1.01}).compare();
    EXPECT_EQ(wrong.culpritRegion.size(), 32U);
    EXPECT_FALSE(wrong.observeNext.empty());
}

TEST(SparseCompare, TheSuggestedValuesLeadToTheNode) {
    const Deep net;
    std::vector<ValueId> shown{net.layers[15]};
    Comparison found;
    for (int round = 0; round < 4; ++round) {
        found = Runtime(net.b, net.feeds, shown, {net.layers[5], 1.01}).compare();
        shown.insert(shown.end(), found.observeNext.begin(), found.observeNext.end());
    }
    EXPECT_EQ(found.culpritRegion, std::vector{NodeId(11)});
    EXPECT_EQ(found.faults.size(), 1U);
}

TEST(SparseCompare, AJumpThatRoundingDecidesIsNoFault) {
    GraphBuilder b;
    const ValueId x = b.input(ElementType::Float32, {1, 64});
    const ValueId y = layer(b, layer(b, x, 2), 3);
    const ValueId again = layer(b, layer(b, x, 2), 3);
    const ValueId sign = b.op("Sign", {b.sub(y, again)});
    const ValueId out = layer(b, layer(b, sign, 4), 5);
    b.output(out);
    const auto hlo = std::make_shared<Graph>(*b.graph());
    Node& twin = (*hlo)[(*hlo)[sign].producer];
    twin.domain = "stablehlo";
    twin.op = "sign";
    for (const auto& graph : {b.graph(), std::shared_ptr<const Graph>(hlo)})
        EXPECT_EQ(Runtime(graph, {{x, randomTensor({1, 64}, 1)}}, {out}, {again, 1 + 2e-7}).compare().unchecked, 1U);
}

TEST(SparseCompare, AWrongShapeIsBlamedOnce) {
    const Deep net;
    Runtime runtime(net.b, net.feeds, net.layers);
    runtime.trace.values[3].data = iota({2, 3});
    const Comparison found = runtime.compare();
    EXPECT_EQ(found.faults, std::vector<std::size_t>{2});
    EXPECT_EQ(found.inherited, 13U);
}

TEST(SparseCompare, ANarrowDumpIsNoFaultAndHidesNoLargeOne) {
    const Deep net;
    for (const double factor : {1.0, 1.05}) {
        Runtime runtime(net.b, net.feeds, net.layers, {net.layers[5], factor});
        for (ObservedValue& value : std::span(runtime.trace.values).subspan(1)) {
            value.data = value.data.load().converted(ElementType::Float16).converted(ElementType::Float32);
            value.storedAs = ElementType::Float16;
        }
        const Comparison found = runtime.compare();
        EXPECT_EQ(found.checkedValues(), 16U);
        EXPECT_EQ(found.faults, factor == 1 ? std::vector<std::size_t>{} : std::vector<std::size_t>{5});
    }
    EXPECT_EQ(judge(f32({2}, {-INFINITY, 1}), f32({2}, {-3e38, 1}), ElementType::Float16).verdict, Verdict::Ok);
    EXPECT_EQ(judge(f32({1}, {INFINITY}), f32({1}, {1e5}), ElementType::Float16).verdict, Verdict::Unchecked);
    EXPECT_EQ(judge(f32({1}, {INFINITY}), f32({1}, {1e4}), ElementType::Float16).verdict, Verdict::Fault);
}

TEST(SparseCompare, ARuntimeMayGoOnWithMorePrecisionThanItShows) {
    GraphBuilder b;
    const ValueId x = b.input(ElementType::Float32, {1});
    const ValueId half = b.cast(x, ElementType::Float16);
    const ValueId rest = b.sub(x, b.cast(half, ElementType::Float32));
    b.output(rest);
    Runtime runtime(b, {{x, f32({1}, {1.0003})}}, {half, rest});
    runtime.trace.values.back().data = f32({1}, {0});  // As when both casts are elided.
    EXPECT_FALSE(runtime.compare().culprit);
}

TEST(SparseCompare, OurOwnBackendsMustGoOnWithWhatTheyShow) {
    GraphBuilder b;
    const ValueId x = b.input(ElementType::Float16, {1});
    const ValueId half = b.neg(x);
    const ValueId wide = b.cast(half, ElementType::Float32);
    b.output(wide);
    for (const std::string backend : {"onednn", "xsmm", "other"}) {
        Runtime runtime(b, {{x, tensorOf(ElementType::Float16, {1}, {1})}}, {half, wide});
        runtime.trace.run = RunInfo{.backend = backend, .outcome = Outcome::Finished};
        runtime.trace.values.back().data = f32({1}, {-1.0003});  // It rounds to the -1 that was shown.
        EXPECT_EQ(runtime.compare().faults.size(), backend == "other" ? 0U : 1U) << backend;
    }
}

TEST(SparseCompare, AValuesToleranceOverridesTheCommonOne) {
    const Deep net;
    Runtime runtime(net.b, net.feeds, net.layers, {net.layers[5], 1.01});
    EXPECT_TRUE(runtime.compare({.tolerances = {{.absolute = 1e-4}}}).culprit);
    EXPECT_EQ(runtime.compare({.tolerances = {{net.layers[5], {}, 0.02}, {.absolute = 1e-4}}}).ok, 16U);
    EXPECT_TRUE(contains(runtime.trace.judgements[5].note, "atol 0.0001, rtol 0.02"));
}

struct Looping {
    Looping() : x(b.input(ElementType::Float32, {4, 64})), feeds{{x, randomTensor({4, 64}, 1)}} {
        const BlockId body = b.subgraph([&] {
            b.input(ElementType::Int64, {});
            b.output(b.input(ElementType::Bool, {}));
            state = layer(b, b.input(ElementType::Float32, {4, 64}), 2);
            b.output(state);
        });
        result = b.op("Loop", {b.weight(i64({}, {16})), ValueId(), x}, {{"body", body}});
        b.output(result);
    }
    GraphBuilder b;
    ValueId x;
    Feeds feeds;
    ValueId state;
    ValueId result;
};

TEST(CompareBodies, AFaultIsFoundInItsIteration) {
    const Looping net;
    Runtime runtime(net.b, net.feeds, {net.state, net.result}, {net.state, 1.001, 3});
    const Comparison found = runtime.compare();
    ASSERT_EQ(found.faults, std::vector<std::size_t>{3});
    EXPECT_EQ(runtime.trace.judgements[3].instance, (Instance{{NodeId(2), 3}}));
    EXPECT_EQ(found.culprit, NodeId(0));
    EXPECT_EQ(found.ok, 3U);
    EXPECT_EQ(found.inherited, 13U);
}

TEST(CompareBodies, ALoopIsJudgedByItsResultAlone) {
    const Looping net;
    EXPECT_EQ(Runtime(net.b, net.feeds, {net.result}).compare().ok, 1U);
    EXPECT_EQ(Runtime(net.b, net.feeds, {net.result}, {net.state, 1.02, 12}).compare().culprit, NodeId(2));
}

TEST(CompareBodies, ATripThatTheReferenceDoesNotTakeIsUnchecked) {
    const Looping net;
    Runtime runtime(net.b, net.feeds, {net.state});
    runtime.trace.values.back().instance.back().iteration = 16;
    EXPECT_EQ(runtime.compare().unchecked, 1U);
}

template <class Spoil>
std::string patternOf(const Spoil& spoil) {
    const Tensor expected = randomTensor({2, 19, 6, 6}, 1);
    Tensor actual = expected.clone();
    for (std::size_t i = 0; i < actual.size(); ++i)
        actual.set(i, spoil(coordinatesOf(i, actual.shape()), actual.get(i)));
    return judge(actual, expected).pattern;
}

TEST(ErrorPattern, SaysWhereTheWrongElementsLie) {
    EXPECT_EQ(patternOf([](const Shape&, double y) { return 2 * y; }), "everywhere, each 2 times what it should be");
    EXPECT_EQ(patternOf([](const Shape& at, double y) { return at[1] == 3 ? y + 1 : y; }),
              "in channel 3, each off by +1");
    EXPECT_EQ(patternOf([](const Shape& at, double y) { return at[0] == 1 ? NAN : y; }), "in batch entry 1, each NaN");
    EXPECT_EQ(patternOf([](const Shape& at, double y) { return at[1] >= 16 ? 0 : y; }),
              "in the last 3 of 19 channels, the tail after blocks of 16, each zero");
    EXPECT_EQ(patternOf([](const Shape& at, double y) { return at[2] % 5 == 0 || at[3] % 5 == 0 ? y * y : y; }),
              "on the border of axes 2 and 3, 1 deep");
    EXPECT_EQ(patternOf([](const Shape& at, double y) { return at == Shape{1, 2, 3, 4} ? 9 : y; }),
              "in a single element");
}

TEST(Amplification, NamesTheNodeWhereARoundingStepBecomesALargeError) {
    GraphBuilder b;
    const ValueId x = b.input(ElementType::Float32, {1});
    const ValueId root = b.sqrt(x);
    const ValueId gap = b.sub(root, b.weight(f32({1}, {1 - 0x1p-17})), "cancel");
    // Beside a huge element the error seems to vanish, and then to come back.
    const ValueId masked = b.add(gap, b.weight(f32({2}, {0, -1e30})));
    const ValueId y = b.relu(masked);
    b.output(y);
    const auto noteWith = [&](double factor) {
        Runtime runtime(b, {{x, f32({1}, {1})}}, {root, gap, masked, y}, {root, factor});
        runtime.compare();
        return noteAmplification(runtime.trace).value_or("");
    };
    // One step of 2^-23 in the root is a 64th of the gap, 2^-17.
    const std::string note = noteWith(1 + 0x1p-23);
    EXPECT_TRUE(contains(note, "is off by 0.016 of its largest value"));
    EXPECT_TRUE(contains(note, "from 1.2e-07 to 1.6e-02, ends at Sub 'cancel'"));
    EXPECT_EQ(noteWith(1), "");
    EXPECT_EQ(noteWith(1.5), "") << "a fault is no amplification";
}

}  // namespace
}  // namespace opscope::test
