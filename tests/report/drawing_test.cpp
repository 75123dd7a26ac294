#include <gtest/gtest.h>
#include <gvc.h>

#include <opscope/base/file.h>
#include <opscope/report/dot.h>
#include <opscope/report/svg.h>

#include "support/small_model.h"

namespace opscope::test {
namespace {

/// x -> a -> b -> c -> d -> e (an If, whose branch has t, reading d and b). a and b are in the scope net/first,
/// c and d in net/second. a and d share a constant. Every name starts with `prefix`.
Model sample(const std::string& prefix = {}) {
    Graph graph;
    Provenance& provenance = graph.provenance;
    const ScopeId net = provenance.childScope(0, prefix + "net");
    const ScopeId first = provenance.childScope(net, prefix + "first");
    const ScopeId second = provenance.childScope(net, prefix + "second");
    const StackId stack = provenance.pushFrame(0, {"forward", prefix + "net.py", 7});
    const auto add = [&](const char* name, Node node, ScopeId scope) {
        const ValueId result = graph.addValue(node.block ? node.block : Graph::kMain, prefix + name + "_out");
        node.name = prefix + name;
        node.outputs = {result};
        node.debug = provenance.add({.scope = scope, .stack = stack});
        graph.addNode(std::move(node));
        return result;
    };
    const ValueId x = graph.addInput(Graph::kMain, prefix + "x", Type::fixed(ElementType::Float32, Shape{2, 3}));
    const ValueId flag = graph.addInput(Graph::kMain, "flag", Type::fixed(ElementType::Bool, {}));
    const ValueId k = add("k", {.op = "Constant", .attributes = {{"value_float", 2.0}}}, 0);
    const ValueId a = add("a", {.op = "Add", .inputs = {x, k}}, first);
    const ValueId b = add("b", {.op = "Relu", .inputs = {a}}, first);
    const ValueId c = add("c", {.op = "Neg", .inputs = {b}}, second);
    const ValueId d = add("d", {.op = "Mul", .inputs = {c, k}}, second);
    const BlockId yes = graph.addBlock();
    const BlockId no = graph.addBlock();
    const ValueId t = add("t", {.op = "Sub", .inputs = {d, b}, .block = yes}, 0);
    graph[yes].outputs = {t};
    graph[no].outputs = {d};
    const Attributes branches{{"then_branch", yes}, {"else_branch", no}};
    graph.main().outputs = {add("e", {.op = "If", .inputs = {flag}, .attributes = branches}, 0)};
    graph.seal();
    return {.path = prefix + "m.onnx", .graph = std::make_shared<const Graph>(std::move(graph))};
}

/// "inputs | nodes | outputs".
std::string partOf(const DrawingOptions& options) {
    const Drawing drawing = makeDrawing(sample(), options);
    const Graph& graph = *drawing.graph;
    std::string text;
    for (const ValueId input : graph.main().inputs) text += graph[input].name + " ";
    text += "| ";
    for (const Node& node : graph.nodes) text += node.name + " ";
    text += "|";
    for (const ValueId output : graph.main().outputs) text += " " + graph[output].name;
    return text;
}

std::string refusalOf(const DrawingOptions& options, const SheetLimit& limit = {}) {
    try {
        Drawing drawing = makeDrawing(sample(), options);
        layOutSheet(drawing, Palette(false), limit);
    } catch (const Error& error) {
        return error.what();
    }
    return {};
}

std::string svgOf(const Model& model, const DrawingOptions& options = {}, bool dark = false) {
    Drawing drawing = makeDrawing(model, options);
    return toSvg(drawing, layOutSheet(drawing, Palette(dark)), Palette(dark));
}

#define EXPECT_HOLDS(text, part) EXPECT_NE((text).find(part), std::string::npos) << (text)

TEST(Part, OfAScopeHasItsBorderAsInputsAndOutputs) {
    EXPECT_EQ(partOf({.scope = "net/first"}), "x | k a b | b_out");
    for (const char* path : {"net/second", "net.second", "/net/second/", "second"}) {
        EXPECT_EQ(partOf({.scope = path}), "b_out | k c d | d_out");
    }
    EXPECT_EQ(partOf({.scope = "net"}), "x | k a b c d | b_out d_out");
}

TEST(Part, AroundANodeCountsEdgesAndNeverCrossesAConstant) {
    EXPECT_EQ(partOf({.around = "c", .depth = 0}), "b_out | c | c_out");
    EXPECT_EQ(partOf({.around = "a", .depth = 1}), "x | k a b | b_out");
    EXPECT_EQ(partOf({.around = "#1"}), "x flag d_out | k a b c t e | c_out e_out");
}

TEST(Part, LiftsANodeOutOfItsSubgraph) {
    EXPECT_EQ(partOf({.around = "t", .depth = 0}), "b_out d_out | t | t_out");
}

TEST(Part, SaysWhatIsWrongWithTheRequest) {
    EXPECT_HOLDS(refusalOf({.scope = "net.secnod"}), "did you mean 'net/second'?");
    EXPECT_HOLDS(refusalOf({.scope = "zzzzzzzz"}), "the outermost scopes are net");
    EXPECT_HOLDS(refusalOf({.scope = "net", .around = "a"}), "only one");
    EXPECT_THROW(parseDepth("-1"), Error);
    EXPECT_THROW(parseDepth("2x"), Error);
}

TEST(Sheet, ClosesGroupsToFitUnlessADepthWasGiven) {
    Drawing closed = makeDrawing(sample(), {.depth = 0});
    const Rect least = layOutSheet(closed, Palette(false)).bounds;
    const SheetLimit limit{.format = "PNG", .area = least.width * least.height};
    Drawing free = makeDrawing(sample(), {});
    EXPECT_EQ(layOutSheet(free, Palette(false), limit).bounds, least);
    EXPECT_HOLDS(free.report("a.png"), "open to depth 0 of 2");
    EXPECT_HOLDS(refusalOf({.depth = 2}, limit), "too large for a legible PNG");
    EXPECT_HOLDS(refusalOf({}, {.side = 10}), "--around");
}

TEST(Svg, HasShapesOriginalIdsAndSourceLines) {
    const std::string svg = svgOf(sample(), {.scope = "second"});
    EXPECT_HOLDS(svg, ">2×3</text>");
    EXPECT_HOLDS(svg, "<title>Neg 'c' (#3)\nnet/second\nnet.py:7 in forward</title>");
    EXPECT_EQ(svg.find("Relu"), std::string::npos);
    EXPECT_EQ(svg, svgOf(sample(), {.scope = "second"}));
    EXPECT_HOLDS(svgOf(sample(), {}, true), hexOf(Palette(true).canvas));
}

TEST(Svg, KeepsNamesAsText) {
    const std::string svg = svgOf(sample("<b>&\x01\xff"));
    EXPECT_HOLDS(svg, R"(>&lt;b&gt;&amp;\x01\xffx</text>)");
    for (const char* raw : {"<b>", "\x01", "\xff"}) EXPECT_EQ(svg.find(raw), std::string::npos);
}

TEST(Svg, ShowsVerdictsAndOwnsUpToFaultsOutsideThePart) {
    const SmallModel small;
    Trace trace{small.graph};
    trace.judgements = {Judgement{.value = small.result(2), .verdict = Verdict::Fault, .region = {NodeId(2)}}};
    const Model model{.graph = small.graph, .trace = std::make_shared<const Trace>(std::move(trace))};
    EXPECT_HOLDS(svgOf(model, {.around = "gate", .depth = 0}), "\nfault</title>");
    const std::string elsewhere = svgOf(model, {.around = "product", .depth = 0});
    EXPECT_HOLDS(elsewhere, "\nnot judged</title>");
    EXPECT_HOLDS(elsewhere, ">inherited</text>");
    EXPECT_HOLDS(elsewhere, "1 faulty node outside this part");
}

using Parsed = std::unique_ptr<Agraph_t, int (*)(Agraph_t*)>;

Parsed dotOf(const Model& model, const DrawingOptions& options = {}) {
    return {agmemread(toDot(makeDrawing(model, options), Palette(false)).c_str()), agclose};
}

TEST(Dot, HasAClusterForEachOpenGroup) {
    const Parsed open = dotOf(sample(), {.scope = "net"});
    ASSERT_TRUE(open);
    EXPECT_EQ(agnnodes(open.get()), 7);  // Four ops, an input and two outputs.
    EXPECT_EQ(agnedges(open.get()), 6);
    EXPECT_EQ(agnsubg(open.get()), 2);
    EXPECT_EQ(agnnodes(agfstsubg(open.get())), 2);
    const Parsed closed = dotOf(sample(), {.scope = "net", .depth = 0});
    EXPECT_EQ(agnnodes(closed.get()), 5);
    EXPECT_EQ(agnsubg(closed.get()), 0);
}

TEST(Dot, KeepsNamesAsTextThroughGraphviz) {
    // Each name, and how Graphviz's own SVG must spell it.
    const std::pair<const char*, const char*> cases[] = {{R"(\N\G\l\E\)", R"(\N\G\l\E\)"},
                                                         {R"("];z[\")", R"(&quot;];z[\&quot;)"},
                                                         {"<b>{p|q}", "&lt;b&gt;{p|q}"},
                                                         {"\n\xff", R"(\n\xff)"}};
    const TemporaryFolder folder;
    GVC_t* context = gvContext();
    for (const auto& [prefix, shown] : cases) {
        const Parsed graph = dotOf(sample(prefix), {.around = "#3", .depth = 0});
        ASSERT_TRUE(graph) << prefix;
        EXPECT_EQ(agnnodes(graph.get()), 3);
        ASSERT_EQ(gvLayout(context, graph.get(), "dot"), 0);
        ASSERT_EQ(gvRenderFilename(context, graph.get(), "svg", folder.file("g.svg").c_str()), 0);
        gvFreeLayout(context, graph.get());
        const std::string svg = readFile(folder.file("g.svg"));
        EXPECT_HOLDS(svg, std::string(">") + shown + "c</text>");
        EXPECT_HOLDS(svg, std::string("title=\"") + shown + "c_out");
    }
    const Parsed entity = dotOf(sample("&lt;"), {.around = "#3", .depth = 0});
    ASSERT_EQ(gvLayout(context, entity.get(), "dot"), 0);
    EXPECT_STREQ(ND_label(agfstnode(entity.get()))->u.txt.span[0].str, "&lt;b_out");
    gvFreeLayout(context, entity.get());
    gvFreeContext(context);
}

}  // namespace
}  // namespace opscope::test
