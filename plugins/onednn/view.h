#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/threads.h"
#include "common/values.h"

namespace opscope::onednn {

using namespace common;

using BufferId = std::size_t;

/// A layout: the axes from outermost to innermost in memory.
using Order = std::vector<std::size_t>;

/// Where a float32 tensor lies. A value's view always fills its buffer without gaps, in some order of the axes, so
/// Transpose and most Reshapes cost nothing. The stride of an axis of size 1 has no meaning.
struct View {
    BufferId buffer = 0;
    Dims dims;
    Dims strides;             ///< In elements.
    std::int64_t offset = 0;  ///< In elements.

    std::size_t rank() const { return dims.size(); }
    std::int64_t count() const { return elementCount(dims); }
};

Order plainOrder(std::size_t rank);
Order channelsLast(std::size_t rank);
Order orderOf(const View& view);

View denseView(BufferId buffer, const Dims& dims, const Order& order);
View plainView(BufferId buffer, const Dims& dims);

bool sameLayout(const View& a, const View& b);
bool hasOrder(const View& view, const Order& order);

/// Axis i of the result is axis `axes[i]` of `view`.
View permuted(const View& view, const Order& axes);

/// With NumPy's rule; repeated axes get stride 0.
View broadcast(const View& view, const Dims& dims);

/// The same elements in the same row-major sequence, or nothing if they would have to move.
std::optional<View> reshaped(const View& view, const Dims& dims);

/// Rewrites views of one shape with as few axes as possible (at least one), in the memory order of the first.
void mergeAxes(std::vector<View>& views);

}  // namespace opscope::onednn
