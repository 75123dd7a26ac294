#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include <opscope/ops/bound_context.h>
#include <opscope/ops/elementwise/broadcast.h>

/// An elementwise op's error bound has two parts: the *spread* of its formula over the intervals in which the
/// operands may lie, and the *rounding* of the implementation itself.
namespace opscope::elementwise {

inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();

/// A value that may be off by up to `error`.
struct Interval {
    double value;
    double error;

    bool exact() const { return error == 0; }
    bool bounded() const { return error < kUnbounded; }
    double low() const { return value - reach(); }
    double high() const { return value + reach(); }
    bool contains(double point) const { return low() <= point && point <= high(); }

    /// Masks are computed from exact zeros and ones, and then multiplied by 3.4e38. No implementation rounds
    /// arithmetic on those, and the least allowance for it would leave every unmasked element without a bound.
    bool isFlag() const { return exact() && (value == 0 || std::abs(value) == 1); }

private:
    // An error near float64's own precision could vanish when it is added to the value.
    double reach() const {
        const double size = std::abs(value);
        return error > 0 && error < size * 0x1p-30 && size < kUnbounded ? error + size * 0x1p-52 : error;
    }
};

/// |a - b|, where an infinity or NaN is no distance from its like and infinitely far from all else.
inline double distance(double a, double b) {
    const double gap = std::abs(a - b);
    if (!std::isnan(gap)) return gap;
    return a == b || (std::isnan(a) && std::isnan(b)) ? 0 : kUnbounded;
}

/// |x| as a scale for rounding errors, of which an infinity or NaN has none.
inline double magnitude(double x) {
    return std::isfinite(x) ? std::abs(x) : 0;
}

/// How far from `y` a formula may go that is monotonic on `x`, except at `turn` and `-turn`.
template <class Formula>
double spread(const Formula& formula, double y, Interval x, double turn = 0) {
    if (x.exact()) return 0;
    if (!x.bounded()) return kUnbounded;
    double widest = std::max(distance(formula(x.low()), y), distance(formula(x.high()), y));
    for (const double point : {turn, -turn}) {
        if (x.contains(point)) widest = std::max(widest, distance(formula(point), y));
    }
    return widest;
}

/// The same for a formula that is monotonic in each of two operands, except at zero.
template <class Formula>
double spread(const Formula& formula, double y, Interval a, Interval b) {
    const auto alongA = [&](double right) {
        return a.exact() ? distance(formula(a.value, right), y)
                         : spread([&](double left) { return formula(left, right); }, y, a);
    };
    if (b.exact()) return a.exact() ? 0 : alongA(b.value);
    if (!b.bounded()) return kUnbounded;
    return std::max({alongA(b.low()), alongA(b.high()), b.contains(0) ? alongA(0) : 0.0});
}

/// What an implementation's own arithmetic and its storing of result 0 add to a spread.
class Rounding {
public:
    explicit Rounding(const BoundContext& context);

    /// `y` is the unrounded result, and `scale` the arithmetic's error in units of roundoff.
    double operator()(double y, double spread, double scale) const {
        if (!float_) return truncated(y, spread);
        if (!std::isfinite(y)) return spread;
        const double error = spread + unit_ * scale;
        const double size = std::abs(y) + error;
        if (size == 0) return 0;
        return error + step_ * std::max(size, smallestNormal_) + (size < flushed_ ? flushed_ : 0);
    }

private:
    double truncated(double y, double spread) const;

    bool float_;
    double unit_;
    double step_ = 0;  // Relative. Two close values may round to neighbours, a whole step apart.
    double smallestNormal_ = 0;
    double flushed_ = 0;  // Below this, fast arithmetic gives zero.
    double lowest_;
    double highest_;
};

/// Sets result 0's bound to a formula of these tensors' elements. The formula accounts for all rounding.
template <class Formula, class... Tensors>
void setBoundTo(BoundContext& context, const Formula& formula, const Tensors&... tensors) {
    Tensor bound = Tensor::uninitialised(ElementType::Float64, context.output(0).shape());
    mapElements<double>(bound, formula, tensors...);
    context.setUnroundedBound(0, std::move(bound));
}

/// The same with a formula of the intervals of the first operands, one for each position in K.
template <std::size_t... K, class Formula>
void boundByIntervals(BoundContext& context, const Formula& formula) {
    const auto block = [&](std::span<const double* const> in, std::span<double> out) {
        for (std::size_t i = 0; i < out.size(); ++i) out[i] = formula(Interval{in[K][i], in[sizeof...(K) + K][i]}...);
    };
    const std::array<Tensor, 2 * sizeof...(K)> tensors{context.input(K)..., context.inputBound(K)...};
    Tensor bound = Tensor::uninitialised(ElementType::Float64, context.output(0).shape());
    mapBlocks(bound, tensors, BlockFormula<double>(block));
    context.setUnroundedBound(0, std::move(bound));
}

}  // namespace opscope::elementwise
