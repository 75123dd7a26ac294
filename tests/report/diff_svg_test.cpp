#include <gtest/gtest.h>

#include <opscope/report/diff_svg.h>

namespace opscope::test {
namespace {

using Lines = std::vector<std::string>;

/// x -> each op in turn. Node i is from line i + 1 of net.py. Every name starts with `prefix`.
Graph chainOf(const Lines& ops, const std::string& prefix = {}) {
    Graph graph;
    ValueId last = graph.addInput(Graph::kMain, prefix + "x", Type::fixed(ElementType::Float32, Shape{2, 3}));
    std::uint32_t line = 0;
    for (const std::string& op : ops) {
        const std::string name = prefix + "n" + std::to_string(line++);
        Node node{.name = name, .op = op, .inputs = {last}};
        last = graph.addValue(Graph::kMain, name + "_out");
        node.outputs = {last};
        node.debug =
            graph.provenance.add({.stack = graph.provenance.pushFrame(0, {"forward", prefix + "net.py", line})});
        graph.addNode(std::move(node));
    }
    graph.main().outputs = {last};
    graph.seal();
    return graph;
}

/// The diff of two chains, where B has `count` more nodes from `first` on.
GraphDiff insertion(const Graph& a, const Graph& b, std::size_t first = 0, std::size_t count = 0) {
    GraphDiff diff;
    diff.match = {std::vector<NodeId>(a.nodes.size()), std::vector<NodeId>(b.nodes.size()),
                  std::vector<ValueId>(a.values.size()), std::vector<ValueId>(b.values.size())};
    diff.match.valueInA[0] = diff.match.valueInB[0] = ValueId(0);
    for (std::size_t i = 0; i < a.nodes.size(); ++i) {
        const std::size_t partner = i < first ? i : i + count;
        diff.match.nodeInB[i] = NodeId(partner);
        diff.match.nodeInA[partner] = NodeId(i);
    }
    for (std::size_t i = 0; i < count; ++i) diff.added.emplace_back(first + i);
    if (count > 0) diff.rewrites.push_back({"Tanh added", {Hunk{.added = diff.added}}});
    return diff;
}

void addChange(GraphDiff& diff, std::size_t node, const Change& change, const std::string& summary = "edit") {
    diff.rewrites.push_back({summary, {Hunk{.changed = {diff.changed.size()}}}});
    diff.changed.push_back({NodeId(node), NodeId(node), {change}});
}

/// The pieces of text in the groups of class `kind`, joined by bars. It also checks that the groups nest.
std::string textIn(const std::string& svg, const std::string& kind) {
    std::string text;
    int depth = 0;
    int entered = 0;
    for (std::size_t at = svg.find('<'); at != std::string::npos; at = svg.find('<', at + 1)) {
        const std::string_view rest = std::string_view(svg).substr(at);
        if (rest.starts_with("<g ")) ++depth;
        if (rest.starts_with("<g class=\"" + kind + "\"")) entered = depth;
        if (rest.starts_with("</g>") && depth-- == entered) entered = 0;
        if (entered == 0 || !rest.starts_with("<text ")) continue;
        const std::size_t start = rest.find('>') + 1;
        text += (text.empty() ? "" : "|") + std::string(rest.substr(start, rest.find("</text>") - start));
    }
    EXPECT_EQ(depth, 0);
    return text;
}

testing::AssertionResult holds(const std::string& text, const std::string& part) {
    return testing::AssertionResult(text.find(part) != std::string::npos) << text;
}

TEST(DiffSvg, SaysSoWhenNothingDiffers) {
    const Graph graph = chainOf({"Relu"});
    const std::string svg = diffSvg(graph, graph, insertion(graph, graph));
    EXPECT_TRUE(holds(svg, ">No differences</text>"));
    EXPECT_FALSE(holds(svg, "Relu"));
}

TEST(DiffSvg, DoesNotPassWhatWasNotCompared) {
    const Graph graph = chainOf({"Relu"});
    GraphDiff diff = insertion(graph, graph);
    diff.unchecked.push_back({.cause = "w.bin is missing", .place = "weight 'w'"});
    const std::string svg = diffSvg(graph, graph, diff);
    EXPECT_FALSE(holds(svg, ">No differences</text>"));
    EXPECT_EQ(textIn(svg, "panel"), "Not compared: the graphs may differ here|weight 'w': w.bin is missing");
}

TEST(DiffSvg, ShowsAnInsertionBetweenItsNeighboursOnBothSides) {
    const Graph a = chainOf({"Abs", "Relu", "Neg", "Exp"});
    const Graph b = chainOf({"Abs", "Relu", "Tanh", "Neg", "Exp"});
    const std::string svg = diffSvg(a, b, insertion(a, b, 2, 1));
    EXPECT_EQ(textIn(svg, "a"), "A|2×3|Relu|Neg");
    EXPECT_EQ(textIn(svg, "added"), "Tanh|n2|+");
    EXPECT_EQ(textIn(svg, "unchanged"), "Relu|Neg|Relu|Neg");
    EXPECT_TRUE(textIn(svg, "panel").starts_with("Tanh added|B: net.py:3 in forward|"));
    EXPECT_EQ(textIn(svg, "legend"), "−|removed|+|added|~|changed|unchanged");
}

TEST(DiffSvg, ShowsARemovalAtTheEndWithBothOutputs) {
    const Graph a = chainOf({"Relu", "Tanh"});
    const Graph b = chainOf({"Relu"});
    GraphDiff diff = insertion(b, a, 1, 1);
    std::swap(diff.match.nodeInA, diff.match.nodeInB);
    std::swap(diff.match.valueInA, diff.match.valueInB);
    std::swap(diff.added, diff.removed);
    diff.rewrites = {{"Tanh removed", {Hunk{.removed = diff.removed}}}};
    const std::string svg = diffSvg(a, b, diff);
    EXPECT_EQ(textIn(svg, "removed"), "Tanh|n1|−");
    EXPECT_EQ(textIn(svg, "b"), "B|2×3|Relu|n0_out|float32[2, 3]");
}

TEST(DiffSvg, WritesEachSidesAttributeOnceOnItsNode) {
    Graph a = chainOf({"Elu"});
    Graph b = a;
    a.nodes[0].attributes = {{"alpha", 0.5}};
    b.nodes[0].attributes = {{"alpha", 0.25}};
    GraphDiff diff = insertion(a, b);
    addChange(diff, 0, {.subject = "alpha", .inA = "0.5", .inB = "0.25"});
    EXPECT_EQ(textIn(diffSvg(a, b, diff), "changed"), "Elu|n0|~|alpha = 0.5|Elu|n0|~|alpha = 0.25");
}

TEST(DiffSvg, WritesAnAttributeWithALongNameOnceToo) {
    const std::string name = "coordinate_transformation_mode";
    Graph a = chainOf({"Elu"});
    Graph b = a;
    a.nodes[0].attributes = {{name, 0.125}};
    b.nodes[0].attributes = {{name, 0.375}};
    GraphDiff diff = insertion(a, b);
    addChange(diff, 0, {.subject = name, .inA = "0.125", .inB = "0.375"});
    EXPECT_EQ(textIn(diffSvg(a, b, diff), "changed"), "Elu|n0|~|" + name + " = 0.125|Elu|n0|~|" + name + " = 0.375");
}

TEST(DiffSvg, BreaksALongListAtItsCommas) {
    const Graph graph = chainOf({"Relu"});
    const std::string p(30, 'p');
    const std::string q(30, 'q');
    GraphDiff diff = insertion(graph, graph);
    addChange(diff, 0, {ChangeKind::OperandOrder, "order", p + ", " + q, q + ", " + p});
    EXPECT_TRUE(holds(textIn(diffSvg(graph, graph, diff), "b"), "|order: " + q + ",|  " + p));
}

TEST(DiffSvg, PlacesAnEditWithNoSourceLineByItsNeighbour) {
    const Graph a = chainOf({"Relu"});
    Graph b = chainOf({"Relu", "Tanh"});
    b.nodes[1].debug = 0;
    EXPECT_TRUE(holds(diffSvg(a, b, insertion(a, b, 1, 1)), ">Next to a node of A: net.py:1 in forward<"));
}

TEST(DiffSvg, GivesTheSizeOfAWeightsChange) {
    const Graph graph = chainOf({"Relu"});
    GraphDiff diff = insertion(graph, graph);
    addChange(diff, 0, {.kind = ChangeKind::Weight, .subject = "operand 1", .delta = WeightDelta{1200, 3, 0.5, 0.02}});
    EXPECT_TRUE(holds(textIn(diffSvg(graph, graph, diff), "b"),
                      "operand 1: 3 of 1,200 values changed|  by up to 0.5, 2% of the norm"));
}

TEST(DiffSvg, DrawsOneCopyOfARewriteAndCountsThem) {
    const Graph a = chainOf({"Relu"});
    const Graph b = chainOf({"Tanh", "Relu", "Tanh"});
    GraphDiff diff = insertion(a, b, 0, 1);
    diff.added.emplace_back(2);
    diff.rewrites[0].hunks.push_back({.added = {NodeId(2)}});
    const std::string svg = diffSvg(a, b, diff);
    EXPECT_TRUE(holds(svg, ">2 × Tanh added</text>"));
    EXPECT_EQ(textIn(svg, "added"), "Tanh|n0|+");
}

TEST(DiffSvg, SaysWhatItLeavesOut) {
    const Graph a = chainOf({"Relu"});
    const Graph b = chainOf(Lines(51, "Relu"));
    const std::string large = diffSvg(a, b, insertion(a, b, 0, 50));
    EXPECT_TRUE(holds(large, ">Not drawn in B: 30 more nodes of this edit<"));
    EXPECT_TRUE(holds(textIn(large, "b"), "|n19|+|Relu|30 more nodes"));
    EXPECT_EQ(textIn(large, "a"), "A|x|float32[2, 3]|Relu");

    GraphDiff many = insertion(b, b);
    for (std::size_t i = 0; i < 26; ++i) addChange(many, 2 * i, {.subject = "k"}, "edit " + std::to_string(i));
    const std::string text = textIn(diffSvg(b, b, many), "panel");
    EXPECT_TRUE(holds(text, "|Not drawn: 14 more edits|edit 12|"));
    EXPECT_TRUE(text.ends_with("|edit 23|and 2 more"));
}

TEST(DiffSvg, ListsChangesToTheInterface) {
    const Graph graph = chainOf({"Relu"});
    GraphDiff diff = insertion(graph, graph);
    diff.interface = {{ChangeKind::Opset, "ai.onnx", "17", "18"}, {ChangeKind::Input, "input 1", "", "mask"}};
    EXPECT_EQ(textIn(diffSvg(graph, graph, diff), "panel"), "Interface|opset ai.onnx: 17 → 18|input 1 added: mask");
}

TEST(DiffSvg, KeepsUsersTextAsText) {
    const std::string odd = "<b>&\x01\xff";
    const Graph graph = chainOf({odd, odd}, odd);
    GraphDiff diff = insertion(graph, graph);
    addChange(diff, 0, {.subject = odd, .inA = odd, .inB = odd + std::string(500, '<')}, odd + std::string(500, '&'));
    diff.interface = {{ChangeKind::Input, odd, odd, odd}};
    diff.unchecked.push_back({.cause = odd, .place = odd});
    const std::string svg = diffSvg(graph, graph, diff);
    EXPECT_TRUE(holds(textIn(svg, "changed"), R"(|&lt;b&gt;&amp;\x01\xffn0|)"));
    for (const char* raw : {"<b>", "<<", "&&", "\x01", "\xff"}) EXPECT_FALSE(holds(svg, raw));
}

}  // namespace
}  // namespace opscope::test
