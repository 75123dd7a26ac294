#include "chart/axis.h"

#include <algorithm>
#include <cmath>

namespace opscope::viewer {

std::vector<double> roundValues(const Axis& axis, double gap, double finest) {
    const double least = std::max(finest, axis.values.length() * gap / std::abs(axis.highPixel - axis.lowPixel));
    if (!std::isfinite(least) || least <= 0) return {};
    const double power = std::pow(10.0, std::floor(std::log10(least)));
    const double step = power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
    const double first = std::ceil(axis.values.low / step);
    const auto count = static_cast<int>(std::floor(axis.values.high / step) - first) + 1;
    std::vector<double> values;
    for (int i = 0; i < count; ++i) values.push_back((first + i) * step);
    return values;
}

std::vector<Tick> countTicks(const Axis& axis, double gap) {
    std::vector<Tick> ticks;
    for (const double value : roundValues(axis, gap, 1)) {
        ticks.push_back({axis.pixelOf(value), QStringLiteral("%L1").arg(std::llround(value))});
    }
    return ticks;
}

std::vector<Tick> decadeTicks(const Axis& axis, double gap) {
    std::vector<Tick> ticks;
    for (const double value : roundValues(axis, gap, 1)) {
        const long exponent = std::lround(value);
        ticks.push_back(
            {axis.pixelOf(value), exponent == 0 ? QStringLiteral("1") : QStringLiteral("1e%1").arg(exponent)});
    }
    return ticks;
}

std::vector<Tick> byteTicks(const Axis& axis, double gap) {
    constexpr const char* kUnits[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    Axis scaled = axis;
    std::size_t unit = 0;
    for (; scaled.values.high >= 1024 && unit + 1 < std::size(kUnits); ++unit) {
        scaled.values = {scaled.values.low / 1024, scaled.values.high / 1024};
    }
    std::vector<Tick> ticks;
    for (const double value : roundValues(scaled, gap, unit == 0 ? 1 : 0.001)) {
        ticks.push_back({scaled.pixelOf(value), value == 0
                                                    ? QStringLiteral("0")
                                                    : QString::number(value) + u' ' + QLatin1String(kUnits[unit])});
    }
    return ticks;
}

Range confine(Range wanted, const Range& whole, double shortest) {
    const double length = std::max(wanted.length(), shortest);
    if (length >= whole.length()) return whole;
    const double low = std::clamp((wanted.low + wanted.high - length) / 2, whole.low, whole.high - length);
    return {low, low + length};
}

}  // namespace opscope::viewer
