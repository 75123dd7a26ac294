#include <gtest/gtest.h>

#include <opscope/layout/hierarchy.h>

#include "layout/sketch.h"

namespace opscope::test {
namespace {

std::string outline(const Graph& graph, const Hierarchy& hierarchy, GroupId id = Hierarchy::kRoot) {
    std::string text;
    for (const Member& member : hierarchy[id].members) {
        if (!text.empty()) text += " ";
        text += member.node ? graph[member.node].op
                            : hierarchy[member.group].name + "(" + outline(graph, hierarchy, member.group) + ")";
    }
    return text;
}

std::string outline(Sketch sketch) {
    sketch.seal();
    return outline(sketch.graph, Hierarchy(sketch.graph));
}

TEST(Hierarchy, LeavesOutScopesThatAddNothing) {
    Sketch sketch;
    const ValueId stem = sketch.op("Conv", {sketch.input()}, "model/stem/conv");
    sketch.output(sketch.residualBlock(stem, "model/body/0"));
    EXPECT_EQ(outline(sketch), "Conv body/0(Conv Relu Conv Add Relu)");
}

TEST(Hierarchy, ShowsSubgraphsAndEachCallOfAFunction) {
    EXPECT_EQ(outline(nestedSketch()),
              "If(then_branch(Abs Neg) else_branch(Abs Neg) If) Swoosh(Sigmoid Mul) Swoosh(Sigmoid Mul)");
}

ValueId reshapedToItsOwnSize(Sketch& sketch, ValueId x, std::vector<ValueId>& sizes) {
    sizes.push_back(sketch.op("Abs", {sketch.op("Shape", {x})}));
    sizes = {sketch.op("Concat", sizes)};
    return sketch.op("Reshape", {x, sizes[0]});
}

TEST(Hierarchy, FoldsShapeComputationsIntoClosedGroupsThatMakeNoLoop) {
    Sketch sketch;
    std::vector<ValueId> sizes;
    sketch.output(reshapedToItsOwnSize(sketch, reshapedToItsOwnSize(sketch, sketch.input(), sizes), sizes));
    EXPECT_EQ(outline(sketch), "shapes(Shape Abs Concat) Reshape shapes(Shape Abs Concat) Reshape");
    sketch.seal();
    EXPECT_EQ(Hierarchy(sketch.graph).defaultOpen(), (OpenGroups{true, false, false}));
}

TEST(Hierarchy, FoldsAMaskButNeitherAnEmbeddingNorAModelOfIntegers) {
    Sketch sketch;
    const ValueId ids = sketch.graph.addInput(Graph::kMain, "ids", Type::fixed(ElementType::Int64, Shape{1, 8}));
    const ValueId mask = sketch.op("Cast", {sketch.op("Not", {sketch.op("Equal", {ids, ids})})});
    const ValueId embedded = sketch.op("Abs", {sketch.op("Neg", {sketch.op("Gather", {sketch.weight({9, 4}), ids})})});
    Sketch integers = sketch;
    sketch.output(sketch.op("Mul", {embedded, mask}));
    EXPECT_EQ(outline(sketch), "masks and indices(Equal Not Cast) Gather Neg Abs Mul");
    integers.output(integers.op("Sign", {mask}));
    EXPECT_EQ(outline(integers), "Gather Neg Abs Equal Not Cast Sign");
}

TEST(Hierarchy, MarksRepeatedBlocks) {
    Sketch sketch;
    const ValueId first = sketch.residualBlock(sketch.input(), "a");
    const ValueId other = sketch.op("Abs", {sketch.op("Neg", {first}, "b")}, "b");
    const ValueId second = sketch.residualBlock(other, "c");
    sketch.seal();
    const Hierarchy hierarchy(sketch.graph);
    const auto repeatOf = [&](ValueId value) {
        const Group& group = hierarchy[hierarchy.groupOf(sketch.producer(value))];
        return std::pair(group.repeatIndex, group.repeatCount);
    };
    EXPECT_EQ(repeatOf(first), std::pair(0U, 2U));
    EXPECT_EQ(repeatOf(other), std::pair(0U, 1U));
    EXPECT_EQ(repeatOf(second), std::pair(1U, 2U));
}

TEST(Hierarchy, AConstantBelongsToItsReadersGroup) {
    Sketch sketch;
    const ValueId constant = sketch.op("Constant", {});
    const ValueId alias = sketch.op("Identity", {constant});
    const ValueId sum = sketch.op("Add", {sketch.op("Neg", {sketch.input()}, "a"), alias}, "a");
    sketch.op("Abs", {sum});
    sketch.seal();
    const Hierarchy hierarchy(sketch.graph);
    const GroupId group = hierarchy.groupOf(sketch.producer(sum));
    EXPECT_EQ(hierarchy.foldedInto(sketch.producer(constant)), sketch.producer(sum));
    EXPECT_EQ(hierarchy.nodesOf(group), (std::vector{NodeId(0), NodeId(1), NodeId(2), NodeId(3)}));
    EXPECT_EQ(hierarchy[group].nodeCount, 4U);
    EXPECT_EQ(hierarchy[Hierarchy::kRoot].nodeCount, 5U);
}

TEST(Hierarchy, CutsALongGraphBetweenItsSkipConnections) {
    Sketch sketch;
    ValueId x = sketch.input();
    for (int block = 0; block < 60; ++block) {
        ValueId y = x;
        for (int i = 0; i < 6; ++i) y = sketch.op("Relu", {y});
        x = sketch.op("Add", {y, x});
    }
    sketch.seal();
    const Hierarchy hierarchy(sketch.graph);
    ASSERT_GT(hierarchy[Hierarchy::kRoot].members.size(), 4U);
    for (const Member& member : hierarchy[Hierarchy::kRoot].members) {
        ASSERT_TRUE(member.group);
        EXPECT_EQ(hierarchy[member.group].kind, GroupKind::Section);
        EXPECT_EQ(sketch.graph[hierarchy[member.group].members.back().node].op, "Add");
    }
}

TEST(Hierarchy, OpensOnlyTheLevelsThatFitAndRevealsTheRest) {
    Sketch sketch;
    ValueId x = sketch.input();
    for (int i = 0; i < 6; ++i) x = sketch.residualBlock(x, std::to_string(i / 3) + "/" + std::to_string(i % 3));
    sketch.seal();
    const Hierarchy hierarchy(sketch.graph);
    EXPECT_EQ(hierarchy.defaultOpen(), OpenGroups(9, true));
    OpenGroups open = hierarchy.defaultOpen(20);
    EXPECT_EQ(open, (OpenGroups{true, true, true, false, false, false, false, false, false}));
    EXPECT_TRUE(hierarchy.reveal(sketch.producer(x), open));
    EXPECT_TRUE(open[hierarchy.groupOf(sketch.producer(x)).index()]);
    EXPECT_FALSE(hierarchy.reveal(sketch.producer(x), open));
    EXPECT_EQ(hierarchy.pathTo(hierarchy.groupOf(sketch.producer(x))).size(), 3U);
}

TEST(Hierarchy, StopsShowingBodiesWhenCallsMultiply) {
    Sketch sketch;
    std::string callee = "Relu";
    for (int level = 0; level < 20; ++level) {  // A million calls.
        sketch.block = sketch.graph.addBlock();
        sketch.output(sketch.op(callee, {sketch.op(callee, {sketch.input()})}));
        callee = "f" + std::to_string(level);
        sketch.graph.functions.push_back({.name = callee, .body = sketch.block});
    }
    sketch.block = Graph::kMain;
    sketch.output(sketch.op(callee, {sketch.input()}));
    sketch.seal();
    const Hierarchy hierarchy(sketch.graph);
    EXPECT_LT(hierarchy.groups().size(), 100'000U);
    EXPECT_EQ(hierarchy.nodesOf(Hierarchy::kRoot).size(), sketch.graph.nodes.size());
}

}  // namespace
}  // namespace opscope::test
