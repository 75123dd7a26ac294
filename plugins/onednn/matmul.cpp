#include <cmath>

#include "contraction.h"
#include "rules.h"

namespace opscope::onednn {
namespace {

View swapLastAxes(const View& view) {
    Order axes = plainOrder(view.rank());
    std::swap(axes[axes.size() - 2], axes.back());
    return permuted(view, axes);
}

bool isImplementedBy(const Descriptor& descriptor, std::string_view prefix) {
    return std::string_view(descriptor.impl_info_str()).starts_with(prefix);
}

/// A stack of matrices in a form that a GEMM can read in place: rows or columns adjacent. Otherwise a plain copy.
View gemmOperand(Lowering& lowering, const View& view) {
    const std::size_t last = view.rank() - 1;
    const bool isMatrix = view.dims[last] > 1 && view.dims[last - 1] > 1;
    if (isMatrix && (view.strides[last] == 1 || view.strides[last - 1] == 1)) return view;
    return lowering.arranged(view, plainOrder(view.rank()));
}

/// Where oneDNN's matmul is a classic GEMM, it packs the weights again on every call. A 1x1 convolution over the rows
/// is the same product with weights packed once, and applies its post-ops in registers.
void preferConvolution(Lowering& lowering, Contraction& product) {
    const std::int64_t rows = product.source.dims[0];
    const std::int64_t depth = product.source.dims[1];
    const std::int64_t columns = product.weights.dims[1];
    const ContractionLayouts asMatmul{plainLayout({rows, depth}), anyLayout({depth, columns}), {}, product.destination};
    if (isImplementedBy(describeMatmul(asMatmul, {}), "brg")) return;

    const Order order = channelsLast(4);
    const auto describe = [](const ContractionLayouts& layouts, const PostOps& post) {
        return describeConvolution(layouts, {{1, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}}, post);
    };
    const ContractionLayouts layouts{layoutOf({1, depth, 1, rows}, order),
                                     anyLayout({columns, depth, 1, 1}),
                                     {},
                                     layoutOf({1, columns, 1, rows}, order)};
    if (!isImplementedBy(describe(layouts, {}), "jit_1x1")) return;

    product.describe = describe;
    product.source = denseView(lowering.arranged(product.source, plainOrder(2)).buffer, {1, depth, 1, rows}, order);
    product.weights = *reshaped(swapLastAxes(product.weights), {columns, depth, 1, 1});
    product.scaleDims = {columns, 1, 1, 1};
    product.biasDims = {columns};
    product.destination = layouts.destination;
}

/// [rows, depth] times the matrix `b`.
Contraction matrixProduct(Lowering& lowering, const Node& node, const View& a, bool transposeB) {
    const Value b = node.input(1);
    View weights = b.isConstant() ? plainView(0, dimsOf(b)) : lowering.operand(b);
    if (transposeB) weights = swapLastAxes(weights);
    const std::int64_t columns = weights.dims[1];
    Contraction product{.name = "matmul",
                        .describe = describeMatmul,
                        .source = gemmOperand(lowering, a),
                        .weights = b.isConstant() ? weights : gemmOperand(lowering, weights),
                        .constantWeights = b.isConstant() ? b : Value(),
                        .weightsStay = !b.isConstant(),
                        .scaleDims = {columns},
                        .biasDims = {1, columns},
                        .destination = plainLayout({a.dims[0], columns}),
                        .resultOrder = plainOrder(node.output().rank())};
    if (b.isConstant()) preferConvolution(lowering, product);
    return product;
}

Contraction batchedProduct(Lowering& lowering, const Node& node) {
    Dims left = dimsOf(node.input(0));
    Dims right = dimsOf(node.input(1));
    if (right.size() == 1) right.push_back(1);
    const std::size_t rank = std::max(left.size(), right.size());
    left.insert(left.begin(), rank - left.size(), 1);
    right.insert(right.begin(), rank - right.size(), 1);

    Dims result{left[rank - 2], right[rank - 1]};
    bool broadcasts = false;
    for (std::size_t axis = rank - 2; axis-- > 0;) {
        broadcasts = broadcasts || left[axis] != right[axis];
        if (const std::int64_t size = std::max(left[axis], right[axis]); size > 1) {
            result.insert(result.begin(), size);
            continue;
        }
        left.erase(left.begin() + static_cast<std::ptrdiff_t>(axis));
        right.erase(right.begin() + static_cast<std::ptrdiff_t>(axis));
    }

    // With a broadcast, oneDNN may merge batch axes with the rows, which holds only for plain operands.
    const auto operand = [&](const Value& value, const Dims& dims) {
        return broadcasts ? plainView(lowering.plainOperand(value).buffer, dims)
                          : gemmOperand(lowering, lowering.reshapedOperand(value, dims));
    };
    Contraction product{.name = "matmul",
                        .describe = describeMatmul,
                        .source = operand(node.input(0), left),
                        .weights = operand(node.input(1), right),
                        .weightsStay = true,
                        .destination = plainLayout(result),
                        .resultOrder = plainOrder(node.output().rank())};
    if (isImplementedBy(
            describeMatmul({layoutOf(product.source), layoutOf(product.weights), {}, product.destination}, {}),
            "ref")) {
        product.source = lowering.arranged(product.source, plainOrder(result.size()));
        product.weights = lowering.arranged(product.weights, plainOrder(result.size()));
    }
    return product;
}

void lowerMatMul(Lowering& lowering, const Node& node) {
    const Value a = node.input(0);
    const Value b = node.input(1);
    Epilogue epilogue{{&node}};
    if (b.rank() != 2) {
        epilogue.extend(lowering, std::nullopt, false);
        return emitContraction(lowering, batchedProduct(lowering, node), epilogue);
    }
    const std::int64_t depth = a.shape().back();
    const View rows = lowering.reshapedOperand(a, {elementCount(a.shape()) / depth, depth});
    epilogue.extend(lowering, node.output().rank() - 1, b.isConstant());
    emitContraction(lowering, matrixProduct(lowering, node, rows, false), epilogue);
}

void lowerGemm(Lowering& lowering, const Node& node) {
    View a = lowering.operand(node.input(0));
    if (node.attribute("transA").intOr(0) != 0) a = swapLastAxes(a);
    Contraction product = matrixProduct(lowering, node, a, node.attribute("transB").intOr(0) != 0);

    const auto alpha = static_cast<float>(node.attribute("alpha").floatOr(1));
    const auto beta = static_cast<float>(node.attribute("beta").floatOr(1));
    const Dims dims = dimsOf(node.output());
    const Value c = beta == 0 ? Value() : node.input(2);
    const auto constantBias = perChannel(c, dims, 1);
    const bool runTimeBias =
        !constantBias && beta == 1 && (dimsOf(c) == Dims{dims[1]} || dimsOf(c) == Dims{1, dims[1]});

    Epilogue epilogue{{&node}};
    if ((alpha == 1 || product.constantWeights) && (!c || constantBias || runTimeBias)) {
        if (alpha != 1) epilogue.scale.assign(static_cast<std::size_t>(dims[1]), alpha);
        if (constantBias) epilogue.bias = *constantBias;
        for (double& number : epilogue.bias) number *= beta;
        if (runTimeBias) epilogue.runTimeBias = c;
        epilogue.extend(lowering, 1, node.input(1).isConstant());
    } else if (c) {
        product.afterwards = [=, addend = lowering.operand(c)](const View& y) {
            return loopOperation(y, y, addend, rowOf([=](float ab, float z) { return alpha * ab + beta * z; }));
        };
    } else {
        product.afterwards = [=](const View& y) {
            return loopOperation(y, y, y, rowOf([=](float ab, float) { return alpha * ab; }));
        };
    }
    emitContraction(lowering, product, epilogue);
}

}  // namespace

void addMatmulRules(Rules& rules) {
    rules["MatMul"] = {lowerMatMul};
    rules["Gemm"] = {lowerGemm};
}

}  // namespace opscope::onednn
