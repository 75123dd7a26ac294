#pragma once

#include <cstddef>
#include <span>

namespace opscope {

/// Numbers that an op combines into one result, and how far each may be off.
struct Terms {
    std::span<const double> values;
    std::span<const double> bounds;  ///< Empty if all are exact.

    std::size_t size() const { return values.size(); }
    double bound(std::size_t i) const { return bounds.empty() ? 0 : bounds[i]; }
};

/// The roundoffs allowed on the sum of the terms' magnitudes. Correct float32 kernels were measured within 13; the
/// rest is for weights that were rescaled or transformed ahead of time.
inline constexpr double kRoundoffsPerTerm = 32;

/// The magnitude below which arithmetic with this unit roundoff may flush a result to zero.
double underflowOf(double unit);

/// How far rounding may move a sum of `count` terms, in any order of addition. `magnitude` is the sum of their
/// absolute values. Where the terms share a sign the partial sums grow to `sum`, and their roundings add up as a
/// random walk: hence a part that grows with the root of `count`.
double summationError(double unit, double magnitude, double count, double sum);

/// A sum, with the error that a correct implementation may make in it.
class TrackedSum {
public:
    void add(double term, double bound = 0);
    double value() const { return sum_; }
    double roundingError(double unit) const;
    double error(double unit) const { return roundingError(unit) + carried_; }

private:
    double sum_ = 0;
    double magnitude_ = 0;
    double carried_ = 0;
    double count_ = 0;
    float plain_ = 0;  // What a left-to-right float32 loop gets.
};

/// Each combination, and then its error bound. NaN terms give NaN.
double sumOf(std::span<const double> values);
double sumBound(const Terms& terms, double unit);

double maximumOf(std::span<const double> values);  ///< Of none, -infinity.
double maximumBound(const Terms& terms);

double lpNormOf(std::span<const double> values, double p);
double lpNormBound(const Terms& terms, double p, double unit);

double logSumExpOf(std::span<const double> values);
double logSumExpBound(const Terms& terms, double unit);

/// The position of the first largest value, or of the last. A NaN counts as the largest. There must be a value.
std::size_t positionOfMaximum(std::span<const double> values, bool last = false);

/// Whether term `i` ties with the largest, at `best`, or may pass it within their bounds.
bool mayBeMaximum(const Terms& terms, std::size_t i, std::size_t best);

struct Interval {
    double low = 0;
    double high = 0;
};

/// Where exp(terms[i] - peak) may land, with an approximated exp. A masked term stays at zero, whatever its bound.
Interval exponentialRange(const Terms& terms, std::size_t i, double peak, double unit);

}  // namespace opscope
