#include <gtest/gtest.h>

#include <opscope/report/damage_tables.h>

namespace opscope {
namespace {

TEST(DamageMarkdown, SetsNamesAsCode) {
    Graph graph;
    const ValueId output = graph.addValue(Graph::kMain, "@someone|#1");
    DamageReport damage;
    damage.outputs.push_back({.a = output, .b = output});
    const std::string text = damageMarkdown(graph, graph, damage);
    EXPECT_NE(text.find("\n| `@someone\\|#1` | 0% |"), std::string::npos) << text;
}

}  // namespace
}  // namespace opscope
