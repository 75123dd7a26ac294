#pragma once

#include <cstdint>

#include <opscope/tensor/element_type.h>

namespace opscope {

/// What becomes of a value beyond a float type's range.
enum class Overflow : std::uint8_t {
    Special,  ///< Infinity; NaN where the type has none; the largest value where it has neither.
    Saturate  ///< The largest finite value, for infinities too.
};

/// The value of a bit pattern of a float type of 16 bits or fewer.
double decodeSmallFloat(ElementType type, std::uint16_t bits);

/// The nearest bit pattern of such a type, ties to even, rounded once.
std::uint16_t encodeSmallFloat(ElementType type, double value, Overflow overflow = Overflow::Special);

/// `value` rounded to any float type.
double roundToType(ElementType type, double value, Overflow overflow = Overflow::Special);

}  // namespace opscope
