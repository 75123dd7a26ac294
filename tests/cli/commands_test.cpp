#include <cmath>

#include <nlohmann/json.hpp>

#include <opscope/base/file.h>
#include <opscope/formats/onnx/onnx_export.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/trace/trace_file.h>

#include "program.h"
#include "support/paths.h"
#include "support/single_op.h"
#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using Json = nlohmann::json;

class Commands : public ::testing::Test {
protected:
    void SetUp() override {
        saveTrace({small.graph}, model);
        writeNpz(inputs, std::vector<NamedTensor>{{"x", small.feeds[0].second.tensor}});
    }

    Strings faulty(const std::string& command, const std::string& fault, const Strings& more = {}) const {
        Strings words{command, model, "--backend", faultyPlugin(), "--backend-option", "fault=" + fault};
        words.insert(words.end(), more.begin(), more.end());
        return words;
    }

    SmallModel small;
    TemporaryFolder folder;
    std::string model = folder.file("my model.opscope");
    std::string inputs = folder.file("inputs.npz");
    std::string trace = folder.file("run.opscope");
};

TEST_F(Commands, InfoCountsAndLeadsToTheSourceLine) {
    const Json report = jsonOf({"info", model, "--node", "gate"});
    EXPECT_EQ(report["node_count"], 5);
    EXPECT_EQ(report["parameter_count"], 16);
    EXPECT_EQ(report["op_counts"]["Sigmoid"], 1);
    EXPECT_EQ(report["node"]["source"]["line"], small.gateLine);
    EXPECT_TRUE(
        contains(runOpscope({"info", model, "--node", "#2"}).out, "small_model.cpp:" + std::to_string(small.gateLine)));
}

TEST_F(Commands, AModelAloneSuggestsCommandsThatCanBePasted) {
    EXPECT_TRUE(contains(runOpscope({model}).out, "opscope view '" + model + "'"));
}

TEST_F(Commands, RunSavesOutputsAndATraceThatExportsItsValues) {
    const Json report = jsonOf({"run", model, "--inputs", inputs, "--save-outputs", folder.file("y.npz"), "--trace",
                                trace, "--values", "all"});
    EXPECT_EQ(report["fallback_nodes"], 0);
    EXPECT_TRUE(same(readTensorFile(folder.file("y.npz")).at(0).tensor.load(),
                     evaluateGraph(*small.graph, small.feeds)[0].tensor));
    ASSERT_EQ(runOpscope({"export", trace, "-o", folder.file("all.npz")}).status, 0);
    EXPECT_EQ(readTensorFile(folder.file("all.npz")).size(), 6U);
}

TEST_F(Commands, ATraceExportsAsOnnxWithItsLinesButNotOverItself) {
    const std::string onnx = folder.file("model.onnx");
    ASSERT_EQ(runOpscope({"export", model, "-o", onnx}).status, 0);
    EXPECT_EQ(jsonOf({"info", onnx, "--node", "gate"})["node"]["source"]["line"], small.gateLine);
    EXPECT_TRUE(contains(runOpscope({"export", onnx, "-o", onnx}).err, "would destroy"));
}

TEST_F(Commands, RunTakesASequenceFromATestFolder) {
    Graph graph;
    const ValueId list = graph.addInput(Graph::kMain, "list", Type::sequence(Type::unranked(ElementType::UInt8)));
    const ValueId x = graph.addInput(Graph::kMain, "x", Type::fixed(ElementType::UInt8, {}));
    graph.main().outputs = {x, list};
    graph.seal();
    writeFile(model, serializeOnnx(graph));
    // A SequenceProto of the uint8 scalar 7, and a TensorProto of 9.
    writeFile(folder.file("input_0.pb"), "\x10\x01\x1a\x05\x10\x02\x4a\x01\x07");
    writeFile(folder.file("input_1.pb"), "\x10\x02\x4a\x01\x09");
    ASSERT_EQ(runOpscope({"run", model, "--inputs", folder.path(), "--save-outputs", folder.file("y.npz")}).status, 0);
    EXPECT_EQ(readTensorFile(folder.file("y.npz")).at(0).tensor.load().getInt(0), 9);
}

TEST_F(Commands, ListFlagsTakeSeveralWordsAndLeaveTheModel) {
    ASSERT_EQ(runOpscope({"run", "--dim", "batch=7", "--val-range", "[0,1]", "x:[5,6]", model, "--save-inputs",
                          folder.file("x.npz")})
                  .status,
              0);
    const Tensor x = readTensorFile(folder.file("x.npz")).at(0).tensor.load();
    EXPECT_EQ(x.shape(), (Shape{7, 4}));
    EXPECT_TRUE(same(x, Tensor::filled(x.type(), x.shape(), 5.5), 0.5));
}

TEST_F(Commands, CompareNamesTheWrongNodeAndItsLine) {
    const Json report = jsonOf(faulty("compare", "scale", {"--trace", trace}), 1);
    EXPECT_EQ(report["culprit"]["name"], "gate");
    EXPECT_EQ(report["culprit"]["source"]["line"], small.gateLine);
    EXPECT_EQ(report["faults"].size(), 1U);
    EXPECT_EQ(report["checked_values"], 3);
    EXPECT_EQ(nodeVerdicts(readTrace(trace))[2], Verdict::Fault);
    const std::string text = runOpscope(faulty("compare", "scale")).out;
    EXPECT_TRUE(contains(text, "Culprit: Sigmoid 'gate'"));
    EXPECT_TRUE(contains(text, "small_model.cpp:" + std::to_string(small.gateLine)));
    EXPECT_TRUE(contains(text, "2 nodes ran on the reference instead"));
}

TEST_F(Commands, CompareIsCleanOnOneDnnByDefault) {
    const Json report = jsonOf({"compare", model});
    EXPECT_EQ(report["backend"], "onednn");
    EXPECT_EQ(report["culprit"], nullptr);
}

TEST_F(Commands, CheckingNothingIsNoPass) {
    expectRefusal({"compare", model, "--backend", "reference"}, "nothing was checked");
}

TEST_F(Commands, ACrashOrHangIsAFindingAtItsNode) {
    const Json crash = jsonOf(faulty("compare", "crash", {"--trace", trace}), 1);
    EXPECT_EQ(crash["outcome"], "crashed");
    EXPECT_EQ(crash["culprit"]["name"], "gate");
    EXPECT_NE(findValue(readTrace(trace), small.result(1)), nullptr);
    EXPECT_EQ(jsonOf(faulty("compare", "hang", {"--timeout", "3"}), 1)["culprit"]["name"], "gate");
    expectRefusal(faulty("run", "crash"), "Sigmoid 'gate'");
}

TEST_F(Commands, ValidateFindsTheFirstNaN) {
    EXPECT_EQ(jsonOf(faulty("run", "nan", {"--validate"}), 1)["first_non_finite"]["name"], "gate");
    EXPECT_EQ(jsonOf(faulty("run", "none", {"--validate"}))["first_non_finite"], nullptr);
    const Strings opaque{"--validate", "--backend-option", "quiet=1", "--backend-option", "kernels=0"};
    EXPECT_EQ(jsonOf(faulty("run", "nan", opaque), 1)["first_non_finite"]["name"], "gate");
}

TEST_F(Commands, AnOutputOfNothingButNaNHasNoRange) {
    writeNpz(inputs, std::vector<NamedTensor>{{"x", Tensor::filled(ElementType::Float32, {3, 4}, NAN)}});
    EXPECT_TRUE(contains(runOpscope({"run", model, "--inputs", inputs}).out, "float32[3, 4]  nothing finite, 12 NaNs"));
}

TEST_F(Commands, PrecisionIsEmulatedOnlyOnTheReference) {
    std::vector<std::string> arguments = faulty("run", "none", {"--precision", "bf16"});
    expectRefusal(arguments, "emulated on the reference");
    const Json risk = jsonOf({"run", arguments[1], "--precision", "bf16", "--validate"})["precision_risk"];
    EXPECT_GT(risk["outputs"].at(0)["error"], 0);
    EXPECT_FALSE(risk["nodes"].empty());
}

TEST_F(Commands, BackendsListsTheReferenceAndOneDnn) {
    const Json backends = jsonOf({"backends"})["backends"];
    EXPECT_EQ(backends.at(0)["name"], "reference");
    EXPECT_EQ(backends.at(1)["name"], "onednn");
    EXPECT_EQ(backends.at(1)["available"], true);
}

TEST_F(Commands, TheManualsOpTableIsTheRegistrys) {
    EXPECT_EQ(runOpscope({"ops", "--markdown"}).out, readFile(sourcePath("docs/ops.md")))
        << "run: build/bin/opscope ops --markdown > docs/ops.md";
}

TEST_F(Commands, AModelLaidOutForOneMachineSaysHowToSaveItAgain) {
    writeFile(folder.file("blocked.onnx"),
              serializeOnnx(Op{"com.microsoft.nchwc::Conv", {}, 1}.graph({typed("1,8,4,4").type})));
    EXPECT_EQ(runOpscope({"info", folder.file("blocked.onnx")}).status, 0);
    expectRefusal({"run", folder.file("blocked.onnx")}, "extended optimisation level");
}

TEST_F(Commands, BadFilesGetOneClearMessage) {
    const std::string bad = folder.file("bad.onnx");
    expectRefusal({"run", bad}, "No such file");
    writeFile(bad, "");
    expectRefusal({"run", bad}, "empty");
    writeFile(bad, "\x89PNG\r\n\x1a\n and so on");
    expectRefusal({"run", bad}, "bad.onnx");
    const std::string whole = serializeOnnx(*small.graph);
    writeFile(bad, whole.substr(0, whole.size() / 2));
    expectRefusal({"run", bad}, "truncated");
}

TEST_F(Commands, AWrongInputShapeIsRefused) {
    writeNpz(inputs, std::vector<NamedTensor>{{"x", iota({3, 5})}});
    expectRefusal({"run", model, "--inputs", inputs}, "[3, 5]");
}

TEST_F(Commands, AnUnknownOpOpensButDoesNotRunAndNamesStayText) {
    Graph graph = Op{"org.example::Warp"}.graph({typed("2").type});
    graph.nodes[0].name = "a\x1b[2J\"\xff";
    writeFile(folder.file("warp.onnx"), serializeOnnx(graph));
    EXPECT_EQ(jsonOf({"info", folder.file("warp.onnx"), "--node", "#0"})["unknown_op_counts"]["org.example::Warp"], 1);
    expectRefusal({"run", folder.file("warp.onnx")}, "org.example::Warp 'a\\x1b[2J\"\\xff'");
}

TEST_F(Commands, AModelWithoutWeightsOpensButDoesNotRun) {
    Graph graph = *small.graph;
    for (Value& value : graph.values) {
        if (value.weight)
            value.weight =
                LazyTensor::unavailable(value.weight.type(), value.weight.shape(), {.cause = "w.bin is missing"});
    }
    saveTrace({std::make_shared<const Graph>(graph)}, trace);
    EXPECT_EQ(jsonOf({"info", trace})["parameter_count"], 16);
    expectRefusal({"run", trace}, "w.bin");
}

TEST_F(Commands, NeverWritesOverAnInput) {
    const std::string before = readFile(model);
    expectRefusal({"export", model, "-o", model}, "would destroy");
    expectRefusal({"run", model, "--inputs", inputs, "--save-outputs", inputs}, "would destroy");
    EXPECT_EQ(readFile(model), before);
}

TEST_F(Commands, MistakesOnTheCommandLineExitWithTwo) {
    expectRefusal({"compair", model}, "did you mean 'compare'?");
    expectRefusal({"run", model, "--backend", "onedn"}, "did you mean 'onednn'?");
    expectRefusal({"run", model, "--repeat", "many"}, "--repeat");
    expectRefusal({"export", model, "-o", folder.file("x.docx")}, ".opscope");
    EXPECT_TRUE(contains(runOpscope({"run", "--help"}).out, "Example: opscope run"));
}

}  // namespace
}  // namespace opscope::test
