#pragma once

#include <opscope/ops/bound_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/linear/gemm.h>

namespace opscope {

/// The operands of an op whose every result element is a sum of products of x and w, plus a bias if there is one.
/// Their element types may differ.
struct Factors {
    Tensor x;
    Tensor w;
    Tensor bias;
    /// Drops the signs of w and of the node's own factors as they are read, which spares a copy of the weights.
    bool magnitudes = false;

    /// As readBlock(), from w.
    void readWeights(std::size_t first, std::size_t width, const MatrixBlock& block, std::span<double> out) const;
};

/// Fills `y`, which has the result's shape and is not empty.
using SumOfProducts = void (*)(const OpContext& context, const Factors& factors, Tensor& y);

template <SumOfProducts product>
void computeSumOfProducts(KernelContext& context) {
    product(context, {context.input(0), context.input(1), context.input(2)}, context.output(0));
}

/// `terms` is the number of products in each sum. `allowance`, if given, is added to the bound.
void boundSumOfProducts(BoundContext& context, SumOfProducts product, double terms, const Tensor& allowance = {});

}  // namespace opscope
