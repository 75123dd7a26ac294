#include <cmath>

#include <opscope/base/parallel.h>
#include <opscope/ops/linear/product_bound.h>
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

// With r the rounding allowed on a term, and dx and dw the operands' bounds, each term is off by at most
//     (r |x| + dx) |w| + (|x| + dx) dw.
// The op is linear in each operand, so running it on those factors sums that over the terms.
void boundSumOfProducts(BoundContext& context, double terms, const Attributes& magnitudes) {
    const Tensor& y = context.output(0);
    const bool real = isFloat(y.type());
    if (y.size() == 0 || (!real && context.exact())) return;
    const double unit = real ? context.unit() : 0;
    const double perTerm = kRoundoffsPerTerm * unit;
    const Tensor& x = context.input(0);

    std::vector<Tensor> operands(context.inputCount());
    operands[0] = widened(x, perTerm, context.inputBound(0));
    operands[1] = widened(context.input(1), 1, {});
    if (context.hasInput(2)) operands[2] = widened(context.input(2), perTerm, context.inputBound(2));
    Tensor bound = std::move(context.rerun(std::move(operands), magnitudes).front());

    Tensor fromWeights;
    if (const Tensor& weightBound = context.inputBound(1)) {
        operands.assign(context.inputCount(), {});
        operands[0] = widened(x, 1, context.inputBound(0));
        operands[1] = weightBound;
        if (context.hasInput(2)) operands[2] = Tensor(ElementType::Float64, context.input(2).shape());
        fromWeights = std::move(context.rerun(std::move(operands), magnitudes).front());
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
            if (!real) out[i] = std::ceil(out[i]);
        }
    });
    context.setBound(0, std::move(bound));
}

}  // namespace opscope
