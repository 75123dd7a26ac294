#include <opscope/formats/onnx/onnx_export.h>

#include "formats/onnx_bytes.h"
#include "support/tensors.h"

namespace opscope::test::wire {
namespace {

/// Each test runs on the imported graph, and on that graph exported and imported again.
class OnnxGraph : public ::testing::TestWithParam<bool> {
protected:
    static Graph open(const Bytes& bytes) { return GetParam() ? import(serializeOnnx(import(bytes))) : import(bytes); }
};

INSTANTIATE_TEST_SUITE_P(, OnnxGraph, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "Exported" : "Imported"; });

TEST_P(OnnxGraph, SortsNodesAndKeepsRepeatedNames) {
    const Graph graph = open(model(node("Neg", {"b"}, {"y"}, named("same")) + node("Abs", {"a"}, {"b"}, named("same")) +
                                   node("Relu", {"x"}, {"a"}) + input("x") + output("y")));
    Names order;
    for (const NodeId id : graph.main().nodes) order.push_back(graph[id].op + ":" + graph[id].name);
    EXPECT_EQ(order, (Names{"Relu:", "Abs:same", GetParam() ? "Neg:same_2" : "Neg:same"}));
}

TEST_P(OnnxGraph, OmittedOperandsKeepTheirPositions) {
    const Graph graph = open(model(node("Odd", {"x", "", "x"}, {"", "y"}) + input("x") + output("y")));
    const ValueId x = graph.main().inputs[0];
    EXPECT_EQ(graph.nodes[0].inputs, (std::vector{x, ValueId(), x}));
    EXPECT_EQ(graph.nodes[0].outputs, (std::vector{ValueId(), graph.main().outputs[0]}));
}

TEST_P(OnnxGraph, DimensionsAreNumbersNamesOrUnknown) {
    const Bytes x = valueInfo("x", {number(1, 0), nested(2, "batch"), number(1, -1), "", nested(2, "past + 1")});
    const Graph graph = open(model(nested(11, x) + nested(12, x)));
    EXPECT_EQ(valueNamed(graph, "x").declared.dims,
              (Dims{0, Dim::symbol("batch"), Dim(), Dim(), Dim::symbol("past") + 1}));
}

TEST_P(OnnxGraph, NodesTakeTheVersionOfTheirDomain) {
    const Graph graph = open(model(node("Relu", {"x"}, {"a"}, nested(7, "ai.onnx")) +
                                       node("Relu", {"a"}, {"y"}, nested(7, "vendor")) + input("x") + output("y"),
                                   opset(8, "vendor", 3)));
    EXPECT_EQ(graph.nodes[0].domain, "");
    EXPECT_EQ(graph.nodes[0].version, 18);
    EXPECT_EQ(graph.nodes[1].domain, "vendor");
    EXPECT_EQ(graph.nodes[1].version, 3);
}

TEST_P(OnnxGraph, AListedInitializerIsAConstantInIr3AndADefaultLater) {
    const Bytes body = node("Add", {"x", "w"}, {"y"}) + scalarWeight("w") + input("w") + input("x") + output("y");
    const Graph old = open(model(body, {}, 3));
    EXPECT_EQ(old.main().inputs.size(), 1U);
    EXPECT_EQ(valueNamed(old, "w").weight.load().get(0), 2);
    const Graph recent = open(model(body));
    EXPECT_EQ(recent.main().inputs.size(), 2U);
    EXPECT_EQ(requiredInputs(recent).size(), 1U);
}

TEST_P(OnnxGraph, SubgraphsCaptureValuesThatAreDefinedLater) {
    const Bytes branches = attribute("then_branch", 5, nested(6, node("Neg", {"late"}, {"r"}) + output("r"))) +
                           attribute("else_branch", 5, nested(6, node("Abs", {"w"}, {"r"}) + output("r")));
    const Graph graph = open(model(node("If", {"x"}, {"y"}, branches) + node("Relu", {"x"}, {"late"}) +
                                   scalarWeight("w") + input("x") + output("y")));
    const Node& last = graph[graph.main().nodes.back()];
    ASSERT_EQ(last.op, "If");
    Names captured;
    for (const ValueId value : last.captures) captured.push_back(graph[value].name);
    EXPECT_EQ(captured, (Names{"w", "late"}));
    for (const BlockId branch : subgraphsOf(last)) EXPECT_EQ(graph[graph[branch].outputs[0]].name, "r");
}

TEST_P(OnnxGraph, FunctionsKeepParametersOverloadsAndOpsets) {
    const Bytes body = nested(7, nodeMessage("Elu", {"x"}, {"y"}, attribute("alpha", 1, nested(21, "slope"))));
    const Bytes common = nested(1, "F") + nested(10, "local") + nested(4, "x") + nested(5, "y") + body;
    const Bytes fallback = nested(11, nested(1, "slope") + "\x15" + floats({0.5}) + number(20, 1));
    const Graph graph =
        open(model(node("F", {"x"}, {"y"}, nested(7, "local") + nested(8, "soft")) + input("x") + output("y"),
                   opset(8, "local", 1) + nested(25, common + nested(6, "slope") + opset(9, "", 18)) +
                       nested(25, common + nested(13, "soft") + fallback + opset(9, "", 13))));
    EXPECT_EQ(graph.functions[0].parameters.find("slope")->kind(), AttributeKind::None);
    const Function* called = graph.calledFunction(graph.nodes[0]);
    ASSERT_EQ(called, &graph.functions[1]);
    EXPECT_EQ(called->parameters.find("slope")->asFloat(), 0.5);
    const Node& inner = graph[graph[called->body].nodes[0]];
    EXPECT_EQ(inner.version, 13);
    EXPECT_EQ(inner.attributes.find("alpha")->kind(), AttributeKind::Reference);
    EXPECT_EQ(inner.attributes.find("alpha")->asString(), "slope");
}

TEST_P(OnnxGraph, KeepsDocsPropertiesAndUnknownFields) {
    const Bytes extra = nested(6, "a note") + entry(9, "owner", "me") + nested(99, "future");
    const Graph graph = open(model(node("Relu", {"x"}, {"y"}, extra) + input("x") + output("y"), number(77, 5)));
    EXPECT_EQ(graph.nodes[0].annotations.doc, "a note");
    EXPECT_EQ(graph.nodes[0].annotations.properties, (std::vector<Property>{{"owner", "me"}}));
    EXPECT_EQ(graph.nodes[0].annotations.unknownFields, nested(99, "future"));
    EXPECT_EQ(graph.info.annotations.unknownFields, number(77, 5));
}

TEST_P(OnnxGraph, AttributesKeepTheirKinds) {
    const Bytes attributes = attribute("i", 2, number(3, -4)) + attribute("none", 7, "") +
                             attribute("s", 8, nested(9, "a") + nested(9, "\xff")) +
                             attribute("t", 13, nested(14, nested(4, nested(1, nested(1, number(1, 7))))));
    const Graph graph = open(model(node("Odd", {}, {"y"}, attributes) + output("y")));
    const Attributes& read = graph.nodes[0].attributes;
    EXPECT_EQ(read.find("i")->asInt(), -4);
    EXPECT_EQ(read.find("none")->asInts(), Ints{});
    EXPECT_EQ(read.find("s")->asStrings(), (Strings{"a", "\xff"}));
    EXPECT_EQ(read.find("t")->asType(), Type::sequence(Type::unranked(ElementType::Int64)));
}

TEST(OnnxImport, NamesAValueThatIsMissingOrDefinedTwice) {
    const Diagnostic why = errorOf([] { import(model(node("Relu", {"ghost"}, {"y"}, named("act")) + output("y"))); });
    EXPECT_TRUE(contains(why.cause, "'ghost'"));
    EXPECT_EQ(why.place, "Relu 'act' (#0)");
    EXPECT_TRUE(contains(errorOf([] { import(model(node("Relu", {"x"}, {"x"}) + input("x"))); }).cause, "'x'"));
}

// In a graph of this size the small nodes are parsed one at a time into the same message, and the large ones at once.
TEST(OnnxImport, ALargeGraphKeepsItsNodesInOrderAndApart) {
    constexpr std::size_t kNodes = 90;
    const auto name = [](const char* stem, std::size_t index) { return stem + std::to_string(index); };
    Bytes body = input(name("v", kNodes)) + output("v0");
    for (std::size_t i = 0; i < kNodes; ++i) {
        Bytes more = named(name("n", i));
        if (i % 3 == 0) more += attribute("g", 5, nested(6, node(name("Inner", i), {name("v", i + 1)}, {"r"})));
        if (i % 7 == 0) more += nested(6, std::string(2000, 'd'));
        body += node("Odd", {name("v", i + 1)}, {name("v", i), name("a", i), name("b", i), name("c", i)}, more);
    }
    const Graph graph = import(model(body));
    ASSERT_EQ(graph.main().nodes.size(), kNodes);
    for (std::size_t i = 0; i < kNodes; ++i) {
        const Node& read = graph.nodes[i];
        EXPECT_EQ(read.name, name("n", i));
        EXPECT_EQ(graph[read.inputs.at(0)].name, name("v", i + 1));
        EXPECT_EQ(graph[read.outputs.at(3)].name, name("c", i));
        EXPECT_EQ(read.annotations.doc.size(), i % 7 == 0 ? 2000U : 0U);
        ASSERT_EQ(read.attributes.size(), i % 3 == 0 ? 1U : 0U);
        for (const BlockId block : subgraphsOf(read)) EXPECT_EQ(graph[graph[block].nodes.at(0)].op, name("Inner", i));
    }
    const Diagnostic why = errorOf([&] { import(model(body + node("Neg", {"nowhere"}, {"z"}, named("lost")))); });
    EXPECT_TRUE(contains(why.cause, "nowhere"));
    EXPECT_TRUE(contains(why.place, "lost") && contains(why.place, "#90"));
}

TEST(OnnxImport, RefusesSubgraphsNestedPastTheLimit) {
    const auto nest = [](int depth) {
        Bytes graph;
        for (int i = 0; i < depth; ++i) graph = node("Odd", {}, {}, attribute("g", 5, nested(6, graph)));
        return model(graph);
    };
    EXPECT_EQ(import(nest(60)).blocks.size(), 61U);
    EXPECT_TRUE(contains(errorOf([&] { import(nest(500)); }).cause, "nested more than 64"));
}

TEST(OnnxImport, EveryTruncationIsAnError) {
    const Bytes whole = model(node("Add", {"x", "w"}, {"y"}) + scalarWeight("w") + input("x") + output("y"));
    for (std::size_t length = 1; length < whole.size(); ++length) {
        EXPECT_TRUE(contains(errorOf([&] { import(whole.substr(0, length)); }).cause, "truncated")) << length;
    }
}

TEST(OnnxExport, MakesValueNamesUniqueAndLetsOutputsKeepTheirs) {
    Graph graph;
    const Type type = Type::tensor(ElementType::Float32, {2});
    ValueId last = graph.addInput(Graph::kMain, "x", type);
    for (const char* name : {"y", "", "y_2", "y"}) {
        const ValueId result = graph.addValue(Graph::kMain, name, type);
        graph.addNode({.op = "Relu", .version = 14, .inputs = {last}, .outputs = {result}});
        last = result;
    }
    graph.main().outputs = {last};
    graph.seal();
    const Graph read = import(serializeOnnx(graph));
    Names names;
    for (const Value& value : read.values) names.push_back(value.name);
    EXPECT_EQ(names, (Names{"x", "y_3", "value_2", "y_2", "y"}));
    EXPECT_EQ(read.nodes[0].version, 14);
}

}  // namespace
}  // namespace opscope::test::wire
