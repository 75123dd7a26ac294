#include <cmath>

#include <gtest/gtest.h>

#include <opscope/report/run_json.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

/// The report, less its white space, of a run whose one output is `tensor`.
std::string reportOf(const Tensor& tensor) {
    auto graph = std::make_shared<Graph>();
    const ValueId x = graph->addInput(Graph::kMain, "x", Type::fixed(tensor.type(), tensor.shape()));
    graph->main().outputs = {x};
    graph->seal();
    Trace trace{.graph = graph, .run = RunInfo()};
    trace.values.push_back({x, {}, Producer::Input, tensor.type(), tensor.shape(), computeStatistics(tensor), tensor});
    std::string text = runJson(trace, false, std::nullopt);
    std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
    return text;
}

TEST(RunJson, AnOutputWithNoFiniteNumberHasNoRangeOrMean) {
    for (const Tensor& tensor : {f32({3}, {NAN, INFINITY, -INFINITY}), f32({0}, {}), Tensor::fromStrings({1}, {"a"}),
                                 Tensor(ElementType::Complex64, {2})}) {
        EXPECT_TRUE(contains(reportOf(tensor), R"("min":"NaN","max":"NaN","mean":"NaN")")) << describe(tensor);
    }
}

TEST(RunJson, TheRangeAndMeanAreOfTheFiniteElements) {
    EXPECT_TRUE(contains(reportOf(f32({3}, {NAN, 1, 2})), R"("min":1.0,"max":2.0,"mean":1.5,"nans":1)"));
}

}  // namespace
}  // namespace opscope::test
