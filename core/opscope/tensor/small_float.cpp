#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <limits>

#include <opscope/tensor/float_format.h>
#include <opscope/tensor/small_float.h>

namespace opscope {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

unsigned signBit(const FloatFormat& format) {
    return 1U << (format.exponentBits + format.mantissaBits);
}

/// Two to a power within the range of normal doubles.
double powerOfTwo(int exponent) {
    return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

unsigned nanBits(const FloatFormat& format, unsigned sign) {
    switch (format.specials) {
    case FloatSpecials::Ieee:
        return sign | (largestFiniteBits(format) + 1U) | (1U << (format.mantissaBits - 1));
    case FloatSpecials::NanAtMinusZero:
    case FloatSpecials::None:  // It has no NaN, and ONNX's converters write minus zero.
        return signBit(format);
    default:
        return sign | (signBit(format) - 1);
    }
}

/// Halfway cases round up, since there is no mantissa to make even.
unsigned encodePowerOfTwo(double value, Overflow overflow) {
    constexpr unsigned kNanBits = 255;
    if (std::isnan(value) || value < 0) return kNanBits;
    const bool saturate = overflow == Overflow::Saturate;
    if (value >= 0x1.8p127) return saturate ? kNanBits - 1 : kNanBits;
    if (value == 0) return saturate ? 0 : kNanBits;
    int exponent = 0;
    const double fraction = std::frexp(value, &exponent);
    return static_cast<unsigned>(std::max(exponent + (fraction >= 0.75 ? 127 : 126), 0));
}

}  // namespace

std::uint16_t largestFiniteBits(const FloatFormat& format) {
    const unsigned allOnes = signBit(format) - 1;
    const unsigned special = format.specials == FloatSpecials::Ieee           ? 1U << format.mantissaBits
                             : format.specials == FloatSpecials::NanAtAllOnes ? 1
                             : format.specials == FloatSpecials::ExponentOnly ? 1
                                                                              : 0;
    return static_cast<std::uint16_t>(allOnes - special);
}

double decodeSmallFloat(ElementType type, std::uint16_t bits) {
    const FloatFormat& format = floatFormat(type);
    const unsigned magnitude = bits & (signBit(format) - 1);
    const double sign = (bits & signBit(format)) != 0 ? -1 : 1;
    const unsigned largest = largestFiniteBits(format);
    if (magnitude > largest) {
        const bool infinite = format.specials == FloatSpecials::Ieee && magnitude == largest + 1;
        return infinite ? sign * std::numeric_limits<double>::infinity() : kNan;
    }
    if (format.specials == FloatSpecials::ExponentOnly) return powerOfTwo(static_cast<int>(magnitude) - format.bias);
    if (format.specials == FloatSpecials::NanAtMinusZero && magnitude == 0 && sign < 0) return kNan;
    const unsigned implicitOne = 1U << format.mantissaBits;
    const int exponent = static_cast<int>(magnitude >> format.mantissaBits);
    const unsigned significand = (magnitude & (implicitOne - 1)) | (exponent > 0 ? implicitOne : 0);
    return sign * significand * powerOfTwo(std::max(exponent, 1) - format.bias - format.mantissaBits);
}

std::uint16_t encodeSmallFloat(ElementType type, double value, Overflow overflow) {
    const FloatFormat& format = floatFormat(type);
    if (format.specials == FloatSpecials::ExponentOnly) {
        return static_cast<std::uint16_t>(encodePowerOfTwo(value, overflow));
    }
    const unsigned sign = std::signbit(value) ? signBit(format) : 0;
    if (std::isnan(value)) return static_cast<std::uint16_t>(nanBits(format, sign));

    // Count steps of the spacing at this exponent. A count that rounds up to the next power carries into the exponent.
    const double size = std::min(std::abs(value), 0x1p200);
    const int exponent = std::max(static_cast<int>(std::bit_cast<std::uint64_t>(size) >> 52) - 1023, 1 - format.bias);
    const auto steps = static_cast<unsigned>(std::nearbyint(size * powerOfTwo(format.mantissaBits - exponent)));
    unsigned magnitude = (static_cast<unsigned>(exponent + format.bias - 1) << format.mantissaBits) + steps;

    const unsigned largest = largestFiniteBits(format);
    if (magnitude > largest) {
        const bool saturate = overflow == Overflow::Saturate || format.specials == FloatSpecials::None;
        if (!saturate && format.specials != FloatSpecials::Ieee) {
            return static_cast<std::uint16_t>(nanBits(format, sign));
        }
        magnitude = saturate ? largest : largest + 1;
    }
    if (magnitude == 0 && format.specials == FloatSpecials::NanAtMinusZero) return 0;
    return static_cast<std::uint16_t>(sign | magnitude);
}

double roundToType(ElementType type, double value, Overflow overflow) {
    if (bitWidth(type) <= 16) return decodeSmallFloat(type, encodeSmallFloat(type, value, overflow));
    if (overflow == Overflow::Saturate) value = std::clamp(value, lowestValue(type), highestValue(type));
    return type == ElementType::Float32 ? static_cast<float>(value) : value;
}

}  // namespace opscope
