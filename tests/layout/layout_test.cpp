#include <algorithm>
#include <set>
#include <thread>

#include <gtest/gtest.h>

#include <opscope/base/progress.h>
#include <opscope/base/random.h>
#include <opscope/layout/box_text.h>
#include <opscope/layout/spatial_index.h>

#include "layout/sketch.h"

namespace opscope::test {
namespace {

Sketch resNet(int blocks) {
    Sketch sketch;
    ValueId x = sketch.input();
    for (int i = 0; i < blocks; ++i)
        x = sketch.residualBlock(x, "layer" + std::to_string(i / 2) + "/" + std::to_string(i % 2));
    sketch.output(x);
    return sketch;
}

Strings textOf(const Box& box) {
    Strings lines;
    for (const TextLine& line : box.lines) lines.push_back(line.text);
    return lines;
}

std::multiset<std::string> connections(const Layout& layout) {
    std::multiset<std::string> all;
    for (const Edge& edge : layout.edges)
        all.insert(layout[edge.from].lines[0].text + ">" + layout[edge.to].lines[0].text);
    return all;
}

std::vector<Point> pointsOf(const Layout& layout) {
    std::vector<Point> points;
    for (const Box& box : layout.boxes) points.push_back(box.rect.centre());
    for (const Edge& edge : layout.edges) points.insert(points.end(), edge.path.begin(), edge.path.end());
    return points;
}

/// Every operand that comes from another box arrives by an edge or by a stub.
void expectComplete(const Graph& graph, const Layout& layout) {
    std::set<std::pair<BoxId, BoxId>> joined;
    std::set<BoxId> stubbed;
    for (const Edge& edge : layout.edges) {
        joined.emplace(edge.from, edge.to);
        if (layout[edge.from].kind == BoxKind::Stub) stubbed.insert(edge.to);
    }
    for (const NodeId node : graph.main().nodes) {
        const BoxId to = layout.boxOf(node);
        ASSERT_TRUE(to);
        for (const ValueId input : graph[node].inputs) {
            const BoxId from = graph[input].producer ? layout.boxOf(graph[input].producer) : to;
            ASSERT_TRUE(from == to || joined.contains({from, to}) || stubbed.contains(to));
        }
    }
}

TEST(Layout, AResNetIsAStraightSpine) {
    for (const LayoutOptions& options : {LayoutOptions{}, {.flat = true}, {.graphviz = false}}) {
        const Layout layout = resNet(6).drawn(options);
        expectSound(layout);
        EXPECT_EQ(countOf(layout, BoxKind::Frame), options.flat ? 0U : 9U);
        EXPECT_EQ(layout.edges.size(), 37U);  // Six in a block, and one to the output.
        for (const Box& box : layout.boxes) {
            if (box.kind == BoxKind::Frame) continue;
            EXPECT_NEAR(box.rect.centre().x, layout.boxes[0].rect.centre().x, 1e-6);
        }
    }
}

TEST(Layout, TheSpineFollowsTheDataAndNotALongerShapeComputation) {
    Sketch sketch;
    std::vector<ValueId> spine{sketch.op("Relu", {sketch.input()})};
    for (const char* scope : {"a", "b", "c"}) {
        ValueId size = spine.back();
        for (const char* op : {"Shape", "Gather", "Concat"}) {
            size = sketch.op(op, {size}, scope);
            sketch.graph[size].declared = Type::fixed(ElementType::Int64, Shape{2});
        }
        spine.push_back(sketch.op("Reshape", {spine.back(), size}, scope));
    }
    const Layout layout = sketch.drawn();
    const auto centreOf = [&](ValueId value) { return layout[layout.boxOf(sketch.producer(value))].rect.centre().x; };
    for (const ValueId value : spine) EXPECT_NEAR(centreOf(value), centreOf(spine[0]), 1e-6);
}

TEST(Layout, GraphvizOrdersEachDistinctPieceOnce) {
    const LayoutCounts counts = resNet(6).drawn().counts;
    EXPECT_EQ(counts.graphviz, 1U);  // The block. A layer and the root are chains.
    EXPECT_EQ(counts.fallback, 2U);
    EXPECT_EQ(counts.reused, 7U);
}

TEST(Layout, APieceWithManyLongEdgesTakesTheFallback) {
    Sketch sketch;
    std::vector<ValueId> skips{sketch.input()};
    while (skips.size() < 30) skips.push_back(sketch.op("Relu", {skips.back()}));
    for (ValueId x = skips.back(); !skips.empty(); skips.pop_back()) x = sketch.op("Add", {x, skips.back()});
    const Layout layout = sketch.drawn();
    EXPECT_EQ(layout.counts.graphviz, 0U);
    EXPECT_EQ(layout.counts.fallback, 1U);
    expectSound(layout);
}

TEST(Layout, RandomGraphsWithScopesInCyclesAreSoundHoweverOpened) {
    for (int seed = 0; seed < 48; ++seed) {
        SCOPED_TRACE(seed);
        Sketch sketch = randomSketch(seed, 5 + 2 * seed, 1 + seed % 9, seed % 7);
        const GraphTypes types = sketch.seal();
        const Hierarchy hierarchy(sketch.graph, {.longestList = 20, .sectionLength = 8});
        Random random(seed);
        OpenGroups open;
        while (open.size() < hierarchy.groups().size()) open.push_back(random.uniform() < 0.75);
        const Layout layout = layOut(sketch.graph, types, hierarchy, open,
                                     {.flat = seed % 5 == 0,
                                      .direction = seed % 2 == 0 ? Direction::Down : Direction::Right,
                                      .graphviz = seed % 3 != 0});
        expectSound(layout);
        expectComplete(sketch.graph, layout);
    }
}

TEST(Layout, TheFlatViewOfALargeIrregularGraphHasEveryNodeAndNoFrame) {
    Sketch sketch = randomSketch(7, 1500, 1500, 0);
    const Layout layout = sketch.drawn({.flat = true});
    EXPECT_EQ(countOf(layout, BoxKind::Node), 1500U);
    EXPECT_EQ(countOf(layout, BoxKind::Frame), 0U);
    for (const NodeId node : sketch.graph.main().nodes) ASSERT_EQ(layout[layout.boxOf(node)].node, node);
    expectSound(layout);
    expectComplete(sketch.graph, layout);
}

TEST(Layout, IsTheSameEachTimeAndFromSeveralThreads) {
    const auto draw = [] { return pointsOf(randomSketch(3, 50, 4, 3).drawn()); };
    std::vector<Point> elsewhere;
    std::thread thread([&] { elsewhere = draw(); });
    const std::vector<Point> here = draw();
    thread.join();
    EXPECT_TRUE(here == elsewhere);
}

TEST(Layout, AValueReadAllAlongTheGraphBecomesStubs) {
    Sketch sketch;
    ValueId x = sketch.input();
    const ValueId mask = sketch.input("mask");
    for (int i = 0; i < 12; ++i) x = sketch.op("Add", {sketch.op("Neg", {sketch.op("Abs", {x})}), mask});
    const Layout layout = sketch.drawn();
    EXPECT_EQ(countOf(layout, BoxKind::Stub), 13U);  // One at the source and one at each reader.
    EXPECT_EQ(connections(layout).count("mask>Add"), 12U);
    expectSound(layout);
}

TEST(Layout, WeightsAndKeyAttributesAreLinesOfTheirNode) {
    Sketch sketch;
    const ValueId bias = sketch.op("Constant", {});
    const ValueId y = sketch.op("Conv", {sketch.input(), sketch.weight({64, 3, 7, 7}), bias}, {},
                                {{"dilations", Ints{1, 1}}, {"strides", Ints{2, 2}}});
    sketch.output(y);
    const Layout layout = sketch.drawn();
    const BoxId conv = layout.boxOf(sketch.producer(y));
    EXPECT_EQ(textOf(layout[conv]), (Strings{"Conv", "W 64×3×7×7", "B 1×8", "strides = [2, 2]"}));
    EXPECT_EQ(layout.boxOf(sketch.producer(bias)), conv);
    EXPECT_EQ(layout.boxes.size(), 3U);
    EXPECT_EQ(layout.edges.back().label, "1×8");
    const Layout bare = sketch.drawn({.attributes = false, .weights = false, .names = true});
    EXPECT_EQ(textOf(bare[conv]), (Strings{"Conv", "#1"}));
}

TEST(Layout, AVectorsLengthDoesNotReadAsItsValue) {
    Sketch sketch;
    const ValueId y = sketch.op("Gemm", {sketch.input(), sketch.weight({8}), sketch.weight({1})});
    sketch.output(y);
    const Layout layout = sketch.drawn();
    EXPECT_EQ(textOf(layout[layout.boxOf(sketch.producer(y))]), (Strings{"Gemm", "B 8 values", "C 1 value"}));
}

TEST(Layout, EdgesEnterSubgraphsAndPassThroughEachCall) {
    Sketch sketch = nestedSketch();
    for (Value& value : sketch.graph.values) {
        if (value.producer) value.name = "r";
    }
    const Layout open = sketch.drawn();
    expectSound(open);
    EXPECT_EQ(connections(open), (std::multiset<std::string>{"x>Abs",     "x>Abs", "Abs>Neg",     "Abs>Neg", "Neg>r",
                                                             "Neg>r",     "r>If",  "r>If",        "c>If",    "If>p",
                                                             "p>Sigmoid", "p>Mul", "Sigmoid>Mul", "Mul>r",   "r>p",
                                                             "p>Sigmoid", "p>Mul", "Sigmoid>Mul", "Mul>r",   "r>r"}));
    const GraphTypes types = sketch.seal();
    const Hierarchy hierarchy(sketch.graph);
    const Layout closed = layOut(sketch.graph, types, hierarchy, {});
    EXPECT_EQ(connections(closed),
              (std::multiset<std::string>{"x>If", "c>If", "If>Swoosh", "Swoosh>Swoosh", "Swoosh>r"}));
    EXPECT_EQ(closed[closed.boxOf(NodeId(0))].lines[0].text, "If");
    OpenGroups onlyIf(hierarchy.groups().size());
    onlyIf[hierarchy[Hierarchy::kRoot].members[0].group.index()] = true;
    const auto half = connections(layOut(sketch.graph, types, hierarchy, onlyIf));
    EXPECT_EQ(half.count("x>then_branch") + half.count("then_branch>If"), 2U);
}

TEST(Layout, NamesStayShortPrintableText) {
    EXPECT_EQ(elided("abcdefghijklmnop", 10), "abc…klmnop");
    EXPECT_EQ(elided("一二三四五六七八", 10), "一…六七八");
    Sketch sketch;
    const ValueId x = sketch.op("<b>\\N\"{|}", {sketch.input("a\nb\xff")}, "\t");
    sketch.output(sketch.op("", {sketch.op(std::string(100'000, 'w'), {x}, "\t")}));
    const Layout layout = sketch.drawn({.names = true});
    expectSound(layout);
    EXPECT_EQ(layout.boxes[0].lines[0].text, "a\\nb\\xff");
    EXPECT_NE(layout[layout.boxOf(sketch.producer(x))].lines[0].text.find("<b>"), std::string::npos);
    EXPECT_LT(layout.bounds.width, 500);
}

TEST(Layout, AnEmptyGraphHasNothingToDraw) {
    const Layout layout = Sketch().drawn();
    EXPECT_TRUE(layout.boxes.empty());
    EXPECT_FALSE(SpatialIndex(layout).boxAt({1, 1}));
}

TEST(Layout, CanBeCancelled) {
    Sketch sketch = resNet(2);
    const GraphTypes types = sketch.seal();
    const Hierarchy hierarchy(sketch.graph);
    Progress progress;
    progress.cancel();
    EXPECT_THROW(layOut(sketch.graph, types, hierarchy, {}, {}, &progress), Error);
    EXPECT_THROW(Hierarchy(sketch.graph, {}, &progress), Error);
}

TEST(SpatialIndex, FindsWhatAScanFinds) {
    Random random(5);
    const auto anyRect = [&] {
        return Rect{random.uniform(0, 500), random.uniform(0, 9000), random.uniform(0, 90), random.uniform(0, 300)};
    };
    std::vector<Rect> rects(777);
    std::generate(rects.begin(), rects.end(), anyRect);
    const RectTree tree(rects);
    for (int query = 0; query < 100; ++query) {
        const Rect area = anyRect();
        std::vector<std::uint32_t> expected;
        for (std::uint32_t i = 0; i < rects.size(); ++i) {
            if (rects[i].intersects(area)) expected.push_back(i);
        }
        ASSERT_EQ(tree.touching(area), expected);
    }
}

TEST(SpatialIndex, PicksTheInnermostBoxAndTheNearestEdge) {
    const Layout layout = resNet(4).drawn();
    const SpatialIndex index(layout);
    const BoxId conv = layout.boxOf(NodeId(0));
    const Rect frame = layout[layout[conv].parent].rect;
    EXPECT_EQ(index.boxAt(layout[conv].rect.centre()), conv);
    EXPECT_EQ(index.boxAt({frame.x + 1, frame.y + 1}), layout[conv].parent);
    const EdgeId last(layout.edges.size() - 1);
    const Point end = layout[last].path.back();
    EXPECT_EQ(index.edgeAt({end.x - 2, end.y - 3}, 3), last);
    EXPECT_FALSE(index.edgeAt({end.x - 5, end.y - 3}, 3));
    EXPECT_EQ(index.edgeAt(layout[last].labelRect.centre(), 1), last);
}

}  // namespace
}  // namespace opscope::test
