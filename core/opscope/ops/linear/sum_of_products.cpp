#include <cmath>

#include <opscope/base/parallel.h>
#include <opscope/ops/linear/sum_of_products.h>
#include <opscope/ops/reduce/lanes.h>

namespace opscope {
namespace {

/// factor * |values| + bounds, as float64. `bounds` may be no tensor.
Tensor widened(const Tensor& values, double factor, const Tensor& bounds) {
    Tensor result = Tensor::uninitialised(ElementType::Float64, values.shape());
    parallelFor(result.size(), grainFor(1), [&](std::size_t first, std::size_t last) {
        const std::span<double> out = result.mutableAs<double>().subspan(first, last - first);
        values.read(first, out);
        for (double& value : out) value = factor * std::abs(value);
        if (!bounds) return;
        const std::span<const double> added = bounds.as<double>().subspan(first);
        for (std::size_t i = 0; i < out.size(); ++i) out[i] += added[i];
    });
    return result;
}

}  // namespace

void Factors::readWeights(std::size_t first, std::size_t width, const MatrixBlock& block, std::span<double> out) const {
    readBlock(w, first, width, block, out);
    if (!magnitudes) return;
    double* weights = out.data();
#pragma omp simd
    for (std::size_t i = 0; i < out.size(); ++i) weights[i] = std::abs(weights[i]);
}

// With r the rounding allowed on a term, and dx and dw the operands' bounds, each term is off by at most
//     (r |x| + dx) |w| + (|x| + dx) dw.
// The op is linear in each operand, so running it on those factors sums that over the terms.
void boundSumOfProducts(BoundContext& context, SumOfProducts product, double terms, const Tensor& allowance) {
    const Tensor& y = context.output(0);
    const bool real = isFloat(y.type());
    if (y.size() == 0 || (!real && context.exact())) return;
    const double unit = real ? context.unit() : 0;
    const double perTerm = kRoundoffsPerTerm * unit;
    const Tensor& x = context.input(0);

    const Tensor bias = context.hasInput(2) ? widened(context.input(2), perTerm, context.inputBound(2)) : Tensor();
    Tensor bound = Tensor::uninitialised(ElementType::Float64, y.shape());
    product(context, {widened(x, perTerm, context.inputBound(0)), context.input(1), bias, true}, bound);

    Tensor fromWeights;
    if (const Tensor& weightBound = context.inputBound(1)) {
        fromWeights = Tensor::uninitialised(ElementType::Float64, y.shape());
        product(context, {widened(x, 1, context.inputBound(0)), weightBound, {}, true}, fromWeights);
    }

    // The rest of summationError() is a straight line in |y|.
    const double flushed = real ? summationError(unit, 0, terms, 0) : 0;
    const double slope = real ? summationError(unit, 0, terms, 1) - flushed : 0;
    parallelFor(y.size(), grainFor(1), [&](std::size_t first, std::size_t last) {
        std::vector<double> sums(last - first);
        y.read(first, sums);
        const std::span<double> out = bound.mutableAs<double>().subspan(first);
        const double* extra = fromWeights ? fromWeights.as<double>().data() + first : nullptr;
        for (std::size_t i = 0; i < sums.size(); ++i) {
            out[i] += slope * std::abs(sums[i]) + flushed + (extra != nullptr ? extra[i] : 0);
            if (allowance) out[i] += allowance.as<double>()[first + i];
            if (!real) out[i] = std::ceil(out[i]);
        }
    });
    context.setBound(0, std::move(bound));
}

}  // namespace opscope
