#include <cstdlib>

#include <opscope/base/file.h>
#include <opscope/base/text.h>
#include <opscope/eval/inference.h>
#include <opscope/ir/describe.h>
#include <opscope/trace/trace_file.h>

#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

TEST(Example, RecordsACnnWhoseNodesLeadToItsSource) {
    const TemporaryFolder folder;
    const std::string path = folder.file("cnn.opscope");
    ASSERT_EQ(std::system((shellWord(buildPath("bin/opscope-example-cnn")) + " " + shellWord(path)).c_str()), 0);
    const Graph graph = *readTrace(path).graph;
    const GraphTypes types = inferTypes(graph);
    EXPECT_TRUE(types.errors.empty());
    EXPECT_TRUE(types.unknownOps.empty());
    EXPECT_EQ(toString(types[graph.main().outputs.at(0)]), "float32[1, 10]");

    const SourceLocation location = sourceOf(graph, findNode(graph, "block2/shortcut"));
    EXPECT_EQ(location.file, "resources/examples/record_cnn.cpp");
    EXPECT_EQ(location.function, "residualBlock");
    const SourceExcerpt excerpt =
        readSource(location, graph.provenance, {.modelFolder = folder.path()}).value().excerpt;
    EXPECT_TRUE(contains(excerpt.lines.at(location.line - excerpt.firstLine), "\"shortcut\""));
}

}  // namespace
}  // namespace opscope::test
