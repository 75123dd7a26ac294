#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <opscope/ir/attribute.h>

/// Indices as the gathers and the scatters read them.
namespace opscope::movement {

/// Element `position` of the indices as a place on an axis of this size. Negative ones count from the end.
std::size_t checkedIndex(std::int64_t index, std::size_t position, std::size_t axis, std::int64_t size);

/// A uint64 beyond int64 stays out of range, and does not come to count from the end.
Ints indicesOf(const Tensor& tensor);

/// Throws unless each index, put in place of its own coordinate on `axis`, can name an element of the data.
void requireElementIndices(const Dims& data, const Dims& indices, std::size_t axis);

/// The row-major positions of those elements.
std::vector<std::size_t> elementPositions(const Shape& data, const Tensor& indices, std::size_t axis);

}  // namespace opscope::movement
