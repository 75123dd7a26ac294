#pragma once

#include <optional>

#include "view.h"

namespace opscope::onednn {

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

/// Of a Conv, ConvTranspose, MaxPool or AveragePool; nothing if oneDNN cannot express it.
std::optional<Window> windowOf(const Node& node);

}  // namespace opscope::onednn
