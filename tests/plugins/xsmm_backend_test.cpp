#include <algorithm>
#include <cmath>

#include <opscope/load/inputs.h>

#include "network.h"
#include "support/paths.h"

namespace opscope::test {
namespace {

const Shape kPicture{2, 8, 7, 6};

struct OnXsmm : Network {
    OnXsmm() : Network(kLatestOpset, "xsmm") {}

    ValueId operand(const Shape& shape, bool constant) { return constant ? weight(shape) : input(shape); }
};

void expectClean(const Trace& trace) {
    const Comparison comparison = summariseComparison(trace);
    EXPECT_TRUE(comparison.faults.empty());
    EXPECT_EQ(comparison.unchecked, 0);
    EXPECT_GT(comparison.checkedValues(), 0);
}

Lines kernelNames(const Trace& trace, std::string_view prefix) {
    Lines names;
    for (const KernelEvent& kernel : trace.kernels) {
        if (kernel.name.starts_with(prefix)) names.push_back(kernel.name);
    }
    return names;
}

TEST(XsmmOps, ConvolvesWithConstantOrRunTimeWeights) {
    struct Case {
        std::string op;
        Shape x, w;
        std::int64_t channels;
        Attributes attributes;
    };
    const std::vector<Case> cases{
        {"Conv", {2, 3, 17}, {5, 3, 4}, 5, {{"strides", Ints{2}}, {"pads", Ints{3, 1}}}},
        {"Conv", kPicture, {6, 4, 3, 2}, 6, {{"group", 2}, {"dilations", Ints{2, 1}}}},
        {"Conv", kPicture, {8, 1, 3, 3}, 8, {{"group", 8}, {"auto_pad", std::string("SAME_LOWER")}}},
        {"Conv", {1, 2, 4, 5, 6}, {3, 2, 2, 3, 2}, 3, {}},
        {"ConvTranspose",
         kPicture,
         {8, 3, 3, 2},
         6,
         {{"group", 2}, {"strides", Ints{2, 3}}, {"pads", Ints{1, 0, 0, 1}}}},
        {"ConvTranspose", {1, 2, 5}, {2, 3, 3}, 3, {{"strides", Ints{2}}, {"output_padding", Ints{1}}}}};
    for (const Case& c : cases) {
        for (const bool constant : {true, false}) {
            SCOPED_TRACE(c.op + toString(c.w) + (constant ? " constant" : ""));
            OnXsmm net;
            const ValueId w = net.operand(c.w, constant);
            net.op("Relu", {net.op(c.op, {net.input(c.x), w, net.operand({c.channels}, constant)}, c.attributes)});
            EXPECT_EQ(net.kernels({.repeats = 1}), Lines{c.op + "+Relu"});
        }
    }
}

TEST(XsmmOps, MultipliesVectorsAndBroadcastBatches) {
    const std::vector<std::pair<Shape, Shape>> cases{
        {{5, 7}, {7, 3}},    {{7}, {7}},          {{7}, {2, 7, 3}},          {{2, 5, 7}, {7}},
        {{5, 7}, {4, 7, 3}}, {{5, 7}, {1, 7, 3}}, {{2, 1, 5, 7}, {3, 7, 4}}, {{3, 100, 40}, {3, 40, 70}}};
    for (const auto& [a, b] : cases) {
        for (const bool constant : {true, false}) {
            SCOPED_TRACE(toString(a) + toString(b));
            OnXsmm net;
            net.op("MatMul", {net.input(a), net.operand(b, constant)});
            EXPECT_EQ(net.kernels({.threads = 2}), Lines{"MatMul"});
        }
    }
}

TEST(XsmmOps, GemmTransposesScalesAndBroadcasts) {
    for (const Shape& c : std::vector<Shape>{{}, {3}, {5, 1}, {5, 3}}) {
        for (int form = 0; form < 8; ++form) {
            const int transA = form & 1, transB = form >> 1 & 1;
            const bool constant = form >= 4;
            OnXsmm net;
            const ValueId a = net.input(transA ? Shape{7, 5} : Shape{5, 7});
            const ValueId b = net.operand(transB ? Shape{3, 7} : Shape{7, 3}, constant);
            net.op("Relu", {net.op("Gemm", {a, b, net.operand(c, constant)},
                                   {{"transA", transA}, {"transB", transB}, {"alpha", 0.5}, {"beta", -2.0}})});
            EXPECT_EQ(net.kernels(), Lines{"Gemm+Relu"}) << toString(c) << form;
        }
    }
}

TEST(XsmmOps, PoolsWithPaddingDilationAndCeilMode) {
    const Attributes padded{
        {"kernel_shape", Ints{3, 2}}, {"strides", Ints{2, 2}}, {"pads", Ints{1, 1, 0, 0}}, {"ceil_mode", 1}};
    OnXsmm net;
    const ValueId x = net.input({2, 300, 9, 8});
    net.op("MaxPool", {x}, padded);
    net.op("AveragePool", {x}, padded);
    net.op("AveragePool", {x},
           {{"kernel_shape", Ints{3, 3}},
            {"strides", Ints{2, 2}},
            {"pads", Ints{1, 1, 1, 1}},
            {"ceil_mode", 1},
            {"count_include_pad", 1}});
    net.op("MaxPool", {net.input({1, 3, 11})},
           {{"kernel_shape", Ints{3}}, {"dilations", Ints{2}}, {"pads", Ints{1, 2}}});
    net.op("AveragePool", {net.input({2, 3, 4, 5, 6})}, {{"kernel_shape", Ints{2, 3, 2}}});
    net.op("GlobalMaxPool", {x});
    net.op("Flatten", {net.op("GlobalAveragePool", {x})});
    net.op("ReduceMean", {x, net.ints({-1, 2})}, {{"keepdims", 0}});
    EXPECT_EQ(net.kernels({.threads = 2}).size(), 9);
}

TEST(XsmmOps, ActivationsAndMaxPoolKeepNan) {
    const Tensor x = f32({1, 1, 8}, {-100, -2, NAN, -0.5, 0, 1, 4, 100});
    for (const std::string op : {"Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Clip"}) {
        OnXsmm net;
        for (const ValueId y : {net.input(x), net.op("Conv", {net.input(x), net.weight({9, 1, 1})})})
            net.op(op, op == "Clip" ? std::vector{y, net.scalar(-1), net.scalar(2)} : std::vector{y});
        EXPECT_EQ(net.kernels(), (Lines{"Conv+" + op, op}));
    }
    OnXsmm net;
    net.op("MaxPool", {net.input(x)}, {{"kernel_shape", Ints{3}}});
    EXPECT_EQ(net.kernels(), Lines{"MaxPool"});
}

TEST(XsmmOps, SigmoidKeepsItsDigitsOverTheWholeRange) {
    std::vector<double> numbers{-INFINITY, -1e30, 1e30, INFINITY};
    for (int i = -12000; i <= 12000; ++i) numbers.push_back(i / 100.0);
    const Tensor x = f32({std::ssize(numbers)}, numbers);
    OnXsmm net;
    const ValueId y = net.op("Sigmoid", {net.input(x)});
    const Tensor actual = findValue(net.run(), y)->data.load();
    for (std::size_t i = 0; i < x.size(); ++i) {
        const double expected = 1 / (1 + std::exp(-x.get(i)));
        ASSERT_NEAR(actual.get(i), expected, 3e-7 * expected + 0x1p-149) << x.get(i);
    }
    expectClean(net.compare().trace);
}

TEST(XsmmOps, RunsAnEpilogueWithNoConvolution) {
    OnXsmm net;
    const Shape large{2, 8, 50, 51};
    const ValueId x = net.input(large);
    net.op("Relu", {net.op("Add", {net.batchNorm(x, 8), x})});
    net.op("Add", {x, x});
    net.op("Add", {net.weight({51}), x});
    net.op("Add", {x, net.weight({8, 1, 1})});
    net.op("Add", {net.weight(large), x});
    EXPECT_EQ(net.kernels({.threads = 2}), (Lines{"BatchNormalization+Add+Relu", "Add", "Add", "Add", "Add"}));
}

TEST(XsmmOps, LeavesOtherFormsToTheReference) {
    OnXsmm net;
    const ValueId x = net.input(kPicture);
    net.op("MaxPool", {x}, {{"kernel_shape", Ints{2, 2}}}, 2);
    net.op("ReduceMean", {x, net.ints({1})});
    net.op("Add", {x, net.input({7, 1})});
    net.op("Clip", {x, net.input(Shape{})});
    net.op("MatMul", {net.input(i64({1, 2})), net.ints({3, 4})});
    EXPECT_EQ(net.run().run->fallbackNodes.size(), 5);
}

TEST(XsmmFusion, TakesAWholeResidualBlockUnlessAValueIsNeeded) {
    OnXsmm net;
    const ValueId skip = net.conv(net.input(kPicture));
    const ValueId inner = net.batchNorm(net.conv(skip), 8);
    net.op("Relu", {net.op("Add", {skip, inner})});
    EXPECT_EQ(net.kernels(), (Lines{"Conv", "Conv+BatchNormalization+Add+Relu"}));
    EXPECT_EQ(kernelNames(net.run(), "reorder").size(), 2);

    const Lines cut{"Conv", "Conv+BatchNormalization", "Add+Relu"};
    EXPECT_EQ(net.kernels({.observe = {inner}}), cut);
    EXPECT_EQ(net.kernels({.record = Record::Everything}).size(), 5);
    net.op("Tanh", {inner});
    EXPECT_EQ(net.kernels(), (Lines{"Conv", "Conv+BatchNormalization", "Add+Relu", "Tanh"}));
}

TEST(XsmmFusion, GivesAProductItsBiasAndResidual) {
    OnXsmm net;
    const ValueId x = net.input({2, 5, 12});
    net.op("Add", {net.op("Add", {net.weight({12}), net.op("MatMul", {x, net.weight({12, 12})})}), x});
    EXPECT_EQ(net.kernels(), Lines{"MatMul+Add+Add"});
}

TEST(XsmmMemory, AChainSharesTwoBuffersAndGivesAllBack) {
    OnXsmm net;
    ValueId x = net.input({1, 8, 4, 4});
    for (int i = 0; i < 6; ++i) x = net.conv(x);
    std::int64_t values = 0;
    std::int64_t balance = 0;
    for (const AllocationEvent& event : net.run().allocations) {
        if (!event.byBackend) continue;
        balance += event.bytes;
        if (event.kind == AllocationKind::Value) values += std::max<std::int64_t>(event.bytes, 0);
    }
    EXPECT_EQ(values, 2 * 128 * sizeof(float));
    EXPECT_EQ(balance, 0);
}

TEST(XsmmOptions, ANodesPlanComesBeforeTheGeneralOneAndItsStepsRun) {
    OnXsmm net;
    net.op("ConvTranspose", {net.conv(net.input(kPicture)), net.weight({8, 2, 2, 2})});
    const Trace trace = net.run({.backendOptions = {{"plan", "{}"}, {"plan:Conv", R"({"expandDims":[1]})"}}});
    const Lines names = kernelNames(trace, "convolution ");
    ASSERT_EQ(names.size(), 2);
    EXPECT_TRUE(contains(names[0], "expandDims"));
    EXPECT_EQ(names[1], "convolution plan={}");
    const auto& steps = std::ranges::find(trace.kernels, names[0], &KernelEvent::name)->steps;
    EXPECT_LT(std::ranges::find(steps, "expandDims", &KernelStep::name), steps.end());
}

TEST(XsmmOptions, RefusalsSayWhatIsWrong) {
    OnXsmm net;
    net.conv(net.input(kPicture));
    const auto refusal = [&](const std::string& key, const std::string& value) {
        return toString(errorOf([&] { net.run({.backendOptions = {{key, value}}}); }));
    };
    EXPECT_TRUE(contains(refusal("speed", "1"), "no option 'speed'"));
    EXPECT_TRUE(contains(refusal("storage", "f8"), "f32 or bf16"));
    EXPECT_TRUE(contains(refusal("threads", "0"), "threads must be"));
    EXPECT_TRUE(contains(refusal("plan", "{"), "is not a plan"));
    EXPECT_TRUE(contains(refusal("plan:stem", "{}"), "no convolution of that name"));
    const std::string illegal = refusal("plan", R"({"expandDims":[5]})");
    EXPECT_TRUE(contains(illegal, "illegal for Conv 'Conv'"));
    EXPECT_TRUE(contains(illegal, "expandDims"));
}

TEST(XsmmOptions, Bfloat16StorageIsCleanOnlyAtThatPrecision) {
    OnXsmm net;
    const ValueId pooled = net.op("MaxPool", {net.input(kPicture)}, {{"kernel_shape", Ints{2, 2}}});
    net.conv(net.op("Relu", {net.batchNorm(net.conv(pooled), 8)}));
    const RunOptions options{.backendOptions = {{"storage", "bf16"}}};
    expectClean(net.compare(options, {.precision = Precision::BFloat16}).trace);
    EXPECT_FALSE(summariseComparison(net.compare(options).trace).faults.empty());
}

TEST(XsmmOps, NarrowGraphsCompareCleanlyWithNoFlag) {
    for (const ElementType type : {ElementType::Float16, ElementType::BFloat16}) {
        OnXsmm net;
        const ValueId x = net.input(randomTensor(kPicture, 1, type));
        const ValueId y =
            net.op("Conv", {x, net.weight(randomTensor({4, 8, 3, 3}, 2, type)), net.input(randomTensor({4}, 3, type))});
        net.op("MatMul", {net.op("Relu", {y}), net.weight(randomTensor({4, 3}, 4, type))});
        const Trace trace = net.compare().trace;
        expectClean(trace);
        EXPECT_TRUE(trace.run->fallbackNodes.empty());
    }
}

class XsmmCorpus : public ::testing::TestWithParam<const char*> {};

TEST_P(XsmmCorpus, ComparesCleanlyAndKeepsEveryConvolution) {
    SKIP_WITHOUT_CORPUS();
    const std::string folder = corpusPath(std::string("models/") + GetParam());
    const Model model = openModel(folder + "/model.onnx");
    const Feeds feeds = prepareInputs(model, {.files = {folder + "/inputs.npz"}}).feeds;
    const Trace trace = compareBackend(model.graph, feeds, {.backend = buildPath("lib/opscope/xsmm.so")}).trace;
    expectClean(trace);
    for (const NodeId node : trace.run->fallbackNodes) {
        const std::string& op = (*trace.graph)[node].op;
        EXPECT_TRUE(op != "Conv" && op != "ConvTranspose" && op != "FusedConv") << op;
    }
}

INSTANTIATE_TEST_SUITE_P(Models, XsmmCorpus,
                         ::testing::Values("bert-dynamic", "bert-int8-dynamic", "bert-ort-optimised", "cnn-fp16",
                                           "cnn-int8-qdq", "control-flow", "gpt2", "llama", "lstm-tagger",
                                           "mobilenet-v3", "resnet18-dynamo", "resnet18-ort-optimised",
                                           "resnet18-torchscript", "unet", "vit"));

}  // namespace
}  // namespace opscope::test
