#include <algorithm>

#include <gtest/gtest.h>

#include <opscope/analysis/diff/lend_provenance.h>
#include <opscope/builder/graph_builder.h>
#include <opscope/ir/describe.h>

#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using Lines = std::vector<std::uint32_t>;

/// Node i is stated to come from line i + 1. With no file, nothing has a name or any provenance.
Graph withLines(const GraphBuilder& builder, const std::string& file) {
    Graph graph = *builder.graph();
    graph.provenance = {};
    for (Value& value : graph.values) {
        value.debug = 0;
        value.name.clear();
    }
    std::uint32_t line = 0;
    for (Node& node : graph.nodes) {
        node.name.clear();
        node.debug = 0;
        if (file.empty()) continue;
        const StackId stack = graph.provenance.pushFrame(0, {"forward", file, ++line});
        node.debug = graph.provenance.add({.scope = graph.provenance.childScope(0, "net"), .stack = stack});
    }
    return graph;
}

Lines linesOf(const Graph& graph) {
    Lines lines;
    for (std::size_t index = 0; index < graph.nodes.size(); ++index)
        lines.push_back(sourceOf(graph, NodeId(index)).line);
    return lines;
}

Lines parentLines(const Graph& graph, std::size_t node) {
    const Provenance& provenance = graph.provenance;
    Lines lines;
    for (const DebugId parent : provenance.record(graph.nodes[node].debug).parents)
        lines.push_back(provenance.frame(provenance.origin(parent).stack).line);
    return lines;
}

/// Two layers, each made by `layer` from an image and a kernel, then a Softmax.
Graph network(const std::string& file, ValueId (*layer)(GraphBuilder&, ValueId, ValueId)) {
    GraphBuilder g;
    ValueId x = g.input(ElementType::Float32, {1, 2, 4, 4});
    for (const std::uint64_t seed : {1U, 2U}) x = layer(g, x, g.weight(randomTensor({2, 2, 1, 1}, seed)));
    g.output(g.softmax(x));
    return withLines(g, file);
}

ValueId convRelu(GraphBuilder& g, ValueId x, ValueId kernel) {
    return g.relu(g.conv(x, kernel));
}

TEST(LendProvenance, EachOfAChainOfFusionsTakesItsOwnNodesHeaviestFirst) {
    Graph fused = network("", [](GraphBuilder& g, ValueId x, ValueId kernel) {
        return g.op("com.microsoft::FusedConv", {x, kernel}, {{"activation", "Relu"}});
    });
    const Lending lending = lendProvenance(fused, network("net.py", convRelu));
    EXPECT_EQ(linesOf(fused), (Lines{1, 3, 5}));
    EXPECT_EQ(parentLines(fused, 0), (Lines{1, 2}));
    EXPECT_EQ(parentLines(fused, 1), (Lines{3, 4}));
    EXPECT_EQ(fused.provenance.scopePath(originOf(fused, NodeId(0)).scope), "net");
    EXPECT_EQ(describeLending(lending, "a.onnx"), "3 of 3 nodes got a source line from 'a.onnx'");
}

TEST(LendProvenance, AConvTakesTheNormalisationThatWasFoldedIntoIt) {
    const Graph original = network("net.py", [](GraphBuilder& g, ValueId x, ValueId kernel) {
        const ValueId ones = g.weight(f32({2}, {1, 1}));
        return g.relu(g.batchNorm(g.conv(x, kernel), ones, ones, ones, ones));
    });
    Graph folded = network("", convRelu);
    lendProvenance(folded, original);
    EXPECT_EQ(linesOf(folded), (Lines{1, 3, 4, 6, 7}));
    EXPECT_EQ(parentLines(folded, 2), (Lines{4, 5}));
}

TEST(LendProvenance, InsertedNodesGetTheirProducersLineAsAGuess) {
    Graph quantised = network("", [](GraphBuilder& g, ValueId x, ValueId kernel) {
        const ValueId scale = g.weight(f32({}, {0.1}));
        return g.op("DequantizeLinear", {g.op("QuantizeLinear", {convRelu(g, x, kernel), scale}), scale});
    });
    EXPECT_EQ(lendProvenance(quantised, network("net.py", convRelu)).guesses, 4U);
    EXPECT_EQ(linesOf(quantised), (Lines{1, 2, 2, 2, 3, 4, 4, 4, 5}));
    EXPECT_FALSE(originOf(quantised, NodeId(1)).inferred);
    EXPECT_TRUE(originOf(quantised, NodeId(2)).inferred);
}

TEST(LendProvenance, AStatedLineIsKept) {
    Graph graph = network("own.py", convRelu);
    const Lending lending = lendProvenance(graph, network("net.py", convRelu));
    EXPECT_EQ(lending.ownLines, 5U);
    EXPECT_EQ(lending.lentLines, 0U);
    EXPECT_EQ(sourceOf(graph, NodeId(0)).file, "own.py");
}

TEST(LendProvenance, EveryLineFromAnUnrelatedGraphIsAGuess) {
    Graph other = network("", [](GraphBuilder& g, ValueId x, ValueId) { return g.neg(g.tanh(x)); });
    const Lending lending = lendProvenance(other, network("net.py", convRelu));
    EXPECT_FALSE(lending.related);
    EXPECT_EQ(lending.guesses, lending.lentLines);
}

/// The optimiser keeps most node names, which tell the right line without any matching.
TEST(LendProvenance, OptimisedCorpusModelsGetTheLinesOfTheirNamesakesWithNamesHidden) {
    SKIP_WITHOUT_CORPUS();
    for (const auto& [optimised, source] :
         {std::pair("resnet18-ort-optimised", "resnet18-torchscript"), std::pair("bert-ort-optimised", "bert-dynamic"),
          std::pair("bert-int8-dynamic", "bert-dynamic")}) {
        const auto open = [](const std::string& name) {
            return *openModel(corpusPath("models/" + name + "/model.onnx")).graph;
        };
        const Graph named = open(optimised);
        const Graph original = open(source);
        Graph graph = named;
        for (Value& value : graph.values) value.name.clear();
        for (Node& node : graph.nodes) {
            node.name.clear();
            node.debug = 0;
        }
        EXPECT_TRUE(lendProvenance(graph, original).related) << optimised;
        std::size_t checked = 0;
        for (std::size_t index = 0; index < named.nodes.size(); ++index) {
            const Node& node = named.nodes[index];
            const auto namesake = std::find_if(original.nodes.begin(), original.nodes.end(), [&](const Node& other) {
                return node.name == other.name || (node.op == "MatMulInteger" && node.name == other.name + "_quant");
            });
            if (namesake == original.nodes.end()) continue;
            const Origin expected = original.provenance.origin(namesake->debug);
            const Origin lent = originOf(graph, NodeId(index));
            EXPECT_EQ(graph.provenance.stack(lent.stack), original.provenance.stack(expected.stack))
                << optimised << " " << node.name;
            EXPECT_EQ(graph.provenance.scopePath(lent.scope), original.provenance.scopePath(expected.scope))
                << optimised << " " << node.name;
            ++checked;
        }
        EXPECT_GT(checked, 30U) << optimised;
    }
}

}  // namespace
}  // namespace opscope::test
