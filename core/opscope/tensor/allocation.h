#pragma once

#include <string_view>

#include <opscope/tensor/element_type.h>
#include <opscope/tensor/shape.h>

namespace opscope {

/// How the cause of each refusal of too many elements ends.
inline constexpr std::string_view kPastElementLimit = "is past the limit of 2^40 elements in a tensor";

/// Throws if such a tensor is past a limit, or there is no memory left for it. Returns its size in bytes.
std::size_t requireAllocatable(ElementType type, const Shape& shape);

}  // namespace opscope
