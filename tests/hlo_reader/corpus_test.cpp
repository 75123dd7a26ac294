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

}  // namespace
}  // namespace opscope::test
