#include <fstream>
#include <set>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <opscope/analysis/diff/diff.h>
#include <opscope/load/model.h>

#include "support/paths.h"

namespace opscope::test {
namespace {

using Names = std::set<std::string>;
using NamePairs = std::set<std::pair<std::string, std::string>>;

Names namesOf(const Graph& graph, const std::vector<NodeId>& nodes) {
    Names names;
    for (const NodeId node : nodes) names.insert(graph[node].name);
    return names;
}

class DiffCorpus : public ::testing::TestWithParam<std::pair<std::string, std::string>> {};

TEST_P(DiffCorpus, GivesItsTruthBothWaysAndAsOneRewrite) {
    SKIP_WITHOUT_CORPUS();
    const auto& [name, summary] = GetParam();
    const std::string folder = corpusPath("diff/" + name);
    const nlohmann::json truth = nlohmann::json::parse(std::ifstream(folder + "/truth.json"));
    const auto a = openModel(folder + "/a.onnx").graph;
    const auto b = openModel(folder + "/b.onnx").graph;

    const GraphDiff diff = diffGraphs(*a, *b);
    EXPECT_EQ(namesOf(*a, diff.removed), truth["removed"].get<Names>());
    EXPECT_EQ(namesOf(*b, diff.added), truth["added"].get<Names>());
    NamePairs changed;
    for (const ChangedNode& node : diff.changed) changed.emplace((*a)[node.a].name, (*b)[node.b].name);
    EXPECT_EQ(changed, truth["changed"].get<NamePairs>());
    EXPECT_TRUE(diff.interface.empty());
    EXPECT_TRUE(diff.unchecked.empty());

    ASSERT_EQ(diff.rewrites.size(), summary.empty() ? 0U : 1U);
    for (const Rewrite& rewrite : diff.rewrites) EXPECT_TRUE(rewrite.summary.starts_with(summary)) << rewrite.summary;

    const GraphDiff back = diffGraphs(*b, *a);
    EXPECT_EQ(back.added, diff.removed);
    EXPECT_EQ(back.removed, diff.added);
    NamePairs changedBack;
    for (const ChangedNode& node : back.changed) changedBack.emplace((*a)[node.b].name, (*b)[node.a].name);
    EXPECT_EQ(changedBack, changed);
}

INSTANTIATE_TEST_SUITE_P(Pairs, DiffCorpus,
                         ::testing::Values(std::pair("renamed-reordered", ""),
                                           std::pair("attribute-changed", "LeakyRelu: alpha changed"),
                                           std::pair("weight-perturbed", "Conv: weights changed"),
                                           std::pair("node-inserted", "Tanh added"),
                                           std::pair("block-removed", "block of "),
                                           std::pair("sub-operands-swapped", "Sub: operand order changed"),
                                           std::pair("conv-bn-folded", "Conv + BatchNormalization became Conv")));

}  // namespace
}  // namespace opscope::test
