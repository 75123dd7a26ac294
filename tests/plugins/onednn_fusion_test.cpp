#include <algorithm>
#include <numbers>

#include "network.h"

namespace opscope::test {
namespace {

const Shape kImage{2, 8, 5, 6};

/// 1 + erf(x / sqrt 2)
ValueId geluGate(Network& net, ValueId x, double divisor = std::numbers::sqrt2) {
    return net.op("Add", {net.op("Erf", {net.op("Div", {x, net.scalar(divisor)})}), net.scalar(1)});
}

/// The reorders that the second pass makes.
std::ptrdiff_t reorders(const Network& net) {
    const Trace trace = net.run({.repeats = 1});
    return std::count_if(trace.kernels.begin(), trace.kernels.end(),
                         [](const KernelEvent& kernel) { return kernel.pass == 1 && kernel.nodes.empty(); });
}

TEST(OneDnnFusion, ResidualBlockIsOneKernel) {
    Network net;
    const ValueId x = net.input(kImage);
    net.op("Relu", {net.op("Add", {x, net.batchNorm(net.conv(x), 8)})});
    EXPECT_EQ(net.kernels(), Lines{"Conv+BatchNormalization+Add+Relu"});
}

TEST(OneDnnFusion, EachActivation) {
    for (const std::string op : {"Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish", "HardSigmoid", "Gelu", "Clip"}) {
        Network net;
        for (const ValueId y :
             {net.conv(net.input(kImage)), net.op("MatMul", {net.input({5, 8}), net.weight({8, 16})})}) {
            net.op(op, op == "Clip" ? std::vector{y, net.scalar(-0.5), net.scalar(1)} : std::vector{y});
        }
        EXPECT_EQ(net.kernels(), (Lines{"Conv+" + op, "MatMul+" + op}));
    }
}

TEST(OneDnnFusion, ChannelConstantsFoldIntoGroupedAndTransposedWeights) {
    for (const std::string op : {"Conv", "ConvTranspose"}) {
        Network net;
        ValueId y = net.op(op, {net.input(kImage), net.weight({8, 4, 3, 3})}, {{"group", 2}});
        y = net.op("Sub", {net.op("Mul", {net.weight({8, 1, 1}), y}), net.weight({1, 8, 1, 1})});
        y = net.op("Div", {net.batchNorm(y, 8), net.scalar(3)});
        net.op("Mul", {y, net.weight({5, 1, 1, 1, 1})});
        EXPECT_EQ(net.kernels(), (Lines{op + "+Mul+Sub+BatchNormalization+Div", "Mul"}));
    }
}

TEST(OneDnnFusion, AConstantAlongAnotherAxisIsNoBias) {
    Network net;
    net.op("Add", {net.conv(net.input({1, 8, 8, 8})), net.weight({8})});
    EXPECT_EQ(net.kernels(), (Lines{"Conv", "Add"}));
}

TEST(OneDnnFusion, RunTimeWeightsTakeNoBatchNorm) {
    Network net;
    net.op("Relu", {net.batchNorm(net.op("Conv", {net.input(kImage), net.input({8, 8, 1, 1})}), 8)});
    EXPECT_EQ(net.kernels(), (Lines{"Conv", "BatchNormalization", "Relu"}));
}

TEST(OneDnnFusion, FeedForwardLayerIsTwoKernels) {
    Network net;
    const ValueId x = net.input({2, 5, 16});
    const ValueId h = net.op("Add", {net.op("MatMul", {x, net.weight({16, 32})}), net.weight({32})});
    const ValueId gelu = net.op("Mul", {h, net.op("Mul", {net.scalar(0.5), geluGate(net, h)})});
    net.op("Add", {net.op("Add", {net.op("MatMul", {gelu, net.weight({32, 16})}), net.weight({16})}), x});
    EXPECT_EQ(net.kernels(), (Lines{"MatMul+Add+Div+Erf+Add+Mul+Mul", "MatMul+Add+Add"}));
}

TEST(OneDnnFusion, GeluInItsOtherGroupings) {
    Network net;
    const ValueId x = net.input(kImage);
    net.op("Mul", {net.op("Mul", {x, geluGate(net, x)}), net.scalar(0.5)});
    const ValueId z = net.input(kImage);
    const ValueId half = net.op("Mul", {z, net.scalar(0.5)});
    net.op("Mul", {half, geluGate(net, z)});
    EXPECT_EQ(net.kernels(), (Lines{"Div+Erf+Add+Mul+Mul", "Mul+Div+Erf+Add+Mul"}));
}

TEST(OneDnnFusion, AFusedGeluKeepsInfinity) {
    Network net;
    const ValueId x = net.input(f32({2, 2}, {std::numeric_limits<float>::infinity(), 1, -1, 2}));
    net.op("Gelu", {net.op("MatMul", {x, net.input(f32({2, 2}, {1, 2, 3, 4}))})});
    EXPECT_EQ(net.kernels(), Lines{"MatMul+Gelu"});
}

TEST(OneDnnFusion, AnotherConstantIsNotGelu) {
    Network net;
    const ValueId x = net.input(kImage);
    net.op("Mul", {net.op("Mul", {x, geluGate(net, x, 1.414)}), net.scalar(0.5)});
    EXPECT_EQ(net.kernels(), (Lines{"Div", "Erf", "Add", "Mul", "Mul"}));
}

TEST(OneDnnFusion, SiluAndHardSwishSpeltOut) {
    Network net;
    const ValueId x = net.conv(net.input(kImage));
    const ValueId y = net.conv(net.op("Mul", {x, net.op("Sigmoid", {x})}));
    net.op("Mul", {net.op("HardSigmoid", {y}, {{"alpha", 1.0 / 6}}), y});
    EXPECT_EQ(net.kernels(), (Lines{"Conv+Sigmoid+Mul", "Conv+HardSigmoid+Mul"}));
}

TEST(OneDnnFusion, AttentionReadsItsHeadsInPlace) {
    Network net;
    const auto heads = [&](const Ints& axes) {
        return net.op("Transpose", {net.op("Reshape", {net.input({2, 6, 16}), net.ints({2, 6, 4, 4})})},
                      {{"perm", axes}});
    };
    const ValueId scores = net.op("MatMul", {heads({0, 2, 1, 3}), heads({0, 2, 3, 1})});
    net.op("Softmax", {net.op("Add", {net.op("Div", {scores, net.scalar(2)}), net.input({2, 1, 1, 6})})});
    EXPECT_EQ(net.kernels(), (Lines{"Reshape", "Transpose", "Reshape", "Transpose", "MatMul+Div", "Add", "Softmax"}));
}

TEST(OneDnnFusion, StopsAtAnObservedValueOrAnOutput) {
    Network net;
    const ValueId normalised = net.batchNorm(net.conv(net.input(kImage)), 8);
    net.op("Relu", {normalised});
    const Lines cut{"Conv+BatchNormalization", "Relu"};
    EXPECT_EQ(net.kernels(), Lines{"Conv+BatchNormalization+Relu"});
    EXPECT_EQ(net.kernels({.observe = {normalised}}), cut);
    EXPECT_EQ(net.kernels({.record = Record::Everything}), (Lines{"Conv", "BatchNormalization", "Relu"}));
    net.alsoOutput(normalised);
    EXPECT_EQ(net.kernels(), cut);
}

TEST(OneDnnFusion, AResidualSurvivesForItsOtherReaders) {
    Network net;
    const ValueId skip = net.conv(net.input(kImage));
    const ValueId alias = net.op("Transpose", {skip});
    const ValueId sum = net.op("Add", {net.conv(net.input(kImage)), skip});
    net.op("Add", {net.conv(sum), sum});
    net.op("Neg", {alias});
    EXPECT_EQ(net.kernels(), (Lines{"Conv", "Transpose", "Conv+Add", "Conv+Add", "Neg"}));
}

TEST(OneDnnFusion, FusedReluKeepsNan) {
    Network given;
    const ValueId x = given.input(f32({1, 1, 3}, {1, std::numeric_limits<double>::quiet_NaN(), -1}));
    given.op("Relu", {given.op("Conv", {x, given.weight({8, 1, 1})})});
    EXPECT_EQ(given.kernels(), Lines{"Conv+Relu"});

    Network born;
    born.op("Relu",
            {born.op("Conv", {born.op("Sqrt", {born.input(f32({1, 1, 3}, {1, -1, 4}))}), born.weight({8, 1, 1})})});
    EXPECT_EQ(born.kernels(), (Lines{"Sqrt", "Conv+Relu"}));
}

TEST(OneDnnPlan, ReordersOnlyAtTheEndsOfAResidualNetwork) {
    Network net;
    ValueId x = net.conv(net.input(kImage));
    for (int block = 0; block < 3; ++block) x = net.op("Relu", {net.op("Add", {net.conv(net.conv(x)), x})});
    EXPECT_EQ(reorders(net), 2);
}

TEST(OneDnnPlan, WideConvolutionsFuseAndKeepNanInAnyLayout) {
    for (const double corner : {1.0, std::numeric_limits<double>::quiet_NaN()}) {
        // oneDNN's blocks of channels divide 64, and do not divide 68.
        for (const std::int64_t channels : {64, 68}) {
            Network net;
            Tensor image = randomTensor({2, channels, 7, 9}, 1);
            image.set(0, corner);
            const ValueId x = net.input(image);
            const Attributes same{{"pads", Ints{1, 1, 1, 1}}};
            const ValueId y = net.op("Conv", {x, net.weight({channels, channels, 3, 3})}, same);
            const ValueId z = net.op("Relu", {net.op("Add", {y, x})});
            net.alsoOutput(z);
            net.op("Conv", {z, net.input({128, channels, 3, 2})}, {{"strides", Ints{2, 2}}});
            EXPECT_EQ(net.kernels(), (Lines{"Conv+Add+Relu", "Conv"}));
        }
    }
}

TEST(OneDnnPlan, ReusesBuffersAlongAChain) {
    Network net;
    ValueId x = net.input({1024});
    for (int i = 0; i < 10; ++i) x = net.op("Tanh", {x});
    std::int64_t taken = 0;
    for (const AllocationEvent& event : net.run().allocations) {
        if (event.byBackend && event.kind == AllocationKind::Value && event.bytes > 0) taken += event.bytes;
    }
    EXPECT_EQ(taken, 2 * 1024 * sizeof(float));
}

TEST(OneDnnPlan, CrossesToTheReferenceAndBack) {
    Network net;
    const ValueId y = net.conv(net.input({2, 8, 40, 41}));  // Large enough for threads.
    net.op("Add", {net.conv(net.op("Sin", {y})), y});
    for (const int threads : {1, 3}) EXPECT_EQ(net.run({.threads = threads}).run->fallbackNodes.size(), 1);
}

}  // namespace
}  // namespace opscope::test
