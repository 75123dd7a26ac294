// Records one transformer block whose batch and sequence sizes are left open,
// so that its shapes are formulas until it runs.
#include <cmath>
#include <cstdio>

#include <opscope/base/random.h>
#include <opscope/builder/graph_builder.h>

using namespace opscope;

namespace {

constexpr int kWidth = 64;
constexpr int kHeads = 4;
constexpr int kHeadWidth = kWidth / kHeads;

ValueId linear(GraphBuilder& b, ValueId x, int from, int to, const DebugContext& context) {
    static Random random(2);
    Tensor weights(ElementType::Float32, {from, to});
    for (std::size_t i = 0; i < weights.size(); ++i) {
        weights.set(i, random.normal(0, 1 / std::sqrt(from)));
    }
    return b.matMul(x, b.weight(weights, {context, "weights"}), context);
}

ValueId normalise(GraphBuilder& b, ValueId x) {
    const ValueId scale = b.weight(Tensor::filled(ElementType::Float32, {kWidth}, 1), "scale");
    return b.layerNorm(x, scale, {}, -1, 1e-5F, "norm");
}

/// Projects `x`, and gives each head an axis of its own.
ValueId heads(GraphBuilder& b, ValueId x, const char* name, const Ints& order) {
    const NameScope scope = b.scope(name, "Projection");
    x = linear(b, x, kWidth, kWidth, "project");
    x = b.reshape(x, {0, 0, kHeads, kHeadWidth});
    return b.transpose(x, order);
}

ValueId attention(GraphBuilder& b, ValueId x) {
    const NameScope scope = b.scope("attention", "SelfAttention");
    const ValueId normal = normalise(b, x);
    const ValueId query = heads(b, normal, "query", {0, 2, 1, 3});
    const ValueId key = heads(b, normal, "key", {0, 2, 3, 1});
    const ValueId value = heads(b, normal, "value", {0, 2, 1, 3});
    const ValueId scale = b.constant(Tensor::filled(ElementType::Float32, {}, 1 / std::sqrt(kHeadWidth)));
    ValueId y = b.matMul(query, key, "scores");
    y = b.softmax(b.mul(y, scale), -1, "shares");
    y = b.matMul(y, value, "context");
    y = b.reshape(b.transpose(y, {0, 2, 1, 3}), {0, 0, kWidth});
    return b.add(x, linear(b, y, kWidth, kWidth, "merge"), "residual");
}

ValueId feedForward(GraphBuilder& b, ValueId x) {
    const NameScope scope = b.scope("feed_forward", "FeedForward");
    ValueId y = linear(b, normalise(b, x), kWidth, 4 * kWidth, "widen");
    y = b.gelu(y);
    return b.add(x, linear(b, y, 4 * kWidth, kWidth, "narrow"), "residual");
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) {
        std::fputs("usage: opscope-example-attention OUT.opscope\n", stderr);
        return 2;
    }
    try {
        GraphBuilder b({.name = "attention-block"});
        const Dims shape{Dim::symbol("batch"), Dim::symbol("sequence"), kWidth};
        const ValueId tokens = b.input(ElementType::Float32, shape, "tokens");
        b.output(feedForward(b, attention(b, tokens)), "encoded");
        b.save(argv[1]);
    } catch (const Error& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
}
