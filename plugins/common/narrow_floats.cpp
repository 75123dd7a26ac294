#include "narrow_floats.h"

#include <bit>
#include <cmath>

namespace opscope::common {
namespace {

constexpr float kLeastNormalHalf = 0x1p-14F;
constexpr float kHalfSubnormalStep = 0x1p-24F;
constexpr float kLargestHalf = 65504;
constexpr std::uint32_t kRebias = (127U - 15U) << 10;  // Between the two exponent biases, in place in a float16.

float dropBits(float number, unsigned count) {
    const auto bits = std::bit_cast<std::uint32_t>(number);
    const std::uint32_t mask = (1U << count) - 1;
    return std::bit_cast<float>((bits + mask / 2 + ((bits >> count) & 1U)) & ~mask);
}

float decodeHalf(std::uint32_t bits) {
    const std::uint32_t magnitude = bits & 0x7FFFU;
    float number = std::bit_cast<float>((magnitude + kRebias) << 13);
    if (magnitude < 0x400U) number = static_cast<float>(magnitude) * kHalfSubnormalStep;
    if (magnitude >= 0x7C00U) number = magnitude == 0x7C00U ? INFINITY : NAN;
    return (bits & 0x8000U) != 0 ? -number : number;
}

std::uint32_t encodeHalf(float number) {
    const std::uint32_t sign = std::signbit(number) ? 0x8000U : 0;
    const float magnitude = std::abs(number);
    if (!std::isfinite(number)) return sign | (std::isnan(number) ? 0x7E00U : 0x7C00U);
    if (magnitude < kLeastNormalHalf) return sign | static_cast<std::uint32_t>(magnitude / kHalfSubnormalStep);
    return sign | ((std::bit_cast<std::uint32_t>(magnitude) >> 13) - kRebias);
}

}  // namespace

float roundTo(std::int32_t type, float number) {
    if (std::isnan(number)) return NAN;
    if (type == OPSCOPE_BFLOAT16) return dropBits(number, 16);
    if (std::abs(number) < kLeastNormalHalf) return std::nearbyint(number / kHalfSubnormalStep) * kHalfSubnormalStep;
    const float rounded = dropBits(number, 13);
    return std::abs(rounded) > kLargestHalf ? std::copysign(INFINITY, number) : rounded;
}

void roundAll(std::int32_t type, std::span<float> numbers) {
    if (type == OPSCOPE_FLOAT16) {
        for (float& number : numbers) number = roundTo(type, number);
        return;
    }
    float* data = numbers.data();
#pragma omp simd
    for (std::size_t i = 0; i < numbers.size(); ++i) data[i] = dropBits(std::isnan(data[i]) ? NAN : data[i], 16);
}

void widen(const plugin::Tensor& narrow, float* to) {
    const bool half = narrow.elementType() == OPSCOPE_FLOAT16;
    for (const std::uint32_t bits : narrow.elements<std::uint16_t>()) {
        *to++ = half ? decodeHalf(bits) : std::bit_cast<float>(bits << 16);
    }
}

void narrow(std::int32_t type, std::span<const float> from, void* to) {
    auto* next = static_cast<std::uint16_t*>(to);
    for (const float number : from) {
        *next++ = static_cast<std::uint16_t>(type == OPSCOPE_FLOAT16 ? encodeHalf(number)
                                                                     : std::bit_cast<std::uint32_t>(number) >> 16);
    }
}

Floats::Floats(const plugin::Value& constant) {
    const plugin::Tensor tensor = constant.constant();
    if (!isNarrow(tensor.elementType())) {
        original_ = tensor.elements<float>();
        return;
    }
    widened_.resize(static_cast<std::size_t>(plugin::elementCount(tensor.shape())));
    widen(tensor, widened_.data());
}

}  // namespace opscope::common
