#include <algorithm>

#include <opscope/analysis/compare/bisect.h>
#include <opscope/builder/graph_builder.h>
#include <opscope/trace/trace_sink.h>

#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

constexpr std::size_t kLength = 200;

/// A chain of nodes "n0" to "n199" on an opaque backend.
class Bisection : public testing::Test {
protected:
    Bisection() { build(false); }

    /// With `cancelling`, every other node adds a large number and the next takes it away. Each sum is exact,
    /// but the bound must allow for its rounding, and over the whole chain that leaves nothing to judge by.
    void build(bool cancelling) {
        GraphBuilder builder;
        ValueId value = builder.input(ElementType::Float32, {16}, "x");
        feeds = {{value, Tensor::filled(ElementType::Float32, {16}, 1)}};
        const ValueId up = builder.weight(Tensor::filled(ElementType::Float32, {16}, 2048));
        const ValueId down = builder.weight(Tensor::filled(ElementType::Float32, {16}, -2048));
        for (std::size_t i = 0; i < kLength; ++i) {
            const std::string name = "n" + std::to_string(i);
            value = cancelling ? builder.add(value, i % 2 == 0 ? up : down, name) : builder.relu(value, name);
        }
        builder.output(value);
        graph = builder.graph();
    }

    /// A planted failure stands for a crash. `tamper` may change each run's trace.
    template <class Tamper>
    void compare(const std::string& fault, const std::vector<Property>& more, const Tamper& tamper) {
        RunOptions options = withFault(fault, "n130");
        options.backendOptions.push_back({"quiet", "1"});
        options.backendOptions.insert(options.backendOptions.end(), more.begin(), more.end());
        const auto run = [&](const RunOptions& chosen) {
            ++runs;
            Trace trace{graph};
            try {
                runInto(*collectInto(trace), *graph, feeds, chosen);
            } catch (const Error&) {
                trace.run->outcome = Outcome::Crashed;
            }
            tamper(trace, chosen);
            return trace;
        };
        result = compareBackend(run, options);
        summary = summariseComparison(result.trace);
    }

    void compare(const std::string& fault, const std::vector<Property>& more = {}) {
        compare(fault, more, [](Trace&, const RunOptions&) {});
    }

    bool noted(const std::string& text) const {
        return std::any_of(result.notes.begin(), result.notes.end(),
                           [&](const std::string& note) { return note.find(text) != std::string::npos; });
    }

    std::shared_ptr<const Graph> graph;
    Feeds feeds;
    BackendComparison result;
    Comparison summary;
    std::size_t runs = 0;
};

TEST_F(Bisection, ACleanOpaqueBackendHasEveryValueCheckedInTwoRuns) {
    compare("none");
    EXPECT_EQ(summary.ok, kLength);
    EXPECT_EQ(runs, 2U);
    EXPECT_TRUE(noted("untouched run"));
}

TEST_F(Bisection, FindsTheFusionAndItsLevelInFewRuns) {
    compare("scale", {{"fuse", "2"}, {"optimisation", "all"}, {"from", "extended"}});
    EXPECT_EQ(summary.culpritRegion, (std::vector{NodeId(130), NodeId(131), NodeId(132)}));
    EXPECT_TRUE(noted("fusion is to blame"));
    EXPECT_TRUE(noted("optimisation=extended"));
    EXPECT_LE(runs, 2 + 2 * 8 + 3U);  // Two searches of log2(200) runs, and three lower levels.
}

TEST_F(Bisection, ConfirmsASuspicionWhereTheBoundCannotJudge) {
    build(true);
    compare("element", {{"fuse", "1"}}, [](const Trace& trace, const RunOptions& chosen) {
        if (!chosen.observe.empty()) return;
        EXPECT_EQ(judgeTrace(trace).at(0).verdict, Verdict::Unchecked);
    });
    EXPECT_EQ(summary.culpritRegion, (std::vector{NodeId(130), NodeId(131)}));
}

TEST_F(Bisection, ADifferenceThatNoRegionExplainsIsNeitherOkNorAFault) {
    build(true);
    compare("none", {}, [](Trace& trace, const RunOptions& chosen) {
        if (chosen.observe.empty()) trace.values.back().data = Tensor::filled(ElementType::Float32, {16}, 1.01);
    });
    EXPECT_FALSE(summary.culprit);
    EXPECT_EQ(result.trace.judgements.back().verdict, Verdict::Unchecked);
    EXPECT_TRUE(noted("unexplained"));
}

TEST_F(Bisection, GivesTheLevelOfAFaultThatExposureDoesNotHide) {
    compare("scale", {{"optimisation", "extended"}, {"from", "basic"}});
    EXPECT_EQ(summary.culpritRegion, std::vector{NodeId(130)});
    EXPECT_TRUE(noted("optimisation=basic"));
}

TEST_F(Bisection, NarrowsACrashToTheFusionThatCausesIt) {
    compare("fail", {{"fuse", "1"}, {"kernels", "0"}});
    EXPECT_EQ(result.trace.run->outcome, Outcome::Crashed);
    EXPECT_EQ(summary.culpritRegion, (std::vector{NodeId(130), NodeId(131)}));
}

TEST_F(Bisection, ACrashIsNotBlamedOnNodesThatGaveTheirResults) {
    compare("fail", {{"kernels", "0"}});
    EXPECT_EQ(summary.culpritRegion.at(0), NodeId(130));
    EXPECT_EQ(summary.ok, 130U);
}

TEST(Shrink, FindsAnyPairInLogarithmicallyManyCalls) {
    std::vector<ValueId> items;
    for (std::size_t i = 0; i < 64; ++i) items.emplace_back(i);
    for (std::size_t first = 0; first + 3 < items.size(); ++first) {
        const std::vector pair{items[first], items[first + 3]};
        std::size_t calls = 0;
        const auto holds = [&](std::span<const ValueId> part) {
            ++calls;
            return std::includes(part.begin(), part.end(), pair.begin(), pair.end());
        };
        EXPECT_EQ(shrink(items, holds), pair);
        EXPECT_LE(calls, 2 * 6 + 2U);
    }
}

}  // namespace
}  // namespace opscope::test
