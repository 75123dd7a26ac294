// The builder remembers what calls came to, and writes the graph out late. Neither may show.
#include <map>

#include <opscope/builder/graph_builder.h>
#include <opscope/builder/unique_names.h>
#include <opscope/ir/debug_info.h>
#include <opscope/ir/describe.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

constexpr ElementType kFloat = ElementType::Float32;

Tensor vectorOf(const Ints& values) {
    return Tensor::fromInts(ElementType::Int64, {std::ssize(values)}, values);
}

std::string typeText(const GraphBuilder& b, ValueId value) {
    return toString(b.type(value));
}

TEST(RepeatedCalls, DifferByAttributesLiteralsAndOperandTypes) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {2, 3, 4});
    EXPECT_EQ(typeText(b, b.transpose(x, {0, 2, 1})), "float32[2, 4, 3]");
    EXPECT_EQ(typeText(b, b.transpose(x, {1, 0, 2})), "float32[3, 2, 4]");
    EXPECT_EQ(typeText(b, b.reshape(x, {6, 4})), "float32[6, 4]");
    EXPECT_EQ(typeText(b, b.reshape(x, {4, 6})), "float32[4, 6]");
    EXPECT_EQ(typeText(b, b.relu(b.input(kFloat, {Dim::symbol("a")}))), "float32[a]");
    EXPECT_EQ(typeText(b, b.relu(b.input(kFloat, {Dim::symbol("b")}))), "float32[b]");
    EXPECT_EQ(typeText(b, b.relu(b.input(ElementType::Float64, {Dim::symbol("b")}))), "float64[b]");
    b.leakyRelu(x, 0.25F);
    b.leakyRelu(x, 0.5F);
    EXPECT_EQ(b.graph()->nodes.back().attributes.find("alpha")->asFloat(), 0.5);
}

TEST(RepeatedCalls, DifferByTheElementsThatInferenceReads) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {24});
    const auto reshaped = [&](ValueId shape) { return typeText(b, b.op("Reshape", {x, shape})); };
    EXPECT_EQ(reshaped(b.input(ElementType::Int64, {2})), "float32[?, ?]");
    for (const std::int64_t rows : {2, 3}) {
        const std::string expected = rows == 2 ? "float32[2, 12]" : "float32[3, 8]";
        const ValueId shape = b.weight(vectorOf({rows, 24 / rows}));
        EXPECT_EQ(reshaped(shape), expected);
        EXPECT_EQ(reshaped(b.constant(vectorOf({rows, 24 / rows}))), expected);
        EXPECT_EQ(reshaped(b.op("Identity", {shape})), expected);
        EXPECT_EQ(reshaped(b.abs(shape)), expected);
    }
}

TEST(RepeatedCalls, DifferByTheSymbolicSizesThatAnOperandHolds) {
    GraphBuilder b;
    for (const std::string name : {"a", "b"}) {
        const ValueId shape = b.op("Shape", {b.input(kFloat, {Dim::symbol(name)})});
        EXPECT_EQ(typeText(b, b.op("ConstantOfShape", {shape})), "float32[" + name + "]");
    }
}

TEST(RepeatedCalls, SeeADeclaredType) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {Dim()});
    const ValueId first = b.relu(x);
    const ValueId second = b.relu(x);
    b.declare(second, Type::tensor(kFloat, {5}));
    EXPECT_EQ(typeText(b, b.tanh(first)), "float32[?]");
    EXPECT_EQ(typeText(b, b.tanh(second)), "float32[5]");
    EXPECT_EQ(typeText(b, b.relu(x)), "float32[?]");
}

TEST(RepeatedCalls, EachBadOneThrows) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {4});
    EXPECT_THROW(b.softmax(x, 3), Error);
    EXPECT_THROW(b.softmax(x, 3), Error);
    ValueId inner;
    b.subgraph([&] { b.output(inner = b.relu(x)); });
    EXPECT_THROW(b.relu(inner), Error);
}

TEST(RepeatedCalls, KeepTheirOwnWeightsAndLiterals) {
    GraphBuilder b;
    const ValueId x = b.input(ElementType::Int64, {2});
    b.add(x, b.weight(vectorOf({1, 2})));
    b.add(x, b.weight(vectorOf({3, 4})));
    b.reshape(x, {2, 1});
    b.reshape(x, {2, 1});
    const auto graph = b.graph();
    const auto operand = [&](std::size_t node) -> const Value& { return (*graph)[graph->nodes[node].inputs.at(1)]; };
    EXPECT_EQ(operand(0).weight.load().toInts(), (Ints{1, 2}));
    EXPECT_EQ(operand(1).weight.load().toInts(), (Ints{3, 4}));
    EXPECT_EQ(operand(2).name, "Reshape/shape");
    EXPECT_EQ(operand(3).name, "Reshape/1/shape");
    EXPECT_EQ(operand(3).weight.load().toInts(), (Ints{2, 1}));
    EXPECT_EQ(operand(3).debug, graph->nodes[3].debug);
}

TEST(RepeatedCalls, PassAConstantDownALongChain) {
    GraphBuilder b;
    ValueId shape = b.weight(vectorOf({2, 3}));
    for (int i = 0; i < 1000; ++i) shape = b.op("Identity", {shape});
    EXPECT_EQ(typeText(b, b.op("ConstantOfShape", {shape})), "float32[2, 3]");
}

TEST(RepeatedCalls, TellApartSitesWhoseTextSharesABuffer) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {4});
    std::string file = "a.py";
    b.relu(x, CallSite::here(file.c_str(), "f", 1));
    file[0] = 'b';
    b.relu(x, CallSite::here(file.c_str(), "f", 1));
    b.relu(x, CallSite::here(file.c_str(), "g", 1));
    b.relu(x, CallSite::here(file.c_str(), "g", 1025));
    const auto graph = b.graph();
    EXPECT_EQ(toString(sourceOf(*graph, NodeId(0))), "a.py:1 in f");
    EXPECT_EQ(toString(sourceOf(*graph, NodeId(1))), "b.py:1 in f");
    EXPECT_EQ(toString(sourceOf(*graph, NodeId(2))), "b.py:1 in g");
    EXPECT_EQ(toString(sourceOf(*graph, NodeId(3))), "b.py:1025 in g");
}

TEST(LateWriting, AKeptProvenanceShowsEachCallAtOnce) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {4}, "x");
    Provenance& provenance = b.provenance();
    EXPECT_EQ(provenance.recordCount(), 1);
    b.relu(x, "first");
    EXPECT_EQ(provenance.text(provenance.record(2).outputs.at(0)), "first:0");
    const DebugInfo own(provenance, "own", "user");
    EXPECT_EQ(own.id(), 3);
    b.relu(x, "second");
    EXPECT_EQ(b.graph()->nodes.at(1).debug, 4);
}

TEST(LateWriting, ANameAndATypeReachWhatIsAlreadyWritten) {
    for (const bool written : {false, true}) {
        GraphBuilder b;
        const ValueId y = b.relu(b.input(kFloat, {Dim()}));
        b.tanh(y);
        if (written) {
            EXPECT_THROW(b.softmax(y, 3), Error);
        }
        b.neg(y);
        b.declare(y, Type::tensor(kFloat, {5}));
        b.output(y, "y");
        const auto graph = b.graph();
        const Provenance& p = graph->provenance;
        EXPECT_EQ((*graph)[y].name, "y");
        EXPECT_EQ(toString((*graph)[y].declared), "float32[5]");
        EXPECT_EQ(graph->nodes.at(0).name, "Relu");
        EXPECT_EQ(p.text(p.record(graph->nodes.at(0).debug).outputs.at(0)), "y");
        EXPECT_EQ(p.text(p.record(graph->nodes.at(1).debug).inputs.at(0)), "y");
        EXPECT_EQ(p.text(p.record(graph->nodes.at(2).debug).inputs.at(0)), "y");
    }
}

/// Every order of five requests, against the rule spelt out on whole strings.
TEST(UniqueNames, NeverClashWithNamesThatLookLikeRepeats) {
    const std::vector<std::string> asked{"a", "a/1", "a/2", "a/1/1", "a/01", "a/99999999999"};
    for (std::size_t order = 0; order < 7776; ++order) {
        UniqueNames names;
        std::map<std::string, int> taken;
        for (std::size_t step = 0, rest = order; step < 5; ++step, rest /= asked.size()) {
            const std::string& text = asked[rest % asked.size()];
            std::string expected = text;
            for (int repeat = 1; taken[expected]++ > 0; ++repeat) expected = text + "/" + std::to_string(repeat);
            ASSERT_EQ(names.text(names.claim(text)), expected) << order;
        }
    }
}

}  // namespace
}  // namespace opscope::test
