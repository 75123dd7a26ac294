#include "network.h"

#include <algorithm>
#include <cmath>

#include "support/paths.h"

namespace opscope::test {
namespace {

/// The corpus's rule, over the finite elements. NaNs and infinities must be the same.
::testing::AssertionResult agrees(const Tensor& actual, const Tensor& expected) {
    double largest = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) {
        if (std::isfinite(expected.get(i))) largest = std::max(largest, std::abs(expected.get(i)));
    }
    return same(actual, expected, 1e-5 * largest);
}

}  // namespace

ValueId Network::input(const Tensor& data) {
    const ValueId value = graph_.addInput(Graph::kMain, "x" + std::to_string(feeds_.size()), typeOf(data));
    feeds_.emplace_back(value, data);
    return value;
}

ValueId Network::weight(const Tensor& data) {
    return graph_.addWeight(Graph::kMain, "w" + std::to_string(graph_.values.size()), data);
}

ValueId Network::op(const std::string& name, const std::vector<ValueId>& operands, const Attributes& attributes,
                    std::size_t results) {
    std::vector<ValueId>& outputs = graph_.main().outputs;
    for (const ValueId operand : operands) std::erase(outputs, operand);
    Node node{.name = name, .op = name, .version = version_, .inputs = operands, .attributes = attributes};
    for (std::size_t i = 0; i < results; ++i) {
        node.outputs.push_back(graph_.addValue(Graph::kMain, name + std::to_string(graph_.values.size())));
        outputs.push_back(node.outputs.back());
    }
    return graph_[graph_.addNode(std::move(node))].outputs.front();
}

ValueId Network::conv(ValueId x) {
    return op("Conv", {x, weight({8, 8, 3, 3}), weight({8})}, {{"pads", Ints{1, 1, 1, 1}}});
}

ValueId Network::batchNorm(ValueId x, std::int64_t channels) {
    const ValueId variance = op("Exp", {weight({channels})});
    return op("BatchNormalization", {x, weight({channels}), weight({channels}), weight({channels}), variance},
              {{"epsilon", 0.125}});
}

std::shared_ptr<const Graph> Network::sealed() const {
    auto graph = std::make_shared<Graph>(graph_);
    graph->seal();
    return graph;
}

std::string Network::pluginPath() const {
    return buildPath("lib/opscope/" + backend_ + ".so");
}

BackendComparison Network::compare(RunOptions options, const JudgeOptions& judging) const {
    options.backend = pluginPath();
    return compareBackend(sealed(), feeds_, options, judging);
}

Trace Network::run(RunOptions options) const {
    const auto graph = sealed();
    const Trace reference = runGraph(graph, feeds_, {.record = Record::Everything});
    options.backend = pluginPath();
    if (options.record == Record::Nothing) options.record = Record::Materialised;
    Trace trace = runGraph(graph, feeds_, options);

    for (const ValueId output : graph->main().outputs) EXPECT_NE(findValue(trace, output), nullptr);
    for (const ObservedValue& actual : trace.values) {
        const ObservedValue* expected = findValue(reference, actual.value);
        EXPECT_TRUE(expected && agrees(actual.data.load(), expected->data.load())) << (*graph)[actual.value].name;
    }
    return trace;
}

Lines Network::kernels(const RunOptions& options) const {
    const Trace trace = run(options);
    for (const NodeId node : trace.run->fallbackNodes) ADD_FAILURE() << (*trace.graph)[node].op << " fell back";
    Lines lines;
    for (const KernelEvent& kernel : trace.kernels) {
        if (kernel.backend != backend_ || kernel.nodes.empty() || kernel.pass > 0) continue;
        std::string& line = lines.emplace_back();
        for (const NodeId node : kernel.nodes) line += (line.empty() ? "" : "+") + (*trace.graph)[node].op;
    }
    return lines;
}

}  // namespace opscope::test
