#pragma once

#include <string_view>
#include <vector>

#include <opscope/tensor/tensor.h>

// What the files of conv/ share about tensors. tensor_helpers.cpp defines it.
namespace opscope::conv {

/// Axis i of the result is axis order[i] of the tensor. The elements are shared if their order stays.
Tensor withAxesInOrder(const Tensor& tensor, const std::vector<std::size_t>& order);

/// Throws unless `tensor` has the shape that the parameters give it. `name` is "activations", say.
void requireOperandShape(const Tensor& tensor, const Shape& expected, std::string_view name);

}  // namespace opscope::conv
