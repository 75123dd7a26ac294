#pragma once

#include <optional>
#include <vector>

#include <opscope/tensor/type.h>

namespace opscope {

/// The median of `numbers`, none negative, and of as many `zeros` more. Nothing if that leaves no number.
std::optional<double> medianOf(std::vector<double> numbers, std::size_t zeros = 0);

/// A tensor's size with its elements packed. Nothing for strings, or if its type or a size is not known.
std::optional<double> packedBytesOf(const Type& type);

}  // namespace opscope
