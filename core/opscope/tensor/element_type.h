#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace opscope {

/// Numbers below 64 are ONNX's; the rest are types that only StableHLO has. Files and plugins rely on them.
enum class ElementType : std::uint8_t {
    Undefined = 0,
    Float32 = 1,
    UInt8 = 2,
    Int8 = 3,
    UInt16 = 4,
    Int16 = 5,
    Int32 = 6,
    Int64 = 7,
    String = 8,
    Bool = 9,
    Float16 = 10,
    Float64 = 11,
    UInt32 = 12,
    UInt64 = 13,
    Complex64 = 14,
    Complex128 = 15,
    BFloat16 = 16,
    Float8E4M3FN = 17,
    Float8E4M3FNUZ = 18,
    Float8E5M2 = 19,
    Float8E5M2FNUZ = 20,
    UInt4 = 21,
    Int4 = 22,
    Float4E2M1 = 23,
    Float8E8M0 = 24,
    UInt2 = 25,
    Int2 = 26,
    Float8E4M3 = 64,
    Float8E3M4 = 65,
    Float8E4M3B11FNUZ = 66,
    Float6E2M3 = 67,
    Float6E3M2 = 68,
};

/// Every type but Undefined.
std::span<const ElementType> allElementTypes();

/// NumPy's spelling where it has one: "float32", "int4", "bfloat16".
std::string_view toString(ElementType type);
std::optional<ElementType> elementTypeNamed(std::string_view name);
std::optional<ElementType> elementTypeNumbered(std::int64_t number);

/// Bits of one element when packed in a file: 4 for int4, 8 for bool.
int bitWidth(ElementType type);

/// Bytes of one element in a Tensor, where narrow types take a byte each. Zero for strings.
std::size_t byteWidth(ElementType type);

bool isFloat(ElementType type);    ///< Real floating point, of any width.
bool isInteger(ElementType type);  ///< Not bool.
bool isUnsigned(ElementType type);
bool isComplex(ElementType type);

/// The finite range of a real or bool type. The ends of the 64-bit integers are rounded.
double lowestValue(ElementType type);
double highestValue(ElementType type);

/// The largest relative error of rounding to a float type (2^-24 for float32). Zero for other types.
double unitRoundoff(ElementType type);

/// The smallest positive normal number of a float type.
double smallestNormal(ElementType type);

}  // namespace opscope
