#pragma once

#include <optional>

#include "values.h"

namespace opscope::common {

/// How a convolution or a pooling slides, with one entry for each spatial axis and auto_pad resolved.
struct Window {
    Dims kernel;
    Dims strides;
    Dims dilations;  ///< 1 means adjacent taps.
    Dims before;     ///< Padding.
    Dims after;      ///< The padding that the last window reaches into, whatever the node declares.
    Dims declaredAfter;

    std::int64_t extent(std::size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
};

/// Of a Conv, ConvTranspose, MaxPool or AveragePool; nothing if it is malformed, or beyond what kernels can express.
std::optional<Window> windowOf(const Node& node);

/// How many taps of the window at `position` fall in [first, last) of the unpadded axis.
std::int64_t tapsWithin(const Window& window, std::size_t axis, std::int64_t position, std::int64_t first,
                        std::int64_t last);

/// A flag for each axis; nothing if they are not known before the run.
std::optional<std::vector<bool>> reducedAxes(const Node& node);

}  // namespace opscope::common
