#include <cstring>
#include <map>

#include <gtest/gtest.h>

#include <opscope/base/file.h>
#include <opscope/load/model.h>
#include <opscope/runtime/run.h>
#include <opscope/trace/trace_file.h>

#include "program.h"

namespace opscope::test {
namespace {

/// Two float32 elements whose bytes are these eight letters.
Tensor spelling(const char* letters) {
    Tensor tensor(ElementType::Float32, {2});
    std::memcpy(tensor.mutableBytes().data(), letters, 8);
    return tensor;
}

double asDouble(const char* letters) {
    double number = 0;
    std::memcpy(&number, letters, 8);
    return number;
}

ValueId addNode(Graph& graph, BlockId block, Node node, const std::string& result) {
    node.block = block;
    node.outputs = {graph.addValue(block, result)};
    return graph[graph.addNode(std::move(node))].outputs[0];
}

/// Reshape(function(If(...)) / Sqrt(weight) + x), with a marker in every place that holds text or elements.
Graph markedGraph() {
    Graph graph;
    graph.info = {.format = "builder",
                  .producer = "N_producer",
                  .opsets = {{"", kLatestOpset}, {"N_domain", 1}},
                  .annotations = {"S_doc", {{"N_key", "N_metadata"}}, "\xa2\x06\x09N_unknown"}};
    graph.main().name = "N_graph";
    Provenance& provenance = graph.provenance;
    provenance.intern("N_unreferenced");
    provenance.excerpts().push_back({"/P_folder/P_file.py", 1, {"S_excerpt"}});
    const DebugId debug =
        provenance.add({.name = provenance.intern("N_record"),
                        .scope = provenance.childScope(0, "N_scope", "N_class"),
                        .stack = provenance.pushFrame(0, {"S_caller", "/P_folder/P_file.py", 1, "S_line"}),
                        .attributes = {{"argument", "S_argument"}},
                        .values = {{"fx_node", "S_fx"}}});
    const BlockId main = Graph::kMain;
    const ValueId x =
        graph.addInput(main, "N_input", Type::tensor(ElementType::Float32, {Dim::symbol("N_dim") * 2, 2}));
    const ValueId weight = graph.addWeight(main, "N_weight", spelling("W_weight"));
    const ValueId shape = graph.addWeight(main, "shape", Tensor::fromInts(ElementType::Int64, {2}, Ints{1, -1}));
    const ValueId condition = graph.addWeight(main, "condition", Tensor::filled(ElementType::Bool, {}, 1));

    const BlockId yes = graph.addBlock("N_branch");
    const BlockId no = graph.addBlock();
    const BlockId body = graph.addBlock();
    graph[yes].outputs = {
        addNode(graph, yes, {.op = "Constant", .attributes = {{"value", spelling("W_branch")}}}, "a")};
    graph[no].outputs = {addNode(
        graph, no, {.op = "Constant", .attributes = {{"value_floats", spelling("W_floats").toDoubles()}}}, "b")};
    const ValueId given = graph.addInput(body, "N_formal", {});
    const ValueId inner =
        addNode(graph, body, {.op = "Constant", .attributes = {{"value", Attribute::reference("N_parameter")}}}, "c");
    graph[body].outputs = {addNode(graph, body, {.op = "Max", .inputs = {given, inner}}, "d")};
    graph.functions.push_back(
        {"N_domain", "N_function", "", body, {{"N_parameter", spelling("W_preset")}}, {{"", kLatestOpset}}});

    const ValueId chosen =
        addNode(graph, main,
                {.op = "If", .inputs = {condition}, .attributes = {{"then_branch", yes}, {"else_branch", no}}}, "e");
    const ValueId called =
        addNode(graph, main, {.domain = "N_domain", .op = "N_function", .version = 1, .inputs = {chosen}}, "f");
    const ValueId root = addNode(graph, main, {.op = "Sqrt", .inputs = {weight}}, "g");
    const ValueId ratio = addNode(graph, main, {.op = "Div", .inputs = {called, root}}, "h");
    const ValueId sum =
        addNode(graph, main, {.name = "N_node", .op = "Add", .inputs = {ratio, x}, .debug = debug}, "N_value");
    graph.main().outputs = {addNode(graph, main, {.op = "Reshape", .inputs = {sum, shape}}, "y")};
    graph.seal();
    return graph;
}

Trace markedTrace() {
    Trace trace{std::make_shared<const Graph>(markedGraph())};
    const ValueId sum = trace.graph->nodes.back().inputs[0];
    trace.run = RunInfo{.backend = "/P_plugin.so",
                        .options = {{"cache", "/P_option"}, {"node", "N_option"}},
                        .outcome = Outcome::Crashed,
                        .failure = {"N_cause /P_error", "S_place"}};
    const auto observe = [&](ValueId value, const char* letters) -> ObservedValue& {
        return trace.values.emplace_back(
            ObservedValue{.value = value, .type = ElementType::Float32, .shape = {2}, .data = spelling(letters)});
    };
    observe(sum, "V_values").statistics.mean = asDouble("V_a_mean");
    observe(trace.graph->nodes[0].outputs[0], "W_folded");
    trace.kernels.push_back({.name = "N_kernel", .backend = "/P_plugin.so", .steps = {{"N_step"}}});
    trace.judgements.push_back({.value = sum,
                                .verdict = Verdict::Fault,
                                .region = {(*trace.graph)[sum].producer},
                                .worstActual = asDouble("V_actual"),
                                .worstExpected = asDouble("V_wanted"),
                                .note = "N_note"});
    return trace;
}

std::map<std::string, Strings> markers() {
    return {{"weights", {"W_weight", "W_branch", "W_preset", "W_folded"}},
            {"values", {"V_values", "V_a_mean", "V_actual", "V_wanted"}},
            {"source", {"S_doc", "S_excerpt", "S_caller", "S_line", "S_argument", "S_fx", "S_place"}},
            {"paths", {"P_folder", "P_file", "P_plugin", "P_option", "P_error"}},
            {"names", {"N_producer",     "N_domain", "N_key",    "N_metadata",  "N_unknown",  "N_graph",
                       "N_unreferenced", "N_record", "N_scope",  "N_class",     "N_input",    "N_dim",
                       "N_weight",       "N_branch", "N_formal", "N_parameter", "N_function", "N_node",
                       "N_value",        "N_option", "N_cause",  "N_kernel",    "N_step",     "N_note"}}};
}

class Redact : public ::testing::Test {
protected:
    Redact() { saveTrace(markedTrace(), model); }

    std::string exported(const std::string& name, const std::string& kinds) const {
        const Finished run = runOpscope({"export", model, "-o", folder.file(name), "--redact", kinds});
        EXPECT_EQ(run.status, 0) << run.err;
        EXPECT_NE(run.out.find("What remains"), std::string::npos);
        return readFile(folder.file(name));
    }

    TemporaryFolder folder;
    std::string model = folder.file("P_file.opscope");
};

TEST_F(Redact, EachKindRemovesItsMarkersAndTheTraceStillOpens) {
    const std::string original = readFile(model);
    for (const auto& [kind, words] : markers()) {
        const std::string bytes = exported("out.opscope", kind);
        for (const std::string& word : words) {
            EXPECT_NE(original.find(word), std::string::npos) << word;
            EXPECT_EQ(bytes.find(word), std::string::npos) << word;
        }
        EXPECT_EQ(bytes.find("N_node") == std::string::npos, kind == "names");
        EXPECT_EQ(bytes.find("W_weight") == std::string::npos, kind == "weights");
        EXPECT_EQ(bytes.find("V_values") == std::string::npos, kind == "values");
        EXPECT_EQ(runOpscope({"info", folder.file("out.opscope")}).status, 0);
    }
}

TEST_F(Redact, NoFormHoldsAMarker) {
    for (const char* name : {"out.opscope", "out.onnx", "out.svg", "out.dot"}) {
        const std::string bytes = exported(name, "all");
        EXPECT_EQ(bytes.find("W_floats"), std::string::npos);
        for (const auto& [kind, words] : markers()) {
            for (const std::string& word : words)
                EXPECT_EQ(bytes.find(word), std::string::npos) << word << " in " << name;
        }
    }
    EXPECT_EQ(exported("out.npz", "names").find("N_value"), std::string::npos);
    expectRefusal({"export", model, "-o", folder.file("out.npz"), "--redact", "values"}, "would hold only values");
    expectRefusal({"export", model, "-o", model, "--redact", "all"}, "would destroy");
}

TEST_F(Redact, SyntheticWeightsKeepTheModelRunnable) {
    EXPECT_EQ(exported("out.onnx", "all"), exported("again.onnx", "all"));
    const auto graph = openModel(folder.file("out.onnx")).graph;
    const Tensor y = evaluateGraph(*graph, {{graph->main().inputs[0], Tensor(ElementType::Float32, {2, 2})}})[0].tensor;
    EXPECT_EQ(y.shape(), (Shape{1, 4}));
    for (const double element : y.toDoubles()) EXPECT_GT(element, 0);  // And so no root of a negative weight.
}

}  // namespace
}  // namespace opscope::test
