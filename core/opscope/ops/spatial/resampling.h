#pragma once

#include <cstdint>
#include <vector>

#include <opscope/ops/op_context.h>
#include <opscope/tensor/tensor.h>

/// Where the results of Resize and Upsample come from, one axis at a time.
namespace opscope {

/// One axis of a resize.
struct ResizeAxis {
    std::size_t axis = 0;
    std::int64_t input = 0;
    std::int64_t output = 0;
    double scale = 1;
    double exactOutput = 0;  ///< Before it is rounded down, where the node gives scales.
    double cropStart = 0;    ///< As a fraction of the input.
    double cropEnd = 1;
};

struct Tap {
    std::int64_t index = 0;
    double weight = 0;
};

/// The elements whose weighted sum is one result. None means the extrapolation value.
using Taps = std::vector<Tap>;

/// A node's attributes, checked. Upsample and Resize 10 read as the later modes that they equal.
class Resampler {
public:
    explicit Resampler(const OpContext& context);

    bool nearest() const { return filter_ == Filter::Nearest; }
    bool crops() const { return mapping_ == Mapping::Crop; }
    double extrapolation() const { return extrapolation_; }

    /// Whether the axis is passed through as it is.
    bool leavesAlone(const ResizeAxis& axis) const;

    /// The place in the input that result `index` samples.
    double coordinate(const ResizeAxis& axis, std::int64_t index) const;

    /// The furthest places that a correct implementation may sample instead, as it computes them in float32.
    std::vector<double> otherCoordinates(const ResizeAxis& axis, std::int64_t index) const;

    Taps taps(const ResizeAxis& axis, double coordinate) const;

private:
    // Each in the order of its attribute's names.
    enum class Filter : std::uint8_t { Nearest, Linear, Cubic };
    enum class Mapping : std::uint8_t { HalfPixel, Symmetric, PyTorch, AlignCorners, Asymmetric, TensorFlow, Crop };
    enum class Rounding : std::uint8_t { PreferFloor, PreferCeil, Floor, Ceil, Legacy };

    double rounded(double coordinate, double scale) const;
    double weight(double distance) const;

    Filter filter_;
    Mapping mapping_ = Mapping::Asymmetric;
    Rounding rounding_ = Rounding::Legacy;
    double cubic_ = 0;
    double extrapolation_ = 0;
    bool excludeOutside_ = false;
    bool antialias_ = false;
};

/// The position of a string attribute's value among `names`. Throws, listing them, if it is none of them.
std::size_t choiceOf(const OpContext& context, std::string_view attribute, const Strings& names);

/// From this version Resize has a region, sizes and a choice of coordinates.
inline constexpr int kFullResizeSince = 11;
bool isFullResize(const OpContext& context);

}  // namespace opscope
