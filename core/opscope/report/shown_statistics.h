#pragma once

#include <cmath>

#include <opscope/trace/trace.h>

namespace opscope {

/// A value's statistics, with NaN in place of the zeros that describe nothing where it has no finite real number.
inline Statistics shownStatistics(const ObservedValue& value) {
    Statistics shown = value.statistics;
    const bool real = value.type != ElementType::String && !isComplex(value.type);
    if (!real || elementCount(value.shape) <= shown.nans + shown.positiveInfinities + shown.negativeInfinities)
        shown.minimum = shown.maximum = shown.mean = shown.deviation = std::nan("");
    return shown;
}

}  // namespace opscope
