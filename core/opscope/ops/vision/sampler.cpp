#include <algorithm>
#include <cmath>
#include <limits>

#include <opscope/ops/reduce/term_error.h>
#include <opscope/ops/vision/operands.h>
#include <opscope/ops/vision/sampler.h>

namespace opscope::vision {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kWidestError = 2;  // In pixels. A point in more doubt than this is not judged.

// Along one axis, the most that the cubic filter's weights sum to in magnitude, and the most that its result changes
// in a pixel's width, as a share of the pixels' range.
constexpr double kCubicGain = 1.375;
constexpr double kCubicSlope = 1.5;

/// Cubic convolution is Keys's, with the coefficient -0.75.
double weightAt(Filter filter, double distance) {
    if (filter == Filter::Linear) return 1 - distance;
    if (distance < 1) return (1.25 * distance - 2.25) * distance * distance + 1;
    return -0.75 * (distance - 1) * (distance - 2) * (distance - 2);
}

bool mirrors(Outside outside) {
    return outside == Outside::MirrorAtEdges || outside == Outside::MirrorAtCentres;
}

bool withinFringe(double place, std::int64_t size) {
    return place >= -1 && place <= static_cast<double>(size);
}

std::int64_t floorOf(double place) {
    return static_cast<std::int64_t>(std::floor(place));
}

}  // namespace

Planes::Planes(const Tensor& image, const Tensor& imageBounds)
    : values(image.converted(ElementType::Float64)),
      bounds(imageBounds),
      shape(image.shape().begin() + 2, image.shape().end()),
      size(elementCount(shape)) {}

/// A place in or near the image that has the same value.
double Sampler::folded(double place, std::int64_t size) const {
    const auto extent = static_cast<double>(size);
    if (!mirrors(outside_)) return std::clamp(place, -3.0, extent + 2);
    const double low = outside_ == Outside::MirrorAtEdges ? -0.5 : 0;
    const double width = extent - 1 - 2 * low;
    if (place >= low && place <= low + width) return place;
    return width <= 0 ? 0 : low + std::abs(std::remainder(place - low, 2 * width));
}

/// The pixel that stands at `index`, or -1 for a zero.
std::int64_t Sampler::pixel(std::int64_t index, std::int64_t size) const {
    if (index >= 0 && index < size) return index;
    if (outside_ == Outside::Zeros || size == 0) return -1;
    if (mirrors(outside_)) return std::llround(folded(static_cast<double>(index), size));
    return index < 0 ? 0 : size - 1;
}

void Sampler::addToAxis(std::int64_t index, std::int64_t size, double weight) {
    if (weight == 0) return;
    index = pixel(index, size);
    const auto same = std::find_if(axis_.begin(), axis_.end(), [&](const Tap& tap) { return tap.index == index; });
    if (index < 0) {
        meetsZeros_ = true;
    } else if (same != axis_.end()) {
        same->weight += weight;
    } else {
        axis_.push_back({index, weight});
    }
}

void Sampler::applyAxis(std::int64_t size) {
    spare_.clear();
    for (const Tap& outer : taps_) {
        for (const Tap& inner : axis_)
            spare_.push_back({outer.index * size + inner.index, outer.weight * inner.weight});
    }
    taps_.swap(spare_);
    axis_.clear();
}

void Sampler::moveTo(std::span<const Coordinate> point) {
    taps_.assign(1, {0, 1});
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
        const std::int64_t size = planes_.shape[axis];
        const double place = folded(point[axis].value, size);
        if (std::isnan(place)) {
            addToAxis(0, size, place);
        } else if (filter_ == Filter::Nearest) {
            addToAxis(floorOf(std::nearbyint(place)), size, 1);
        } else if (outside_ != Outside::Fringe || withinFringe(place, size)) {
            const std::int64_t radius = filter_ == Filter::Cubic ? 2 : 1;
            for (std::int64_t i = floorOf(place) + 1 - radius; i <= floorOf(place) + radius; ++i) {
                addToAxis(i, size, weightAt(filter_, std::abs(place - static_cast<double>(i))));
            }
        }
        applyAxis(size);
    }
}

double Sampler::value(std::size_t plane) const {
    const double* pixels = planes_.values.as<double>().data() + plane * planes_.size;
    double sum = 0;
    for (const Tap& tap : taps_) sum += tap.weight * pixels[tap.index];
    return sum;
}

void Sampler::moveNear(std::span<const Coordinate> point) {
    taps_.assign(1, {0, 1});
    meetsZeros_ = false;
    drift_ = filter_ == Filter::Nearest ? 1 : 0;
    const double radius = filter_ == Filter::Nearest ? 0.5 : filter_ == Filter::Linear ? 1 : 2;
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
        const std::int64_t size = planes_.shape[axis];
        const auto [place, error] = point[axis];
        const double low = mirrors(outside_) ? folded(place, size) - error : folded(place - error, size);
        const double high = mirrors(outside_) ? folded(place, size) + error : folded(place + error, size);
        if (!(high - low <= 2 * kWidestError)) {
            drift_ = kInfinity;
            return;
        }
        drift_ += std::min(error, high - low);
        if (outside_ == Outside::Fringe && !(withinFringe(low, size) && withinFringe(high, size))) {
            meetsZeros_ = true;
            drift_ += high >= -1 && low <= static_cast<double>(size) ? 1 : 0;  // The step at the fringe's end.
        }
        for (std::int64_t i = -floorOf(radius - low); i <= floorOf(high + radius); ++i) addToAxis(i, size, 1);
        applyAxis(size);
    }
}

double Sampler::error(std::size_t plane, double unit, bool singleTerms) const {
    if (drift_ == kInfinity) return kInfinity;
    double low = meetsZeros_ || singleTerms ? 0 : kInfinity;
    double high = -low;
    double carried = 0;
    for (const Tap& tap : taps_) {
        const std::size_t position = plane * planes_.size + tap.index;
        const double value = planes_.values.as<double>()[position];
        const double bound = boundAt(planes_.bounds, position);
        if (!std::isfinite(value) || !std::isfinite(bound)) return kInfinity;
        low = std::min(low, value);
        high = std::max(high, value);
        carried = std::max(carried, bound);
    }
    if (filter_ == Filter::Nearest) return high - low + carried;
    const double rounding = kRoundoffsPerTerm * unit * std::max(high, -low);
    if (filter_ == Filter::Linear) return drift_ * (high - low) + carried + rounding;
    return std::pow(kCubicGain, planes_.shape.size()) * (kCubicSlope * drift_ * (high - low) + carried + rounding);
}

}  // namespace opscope::vision
