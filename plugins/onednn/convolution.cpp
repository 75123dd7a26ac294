// Conv and ConvTranspose, on channels-last tensors: most of oneDNN's kernels are as fast there as on its blocked
// layouts, and the result remains a strided view that every other op can read.
#include "contraction.h"
#include "rules.h"

namespace opscope::onednn {
namespace {

bool acceptsConvolution(const Node& node) {
    return node.input(1) && windowOf(node);
}

/// ONNX's weights as oneDNN indexes them: [groups,] outputs per group, inputs per group, taps...
View weightsView(BufferId buffer, const Value& weights, std::int64_t groups, bool transposed) {
    Dims dims = dimsOf(weights);
    dims.front() /= groups;
    if (groups > 1) dims.insert(dims.begin(), groups);
    Order axes = plainOrder(dims.size());
    const std::size_t first = groups > 1 ? 1 : 0;
    if (transposed) std::swap(axes[first], axes[first + 1]);
    return permuted(plainView(buffer, dims), axes);
}

/// oneDNN's direct kernel slides its window over a few channels at a time. With channels last, those of many channels
/// lie so far apart that they evict each other from the cache, which costs more than two reorders.
bool gainsFromBlocking(const Node& node) {
    constexpr std::int64_t kFewestChannels = 64;
    const Dims weights = dimsOf(node.input(1));
    return node.op() == "Conv" && std::min(weights[0], weights[1]) >= kFewestChannels &&
           product(weights, 2, weights.size()) > 1;
}

void lowerConvolution(Lowering& lowering, const Node& node) {
    const bool transposed = node.op() == "ConvTranspose";
    const Value weights = node.input(1);
    const Value bias = node.input(2);
    const Dims dims = dimsOf(node.output());
    const Order order = channelsLast(dims.size());
    const std::int64_t groups = node.attribute("group").intOr(1);

    Epilogue epilogue{{&node}};
    if (const auto numbers = perChannel(bias, {dims[1]}, 0)) {
        epilogue.bias = *numbers;
    } else {
        epilogue.runTimeBias = bias;
    }
    epilogue.extend(lowering, 1, weights.isConstant());

    Contraction contraction{
        .name = transposed ? "deconvolution" : "convolution",
        .describe =
            [transposed, window = *windowOf(node)](const ContractionLayouts& layouts, const PostOps& post) {
                return (transposed ? describeDeconvolution : describeConvolution)(layouts, window, post);
            },
        .source = lowering.operand(node.input(0), order),
        .weights =
            weightsView(weights.isConstant() ? 0 : lowering.plainOperand(weights).buffer, weights, groups, transposed),
        .constantWeights = weights.isConstant() ? weights : Value(),
        .scaleDims = groups > 1 ? Dims{groups, dims[1] / groups} : Dims{dims[1]},
        .biasDims = {dims[1]},
        .destination = layoutOf(dims, order),
        .resultOrder = order,
        .mayBlockImages = gainsFromBlocking(node)};
    contraction.scaleDims.resize(contraction.weights.rank(), 1);
    emitContraction(lowering, contraction, epilogue);
}

}  // namespace

void addConvolutionRules(Rules& rules) {
    rules["Conv"] = rules["ConvTranspose"] = {lowerConvolution, acceptsConvolution};
}

}  // namespace opscope::onednn
