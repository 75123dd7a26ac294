#pragma once

#include <vector>

#include <QString>

namespace opscope::viewer {

struct Range {
    double low = 0;
    double high = 1;

    double length() const { return high - low; }
    bool operator==(const Range&) const = default;
};

/// A linear map between a range of values, which must not be empty, and pixels. For a logarithmic axis, the values
/// are exponents.
struct Axis {
    Range values;
    double lowPixel = 0;
    double highPixel = 1;

    double pixelOf(double value) const {
        return lowPixel + (value - values.low) / values.length() * (highPixel - lowPixel);
    }
    double valueAt(double pixel) const {
        return values.low + (pixel - lowPixel) / (highPixel - lowPixel) * values.length();
    }
};

struct Tick {
    double pixel = 0;
    QString label;
};

/// The multiples of 1, 2 or 5 times a power of ten that lie on the axis, at least `gap` pixels and `finest` apart.
std::vector<double> roundValues(const Axis& axis, double gap, double finest = 0);

/// Ticks at whole numbers: "1,000".
std::vector<Tick> countTicks(const Axis& axis, double gap);

/// Ticks on an axis of exponents: "1e-6".
std::vector<Tick> decadeTicks(const Axis& axis, double gap);

/// Ticks at round numbers of a binary unit: "1.5 MiB".
std::vector<Tick> byteTicks(const Axis& axis, double gap);

/// `wanted`, at least `shortest` long, and moved or cut to lie within `whole`.
Range confine(Range wanted, const Range& whole, double shortest);

}  // namespace opscope::viewer
