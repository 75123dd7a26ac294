#include <opscope/ops/elementwise/interval.h>

namespace opscope::elementwise {

Rounding::Rounding(const BoundContext& context)
    : float_(isFloat(context.output(0).type())),
      unit_(context.unit()),
      lowest_(lowestValue(context.output(0).type())),
      highest_(highestValue(context.output(0).type())) {
    if (!float_) return;
    const ElementType type = context.output(0).type();
    step_ = 2 * unitRoundoff(type);
    smallestNormal_ = smallestNormal(type);
    flushed_ = 4 * smallestNormal(type == ElementType::Float64 ? type : ElementType::Float32);
}

double Rounding::truncated(double y, double spread) const {
    if (!std::isfinite(y)) return kUnbounded;  // Such as a division by zero, which no specification defines.
    if (spread == 0) return 0;
    const double low = std::trunc(y - spread);
    const double high = std::trunc(y + spread);
    if (!(low >= lowest_ && high <= highest_)) return kUnbounded;  // It may wrap round.
    return std::max(high - std::trunc(y), std::trunc(y) - low);
}

}  // namespace opscope::elementwise
