#include <gtest/gtest.h>

#include <opscope/analysis/search.h>
#include <opscope/base/progress.h>
#include <opscope/eval/inference.h>
#include <opscope/ir/describe.h>

#include "support/tensors.h"

namespace opscope {
namespace {

class Search : public ::testing::Test {
protected:
    Search() {
        Provenance& provenance = graph.provenance;
        const ScopeId block = provenance.childScope(provenance.childScope(0, "layer1"), "0", "Bottleneck");
        const StackId call = provenance.pushFrame(0, {"forward", "my src/resnet.py", 40});
        const auto at = [&](const char* file, std::uint32_t line, ScopeId scope) {
            return provenance.add({.scope = scope, .stack = provenance.pushFrame(call, {"block", file, line})});
        };
        ValueId x = graph.addInput(Graph::kMain, "image", Type::tensor(ElementType::Float32, {1, 8, 56, 56}));
        graph.addInput(Graph::kMain, "ids", Type::tensor(ElementType::Int64, {Dim::symbol("batch"), 64}));
        const ValueId w = graph.addWeight(Graph::kMain, "conv.w", test::iota({64, 1, 1, 1}));
        const auto add = [&](Node node, const char* output) {
            node.inputs.insert(node.inputs.begin(), x);
            x = graph.addValue(Graph::kMain, output);
            node.outputs = {x};
            graph.addNode(std::move(node));
        };
        add({.name = "prerelu", .op = "Neg"}, "a");
        add({.name = "first",
             .op = "Conv",
             .inputs = {w},
             .attributes = {{"group", 8}, {"strides", Ints{2, 2}}},
             .debug = at("my src/resnet.py", 22, block)},
            "b");
        add({.name = "act", .op = "Relu", .debug = at("my src/resnet.py", 220, block)}, "c");
        add({.name = "relu", .op = "Elu", .attributes = {{"alpha", double{0.1F}}}, .debug = at("net.py", 22, 0)},
            "logits");
        graph.main().outputs = {x};
        graph.seal();
        types = inferTypes(graph);
    }

    std::string find(std::string_view query) const {
        std::string names;
        for (const SearchMatch& match : searchGraph(graph, types, query)) {
            names +=
                (names.empty() ? "" : " ") + (match.node ? labelOf(graph, match.node) : labelOf(graph, match.value));
        }
        return names;
    }

    Graph graph;
    GraphTypes types;
};

TEST_F(Search, RanksAWholeNameThenTheOpThenPartOfAName) {
    EXPECT_EQ(find("RELU"), "relu act prerelu");
    EXPECT_EQ(find("conv"), "first conv.w");
    EXPECT_EQ(find("logits"), "relu");
    EXPECT_EQ(find("#2"), "act");
}

TEST_F(Search, FindsScopesByPathOrClass) {
    for (const char* query : {"layer1.0", "layer1/0", "bottleneck"}) EXPECT_EQ(find(query), "first act") << query;
}

TEST_F(Search, FindsShapesByWholeSizes) {
    for (const char* query : {"1x8x56x56", "1×8×56×56", "[1, 8, 56, 56]", "56x56", "[1, 8", "float32[1,8,56,56]"}) {
        EXPECT_EQ(find(query), "prerelu image") << query;
    }
    for (const char* query : {"6x56", "[1, 8]", "int64[1,8,56,56]", "[]"}) EXPECT_EQ(find(query), "") << query;
    for (const char* query : {"[batch, 64]", "batchx64", "int64"}) EXPECT_EQ(find(query), "ids") << query;
}

TEST_F(Search, FindsAttributesByValue) {
    for (const char* query : {"group=8", "group = 8", "group=", "strides=2", "strides=2x2", "strides = [2, 2]"}) {
        EXPECT_EQ(find(query), "first") << query;
    }
    EXPECT_EQ(find("group=80"), "");
    EXPECT_EQ(find("alpha=1e-1"), "relu");
}

TEST_F(Search, FindsAnyFrameOfTheStack) {
    EXPECT_EQ(find("resnet.py:22"), "first");
    EXPECT_EQ(find("net.py:22"), "relu");
    EXPECT_EQ(find("resnet.py:40"), "first act relu");
    EXPECT_EQ(find(queryForLine("my src/resnet.py", 220)), "act");
    EXPECT_EQ(find(queryForLine("resnet.py", 220)), "");
    EXPECT_EQ(linesWithNodes(graph, "my src/resnet.py"), (std::vector<std::uint32_t>{22, 40, 220}));
}

TEST_F(Search, TermsNarrowAndEachIsExplained) {
    const char* query = "layer1 conv group=8 28x28 resnet.py:40";
    EXPECT_EQ(find(query), "first");
    EXPECT_EQ(explainMatch(graph, types, query, {.node = NodeId(1)}),
              "scope layer1/0 · op Conv · group = 8 · float32[1, 64, 28, 28] · called from resnet.py:40");
    EXPECT_EQ(find("layer1 neg"), "");
}

TEST_F(Search, StrayPunctuationFindsNothing) {
    for (const char* query : {"", "  ", "\"", "\"\\", "=", ":", "#", "]", "#99999999999"}) {
        EXPECT_EQ(find(query), "") << query;
    }
}

TEST_F(Search, CanBeCancelled) {
    Progress progress;
    progress.cancel();
    EXPECT_THROW(searchGraph(graph, types, "relu", &progress), Error);
}

}  // namespace
}  // namespace opscope
