// Records a small residual network. Each builder call remembers its line,
// so Opscope can lead from any node back to this file.
#include <cmath>
#include <cstdio>

#include <opscope/base/random.h>
#include <opscope/builder/graph_builder.h>

using namespace opscope;

namespace {

/// He initialisation, which keeps activations near 1 in every layer.
Tensor randomWeights(const Shape& shape) {
    static Random random(1);
    Tensor weights(ElementType::Float32, shape);
    const double fanIn = static_cast<double>(weights.size()) / shape[0];
    for (std::size_t i = 0; i < weights.size(); ++i) {
        weights.set(i, random.normal(0, std::sqrt(2 / fanIn)));
    }
    return weights;
}

/// A convolution and its normalisation. Passing `context` on makes their
/// nodes point to the line that called this helper.
ValueId convNorm(GraphBuilder& b, ValueId x, int channels, int size, int stride, const DebugContext& context = {}) {
    const auto perChannel = [&](const char* name, double value) {
        const Tensor values = Tensor::filled(ElementType::Float32, {channels}, value);
        return b.weight(values, {context, name});
    };
    const Shape shape{channels, b.type(x).dims->at(1).value(), size, size};
    const ValueId weights = b.weight(randomWeights(shape), {context, "weights"});
    const ConvOptions window{.strides = {stride, stride}, .pads = Ints(4, size / 2)};
    x = b.conv(x, weights, {}, window, context);

    const ValueId scale = perChannel("scale", 0.9);
    const ValueId bias = perChannel("bias", 0.05);
    const ValueId mean = perChannel("mean", 0.1);
    const ValueId variance = perChannel("variance", 1.2);
    return b.batchNorm(x, scale, bias, mean, variance, 1e-5F, {context, "norm"});
}

ValueId stem(GraphBuilder& b, ValueId image) {
    const NameScope scope = b.scope("stem");
    ValueId x = convNorm(b, image, 16, 3, 1, "conv");
    x = b.relu(x);
    return b.maxPool(x, {.kernel = {2, 2}, .strides = {2, 2}});
}

ValueId residualBlock(GraphBuilder& b, ValueId x, const char* name, int channels, int stride) {
    const NameScope scope = b.scope(name, "ResidualBlock");
    ValueId y = convNorm(b, x, channels, 3, stride, "conv1");
    y = b.relu(y);
    y = convNorm(b, y, channels, 3, 1, "conv2");
    if (stride != 1) {
        x = convNorm(b, x, channels, 1, stride, "shortcut");
    }
    y = b.add(y, x, "residual");
    return b.relu(y, "out");
}

ValueId classifier(GraphBuilder& b, ValueId x, int classes) {
    const NameScope scope = b.scope("classifier");
    x = b.globalAveragePool(x);
    x = b.flatten(x);
    const Shape shape{classes, b.type(x).dims->at(1).value()};
    const ValueId weights = b.weight(randomWeights(shape), "weights");
    x = b.gemm(x, weights, {}, {.transB = true}, "logits");
    return b.softmax(x);
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) {
        std::fputs("usage: opscope-example-cnn OUT.opscope\n", stderr);
        return 2;
    }
    try {
        GraphBuilder b({.name = "small-resnet"});
        ValueId x = b.input(ElementType::Float32, {1, 3, 32, 32}, "image");
        x = stem(b, x);
        x = residualBlock(b, x, "block1", 16, 1);
        x = residualBlock(b, x, "block2", 32, 2);
        x = classifier(b, x, 10);
        b.output(x, "probabilities");
        b.save(argv[1]);
    } catch (const Error& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
}
