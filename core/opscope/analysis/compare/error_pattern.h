#pragma once

#include <span>
#include <string>

#include <opscope/tensor/datum.h>

namespace opscope {

/// Where the elements at the positions `wrong` lie, and what they have in common, as a phrase:
/// "in channel 3, each 1.001 times what it should be". The two tensors have one shape and a real type.
std::string describePattern(const Tensor& actual, const Datum& expected, std::span<const std::size_t> wrong);

}  // namespace opscope
