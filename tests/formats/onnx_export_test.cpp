#include <filesystem>

#include <opscope/formats/onnx/onnx_export.h>
#include <opscope/ir/describe.h>

#include "formats/onnx_bytes.h"
#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::test::wire {
namespace {

Graph again(const Graph& graph) {
    return import(serializeOnnx(graph));
}

void expectSameOrigins(const Graph& a, const Graph& b) {
    ASSERT_EQ(a.nodes.size(), b.nodes.size());
    for (const NodeId id : a.main().nodes) {
        const Origin x = originOf(a, id);
        const Origin y = originOf(b, id);
        EXPECT_EQ(a.provenance.scopePath(x.scope), b.provenance.scopePath(y.scope));
        EXPECT_EQ(a.provenance.text(a.provenance.scope(x.scope).kind),
                  b.provenance.text(b.provenance.scope(y.scope).kind));
        EXPECT_EQ(a.provenance.stack(x.stack), b.provenance.stack(y.stack));
        EXPECT_EQ(x.inferred, y.inferred);
    }
}

TEST(OnnxExport, ABuildersLinesAndOutputTypesSurvive) {
    const SmallModel small;
    const Graph read = again(*small.graph);
    EXPECT_EQ(sourceOf(read, NodeId(2)).line, small.gateLine);
    EXPECT_EQ(toString(read[read.main().outputs.at(0)].declared), "float32[batch, 4]");
    EXPECT_TRUE(read.nodes[2].annotations.properties.empty());
    expectSameOrigins(*small.graph, read);
    EXPECT_EQ(serializeOnnx(again(read)), serializeOnnx(read));
}

TEST(OnnxExport, AnyTextSurvivesInAScopeOrAStack) {
    Graph graph = import(model(node("Relu", {"x"}, {"a"}) + node("Relu", {"a"}, {"y"}) + input("x") + output("y")));
    Provenance& p = graph.provenance;
    const SourceLocation line{"f<a, \"b\">", "C:\\new\\té.py", 7, "\tx = '\\n'\n"};
    graph.nodes[0].debug = p.add({.layer = p.intern("builder"),
                                  .scope = p.childScope(p.childScope(0, "a.b/c"), "d\te", "Block"),
                                  .stack = p.pushFrame(p.pushFrame(0, {"main", "main.py", 1}), line)});
    graph.nodes[1].debug = p.add({.layer = p.intern("builder")});
    const Graph read = again(graph);
    EXPECT_EQ(sourceOf(read, NodeId(0)), line);
    EXPECT_FALSE(sourceOf(read, NodeId(1)).isValid());
    expectSameOrigins(graph, read);
}

TEST(OnnxExport, AnInferredOriginStaysInferredWhenItsEvidenceIsGone) {
    Graph graph = import(
        model(node("Mul", {"x", "mlp.up.weight"}, {"y"}) + scalarWeight("mlp.up.weight") + input("x") + output("y")));
    graph[graph.nodes[0].inputs[1]].name = "w";
    const Graph read = again(again(graph));
    EXPECT_EQ(read.provenance.scopePath(originOf(read, NodeId(0)).scope), "mlp/up");
    EXPECT_TRUE(originOf(read, NodeId(0)).inferred);
}

TEST(OnnxExport, DamagedMetadataGivesNoOrigin) {
    const Bytes metadata = entry(9, "opscope.scope", "fc\t\n") + entry(9, "opscope.stack", "a.py\tten\tf\t\n");
    const Graph graph = import(model(node("Relu", {"x"}, {"y"}, metadata) + input("x") + output("y")));
    EXPECT_EQ(originOf(graph, NodeId(0)).scope, 0U);
    EXPECT_EQ(graph.nodes[0].annotations.properties.size(), 2U);
}

TEST(OnnxExport, OnlyRepeatedNodeNamesChange) {
    const Graph read = again(import(
        model(node("Relu", {"x"}, {"a"}, named("n")) + node("Relu", {"a"}, {"b"}, named("n")) +
              node("Relu", {"b"}, {"c"}, named("n_2")) + node("Relu", {"c"}, {"y"}) + input("x") + output("y"))));
    Names names;
    for (const Node& each : read.nodes) names.push_back(each.name);
    EXPECT_EQ(names, (Names{"n", "n_3", "n_2", ""}));
}

TEST(OnnxExport, TheIrVersionRisesToWhatTheOpsetAndTypesNeed) {
    const auto versionAfter = [](const Bytes& more, int irVersion) {
        return again(import(model(node("Relu", {"x"}, {"y"}) + input("x") + output("y") + more, {}, irVersion)))
            .info.irVersion;
    };
    EXPECT_EQ(versionAfter("", 4), 8);  // Opset 18 came with version 8.
    EXPECT_EQ(versionAfter("", 9), 9);
    EXPECT_EQ(versionAfter(weight("float4", 23, {2}, nested(9, "\x21")), 8), 11);
}

class OnnxSave : public ::testing::Test {
protected:
    OnnxSave() {
        graph.main().outputs = {graph.addWeight(Graph::kMain, "large", large),
                                graph.addWeight(Graph::kMain, "narrow", narrow),
                                graph.addWeight(Graph::kMain, "small", i64({1, 2}))};
        graph.seal();
    }

    std::ptrdiff_t fileCount() const { return std::distance(std::filesystem::directory_iterator(folder.path()), {}); }

    Tensor large = iota({300});
    Tensor narrow = Tensor::filled(ElementType::Int4, {2049}, -3);
    Graph graph;
    TemporaryFolder folder;
    std::string path = folder.file("x.onnx");
};

TEST_F(OnnxSave, AModelThatFitsIsOneFile) {
    EXPECT_EQ(saveOnnx(graph, path).dataPath, "");
    EXPECT_EQ(readFile(path), serializeOnnx(graph));
    EXPECT_EQ(fileCount(), 1);
}

TEST_F(OnnxSave, PastTheLimitLargeWeightsGoToASecondFile) {
    EXPECT_EQ(saveOnnx(graph, path, {.largestFile = 2000}).dataPath, path + ".data");
    EXPECT_EQ(readFile(path + ".data").size(), 4096U + 1025);
    const Graph read = importPath(path);
    EXPECT_TRUE(same(valueNamed(read, "large").weight.load(), large));
    EXPECT_TRUE(same(valueNamed(read, "narrow").weight.load(), narrow));
    EXPECT_TRUE(same(valueNamed(read, "small").weight.load(), i64({1, 2})));
}

TEST_F(OnnxSave, AFailureLeavesBothOldFiles) {
    writeFile(path, "old model");
    writeFile(path + ".data", "old data");
    const auto guard = [](const std::string& target) {
        if (target.ends_with(".data")) fail("it is being read");
    };
    EXPECT_EQ(errorOf([&] { saveOnnx(graph, path, {.largestFile = 0, .checkPath = guard}); }).cause,
              "it is being read");

    struct Unreadable final : TensorSource {
        Tensor load(ElementType /*type*/, const Shape& /*shape*/) const override { fail("unreadable"); }
    };
    graph.addWeight(Graph::kMain, "last", {ElementType::Float32, {1000}, std::make_shared<Unreadable>()});
    graph.seal();
    EXPECT_EQ(errorOf([&] { saveOnnx(graph, path, {.largestFile = 0}); }).cause, "unreadable");
    EXPECT_EQ(readFile(path) + ", " + readFile(path + ".data"), "old model, old data");
    EXPECT_EQ(fileCount(), 2);
}

TEST_F(OnnxSave, AnOutputOfUnknownTypeIsAWarning) {
    const Graph unknown = import(model(node("Mystery", {"x"}, {"y"}) + input("x") + nested(12, nested(1, "y"))));
    EXPECT_TRUE(contains(saveOnnx(unknown, path).warnings.at(0).cause, "output 'y'"));
}

}  // namespace
}  // namespace opscope::test::wire
