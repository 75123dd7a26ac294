#include <thread>

#include <opscope/ir/call_stack.h>
#include <opscope/ir/debug_info.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

SourceLocation captured(const DebugContext& context = {}) {
    return context.location();
}

TEST(DebugContext, CapturesTheCallersLineHoweverItIsMade) {
    Provenance provenance;
    const DebugInfo parent(provenance, "parent", "user");
    const std::string name = "name";
    const std::uint32_t first = __LINE__ + 1;
    std::vector<SourceLocation> locations{captured()};
    locations.push_back(captured({}));
    locations.push_back(captured("name"));
    locations.push_back(captured(name));
    locations.push_back(captured(name + "1"));
    locations.push_back(captured(std::string_view(name)));
    locations.push_back(captured(parent));
    locations.push_back(captured({parent, "name"}));
    locations.push_back(captured(DebugNameAndId(parent)));
    locations.push_back(captured({DebugNameAndId(parent), "name"}));
    for (std::uint32_t i = 0; i < locations.size(); ++i) {
        EXPECT_EQ(locations[i], (SourceLocation{"TestBody", __FILE__, first + i})) << toString(locations[i]);
    }
}

TEST(DebugContext, PassedOnKeepsTheLineAndExtendsTheName) {
    const DebugContext outer("block", {"forward", "net.py", 12});
    const DebugContext inner(outer, "conv");
    EXPECT_EQ(inner.pathName(), "block/conv");
    EXPECT_EQ(toString(inner.location()), "net.py:12 in forward");
}

TEST(DebugInfo, IsQueryableWhileAliveAndKeepsTypes) {
    Provenance provenance;
    DebugInfo info(provenance, "step", "user");
    EXPECT_EQ(info.id(), 1U);
    EXPECT_TRUE(info.setValue("epsilon", 1));
    EXPECT_FALSE(info.setValue("epsilon", 1e-7));
    const DebugRecord& record = provenance.record(1);
    EXPECT_EQ(record.values.find("epsilon")->asFloat(), 1e-7);
    EXPECT_EQ(provenance.text(record.layer), "user");
    EXPECT_EQ(provenance.text(record.name), "step");
    EXPECT_TRUE(record.parents.empty());
}

TEST(DebugInfo, JoinsPathsAndHasAnyNumberOfParents) {
    Provenance provenance;
    const DebugInfo conv(provenance, "conv", "user");
    const DebugInfo relu(provenance, "relu", "user");
    const DebugInfo unnamed(provenance, conv, "user");
    const DebugNameAndId handle(DebugNameAndId(unnamed, "lower"), "pack");
    const DebugInfo fused(provenance, DebugContext(handle, "fused").addParent(relu).addParent(relu), "user");
    EXPECT_EQ(fused.pathName(), "conv/lower/pack/fused");
    EXPECT_EQ(fused.record().parents, (std::vector<DebugId>{unnamed.id(), relu.id()}));
    EXPECT_EQ(provenance.recordCount(), 4U);
}

TEST(DebugInfo, RefusesAParentOfAnotherGraph) {
    Provenance mine;
    Provenance other;
    const DebugInfo own(mine, {}, "user");
    const DebugInfo foreign(other, {}, "user");
    EXPECT_TRUE(contains(errorOf([&] { DebugInfo(mine, foreign, "user").id(); }).cause, "not a record of this graph"));
    EXPECT_TRUE(contains(errorOf([&] { DebugInfo(mine, DebugNameAndId("", 9), "user").id(); }).place, __FILE__));
}

class CallStack : public testing::Test {
public:
    CallStack() { recordCallStacks(true); }
    ~CallStack() override { recordCallStacks(false); }
};

std::vector<SourceLocation> stackAt(const DebugContext& context = {}) {
    Provenance provenance;
    return provenance.stack(DebugInfo(provenance, context, "user").record().stack);
}

constexpr std::uint32_t kInnerLine = __LINE__ + 3;
template <class T>
std::vector<SourceLocation> inner(T /*unused*/) {
    return stackAt();
}

constexpr std::uint32_t kOuterLine = __LINE__ + 2;
std::vector<SourceLocation> outer() {
    return inner(1);
}

TEST_F(CallStack, RunsFromTheContextsLineOutwardsWithoutTheRuntime) {
    const std::vector<SourceLocation> stack = outer();
    ASSERT_GE(stack.size(), 3U);
    EXPECT_EQ(stack[0].line, kInnerLine);
    EXPECT_EQ(stack[1], (SourceLocation{"outer", __FILE__, kOuterLine})) << toString(stack[1]);
    EXPECT_EQ(stack[2].function, "TestBody");
    for (const SourceLocation& frame : stack) EXPECT_FALSE(frame.function.starts_with("__libc")) << toString(frame);
}

TEST_F(CallStack, EndsAtAThreadsOwnFunction) {
    std::vector<SourceLocation> stack;
    std::thread([&] { stack = outer(); }).join();
    ASSERT_EQ(stack.size(), 3U);
    EXPECT_EQ(stack[2].function, "operator()");
}

TEST_F(CallStack, IsOneLineWhenTurnedOff) {
    recordCallStacks(false);
    EXPECT_EQ(outer().size(), 1U);
}

}  // namespace
}  // namespace opscope::test
