#include <opscope/analysis/memory/lifetimes.h>
#include <opscope/analysis/memory/measured_memory.h>
#include <opscope/builder/graph_builder.h>
#include <opscope/formats/stablehlo/hlo_import.h>
#include <opscope/load/inputs.h>
#include <opscope/runtime/run.h>

#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using Curve = std::vector<std::uint64_t>;
constexpr ElementType kFloat = ElementType::Float32;

Lifetimes lifetimesOf(const GraphBuilder& b, const LifetimeOptions& options = {}) {
    const auto graph = b.graph();
    return computeLifetimes(*graph, inferTypes(*graph), options);
}

/// The plan without aliasing must come to what the reference holds. Returns that.
std::uint64_t checkedPeak(const std::shared_ptr<const Graph>& graph, const Feeds& feeds, bool needsTrace = false) {
    const Trace trace = runGraph(graph, feeds);
    InputFacts inputs;
    for (const auto& [value, datum] : feeds) inputs.emplace_back(value, Fact{typeOf(datum)});
    const Lifetimes plan = computeLifetimes(*graph, inferTypes(*graph, inputs),
                                            {.aliasing = false, .trace = needsTrace ? &trace : nullptr});
    const MeasuredMemory measured = measureMemory(trace);
    EXPECT_EQ(plan.peakBytes, measured.peakBytes);
    EXPECT_EQ(plan.unknownSizes, 0U);
    EXPECT_EQ(measured.samples.back().bytes, BytesByKind{});
    return measured.peakBytes;
}

TEST(Lifetimes, AChainWorksInPlaceButNotOnItsInput) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {10});
    b.output(b.relu(b.reshape(b.neg(b.reshape(x, {2, 5})), {10})));
    const Lifetimes plan = lifetimesOf(b);
    EXPECT_EQ(plan.liveBytes, (Curve{40, 80, 40, 40}));
    EXPECT_EQ(plan.buffers.size(), 2U);
    EXPECT_EQ(plan.tensors[3].sharing, Sharing::View);
    EXPECT_EQ(plan.tensors[4].sharing, Sharing::InPlace);
    EXPECT_EQ(liveAt(plan, 2), std::vector<std::size_t>{1});
    EXPECT_EQ(occupantAt(plan, 1, 1), 2U);
    EXPECT_EQ(occupantAt(plan, 1, 3), 4U);
    EXPECT_EQ(lifetimesOf(b, {.aliasing = false}).liveBytes, (Curve{80, 80, 80, 80}));
}

TEST(Lifetimes, StablehlosReshapeAndIdleConversionAreViews) {
    const Graph graph = importStablehlo(R"(func.func @main(%x: tensor<10xf32>) -> tensor<2x5xf16> {
        %a = stablehlo.reshape %x : (tensor<10xf32>) -> tensor<2x5xf32>
        %b = stablehlo.convert %a : tensor<2x5xf32>
        %c = stablehlo.convert %b : (tensor<2x5xf32>) -> tensor<2x5xf16>
        return %c : tensor<2x5xf16>
    })",
                                        "views.mlir")
                            .graph;
    EXPECT_EQ(computeLifetimes(graph, inferTypes(graph), {}).liveBytes, (Curve{40, 40, 60}));
}

TEST(Lifetimes, ALiveViewOrAnOutputIsNotOverwritten) {
    GraphBuilder b;
    const ValueId a = b.neg(b.input(kFloat, {10}));
    const ValueId view = b.op("Identity", {a});
    const ValueId sum = b.add(b.relu(a), view);
    b.output(sum);
    b.output(b.neg(sum));
    EXPECT_EQ(lifetimesOf(b).liveBytes, (Curve{80, 40, 80, 80, 80}));
}

TEST(Lifetimes, ABroadcastOperandOrLrnsIsNotOverwritten) {
    GraphBuilder b;
    const ValueId mask = b.cast(b.input(kFloat, {1, 4, 1}), ElementType::Bool);
    const ValueId one = b.reduceSum(b.input(kFloat, {1, 1, 1}));
    b.output(b.op("LRN", {b.where(mask, one, one)}, {{"size", 3}}));
    EXPECT_EQ(lifetimesOf(b).liveBytes, (Curve{24, 12, 24, 32}));
}

TEST(Lifetimes, WeightsTheirViewsAndConstantsAreCountedApart) {
    GraphBuilder b;
    const ValueId w = b.weight(iota({10}));
    const ValueId view = b.op("Reshape", {w, b.input(ElementType::Int64, {1})});
    b.declare(view, Type::tensor(kFloat, {10}));
    b.output(b.add(view, b.neg(w)));
    const Lifetimes plan = lifetimesOf(b);
    EXPECT_EQ(plan.liveBytes, (Curve{8, 40}));
    EXPECT_EQ(plan.weightBytes, 40U);
    EXPECT_EQ(plan.constantBytes, 40U);
}

TEST(Lifetimes, AnIfKeepsItsCapturesAndTakesItsLargerBranch) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {10});
    const ValueId condition = b.input(ElementType::Bool, {});
    const ValueId a = b.neg(x);
    const BlockId large = b.subgraph([&] { b.output(b.reduceSum(b.concat({a, a, a}, 0))); });
    const BlockId small = b.subgraph([&] { b.output(b.reduceSum(a)); });
    b.output(b.op("If", {condition}, {{"then_branch", large}, {"else_branch", small}}));
    EXPECT_EQ(lifetimesOf(b).liveBytes, (Curve{81, 1 + 40 + 120 + 4}));
    const auto feeds = [&](double taken) {
        return Feeds{{x, iota({10})}, {condition, tensorOf(ElementType::Bool, {}, {taken})}};
    };
    EXPECT_EQ(checkedPeak(b.graph(), feeds(1)), 165U);
    EXPECT_EQ(checkedPeak(b.graph(), feeds(0), true), 81U);
}

TEST(Lifetimes, AScanKeepsItsEarlierTrips) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {3, 10});
    const BlockId body = b.subgraph([&] {
        const ValueId row = b.input(kFloat, {10});
        b.output(b.neg(b.concat({row, row}, 0)));
    });
    b.output(b.op("Scan", {x}, {{"body", body}, {"num_scan_inputs", 1}}));
    EXPECT_EQ(checkedPeak(b.graph(), {{x, iota({3, 10})}}), 120U + 2 * 80 + 160);
    EXPECT_EQ(lifetimesOf(b).peakBytes, 120U + 2 * 80 + 120);
}

TEST(Lifetimes, EachCallOfAFunctionHasItsOwnSizes) {
    auto graph = std::make_shared<Graph>();
    const auto apply = [&](BlockId block, const char* domain, const char* op, ValueId operand) {
        const ValueId result = graph->addValue(block, "");
        graph->addNode({.domain = domain, .op = op, .inputs = {operand}, .outputs = {result}, .block = block});
        return result;
    };
    const BlockId body = graph->addBlock();
    const ValueId sum = apply(body, "", "ReduceSum", apply(body, "", "Neg", graph->addInput(body, "a", {})));
    (*graph)[body].outputs = {sum};
    graph->functions.push_back({.domain = "local", .name = "F", .body = body});
    const ValueId x = graph->addInput(Graph::kMain, "x", Type::tensor(kFloat, {10}));
    graph->main().outputs = {apply(Graph::kMain, "local", "F", apply(Graph::kMain, "local", "F", x))};
    graph->seal();
    EXPECT_EQ(computeLifetimes(*graph, inferTypes(*graph)).liveBytes, (Curve{84, 12}));
    EXPECT_EQ(checkedPeak(graph, {{x, iota({10})}}), 84U);
}

TEST(Lifetimes, SizesThatDependOnDataAreUnknownOrFromATrace) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {4});
    const ValueId found = b.op("NonZero", {x});
    b.output(b.op("SequenceConstruct", {found, found}));
    EXPECT_EQ(lifetimesOf(b).unknownSizes, 2U);
    EXPECT_EQ(checkedPeak(b.graph(), {{x, iota({4})}}, true), 3U * 24);
}

TEST(Lifetimes, TotalsStopAtTheLargestNumber) {
    GraphBuilder b;
    b.output(b.neg(b.input(kFloat, {1})));
    // Only a declared size can be this large: a node's result is limited.
    for (int i = 0; i < 2; ++i) b.output(b.input(kFloat, {std::int64_t{1} << 61}));
    b.output(b.input(kFloat, {std::int64_t{1} << 62}));
    const Lifetimes plan = lifetimesOf(b);
    EXPECT_EQ(plan.peakBytes, UINT64_MAX);
    EXPECT_EQ(plan.unknownSizes, 1U);
}

TEST(Lifetimes, SharesBlameTheWriterAndNotItsView) {
    GraphBuilder b;
    ValueId y = b.input(kFloat, {10});
    b.output(y);
    {
        const NameScope scope = b.scope("wide");
        y = b.concat({y, y}, 0);
    }
    b.output(b.flatten(y));
    const std::vector<MemoryShare> shares = sharesAt(*b.graph(), lifetimesOf(b), 1, MemoryGrouping::Scope);
    ASSERT_EQ(shares.size(), 2U);
    EXPECT_EQ(shares[0].label, "wide");
    EXPECT_EQ(shares[0].bytes, 80U);
    EXPECT_EQ(shares[1].label, "(inputs)");
    EXPECT_TRUE(
        contains(sharesAt(*b.graph(), lifetimesOf(b), 1, MemoryGrouping::SourceLine)[0].label, "lifetimes_test.cpp:"));
}

TEST(Lifetimes, ThePeakIsWhatTheReferenceHoldsOnTheCorpus) {
    SKIP_WITHOUT_CORPUS();
    const auto check = [](const std::string& name, const std::string& file) {
        SCOPED_TRACE(name + file);
        const Model model = openModel(corpusPath("models/" + name + "/model.onnx"));
        const Feeds feeds = prepareInputs(model, {.files = {corpusPath("models/" + name + file)}}).feeds;
        checkedPeak(model.graph, feeds, name == "control-flow");
    };
    for (const char* name : {"resnet18-dynamo", "resnet18-torchscript", "resnet18-ort-optimised", "mobilenet-v3",
                             "unet", "bert-dynamic", "bert-ort-optimised", "bert-int8-dynamic", "gpt2", "llama", "vit",
                             "lstm-tagger", "control-flow", "cnn-fp16", "cnn-int8-qdq"}) {
        check(name, "/inputs.npz");
    }
    for (const char* name : {"bert-dynamic", "bert-int8-dynamic", "bert-ort-optimised", "control-flow", "lstm-tagger"})
        check(name, "/inputs-2.npz");
}

TEST(MeasuredMemory, KindsPeakApartAndASilentBackendIsPartial) {
    Trace trace;
    trace.kernels.push_back({.backend = "other"});
    trace.allocations = {{AllocationKind::Weight, {}, 1000}, {AllocationKind::Value, {}, 100},
                         {AllocationKind::Scratch, {}, 7},   {AllocationKind::Value, {}, -100},
                         {AllocationKind::Reorder, {}, 50},  {AllocationKind::Value, {}, INT64_MIN}};
    const MeasuredMemory measured = measureMemory(trace);
    EXPECT_EQ(measured.peaks, (BytesByKind{100, 1000, 50, 7}));
    EXPECT_EQ(measured.peakBytes, 107U);
    EXPECT_TRUE(measured.partial);
    trace.allocations[0].byBackend = true;
    EXPECT_FALSE(measureMemory(trace).partial);
}

TEST(MeasuredMemory, OneDnnTellsItsReordersFromValuesAndWeights) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {1, 8, 4, 4});
    b.output(b.conv(x, b.weight(randomTensor({8, 8, 1, 1}, 1))));
    const MeasuredMemory measured =
        measureMemory(runGraph(b.graph(), {{x, iota({1, 8, 4, 4})}}, {.backend = buildPath("lib/opscope/onednn.so")}));
    const auto peak = [&](AllocationKind kind) { return measured.peaks[static_cast<std::size_t>(kind)]; };
    EXPECT_FALSE(measured.partial);
    EXPECT_EQ(peak(AllocationKind::Value), 3U * 512);  // The input, the result in the arena, and the output.
    EXPECT_EQ(peak(AllocationKind::Reorder), 512U);    // The input with its channels last.
    EXPECT_GE(peak(AllocationKind::Weight), 256U);
}

}  // namespace
}  // namespace opscope::test
