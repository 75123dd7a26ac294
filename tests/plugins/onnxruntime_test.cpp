#include <cstdlib>
#include <filesystem>

#include <opscope/base/file.h>
#include <opscope/formats/onnx/onnx_export.h>
#include <opscope/runtime/backends.h>
#include <opscope/runtime/worker.h>

#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using Names = std::vector<std::string>;

/// Builds a graph and runs it in the worker, since this process may have too old a libstdc++ for ONNX Runtime.
class OnnxRuntime : public ::testing::Test {
protected:
    void SetUp() override {
        if (!std::filesystem::exists(buildPath("lib/opscope/onnxruntime.so")))
            GTEST_SKIP() << "the onnxruntime backend is not built; ./dev onnxruntime fetches it";
    }

    ValueId input(const Tensor& data) {
        const ValueId value = graph_.addInput(Graph::kMain, "", Type::fixed(data.type(), data.shape()));
        data_.push_back(data);
        return value;
    }
    ValueId weight(const Tensor& data) { return graph_.addWeight(Graph::kMain, "", data); }

    ValueId op(const std::string& name, const std::vector<ValueId>& operands, const Attributes& attributes = {}) {
        const ValueId result = graph_.addValue(Graph::kMain, "");
        graph_.addNode({.op = name, .version = 21, .inputs = operands, .outputs = {result}, .attributes = attributes});
        return result;
    }

    /// Relu(2x) of {-1, 3}, by a convolution.
    ValueId convRelu() {
        return op("Relu", {op("Conv", {input(f32({1, 1, 1, 2}, {-1, 3})), weight(f32({1, 1, 1, 1}, {2}))})});
    }

    Trace run(ValueId output, RunOptions options = {}) {
        graph_.main().outputs = {output};
        graph_.seal();
        const std::string path = folder_.file(std::to_string(++runs_));
        saveOnnx(graph_, path + ".onnx");
        const Model model = openModel(path + ".onnx");
        Feeds feeds;
        for (std::size_t i = 0; i < data_.size(); ++i) feeds.emplace_back(model.graph->main().inputs[i], data_[i]);
        options.backend = "onnxruntime";
        return runInWorker(model, feeds, options,
                           {.program = buildPath("bin/opscope"), .tracePath = path + ".opscope"});
    }

    static Tensor resultOf(const Trace& trace) {
        EXPECT_EQ(trace.run->outcome, Outcome::Finished) << trace.run->failure.cause;
        return outputsOf(trace).at(0).tensor.load();
    }

    /// The ops of each kernel that has any: {"Conv+Relu"}.
    static Names kernelsOf(const Trace& trace, std::uint32_t pass = 0) {
        Names names;
        for (const KernelEvent& kernel : trace.kernels) {
            std::string ops;
            for (const NodeId node : kernel.nodes) ops += (ops.empty() ? "" : "+") + (*trace.graph)[node].op;
            if (kernel.pass == pass && !ops.empty()) names.push_back(ops);
        }
        return names;
    }

private:
    TemporaryFolder folder_;
    Graph graph_;
    std::vector<Tensor> data_;
    int runs_ = 0;
};

TEST_F(OnnxRuntime, TheLevelDecidesWhatIsFused) {
    const ValueId y = convRelu();
    const std::pair<Property, Names> cases[] = {{{"optimisation", "none"}, {"Conv", "Relu"}},
                                                {{"optimization", "ORT_ENABLE_EXTENDED"}, {"Conv+Relu"}},
                                                {{"provider", "CPUExecutionProvider"}, {"Conv+Relu"}}};
    for (const auto& [option, kernels] : cases) {
        const Trace trace = run(y, {.backendOptions = {option}});
        EXPECT_TRUE(same(resultOf(trace), f32({1, 1, 1, 2}, {0, 6})));
        EXPECT_EQ(kernelsOf(trace), kernels) << option.value;
    }
}

TEST_F(OnnxRuntime, ObservingEveryValueStopsFusion) {
    EXPECT_EQ(kernelsOf(run(convRelu(), {.record = Record::Everything})), (Names{"Conv", "Relu"}));
}

TEST_F(OnnxRuntime, ReportsTheKernelsOfEveryPass) {
    const Trace trace = run(convRelu(), {.repeats = 2});
    for (const std::uint32_t pass : {0, 1, 2}) EXPECT_EQ(kernelsOf(trace, pass), Names{"Conv+Relu"});
}

TEST_F(OnnxRuntime, WithoutTheProfilerAUnitIsOneKernel) {
    const Trace trace = run(convRelu(), {.backendOptions = {{"profile", "off"}, {"optimisation", "none"}}});
    EXPECT_EQ(kernelsOf(trace), Names{"Conv+Relu"});
}

TEST_F(OnnxRuntime, PassesSessionConfigEntriesOn) {
    const Trace trace = run(convRelu(), {.backendOptions = {{"session.load_model_format", "ORT"}}});
    EXPECT_TRUE(contains(trace.run->failure.cause, "ORT model verification failed"));
}

TEST_F(OnnxRuntime, BadOptionsSayWhatIsAllowed) {
    const ValueId y = convRelu();
    const auto refusal = [&](const Property& option) {
        return run(y, {.backendOptions = {option}}).run->failure.cause;
    };
    EXPECT_TRUE(contains(refusal({"optimisation", "most"}), "none, basic, extended or all"));
    EXPECT_TRUE(contains(refusal({"provider", "abacus"}), "cpu"));
    EXPECT_TRUE(contains(refusal({"speed", "1"}), "there is no option 'speed'"));
}

TEST_F(OnnxRuntime, GivesResultsWhoseShapeDependsOnData) {
    const Trace trace = run(op("NonZero", {input(tensorOf(ElementType::Bool, {4}, {0, 1, 0, 1}))}));
    EXPECT_TRUE(same(resultOf(trace), i64({1, 2}, {1, 3})));
    EXPECT_TRUE(trace.run->fallbackNodes.empty());
}

TEST_F(OnnxRuntime, LeavesANodeWithNoKernelToTheReference) {
    // Its Tan is for float32 only.
    const Trace trace = run(op("Neg", {op("Tan", {input(tensorOf(ElementType::Float64, {1}, {1}))})}));
    EXPECT_TRUE(same(resultOf(trace), tensorOf(ElementType::Float64, {1}, {-1.5574077246549}), 1e-12));
    EXPECT_EQ(trace.run->fallbackNodes, std::vector{NodeId(0)});
}

TEST_F(OnnxRuntime, ASequenceStaysOnOneSide) {
    const ValueId x = input(tensorOf(ElementType::Float64, {1}, {0}));
    const ValueId sequence = op("SequenceConstruct", {x, x});
    const Trace whole = run(op("SequenceLength", {sequence}), {.record = Record::Everything});
    EXPECT_TRUE(same(resultOf(whole), i64({}, {2})));
    EXPECT_TRUE(whole.run->fallbackNodes.empty());

    const Trace cut = run(op("SequenceLength", {op("SequenceInsert", {sequence, op("Tan", {x})})}));
    EXPECT_TRUE(same(resultOf(cut), i64({}, {3})));
    EXPECT_EQ(cut.run->fallbackNodes.size(), 5U);
}

TEST_F(OnnxRuntime, AFailureNamesItsNode) {
    const Trace trace = run(op("Neg", {op("Gather", {op("Abs", {input(f32({2}, {1, 2}))}), input(i64({7}))})}));
    EXPECT_EQ(trace.run->outcome, Outcome::Failed);
    EXPECT_TRUE(contains(toString(trace.run->failure), "(#1)"));
}

}  // namespace
}  // namespace opscope::test
