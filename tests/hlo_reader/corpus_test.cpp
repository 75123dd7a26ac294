#include <gtest/gtest.h>

#include <opscope/ir/describe.h>
#include <opscope/load/model.h>

#include "support/paths.h"

namespace opscope::test {
namespace {

TEST(HloCorpus, EveryOpLeadsToThePythonThatMadeIt) {
    SKIP_WITHOUT_CORPUS();
    for (const std::string name : {"cnn", "transformer", "indexing"}) {
        const Model model = openModel(corpusPath("models/jax-" + name + "/model.mlir"));
        const Graph& graph = *model.graph;
        EXPECT_TRUE(model.warnings.empty());
        EXPECT_EQ(graph[graph.main().outputs.front()].name, "result0");
        for (const Block& block : graph.blocks) {
            for (const NodeId node : block.nodes) {
                EXPECT_EQ(sourceOf(graph, node).file, "src/jax_" + name + ".py") << graph[node].name;
            }
        }
    }
}

TEST(HloCorpus, ScopesAndLinesAreThoseOfTheSource) {
    SKIP_WITHOUT_CORPUS();
    const Model cnn = openModel(corpusPath("models/jax-cnn/model.mlir"));
    const auto lineOf = [&](std::string_view name) { return sourceOf(*cnn.graph, findNode(*cnn.graph, name)).line; };
    EXPECT_EQ(lineOf("stem/_pad/pad"), 30U);
    EXPECT_EQ(lineOf("stem/convolution"), 15U);
    EXPECT_EQ(lineOf("stem/relu/maximum"), 32U);
    EXPECT_EQ(lineOf("stem/reduce_window"), 21U);
    EXPECT_EQ(lineOf("grouped/leaky_relu/_where/select"), 36U);

    const Model indexing = openModel(corpusPath("models/jax-indexing/model.mlir"));
    const Graph& graph = *indexing.graph;
    EXPECT_EQ(graph.provenance.scopePath(originOf(graph, findNode(graph, "rank/argmax/reduce")).scope), "rank");
}

}  // namespace
}  // namespace opscope::test
