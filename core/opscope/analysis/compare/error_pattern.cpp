#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opscope/analysis/compare/error_pattern.h>

namespace opscope {
namespace {

constexpr std::int64_t kWidestBorder = 3;
constexpr std::int64_t kLargestBlock = 64;

/// Fewer wrong elements than this fit nearly any pattern.
constexpr std::size_t kFewestForPattern = 3;

/// The indices along one axis at which some element is wrong.
struct Extent {
    std::int64_t first = INT64_MAX;
    std::int64_t last = -1;
};

/// Empty unless the wrong elements keep to a part of the axis.
std::string describeExtent(const Shape& shape, std::size_t axis, Extent extent) {
    const std::int64_t size = shape[axis];
    const std::int64_t count = extent.last - extent.first + 1;
    if (count == size) return {};
    const bool channels = axis == 1 && shape.size() >= 4;
    std::int64_t block = kLargestBlock;
    while (extent.first % block != 0) block /= 2;
    if (extent.last == size - 1 && block >= 4 && count < block) {
        return fmt::format("in the last {} of {} {}, the tail after blocks of {}", count, size,
                           channels ? "channels" : fmt::format("indices of axis {}", axis), block);
    }
    if (count == 1 && channels) return fmt::format("in channel {}", extent.first);
    if (count == 1 && axis == 0 && shape.size() > 1) return fmt::format("in batch entry {}", extent.first);
    if (count == 1) return fmt::format("at index {} of axis {}", extent.first, axis);
    if (2 * count > size) return {};
    return channels ? fmt::format("in channels {} to {}", extent.first, extent.last)
                    : fmt::format("at indices {} to {} of axis {}", extent.first, extent.last, axis);
}

std::string describePlace(const Shape& shape, std::span<const std::size_t> wrong) {
    const std::size_t elements = elementCount(shape);
    if (wrong.size() == 1) return "in a single element";
    if (wrong.size() == elements) return "everywhere";
    if (wrong.size() < kFewestForPattern) return "in two elements";
    // Images keep their spatial axes last. One that is too short to have an inside has no border.
    const auto spatial = [&](std::size_t axis) { return shape.size() >= 4 && axis >= 2 && shape[axis] > 2; };
    std::vector<Extent> extents(shape.size());
    std::int64_t deepest = 0;
    for (std::size_t position : wrong) {
        std::int64_t depth = INT64_MAX;
        for (std::size_t axis = shape.size(); axis-- > 0;) {
            const auto size = static_cast<std::size_t>(shape[axis]);
            const auto index = static_cast<std::int64_t>(position % size);
            position /= size;
            extents[axis] = {std::min(extents[axis].first, index), std::max(extents[axis].last, index)};
            if (spatial(axis)) depth = std::min({depth, index, shape[axis] - 1 - index});
        }
        deepest = std::max(deepest, depth);
    }
    std::string place;
    std::string borderAxes;
    bool border = deepest < kWidestBorder;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const std::string part = describeExtent(shape, axis, extents[axis]);
        if (!part.empty()) place += (place.empty() ? "" : ", ") + part;
        if (!spatial(axis)) continue;
        border = border && part.empty() && shape[axis] > 2 * (deepest + 1);
        borderAxes += fmt::format("{}{}", borderAxes.empty() ? "" : " and ", axis);
    }
    if (border) {
        place += fmt::format("{}on the border of {} {}, {} deep", place.empty() ? "" : ", ",
                             borderAxes.size() > 2 ? "axes" : "axis", borderAxes, deepest + 1);
    }
    if (!place.empty()) return place;
    return 4 * wrong.size() >= elements ? "everywhere" : "scattered";
}

std::string describeKind(const Tensor& actual, const Datum& expected, std::span<const std::size_t> wrong) {
    if (wrong.size() < kFewestForPattern) return {};
    const std::span<const double> bounds = expected.bound.as<double>();
    const auto every = [&](const auto& holds) { return std::all_of(wrong.begin(), wrong.end(), holds); };
    if (every([&](std::size_t at) { return std::isnan(actual.get(at)); })) return "each NaN";
    if (every([&](std::size_t at) { return std::isinf(actual.get(at)); })) return "each infinite";
    if (every([&](std::size_t at) { return actual.get(at) == 0; })) return "each zero";
    const auto fits = [&](double ratio, double offset) {
        return every([&](std::size_t at) {
            const double got = actual.get(at);
            const double wanted = expected.tensor.get(at);
            const double slack = std::min(bounds.empty() ? 0 : 2 * bounds[at], std::abs(got - wanted) / 4);
            return std::abs(got - (ratio * wanted + offset)) <= slack + 0.01 * std::abs(got - wanted);
        });
    };
    const std::size_t largest = *std::max_element(wrong.begin(), wrong.end(), [&](std::size_t a, std::size_t b) {
        return std::abs(expected.tensor.get(a)) < std::abs(expected.tensor.get(b));
    });
    const double ratio = actual.get(largest) / expected.tensor.get(largest);
    const double offset = actual.get(largest) - expected.tensor.get(largest);
    if (!std::isfinite(offset)) return {};
    if (std::isfinite(ratio) && fits(ratio, 0)) return fmt::format("each {:.6g} times what it should be", ratio);
    return fits(1, offset) ? fmt::format("each off by {:+.4g}", offset) : "";
}

}  // namespace

std::string describePattern(const Tensor& actual, const Datum& expected, std::span<const std::size_t> wrong) {
    if (wrong.empty()) return {};
    const std::string kind = describeKind(actual, expected, wrong);
    return describePlace(actual.shape(), wrong) + (kind.empty() ? "" : ", " + kind);
}

}  // namespace opscope
