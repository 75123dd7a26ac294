#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <opscope/ops/spatial/resampling.h>
#include <opscope/tensor/tensor.h>

namespace opscope::vision {

enum class Filter : std::uint8_t { Linear, Nearest, Cubic };

/// What lies beyond an image.
enum class Outside : std::uint8_t {
    Zeros,
    Border,
    MirrorAtEdges,    ///< Reflected about the outer edges of the outermost pixels.
    MirrorAtCentres,  ///< About their centres.
    Fringe            ///< The border for one pixel's width, and then zeros.
};

/// A place along one axis, in pixels from the first one's centre, and how far a correct implementation may be from it.
struct Coordinate {
    double value = 0;
    double error = 0;
};

/// The planes of an image as float64, with their bounds if they have any.
struct Planes {
    Planes(const Tensor& image, const Tensor& imageBounds);

    Tensor values;
    Tensor bounds;
    Shape shape;       ///< Of one plane.
    std::size_t size;  ///< Likewise.
};

/// Interpolates at one point of any plane. It keeps scratch space, so each thread needs its own.
class Sampler {
public:
    Sampler(const Planes& planes, Filter filter, Outside outside)
        : planes_(planes), filter_(filter), outside_(outside) {}

    /// Chooses the point for taps() and value(). Where a coordinate has no place, being NaN, the weights are NaN.
    void moveTo(std::span<const Coordinate> point);

    /// The pixels that have a weight, each once, by their positions in a plane.
    const Taps& taps() const { return taps_; }
    double value(std::size_t plane) const;

    /// Chooses the point for error(), and finds every pixel that is read from anywhere within the point's errors.
    void moveNear(std::span<const Coordinate> point);

    /// How far a correct value may be from value(). Moving the point changes it by no more than the distance times the
    /// range of the pixels nearby. With `singleTerms`, the bound also holds for each pixel times its weight.
    double error(std::size_t plane, double unit, bool singleTerms = false) const;

private:
    double folded(double place, std::int64_t size) const;
    std::int64_t pixel(std::int64_t index, std::int64_t size) const;
    void addToAxis(std::int64_t index, std::int64_t size, double weight);
    void applyAxis(std::int64_t size);

    const Planes& planes_;
    Filter filter_;
    Outside outside_;
    Taps taps_;
    Taps axis_;  // Along the axis at hand.
    Taps spare_;
    double drift_ = 0;  // The share of the pixels' range by which the value may move.
    bool meetsZeros_ = false;
};

}  // namespace opscope::vision
