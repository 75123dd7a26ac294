#include <array>
#include <cfloat>
#include <cmath>

#include <opscope/tensor/element_type.h>
#include <opscope/tensor/float_format.h>
#include <opscope/tensor/small_float.h>

namespace opscope {
namespace {

enum class Family : std::uint8_t { Other, Float, Signed, Unsigned, Complex };

struct Traits {
    ElementType type = ElementType::Undefined;
    std::string_view name = "?";
    int bits = 0;
    Family family = Family::Other;
    FloatFormat format;
};

using enum ElementType;
using Specials = FloatSpecials;

constexpr std::array kTraits{
    Traits{Float32, "float32", 32, Family::Float, {8, 23, 127}},
    Traits{UInt8, "uint8", 8, Family::Unsigned},
    Traits{Int8, "int8", 8, Family::Signed},
    Traits{UInt16, "uint16", 16, Family::Unsigned},
    Traits{Int16, "int16", 16, Family::Signed},
    Traits{Int32, "int32", 32, Family::Signed},
    Traits{Int64, "int64", 64, Family::Signed},
    Traits{String, "string", 0},
    Traits{Bool, "bool", 8},
    Traits{Float16, "float16", 16, Family::Float, {5, 10, 15}},
    Traits{Float64, "float64", 64, Family::Float, {11, 52, 1023}},
    Traits{UInt32, "uint32", 32, Family::Unsigned},
    Traits{UInt64, "uint64", 64, Family::Unsigned},
    Traits{Complex64, "complex64", 64, Family::Complex},
    Traits{Complex128, "complex128", 128, Family::Complex},
    Traits{BFloat16, "bfloat16", 16, Family::Float, {8, 7, 127}},
    Traits{Float8E4M3FN, "float8_e4m3fn", 8, Family::Float, {4, 3, 7, Specials::NanAtAllOnes}},
    Traits{Float8E4M3FNUZ, "float8_e4m3fnuz", 8, Family::Float, {4, 3, 8, Specials::NanAtMinusZero}},
    Traits{Float8E5M2, "float8_e5m2", 8, Family::Float, {5, 2, 15}},
    Traits{Float8E5M2FNUZ, "float8_e5m2fnuz", 8, Family::Float, {5, 2, 16, Specials::NanAtMinusZero}},
    Traits{UInt4, "uint4", 4, Family::Unsigned},
    Traits{Int4, "int4", 4, Family::Signed},
    Traits{Float4E2M1, "float4_e2m1fn", 4, Family::Float, {2, 1, 1, Specials::None}},
    Traits{Float8E8M0, "float8_e8m0fnu", 8, Family::Float, {8, 0, 127, Specials::ExponentOnly}},
    Traits{UInt2, "uint2", 2, Family::Unsigned},
    Traits{Int2, "int2", 2, Family::Signed},
    Traits{Float8E4M3, "float8_e4m3", 8, Family::Float, {4, 3, 7}},
    Traits{Float8E3M4, "float8_e3m4", 8, Family::Float, {3, 4, 3}},
    Traits{Float8E4M3B11FNUZ, "float8_e4m3b11fnuz", 8, Family::Float, {4, 3, 11, Specials::NanAtMinusZero}},
    Traits{Float6E2M3, "float6_e2m3fn", 6, Family::Float, {2, 3, 1, Specials::None}},
    Traits{Float6E3M2, "float6_e3m2fn", 6, Family::Float, {3, 2, 3, Specials::None}},
};

constexpr auto kByNumber = [] {
    std::array<Traits, 256> table{};
    for (Traits& entry : table) entry = Traits{};
    for (const Traits& entry : kTraits) table[static_cast<std::size_t>(entry.type)] = entry;
    return table;
}();

constexpr auto kAll = [] {
    std::array<ElementType, kTraits.size()> types{};
    for (std::size_t i = 0; i < types.size(); ++i) types[i] = kTraits[i].type;
    return types;
}();

const Traits& traits(ElementType type) {
    return kByNumber[static_cast<std::size_t>(type)];
}

}  // namespace

std::span<const ElementType> allElementTypes() {
    return kAll;
}

std::string_view toString(ElementType type) {
    return traits(type).name;
}

std::optional<ElementType> elementTypeNamed(std::string_view name) {
    for (const Traits& entry : kTraits) {
        if (entry.name == name) return entry.type;
    }
    return std::nullopt;
}

std::optional<ElementType> elementTypeNumbered(std::int64_t number) {
    if (number < 0 || number >= std::ssize(kByNumber)) return std::nullopt;
    const ElementType type = kByNumber[static_cast<std::size_t>(number)].type;
    return type == Undefined ? std::nullopt : std::optional(type);
}

int bitWidth(ElementType type) {
    return traits(type).bits;
}

std::size_t byteWidth(ElementType type) {
    return static_cast<std::size_t>(traits(type).bits + 7) / 8;
}

bool isFloat(ElementType type) {
    return traits(type).family == Family::Float;
}

bool isInteger(ElementType type) {
    return traits(type).family == Family::Signed || isUnsigned(type);
}

bool isUnsigned(ElementType type) {
    return traits(type).family == Family::Unsigned;
}

bool isComplex(ElementType type) {
    return traits(type).family == Family::Complex;
}

const FloatFormat& floatFormat(ElementType type) {
    return traits(type).format;
}

double lowestValue(ElementType type) {
    if (type == Float8E8M0) return smallestNormal(type);
    if (isFloat(type)) return -highestValue(type);
    return traits(type).family == Family::Signed ? -std::ldexp(1.0, bitWidth(type) - 1) : 0;
}

double highestValue(ElementType type) {
    if (type == Float64) return DBL_MAX;
    if (type == Float32) return FLT_MAX;
    if (isFloat(type)) return decodeSmallFloat(type, largestFiniteBits(floatFormat(type)));
    return isInteger(type) ? std::ldexp(1.0, bitWidth(type) - (isUnsigned(type) ? 0 : 1)) - 1 : 1;
}

double unitRoundoff(ElementType type) {
    return isFloat(type) ? std::ldexp(1.0, -floatFormat(type).mantissaBits - 1) : 0;
}

double smallestNormal(ElementType type) {
    return isFloat(type) ? std::ldexp(1.0, (type == Float8E8M0 ? 0 : 1) - floatFormat(type).bias) : 0;
}

}  // namespace opscope
