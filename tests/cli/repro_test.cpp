#include <cmath>
#include <cstdlib>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>
#include <sys/wait.h>

#include <opscope/analysis/compare/repro.h>
#include <opscope/base/file.h>
#include <opscope/base/text.h>
#include <opscope/builder/graph_builder.h>
#include <opscope/formats/onnx/onnx_datum.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/formats/tensor_folder.h>
#include <opscope/trace/trace_file.h>

#include "program.h"
#include "support/paths.h"
#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

class ReproTest : public ::testing::Test {
protected:
    ReproTest() { saveTrace(Trace{small.graph}, model); }

    Strings compare(const std::string& fault, const Strings& more = {}) const {
        Strings words{"compare",        model,     "--backend", faultyPlugin(), "--backend-option",
                      "fault=" + fault, "--repro", out};
        words.insert(words.end(), more.begin(), more.end());
        return words;
    }

    int statusOf(const std::string& command) const {
        const std::string line = "PATH=" + shellWord(buildPath("bin")) + " " + command + " >/dev/null 2>&1";
        const int status = std::system(line.c_str());
        return WEXITSTATUS(status);
    }

    Tensor stored(const std::string& name) const {
        return readOnnxTensor(out + "/test_data_set_0/" + name).tensor.load();
    }

    void expectSigmoid() const {
        const Tensor x = stored("input_0.pb");
        const Tensor y = stored("output_0.pb");
        ASSERT_GT(x.size(), 0U);
        for (std::size_t i = 0; i < x.size(); ++i) EXPECT_NEAR(y.get(i), 1 / (1 + std::exp(-x.get(i))), 1e-7);
    }

    SmallModel small;
    TemporaryFolder folder;
    std::string model = folder.file("model.opscope");
    std::string out = folder.file("it's a repro");
};

TEST_F(ReproTest, HoldsTheCulpritAloneAndItsCommandFailsAgain) {
    for (const char* fault : {"scale", "crash"}) {
        const nlohmann::json repro = jsonOf(compare(fault), 1)["repro"];
        EXPECT_EQ(repro["still_fails"], true) << repro;
        ASSERT_EQ(openModel(out + "/model.onnx").graph->nodes.size(), 1U);
        expectSigmoid();
        EXPECT_EQ(statusOf(repro["command"]), 1) << repro;
    }
}

TEST_F(ReproTest, OfAHangHangsAgain) {
    const nlohmann::json repro = jsonOf(compare("hang", {"--timeout", "1"}), 1)["repro"];
    EXPECT_EQ(repro["note"], "it hangs by itself");
    expectSigmoid();
    EXPECT_EQ(statusOf(repro["command"]), 1) << repro;
}

TEST_F(ReproTest, OfADumpBlamesTheNodeAndItsCommandFailsAgain) {
    const std::string dump = folder.file("dump.npz");
    const auto against = [&](const char* fault, int status) {
        RunOptions options = withFault(fault);
        options.record = Record::Everything;
        std::vector<NamedTensor> tensors;
        for (const ObservedValue& value : runGraph(small.graph, small.feeds, options).values)
            tensors.push_back({(*small.graph)[value.value].name, value.data});
        writeNpz(dump, tensors);
        return jsonOf({"compare", model, "--against", dump, "--repro", out}, status)["repro"];
    };
    EXPECT_EQ(against("none", 0)["written"], false);
    const nlohmann::json repro = against("scale", 1);
    EXPECT_EQ(repro["note"], "it still fails with the dump's values");
    expectSigmoid();
    EXPECT_EQ(statusOf(repro["command"]), 1) << repro;
}

TEST_F(ReproTest, RedactsRowsOfAWeightThatWereCastAndScaled) {
    GraphBuilder b;
    const ValueId id = b.input(ElementType::Int64, {1});
    const ValueId row = b.op("Gather", {b.weight(tensorOf(ElementType::Float16, {2, 2}, {1, 2, 3, 4})), id});
    const ValueId scaled = b.mul(b.cast(row, ElementType::Float32), b.weight(f32({}, {2})));
    const ValueId y = b.neg(scaled);
    b.output(y);
    Trace trace = runGraph(b.graph(), {{id, i64({1})}}, {.record = Record::Everything});
    trace.judgements.push_back({y, {}, Verdict::Fault, {(*trace.graph)[y].producer}});
    for (const bool redacted : {false, true}) {
        writeRepro(trace, summariseComparison(trace), {.folder = out, .redaction = {.weights = redacted}});
        EXPECT_EQ(stored("input_0.pb").get(0) == 6, !redacted);
    }
}

TEST_F(ReproTest, KeepsAFusedRegionWhole) {
    const nlohmann::json repro = jsonOf(compare("fused"), 1)["repro"];
    EXPECT_EQ(repro["nodes"].size(), 2U);
    EXPECT_EQ(repro["still_fails"], true);
}

TEST_F(ReproTest, IsCheckedAgainWithSyntheticData) {
    jsonOf(compare("scale"), 1);
    const Tensor real = stored("input_0.pb");
    const nlohmann::json repro =
        jsonOf(compare("scale", {"--backend-option", "node=gate", "--redact", "all"}), 1)["repro"];
    EXPECT_EQ(repro["note"], "it still fails with synthetic data");
    EXPECT_NE(contentHash(stored("input_0.pb")), contentHash(real));
    expectSigmoid();
    for (const char* secret : {"gate", "small_model"})
        EXPECT_EQ(readFile(out + "/model.onnx").find(secret), std::string::npos);
    EXPECT_EQ(statusOf(repro["command"]), 1);
}

TEST_F(ReproTest, WritesNothingWithoutACulpritOrOverOtherFiles) {
    EXPECT_NE(runOpscope(compare("none")).out.find("No repro was written"), std::string::npos);
    EXPECT_FALSE(isFolder(out));
    jsonOf(compare("scale"), 1);
    writeFile(out + "/notes.txt", "mine");
    expectRefusal(compare("scale"), "other than an earlier repro");
    EXPECT_EQ(readFile(out + "/notes.txt"), "mine");
    expectRefusal(compare("scale", {"--redact", "weight"}), "no kind 'weight'");
}

TEST_F(ReproTest, SaysSoWhenTheFaultIsGone) {
    const Trace trace = compareBackend(small.graph, small.feeds, withFault("scale")).trace;
    const RunOptions mended = withFault("none");
    EXPECT_EQ(writeRepro(trace, summariseComparison(trace), {.folder = out, .backend = &mended}).check,
              ReproCheck::Passes);
}

TEST_F(ReproTest, KeepsTheWrongValuesOfADumpUnlessTheyAreRedacted) {
    const Trace trace = compareBackend(small.graph, small.feeds, withFault("scale")).trace;
    const Comparison comparison = summariseComparison(trace);
    EXPECT_EQ(writeRepro(trace, comparison, {.folder = out}).check, ReproCheck::StillFails);
    EXPECT_NEAR(readTensorFile(out + "/actual.npz").at(0).tensor.load().get(0), stored("output_0.pb").get(0) * 1.001,
                1e-6);
    EXPECT_EQ(writeRepro(trace, comparison, {.folder = out, .redaction = {.values = true}}).check,
              ReproCheck::NotChecked);
    EXPECT_THROW(readFile(out + "/actual.npz"), Error);
}

/// A Loop of three trips that doubles x: {1} becomes 2, 4 and 8. The trace says that the last trip gave 9.
Trace loopTrace(bool withOperands) {
    Graph graph;
    const auto number = [](double value) { return Tensor::filled(ElementType::Float32, {1}, value); };
    const ValueId x = graph.addInput(Graph::kMain, "x", typeOf(number(0)));
    const ValueId trips = graph.addWeight(Graph::kMain, "trips", Tensor::filled(ElementType::Int64, {}, 3));
    const ValueId two = graph.addWeight(Graph::kMain, "two", number(2));
    const ValueId y = graph.addValue(Graph::kMain, "y");
    const BlockId body = graph.addBlock("body");
    graph.addInput(body, "trip", Type::fixed(ElementType::Int64, {}));
    const ValueId going = graph.addInput(body, "going", Type::fixed(ElementType::Bool, {}));
    const ValueId carried = graph.addInput(body, "carried", typeOf(number(0)));
    const ValueId doubled = graph.addValue(body, "doubled");
    const NodeId mul = graph.addNode({.op = "Mul", .inputs = {carried, two}, .outputs = {doubled}, .block = body});
    graph[body].outputs = {going, doubled};
    const NodeId loop =
        graph.addNode({.op = "Loop", .inputs = {trips, {}, x}, .outputs = {y}, .attributes = {{"body", body}}});
    graph.main().outputs = {y};
    graph.seal();

    Trace trace{std::make_shared<const Graph>(std::move(graph))};
    const auto observe = [&](ValueId value, const Instance& instance, Producer producer, double element) {
        trace.values.push_back({value, instance, producer, ElementType::Float32, {1}, {}, number(element)});
    };
    observe(x, {}, Producer::Input, 1);
    for (int trip = 0; withOperands && trip < 3; ++trip)
        observe(carried, {{loop, trip}}, Producer::Reference, 1 << trip);
    observe(doubled, {{loop, 2}}, Producer::Backend, 9);
    observe(y, {}, Producer::Backend, 9);
    trace.judgements.push_back({doubled, {{loop, 2}}, Verdict::Fault, {mul}});
    return trace;
}

TEST_F(ReproTest, TakesANodeInABodyWithItsTripsOperandsOrElseTheWholeLoop) {
    for (const bool withOperands : {true, false}) {
        const Trace trace = loopTrace(withOperands);
        const Repro repro = writeRepro(trace, summariseComparison(trace), {.folder = out});
        EXPECT_EQ((*trace.graph)[repro.nodes.at(0)].op, withOperands ? "Mul" : "Loop");
        EXPECT_EQ(stored("input_0.pb").get(0), withOperands ? 4 : 1);
        EXPECT_EQ(stored("output_0.pb").get(0), 8);
        EXPECT_EQ(repro.check, ReproCheck::StillFails) << repro.note;
    }
}

}  // namespace
}  // namespace opscope::test
