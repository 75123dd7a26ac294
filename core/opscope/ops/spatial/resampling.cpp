#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/spatial/resampling.h>

namespace opscope {
namespace {

bool isPowerOfTwo(double number) {
    int exponent = 0;
    return std::frexp(number, &exponent) == 0.5;
}

}  // namespace

std::size_t choiceOf(const OpContext& context, std::string_view attribute, const Strings& names) {
    const std::string& value = context.stringAttribute(attribute);
    const auto found = std::find(names.begin(), names.end(), value);
    if (found == names.end()) {
        fail(fmt::format("{} is {}", attribute, quote(value)), "use one of " + listOf(names, names.size()));
    }
    return static_cast<std::size_t>(found - names.begin());
}

bool isFullResize(const OpContext& context) {
    return context.definition().name == "Resize" && context.definition().since >= kFullResizeSince;
}

Resampler::Resampler(const OpContext& context)
    : filter_(static_cast<Filter>(
          choiceOf(context, "mode",
                   isFullResize(context) ? Strings{"nearest", "linear", "cubic"} : Strings{"nearest", "linear"}))) {
    if (!isFullResize(context)) return;
    mapping_ =
        static_cast<Mapping>(choiceOf(context, "coordinate_transformation_mode",
                                      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                       "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}));
    rounding_ = static_cast<Rounding>(
        choiceOf(context, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
    cubic_ = context.floatAttribute("cubic_coeff_a");
    extrapolation_ = context.floatAttribute("extrapolation_value");
    excludeOutside_ = context.intAttribute("exclude_outside") != 0;
    antialias_ = context.intAttribute("antialias") != 0;
}

bool Resampler::leavesAlone(const ResizeAxis& axis) const {
    return axis.input == axis.output && axis.scale == 1 && axis.cropStart == 0 && axis.cropEnd == 1;
}

double Resampler::coordinate(const ResizeAxis& axis, std::int64_t index) const {
    const auto x = static_cast<double>(index);
    const auto input = static_cast<double>(axis.input);
    const auto output = static_cast<double>(axis.output);
    // Where the node gives sizes, dividing last keeps a coordinate exact that lies on or halfway between elements.
    const bool whole = axis.scale == output / input;
    const auto unscaled = [&](double place) { return whole ? place * input / output : place / axis.scale; };
    switch (mapping_) {
    case Mapping::HalfPixel:
        break;
    case Mapping::Symmetric:
        return (whole ? 0 : (input - output / axis.scale) / 2) + unscaled(x + 0.5) - 0.5;
    case Mapping::PyTorch:
        if (axis.output == 1) return 0;
        break;
    case Mapping::AlignCorners:
        return axis.output == 1 ? 0 : x * (input - 1) / (axis.exactOutput - 1);
    case Mapping::Asymmetric:
        return unscaled(x);
    case Mapping::TensorFlow:
        return unscaled(x + 0.5);
    case Mapping::Crop:
        if (axis.output == 1) return (axis.cropStart + axis.cropEnd) * (input - 1) / 2;
        return axis.cropStart * (input - 1) + x * (axis.cropEnd - axis.cropStart) * (input - 1) / (output - 1);
    }
    return unscaled(x + 0.5) - 0.5;
}

std::vector<double> Resampler::otherCoordinates(const ResizeAxis& axis, std::int64_t index) const {
    const double place = coordinate(axis, index);
    const double origin = coordinate(axis, 0);
    const bool offset = mapping_ == Mapping::Symmetric || crops();
    const bool whole = axis.exactOutput == static_cast<double>(axis.output);
    // Scaling by a power of two is exact in any float type, so the commonest resizes leave no doubt.
    if (!crops() && whole && axis.output < (1 << 22) && isPowerOfTwo(coordinate(axis, 1) - origin)) return {};

    double magnitude = std::abs(place) + 2 * std::abs(origin);
    if (offset) magnitude += static_cast<double>(axis.input) / 2;
    if (mapping_ == Mapping::HalfPixel || mapping_ == Mapping::PyTorch) magnitude += 0.5;
    const double slack = 4 * unitRoundoff(ElementType::Float32) * magnitude;
    std::vector<double> places{place - slack, place + slack};
    if (mapping_ == Mapping::AlignCorners && !whole) {
        // ONNX's own tests align with the unrounded length, and ONNX Runtime and PyTorch with the rounded one.
        ResizeAxis other = axis;
        other.exactOutput = static_cast<double>(axis.output);
        const double aligned = coordinate(other, index);
        places.insert(places.end(), {aligned - 2 * slack, aligned, aligned + 2 * slack});
    }
    return places;
}

double Resampler::rounded(double coordinate, double scale) const {
    switch (rounding_) {
    case Rounding::PreferFloor:
        return std::ceil(coordinate - 0.5);
    case Rounding::PreferCeil:
        return std::floor(coordinate + 0.5);
    case Rounding::Floor:
        break;
    case Rounding::Ceil:
        return std::ceil(coordinate);
    case Rounding::Legacy:
        if (scale < 1) return std::ceil(coordinate);
        break;
    }
    return std::floor(coordinate);
}

/// A triangle, or Keys's cubic convolution kernel.
double Resampler::weight(double distance) const {
    if (filter_ == Filter::Linear) return std::max(1 - distance, 0.0);
    if (distance < 1) return ((cubic_ + 2) * distance - (cubic_ + 3)) * distance * distance + 1;
    return distance < 2 ? cubic_ * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

Taps Resampler::taps(const ResizeAxis& axis, double coordinate) const {
    const auto end = static_cast<double>(axis.input - 1);
    if (crops() && !(coordinate >= 0 && coordinate <= end)) return {};
    const auto clamped = [&](double place) { return static_cast<std::int64_t>(std::clamp(place, 0.0, end)); };
    if (nearest()) return {{clamped(rounded(coordinate, axis.scale)), 1}};

    // Antialiasing stretches the filter over all the elements that one result stands for.
    const double squeeze = antialias_ ? std::min(axis.scale, 1.0) : 1;
    const double radius = (filter_ == Filter::Linear ? 1 : 2) / squeeze;
    Taps result;
    double total = 0;
    const auto last = static_cast<std::int64_t>(std::floor(coordinate + radius));
    for (auto i = static_cast<std::int64_t>(std::ceil(coordinate - radius)); i <= last; ++i) {
        if (excludeOutside_ && (i < 0 || i >= axis.input)) continue;
        const auto place = static_cast<double>(i);
        result.push_back({clamped(place), weight(std::abs(place - coordinate) * squeeze)});
        total += result.back().weight;
    }
    if (total == 0) return {{clamped(coordinate), 1}};
    for (Tap& tap : result) tap.weight /= total;
    return result;
}

}  // namespace opscope
