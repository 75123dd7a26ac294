#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <opscope/base/function_ref.h>
#include <opscope/tensor/tensor.h>

namespace opscope::onnx {

// ONNX stores elements little-endian. Those narrower than a byte share one, the first in its lowest bits.

std::uint64_t packedSize(ElementType type, const Shape& shape);

/// A tensor of the packedSize() bytes that `fill` writes.
Tensor unpackTensor(ElementType type, const Shape& shape, FunctionRef<void(std::span<std::byte>)> fill);

std::string packTensor(const Tensor& tensor);

}  // namespace opscope::onnx
