#include <cmath>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/compare/judge.h>
#include <opscope/analysis/non_finite.h>
#include <opscope/builder/graph_builder.h>
#include <opscope/ir/describe.h>

#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

Datum within(const Tensor& value, const std::vector<double>& bounds) {
    Datum datum(value);
    datum.bound = tensorOf(ElementType::Float64, value.shape(), bounds);
    return datum;
}

TEST(Judge, EachElementHasItsOwnBound) {
    const Datum expected = within(f32({3}, {-3e38, 1, 2}), {1e32, 0.001, 0.001});
    const Judgement judgement = judge(f32({3}, {-3e38, 1, 2.5}), expected);
    EXPECT_EQ(judgement.verdict, Verdict::Fault);
    EXPECT_EQ(judgement.wrongElements, 1U);
    EXPECT_EQ(judgement.worstIndex, Shape{2});
    EXPECT_DOUBLE_EQ(judgement.boundRatio, 500);
    EXPECT_EQ(judge(f32({3}, {-3e38, 1, 2.0005}), expected).verdict, Verdict::Ok);
}

TEST(Judge, WithNoAllowanceTheWorstElementIsTheFarthest) {
    const Judgement judgement = judge(f32({4}, {6, 6, 6, 1}), f32({4}, {6.5, 9, 7, 1}));
    EXPECT_EQ(judgement.worstIndex, Shape{1});
    EXPECT_EQ(judgement.worstExpected, 9);
}

TEST(Judge, AWideBoundIsNeverOk) {
    const Tensor y = f32({2}, {1, 2});
    for (const double bound : {1.0, double{INFINITY}, double{NAN}})
        EXPECT_EQ(judge(y, within(y, {bound, bound})).verdict, Verdict::Unchecked);
}

TEST(Judge, NonFiniteValuesAndShapesMustAgree) {
    const Tensor special = f32({2}, {NAN, -INFINITY});
    EXPECT_EQ(judge(special, special).verdict, Verdict::Ok);
    EXPECT_EQ(judge(special, within(f32({2}, {1, 1}), {0.01, 0.01})).wrongElements, 2U);
    EXPECT_EQ(judge(iota({2, 3}), iota({3, 2})).note, "it is float32[2, 3], and should be float32[3, 2]");
    EXPECT_EQ(judge(i64({(1LL << 60) + 1}), i64({1LL << 60})).verdict, Verdict::Fault);
}

TEST(Judge, ASizeThatRoundingMayDecideIsNoFault) {
    EXPECT_EQ(judge(i64({0, 1, 2}), within(i64({0, 1}), {INFINITY, INFINITY})).verdict, Verdict::Unchecked);
}

struct Compared {
    explicit Compared(const RunOptions& options)
        : result(compareBackend(model.graph, model.feeds, options)), summary(summariseComparison(result.trace)) {}
    SmallModel model;
    BackendComparison result;
    Comparison summary;
};

TEST(Compare, CountsOnlyWhatTheBackendComputed) {
    const Compared clean(withFault("none"));
    EXPECT_FALSE(clean.summary.culprit);
    EXPECT_EQ(clean.summary.ok, 3U);
    EXPECT_EQ(Compared({}).summary.checkedValues(), 0U);
}

TEST(Compare, BlamesTheWrongNodeAndNotThoseAfterIt) {
    for (const char* fault : {"scale", "element", "nan", "unwritten"}) {
        const Compared compared(withFault(fault));
        ASSERT_EQ(compared.summary.culprit, NodeId(2)) << fault;
        EXPECT_EQ(sourceOf(*compared.model.graph, compared.summary.culprit).line, compared.model.gateLine);
        EXPECT_EQ(compared.result.trace.judgements[0].verdict, Verdict::Ok);
    }
    const Compared scaled(withFault("scale"));
    const Judgement& after = scaled.result.trace.judgements.at(2);
    EXPECT_EQ(after.verdict, Verdict::Inherited);
    EXPECT_EQ(after.localError, 0);
    EXPECT_NEAR(after.accumulatedError, 0.001, 1e-6);
}

TEST(Compare, LooksInsideAnOpaqueRegion) {
    RunOptions options = withFault("scale", "rectify");
    options.backendOptions.push_back({"quiet", "1"});
    EXPECT_EQ(Compared(options).summary.culpritRegion, std::vector{NodeId(3)});
}

TEST(Compare, KeepsTheRegionWhenLookingHidesTheFault) {
    const Compared compared(withFault("fused"));
    EXPECT_EQ(compared.summary.culpritRegion, (std::vector{NodeId(2), NodeId(3)}));
    EXPECT_TRUE(contains(compared.result.notes.at(0), "fusion is to blame"));
}

TEST(NonFinite, AnOverflowIsAFindingAndAMaskIsNot) {
    GraphBuilder b;
    const ValueId x = b.input(ElementType::Float16, {2});
    b.output(b.softmax(b.add(x, b.weight(tensorOf(ElementType::Float16, {2}, {0, -INFINITY})))));
    b.output(b.neg(b.mul(x, x)));
    const auto findingFor = [&](double value) {
        const Trace trace =
            runGraph(b.graph(), {{x, tensorOf(ElementType::Float16, {2}, {value, 1})}}, {.record = Record::Statistics});
        const std::optional<NonFinite> finding = findFirstNonFinite(trace);
        return finding ? finding->node : NodeId();
    };
    EXPECT_EQ(findingFor(200), NodeId());
    EXPECT_EQ(findingFor(300), NodeId(2));  // 300 * 300 is past 65504.
}

TEST(NonFinite, AnOverflowInABodyThatShowsNothingIsItsOwners) {
    for (const double factor : {1e38, double{INFINITY}}) {
        GraphBuilder b;
        const ValueId x = b.input(ElementType::Float32, {1});
        const auto branch = [&] { return b.subgraph([&] { b.output(b.mul(x, b.constant(f32({}, {factor})))); }); };
        const ValueId yes = b.weight(tensorOf(ElementType::Bool, {}, {1}));
        b.output(b.op("If", {yes}, {{"then_branch", branch()}, {"else_branch", branch()}}));
        Trace trace = runGraph(b.graph(), {{x, f32({1}, {10})}}, {.record = Record::Statistics});
        std::erase_if(trace.values, [](const ObservedValue& value) { return !value.instance.empty(); });
        const std::optional<NonFinite> finding = findFirstNonFinite(trace);
        EXPECT_EQ(finding ? (*trace.graph)[finding->node].op : "none", factor == 1e38 ? "If" : "none");
    }
}

TEST(NonFinite, AMaskMayPassThroughANodeThatOmitsItsFirstResult) {
    Graph graph;
    const ValueId x = graph.addInput(Graph::kMain, "x", Type::fixed(ElementType::Float32, Shape{4}));
    const ValueId half = graph.addValue(Graph::kMain, "half");
    const ValueId y = graph.addValue(Graph::kMain, "y");
    const NodeId split = graph.addNode({.op = "Split", .inputs = {x}, .outputs = {{}, half}});
    graph.addNode({.op = "Softmax", .inputs = {half}, .outputs = {y}});
    graph.main().outputs = {y};
    graph.seal();
    EXPECT_TRUE(masksSoftmax(graph, split));
}

TEST(Compare, ASequenceInputLeavesTheNodesAfterItJudged) {
    Graph graph;
    const ValueId list = graph.addInput(Graph::kMain, "list", {});
    const ValueId x = graph.addInput(Graph::kMain, "x", Type::fixed(ElementType::Float32, Shape{1}));
    const auto apply = [&](const char* op, std::vector<ValueId> inputs) {
        const ValueId result = graph.addValue(Graph::kMain, op);
        graph.addNode({.op = op, .inputs = std::move(inputs), .outputs = {result}});
        return result;
    };
    const ValueId zero = graph.addWeight(Graph::kMain, "zero", i64({}, {0}));
    const ValueId first = apply("SequenceAt", {apply("SequenceInsert", {list, x}), zero});
    const ValueId y = apply("Neg", {first});
    graph.main().outputs = {y};
    graph.seal();
    Trace trace{std::make_shared<const Graph>(std::move(graph))};
    trace.values = {{.value = x, .producer = Producer::Input, .data = f32({1}, {1})},
                    {.value = first, .producer = Producer::Reference, .data = f32({1}, {2})},
                    {.value = y, .producer = Producer::Backend, .data = f32({1}, {-2})}};
    EXPECT_EQ(judgeTrace(trace).at(0).verdict, Verdict::Ok);
    trace.values.erase(trace.values.begin() + 1);
    EXPECT_EQ(judgeTrace(trace).at(0).verdict, Verdict::Unchecked);
}

}  // namespace
}  // namespace opscope::test
