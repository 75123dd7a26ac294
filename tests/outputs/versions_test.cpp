// tests/data/version-1.opscope, which sets nearly every field, is checked in tests/trace. The two files here were
// written by `opscope compare` and hold the rest. Both are of y = Conv(x, w), with w = [[1, 2], [3, 4]] and x counting
// from 0 to 80 in 9 rows, so that y = x + 2 (x + 1) + 3 (x + 9) + 4 (x + 10) = 10 x + 69 at each position of 8 by 8.
#include <opscope/base/text.h>
#include <opscope/trace/conv_records.h>
#include <opscope/trace/trace_file.h>

#include "sandbox.h"
#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using TraceVersions = Sandbox;

std::string keptFile(const std::string& version) {
    return sourcePath("tests/data/version-" + version + ".opscope");
}

/// Checks the graph, the input, and the output, whose rows from `rightRows` on are zero.
const ObservedValue& expectConvolution(const Trace& trace, int rightRows) {
    const Graph& graph = *trace.graph;
    EXPECT_FALSE(trace.cutShort);
    EXPECT_EQ(trace.run->outcome, Outcome::Finished);
    EXPECT_EQ(graph.nodes.size(), 1U);
    const Node& conv = graph.nodes.at(0);
    EXPECT_EQ(conv.op, "Conv");
    EXPECT_TRUE(same(graph[conv.inputs.at(1)].weight.load(), f32({1, 1, 2, 2}, {1, 2, 3, 4})));
    EXPECT_TRUE(same(trace.values.at(0).data.load(), iota({1, 1, 9, 9})));
    std::vector<double> y(64);
    for (int row = 0; row < rightRows; ++row) {
        for (int column = 0; column < 8; ++column) y[8 * row + column] = 10 * (9 * row + column) + 69;
    }
    EXPECT_TRUE(same(trace.values.at(1).data.load(), f32({1, 1, 8, 8}, y)));
    return trace.values.at(1);
}

TEST_F(TraceVersions, EachVersionUpToTheCurrentOneHasAKeptFileThatOpens) {
    for (std::uint32_t version = 1; version <= kTraceFormatVersion; ++version) {
        const std::string file = keptFile(std::to_string(version));
        const std::string header{'\x89', 'O', 'P', 'S', 'C', 'O', 'P', 'E', static_cast<char>(version), 0, 0, 0};
        EXPECT_TRUE(readFile(file).starts_with(header)) << file;
        EXPECT_FALSE(readTrace(file).cutShort) << file;
        succeed("opscope info " + shellWord(file));
    }
}

TEST_F(TraceVersions, Version1KeepsAConvolutionsPlanAndThePrecision) {
    const Trace trace = readTrace(keptFile("1-plan"));
    EXPECT_EQ(expectConvolution(trace, 8).producer, Producer::Backend);
    EXPECT_EQ(trace.run->backend, "xsmm");
    EXPECT_EQ(trace.run->precision, Precision::BFloat16);
    EXPECT_EQ(planTextOf(trace.kernels.at(0)), R"({"expandDims":[1,0]})");
    std::vector<std::string> steps;
    for (const KernelStep& step : trace.kernels[0].steps) steps.push_back(step.name);
    EXPECT_EQ(steps, (std::vector<std::string>{"canonicalize", "expandDims", "expandDims", "convolve"}));
    ASSERT_EQ(trace.judgements.size(), 1U);
    EXPECT_EQ(trace.judgements[0].verdict, Verdict::Ok);
}

TEST_F(TraceVersions, Version1KeepsAFaultInANarrowDump) {
    const Trace trace = readTrace(keptFile("1-dump"));
    EXPECT_EQ(expectConvolution(trace, 7).storedAs, ElementType::Float16);
    ASSERT_EQ(trace.judgements.size(), 1U);
    const Judgement& fault = trace.judgements[0];
    EXPECT_EQ(fault.verdict, Verdict::Fault);
    EXPECT_EQ(fault.wrongElements, 8U);
    EXPECT_EQ(fault.worstIndex, (Shape{0, 0, 7, 7}));
    EXPECT_EQ(fault.worstExpected, 769);
    EXPECT_TRUE(contains(fault.pattern, "index 7 of axis 2"));
}

TEST_F(TraceVersions, EveryCommandRefusesANewerOneByName) {
    std::string bytes = readFile(keptFile("1"));
    bytes[8] = static_cast<char>(kTraceFormatVersion + 1);
    writeFile(path("new.opscope"), bytes);
    for (const std::string command : {"info", "run", "memory", "conv", "export -o a.svg", "diff model.onnx",
                                      "compare model.onnx --against", "info model.onnx --provenance-from"}) {
        const Ended ended = run("opscope " + command + " new.opscope");
        EXPECT_EQ(ended.status, 2) << command;
        EXPECT_TRUE(contains(ended.err, "format version " + std::to_string(kTraceFormatVersion + 1)));
        EXPECT_TRUE(contains(ended.err, "up to version " + std::to_string(kTraceFormatVersion)));
        EXPECT_TRUE(contains(ended.err, "new.opscope"));
        EXPECT_TRUE(contains(ended.err, "a newer Opscope"));
    }
}

}  // namespace
}  // namespace opscope::test
