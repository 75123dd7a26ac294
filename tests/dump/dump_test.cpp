#include <cmath>
#include <filesystem>
#include <map>

#include <opscope/analysis/dump/dump_match.h>
#include <opscope/base/file.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/trace/trace_file.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

/// x -> Sigmoid "/a/out" -> Mul "/b/out" by w -> Sin "/c/out" -> Neg "y", in modules act, scale, act and last.
struct Dumped : ::testing::Test {
    void build(const Shape& shape = {1, 3, 4, 5}) {
        auto graph = std::make_shared<Graph>();
        ValueId value = graph->addInput(Graph::kMain, "x", Type::fixed(ElementType::Float32, shape));
        graph->main().inputs = {value};
        tensors = {{"x", randomTensor(shape, 1)}, {"w", randomTensor(shape, 2)}};
        const ValueId weight = graph->addWeight(Graph::kMain, "w", tensors["w"]);
        const std::vector<std::vector<std::string>> steps{
            {"Sigmoid", "/a/out", "act"}, {"Mul", "/b/out", "scale"}, {"Sin", "/c/out", "act"}, {"Neg", "y", "last"}};
        for (const std::vector<std::string>& step : steps) {
            Node node{.name = step[0] + "Node", .op = step[0], .inputs = {value}};
            if (step[0] == "Mul") node.inputs.push_back(weight);
            node.debug = graph->provenance.add({.scope = graph->provenance.childScope(0, step[2])});
            value = graph->addValue(Graph::kMain, step[1]);
            node.outputs = {value};
            graph->addNode(node);
        }
        graph->main().outputs = {value};
        graph->seal();
        model.graph = graph;
        compute();
    }

    /// With `error` added to every third element of the product.
    void compute(double error = 0) {
        for (const char* name : {"a", "b", "c", "y"}) tensors[name] = tensors["x"].clone();
        for (std::size_t i = 0; i < tensors["x"].size(); ++i) {
            tensors["a"].set(i, 1 / (1 + std::exp(-tensors["x"].get(i))));
            tensors["b"].set(i, tensors["a"].get(i) * tensors["w"].get(i) + (i % 3 == 0 ? error : 0));
            tensors["c"].set(i, std::sin(tensors["b"].get(i)));
            tensors["y"].set(i, -tensors["c"].get(i));
        }
    }

    /// The culprit's op, or "none".
    std::string culprit(const std::vector<NamedTensor>& saved, const DumpOptions& options = {}) {
        Dump dump;
        for (const NamedTensor& one : saved) dump.entries.push_back({one.name, one.tensor});
        dump.entries.push_back({"x", tensors["x"]});
        matched = matchDump(model, dump, options);
        matched.trace.judgements = judgeTrace(matched.trace, {.precision = matched.match.precision});
        const NodeId node = summariseComparison(matched.trace).culprit;
        return node ? (*model.graph)[node].op : "none";
    }

    Tensor last(const std::string& name) {
        const Tensor& first = tensors[name];
        const Shape& s = first.shape();
        Tensor moved(first.type(), {s[0], s[2], s[3], s[1]});
        const auto plane = static_cast<std::size_t>(s[2] * s[3]);
        for (std::size_t i = 0; i < first.size(); ++i) moved.set(i % plane * s[1] + i / plane, first.get(i));
        return moved;
    }

    const EntryMatch& entry(std::size_t i) const { return matched.match.entries.at(i); }
    std::string valueOf(std::size_t i) const { return entry(i).value ? (*model.graph)[entry(i).value].name : ""; }

    Model model;
    std::map<std::string, Tensor> tensors;
    MatchedDump matched;
};

TEST_F(Dumped, NamesMatchExactlyMangledOrByNode) {
    build();
    EXPECT_EQ(
        culprit({{"/a/out", tensors["a"]}, {"_b_out", tensors["b"]}, {"SinNode", tensors["c"]}, {"y:0", tensors["y"]}}),
        "none");
    EXPECT_EQ(entry(0).rule, MatchRule::Name);
    EXPECT_EQ(entry(1).rule, MatchRule::MangledName);
    EXPECT_EQ(entry(2).rule, MatchRule::NodeName);
    EXPECT_EQ(valueOf(3), "y");
    EXPECT_EQ(summariseComparison(matched.trace).checkedValues(), 4U);
}

TEST_F(Dumped, LayoutsAreRecognisedAndAWrongShapeIsAFault) {
    build();
    EXPECT_EQ(
        culprit(
            {{"/a/out", last("a")}, {"/b/out", tensors["b"].reshaped({60})}, {"y", tensors["y"].reshaped({3, 4, 5})}}),
        "none");
    EXPECT_TRUE(entry(0).channelsLast);
    EXPECT_TRUE(entry(1).reshaped);
    EXPECT_EQ(culprit({{"/a/out", tensors["a"].reshaped({1, 5, 4, 3})}}), "Sigmoid");
    build({1, 4, 4, 4});
    EXPECT_EQ(culprit({{"/a/out", last("a")}}), "none");
    EXPECT_TRUE(entry(0).channelsLast);
    EXPECT_EQ(culprit({{"/a/out", tensors["a"]}}), "none");
    EXPECT_FALSE(entry(0).channelsLast);
}

TEST_F(Dumped, NarrowStorageIsRecognised) {
    build();
    const Tensor half = tensors["a"].converted(ElementType::Float16);
    Tensor brain = tensors["a"].converted(ElementType::BFloat16);
    const Tensor raw = Tensor::wrap(ElementType::UInt16, brain.shape(), brain.mutableBytes().data());
    for (const Tensor& saved : {half, half.converted(ElementType::Float32)}) {
        EXPECT_EQ(culprit({{"/a/out", saved}}), "none");
        EXPECT_EQ(entry(0).storedAs, ElementType::Float16);
        EXPECT_TRUE(matched.match.precisionAssumed);
    }
    for (const Tensor& saved : {raw, brain.converted(ElementType::Float32)}) {
        EXPECT_EQ(culprit({{"/a/out", saved}}), "none");
        EXPECT_EQ(matched.match.precision, Precision::BFloat16);
    }
}

TEST_F(Dumped, ModulesMatchByPathAndCallWithAnyPrefix) {
    build();
    compute(0.2);
    for (const std::string second : {"net.act#1", "net.act:1", "net.act_1"}) {
        EXPECT_EQ(culprit({{"net.act", tensors["a"]}, {"net.scale", tensors["b"]}, {second, tensors["c"]}}), "Mul");
        EXPECT_EQ(entry(2).rule, MatchRule::Module);
        EXPECT_EQ(valueOf(2), "/c/out");
    }
}

TEST_F(Dumped, ValueMatchingStillFindsAFault) {
    build();
    for (const double error : {0.0, 0.2}) {
        compute(error);
        EXPECT_EQ(culprit({{"p", tensors["c"]},
                           {"q", tensors["b"]},
                           {"r", tensors["a"]},
                           {"s", tensors["a"]},
                           {"noise", randomTensor({1, 3, 4, 5}, 9)}}),
                  error == 0 ? "none" : "Mul");
        EXPECT_EQ(valueOf(0), "/c/out");
        EXPECT_EQ(valueOf(1), "/b/out");
        EXPECT_EQ(entry(3).role, EntryRole::Repeat);
        EXPECT_EQ(entry(4).role, EntryRole::Unmatched);
    }
}

TEST_F(Dumped, ALookalikeThatLaterValuesRefuteIsOnlyDoubtful) {
    build();
    const Tensor right = tensors["y"];
    compute(0.2);
    EXPECT_EQ(culprit({{"p", tensors["b"]}, {"y", right}}), "none");
    EXPECT_EQ(entry(0).role, EntryRole::Doubtful);
}

TEST_F(Dumped, AFoldedConvIsTheBatchNormHookAndNotItsOwn) {
    auto graph = std::make_shared<Graph>();
    const Shape shape{1, 1, 4, 5};
    build(shape);
    const ValueId x = graph->addInput(Graph::kMain, "x", Type::fixed(ElementType::Float32, shape));
    const ValueId w = graph->addWeight(Graph::kMain, "onnx::Conv_1", f32({1, 1, 1, 1}, {2}));
    const ValueId y = graph->addValue(Graph::kMain, "folded");
    const DebugId debug = graph->provenance.add({.scope = graph->provenance.childScope(0, "conv")});
    graph->addNode({.op = "Conv", .inputs = {x, w}, .outputs = {y}, .debug = debug});
    graph->main().inputs = {x};
    graph->main().outputs = {y};
    graph->seal();
    model.graph = graph;
    for (const double scale : {2, -3}) {
        Tensor norm = tensors["x"].clone();
        for (std::size_t i = 0; i < norm.size(); ++i) norm.set(i, scale * norm.get(i));
        EXPECT_EQ(culprit({{"conv", tensors["x"]}, {"bn", norm}}), scale == 2 ? "none" : "Conv");
        EXPECT_EQ(entry(0).role, EntryRole::Unmatched);
        EXPECT_EQ(valueOf(1), "folded");
    }
}

TEST_F(Dumped, TheMapPairsAndDrops) {
    build();
    EXPECT_EQ(culprit({{"p", tensors["b"]}, {"y", tensors["a"]}}, {.map = {{"p", "/a/out"}, {"y", ""}}}), "Sigmoid");
    EXPECT_EQ(entry(1).rule, MatchRule::Dropped);
    EXPECT_TRUE(contains(errorOf([&] { culprit({{"p", tensors["b"]}}, {.map = {{"p", "z"}}}); }).cause, "no value"));
}

TEST_F(Dumped, InputsAndWeightsAreNoMatchesButAreCompared) {
    build();
    EXPECT_TRUE(contains(errorOf([&] { culprit({{"w", tensors["w"]}}); }).cause, "nothing in the dump matches"));
    culprit({{"w", tensors["x"]}, {"y", tensors["y"]}});
    EXPECT_TRUE(entry(0).differs);
    EXPECT_FALSE(entry(2).differs);
}

TEST_F(Dumped, ReadsNestedFoldersAndTraces) {
    build();
    const TemporaryFolder folder;
    std::filesystem::create_directories(folder.file("dump/a"));
    writeNpy(folder.file("dump/a/out.npy"), tensors["a"]);
    writeNpy(folder.file("dump/input_0.npy"), tensors["x"]);
    matched = matchDump(model, readDump(folder.file("dump"), *model.graph));
    EXPECT_EQ(valueOf(0), "x");
    EXPECT_EQ(valueOf(1), "/a/out");
    saveTrace(matched.trace, folder.file("run.opscope"));
    EXPECT_EQ(readDump(folder.file("run.opscope"), *model.graph).entries.size(), 2U);
}

TEST_F(Dumped, WhatTheReferenceGaveForAnotherMeaningOfTheGraphIsJudged) {
    build();
    Graph recorded = *model.graph;
    recorded.nodes[0].attributes.set("list", Ints(20, 1));
    const TemporaryFolder folder;
    saveTrace(
        {.graph = std::make_shared<const Graph>(recorded),
         .values = {{.value = recorded.nodes[0].outputs[0], .producer = Producer::Reference, .data = tensors["a"]}}},
        folder.file("run.opscope"), {.weights = WeightStorage::Full});
    const auto producerFor = [&](const Graph& graph) {
        return readDump(folder.file("run.opscope"), graph).entries.at(0).producer;
    };
    EXPECT_EQ(producerFor(recorded), Producer::Reference);

    Graph older = recorded;
    older.nodes[0].version = 11;
    EXPECT_EQ(producerFor(older), Producer::Backend);

    Graph edited = recorded;
    Ints list(20, 1);
    list.back() = 2;
    edited.nodes[0].attributes.set("list", list);
    EXPECT_EQ(producerFor(edited), Producer::Backend);
}

}  // namespace
}  // namespace opscope::test
