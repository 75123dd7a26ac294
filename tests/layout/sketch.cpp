#include "layout/sketch.h"

#include <algorithm>
#include <cmath>

#include <gtest/gtest.h>

#include <opscope/base/random.h>
#include <opscope/base/text.h>
#include <opscope/layout/spatial_index.h>

namespace opscope::test {
namespace {

constexpr double kRounding = 0.02;

Type usualType() {
    return Type::fixed(ElementType::Float32, Shape{1, 8});
}

bool isInside(const Layout& layout, BoxId box, BoxId frame) {
    while (box && box != frame) box = layout[box].parent;
    return bool(box);
}

void expectSoundBox(const Layout& layout, const SpatialIndex& index, BoxId id) {
    const Box& box = layout[id];
    ASSERT_TRUE(layout.bounds.contains(box.rect));
    ASSERT_FALSE(box.lines.empty());
    for (const TextLine& line : box.lines) ASSERT_TRUE(box.rect.grown(kRounding).contains(line.rect)) << line.text;
    if (box.parent) {
        ASSERT_LT(box.parent.index(), id.index());
        ASSERT_EQ(layout[box.parent].kind, BoxKind::Frame);
        ASSERT_EQ(box.depth, layout[box.parent].depth + 1);
        ASSERT_TRUE(layout[box.parent].rect.contains(box.rect));
        for (const TextLine& line : layout[box.parent].lines)
            ASSERT_FALSE(line.rect.grown(-kRounding).intersects(box.rect));
    }
    for (const BoxId other : index.boxesIn(box.rect)) {
        ASSERT_TRUE(isInside(layout, id, other) || isInside(layout, other, id))
            << id.index() << " on " << other.index();
    }
}

void expectSoundEdge(const Layout& layout, const SpatialIndex& index, EdgeId id) {
    const Edge& edge = layout[id];
    ASSERT_GE(edge.path.size(), 4U);
    ASSERT_EQ(edge.path.size() % 3, 1U);
    const Rect from = layout[edge.from].rect;
    const Rect to = layout[edge.to].rect;
    const bool down = layout.direction == Direction::Down;
    const Rect exit = down ? Rect{from.x, from.bottom(), from.width, 0} : Rect{from.right(), from.y, 0, from.height};
    const Rect entrance = down ? Rect{to.x, to.y, to.width, 0} : Rect{to.x, to.y, 0, to.height};
    ASSERT_TRUE(exit.grown(kRounding).contains(edge.path.front())) << "edge " << id.index();
    ASSERT_TRUE(entrance.grown(kRounding).contains(edge.path.back())) << "edge " << id.index();
    for (std::size_t curve = 0; curve + 3 < edge.path.size(); curve += 3) {
        for (const double t : {0.1, 0.3, 0.5, 0.7, 0.9}) {
            const Point point = pointOnCurve(&edge.path[curve], t);
            ASSERT_TRUE(layout.bounds.contains(point));
            const BoxId box = index.boxAt(point);
            if (!box || !layout[box].rect.grown(-kRounding).contains(point)) continue;
            ASSERT_EQ(layout[box].kind, BoxKind::Frame) << "edge " << id.index() << " runs through " << box.index();
            ASSERT_TRUE(isInside(layout, edge.from, box) || isInside(layout, edge.to, box));
            for (const TextLine& line : layout[box].lines) ASSERT_FALSE(line.rect.contains(point));
        }
    }
    if (edge.label.empty()) return;
    for (const BoxId box : index.boxesIn(edge.labelRect)) ASSERT_EQ(layout[box].kind, BoxKind::Frame);
    for (const EdgeId other : index.edgesIn(edge.labelRect)) {
        ASSERT_TRUE(other == id || layout[other].label.empty() || !layout[other].labelRect.intersects(edge.labelRect));
    }
}

}  // namespace

ValueId Sketch::input(std::string name) {
    return graph.addInput(block, std::move(name), usualType());
}

ValueId Sketch::weight(const Shape& shape) {
    const ValueId value = graph.addWeight(block, "w", LazyTensor::unavailable(ElementType::Float32, shape, {"absent"}));
    graph[value].declared = Type::fixed(ElementType::Float32, shape);
    return value;
}

ValueId Sketch::op(std::string name, std::vector<ValueId> inputs, std::string_view scope, Attributes attributes,
                   std::size_t results) {
    Node node{.op = std::move(name), .inputs = std::move(inputs), .attributes = std::move(attributes), .block = block};
    while (node.outputs.size() < results) node.outputs.push_back(graph.addValue(block, {}, usualType()));
    if (!scope.empty()) {
        DebugRecord record;
        for (const std::string_view part : split(scope, '/'))
            record.scope = graph.provenance.childScope(record.scope, part);
        node.debug = graph.provenance.add(std::move(record));
    }
    return graph[graph.addNode(std::move(node))].outputs.front();
}

ValueId Sketch::residualBlock(ValueId x, const std::string& scope) {
    ValueId y = op("Conv", {x, weight({8, 8, 3, 3})}, scope + "/conv1");
    y = op("Conv", {op("Relu", {y}, scope + "/relu"), weight({8, 8, 3, 3})}, scope + "/conv2");
    return op("Relu", {op("Add", {y, x}, scope)}, scope + "/relu");
}

GraphTypes Sketch::seal() {
    graph.seal();
    GraphTypes types;
    for (const Value& value : graph.values) types.facts.push_back({value.declared, value.weight});
    return types;
}

Layout Sketch::drawn(const LayoutOptions& options) {
    const GraphTypes types = seal();
    const Hierarchy hierarchy(graph);
    return layOut(graph, types, hierarchy, OpenGroups(hierarchy.groups().size(), true), options);
}

Sketch randomSketch(std::uint64_t seed, int nodes, int reach, int scopes) {
    Random random(seed);
    Sketch sketch;
    std::vector<ValueId> values{sketch.input("a"), sketch.input("b")};
    for (int i = 0; i < nodes; ++i) {
        std::vector<ValueId> inputs(static_cast<std::size_t>(random.integer(1, 3)));
        const std::int64_t last = std::ssize(values) - 1;
        for (ValueId& input : inputs) {
            input = values[static_cast<std::size_t>(random.integer(std::max<std::int64_t>(0, last - reach), last))];
        }
        const std::int64_t scope = random.integer(0, scopes);
        const std::string path = scope == 0 ? "" : std::to_string(scope % 3) + "/" + std::to_string(scope);
        const auto results = static_cast<std::size_t>(i % 11 == 0 ? random.integer(2, 7) : 1);
        const ValueId result =
            sketch.op(std::string(static_cast<std::size_t>(random.integer(1, 12)), 'o'), inputs, path, {}, results);
        for (const ValueId output : sketch.graph[sketch.producer(result)].outputs) values.push_back(output);
    }
    sketch.output(values.back());
    return sketch;
}

Sketch nestedSketch() {
    Sketch sketch;
    const ValueId x = sketch.input();
    Attributes branches;
    for (const char* name : {"then_branch", "else_branch"}) {
        sketch.block = sketch.graph.addBlock();
        sketch.output(sketch.op("Neg", {sketch.op("Abs", {x})}));
        branches.set(name, sketch.block);
    }
    sketch.block = sketch.graph.addBlock();
    const ValueId parameter = sketch.input("p");
    sketch.output(sketch.op("Mul", {sketch.op("Sigmoid", {parameter}), parameter}));
    sketch.graph.functions.push_back({.name = "Swoosh", .body = sketch.block});
    sketch.block = Graph::kMain;
    sketch.output(sketch.op("Swoosh", {sketch.op("Swoosh", {sketch.op("If", {sketch.input("c")}, {}, branches)})}));
    return sketch;
}

void expectSound(const Layout& layout) {
    const SpatialIndex index(layout);
    for (std::size_t i = 0; i < layout.boxes.size(); ++i)
        ASSERT_NO_FATAL_FAILURE(expectSoundBox(layout, index, BoxId(i)));
    for (std::size_t i = 0; i < layout.edges.size(); ++i)
        ASSERT_NO_FATAL_FAILURE(expectSoundEdge(layout, index, EdgeId(i)));
}

std::size_t countOf(const Layout& layout, BoxKind kind) {
    return static_cast<std::size_t>(
        std::count_if(layout.boxes.begin(), layout.boxes.end(), [&](const Box& box) { return box.kind == kind; }));
}

}  // namespace opscope::test
