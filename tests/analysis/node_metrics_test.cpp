#include <cmath>

#include <gtest/gtest.h>

#include <opscope/analysis/dependence.h>
#include <opscope/analysis/node_metrics.h>
#include <opscope/trace/trace.h>

namespace opscope {
namespace {

constexpr NodeId kRelu{0};
constexpr NodeId kNeg{1};
constexpr NodeId kAbs{2};
constexpr NodeId kAdd{3};

/// Add(Neg(Relu(x)), Abs(x)), with nothing recorded yet.
class Fork : public ::testing::Test {
protected:
    explicit Fork(const Type& input = Type::fixed(ElementType::Float32, Shape{2, 3})) {
        const auto apply = [&](const char* op, std::vector<ValueId> inputs) {
            const ValueId result = graph.addValue(Graph::kMain, op);
            graph.addNode({.op = op, .inputs = std::move(inputs), .outputs = {result}});
            return result;
        };
        const ValueId x = graph.addInput(Graph::kMain, "x", input);
        const ValueId left = apply("Neg", {apply("Relu", {x})});
        graph.main().outputs = {apply("Add", {left, apply("Abs", {x})})};
        graph.seal();
        trace.run = RunInfo{.backend = "fast", .outcome = Outcome::Finished};
    }

    std::optional<double> of(Metric metric, NodeId node) {
        return measureNodes(metric, graph, inferTypes(graph), &trace).nodes[node.index()].value;
    }
    std::string why(Metric metric) { return whyUnmeasured(metric, graph, inferTypes(graph), &trace); }

    Graph graph;
    Trace trace;
};

class ShapelessFork : public Fork {
protected:
    ShapelessFork() : Fork(Type::unranked(ElementType::Float32)) {}
};

TEST_F(Fork, FusedNodesShareTheirKernelsTime) {
    EXPECT_EQ(why(Metric::Time), "needs a run");
    trace.kernels = {{.nodes = {kRelu, kNeg}, .durationNs = 100}, {.nodes = {kAbs}, .durationNs = 0}};
    EXPECT_EQ(why(Metric::Time), "");
    EXPECT_EQ(of(Metric::Time, kRelu), 50);
    EXPECT_EQ(of(Metric::Time, kNeg), 50);
    EXPECT_EQ(of(Metric::Time, kAbs), 0);
    EXPECT_FALSE(of(Metric::Time, kAdd));
}

TEST_F(Fork, TimedPassesAreAveragedWithoutTheObservedOne) {
    trace.kernels = {{.nodes = {kAbs}, .pass = 0, .durationNs = 900},
                     {.nodes = {kAbs}, .pass = 1, .durationNs = 10},
                     {.nodes = {kAbs}, .pass = 2, .durationNs = 20}};
    EXPECT_EQ(of(Metric::Time, kAbs), 15);
    trace.cutShort = true;  // The last pass may then lack some calls.
    EXPECT_EQ(of(Metric::Time, kAbs), 10);
}

TEST_F(Fork, TimeInABodyIsNotAlsoItsOwners) {
    trace.kernels = {{.nodes = {kAbs}, .instance = {{kAdd, 0}}, .durationNs = 30},
                     {.nodes = {kAbs}, .instance = {{kAdd, 1}}, .durationNs = 40},
                     {.nodes = {kAdd}, .durationNs = 100}};
    EXPECT_EQ(of(Metric::Time, kAbs), 70);
    EXPECT_EQ(of(Metric::Time, kAdd), 30);
}

TEST_F(Fork, SizesAndFlopsFollowFromShapes) {
    EXPECT_EQ(of(Metric::OutputBytes, kAdd), 2 * 3 * 4);
    EXPECT_EQ(of(Metric::Flops, kAdd), 2 * 3);
}

TEST_F(ShapelessFork, UnknownSizesAreNotZero) {
    EXPECT_FALSE(of(Metric::OutputBytes, kAdd));
    EXPECT_FALSE(of(Metric::Flops, kAdd));
    EXPECT_NE(why(Metric::OutputBytes), "");
    EXPECT_NE(why(Metric::Flops), "");
    trace.values = {{.value = graph[kAdd].outputs[0], .type = ElementType::Float32, .shape = {5}}};
    EXPECT_EQ(of(Metric::OutputBytes, kAdd), 20);
}

TEST_F(Fork, OnlyObservedNodesAreFinite) {
    trace.values = {{.value = graph[kRelu].outputs[0]},
                    {.value = graph[kAbs].outputs[0], .statistics = {.negativeInfinities = 1}},
                    {.value = graph[kAdd].outputs[0], .statistics = {.nans = 1, .positiveInfinities = 1}}};
    EXPECT_EQ(of(Metric::Finiteness, kRelu), static_cast<int>(Finiteness::Finite));
    EXPECT_FALSE(of(Metric::Finiteness, kNeg));
    EXPECT_EQ(of(Metric::Finiteness, kAbs), static_cast<int>(Finiteness::Infinite));
    EXPECT_EQ(of(Metric::Finiteness, kAdd), static_cast<int>(Finiteness::Nan));
}

TEST_F(Fork, NoDifferenceIsZeroErrorOnlyIfItWasChecked) {
    trace.judgements = {{.verdict = Verdict::Ok, .region = {kRelu}},
                        {.verdict = Verdict::Unchecked, .region = {kNeg}},
                        {.verdict = Verdict::Fault, .region = {kAbs}},
                        {.verdict = Verdict::Fault, .region = {kAdd}, .localError = 0.25}};
    EXPECT_EQ(of(Metric::Error, kRelu), 0);
    EXPECT_FALSE(of(Metric::Error, kNeg));
    EXPECT_EQ(of(Metric::Error, kAbs), HUGE_VAL);
    EXPECT_EQ(of(Metric::Error, kAdd), 0.25);
}

TEST_F(Fork, PlacementTellsWhoRanANode) {
    trace.kernels = {{.backend = "fast", .nodes = {kRelu}}, {.backend = "reference", .nodes = {kNeg}}};
    trace.run->foldedNodes = {kAbs};
    EXPECT_EQ(of(Metric::Placement, kRelu), static_cast<int>(Placement::Backend));
    EXPECT_EQ(of(Metric::Placement, kNeg), static_cast<int>(Placement::Fallback));
    EXPECT_EQ(of(Metric::Placement, kAbs), static_cast<int>(Placement::Folded));
    EXPECT_FALSE(of(Metric::Placement, kAdd));
}

TEST(NodeMetrics, ATotalWithAGapIsPartial) {
    const NodeMetrics time{.metric = Metric::Time};
    Figure total;
    time.accumulate(total, {2.0});
    time.accumulate(total, {3.0});
    EXPECT_FALSE(total.partial);
    time.accumulate(total, {});
    EXPECT_EQ(total.value, 5);
    EXPECT_TRUE(total.partial);
    NodeMetrics{.metric = Metric::Error}.accumulate(total, {4.0});
    EXPECT_EQ(total.value, 5);
}

TEST_F(Fork, DependenceFollowsEdgesOneWay) {
    const Dependence dependence(graph);
    EXPECT_EQ(dependence.upstreamOf({kNeg}), (std::vector{true, true, false, false}));
    EXPECT_EQ(dependence.downstreamOf({kAbs}), (std::vector{false, false, true, true}));
    EXPECT_EQ(dependence.between({kAdd}, {kRelu}), (std::vector{true, true, false, true}));
    EXPECT_EQ(dependence.between({kNeg}, {kAbs}), std::vector<bool>(4));
}

}  // namespace
}  // namespace opscope
