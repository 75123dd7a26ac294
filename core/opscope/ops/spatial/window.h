#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <opscope/ops/op_context.h>
#include <opscope/tensor/dim.h>

namespace opscope {

/// How a window slides along one axis. At `position`, tap `k` reads the input at position * stride + k * dilation -
/// padBefore.
struct WindowAxis {
    std::int64_t input = 0;
    std::int64_t positions = 0;
    std::int64_t kernel = 1;
    std::int64_t stride = 1;
    std::int64_t dilation = 1;
    std::int64_t padBefore = 0;
    std::int64_t padAfter = 0;
};

using Window = std::vector<WindowAxis>;

/// The indices from `first` up to, but not including, `last`.
struct IndexRange {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::int64_t size() const { return last - first; }
};

/// The i in [0, count) for which start + i * step lies in [0, limit).
IndexRange stepsInside(std::int64_t start, std::int64_t step, std::int64_t count, std::int64_t limit);

/// The attributes that convolutions and pools share, checked against the number of spatial axes.
/// Shapes passed to it hold those axes only.
class WindowAttributes {
public:
    WindowAttributes(const OpContext& context, std::size_t rank);

    Dims outputDims(std::span<const Dim> input, std::span<const Dim> kernel) const;
    Window window(std::span<const std::int64_t> input, std::span<const std::int64_t> kernel) const;

    /// The same for ConvTranspose. Its window slides over the result, with one position for each input element.
    Dims transposedOutputDims(std::span<const Dim> input, std::span<const Dim> kernel) const;
    Window transposedWindow(std::span<const std::int64_t> input, std::span<const std::int64_t> kernel) const;

private:
    enum class Padding : std::uint8_t { Explicit, Valid, SameUpper, SameLower };

    bool same() const { return padding_ == Padding::SameUpper || padding_ == Padding::SameLower; }
    Dim extent(std::size_t axis, const Dim& kernel) const;
    WindowAxis slide(std::size_t axis, std::int64_t input, std::int64_t positions, std::int64_t kernel) const;

    std::size_t rank_;
    Padding padding_ = Padding::Explicit;
    Ints strides_;
    Ints dilations_;
    Ints pads_;
    Ints outputPadding_;
    Ints outputShape_;
    bool roundUp_ = false;
};

/// A list attribute with `count` entries, none below `least`. If it is absent or empty, they all equal `least`.
Ints windowList(const OpContext& context, std::string_view name, std::size_t count, std::int64_t least);

/// What follows the batch and channel axes.
template <class T>
std::span<const T> spatialPart(const std::vector<T>& sizes) {
    return std::span(sizes).subspan(2);
}

}  // namespace opscope
