#include <algorithm>
#include <cmath>

#include <opscope/base/limits.h>
#include <opscope/base/parallel.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/linear/gemm.h>
#include <opscope/ops/linear/register.h>
#include <opscope/ops/linear/sum_of_products.h>
#include <opscope/ops/reduce/lanes.h>
#include <opscope/ops/reduce/spread.h>

namespace opscope {
namespace {

/// The products that a node asks for, and which matrix of each operand goes into each.
struct Products {
    GemmShape shape;
    std::vector<std::size_t> matrixOfA{0};
    std::vector<std::size_t> matrixOfB{0};

    std::size_t firstOfA(std::size_t batch) const { return matrixOfA[batch] * shape.rows * shape.depth; }
    std::size_t firstOfB(std::size_t batch) const { return matrixOfB[batch] * shape.depth * shape.columns; }
};

/// `finish` may change each block of sums before it is rounded into `y`.
void multiplyReals(const Products& products, const Factors& factors, Tensor& y, BlockAccess finish) {
    const GemmShape& shape = products.shape;
    const auto readA = [&](const MatrixBlock& block, std::span<double> out) {
        readBlock(factors.x, products.firstOfA(block.batch), shape.transposeA ? shape.rows : shape.depth, block, out);
    };
    const auto readB = [&](const MatrixBlock& block, std::span<double> out) {
        factors.readWeights(products.firstOfB(block.batch), shape.transposeB ? shape.depth : shape.columns, block, out);
    };
    gemm(shape, readA, readB, [&](const MatrixBlock& block, std::span<double> sums) {
        finish(block, sums);
        writeBlock(y, block.batch * shape.rows * shape.columns, shape.columns, block, sums);
    });
}

/// Exact, but for wrapping as two's complement does.
Ints multiplyIntegers(const Products& products, const Tensor& a, const Tensor& b) {
    const GemmShape& shape = products.shape;
    const Ints left = a.toInts();
    const Ints right = b.toInts();
    const std::size_t step = shape.transposeB ? shape.depth : 1;
    Ints result(shape.batches * shape.rows * shape.columns);
    parallelFor(shape.batches * shape.rows, grainFor(shape.depth * shape.columns),
                [&](std::size_t first, std::size_t last) {
                    for (std::size_t index = first; index < last; ++index) {
                        const std::size_t batch = index / shape.rows;
                        const std::size_t row = index % shape.rows;
                        std::int64_t* sums = result.data() + index * shape.columns;
                        for (std::size_t k = 0; k < shape.depth; ++k) {
                            const std::uint64_t factor =
                                left[products.firstOfA(batch) +
                                     (shape.transposeA ? k * shape.rows + row : row * shape.depth + k)];
                            const std::int64_t* from =
                                right.data() + products.firstOfB(batch) + (shape.transposeB ? k : k * shape.columns);
                            for (std::size_t j = 0; j < shape.columns; ++j)
                                sums[j] = static_cast<std::int64_t>(sums[j] + factor * from[j * step]);
                        }
                    }
                });
    return result;
}

// MatMul

/// The axes before an operand's matrices. A vector has none.
template <class T>
std::vector<T> batchPart(const std::vector<T>& sizes) {
    return {sizes.begin(), sizes.end() - std::min<std::ptrdiff_t>(2, std::ssize(sizes))};
}

void inferMatMul(InferContext& context) {
    const ElementType element = context.commonElementType({0, 1});
    context.requireNumber(0);
    context.requireRank(0, 1, limits::kRank);
    context.requireRank(1, 1, limits::kRank);
    const Dims& a = context.dims(0);
    const Dims& b = context.dims(1);
    context.unify(a.back(), b[b.size() == 1 ? 0 : b.size() - 2], "inner sizes");
    Dims dims = context.broadcast(batchPart(a), batchPart(b));
    if (a.size() > 1) dims.push_back(a[a.size() - 2]);
    if (b.size() > 1) dims.push_back(b.back());
    context.setOutput(0, element, std::move(dims));
}

Products matMulProducts(const Shape& a, const Shape& b, const Shape& y) {
    Products products;
    GemmShape& shape = products.shape;
    shape.depth = a.back();
    shape.columns = b.size() > 1 ? b.back() : 1;
    if (b.size() <= 2) {  // Every row of A meets the same matrix, so they make one tall product.
        shape.rows = elementCount(std::span(a).first(a.size() - 1));
        return products;
    }
    shape.rows = a.size() > 1 ? a[a.size() - 2] : 1;
    const std::span<const std::int64_t> batch = std::span(y).first(std::max(a.size(), b.size()) - 2);
    products.matrixOfA = spreadPositions(batchPart(a), batch);
    products.matrixOfB = spreadPositions(batchPart(b), batch);
    shape.batches = products.matrixOfA.size();
    return products;
}

void matMul(const OpContext& /*context*/, const Factors& factors, Tensor& y) {
    const Tensor& a = factors.x;
    const Tensor& b = factors.w;
    const Products products = matMulProducts(a.shape(), b.shape(), y.shape());
    if (!isFloat(y.type())) return y.write(0, multiplyIntegers(products, a, b));
    multiplyReals(products, factors, y, [](const MatrixBlock&, std::span<double>) {});
}

void boundMatMul(BoundContext& context) {
    boundSumOfProducts(context, matMul, static_cast<double>(context.input(0).shape().back()));
}

double matMulFlops(const CostContext& context) {
    return 2 * static_cast<double>(elementCount(context.outputShape(0))) *
           static_cast<double>(context.inputShape(0).back());
}

// Gemm

std::size_t innerAxisOfA(const OpContext& context) {
    return context.intAttribute("transA") != 0 ? 0 : 1;
}

std::size_t innerAxisOfB(const OpContext& context) {
    return context.intAttribute("transB") != 0 ? 1 : 0;
}

void inferGemm(InferContext& context) {
    const ElementType element = context.commonElementType({0, 1, 2});
    context.requireNumber(0);
    context.requireRank(0, 2, 2);
    context.requireRank(1, 2, 2);
    const Dims a = context.ranked(0) ? context.dims(0) : Dims(2);
    const Dims b = context.ranked(1) ? context.dims(1) : Dims(2);
    context.unify(a[innerAxisOfA(context)], b[innerAxisOfB(context)], "inner sizes");
    Dims dims{a[1 - innerAxisOfA(context)], b[1 - innerAxisOfB(context)]};
    requireSpreadsOver(context, 2, dims, "C");
    context.setOutput(0, element, std::move(dims));
}

bool isWhole(double factor) {
    return std::abs(factor) < 0x1p62 && factor == std::trunc(factor);
}

/// Whether the node computes in integers throughout. With a fractional factor, integers go through doubles.
bool integralGemm(const OpContext& context, ElementType element) {
    return !isFloat(element) && isWhole(context.floatAttribute("alpha")) && isWhole(context.floatAttribute("beta"));
}

void scaledProduct(const OpContext& context, const Factors& factors, Tensor& y) {
    const Tensor& a = factors.x;
    const Tensor& b = factors.w;
    const auto factor = [&](const char* name) {
        const double value = context.floatAttribute(name);
        return factors.magnitudes ? std::abs(value) : value;
    };
    const double alpha = factor("alpha");
    const double beta = factor("beta");
    const Tensor c = factors.bias && beta != 0 ? factors.bias : Tensor(y.type(), {});
    const std::size_t columnStep = c.rank() > 0 && c.shape().back() != 1 ? 1 : 0;
    const std::size_t rowStep = c.rank() == 2 && c.shape()[0] != 1 ? c.shape()[1] : 0;
    const Products products{{.rows = static_cast<std::size_t>(y.shape()[0]),
                             .depth = static_cast<std::size_t>(a.shape()[innerAxisOfA(context)]),
                             .columns = static_cast<std::size_t>(y.shape()[1]),
                             .transposeA = innerAxisOfA(context) == 0,
                             .transposeB = innerAxisOfB(context) == 1}};
    if (integralGemm(context, y.type())) {
        Ints sums = multiplyIntegers(products, a, b);
        const std::uint64_t wholeAlpha = static_cast<std::int64_t>(alpha);
        const std::uint64_t wholeBeta = static_cast<std::int64_t>(beta);
        const std::size_t columns = products.shape.columns;
        for (std::size_t i = 0; i < sums.size(); ++i) {
            const std::int64_t added = c.getInt(i / columns * rowStep + i % columns * columnStep);
            sums[i] = static_cast<std::int64_t>(wholeAlpha * sums[i] + wholeBeta * added);
        }
        return y.write(0, sums);
    }
    const std::vector<double> added = c.toDoubles();
    multiplyReals(products, factors, y, [&](const MatrixBlock& block, std::span<double> sums) {
        for (std::size_t i = 0; i < block.rows; ++i) {
            for (std::size_t j = 0; j < block.columns; ++j) {
                double& sum = sums[i * block.columns + j];
                sum = alpha * sum + beta * added[(block.row + i) * rowStep + (block.column + j) * columnStep];
            }
        }
    });
}

void boundGemm(BoundContext& context) {
    const Tensor& a = context.input(0);
    // The specification does not say how or when a fraction of an integer is rounded.
    if (!isFloat(a.type()) && !integralGemm(context, a.type())) return context.setUnbounded();
    boundSumOfProducts(context, scaledProduct, static_cast<double>(a.shape()[innerAxisOfA(context)]));
}

double gemmFlops(const CostContext& context) {
    const auto depth = static_cast<double>(context.inputShape(0)[innerAxisOfA(context)]);
    return static_cast<double>(elementCount(context.outputShape(0))) * (2 * depth + (context.hasInput(2) ? 1 : 0));
}

}  // namespace

void registerMatrixProducts(OpRegistry& registry) {
    registry.add({.name = "MatMul",
                  .category = OpCategory::MatrixProduct,
                  .inputs = 2,
                  .infer = inferMatMul,
                  .kernel = computeSumOfProducts<matMul>,
                  .bound = boundMatMul,
                  .flops = matMulFlops});
    registry.add({.name = "Gemm",
                  .category = OpCategory::MatrixProduct,
                  .inputs = {2, 3},
                  .defaults = {{"alpha", 1.0F}, {"beta", 1.0F}, {"transA", 0}, {"transB", 0}},
                  .infer = inferGemm,
                  .kernel = computeSumOfProducts<scaledProduct>,
                  .bound = boundGemm,
                  .flops = gemmFlops});
}

}  // namespace opscope
