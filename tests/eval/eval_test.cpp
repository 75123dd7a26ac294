#include <opscope/builder/graph_builder.h>
#include <opscope/eval/constants.h>
#include <opscope/eval/expansion.h>
#include <opscope/ops/expander.h>
#include <opscope/ops/registry.h>

#include "support/single_op.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

constexpr BlockId kMain = Graph::kMain;
constexpr ElementType kFloat = ElementType::Float32;

/// test::Affine(x) = x * scale + 1, defined only by its expansion.
const Op& affine() {
    static const Op op = [] {
        OpRegistry::global().add({.domain = "test", .name = "Affine", .expand = [](Expander& e) {
                                      const ElementType type = e.elementType(e.input(0));
                                      const ValueId scaled =
                                          e.emit("Mul", {e.input(0), e.scalar(type, e.floatAttribute("scale"))});
                                      e.setOutput(0, e.emit("Add", {scaled, e.scalar(type, 1)}));
                                  }});
        return Op{"test::Affine", {{"scale", 3.0}}};
    }();
    return op;
}

TEST(Expansion, ServesInferenceRunningAndBounds) {
    EXPECT_EQ(affine().infer({typed("batch,2")}), "float32[batch, 2]");
    const Datum y = affine().runBounded({f32({2}, {0.3, -2})});
    EXPECT_TRUE(same(y.tensor, f32({2}, {1.9, -5}), 2e-7));
    EXPECT_GT(y.bound.get(0), 0);
    EXPECT_LT(y.bound.get(0), 1e-5);
}

TEST(Expansion, ItsNodesAreChildrenOfTheExpandedOne) {
    const Fact x = typed("2");
    const Graph graph = affine().graph({x.type});
    const Expansion expansion = expandNode(graph, graph.nodes[0], std::vector{&x}).value();
    const Provenance& provenance = expansion.graph.provenance;
    ASSERT_EQ(expansion.graph.nodes.size(), 2U);
    EXPECT_EQ(provenance.text(provenance.record(provenance.chain(expansion.graph.nodes[1].debug).back()).api),
              "Affine");
}

TEST(Function, TakesAttributesFromEachCallOrItsDefault) {
    Graph graph;
    const BlockId body = graph.addBlock();
    graph[body].outputs = {graph.addValue(body, "y")};
    graph.addNode({.op = "LeakyRelu",
                   .inputs = {graph.addInput(body, "x", {})},
                   .outputs = graph[body].outputs,
                   .attributes = {{"alpha", Attribute::reference("slope")}},
                   .block = body});
    graph.functions.push_back({.domain = "local", .name = "Leak", .body = body, .parameters = {{"slope", 0.5}}});
    const ValueId x = graph.addInput(kMain, "x", Type::tensor(kFloat, {1}));
    const ValueId middle = graph.addValue(kMain, "middle");
    graph.main().outputs = {graph.addValue(kMain, "y")};
    graph.addNode(
        {.domain = "local", .op = "Leak", .inputs = {x}, .outputs = {middle}, .attributes = {{"slope", 0.25}}});
    graph.addNode({.domain = "local", .op = "Leak", .inputs = {middle}, .outputs = graph.main().outputs});
    graph.seal();
    EXPECT_TRUE(same(evaluateGraph(graph, {{x, f32({1}, {-8})}})[0].tensor, f32({1}, {-1})));
    EXPECT_EQ(toString(inferTypes(graph)[graph.main().outputs[0]]), "float32[1]");
}

TEST(Inference, CarriesSymbolsThroughAShapeComputation) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {Dim::symbol("batch"), Dim::symbol("n"), 12});
    const ValueId batch = b.gather(b.op("Shape", {x}), b.constant(i64({0})));
    const ValueId target = b.concat({b.mul(batch, b.constant(i64({4}))), b.constant(i64({-1, 3}))}, 0);
    const ValueId y = b.op("Reshape", {x, target});
    EXPECT_EQ(toString(inferTypes(*b.graph())[y]), "float32[batch*4, n, 3]");
}

TEST(Inference, ReportsBadNodesAndWrongDeclarationsAndGoesOn) {
    Graph bad = Op{"Add"}.graph({typed("2").type, typed("3").type});
    ASSERT_EQ(inferTypes(bad).errors.size(), 1U);
    EXPECT_TRUE(contains(toString(inferTypes(bad).errors[0]), "operand 1 is 'x1', float32[3]"));

    Graph stale = Op{"Relu"}.graph({typed("2").type});
    stale[stale.main().outputs[0]].declared = typed("5").type;
    const GraphTypes types = inferTypes(stale);
    ASSERT_EQ(types.warnings.size(), 1U);
    EXPECT_EQ(types.warnings[0].node, 0U);
    EXPECT_EQ(toString(types[stale.main().outputs[0]]), "float32[2]");
}

TEST(Runnable, AVendorOpIsNotTheStandardOneOfThatName) {
    const Graph graph = Op{"org.example::Relu"}.graph({typed("2").type});
    EXPECT_EQ(inferTypes(graph).unknownOps, std::vector{NodeId(0)});
    EXPECT_TRUE(contains(errorOf([&] { requireRunnable(graph); }).cause, "org.example::Relu"));
}

TEST(Folding, ComputesWhatDependsOnlyOnShapesAndWeights) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {Dim::symbol("n")});
    const ValueId twos = b.op("Expand", {b.weight(f32({1}, {2})), b.op("Shape", {x})});
    b.output(b.add(x, twos));
    const FoldedGraph folded = foldConstants(*b.graph(), {{x, iota({100})}});
    EXPECT_EQ(folded.remaining, std::vector{NodeId(2)});
    EXPECT_TRUE(same(folded.types.facts[twos.index()].constant.load(), Tensor::filled(kFloat, {100}, 2)));
}

}  // namespace
}  // namespace opscope::test
