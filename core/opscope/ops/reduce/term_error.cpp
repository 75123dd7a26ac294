#include <algorithm>
#include <cmath>
#include <limits>

#include <opscope/ops/reduce/term_error.h>

namespace opscope {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kFloatUnit = 0x1p-24;

// A mask this low has a bound that is huge, or even overflowed, and still no chance against any ordinary term.
constexpr double kMasked = -1e30;

double boundUnlessMasked(const Terms& terms, std::size_t i) {
    const double bound = terms.bound(i);
    if (std::isfinite(bound)) return bound;
    return terms.values[i] <= kMasked ? 0 : kInfinity;
}

double power(double magnitude, double p) {
    if (p == 1) return magnitude;
    return p == 2 ? magnitude * magnitude : std::pow(magnitude, p);
}

double root(double sum, double p) {
    return p == 2 ? std::sqrt(sum) : std::pow(sum, 1 / p);
}

}  // namespace

double underflowOf(double unit) {
    return unit < kFloatUnit ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
}

double summationError(double unit, double magnitude, double count, double sum) {
    return unit * (kRoundoffsPerTerm * magnitude + 4 * std::sqrt(count) * std::abs(sum)) + count * underflowOf(unit);
}

void TrackedSum::add(double term, double bound) {
    sum_ += term;
    magnitude_ += std::abs(term);
    carried_ += bound;
    count_ += 1;
    plain_ += static_cast<float>(term);
}

double TrackedSum::roundingError(double unit) const {
    // Equal terms, as in a flat image, all round the same way, so their error is no random walk and grows with their
    // number. The plain loop shows how much of that drift this very sum has.
    const double drift = std::isfinite(plain_) ? std::abs(plain_ - sum_) * std::min(1.0, unit / kFloatUnit) : 0;
    return summationError(unit, magnitude_, count_, sum_) + 2 * drift;
}

double sumOf(std::span<const double> values) {
    double sum = 0;
    for (const double value : values) sum += value;
    return sum;
}

double sumBound(const Terms& terms, double unit) {
    TrackedSum sum;
    for (std::size_t i = 0; i < terms.size(); ++i) sum.add(terms.values[i], terms.bound(i));
    return sum.error(unit);
}

double maximumOf(std::span<const double> values) {
    return values.empty() ? -kInfinity : values[positionOfMaximum(values)];
}

double maximumBound(const Terms& terms) {
    const double peak = maximumOf(terms.values);
    // Implementations differ on whether a NaN wins.
    if (std::isnan(peak)) return kInfinity;
    double bound = 0;
    for (std::size_t i = 0; i < terms.bounds.size(); ++i) {
        const double gap = terms.values[i] == peak ? 0 : peak - terms.values[i];
        bound = std::max(bound, boundUnlessMasked(terms, i) - gap);
    }
    return bound;
}

double lpNormOf(std::span<const double> values, double p) {
    double sum = 0;
    for (const double value : values) sum += power(std::abs(value), p);
    return root(sum, p);
}

double lpNormBound(const Terms& terms, double p, double unit) {
    TrackedSum sum;
    for (std::size_t i = 0; i < terms.size(); ++i) {
        const double magnitude = std::abs(terms.values[i]);
        const double term = power(magnitude, p);
        sum.add(term, power(magnitude + terms.bound(i), p) - term);
    }
    const double error = sum.error(unit);
    const double norm = root(sum.value(), p);
    const double above = root(sum.value() + error, p) - norm;
    const double below = norm - root(std::max(sum.value() - error, 0.0), p);
    // The exponent 1/p is itself rounded, which matters more the further the norm is from 1.
    const double rooting = norm > 0 ? unit * norm * (4 + 2 * std::abs(std::log(norm))) : 0;
    return std::max(above, below) + rooting;
}

double logSumExpOf(std::span<const double> values) {
    const double peak = maximumOf(values);
    if (!std::isfinite(peak)) return peak;
    double sum = 0;
    for (const double value : values) sum += std::exp(value - peak);
    return peak + std::log(sum);
}

double logSumExpBound(const Terms& terms, double unit) {
    const double peak = maximumOf(terms.values);
    if (!std::isfinite(peak)) return maximumBound(terms);
    TrackedSum sum;
    Interval range;
    for (std::size_t i = 0; i < terms.size(); ++i) {
        const Interval term = exponentialRange(terms, i, peak, unit);
        sum.add(std::exp(terms.values[i] - peak));
        range.low += term.low;
        range.high += term.high;
    }
    const double total = sum.value();
    return std::log(std::max(range.high / total, total / range.low)) + sum.error(unit) / total +
           unit * (2 * std::abs(peak) + 8 * std::log(total));
}

std::size_t positionOfMaximum(std::span<const double> values, bool last) {
    std::size_t best = 0;
    for (std::size_t i = 1; i < values.size(); ++i) {
        if (std::isnan(values[best])) {
            if (last && std::isnan(values[i])) best = i;
        } else if (std::isnan(values[i]) || values[i] > values[best] || (last && values[i] == values[best])) {
            best = i;
        }
    }
    return best;
}

bool mayBeMaximum(const Terms& terms, std::size_t i, std::size_t best) {
    return !(terms.values[i] + boundUnlessMasked(terms, i) < terms.values[best] - boundUnlessMasked(terms, best));
}

Interval exponentialRange(const Terms& terms, std::size_t i, double peak, double unit) {
    const double exponent = terms.values[i] - peak;
    if (exponent == -kInfinity) return {};
    // Subtracting the peak and reducing the argument round in proportion to the exponent; the polynomial adds a few
    // roundoffs of its own.
    const double slack = boundUnlessMasked(terms, i) + unit * (16 + 4 * std::abs(exponent));
    return {std::exp(exponent - slack), std::exp(exponent + slack)};
}

}  // namespace opscope
