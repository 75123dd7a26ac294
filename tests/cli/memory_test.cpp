#include <nlohmann/json.hpp>

#include <opscope/base/file.h>
#include <opscope/trace/trace_file.h>

#include "program.h"
#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using Json = nlohmann::json;

class MemoryCommand : public ::testing::Test {
protected:
    void SetUp() override { saveTrace({small.graph}, model); }

    static ValueId apply(Graph& graph, const char* op, const std::vector<ValueId>& operands) {
        const ValueId result = graph.addValue(Graph::kMain, op);
        graph.addNode({.op = op, .inputs = operands, .outputs = {result}});
        return result;
    }

    void save(Graph graph, ValueId output) const {
        graph.blocks[0].outputs = {output};
        graph.seal();
        saveTrace({std::make_shared<Graph>(std::move(graph))}, model);
    }

    SmallModel small;
    TemporaryFolder folder;
    std::string model = folder.file("model.opscope");
};

// Each tensor is float32[16, 4], or 256 bytes. The Add holds x, the product and the sum.
TEST_F(MemoryCommand, FindsThePeakAndCountsWeightsApart) {
    const Json report = jsonOf({"memory", model, "--dim", "batch=16", "--no-aliasing"});
    EXPECT_EQ(report["live_bytes"], Json({512, 768, 512, 512, 512}));
    EXPECT_EQ(report["peak_live_bytes"], 768);
    EXPECT_EQ(report["arena_bytes"], 768);
    EXPECT_EQ(report["weight_bytes"], 64);
    EXPECT_EQ(report["peak"]["node"]["name"], "sum");
    EXPECT_EQ(report["tensors"][3]["node"]["source"]["line"], small.gateLine);
    EXPECT_EQ(jsonOf({"memory", model, "--input-shapes", "x:[16,4]"})["peak_live_bytes"], 512);
    const Finished text = runOpscope({"memory", model, "--all"});
    EXPECT_TRUE(contains(text.err, "chose batch=2"));
    EXPECT_TRUE(contains(text.out, "small_model.cpp:" + std::to_string(small.gateLine)));
}

TEST_F(MemoryCommand, ABudgetJudgesTheArena) {
    const auto judged = [&](const char* budget, int status) {
        return jsonOf({"memory", model, "--dim", "batch=16", "--no-aliasing", "--budget", budget}, status)["budget"];
    };
    EXPECT_EQ(judged("0.75KiB", 0)["verdict"], "met");
    EXPECT_EQ(judged("0.75KB", 1)["excess_bytes"], 18);
    EXPECT_EQ(judged("767", 1)["excess_bytes"], 1);
    EXPECT_EQ(judged("64 MiB", 0)["bytes"], 64 << 20);
    for (const char* bad : {"", "MiB", "1.2.3MB", "64M", "nan", "99999999999GiB"})
        expectRefusal({"memory", model, "--budget", bad}, "--budget");
    expectRefusal({"memory", model, "--alignment", "48"}, "power of two");
}

TEST_F(MemoryCommand, ASizeThatDependsOnDataNeedsATrace) {
    Graph graph;
    const ValueId found =
        apply(graph, "NonZero", {graph.addInput(Graph::kMain, "x", Type::tensor(ElementType::Float32, {8}))});
    save(graph, found);
    const Finished unknown = runOpscope({"memory", model, "--budget", "1MB"});
    EXPECT_EQ(unknown.status, 2);
    EXPECT_TRUE(contains(unknown.out, "at least 32 B"));
    EXPECT_TRUE(contains(unknown.err, "'NonZero'"));
    EXPECT_TRUE(jsonOf({"memory", model, "--budget", "8"}, 1)["tensors"][1]["bytes"].is_null());

    const std::string trace = folder.file("run.opscope");
    ASSERT_EQ(runOpscope({"run", model, "--val-range", "[1,2]", "--trace", trace}).status, 0);
    const Json report = jsonOf({"memory", trace, "--budget", "1MB"});
    EXPECT_EQ(report["tensors"][1]["bytes"], 64);
    EXPECT_EQ(report["measured"]["value_bytes"], 96);
}

TEST_F(MemoryCommand, SizesUnknownOpsAsDeclaredAndFoldsLargeConstants) {
    Graph graph;
    const Type declared = Type::tensor(ElementType::Float32, {Dim::symbol("n")});
    const ValueId mystery = apply(graph, "Mystery", {graph.addInput(Graph::kMain, "x", declared)});
    graph.values[mystery.index()].declared = declared;
    const ValueId hundred =
        apply(graph, "ReduceSum", {graph.addWeight(Graph::kMain, "ones", i64(std::vector<std::int64_t>(100, 1)))});
    const ValueId tiled = apply(graph, "Tile", {mystery, hundred});
    save(graph, tiled);
    EXPECT_EQ(jsonOf({"memory", model, "--dim", "n=3"})["tensors"].back()["bytes"], 3 * 100 * 4);
}

}  // namespace
}  // namespace opscope::test
