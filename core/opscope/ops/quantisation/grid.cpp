#include <opscope/ops/elementwise/interval.h>
#include <opscope/ops/quantisation/grid.h>
#include <opscope/tensor/small_float.h>

namespace opscope::quantisation {
namespace {

using elementwise::distance;
using elementwise::kUnbounded;
using elementwise::magnitude;

/// The value of a quantised type that stands for a quotient. It never falls as the quotient or the zero point rises.
class Nearest {
public:
    Nearest(ElementType type, bool saturate)
        : type_(type),
          float_(isFloat(type)),
          overflow_(saturate ? Overflow::Saturate : Overflow::Special),
          lowest_(lowestValue(type)),
          highest_(highestValue(type)) {}

    double operator()(double quotient, double zero) const {
        // Adding a zero point of 0 would lose the sign of -0.
        if (float_) return roundToType(type_, zero == 0 ? quotient : quotient + zero, overflow_);
        return std::clamp(std::nearbyint(quotient) + zero, lowest_, highest_);
    }

private:
    ElementType type_;
    bool float_;
    Overflow overflow_;
    double lowest_;
    double highest_;
};

}  // namespace

Datum withBound(Tensor values, Tensor bound) {
    Datum datum(std::move(values));
    datum.bound = std::move(bound);
    return datum;
}

bool mayBeSingle(const Dims& dims) {
    return dims.empty() || (dims.size() == 1 && !provablyDifferent(dims[0], 1));
}

void dequantise(const Tensor& stored, const Grid& grid, Tensor& real) {
    const auto formula = [](double x, double scale, double zero) { return (x - zero) * scale; };
    mapElements<double>(real, formula, stored, grid.scale.tensor, grid.zero.tensor);
}

Tensor dequantisationBound(const Datum& stored, const Grid& grid, double relative) {
    const auto formula = [&](double x, double xError, double scale, double scaleError, double zero, double zeroError) {
        const double steps = xError + zeroError;
        return steps * (magnitude(scale) + scaleError) +
               magnitude(x - zero) * (scaleError + relative * magnitude(scale));
    };
    Tensor bound = Tensor::uninitialised(ElementType::Float64, stored.tensor.shape());
    mapElements<double>(bound, formula, stored.tensor, stored.bound, grid.scale.tensor, grid.scale.bound,
                        grid.zero.tensor, grid.zero.bound);
    return bound;
}

void quantise(const Tensor& real, const Grid& grid, ElementType precision, bool saturate, Tensor& stored) {
    const Nearest nearest(stored.type(), saturate);
    const auto rounded = [&](double value) {
        return precision == ElementType::Float32 ? static_cast<float>(value) : roundToType(precision, value);
    };
    const auto formula = [&](double x, double scale, double zero) {
        return nearest(rounded(rounded(x) / rounded(scale)), zero);
    };
    mapElements<double>(stored, formula, real, grid.scale.tensor, grid.zero.tensor);
}

Tensor quantisationBound(const Datum& real, const Grid& grid, double relative, bool saturate, const Tensor& stored) {
    const Nearest nearest(stored.type(), saturate);
    const double unit = unitRoundoff(ElementType::Float32);
    const auto formula = [&](double y, double x, double xError, double scale, double scaleError, double zero,
                             double zeroError) {
        const double quotient = x / scale;
        const double leastScale = std::abs(scale) - scaleError;
        if (!(leastScale > 0) || !(xError + zeroError < kUnbounded)) return kUnbounded;
        // Some runtimes add the zero point before they round, which costs the sum a rounding of its own.
        const double size = magnitude(quotient);
        const double reach = (xError + size * scaleError) / leastScale + relative * size + 2 * unit * std::abs(zero);
        // No integer stands for NaN, so that comes out infinitely far from whatever was stored.
        return std::max(distance(nearest(quotient - reach, zero - zeroError), y),
                        distance(nearest(quotient + reach, zero + zeroError), y));
    };
    Tensor bound = Tensor::uninitialised(ElementType::Float64, stored.shape());
    mapElements<double>(bound, formula, stored, real.tensor, real.bound, grid.scale.tensor, grid.scale.bound,
                        grid.zero.tensor, grid.zero.bound);
    return bound;
}

}  // namespace opscope::quantisation
