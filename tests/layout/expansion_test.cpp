#include <gtest/gtest.h>

#include <opscope/load/model.h>

#include "layout/sketch.h"
#include "support/paths.h"

namespace opscope::test {
namespace {

/// Neg, then a convolution with a fused Relu, then Abs.
struct Fused {
    explicit Fused(Type input = Type::fixed(ElementType::Float32, Shape{1, 3, 8, 8})) {
        const ValueId x = sketch.graph.addInput(Graph::kMain, "x", std::move(input));
        weight = sketch.weight({4, 3, 3, 3});
        result = sketch.op("FusedConv", {sketch.op("Neg", {x}), weight}, {}, {{"activation", "Relu"}});
        node = sketch.producer(result);
        sketch.graph[node].domain = "com.microsoft";
        sketch.graph[node].version = 1;
        sketch.output(sketch.op("Abs", {result}));
        for (Value& value : sketch.graph.values) {
            if (value.producer) value.declared = {};
        }
        sketch.graph.seal();
    }

    Layout drawn(const LayoutOptions& options) const {
        const Hierarchy hierarchy(sketch.graph);
        return layOut(sketch.graph, inferTypes(sketch.graph), hierarchy, hierarchy.defaultOpen(), options);
    }

    Sketch sketch;
    ValueId weight;
    ValueId result;
    NodeId node;
};

TEST(ExpansionLayout, ANodeStaysClosedAndSaysThatItOpens) {
    const Fused fused;
    const Layout layout = fused.drawn({});
    EXPECT_EQ(countOf(layout, BoxKind::Frame), 0U);
    for (const Box& box : layout.boxes) EXPECT_EQ(box.expands, box.node == fused.node);
    const Layout flat = fused.drawn({.flat = true, .expanded = {fused.node}});
    EXPECT_EQ(countOf(flat, BoxKind::Frame), 0U);
    EXPECT_FALSE(flat[flat.boxOf(fused.node)].expands);
}

TEST(ExpansionLayout, AnOpenedNodeIsAFrameOfItsOpsWithTheirShapes) {
    const Fused fused;
    const Layout layout = fused.drawn({.expanded = {fused.node}});
    expectSound(layout);
    const BoxId frame = layout.boxOf(fused.node);
    EXPECT_EQ(layout[frame].kind, BoxKind::Frame);
    EXPECT_TRUE(layout[frame].expands);
    std::vector<std::string> edges;
    for (const Edge& edge : layout.edges) {
        const Box& from = layout[edge.from];
        if (from.parent != frame) continue;
        EXPECT_EQ(from.node, fused.node);
        EXPECT_EQ(edge.value, layout[edge.to].parent == frame ? ValueId() : fused.result);
        edges.push_back(from.lines[0].text + " " + edge.label + " " + layout[edge.to].lines[0].text);
    }
    EXPECT_EQ(edges, (std::vector<std::string>{"Conv 1×4×6×6 Relu", "Relu 1×4×6×6 Abs"}));
    EXPECT_EQ(layout.edges.size(), 5U);
    const TextLine& weight = layout.boxes[frame.index() + 1].lines.at(1);
    EXPECT_EQ(weight.text, "W 4×3×3×3");
    EXPECT_EQ(weight.value, fused.weight);
}

TEST(ExpansionLayout, ANodeThatIsBadOrTooLittleKnownHasNoSign) {
    for (const Type& input : {Type(), Type::fixed(ElementType::Float32, Shape{1, 5, 8, 8})}) {
        const Fused fused(input);
        const Layout layout = fused.drawn({.expanded = {fused.node}});
        EXPECT_EQ(layout[layout.boxOf(fused.node)].kind, BoxKind::Node);
        EXPECT_FALSE(layout[layout.boxOf(fused.node)].expands);
    }
}

TEST(ExpansionLayout, InRealModelsExactlyTheNodesWithASignOpen) {
    SKIP_WITHOUT_CORPUS();
    for (const std::string name : {"bert-ort-optimised", "resnet18-ort-optimised", "bert-int8-dynamic", "vit"}) {
        SCOPED_TRACE(name);
        const Model model = openModel(corpusPath("models/" + name + "/model.onnx"));
        const GraphTypes types = inferTypes(*model.graph);
        const Hierarchy hierarchy(*model.graph);
        const OpenGroups all(hierarchy.groups().size(), true);
        LayoutOptions options;
        const Layout closed = layOut(*model.graph, types, hierarchy, all, options);
        for (std::size_t i = 0; i < model.graph->nodes.size(); ++i) options.expanded.emplace_back(i);
        const Layout opened = layOut(*model.graph, types, hierarchy, all, options);
        expectSound(opened);
        for (const NodeId node : options.expanded) {
            EXPECT_EQ(closed[closed.boxOf(node)].expands, opened[opened.boxOf(node)].kind == BoxKind::Frame);
        }
    }
}

}  // namespace
}  // namespace opscope::test
