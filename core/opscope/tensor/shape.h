#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace opscope {

/// Known sizes, outermost axis first. A scalar's shape is empty.
using Shape = std::vector<std::int64_t>;

/// The product of the sizes. Throws for a negative size and past the limits on rank and element count.
std::size_t elementCount(std::span<const std::int64_t> shape);

/// Row-major strides, in elements.
std::vector<std::int64_t> stridesOf(std::span<const std::int64_t> shape);

/// The coordinates of a row-major position.
std::vector<std::int64_t> coordinatesOf(std::size_t position, std::span<const std::int64_t> shape);

/// Steps `index` to the next coordinates in row-major order. Returns false, with zeros, after the last.
inline bool nextIndex(std::span<std::int64_t> index, std::span<const std::int64_t> shape) {
    for (std::size_t axis = index.size(); axis-- > 0;) {
        if (++index[axis] < shape[axis]) return true;
        index[axis] = 0;
    }
    return false;
}

/// "[1, 3, 224, 224]".
std::string toString(std::span<const std::int64_t> shape);
inline std::string toString(const Shape& shape) {
    return toString(std::span(shape));
}

}  // namespace opscope
