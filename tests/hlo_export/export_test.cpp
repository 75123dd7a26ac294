#include <opscope/analysis/diff/diff.h>
#include <opscope/analysis/redact.h>
#include <opscope/analysis/summary.h>
#include <opscope/formats/stablehlo/hlo_export.h>
#include <opscope/formats/stablehlo/hlo_import.h>
#include <opscope/ir/describe.h>
#include <opscope/load/model.h>

#include "support/paths.h"
#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

constexpr std::string_view kModule = R"mlir(
func.func @main(%x: tensor<3xf32>) -> tensor<f32> {
  %w = stablehlo.constant dense<[0x7FC00000, 0xFF800000, 1.000000e-01]> : tensor<3xf32>
  %y = stablehlo.multiply %x, %w : tensor<3xf32> loc("head/a \22b\22"("forward"("net.py":7:2)))
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %sum = stablehlo.reduce(%y init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<3xf32>, tensor<f32>) -> tensor<f32>
  %odd = "vendor.op"(%sum) {mode = #vendor.mode<fast>} : (tensor<f32>) -> tensor<f32>
  return %odd : tensor<f32>
})mlir";

/// Reads back the export, which must be the same graph with the same lines of the user's Python.
void expectRoundTrip(const Graph& graph) {
    const Graph again = importStablehlo(stablehloText(graph)).graph;
    const GraphDiff diff = diffGraphs(graph, again);
    ASSERT_TRUE(diff.same() && diff.unchecked.empty());
    std::size_t located = 0;
    for (const NodeId node : graph.main().nodes) {
        const SourceLocation before = graph.provenance.location(originOf(graph, node).userFrame);
        const NodeId partner = diff.match.nodeInB[node.index()];
        if (!partner || !std::string(before.file).ends_with(".py")) continue;
        const SourceLocation after = again.provenance.location(originOf(again, partner).userFrame);
        EXPECT_EQ(after.file, before.file);
        EXPECT_EQ(after.line, before.line);
        ++located;
    }
    EXPECT_GT(located, 0U);
}

TEST(HloExport, KeepsSpecialFloatsRegionsUnknownOpsAndLocations) {
    expectRoundTrip(importStablehlo(kModule).graph);
}

TEST(HloExport, KeepsTheCorpusModels) {
    SKIP_WITHOUT_CORPUS();
    for (const std::string name : {"jax-cnn", "jax-transformer", "jax-indexing"}) {
        SCOPED_TRACE(name);
        expectRoundTrip(*openModel(corpusPath("models/" + name + "/model.mlir")).graph);
    }
}

TEST(HloExport, RefusesAnotherFormat) {
    EXPECT_TRUE(contains(errorOf([] { stablehloText(*SmallModel().graph); }).cause, "StableHLO"));
}

TEST(HloRedaction, DropsAttributesThatHoldFreeText) {
    const auto graph = std::make_shared<const Graph>(importStablehlo(R"mlir(
func.func @main(%x: tensor<3xf32>) -> tensor<3xi1> {
  %y = stablehlo.compare LT, %x, %x {a = #foo.bar<MARKER>, b = "MARKER"} : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  return %y : tensor<3xi1>
})mlir")
                                                         .graph);
    EXPECT_TRUE(contains(stablehloText(*graph), "MARKER"));
    const std::string text = stablehloText(*redactTrace({graph}, {.names = true}, WeightStandIn::Synthetic, {}).graph);
    EXPECT_FALSE(contains(text, "MARKER"));
    EXPECT_TRUE(contains(text, "LT"));
}

TEST(HloDiff, AConstantIsAWeightOfItsReader) {
    std::string edited(kModule);
    edited.replace(edited.find("1.000000e-01"), 1, "2");
    const Graph a = importStablehlo(kModule).graph;
    const Graph b = importStablehlo(edited).graph;
    const GraphDiff diff = diffGraphs(a, b);
    ASSERT_EQ(diff.changed.size(), 1U);
    EXPECT_EQ(a[diff.changed[0].a].op, "multiply");
    EXPECT_TRUE(diffGraphs(a, b, {.ignored = {ChangeKind::Weight}}).same());
}

TEST(HloSummary, CountsConstantsOtherThanScalarsAsParameters) {
    const Graph graph = importStablehlo(kModule).graph;
    EXPECT_EQ(summarise(graph, inferTypes(graph)).parameterCount, 3U);
}

}  // namespace
}  // namespace opscope::test
