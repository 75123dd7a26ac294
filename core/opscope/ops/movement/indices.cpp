#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/movement/indices.h>

namespace opscope::movement {

std::size_t checkedIndex(std::int64_t index, std::size_t position, std::size_t axis, std::int64_t size) {
    if (index >= -size && index < size) return static_cast<std::size_t>(index < 0 ? index + size : index);
    fail(
        fmt::format("index {} (element {} of the indices) is outside axis {}, of size {}", index, position, axis, size),
        size == 0 ? "an empty axis has no valid index" : fmt::format("use indices from {} to {}", -size, size - 1));
}

Ints indicesOf(const Tensor& tensor) {
    Ints indices = tensor.toInts();
    if (isUnsigned(tensor.type())) {
        std::replace_if(indices.begin(), indices.end(), [](std::int64_t index) { return index < 0; }, INT64_MAX);
    }
    return indices;
}

void requireElementIndices(const Dims& data, const Dims& indices, std::size_t axis) {
    bool fits = data.size() == indices.size();
    for (std::size_t other = 0; fits && other < data.size(); ++other) {
        const Dim room = data[other] - indices[other];
        fits = other == axis || !room.isConstant() || room.value() >= 0;
    }
    if (!fits) {
        fail(fmt::format("indices of shape {} do not fit data of shape {}", toString(indices), toString(data)),
             fmt::format("they must have the same rank, and be no larger on any axis but {}", axis));
    }
}

std::vector<std::size_t> elementPositions(const Shape& data, const Tensor& indices, std::size_t axis) {
    const std::vector<std::int64_t> values = indicesOf(indices);
    const Shape strides = stridesOf(data);
    std::vector<std::size_t> positions(values.size());
    Shape at(data.size());
    for (std::size_t i = 0; i < values.size(); ++i, nextIndex(at, indices.shape())) {
        for (std::size_t k = 0; k < at.size(); ++k) {
            const std::size_t place =
                k == axis ? checkedIndex(values[i], i, axis, data[axis]) : static_cast<std::size_t>(at[k]);
            positions[i] += place * static_cast<std::size_t>(strides[k]);
        }
    }
    return positions;
}

}  // namespace opscope::movement
