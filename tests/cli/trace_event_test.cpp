#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include <nlohmann/json.hpp>

#include <opscope/base/file.h>
#include <opscope/trace/trace_file.h>

#include "program.h"
#include "support/paths.h"
#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using Json = nlohmann::json;

std::vector<Json> eventsOf(const Json& file, const std::string& phase, const std::string& category = "") {
    std::vector<Json> found;
    for (const Json& event : file["traceEvents"]) {
        if (event["ph"] == phase && (category.empty() || event["cat"] == category)) found.push_back(event);
    }
    return found;
}

Strings namesOf(const std::vector<Json>& events) {
    Strings names;
    for (const Json& event : events) names.push_back(event["name"]);
    return names;
}

double startOf(const Json& event) {
    return event["ts"].get<double>();
}

double endOf(const Json& slice) {
    return startOf(slice) + slice["dur"].get<double>();
}

/// The name of the innermost node slice that holds an arrow's end, or nothing.
std::string nodeAround(const Json& file, const Json& point) {
    std::string name;
    for (const Json& slice : eventsOf(file, "X", "node")) {
        if (slice["tid"] == point["tid"] && startOf(slice) < startOf(point) && startOf(point) < endOf(slice))
            name = slice["name"];
    }
    return name;
}

void expectNested(const Json& file) {
    std::map<int, std::vector<double>> endsByThread;
    for (const Json& slice : eventsOf(file, "X")) {
        std::vector<double>& ends = endsByThread[slice["tid"]];
        while (!ends.empty() && ends.back() <= startOf(slice)) ends.pop_back();
        EXPECT_TRUE(ends.empty() || endOf(slice) <= ends.back()) << slice;
        EXPECT_GT(slice["dur"], 0) << slice;
        for (const char* key : {"ts", "dur"}) EXPECT_EQ(std::fmod(slice[key].get<double>() * 1000, 1), 0) << slice;
        ends.push_back(endOf(slice));
    }
}

void expectPaired(const Json& file, const std::string& first, const std::string& second) {
    std::map<int, Json> open;
    for (const Json& event : eventsOf(file, first)) EXPECT_TRUE(open.emplace(event["id"], event).second) << event;
    for (const Json& event : eventsOf(file, second)) {
        ASSERT_TRUE(open.contains(event["id"])) << event;
        EXPECT_EQ(open[event["id"]]["name"], event["name"]);
        EXPECT_LT(startOf(open[event["id"]]), startOf(event));
        open.erase(event["id"].get<int>());
    }
    EXPECT_TRUE(open.empty());
}

std::string threadName(const Json& file, int thread) {
    for (const Json& event : eventsOf(file, "M")) {
        if (event["name"] == "thread_name" && event["tid"] == thread) return event["args"]["name"];
    }
    return "";
}

class TraceEvents : public ::testing::Test {
protected:
    TraceEvents() { saveTrace({small.graph}, model); }

    /// Runs a command that writes the file, and checks what holds for every one.
    Json written(Strings words, int status = 0) const {
        words.insert(words.end(), {words[0] == "export" ? "-o" : "--trace", path});
        const Finished finished = runOpscope(words);
        EXPECT_EQ(finished.status, status) << finished.err;
        Json file = Json::parse(readFile(path));
        expectValid(file, "trace-event.json");
        expectNested(file);
        expectPaired(file, "s", "f");
        expectPaired(file, "b", "e");
        return file;
    }

    Json comparedWith(const std::string& fault) const {
        return written({"compare", model, "--backend", faultyPlugin(), "--backend-option", "fault=" + fault}, 1);
    }

    SmallModel small;
    TemporaryFolder folder;
    std::string model = folder.file("m.opscope");
    std::string path = folder.file("t.json");
};

TEST_F(TraceEvents, WithNoRunEachStepTakesOneSlot) {
    const Json file = written({"export", model});
    EXPECT_EQ(file["opscope"]["times_measured"], false);
    EXPECT_EQ(file["opscope"]["run"], nullptr);
    EXPECT_TRUE(contains(threadName(file, 1), "not measured"));
    const std::vector<Json> nodes = eventsOf(file, "X");
    ASSERT_EQ(namesOf(nodes), (Strings{"product", "sum", "gate", "rectify", "scores"}));
    for (std::size_t step = 0; step < nodes.size(); ++step) {
        EXPECT_EQ(nodes[step]["ts"], step);
        EXPECT_EQ(nodes[step]["dur"], 1);
        EXPECT_FALSE(nodes[step]["args"].contains("duration_ns"));
    }
    const Json x = eventsOf(file, "b").at(0);
    EXPECT_EQ(x["name"], "x");
    EXPECT_EQ(x["ts"], 0);
    EXPECT_EQ(eventsOf(file, "e").at(0)["ts"], 2);  // The second step reads it last.
}

TEST_F(TraceEvents, ARunHasShapesLinesArrowsAndMemory) {
    const Json file = written({"run", model, "--dim", "batch=3"});
    const Json gate = eventsOf(file, "X", "node").at(2)["args"];
    EXPECT_EQ(gate["outputs"], Json::array({"float32[3, 4]"}));
    EXPECT_TRUE(contains(gate["source"].get<std::string>(), "small_model.cpp:" + std::to_string(small.gateLine)));
    EXPECT_FALSE(gate.contains("verdict"));
    EXPECT_EQ(eventsOf(file, "X", "kernel").size(), 5U);

    Strings ends;
    for (const char* phase : {"s", "f"}) {
        for (const Json& point : eventsOf(file, phase)) ends.push_back(nodeAround(file, point));
    }
    EXPECT_EQ(ends, (Strings{"product", "sum", "gate", "rectify", "sum", "gate", "rectify", "scores"}));

    const std::vector<Json> counters = eventsOf(file, "C");
    EXPECT_EQ(counters.at(0)["args"]["live"], 2 * 3 * 4 * sizeof(float));  // x and the product.
    EXPECT_TRUE(std::any_of(counters.begin(), counters.end(),
                            [](const Json& counter) { return counter["args"].value("values", 0) > 0; }));
    EXPECT_EQ(eventsOf(file, "b").size(), 6U);
}

TEST_F(TraceEvents, AScriptCanGoFromAKernelToItsLine) {
    const Json all = written({"run", model})["opscope"];
    const Json& records = all["provenance"]["records"];
    const Json& kernel = records.at(all["run"]["kernels"].at(2)["record"].get<std::size_t>() - 1);
    EXPECT_EQ(kernel["layer"], "kernel");
    const Json& gate = all["graph"]["nodes"].at(2);
    EXPECT_EQ(kernel["parents"], Json::array({gate["record"]}));
    EXPECT_EQ(all["provenance"]["frames"].at(gate["user_frame"].get<std::size_t>())["line"], small.gateLine);
    EXPECT_EQ(records.size(), small.graph->provenance.recordCount() + 5);
}

TEST_F(TraceEvents, ATimedPassHasATrackOfItsOwn) {
    const Json file = written({"run", model, "--backend", "onednn", "--repeat", "3"});
    EXPECT_TRUE(contains(threadName(file, 1), "Observed"));
    EXPECT_TRUE(contains(threadName(file, 2), "Timed"));
    std::map<int, std::set<int>> passesByThread;
    for (const Json& slice : eventsOf(file, "X", "kernel")) {
        const Json& kernel = file["opscope"]["run"]["kernels"].at(slice["args"]["kernel"].get<std::size_t>());
        passesByThread[slice["tid"]].insert(kernel["pass"].get<int>());
    }
    EXPECT_EQ(passesByThread[1], std::set{0});
    ASSERT_EQ(passesByThread[2].size(), 1U);
    EXPECT_FALSE(passesByThread[2].contains(0));
}

TEST_F(TraceEvents, AFaultAndWhatInheritsItAreMarked) {
    const Json file = comparedWith("scale");
    Strings verdicts;
    for (const Json& node : eventsOf(file, "X", "node")) verdicts.push_back(node["args"].value("verdict", "none"));
    EXPECT_EQ(verdicts, (Strings{"none", "ok", "fault", "inherited", "none"}));
    const std::vector<Json> marks = eventsOf(file, "i");
    ASSERT_EQ(marks.size(), 1U);
    EXPECT_EQ(marks[0]["args"]["node"], 2);
    EXPECT_EQ(comparedWith("nan")["opscope"]["judgements"].at(1)["worst_actual"], "NaN");
}

TEST_F(TraceEvents, ACrashIsMarkedAtItsNode) {
    const Json file = comparedWith("crash");
    EXPECT_EQ(namesOf(eventsOf(file, "i", "outcome")), Strings{"crashed in gate"});
    EXPECT_EQ(file["opscope"]["run"]["outcome"], "crashed");
}

TEST_F(TraceEvents, SlicesOfAFewNanosecondsStayApart) {
    Trace trace{small.graph, RunInfo{.outcome = Outcome::Finished}};
    for (std::size_t node = 0; node < 5; ++node) {
        const auto start = static_cast<std::int64_t>(86'400'000'000'001 + 7 * node);
        trace.kernels.push_back({.name = "k",
                                 .nodes = {NodeId(node)},
                                 .startNs = start,
                                 .durationNs = 7,
                                 .steps = {{"pack", 0}, {"compute", 7}}});
    }
    saveTrace(trace, model);
    const Json file = written({"export", model});
    EXPECT_EQ(eventsOf(file, "X", "step").size(), 10U);
    EXPECT_EQ(eventsOf(file, "s").size(), 4U);
    EXPECT_EQ(eventsOf(file, "X", "node").at(4)["args"]["duration_ns"], 7);
}

TEST_F(TraceEvents, ALoopsBodyNestsInItsNode) {
    Graph graph;
    const Type real = Type::fixed(ElementType::Float32, Shape{2});
    const BlockId body = graph.addBlock("body");
    graph.addInput(body, "i", Type::fixed(ElementType::Int64, Shape{}));
    const ValueId again = graph.addInput(body, "again", Type::fixed(ElementType::Bool, Shape{}));
    const ValueId carried = graph.addInput(body, "carried", real);
    const ValueId negated = graph.addValue(body, "negated");
    const ValueId next = graph.addValue(body, "next");
    graph.addNode({.name = "negate", .op = "Neg", .inputs = {carried}, .outputs = {negated}, .block = body});
    graph.addNode({.name = "grow", .op = "Exp", .inputs = {negated}, .outputs = {next}, .block = body});
    graph[body].outputs = {again, next};
    const ValueId trips = graph.addWeight(Graph::kMain, "trips", Tensor::filled(ElementType::Int64, {}, 3));
    const ValueId x = graph.addInput(Graph::kMain, "x", real);
    const ValueId y = graph.addValue(Graph::kMain, "y");
    graph.addNode(
        {.name = "loop", .op = "Loop", .inputs = {trips, {}, x}, .outputs = {y}, .attributes = {{"body", body}}});
    graph.main().outputs = {y};
    graph.seal();
    saveTrace({std::make_shared<const Graph>(graph)}, model);

    const Json file = written({"run", model});
    const std::vector<Json> nodes = eventsOf(file, "X", "node");
    ASSERT_EQ(namesOf(nodes), (Strings{"loop", "negate", "grow", "negate", "grow", "negate", "grow"}));
    EXPECT_LE(endOf(nodes.back()), endOf(nodes.front()));
    EXPECT_EQ(nodes.back()["args"]["iteration"], 2);
    EXPECT_EQ(namesOf(eventsOf(file, "s")), Strings(3, "negated"));
    const Json& written = file["opscope"]["graph"];
    EXPECT_EQ(written["nodes"][2]["attributes"], Json::parse(R"([{"name": "body", "kind": "block", "value": 1}])"));
    EXPECT_EQ(written["nodes"][2]["inputs"][1], nullptr);
    EXPECT_EQ(written["values"][trips.index()]["weight"]["elements"], Json::array({3}));
}

TEST_F(TraceEvents, AnyNameOrNumberGivesValidJson) {
    const std::string name("a\"\\\n\0\x1b\xff}", 8);
    Graph graph = *small.graph;
    for (Node& node : graph.nodes) node.name = name;
    for (Value& value : graph.values) value.name = name;
    DebugRecord& record = graph.provenance.record(graph.nodes[2].debug);
    record.scope = graph.provenance.childScope(0, name);
    record.values = {{name, Floats{std::nan(""), -std::numeric_limits<double>::infinity()}}};
    saveTrace({std::make_shared<const Graph>(graph)}, model);

    const Json file = written({"export", model});
    const std::string replaced("a\"\\\n\0\x1b\xef\xbf\xbd}", 10);
    EXPECT_EQ(namesOf(eventsOf(file, "X", "scope")), Strings{replaced});
    EXPECT_EQ(file["opscope"]["graph"]["nodes"][0]["name"], replaced);
    EXPECT_EQ(file["opscope"]["provenance"]["records"][graph.nodes[2].debug - 1]["values"][0]["value"],
              Json::array({"NaN", "-Infinity"}));
}

TEST_F(TraceEvents, RedactionAndHashesLeaveTheirPartsOut) {
    const std::string run = folder.file("run.opscope");
    ASSERT_EQ(runOpscope({"run", model, "--trace", run}).status, 0);
    const std::string plain = written({"export", run}).dump();
    const std::string redacted = written({"export", run, "--redact", "all"}).dump();
    for (const char* secret : {"rectify", "small_model", "\"elements\":["}) {
        EXPECT_TRUE(contains(plain, secret));
        EXPECT_EQ(redacted.find(secret), std::string::npos) << secret;
    }
    EXPECT_EQ(written({"run", model, "--weights", "hashes"}).dump().find("\"elements\":["), std::string::npos);
}

}  // namespace
}  // namespace opscope::test
