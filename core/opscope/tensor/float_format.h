#pragma once

#include <cstdint>

#include <opscope/tensor/element_type.h>

namespace opscope {

/// Which bit patterns of a float type are not ordinary numbers.
enum class FloatSpecials : std::uint8_t {
    Ieee,            ///< The top exponent holds the infinities and NaNs.
    NanAtAllOnes,    ///< No infinity.
    NanAtMinusZero,  ///< No infinity, and one zero.
    None,            ///< Every pattern is a number.
    ExponentOnly     ///< No sign, zero or infinity; all ones is NaN.
};

struct FloatFormat {
    int exponentBits = 0;
    int mantissaBits = 0;
    int bias = 0;
    FloatSpecials specials = FloatSpecials::Ieee;
};

/// Of a real float type.
const FloatFormat& floatFormat(ElementType type);

/// The bit pattern of the largest finite value of a float type of 16 bits or fewer.
std::uint16_t largestFiniteBits(const FloatFormat& format);

}  // namespace opscope
