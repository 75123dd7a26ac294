#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/tensor/allocation.h>
#include <opscope/tensor/shape.h>

namespace opscope {

std::size_t elementCount(std::span<const std::int64_t> shape) {
    if (shape.size() > limits::kRank) {
        fail(fmt::format("a tensor has rank {}, and the limit is {}", shape.size(), limits::kRank));
    }
    // The other sizes of an empty tensor are limited too, since kernels multiply them into strides.
    std::int64_t count = 1;
    bool empty = false;
    for (const std::int64_t size : shape) {
        if (size < 0) fail(fmt::format("shape {} has a negative size", toString(shape)));
        empty = empty || size == 0;
        if (__builtin_mul_overflow(count, std::max<std::int64_t>(size, 1), &count) || count > limits::kElements) {
            fail(fmt::format("shape {} {}", toString(shape), kPastElementLimit));
        }
    }
    return empty ? 0 : static_cast<std::size_t>(count);
}

std::vector<std::int64_t> stridesOf(std::span<const std::int64_t> shape) {
    std::vector<std::int64_t> strides(shape.size(), 1);
    for (std::size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
    return strides;
}

std::vector<std::int64_t> coordinatesOf(std::size_t position, std::span<const std::int64_t> shape) {
    std::vector<std::int64_t> index(shape.size());
    auto rest = static_cast<std::int64_t>(position);
    for (std::size_t axis = shape.size(); axis-- > 0 && shape[axis] > 0;) {
        index[axis] = rest % shape[axis];
        rest /= shape[axis];
    }
    return index;
}

std::string toString(std::span<const std::int64_t> shape) {
    std::string text = "[";
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        text += (axis > 0 ? ", " : "") + std::to_string(shape[axis]);
    return text + "]";
}

}  // namespace opscope
