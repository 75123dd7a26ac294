#include <set>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <opscope/base/file.h>
#include <opscope/builder/graph_builder.h>
#include <opscope/formats/tensor_file.h>

#include "program.h"
#include "support/paths.h"
#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

class DiffRunTest : public ::testing::Test {
protected:
    /// abs(x * factor): against a factor of 1, the output's relative error is factor - 1.
    std::string model(const std::string& name, double factor) const {
        GraphBuilder g;
        const ValueId x = g.input(ElementType::Float32, {4}, "x");
        g.output(g.abs(g.mul(x, g.weight(f32({}, {factor}), "factor"), "scale"), "abs"), "y");
        g.save(folder.file(name));
        return folder.file(name);
    }

    std::string traceOf(const std::string& path, const std::string& name, const Strings& more = {}) const {
        Strings words{"run", path, "--trace", folder.file(name), "--values", "all"};
        words.insert(words.end(), more.begin(), more.end());
        EXPECT_EQ(runOpscope(words).status, 0);
        return folder.file(name);
    }

    TemporaryFolder folder;
    std::string right = model("right.opscope", 1);
    std::string wrong = model("wrong.opscope", 1.25);
};

TEST_F(DiffRunTest, NamesTheLayerAndExitsByTheThreshold) {
    const nlohmann::json report = jsonOf({"diff", right, wrong, "--run", "--samples", "3"}, 1);
    ASSERT_EQ(report["damage"].size(), 1U);
    EXPECT_EQ(report["damage"][0]["b"]["name"], "scale");
    EXPECT_NEAR(report["damage"][0]["added_error"].get<double>(), 0.25, 1e-6);
    EXPECT_EQ(report["run"]["samples"], 3);
    EXPECT_TRUE(contains(runOpscope({"diff", right, wrong, "--run"}).out, "Mul scale"));
    for (const char* loose : {"0.3", "30%", "10dB"})
        EXPECT_EQ(runOpscope({"diff", right, wrong, "--run", "--threshold", loose}).status, 0) << loose;
    EXPECT_EQ(runOpscope({"diff", right, wrong, "--run", "--threshold", "20%"}).status, 1);
}

TEST_F(DiffRunTest, RunsEachGivenSample) {
    const std::string first = folder.file("first.npz");
    const std::string second = folder.file("second.npz");
    writeNpz(first, std::vector<NamedTensor>{{"x", f32({4}, {1, 1, 1, 1})}});
    writeNpz(second, std::vector<NamedTensor>{{"x", f32({4}, {1, 1, 1, 8})}});
    const nlohmann::json report = jsonOf({"diff", right, wrong, "--run", "--sample", first, "--sample", second}, 1);
    EXPECT_EQ(report["run"]["outputs"][0]["error"]["largest"], 2);
    expectRefusal({"diff", right, wrong, "--run", "--inputs", first, "--samples", "2"}, "nothing to generate");
}

TEST_F(DiffRunTest, RefusesFlagsThatMakeNoSense) {
    expectRefusal({"diff", right, wrong, "--run", "--threshold", "much"}, "--threshold cannot be");
    expectRefusal({"diff", right, wrong, "--seed", "1"}, "add --run");
    expectRefusal({"diff", right, wrong, "--run", "--save-inputs", wrong}, "would destroy");
}

TEST_F(DiffRunTest, FindsABackendsFaultAndTheTimesInTwoTraces) {
    const std::string small = folder.file("small.opscope");
    GraphBuilder g;
    const ValueId x = g.input(ElementType::Float32, {3, 4}, "x");
    g.output(g.softmax(g.relu(g.sigmoid(g.add(x, x, "sum"), "gate"), "rectify"), -1, "scores"));
    g.save(small);
    const std::string good = traceOf(small, "good.opscope");
    const std::string bad =
        traceOf(small, "bad.opscope",
                {"--backend", faultyPlugin(), "--backend-option", "fault=element", "--backend-option", "node=gate"});
    for (const auto& [a, b] : {std::pair(good, bad), std::pair(bad, good)}) {
        const nlohmann::json report = jsonOf({"diff", a, b, "--run", "--threshold", "1e-5"}, 1);
        ASSERT_EQ(report["damage"].size(), 1U);
        EXPECT_EQ(report["damage"][0]["b"]["name"], "gate");
        EXPECT_EQ(report["run"]["times"]["layers"].size(), 4U);
    }
    EXPECT_TRUE(jsonOf({"diff", bad, bad, "--run"})["damage"].empty());
}

TEST_F(DiffRunTest, SaysWhenTracesHoldTooFewValuesToNameALayer) {
    const std::string brief = folder.file("brief.opscope");
    ASSERT_EQ(runOpscope({"run", wrong, "--trace", brief}).status, 0);
    const std::string full = traceOf(right, "full.opscope");
    EXPECT_TRUE(contains(runOpscope({"diff", full, brief, "--run"}).out, "record both with --values all"));
    EXPECT_FALSE(contains(runOpscope({"diff", full, full, "--run"}).out, "--values all"));
}

TEST_F(DiffRunTest, EstimatesFromTracesWithoutWeights) {
    const Strings hashes{"--weights", "hashes"};
    const nlohmann::json report =
        jsonOf({"diff", traceOf(right, "a.opscope", hashes), traceOf(wrong, "b.opscope", hashes), "--run"}, 1);
    ASSERT_EQ(report["damage"].size(), 1U);
    EXPECT_EQ(report["damage"][0]["b"]["name"], "scale");
    EXPECT_NEAR(report["damage"][0]["added_error"].get<double>(), 0.25, 1e-6);
}

TEST_F(DiffRunTest, RefusesTracesOfDifferentInputs) {
    const std::string a = traceOf(right, "a.opscope");
    const std::string b = traceOf(right, "b.opscope", {"--seed", "5"});
    expectRefusal({"diff", a, b, "--run"}, "different values of input 'x'");
    EXPECT_EQ(runOpscope({"diff", a, b, "--run", "--seed", "1"}).status, 0);
}

nlohmann::json damageIn(const std::string& pair) {
    const std::string folder = corpusPath("accuracy/" + pair);
    return jsonOf({"diff", folder + "/a.onnx", folder + "/b.onnx", "--run", "--inputs", folder + "/inputs.npz"},
                  1)["damage"];
}

TEST(DiffRunCorpus, RanksTheKnownDamageFirst) {
    SKIP_WITHOUT_CORPUS();
    std::set<std::string> faulty;
    for (const nlohmann::json& entry : damageIn("faulty-export")) faulty.insert(entry["b"]["name"].get<std::string>());
    EXPECT_EQ(faulty, (std::set<std::string>{"node_Conv_261", "node_Conv_271", "node_Conv_281"}));
    const nlohmann::json worst = damageIn("quantisation-damage").at(0);
    for (const char* side : {"a", "b"})
        EXPECT_TRUE(contains(worst[side]["name"].get<std::string>(), "/layer3/layer3.1/"));
}

TEST(DiffRunCorpus, FindsNoDamageInOptimisedModels) {
    SKIP_WITHOUT_CORPUS();
    for (const auto& [a, b] : {std::pair("bert-dynamic", "bert-ort-optimised"),
                               std::pair("resnet18-torchscript", "resnet18-ort-optimised")}) {
        const auto path = [](const std::string& name) { return corpusPath("models/" + name + "/model.onnx"); };
        EXPECT_TRUE(jsonOf({"diff", path(a), path(b), "--run"})["damage"].empty()) << b;
    }
}

}  // namespace
}  // namespace opscope::test
