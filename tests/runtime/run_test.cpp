#include <opscope/builder/graph_builder.h>
#include <opscope/eval/constants.h>
#include <opscope/runtime/backends.h>
#include <opscope/runtime/recorder.h>
#include <opscope/runtime/unit.h>

#include "support/paths.h"
#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

TEST(Run, GivesAWorkedResult) {
    GraphBuilder b;
    const ValueId x = b.input(ElementType::Float32, {1, 2}, "x");
    b.output(b.relu(b.matMul(x, b.weight(f32({2, 2}, {1, 2, 3, -4})))), "y");
    const std::vector<NamedTensor> outputs = outputsOf(runGraph(b.graph(), {{x, f32({1, 2}, {1, 2})}}));
    ASSERT_EQ(outputs.size(), 1U);
    EXPECT_EQ(outputs[0].name, "y");
    EXPECT_TRUE(same(outputs[0].tensor.load(), f32({1, 2}, {7, 0})));
}

TEST(Run, OutputsMayBeInputsWeightsOrConstants) {
    GraphBuilder b;
    const ValueId x = b.input(ElementType::Float32, {2}, "x");
    const ValueId w = b.weight(f32({1}, {5}));
    for (const ValueId value : {x, w, b.neg(w)}) b.output(value);
    const std::vector<NamedTensor> outputs = outputsOf(runGraph(b.graph(), {{x, iota({2})}}));
    ASSERT_EQ(outputs.size(), 3U);
    EXPECT_TRUE(same(outputs[2].tensor.load(), f32({1}, {-5})));
}

TEST(Run, FreesEachValueAfterItsLastUse) {
    GraphBuilder b;
    const ValueId x = b.input(ElementType::Float32, {100});
    ValueId y = x;
    for (int i = 0; i < 20; ++i) y = b.neg(y);
    b.output(y);
    std::int64_t live = 0;
    std::int64_t peak = 0;
    for (const AllocationEvent& event : runGraph(b.graph(), {{x, iota({100})}}).allocations)
        peak = std::max(peak, live += event.bytes);
    EXPECT_EQ(peak, 800);  // An operand and a result.
}

TEST(Run, SaysWhichNodesFellBackAndWhoComputedEachValue) {
    const SmallModel model;
    RunOptions options = withFault("none");
    options.record = Record::Materialised;
    options.repeats = 2;
    const Trace trace = runGraph(model.graph, model.feeds, options);
    EXPECT_EQ(trace.run->backend, "faulty");
    EXPECT_EQ(trace.run->fallbackNodes, (std::vector{NodeId(0), NodeId(4)}));
    EXPECT_EQ(findValue(trace, model.result(0))->producer, Producer::Reference);
    EXPECT_EQ(findValue(trace, model.result(2))->producer, Producer::Backend);
    EXPECT_EQ(trace.run->passNs.size(), 3U);
    EXPECT_EQ(trace.values.size(), 6U);  // The input and five results, once.
    ASSERT_EQ(trace.kernels.size(), 15U);
    EXPECT_EQ(trace.kernels[1].steps.at(0).name, "copy");
    EXPECT_TRUE(matches(outputsOf(trace)[0].tensor.load(), evaluateGraph(*model.graph, model.feeds)[0].tensor));
}

TEST(Run, KeepsOnlyWhatItIsAskedTo) {
    const SmallModel model;
    const Trace trace =
        runGraph(model.graph, model.feeds, {.record = Record::Statistics, .observe = {model.result(1)}});
    EXPECT_FALSE(findValue(trace, model.result(0))->data);
    EXPECT_TRUE(findValue(trace, model.result(1))->data);
    EXPECT_EQ(findValue(runGraph(model.graph, model.feeds), model.result(1)), nullptr);
}

TEST(Run, TheMedianLeavesOutTheWarmUp) {
    EXPECT_EQ(medianMilliseconds({.passNs = {90'000'000, 1'000'000, 5'000'000, 2'000'000}}), 2);
}

TEST(Run, RefusesMissingAndMisshapenFeeds) {
    const SmallModel model;
    EXPECT_EQ(errorOf([&] { runGraph(model.graph, {}); }).cause, "input 'x' was not given");
    EXPECT_EQ(errorOf([&] { runGraph(model.graph, {{model.feeds[0].first, iota({3, 5})}}); }).cause,
              "input 'x' must be float32[batch, 4], but is float32[3, 5]");
}

TEST(Backend, ItsFailuresNameItAndTheNode) {
    const SmallModel model;
    const Diagnostic failure = errorOf([&] { runGraph(model.graph, model.feeds, withFault("fail")); });
    EXPECT_EQ(failure.cause, "the faulty backend failed to run: planted failure");
    EXPECT_EQ(failure.node, 2U);
    const Diagnostic silence = errorOf([&] { runGraph(model.graph, model.feeds, withFault("silent", "rectify")); });
    EXPECT_TRUE(contains(silence.cause, "did not compute"));
    EXPECT_EQ(silence.node, 3U);
    const RunOptions unknown{.backend = faultyPlugin(), .backendOptions = {{"colour", "red"}}};
    EXPECT_TRUE(contains(errorOf([&] { runGraph(model.graph, model.feeds, unknown); }).cause, "unknown option colour"));
}

TEST(Backend, WrongNamesAndFilesAreExplained) {
    EXPECT_EQ(errorOf([] { findPlugin("onedn"); }).remedy, "did you mean 'onednn'?");
    EXPECT_TRUE(contains(errorOf([] { loadPlugin(sourcePath("CMakeLists.txt")); }).cause, "cannot load the plugin"));
}

TEST(Unit, StandsAloneAsAGraph) {
    const SmallModel model;
    const FoldedGraph folded = foldConstants(*model.graph, model.feeds);
    const RunOptions options;
    Trace trace;
    const std::unique_ptr<TraceSink> sink = collectInto(trace);
    Recorder recorder(*model.graph, options, *sink);
    const Graph part = Unit(*model.graph, folded.types, {NodeId(0), NodeId(1)}, recorder).extract();
    EXPECT_EQ(part.nodes.at(1).name, "n1");
    ASSERT_EQ(part.main().outputs.size(), 1U);
    const Trace whole = runGraph(model.graph, model.feeds, {.record = Record::Everything});
    EXPECT_TRUE(same(evaluateGraph(part, {{part.main().inputs.at(0), model.feeds[0].second}})[0].tensor,
                     findValue(whole, model.result(1))->data.load()));
}

}  // namespace
}  // namespace opscope::test
