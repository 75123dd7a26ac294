#include <gtest/gtest.h>

#include <opscope/builder/graph_builder.h>
#include <opscope/report/drawing.h>

namespace opscope {
namespace {

TEST(GroupVerdict, IsOkOnlyIfEveryNodeWasJudged) {
    GraphBuilder b;
    b.output(b.relu(b.neg(b.input(ElementType::Float32, {2, 2}))));
    const std::shared_ptr<const Graph> graph = b.graph();
    const Hierarchy hierarchy(*graph, {}, nullptr);
    EXPECT_EQ(worstByGroup(hierarchy, {Verdict::Ok, Verdict::Ok}).front(), Verdict::Ok);
    EXPECT_EQ(worstByGroup(hierarchy, {Verdict::Ok, std::nullopt}).front(), std::nullopt);
    EXPECT_EQ(worstByGroup(hierarchy, {std::nullopt, Verdict::Fault}).front(), Verdict::Fault);
}

}  // namespace
}  // namespace opscope
