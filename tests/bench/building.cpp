// opscope-bench-building WORKLOAD NODES: records a graph once, in a fresh process as a user's program would. It prints
// the nodes, the CPU seconds of the calls, and those of graph(). building.py makes the same nodes in Python.
#include <cstdio>
#include <ctime>
#include <string>

#include <fmt/core.h>

#include <opscope/builder/graph_builder.h>

namespace opscope {
namespace {

constexpr ElementType kFloat = ElementType::Float32;

/// Four nodes without attributes, which the builder names.
ValueId chainLink(GraphBuilder& b, ValueId x) {
    return b.tanh(b.mul(b.relu(b.add(x, x)), x));
}

/// Ten named nodes in a scope of their own, with four weights and a literal.
ValueId block(GraphBuilder& b, ValueId x, int index) {
    static const LazyTensor kernel = Tensor(kFloat, {16, 16, 3, 3});
    static const LazyTensor vector = Tensor(kFloat, {16});
    static const LazyTensor matrix = Tensor(kFloat, {16, 16});
    const NameScope scope = b.scope("block" + std::to_string(index), "Block");
    ValueId y = b.conv(x, b.weight(kernel, "kernel"), b.weight(vector, "bias"),
                       {.strides = {1, 1}, .pads = {1, 1, 1, 1}}, "conv");
    y = b.relu(y, "relu");
    y = b.maxPool(y, {.kernel = {3, 3}, .strides = {1, 1}, .pads = {1, 1, 1, 1}}, "pool");
    y = b.transpose(y, {0, 2, 3, 1}, "last");
    y = b.layerNorm(y, b.weight(vector, "scale"), {}, -1, 1e-5F, "norm");
    y = b.matMul(y, b.weight(matrix, "matrix"), "mix");
    y = b.softmax(y, -1, "softmax");
    y = b.transpose(y, {0, 3, 1, 2}, "first");
    y = b.reshape(y, {1, 16, 8, 8}, "reshape");
    return b.add(x, y, "sum");
}

void run(const std::string& workload, int nodes) {
    const auto now = [] { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; };
    const double start = now();
    GraphBuilder b;
    if (workload == "watched") b.provenance();
    ValueId x = b.input(kFloat, {1, 16, 8, 8}, "x");
    if (workload == "blocks") {
        for (int index = 0; index < nodes / 10; ++index) x = block(b, x, index);
    } else {
        for (int index = 0; index < nodes / 4; ++index) x = chainLink(b, x);
    }
    b.output(x);
    const double recorded = now();
    const std::shared_ptr<const Graph> graph = b.graph();
    fmt::print("{} {} {}\n", graph->nodes.size(), recorded - start, now() - recorded);
}

}  // namespace
}  // namespace opscope

int main(int argc, char** argv) {
    if (argc != 3) {
        std::fputs("usage: opscope-bench-building chain|blocks|watched NODES\n", stderr);
        return 2;
    }
    opscope::run(argv[1], std::stoi(argv[2]));
}
