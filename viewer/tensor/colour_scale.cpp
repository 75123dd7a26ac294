#include "tensor/colour_scale.h"

#include <algorithm>
#include <cmath>

#include <opscope/tensor/statistics.h>

#include "shell/theme.h"

namespace opscope::viewer {

ColourScale::ColourScale(double reach) : reach_(reach) {
    // From the most negative to the most positive. Zero is nearest to the background, so magnitude stands out.
    using Stops = std::array<QRgb, 5>;
    const Stops stops = theme().dark ? Stops{0xa9d6ff, 0x3478d4, 0x272b35, 0xd4503a, 0xffc4a3}
                                     : Stops{0x143d8f, 0x5c9be0, 0xffffff, 0xf0805c, 0x9e1224};
    for (int step = 0; step <= 2 * kSteps; ++step) {
        const float along = 2.0F * static_cast<float>(step) / kSteps;
        const int stop = std::min(static_cast<int>(along), 3);
        ramp_[step] = mix(QColor(stops[stop]), QColor(stops[stop + 1]), along - static_cast<float>(stop)).rgb();
    }
}

QRgb ColourScale::operator()(double value) const {
    if (std::isnan(value)) return 0xffe619e6;
    if (std::isinf(value)) return value > 0 ? 0xfff2c200 : 0xff12b85c;
    const double share = reach_ > 0 ? std::clamp(value / reach_, -1.0, 1.0) : 0;
    return ramp_[kSteps + std::lround(share * kSteps)];
}

double reachOf(const Statistics& statistics) {
    return std::max(std::abs(statistics.minimum), std::abs(statistics.maximum));
}

QString shortNumber(double value, int digits) {
    const bool whole = std::abs(value) < 1e7 && value == std::floor(value);
    return whole ? QString::number(std::lround(value)) : QString::number(value, 'g', digits);
}

}  // namespace opscope::viewer
