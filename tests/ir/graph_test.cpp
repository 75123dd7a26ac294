#include <sys/stat.h>
#include <unistd.h>

#include <opscope/base/file.h>
#include <opscope/ir/describe.h>
#include <opscope/ir/source_finder.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

constexpr BlockId kMain = Graph::kMain;

NodeId link(Graph& graph, const std::string& name, ValueId from, ValueId to) {
    return graph.addNode({.name = name, .op = "Relu", .inputs = {from}, .outputs = {to}, .block = graph[to].block});
}

TEST(Seal, SortsALongChainStoredBackwards) {
    constexpr std::size_t kLength = 100'000;
    Graph graph;
    graph.addInput(kMain, "x", {});
    for (std::size_t i = 0; i < kLength; ++i) graph.addValue(kMain, {});
    for (std::size_t i = kLength; i > 0; --i) link(graph, {}, ValueId(i - 1), ValueId(i));
    graph.seal();
    EXPECT_EQ(graph.main().nodes.front(), NodeId(kLength - 1));
    EXPECT_EQ(graph.main().nodes.back(), NodeId(0));
}

TEST(Seal, ANodeCapturesWhatItsSubgraphReads) {
    Graph graph;
    const ValueId x = graph.addInput(kMain, "x", {});
    const ValueId late = graph.addValue(kMain, "late");
    const BlockId body = graph.addBlock();
    graph[body].outputs = {graph.addValue(body, "inner")};
    link(graph, "inner", late, graph[body].outputs[0]);
    const NodeId owner = graph.addNode({.op = "If", .attributes = {{"then_branch", body}}});
    const NodeId producer = link(graph, "producer", x, late);
    graph.seal();
    EXPECT_EQ(graph[owner].captures, std::vector{late});
    EXPECT_EQ(graph.main().nodes, (std::vector{producer, owner}));
}

TEST(Seal, RefusesCyclesDanglingOperandsAndRecursion) {
    Graph cycle;
    const ValueId a = cycle.addValue(kMain, "a");
    const ValueId b = cycle.addValue(kMain, "b");
    link(cycle, "first", a, b);
    EXPECT_TRUE(contains(errorOf([&] { cycle.seal(); }).cause, "operand 'a' is not"));
    link(cycle, "second", b, a);
    EXPECT_TRUE(contains(errorOf([&] { cycle.seal(); }).cause, "cycle"));

    Graph recursive;
    recursive.functions.push_back({.name = "F", .body = recursive.addBlock()});
    recursive.addNode({.op = "F", .block = recursive.functions[0].body});
    EXPECT_EQ(errorOf([&] { recursive.seal(); }).cause, "'F' is recursive");
}

TEST(FindNode, TakesNamesAndIdsAndSuggests) {
    Graph graph;
    for (const char* name : {"conv1", "twin", "twin"}) graph.addNode({.name = name, .op = "Relu"});
    EXPECT_EQ(findNode(graph, "conv1"), NodeId(0));
    EXPECT_EQ(findNode(graph, "#2"), NodeId(2));
    EXPECT_TRUE(contains(errorOf([&] { findNode(graph, "twin"); }).remedy, "#1, #2"));
    EXPECT_EQ(errorOf([&] { findNode(graph, "conv_1"); }).remedy, "did you mean 'conv1'?");
    EXPECT_TRUE(contains(errorOf([&] { findNode(graph, "#3"); }).cause, "3 nodes"));
}

TEST(Provenance, TheUsersInnermostFrameBeatsLibraryFrames) {
    Provenance provenance;
    StackId stack = provenance.pushFrame(0, {"main", "train.py", 9});
    stack = provenance.pushFrame(stack, {"forward", "net.py", 22});
    stack = provenance.pushFrame(stack, {"forward", "site-packages/torch/nn/modules/conv.py", 553});
    const DebugId exported =
        provenance.add({.scope = provenance.childScope(provenance.childScope(0, "a"), "b"), .stack = stack});
    const DebugId imported = provenance.add({.parents = {exported}});
    const Provenance copy = provenance;
    provenance = {};
    EXPECT_EQ(toString(copy.location(copy.origin(imported).userFrame)), "net.py:22 in forward");
    EXPECT_EQ(copy.scopePath(copy.origin(imported).scope), "a/b");
    EXPECT_EQ(copy.chain(imported), (std::vector{imported, exported}));
}

std::string blamedAmong(std::initializer_list<const char*> outermostFirst) {
    Provenance provenance;
    StackId stack = 0;
    for (const char* file : outermostFirst) stack = provenance.pushFrame(stack, {"forward", file, 1});
    return provenance.location(provenance.origin(provenance.add({.stack = stack})).userFrame).file;
}

TEST(Provenance, APackageOfModelsIsBlamedRatherThanTheLineThatCallsIt) {
    const char* llama = "/env/lib/python3.12/site-packages/transformers/models/llama/modeling_llama.py";
    EXPECT_EQ(blamedAmong({"export.py", llama, "/env/lib/python3.12/site-packages/torch/nn/modules/linear.py"}), llama);
    const char* resnet = R"(C:\env\Lib\site-packages\torchvision\models\resnet.py)";
    EXPECT_EQ(blamedAmong({"export.py", resnet, R"(C:\env\Lib\site-packages\torch\nn\modules\conv.py)"}), resnet);
}

TEST(Provenance, AFrameworkIsBlamedOnlyWhenThereIsNothingElse) {
    const char* dense = "/usr/lib/python3/dist-packages/flax/linen/linear.py";
    EXPECT_EQ(blamedAmong({"net.py", "/usr/lib/python3.11/contextlib.py", "<string>", dense}), "net.py");
    EXPECT_EQ(blamedAmong({"<string>", dense}), dense);
    EXPECT_EQ(blamedAmong({"main.py", "/home/me/torch/net.py"}), "/home/me/torch/net.py");
}

class Sources : public ::testing::Test {
protected:
    void SetUp() override {
        for (const char* name : {"src", "models", "models/a"}) mkdir(folder.file(name).c_str(), 0700);
        writeFile(folder.file("src/net.py"), "\xEF\xBB\xBFimport torch\r\ny = conv(x)\r\n");
    }
    TemporaryFolder folder;
};

TEST_F(Sources, ResolveFromTheModelUpwardsOrUnderARoot) {
    EXPECT_TRUE((SourceFinder{folder.file("models/a")}.resolve("src/net.py")));
    EXPECT_FALSE(SourceFinder{}.resolve("/home/someone/project/src/net.py"));
    EXPECT_TRUE((SourceFinder{{}, {folder.path()}}.resolve("/home/someone/project/src/net.py")));
    EXPECT_TRUE((SourceFinder{{}, {folder.path()}}.resolve("C:\\project\\src\\net.py")));
}

TEST_F(Sources, OtherFilesAreNeverRead) {
    writeFile(folder.file("secret.txt"), "secret");
    ASSERT_EQ(symlink(folder.file("secret.txt").c_str(), folder.file("link.py").c_str()), 0);
    EXPECT_FALSE(SourceFinder{folder.path()}.resolve("secret.txt"));
    EXPECT_FALSE(SourceFinder{folder.path()}.resolve("link.py"));
}

TEST_F(Sources, AnEditedFileGivesWayToTheRecordedLine) {
    const SourceFinder finder{folder.path()};
    EXPECT_EQ(readSource({"f", "src/net.py", 2, "y = conv(x)"}, {}, finder)->excerpt.lines,
              (Strings{"import torch", "y = conv(x)"}));
    EXPECT_EQ(readSource({"f", "src/net.py", 2, "y = pool(x)"}, {}, finder)->excerpt.lines, Strings{"y = pool(x)"});
}

}  // namespace
}  // namespace opscope::test
