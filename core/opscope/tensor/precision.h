#pragma once

#include <cstdint>
#include <string_view>

namespace opscope {

/// The narrowest arithmetic that a runtime may use on values that the graph calls float32.
enum class Precision : std::uint8_t {
    Float32,
    TensorFloat32,  ///< The operands of matrix products and convolutions keep ten bits of fraction.
    Float16,
    BFloat16
};

/// "f32", "tf32", "f16" or "bf16".
std::string_view toString(Precision precision);

/// Also takes the usual longer spellings, such as "fp16" and "bfloat16". Throws on anything else.
Precision parsePrecision(std::string_view text);

}  // namespace opscope
