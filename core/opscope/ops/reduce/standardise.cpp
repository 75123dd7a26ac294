#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <opscope/base/parallel.h>
#include <opscope/ops/reduce/lanes.h>
#include <opscope/ops/reduce/standardise.h>

namespace opscope {
namespace {

Moments momentsOf(std::span<const double> x, bool centred) {
    const auto count = static_cast<double>(x.size());
    const double mean = centred ? sumOf(x) / count : 0;
    double squares = 0;
    for (const double value : x) squares += (value - mean) * (value - mean);
    return {{mean}, {squares / count}};
}

/// Many kernels take the variance in one pass, as E[x^2] - E[x]^2. Its rounding error then follows the mean square,
/// which may be far larger than the variance. The operand's own error moves both forms alike.
void boundMoments(const Terms& x, bool centred, double unit, Moments& moments) {
    const auto count = static_cast<double>(x.size());
    const double mean = moments.mean.value;
    TrackedSum sum;
    TrackedSum squares;
    for (std::size_t i = 0; i < x.size(); ++i) {
        const double value = x.values[i];
        sum.add(value, x.bound(i));
        squares.add(value * value, x.bound(i) * (2 * std::abs(value - mean) + x.bound(i)));
    }
    const double meanRounding = centred ? sum.roundingError(unit) / count : 0;
    moments.mean.bound = centred ? sum.error(unit) / count : 0;
    moments.variance.bound = squares.error(unit) / count + meanRounding * (2 * std::abs(mean) + meanRounding);
}

/// Walks the entries of Coefficients in step with the elements that they serve.
class Cursor {
public:
    Cursor(const Coefficients& coefficients, std::size_t position)
        : of_(&coefficients),
          entry_(position / coefficients.repeat % coefficients.entries.size()),
          served_(position % coefficients.repeat) {}

    const Estimate& next() {
        const Estimate& entry = of_->entries[entry_];
        if (++served_ == of_->repeat) {
            served_ = 0;
            if (++entry_ == of_->entries.size()) entry_ = 0;
        }
        return entry;
    }

private:
    const Coefficients* of_;
    std::size_t entry_;
    std::size_t served_;
};

/// Sets each element of `result` to formula(x, mean, inverse deviation, scale, bias).
template <class Formula>
void apply(const Standardisation& task, Tensor& result, const Formula& formula) {
    if (task.x.size() == 0) return;
    parallelFor(task.outer * task.groups, grainFor(task.inner), [&](std::size_t first, std::size_t last) {
        std::vector<double> row(task.inner);
        std::vector<double> bounds(task.inner);
        Cursor scale(task.scale, first * task.inner);
        Cursor bias(task.bias, first * task.inner);
        for (std::size_t index = first; index < last; ++index) {
            const Moments& moments = task.moments[index % task.groups];
            const Estimate inverse = inverseDeviation(moments.variance, task.epsilon, task.unit);
            task.x.read(index * task.inner, row);
            if (task.xBound) task.xBound.read(index * task.inner, bounds);
            for (std::size_t i = 0; i < row.size(); ++i) {
                row[i] = formula(Estimate{row[i], bounds[i]}, moments.mean, inverse, scale.next(), bias.next());
            }
            result.write(index * task.inner, row);
        }
    });
}

Estimate times(const Estimate& a, const Estimate& b) {
    return {a.value * b.value, a.bound * (std::abs(b.value) + b.bound) + std::abs(a.value) * b.bound};
}

}  // namespace

std::vector<Estimate> estimatesOf(const Tensor& values, const Tensor& bounds) {
    std::vector<Estimate> estimates(values.size());
    for (std::size_t i = 0; i < estimates.size(); ++i) estimates[i] = {values.get(i), bounds ? bounds.get(i) : 0};
    return estimates;
}

Estimate inverseDeviation(const Estimate& variance, double epsilon, double unit) {
    const double inverse = 1 / std::sqrt(variance.value + epsilon);
    const double least = variance.value + epsilon - variance.bound;
    if (!(least > 0)) return {inverse, std::numeric_limits<double>::infinity()};
    return {inverse, 1 / std::sqrt(least) - inverse + 8 * unit * inverse};
}

void Standardisation::measure(bool centred) {
    moments.resize(groups);
    const Shape shape{static_cast<std::int64_t>(outer), static_cast<std::int64_t>(groups),
                      static_cast<std::int64_t>(inner)};
    Lanes(shape, std::array<std::size_t, 2>{0, 2}).forEach(x, xBound, [&](std::size_t group, const Terms& terms) {
        moments[group] = momentsOf(terms.values, centred);
        if (unit > 0) boundMoments(terms, centred, unit, moments[group]);
    });
}

void Standardisation::writeValues(Tensor& y) const {
    apply(*this, y, [](Estimate value, Estimate mean, Estimate inverse, Estimate gain, Estimate shift) {
        return (value.value - mean.value) * inverse.value * gain.value + shift.value;
    });
}

Tensor Standardisation::bounds() const {
    // Folded into x * a + b, the formula cancels after it rounds, so its error follows |x| + |mean|, not |x - mean|.
    // The steps after the standardisation may also be stored in x's own type.
    const double rounding = 8 * unit + 2 * unitRoundoff(x.type());
    const double flushed = underflowOf(unit);
    Tensor result = Tensor::uninitialised(ElementType::Float64, x.shape());
    apply(*this, result, [&](Estimate value, Estimate mean, Estimate inverse, Estimate gain, Estimate shift) {
        const Estimate factor = times(inverse, gain);
        const double folded = (std::abs(value.value) + std::abs(mean.value)) * std::abs(factor.value);
        return times({value.value - mean.value, value.bound + mean.bound}, factor).bound + shift.bound +
               rounding * (folded + std::abs(shift.value)) + flushed;
    });
    return result;
}

}  // namespace opscope
