#include <algorithm>
#include <cmath>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/diff/damage.h>
#include <opscope/base/limits.h>
#include <opscope/load/inputs.h>
#include <opscope/load/model.h>
#include <opscope/runtime/backends.h>
#include <opscope/trace/trace_sink.h>

#include "support/paths.h"
#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

class Inlining : public ::testing::Test {
protected:
    ValueId input(const Tensor& data) {
        const ValueId value = graph.addInput(Graph::kMain, "x", Type::fixed(data.type(), data.shape()));
        feeds.emplace_back(value, data);
        return value;
    }

    ValueId weight(const Tensor& data, BlockId block = Graph::kMain) { return graph.addWeight(block, "w", data); }

    ValueId add(BlockId block, const std::string& name, const std::string& op, std::vector<ValueId> operands,
                Attributes attributes = {}) {
        const ValueId result = graph.addValue(block, name + ".out");
        const bool fused = op.starts_with("Fused");
        graph.addNode({.name = name,
                       .domain = fused ? "com.microsoft" : "",
                       .op = op,
                       .version = fused ? 1 : kLatestOpset,
                       .inputs = std::move(operands),
                       .outputs = {result},
                       .attributes = std::move(attributes),
                       .block = block});
        return result;
    }

    /// A function of one operand, which is returned with its body.
    std::pair<BlockId, ValueId> define(const std::string& name) {
        const BlockId body = graph.addBlock(name);
        graph.functions.push_back({.name = name, .body = body});
        return {body, graph.addInput(body, "argument", {})};
    }

    /// "first" and "second" call Outer: "before" (Relu), then "call" of Inner: "gate" (Sigmoid), "scores" (Softmax).
    void nestFunctions() {
        const auto [inner, a] = define("Inner");
        graph[inner].outputs = {add(inner, "scores", "Softmax", {add(inner, "gate", "Sigmoid", {a})},
                                    {{"axis", Attribute::reference("along")}})};
        const auto [outer, b] = define("Outer");
        graph[outer].outputs = {add(outer, "call", "Inner", {add(outer, "before", "Relu", {b})}, {{"along", 0}})};
        finish({add(kMain, "second", "Outer", {add(kMain, "first", "Outer", {input(randomTensor({3, 4}, 1))})})});
    }

    /// A node named "loop". `body` gets its block and the carried value, and returns the next.
    void loop(const Tensor& start, FunctionRef<ValueId(BlockId, ValueId)> body, std::int64_t count = 3) {
        const BlockId block = graph.addBlock("body");
        graph.addInput(block, "trip", Type::fixed(ElementType::Int64, {}));
        const ValueId goOn = graph.addInput(block, "go on", Type::fixed(ElementType::Bool, {}));
        const ValueId next = body(block, graph.addInput(block, "carried", {}));
        graph[block].outputs = {goOn, next};
        const ValueId trips = weight(Tensor::fromInts(ElementType::Int64, {}, Ints{count}));
        finish({add(kMain, "loop", "Loop", {trips, ValueId(), input(start)}, {{"body", block}})});
    }

    void finish(std::vector<ValueId> outputs) {
        graph.main().outputs = std::move(outputs);
        graph.seal();
    }

    NodeId node(const std::string& name) const {
        const auto named = [&](const Node& one) { return one.name == name; };
        return NodeId(std::find_if(graph.nodes.begin(), graph.nodes.end(), named) - graph.nodes.begin());
    }

    /// Also checks that the trace names nothing but the user's graph.
    Trace compare(const RunOptions& options) const {
        Trace trace = compareBackend(std::make_shared<const Graph>(graph), feeds, options).trace;
        for (const KernelEvent& kernel : trace.kernels) {
            for (const NodeId id : kernel.nodes) EXPECT_LT(id.index(), graph.nodes.size());
            for (const InstanceStep& step : kernel.instance) EXPECT_LT(step.node.index(), graph.nodes.size());
        }
        for (const ObservedValue& seen : trace.values) EXPECT_LT(seen.value.index(), graph.values.size());
        for (const AllocationEvent& event : trace.allocations)
            EXPECT_TRUE(!event.value || event.value.index() < graph.values.size());
        return trace;
    }

    Trace expectClean(const RunOptions& options) const {
        Trace trace = compare(options);
        const Comparison comparison = summariseComparison(trace);
        EXPECT_TRUE(comparison.faults.empty());
        EXPECT_TRUE(comparison.unobserved.empty());
        EXPECT_GT(comparison.ok, 0U);
        const std::vector<Datum> expected = evaluateGraph(graph, feeds);
        const std::vector<NamedTensor> outputs = outputsOf(trace);
        for (std::size_t i = 0; i < expected.size(); ++i)
            EXPECT_TRUE(matches(outputs.at(i).tensor.load(), expected[i].tensor));
        return trace;
    }

    static constexpr BlockId kMain = Graph::kMain;
    Graph graph;
    Feeds feeds;
};

TEST_F(Inlining, AFusedConvolutionIsOneKernelOfTheBackend) {
    const ValueId x = input(f32({1, 1, 1, 3}, {1, 2, -3}));
    finish({add(kMain, "conv", "FusedConv", {x, weight(f32({1, 1, 1, 2}, {2, 1})), weight(f32({1}, {-2}))},
                {{"activation", "Relu"}})});
    const Trace trace = expectClean({.backend = "onednn", .record = Record::Everything});
    EXPECT_TRUE(same(outputsOf(trace)[0].tensor.load(), f32({1, 1, 1, 2}, {2, 0})));
    EXPECT_TRUE(trace.run->fallbackNodes.empty());
    EXPECT_EQ(trace.values.size(), 2U);
    const auto computes = [](const KernelEvent& kernel) { return !kernel.nodes.empty(); };
    ASSERT_EQ(std::count_if(trace.kernels.begin(), trace.kernels.end(), computes), 1);
    const KernelEvent& kernel = *std::find_if(trace.kernels.begin(), trace.kernels.end(), computes);
    EXPECT_EQ(kernel.nodes, std::vector{node("conv")});
    EXPECT_TRUE(contains(kernel.name, "convolution+relu"));
}

TEST_F(Inlining, AFaultInAnExpansionIsItsNodes) {
    const ValueId x = add(kMain, "before", "Relu", {input(randomTensor({3, 4}, 1))});
    const ValueId y =
        add(kMain, "dense", "FusedGemm", {x, weight(randomTensor({4, 4}, 2))}, {{"activation", "Sigmoid"}});
    finish({add(kMain, "after", "Relu", {y})});
    // Its product ran on the reference.
    EXPECT_EQ(expectClean(withFault("none")).run->fallbackNodes, std::vector{node("dense")});
    EXPECT_EQ(summariseComparison(compare(withFault("scale", "dense"))).culpritRegion, std::vector{node("dense")});
    EXPECT_EQ(errorOf([&] { compare(withFault("fail", "dense")); }).node, node("dense").index());
}

TEST_F(Inlining, AResultIsJudgedThoughTheReferenceRanTheLastPart) {
    const auto [body, a] = define("F");
    graph[body].outputs = {add(body, "negate", "Neg", {add(body, "gate", "Sigmoid", {a})})};
    const ValueId y = add(kMain, "call", "F", {input(randomTensor({8}, 1))});
    finish({y});
    Trace trace = runGraph(std::make_shared<const Graph>(graph), feeds, withFault("scale"));
    EXPECT_EQ(trace.values.size(), 2U);
    EXPECT_EQ(findValue(trace, y)->producer, Producer::Backend);
    trace.judgements = judgeTrace(trace);
    EXPECT_EQ(summariseComparison(trace).culprit, node("call"));
}

TEST_F(Inlining, AFaultInANestedFunctionIsNamedWithItsCalls) {
    nestFunctions();
    EXPECT_EQ(expectClean(withFault("none")).run->fallbackNodes, std::vector{node("scores")});
    const Trace trace = compare(withFault("scale"));
    const Comparison comparison = summariseComparison(trace);
    EXPECT_EQ(comparison.culprit, node("gate"));
    EXPECT_EQ(comparison.culpritRegion, (std::vector{node("call"), node("gate")}));  // The call passed its operand.
    ASSERT_EQ(comparison.faults.size(), 2U);
    const Instance first{{node("first")}, {node("call")}};
    EXPECT_EQ(trace.judgements[comparison.faults[0]].instance, first);
    EXPECT_EQ(trace.judgements[comparison.faults[1]].instance, (Instance{{node("second")}, {node("call")}}));
    EXPECT_EQ(culpritKernel(trace, comparison)->instance, first);
}

TEST_F(Inlining, AFailureInAFunctionNamesTheNodeThatWasRunning) {
    nestFunctions();
    Trace trace;
    EXPECT_EQ(errorOf([&] { runInto(*collectInto(trace), graph, feeds, withFault("fail")); }).node,
              node("gate").index());
    EXPECT_EQ(errorOf([&] { compare(withFault("silent")); }).node, node("gate").index());
}

TEST_F(Inlining, AFailureOfTheReferenceNamesTheUsersNode) {
    const auto [body, a] = define("F");
    const ValueId index = graph.addInput(body, "index", {});
    graph[body].outputs = {add(body, "pick", "Gather", {add(body, "gate", "Sigmoid", {a}), index})};
    finish({add(kMain, "call", "F", {input(iota({3})), input(i64({7}))})});
    Trace trace;
    EXPECT_EQ(errorOf([&] { runInto(*collectInto(trace), graph, feeds, withFault("none")); }).node,
              node("pick").index());
    EXPECT_EQ(trace.run->runningNodes, std::vector{node("pick")});
}

TEST_F(Inlining, TheKernelsOfAnInlinedCallCountInADiffOfTraces) {
    nestFunctions();
    const Trace trace = compare(withFault("none"));
    double nanoseconds = 0;
    for (const KernelEvent& kernel : trace.kernels) nanoseconds += static_cast<double>(kernel.durationNs);
    const DamageReport report = measureDamage(trace, trace, diffGraphs(graph, graph));
    EXPECT_NEAR(report.times.value_or(DamageTimes()).msA, nanoseconds / 1e6, 1e-9);
}

TEST_F(Inlining, AValueInAFunctionCanBeObserved) {
    nestFunctions();
    const ValueId gated = graph[node("gate")].outputs[0];
    const Trace trace =
        runGraph(std::make_shared<const Graph>(graph), feeds, {.backend = "onednn", .observe = {gated}});
    ASSERT_EQ(trace.values.size(), 4U);  // With the input and the output.
    EXPECT_EQ(trace.values[2].value, gated);
    EXPECT_EQ(trace.values[2].instance, (Instance{{node("second")}, {node("call")}}));
}

TEST_F(Inlining, AKernelThatFusesAcrossACallNamesTheCall) {
    const auto [body, a] = define("F");
    graph[body].outputs = {add(body, "rectify", "Relu", {a})};
    const ValueId y =
        add(kMain, "conv", "Conv", {input(randomTensor({1, 2, 4, 4}, 1)), weight(randomTensor({2, 2, 3, 3}, 2))});
    finish({add(kMain, "call", "F", {y})});
    const Trace trace = expectClean({.backend = "onednn"});
    EXPECT_TRUE(std::any_of(trace.kernels.begin(), trace.kernels.end(), [&](const KernelEvent& kernel) {
        return kernel.nodes == std::vector{node("conv"), node("call")} && kernel.instance.empty();
    }));
}

TEST_F(Inlining, ANodeStaysWholeIfTheBackendWouldOnlyMoveElements) {
    const auto [body, a] = define("F");
    graph[body].outputs = {add(body, "sine", "Sin", {add(body, "turn", "Transpose", {a})})};
    finish({add(kMain, "call", "F", {input(iota({2, 3}))})});
    const Trace trace = compare({.backend = "onednn"});
    EXPECT_EQ(trace.run->fallbackNodes, std::vector{node("call")});
    for (const KernelEvent& kernel : trace.kernels) EXPECT_EQ(kernel.backend, kReferenceBackend);
}

TEST_F(Inlining, ResultsMayBeOperandsConstantsOrRepeated) {
    const auto [body, a] = define("F");
    const ValueId gated = add(body, "gate", "Sigmoid", {a});
    graph[body].outputs = {gated, a, add(body, "negate", "Neg", {weight(iota({2}), body)}), gated};
    std::vector<ValueId> results(4);
    for (ValueId& result : results) result = graph.addValue(kMain, "result");
    graph.addNode({.name = "call", .op = "F", .inputs = {input(iota({5}))}, .outputs = results});
    finish(results);
    EXPECT_TRUE(expectClean({.backend = "onednn"}).run->fallbackNodes.empty());
    expectClean(withFault("none"));
}

TEST_F(Inlining, ASubgraphInAFunctionReadsWhatItsOwnCallComputed) {
    const auto [body, a] = define("F");
    const ValueId flag = graph.addInput(body, "flag", {});
    const ValueId gated = add(body, "gate", "Sigmoid", {a});
    const BlockId yes = graph.addBlock();
    const BlockId no = graph.addBlock();
    graph[yes].outputs = {add(yes, "scale", "Mul", {gated, weight(f32({1}, {3}), yes)})};
    graph[no].outputs = {a};
    graph[body].outputs = {add(body, "choose", "If", {flag}, {{"then_branch", yes}, {"else_branch", no}})};
    const ValueId on = input(tensorOf(ElementType::Bool, {}, {1}));
    finish({add(kMain, "second", "F", {add(kMain, "first", "F", {input(iota({4})), on}), on})});
    const Trace trace = expectClean(withFault("none"));
    EXPECT_EQ(trace.run->fallbackNodes, std::vector{node("choose")});
    EXPECT_TRUE(std::any_of(trace.values.begin(), trace.values.end(), [&](const ObservedValue& seen) {
        return seen.value == graph[yes].outputs[0] && seen.instance == Instance{{node("second")}, {node("choose")}};
    }));
}

TEST_F(Inlining, AFunctionThatDrawsRandomNumbersDrawsTheReferences) {
    const auto [body, a] = define("F");
    graph[body].outputs = {add(body, "gate", "Sigmoid", {add(body, "noise", "RandomNormalLike", {a})})};
    finish({add(kMain, "call", "F", {input(iota({4}))})});
    EXPECT_TRUE(same(outputsOf(compare(withFault("none")))[0].tensor.load(), evaluateGraph(graph, feeds)[0].tensor));
}

TEST(InliningCorpus, NoProductOrConvolutionFallsBack) {
    SKIP_WITHOUT_CORPUS();
    for (const std::string folder :
         {"models/resnet18-ort-optimised", "models/bert-ort-optimised", "field/nested_function_attrs"}) {
        const Model model = openModel(corpusPath(folder + "/model.onnx"));
        const Trace trace = compareBackend(model.graph, prepareInputs(model, {}).feeds, {.backend = "onednn"}).trace;
        const Comparison comparison = summariseComparison(trace);
        EXPECT_TRUE(comparison.faults.empty()) << folder;
        EXPECT_GT(comparison.ok, 0U) << folder;
        for (const NodeId id : trace.run->fallbackNodes) {
            const Node& node = (*model.graph)[id];
            EXPECT_EQ(model.graph->calledFunction(node), nullptr) << folder;
            for (const char* kin : {"Conv", "Gemm", "MatMul", "Attention"})
                EXPECT_FALSE(contains(node.op, kin)) << folder;
        }
    }
}

TEST_F(Inlining, ALoopsProductRunsOnTheBackendInEveryTrip) {
    const ValueId w = weight(f32({2, 2}, {1, 1, 0, 1}));
    loop(f32({1, 2}, {1, 0}), [&](BlockId body, ValueId x) { return add(body, "step", "MatMul", {x, w}); });
    const Trace trace = expectClean({.backend = "onednn"});
    EXPECT_TRUE(same(outputsOf(trace)[0].tensor.load(), f32({1, 2}, {1, 3})));
    EXPECT_EQ(trace.run->fallbackNodes, std::vector{node("loop")});
    ASSERT_EQ(trace.judgements.size(), 3U);
    for (std::int64_t trip = 0; trip < 3; ++trip) {
        EXPECT_EQ(trace.judgements[trip].region, std::vector{node("step")});
        EXPECT_EQ(trace.judgements[trip].instance.at(0).iteration, trip);
    }
}

TEST_F(Inlining, AFaultInALoopWhoseValueGrowsIsFoundAtItsNodeAndFirstTrip) {
    loop(f32({2}, {1, -2}), [&](BlockId body, ValueId x) {
        const ValueId twice = add(body, "grow", "Concat", {x, x}, {{"axis", 0}});
        return add(body, "after", "Relu", {add(body, "gate", "Sigmoid", {twice})});
    });
    const Trace trace = compare({.backend = buildPath("tests/faulty.so"), .backendOptions = {{"node", "gate"}}});
    const Comparison comparison = summariseComparison(trace);
    EXPECT_EQ(comparison.culpritRegion, std::vector{node("gate")});
    ASSERT_EQ(comparison.faults.size(), 3U);
    EXPECT_EQ(trace.judgements[comparison.faults[0]].instance.at(0).iteration, 0);
    EXPECT_EQ(trace.judgements[comparison.faults[2]].elements, 16U);
    EXPECT_EQ(comparison.inherited, 3U);  // The Relu. The backend declines the Concat, which is so never judged.
}

TEST_F(Inlining, TripsPastThoseThatAreRecordedAreJudgedByTheLoopsResult) {
    constexpr std::size_t kTrips = limits::kRecordedTripNodes + 5;
    loop(f32({1}, {1}), [&](BlockId body, ValueId x) { return add(body, "step", "Relu", {x}); }, kTrips);
    const Trace trace = compare({.backend = buildPath("tests/faulty.so")});
    EXPECT_LT(trace.judgements.size(), kTrips);
    EXPECT_EQ(trace.judgements.back().value, graph.main().outputs[0]);
    EXPECT_EQ(trace.judgements.back().verdict, Verdict::Ok);
}

TEST_F(Inlining, EveryTripIsJudgedHoweverManyShapesALoopHas) {
    const ValueId one = weight(f32({1}, {1}));
    const auto body = [&](BlockId block, ValueId x) {
        return add(block, "gate", "Sigmoid", {add(block, "grow", "Concat", {x, one}, {{"axis", 0}})});
    };
    loop(f32({1}, {1}), body, 40);
    const Trace trace = compare({.backend = buildPath("tests/faulty.so")});
    const Comparison comparison = summariseComparison(trace);
    ASSERT_EQ(comparison.faults.size(), 40U);
    EXPECT_EQ(trace.judgements[comparison.faults.back()].elements, 41U);
}

TEST_F(Inlining, AnElementLeftUnwrittenInALoopIsNaN) {
    // Zero is the right answer here, and also what fresh memory is likely to hold.
    loop(f32({2}, {1, -2}), [&](BlockId body, ValueId x) { return add(body, "gate", "Relu", {x}); });
    const Trace trace = compare(
        {.backend = buildPath("tests/faulty.so"), .backendOptions = {{"node", "gate"}, {"fault", "unwritten"}}});
    const Comparison comparison = summariseComparison(trace);
    ASSERT_FALSE(comparison.faults.empty());
    EXPECT_TRUE(std::isnan(trace.judgements[comparison.faults[0]].worstActual));
}

TEST_F(Inlining, ABackendsErrorInALoopNamesTheBodysNode) {
    loop(f32({2}, {1, -2}),
         [&](BlockId body, ValueId x) { return add(body, "gate", "Sigmoid", {add(body, "before", "Relu", {x})}); });
    try {
        runGraph(std::make_shared<const Graph>(graph), feeds,
                 {.backend = buildPath("tests/faulty.so"), .backendOptions = {{"fault", "fail"}}});
        ADD_FAILURE() << "it ran";
    } catch (const Error& error) {
        EXPECT_EQ(error.diagnostic().node, node("gate").index());
    }
}

}  // namespace
}  // namespace opscope::test
