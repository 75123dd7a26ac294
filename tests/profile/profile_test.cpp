#include <gtest/gtest.h>

#include <opscope/analysis/profile/profile.h>
#include <opscope/analysis/profile/timeline.h>
#include <opscope/base/random.h>
#include <opscope/base/text.h>

#include "../support/small_model.h"

namespace opscope {
namespace {

/// Node i is "n<i>", in scopes[i]. One in a scope named "loop" has a body.
Trace traceWithScopes(const std::vector<std::string>& scopes) {
    Graph graph;
    for (const std::string& path : scopes) {
        DebugRecord record;
        for (const std::string_view name : split(path, '/')) {
            if (!name.empty()) record.scope = graph.provenance.childScope(record.scope, name);
        }
        Node node{.name = "n" + std::to_string(graph.nodes.size()), .op = "Relu"};
        if (path == "loop") {
            node.op = "Body";
            graph.functions.push_back({.name = "Body", .body = graph.addBlock()});
        }
        node.debug = graph.provenance.add(std::move(record));
        graph.addNode(std::move(node));
    }
    return {std::make_shared<const Graph>(std::move(graph)), RunInfo{.outcome = Outcome::Finished}};
}

KernelEvent& call(Trace& trace, const std::vector<std::size_t>& nodes, std::int64_t start, std::int64_t duration,
                  std::uint32_t pass = 0) {
    trace.kernels.push_back({.name = "k", .pass = pass, .startNs = start, .durationNs = duration});
    for (const std::size_t node : nodes) trace.kernels.back().nodes.emplace_back(node);
    return trace.kernels.back();
}

/// A dot for each level of depth, the name, the start and the end.
std::string drawn(const Trace& trace) {
    std::string text;
    for (const TimeSlice& slice : timelineOf(trace, 0)) {
        text += std::string(slice.depth, '.') + slice.name + ":" + std::to_string(slice.startNs) + "-" +
                std::to_string(slice.startNs + slice.durationNs) + " ";
    }
    return text;
}

Profile profileOf(const Trace& trace, ProfileGrouping grouping) {
    GraphTypes types;
    return profileRun(trace, types, grouping);
}

TEST(Timeline, AReorderKeepsAScopeWholeAndAnotherScopeSplitsIt) {
    Trace trace = traceWithScopes({"a", "a", "b", "a"});
    call(trace, {0}, 0, 1);
    call(trace, {}, 1, 1);
    call(trace, {1}, 2, 1);
    call(trace, {2}, 3, 1);
    call(trace, {3}, 4, 3).steps = {{"pack", 1}, {"gemm", 9}};
    EXPECT_EQ(drawn(trace),
              "a:0-3 .n0:0-1 ..k:0-1 .k:1-2 .n1:2-3 ..k:2-3 b:3-4 .n2:3-4 ..k:3-4 "
              "a:4-7 .n3:4-7 ..k:4-7 ...pack:4-5 ...gemm:5-7 ");
}

TEST(Timeline, BodiesLieUnderTheirNodeAndAreCountedOnce) {
    Trace trace = traceWithScopes({"loop", "loop/cell"});
    call(trace, {1}, 1, 2).instance = {{NodeId(0), 0}};
    call(trace, {1}, 4, 5).instance = {{NodeId(0), 1}};
    call(trace, {0}, 0, 10);
    EXPECT_EQ(drawn(trace), "loop:0-10 .n0:0-10 ..cell:1-9 ...n1:1-3 ....k:1-3 ...n1:4-9 ....k:4-9 ");
    const Profile profile = profileOf(trace, ProfileGrouping::Scope);
    ASSERT_EQ(profile.rows.size(), 2U);
    EXPECT_EQ(profile.rows[0].label, "loop/cell");
    EXPECT_EQ(profile.rows[0].calls, 2U);
    EXPECT_EQ(profile.rows[0].timeNs, 7);
    EXPECT_EQ(profile.rows[1].timeNs, 3);
}

TEST(Timeline, SlicesNestWhateverTheTimes) {
    for (std::uint64_t seed = 0; seed < 2000; ++seed) {
        Random random(seed);
        const auto time = [&] {
            return random.integer(0, 40) == 0 ? static_cast<std::int64_t>(random.bits()) : random.integer(-2, 30);
        };
        Trace trace = traceWithScopes({"loop", "loop/cell", "a", "a/b", "a/c", ""});
        for (int i = 0; i < 12; ++i) {
            KernelEvent& kernel = call(trace, {}, 0, 0);
            kernel.startNs = time();
            kernel.durationNs = random.integer(0, 2) == 0 ? time() : random.integer(0, 3);
            for (auto n = random.integer(0, 2); n > 0; --n) kernel.nodes.emplace_back(random.bits() % 6);
            for (auto n = random.integer(-2, 2); n > 0; --n) kernel.instance.push_back({NodeId(0), n});
            for (auto n = random.integer(-2, 2); n > 0; --n) kernel.steps.push_back({"step", time()});
        }
        const std::vector<TimeSlice> slices = timelineOf(trace, 0);
        ASSERT_FALSE(slices.empty());
        std::vector<std::int64_t> ends(slices.size());
        for (std::size_t i = 0; i < slices.size(); ++i) {
            const TimeSlice& slice = slices[i];
            ASSERT_GE(slice.durationNs, 0) << seed;
            ASSERT_GE(slice.startNs, i == 0 ? 0 : slices[i - 1].startNs) << seed;
            ASSERT_GE(slice.startNs, ends[slice.depth]) << seed;
            ends[slice.depth] = slice.startNs + slice.durationNs;
            if (slice.depth == 0) continue;
            ASSERT_LT(slice.parent, i) << seed;
            const TimeSlice& parent = slices[slice.parent];
            ASSERT_EQ(parent.depth + 1, slice.depth) << seed;
            ASSERT_LE(ends[slice.depth], parent.startNs + parent.durationNs) << seed;
        }
    }
}

TEST(Profile, TakesTheMedianOfWholeTimedPasses) {
    Trace trace = traceWithScopes({""});
    std::uint32_t pass = 0;
    for (const std::int64_t duration : {900, 30, 10, 500, 1}) call(trace, {0}, 0, duration, pass++);
    trace.cutShort = true;
    const Profile profile = profileOf(trace, ProfileGrouping::Node);
    EXPECT_EQ(profile.timedPasses, 3U);
    EXPECT_EQ(profile.kernelNs, 30);
    EXPECT_EQ(typicalPass(trace), 1U);
}

TEST(Profile, AFusedKernelCountsOnlyWhatCrossesItsEdge) {
    const test::SmallModel model;
    Trace trace = runGraph(model.graph, model.feeds);
    trace.kernels.clear();
    call(trace, {0, 1}, 0, 10);
    call(trace, {0, 1}, 10, 5);  // A second kernel for the same execution.
    const Profile profile = profileRun(trace, typesOfRun(trace), ProfileGrouping::Op);
    ASSERT_EQ(profile.rows.size(), 1U);
    EXPECT_EQ(profile.rows[0].label, "MatMul");
    EXPECT_EQ(profile.rows[0].timeNs, 15);
    EXPECT_EQ(profile.rows[0].flops, 2 * 3 * 4 * 4 + 12);
    EXPECT_EQ(profile.rows[0].bytes, 4 * (12 + 16 + 12));  // x, the weight and the sum.
}

}  // namespace
}  // namespace opscope
