#include <opscope/base/file.h>
#include <opscope/builder/graph_builder.h>
#include <opscope/eval/inference.h>
#include <opscope/ir/debug_info.h>
#include <opscope/ir/describe.h>
#include <opscope/ops/registry.h>
#include <opscope/trace/trace_file.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

constexpr ElementType kFloat = ElementType::Float32;

std::string here(int line) {
    return __FILE__ ":" + std::to_string(line) + " in ";
}

const DebugRecord& lastRecord(GraphBuilder& b) {
    return b.provenance().record(b.provenance().recordCount());
}

TEST(GraphBuilder, RecordsACallWithItsLineArgumentsAndValues) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {Dim::symbol("batch"), 4}, "x");
    const int line = __LINE__ + 1;
    b.leakyRelu(x, 1e-7F, "act");
    const auto graph = b.graph();
    const Provenance& p = graph->provenance;
    EXPECT_EQ(sourceOf(*graph, NodeId(0)), (SourceLocation{"TestBody", __FILE__, line}));

    const DebugRecord& call = p.record(graph->nodes[0].debug);
    EXPECT_EQ(p.text(call.layer), "builder");
    EXPECT_EQ(p.text(call.category), "api");
    EXPECT_EQ(p.text(call.api), "GraphBuilder::leakyRelu");
    EXPECT_EQ(p.text(call.inputs.at(0)), "x");
    EXPECT_EQ(p.text(call.outputs.at(0)), "act:0");
    EXPECT_EQ(call.attributes.find("alpha")->asFloat(), 1e-7F);

    const DebugRecord& variable = p.record((*graph)[x].debug);
    EXPECT_EQ(p.text(variable.category), "variable");
    EXPECT_EQ(variable.values.find("tensor_id")->asString(), "x");
    EXPECT_EQ(toString(variable.values.find("type")->asType()), "float32[batch, 4]");
}

TEST(GraphBuilder, NamesValuesByScopeNameResultAndClash) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {4});
    EXPECT_EQ(b.name(x), "input");
    {
        const NameScope outer = b.scope("a", "Block");
        const NameScope inner = b.scope("b");
        EXPECT_EQ(b.name(b.relu(x)), "a/b/Relu:0");
        EXPECT_EQ(b.name(b.relu(x)), "a/b/Relu:0/1");
        EXPECT_EQ(b.name(b.split(x, {1, 3}, 0, "parts")[1]), "a/b/parts:1");
    }
    EXPECT_EQ(b.name(b.weight(iota({1}), "input/1")), "input/1");
    EXPECT_EQ(b.name(b.input(kFloat, {})), "input/2");
    const auto graph = b.graph();
    EXPECT_EQ(graph->nodes[1].name, "a/b/Relu/1");
    EXPECT_EQ(graph->provenance.scopePath(originOf(*graph, NodeId(1)).scope), "a/b");
    EXPECT_EQ(graph->provenance.text(graph->provenance.scope(1).kind), "Block");
}

TEST(GraphBuilder, AnOutputTakesItsNameWithoutRenamingAnInputOrAnotherOutput) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {4}, "x");
    const ValueId y = b.relu(x);
    b.output(y, "y");
    b.output(y, "again");
    b.output(x, "copy");
    b.output(x);
    const auto graph = b.graph();
    Strings names;
    for (const ValueId output : graph->main().outputs) names.push_back((*graph)[output].name);
    EXPECT_EQ(names, (Strings{"y", "again", "copy", "x"}));
    EXPECT_EQ(toString((*graph)[y].declared), "float32[4]");
    EXPECT_EQ(graph->provenance.text(graph->provenance.record(graph->nodes[0].debug).outputs.at(0)), "y");
}

ValueId passingOn(GraphBuilder& b, ValueId x, const DebugContext& context = {}) {
    return b.relu(x, {context, "act"});
}

ValueId withOwnRecord(GraphBuilder& b, ValueId x, const DebugContext& context = {}) {
    const DebugInfo info(b.provenance(), context, "layers");
    return b.relu(x, info);
}

TEST(GraphBuilder, AHelpersNodesLeadToItsCaller) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {4});
    const std::uint32_t line = __LINE__ + 1;
    passingOn(b, x, "first");
    withOwnRecord(b, x, "second");
    const auto graph = b.graph();
    EXPECT_EQ(graph->nodes[0].name, "first/act");
    EXPECT_EQ(graph->nodes[1].name, "second/Relu");
    EXPECT_EQ(sourceOf(*graph, NodeId(0)).line, line);
    EXPECT_EQ(sourceOf(*graph, NodeId(1)).line, line + 1);
    EXPECT_EQ(graph->provenance.chain(graph->nodes[1].debug).size(), 2U);
}

TEST(GraphBuilder, AWrongShapeNamesItsLineAndThoseOfItsOperands) {
    GraphBuilder b;
    const int line = __LINE__ + 1;
    const ValueId x = b.relu(b.input(kFloat, {2, 3}));
    const ValueId w = b.weight(iota({4, 5}), "w");
    const Diagnostic why = errorOf([&] { b.matMul(x, w, "fc"); });
    EXPECT_TRUE(contains(why.place, "MatMul 'fc', from " + here(line + 2)));
    ASSERT_EQ(why.notes.size(), 2U);
    EXPECT_TRUE(contains(why.notes[0], "operand 0 is 'Relu:0', float32[2, 3], from " + here(line)));
    EXPECT_TRUE(contains(why.notes[1], "operand 1 is 'w', float32[4, 5], from " + here(line + 1)));
    EXPECT_FALSE(why.node);
    EXPECT_EQ(lastRecord(b).inputs.size(), 2U);
    EXPECT_TRUE(lastRecord(b).outputs.empty());
}

TEST(GraphBuilder, GoesOnAfterAThrowAsIfTheCallWereNotMade) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {2, 3});
    EXPECT_THROW(b.reshape(x, {7}), Error);
    EXPECT_EQ(lastRecord(b).attributes.find("shape")->asInts(), Ints{7});
    EXPECT_EQ(b.graph()->values.size(), 1U);
    EXPECT_EQ(b.name(b.reshape(x, {6})), "Reshape:0");
    EXPECT_EQ(b.graph()->nodes.size(), 1U);
}

TEST(GraphBuilder, RefusesWhatItCannotRecord) {
    GraphBuilder b({.opset = 13});
    const ValueId x = b.input(kFloat, {2});
    const auto refuses = [](const char* cause, FunctionRef<void()> call) {
        const Diagnostic why = errorOf(call);
        EXPECT_TRUE(contains(why.cause, cause));
        EXPECT_TRUE(contains(why.place, __FILE__));
    };
    refuses("not made by this builder", [&] { b.relu(ValueId(50)); });
    refuses("not made by this builder", [&] { b.output({}); });
    refuses("negative size", [&] { b.input(kFloat, {-1}); });
    refuses("no tensor", [&] { b.weight({}); });
    refuses("no tensor", [&] { b.constant({}); });
    refuses("no name", [&] { b.op("", {x}); });
    refuses("needs opset 20", [&] { b.gelu(x); });
    refuses("is float32[2], not float32[3]", [&] { b.declare(x, Type::tensor(kFloat, {3})); });
    refuses("not recorded beside", [&] { b.op("my::Map", {x}, {{"body", BlockId(7)}}); });
    EXPECT_THROW(b.add(x, {}), Error);
    EXPECT_THROW(GraphBuilder({.opset = 99}), Error);
    EXPECT_TRUE(b.graph()->nodes.empty());
}

TEST(GraphBuilder, TakesUnknownOpsOfAnyDomain) {
    GraphBuilder b({.domains = {{"acme", 3}}});
    const std::vector<ValueId> results = b.multiOp("acme::Fork", 2, {{}, b.input(kFloat, {2})}, {{"mode", "x"}});
    EXPECT_EQ(b.type(results.at(1)).kind, TypeKind::Unknown);
    b.declare(results[1], Type::tensor(kFloat, {5}));
    const ValueId y = b.relu(results[1]);
    b.multiOp("other::Log", 0, {y});
    const auto graph = b.graph();
    EXPECT_EQ(toString(b.type(y)), "float32[5]");
    EXPECT_EQ(inferTypes(*graph)[y], b.type(y));
    EXPECT_EQ(graph->nodes[0].domain, "acme");
    EXPECT_EQ(graph->nodes[0].version, 3);
    EXPECT_FALSE(graph->nodes[0].inputs[0]);
    EXPECT_EQ(graph->info.opsets.back().domain, "other");
}

TEST(GraphBuilder, SubgraphsCaptureTheValuesAroundThem) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {3});
    ValueId hidden;
    const BlockId outer = b.subgraph([&] {
        const BlockId inner = b.subgraph([&] { b.output(x); });
        b.output(hidden = b.op("my::Call", {}, {{"body", inner}}));
    });
    const ValueId y = b.op("my::Call", {}, {{"body", outer}});
    const auto graph = b.graph();
    EXPECT_EQ((*graph)[(*graph)[y].producer].captures, std::vector{x});
    EXPECT_EQ(graph->main().nodes.size(), 1U);
    EXPECT_TRUE(contains(errorOf([&] { b.relu(hidden); }).cause, "subgraph that has ended"));
    EXPECT_TRUE(contains(errorOf([&] { b.op("my::Call", {}, {{"body", outer}}); }).cause, "already in use"));
}

void inferApply(InferContext& context) {
    context.setOutputFact(0,
                          context.inferBlock(context.node().attributes.find("body")->asBlock(), {context.fact(0)})[0]);
}

void neverRun(KernelContext& /*context*/) {
    fail("recording runs no op whose operands are unknown");
}

TEST(GraphBuilder, InfersThroughASubgraph) {
    if (OpRegistry::global().find("test", "Apply", 1) == nullptr) {
        OpRegistry::global().add({.domain = "test", .name = "Apply", .infer = inferApply, .kernel = neverRun});
    }
    GraphBuilder b;
    const ValueId row = b.input(kFloat, {3});
    const BlockId body = b.subgraph([&] { b.output(b.add(b.input(Type::unranked(kFloat)), row)); });
    const ValueId wrong = b.input(kFloat, {4});
    EXPECT_TRUE(contains(errorOf([&] { b.op("test::Apply", {wrong}, {{"body", body}}); }).place, here(__LINE__)));
    const ValueId y = b.op("test::Apply", {b.input(kFloat, {2, 1})}, {{"body", body}});
    EXPECT_EQ(toString(b.type(y)), "float32[2, 3]");
    EXPECT_EQ(b.graph()->main().inputs.size(), 3U);
}

void recordAndFail(const std::string& path) {
    GraphBuilder b;
    const ValueId x = b.relu(b.input(kFloat, {2, 3}));
    const auto body = [&] {
        const NameScope scope = b.scope("inside");
        b.add(b.neg(x), b.weight(iota({100})));  // Cannot be broadcast.
    };
    EXPECT_THROW(b.subgraph(body), Error);
    b.output(b.neg(x));
    b.save(path);
}

TEST(GraphBuilder, SavesTheSameBytesWithSourceEvenAfterAThrowInASubgraph) {
    const TemporaryFolder folder;
    recordAndFail(folder.file("a.opscope"));
    recordAndFail(folder.file("b.opscope"));
    EXPECT_TRUE(readFile(folder.file("a.opscope")) == readFile(folder.file("b.opscope")));
    const Trace trace = readTrace(folder.file("a.opscope"));
    EXPECT_FALSE(trace.run);
    EXPECT_EQ(trace.graph->main().nodes.size(), 2U);
    EXPECT_EQ(trace.graph->nodes.at(1).name, "inside/Neg");
    EXPECT_EQ(trace.graph->nodes.at(2).name, "Neg");
    const SourceExcerpt& excerpt = trace.graph->provenance.excerpts().at(0);
    const std::uint32_t line = sourceOf(*trace.graph, NodeId(1)).line;
    EXPECT_TRUE(contains(excerpt.lines.at(line - excerpt.firstLine), "Cannot be broadcast"));
}

}  // namespace
}  // namespace opscope::test
