#include <nlohmann/json.hpp>

#include <opscope/analysis/conv/conv_report.h>
#include <opscope/base/file.h>
#include <opscope/trace/trace_file.h>

#include "program.h"
#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

constexpr const char* kIm2col = R"({"expandDims":[1,0],"flattenDims":[0,1,2]})";

Words namesOf(const Json& report) {
    Words names;
    for (const Json& step : report["steps"]) names.push_back(step["step"]);
    return names;
}

void expectVerified(const Json& report) {
    EXPECT_EQ(report["verified"], true);
    EXPECT_FALSE(report["steps"].empty());
    for (const Json& step : report["steps"]) EXPECT_EQ(step["verified"], true) << step["step"];
}

/// A model with one node of each kind, all reading an input of [batch, 4, 8, 8].
class ConvCommand : public ::testing::Test {
protected:
    void SetUp() override {
        Graph built;
        const Dims dims{Dim::symbol("batch"), 4, 8, 8};
        x = built.addInput(Graph::kMain, "x", Type::tensor(ElementType::Float32, dims));
        const ValueId bytes = built.addInput(Graph::kMain, "q", Type::tensor(ElementType::UInt8, dims));
        const auto weight = [&](Shape shape, ElementType type = ElementType::Float32) {
            return built.addWeight(Graph::kMain, "w", Tensor::filled(type, std::move(shape), 1));
        };
        const auto add = [&](Node node) {
            node.outputs = {built.addValue(Graph::kMain, node.name)};
            node.debug = built.provenance.add({.name = built.provenance.intern(node.name)});
            built.main().outputs.push_back(node.outputs[0]);
            built.addNode(std::move(node));
        };
        add({.name = "strided",
             .op = "Conv",
             .inputs = {x, weight({6, 4, 3, 3})},
             .attributes = {{"strides", Ints{2, 2}}, {"pads", Ints{1, 1, 1, 1}}}});
        add({.name = "up",
             .op = "ConvTranspose",
             .inputs = {x, weight({4, 5, 2, 2})},
             .attributes = {{"strides", Ints{2, 2}}}});
        add({.name = "fused",
             .domain = "com.microsoft",
             .op = "FusedConv",
             .version = 1,
             .inputs = {x, weight({4, 1, 3, 3})},
             .attributes = {{"group", 4}, {"activation", "Relu"}}});
        const ValueId scale = weight({});
        const ValueId zero = weight({}, ElementType::UInt8);
        add({.name = "quantised",
             .op = "QLinearConv",
             .inputs = {bytes, scale, zero, weight({7, 4, 1, 1}, ElementType::UInt8), scale, zero, scale, zero}});
        add({.name = "relu", .op = "Relu", .inputs = {x}});
        built.seal();
        graph = std::make_shared<Graph>(std::move(built));
        saveTrace({graph}, model);
    }

    /// A run of the first node, at a batch of 1, whose timed passes take 30, 10 and 20 ns to convolve.
    Trace timedTrace() const {
        Trace trace{.graph = graph, .values = {{.value = x, .type = ElementType::Float32, .shape = {1, 4, 8, 8}}}};
        for (const std::int64_t ns : {900, 30, 10, 20}) {
            trace.kernels.push_back(
                {.name = std::string("convolution 3x3 plan=") + kIm2col,
                 .backend = "xsmm",
                 .nodes = {NodeId(0)},
                 .pass = static_cast<std::uint32_t>(trace.kernels.size()),
                 .durationNs = 1000,
                 .steps = {{"expandDims", 5}, {"pack weights", 6}, {"expandDims", 7}, {"convolve", ns}}});
        }
        return trace;
    }

    ValueId x;
    std::shared_ptr<const Graph> graph;
    TemporaryFolder folder;
    std::string model = folder.file("model.opscope");
};

TEST_F(ConvCommand, ListsEveryKindOfConvolution) {
    const Json listed = jsonOf({"conv", model, "--dim", "batch=3"})["convolutions"];
    ASSERT_EQ(listed.size(), 4);
    EXPECT_EQ(listed[0]["params"]["batchSize"], 3);
    EXPECT_EQ(listed[0]["params"]["outputTransform"]["stride"], Json({2, 2}));
    EXPECT_EQ(listed[1]["params"]["inputTransform"]["dilation"], Json({2, 2}));
    EXPECT_EQ(listed[1]["params"]["outputChannelsPerConvGroup"], 5);
    EXPECT_EQ(listed[2]["params"]["numConvGroups"], 4);
    EXPECT_EQ(listed[3]["params"]["outputChannelsPerConvGroup"], 7);
    EXPECT_TRUE(contains(runOpscope({"conv", model}).out, "4 convolutions"));
    for (const char* node : {"strided", "up", "fused", "quantised"})
        expectVerified(jsonOf({"conv", model, "--node", node}));
}

// The 4x4 outputs each read 3x3x4 inputs. Along a side, 11 of the 4 * 3 taps miss the padding.
TEST_F(ConvCommand, ShowsTheStepsOfAGivenPlan) {
    const Json report = jsonOf({"conv", model, "--node", "strided", "--dim", "batch=1", "--plan", kIm2col});
    expectVerified(report);
    EXPECT_EQ(report["plan_origin"], "user");
    ASSERT_EQ(namesOf(report),
              (Words{"canonicalize", "expandDims", "expandDims", "flattenDims", "convolve", "undo flattenDims"}));
    const Json& steps = report["steps"];
    EXPECT_EQ(steps[2]["acts"]["bytes_copied"], 16 * 36 * 4);
    EXPECT_EQ(steps[3]["acts"]["shape"], Json({1, 1, 1, 16, 36}));
    EXPECT_DOUBLE_EQ(steps[3]["useful_share"].get<double>(), 121.0 / 144);
    EXPECT_EQ(steps[5]["shape"], Json({1, 1, 4, 4, 6}));
    EXPECT_EQ(steps[3]["record"]["layer"], "conv");
    EXPECT_EQ(steps[3]["record"]["parents"], Json::array({graph->nodes[0].debug}));
    EXPECT_TRUE(contains(runOpscope({"conv", model, "--node", "#0", "--dim", "batch=1", "--plan", kIm2col}).out,
                         "1x1x1x16x36"));
}

TEST_F(ConvCommand, TakesThePlanAndMedianTimesFromATrace) {
    saveTrace(timedTrace(), model);
    const Json report = jsonOf({"conv", model, "--node", "strided", "--dim", "batch=1"});
    EXPECT_EQ(report["plan_origin"], "trace");
    EXPECT_EQ(report["plan"], Json::parse(kIm2col));
    Json times = Json::array();
    for (const Json& step : report["steps"]) times.push_back(step["time_ns"]);
    EXPECT_EQ(times, Json({nullptr, 5, 7, nullptr, 20, nullptr}));
    EXPECT_EQ(jsonOf({"conv", model, "--node", "strided", "--dim", "batch=1", "--plan", "{}"})["time_ns"], nullptr);
    EXPECT_EQ(jsonOf({"conv", model, "--node", "strided", "--dim", "batch=2"})["time_ns"], nullptr);
}

TEST_F(ConvCommand, AKernelsStepsAreRecordedUnderIt) {
    const Provenance provenance = provenanceWithKernels(timedTrace());
    const auto kernel = static_cast<DebugId>(graph->provenance.recordCount() + 1);
    ASSERT_EQ(provenance.recordCount(), kernel + 4);
    const DebugRecord& expansion = provenance.record(kernel + 3);
    EXPECT_EQ(provenance.text(expansion.layer), "conv");
    EXPECT_EQ(expansion.parents, std::vector{kernel});
    ASSERT_NE(expansion.values.find("activations"), nullptr);
    EXPECT_EQ(expansion.values.find("activations")->asInts(), (Ints{1, 1, 4, 4, 36}));
    EXPECT_EQ(provenance.text(provenance.record(kernel + 2).api), "pack weights");
}

TEST_F(ConvCommand, TakesBareParametersInEachSpelling) {
    const Json flags =
        jsonOf({"conv", "--input", "1x4x8x8", "--kernel", "2", "--out-channels", "5", "--stride", "2", "--transposed"});
    expectVerified(flags);
    EXPECT_EQ(flags["params"], jsonOf({"conv", model, "--node", "up", "--dim", "batch=1"})["params"]);
    EXPECT_EQ(jsonOf({"conv", "--params", flags["params"].dump()})["steps"], flags["steps"]);
    writeFile(folder.file("case.json"), Json{{"params", flags["params"]}, {"plan", {{"swapOperands", true}}}}.dump());
    EXPECT_EQ(namesOf(jsonOf({"conv", "--params", folder.file("case.json")})).at(1), "swapOperands");
    const Json padded = jsonOf({"conv", "--input", "1x1x5x5", "--kernel", "3x3", "--pad", "1,2,3,4"});
    EXPECT_EQ(padded["params"]["inputTransform"], Json::parse(R"({"paddingLower":[1,2],"paddingUpper":[3,4]})"));
}

TEST_F(ConvCommand, RefusesWhatItCannotShow) {
    expectRefusal({"conv"}, "no convolution to show");
    expectRefusal({"conv", model, "--kernel", "3"}, "more than one way");
    expectRefusal({"conv", model, "--node", "relu"}, "not a convolution");
    expectRefusal({"conv", model, "--plan", "{}"}, "--node");
    expectRefusal({"conv", model, "--node", "strided", "--plan", R"({"flattenDims":[0,1]})"}, "flattenDims");
    expectRefusal({"conv", model, "--node", "strided", "--plan", "{"}, "--plan");
    expectRefusal({"conv", "--params", folder.file("missing.json")}, "missing.json");
    expectRefusal({"conv", "--input", "1x3x8x", "--kernel", "3"}, "--input");
    expectRefusal({"conv", "--input", "1x3x8x8", "--kernel", "3x3x3"}, "--kernel");
    expectRefusal({"conv", "--input", "1x3x8x8", "--kernel", "3", "--groups", "2"}, "--groups");
}

TEST_F(ConvCommand, NeverPassesWhatItDidNotCheck) {
    const Json skipped = jsonOf({"conv", model, "--node", "up", "--no-verify"});
    const Json huge = jsonOf({"conv", "--input", "1x1x9000x9000", "--kernel", "3", "--plan", "{}"}, 2);
    for (const Json& report : {skipped, huge}) {
        EXPECT_EQ(report["verified"], nullptr);
        for (const Json& step : report["steps"]) EXPECT_EQ(step["verified"], nullptr);
    }
    const Json smaller = jsonOf({"conv", "--input", "10000000x2x4", "--kernel", "3", "--plan", "{}"});
    expectVerified(smaller);
    EXPECT_EQ(smaller["verified_on"]["batchSize"], 2);
    EXPECT_EQ(smaller["notes"].size(), 1);
}

TEST(VerifySteps, BlamesTheStepThatChangesTheResult) {
    const conv::ConvParams params{.dims = {{.inputSize = 6, .kernelSize = 3}}};
    ConvReport report = reportConv(params, conv::ConvPlan{.extraFieldDims = 1});
    ASSERT_EQ(report.steps.at(1).step.kind, conv::StepKind::ExtraFieldDims);
    report.steps[1].step.after.dims[1].kernel.flip = true;
    verifySteps(report);
    EXPECT_EQ(report.steps[0].verified, true);
    EXPECT_EQ(report.steps[1].verified, false);
    EXPECT_EQ(allVerified(report), false);
}

TEST(ConvCases, TheCommandPrintsEachWorkedCase) {
    SKIP_WITHOUT_CORPUS();
    const Json cases = Json::parse(readFile(corpusPath("../reference/conv-cases.json")))["cases"];
    for (const Json& worked : cases) {
        SCOPED_TRACE(worked["name"].get<std::string>());
        const Json report = jsonOf({"conv", "--params", worked.dump()});
        expectVerified(report);
        for (std::size_t i = 0; i < worked["before"].size(); ++i) {
            const Json& expected = worked["before"][i];
            const Json& step = report["steps"].at(i);
            EXPECT_EQ(step["step"], expected["step"]);
            EXPECT_EQ(step["params"], expected["params"]);
            EXPECT_EQ(step["acts"]["shape"], expected["acts"]["shape"]);
            EXPECT_EQ(step["weights"]["shape"], expected["weights"]["shape"]);
        }
        EXPECT_EQ(report["steps"].back()["shape"], worked["output"]["shape"]);
    }
}

}  // namespace
}  // namespace opscope::test
