#include <opscope/analysis/diff/diff.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

/// y = Concat(x, x) @ Transpose(w), where w is [2, 8].
Graph widenAndProject(const Dim& rows) {
    Graph graph;
    const auto op = [&](const char* name, std::vector<ValueId> inputs, Attributes attributes = {}) {
        const ValueId result = graph.addValue(Graph::kMain, name);
        graph.addNode(
            {.op = name, .inputs = std::move(inputs), .outputs = {result}, .attributes = std::move(attributes)});
        return result;
    };
    const ValueId x = graph.addInput(Graph::kMain, "x", Type::tensor(ElementType::Float32, {rows, 4}));
    const ValueId wide = op("Concat", {x, x}, {{"axis", 1}});
    graph.main().outputs = {op("MatMul", {wide, op("Transpose", {graph.addWeight(Graph::kMain, "w", iota({2, 8}))})})};
    graph.seal();
    return graph;
}

TEST(Totals, CountNeitherWeightsNorConstantsInThePeak) {
    const GraphTotals totals = totalsOf(widenAndProject(3));
    EXPECT_EQ(totals.nodes, 3U);
    EXPECT_EQ(totals.parameters, 16U);
    EXPECT_EQ(totals.flops, 2 * 3 * 8 * 2);
    EXPECT_EQ(totals.peakBytes, (3U * 4 + 3 * 8) * 4);  // x and its Concat.
}

TEST(Totals, CountAConstantAsAWeight) {
    Graph graph = widenAndProject(3);
    graph.addNode({.op = "Constant",
                   .outputs = {graph.addValue(Graph::kMain, "c")},
                   .attributes = {{"value_ints", Ints{1, 2, 3}}}});
    graph.seal();
    EXPECT_EQ(totalsOf(graph).nodes, 3U);
    EXPECT_EQ(totalsOf(graph).parameters, 19U);
}

TEST(Totals, LeaveOutWhatNeedsAnUnknownSize) {
    const GraphTotals totals = totalsOf(widenAndProject(Dim()));
    EXPECT_EQ(totals.parameters, 16U);
    EXPECT_FALSE(totals.flops);
    EXPECT_FALSE(totals.peakBytes);
}

}  // namespace
}  // namespace opscope::test
