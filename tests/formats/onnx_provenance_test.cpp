#include <opscope/formats/onnx/onnx_export.h>
#include <opscope/ir/describe.h>

#include "formats/onnx_bytes.h"
#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test::wire {
namespace {

constexpr const char* kTraceback = R"(File "net.py", line 9, in forward
    x = self.blocks[0](x)
  File "net.py", line 4, in forward
    return self.act(self.conv(x))
  File "site-packages/torch/nn/modules/activation.py", line 144, in forward
    return F.relu(input))";

Bytes dynamoMetadata() {
    return entry(9, "namespace", ": Net/blocks.0: Block/blocks.0.act: ReLU/relu: aten.relu.default") +
           entry(9, "pkg.torch.onnx.class_hierarchy", "['Net', 'Block', 'ReLU', 'aten.relu.default']") +
           entry(9, "pkg.torch.onnx.fx_node", "%relu : call_function") +
           entry(9, "pkg.torch.onnx.name_scopes", "['', 'blocks.0', 'blocks.0.act', 'relu']") +
           entry(9, "pkg.torch.onnx.stack_trace", kTraceback);
}

Graph oneNode(const Bytes& fields) {
    return import(model(node("Relu", {"x"}, {"y"}, fields) + input("x") + output("y")));
}

std::string scopeOf(const Graph& graph, std::size_t node = 0) {
    return graph.provenance.scopePath(originOf(graph, NodeId(node)).scope);
}

TEST(OnnxProvenance, ReadsTheDynamoExportersScopeAndStack) {
    const Graph graph = oneNode(dynamoMetadata());
    const Provenance& provenance = graph.provenance;
    const Origin origin = originOf(graph, NodeId(0));
    EXPECT_EQ(scopeOf(graph), "blocks/0/act");
    EXPECT_EQ(provenance.text(provenance.scope(origin.scope).kind), "ReLU");
    EXPECT_EQ(provenance.stack(origin.stack).size(), 3U);
    EXPECT_EQ(sourceOf(graph, NodeId(0)), (SourceLocation{"forward", "net.py", 4, "return self.act(self.conv(x))"}));
    EXPECT_FALSE(origin.inferred);
    Names chain;
    for (const DebugId id : provenance.chain(graph.nodes[0].debug)) {
        chain.push_back(provenance.text(provenance.record(id).layer) + " " +
                        provenance.text(provenance.record(id).api));
    }
    EXPECT_EQ(chain, (Names{"onnx Relu", "pytorch aten.relu.default"}));
    EXPECT_EQ(provenance.text(provenance.record(valueNamed(graph, "x").debug).category), "variable");
}

TEST(OnnxProvenance, MetadataIsHeldOnceAndExportedAsItCame) {
    const Graph graph = oneNode(dynamoMetadata());
    EXPECT_TRUE(graph.nodes[0].annotations.properties.empty());
    EXPECT_TRUE(contains(serializeOnnx(graph), dynamoMetadata()));
}

TEST(OnnxProvenance, TheNamespaceAloneGivesTheScope) {
    EXPECT_EQ(scopeOf(oneNode(entry(9, "namespace", ": Net/fc: Linear/linear: aten.linear.default"))), "fc");
}

TEST(OnnxProvenance, PyTorchsPlaceholderIsNoScope) {
    const std::string hook = "_empty_nn_module_stack_from_metadata_hook";
    const Bytes metadata = entry(9, "namespace", hook + ": " + hook + "/size: aten.sym_size.int");
    const Graph graph = oneNode(metadata);
    EXPECT_EQ(graph.provenance.scopeCount(), Provenance().scopeCount());
    EXPECT_EQ(scopeOf(graph), "");
    EXPECT_TRUE(contains(serializeOnnx(graph), metadata));
}

TEST(OnnxProvenance, ReadsTheTracersStackInnermostFirst) {
    const Bytes doc = nested(6,
                             "site-packages/torch/nn/functional.py(8): relu\nmy (old) net.py(24): forward\n"
                             "export.py(3): <module>\n");
    const Graph graph = oneNode(named("/Relu") + doc);
    EXPECT_EQ(sourceOf(graph, NodeId(0)), (SourceLocation{"forward", "my (old) net.py", 24}));
    EXPECT_EQ(graph.nodes[0].annotations.doc, "");
    EXPECT_TRUE(contains(serializeOnnx(graph), doc));
}

TEST(OnnxProvenance, ReadsTheMarkedLineOfAScriptedExcerpt) {
    const std::string doc =
        "  File \"net.py\", line 18\n    h = f(x)\n    if h > 0:\n       ~~~~~ <--- HERE\n    else:\n";
    const Graph graph = oneNode(nested(6, doc));
    EXPECT_EQ(sourceOf(graph, NodeId(0)), (SourceLocation{"", "net.py", 18, "if h > 0:"}));
    EXPECT_EQ(graph.nodes[0].annotations.doc, doc);
}

TEST(OnnxProvenance, NodeNamesGiveScopes) {
    EXPECT_EQ(scopeOf(oneNode(named("/layer3/layer3.0/conv1/Conv"))), "layer3/0/conv1");
    EXPECT_EQ(scopeOf(oneNode(named("/features/features.0/features.0.1/Conv_1"))), "features/0/1");
    EXPECT_EQ(scopeOf(oneNode(named("/encoder/layer.0/attention/MatMul/MatMulScaleFusion/"))),
              "encoder/layer/0/attention");
    EXPECT_EQ(scopeOf(oneNode(named("model/dense/MatMul;model/dense/BiasAdd"))), "model/dense");
    EXPECT_EQ(scopeOf(oneNode(named("node_matmul/MatMulScaleFusion/"))), "");
}

TEST(OnnxProvenance, AStrippedNodeBorrowsItsWeightsScopeAndItsNeighboursLine) {
    const Graph graph =
        import(model(node("Conv", {"x", "blocks.0.conv.weight"}, {"c"}) + node("Relu", {"c"}, {"y"}, dynamoMetadata()) +
                     scalarWeight("blocks.0.conv.weight") + input("x") + output("y")));
    const Origin origin = originOf(graph, NodeId(0));
    EXPECT_EQ(scopeOf(graph), "blocks/0/conv");
    EXPECT_TRUE(origin.inferred);
    // The activation's own frame is not borrowed.
    EXPECT_EQ(toString(graph.provenance.location(origin.stack)), "net.py:4 in forward");
}

TEST(OnnxProvenance, ANodeBetweenTwoModulesLiesInWhatHoldsBoth) {
    const Graph graph = import(model(node("Mul", {"x", "mlp.up.weight"}, {"a"}) + node("Relu", {"a"}, {"b"}) +
                                     node("Mul", {"b", "mlp.down.weight"}, {"y"}) + scalarWeight("mlp.up.weight") +
                                     scalarWeight("mlp.down.weight") + input("x") + output("y")));
    EXPECT_EQ(scopeOf(graph, 1), "mlp");
    EXPECT_TRUE(originOf(graph, NodeId(1)).inferred);
    EXPECT_FALSE(sourceOf(graph, NodeId(1)).isValid());
}

TEST(OnnxProvenance, NothingIsInventedWithoutEvidence) {
    const Graph graph =
        import(model(node("Add", {"x", "const.3"}, {"y"}, named("add") + nested(6, "see (1): the bias")) +
                     scalarWeight("const.3") + input("x") + output("y")));
    const Origin origin = originOf(graph, NodeId(0));
    EXPECT_EQ(origin.scope, 0U);
    EXPECT_EQ(origin.stack, 0U);
    EXPECT_FALSE(origin.inferred);
    EXPECT_EQ(graph.provenance.chain(graph.nodes[0].debug).size(), 1U);
}

TEST(OnnxProvenance, BothExportersPlaceResNetsConvolutionsAlike) {
    SKIP_WITHOUT_CORPUS();
    const auto places = [](const std::string& name) {
        const Graph graph = importPath(corpusPath("models/" + name + "/model.onnx"));
        Names found;
        for (const NodeId id : graph.main().nodes) {
            if (graph[id].op == "Conv")
                found.push_back(scopeOf(graph, id.index()) + " " + toString(sourceOf(graph, id)));
        }
        return found;
    };
    const Names dynamo = places("resnet18-dynamo");
    ASSERT_EQ(dynamo.size(), 20U);
    EXPECT_EQ(dynamo[2], "layer1/0/conv2 src/resnet.py:25 in forward");
    EXPECT_EQ(dynamo, places("resnet18-torchscript"));
}

}  // namespace
}  // namespace opscope::test::wire
