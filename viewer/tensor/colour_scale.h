#pragma once

#include <array>

#include <QColor>
#include <QString>

namespace opscope {
struct Statistics;
}

namespace opscope::viewer {

/// Diverging colours in the current theme: blue at -reach, neutral at zero and red at +reach.
/// NaN and the infinities have hues that no number has.
class ColourScale {
public:
    explicit ColourScale(double reach);
    QRgb operator()(double value) const;

private:
    static constexpr int kSteps = 128;  // On each side of zero.
    double reach_;
    std::array<QRgb, 2 * kSteps + 1> ramp_;
};

/// The largest finite magnitude.
double reachOf(const Statistics& statistics);

/// To a few digits, for scales and statistics.
QString shortNumber(double value, int digits = 4);

}  // namespace opscope::viewer
