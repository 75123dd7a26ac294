// Tensor's numeric accessors: every element type to and from double and int64.
#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <type_traits>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/parallel.h>
#include <opscope/base/resources.h>
#include <opscope/tensor/small_float.h>
#include <opscope/tensor/tensor.h>

namespace opscope {
namespace {

using enum ElementType;

void requireReal(ElementType type) {
    if (type == Undefined || type == String || isComplex(type)) {
        fail(fmt::format("the reference does not compute with {} elements", toString(type)));
    }
}

/// Calls `visit` with a value of the C++ type that stores an integer or bool type.
template <class Visit>
void withIntegerStorage(ElementType type, const Visit& visit) {
    const bool isSigned = type != Bool && !isUnsigned(type);
    switch (byteWidth(type)) {
    case 1:
        return isSigned ? visit(std::int8_t{}) : visit(std::uint8_t{});
    case 2:
        return isSigned ? visit(std::int16_t{}) : visit(std::uint16_t{});
    case 4:
        return isSigned ? visit(std::int32_t{}) : visit(std::uint32_t{});
    default:
        return isSigned ? visit(std::int64_t{}) : visit(std::uint64_t{});
    }
}

template <class From, class To>
void convert(const From* __restrict from, To* __restrict to, std::size_t count) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) to[i] = static_cast<To>(from[i]);  // NOLINT(bugprone-signed-char-misuse)
}

#ifdef __x86_64__
template <class From, class To>
[[gnu::target("avx"), gnu::flatten]] void convertWithAvx(const From* from, To* to, std::size_t count) {
    convert(from, to, count);
}
#endif

/// Between float and double, which every kernel of the reference does on its way in and out.
template <class From, class To>
void convertFloats(const From* from, To* to, std::size_t count) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx")) return convertWithAvx(from, to, count);
#endif
    convert(from, to, count);
}

/// Truncates into [low, high], whose 64-bit ends are not doubles themselves.
template <class Integer>
Integer saturated(double value, double low, double high) {
    if (std::isnan(value)) return 0;
    if (sizeof(Integer) == 8 && value >= high) return std::numeric_limits<Integer>::max();
    return static_cast<Integer>(std::clamp(value, low, high));
}

constexpr std::size_t kBlock = 1024;

}  // namespace

void Tensor::read(std::size_t first, std::span<double> out) const {
    assert(first + out.size() <= size_);
    if (type_ == Float32) return convertFloats(as<float>().data() + first, out.data(), out.size());
    if (type_ == Float64) return convert(as<double>().data() + first, out.data(), out.size());
    requireReal(type_);
    if (!isFloat(type_)) {
        return withIntegerStorage(type_, [&]<class T>(T) { convert(as<T>().data() + first, out.data(), out.size()); });
    }
    const bool wide = byteWidth(type_) == 2;
    for (std::size_t i = 0; i < out.size(); ++i) {
        out[i] = decodeSmallFloat(type_, wide ? as<std::uint16_t>()[first + i] : as<std::uint8_t>()[first + i]);
    }
}

void Tensor::read(std::size_t first, std::span<std::int64_t> out) const {
    assert(first + out.size() <= size_);
    requireReal(type_);
    if (!isFloat(type_)) {
        return withIntegerStorage(type_, [&]<class T>(T) { convert(as<T>().data() + first, out.data(), out.size()); });
    }
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = saturated<std::int64_t>(get(first + i), -0x1p63, 0x1p63);
}

void Tensor::write(std::size_t first, std::span<const double> values) {
    assert(first + values.size() <= size_);
    if (type_ == Float32) return convertFloats(values.data(), mutableAs<float>().data() + first, values.size());
    if (type_ == Float64) return convert(values.data(), mutableAs<double>().data() + first, values.size());
    requireReal(type_);
    if (isInteger(type_)) {
        const double low = lowestValue(type_);
        const double high = highestValue(type_);
        return withIntegerStorage(type_, [&]<class T>(T) {
            for (const double value : values) mutableAs<T>()[first++] = saturated<T>(value, low, high);
        });
    }
    for (const double value : values) {
        const std::uint16_t bits = type_ == Bool ? std::uint16_t{value != 0} : encodeSmallFloat(type_, value);
        if (byteWidth(type_) == 2) {
            mutableAs<std::uint16_t>()[first++] = bits;
        } else {
            mutableAs<std::uint8_t>()[first++] = static_cast<std::uint8_t>(bits);
        }
    }
}

void Tensor::write(std::size_t first, std::span<const std::int64_t> values) {
    assert(first + values.size() <= size_);
    // Straight to float32: going through a double would round twice.
    if (type_ == Float32) return convert(values.data(), mutableAs<float>().data() + first, values.size());
    if (!isInteger(type_)) {
        for (const std::int64_t value : values) set(first++, static_cast<double>(value));
        return;
    }
    const int spare = 64 - bitWidth(type_);
    withIntegerStorage(type_, [&]<class T>(T) {
        using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
        for (const std::int64_t value : values) {
            mutableAs<T>()[first++] =
                static_cast<T>(static_cast<Wide>(static_cast<std::uint64_t>(value) << spare) >> spare);
        }
    });
}

double Tensor::get(std::size_t position) const {
    double value = 0;
    read(position, std::span(&value, 1));
    return value;
}

std::int64_t Tensor::getInt(std::size_t position) const {
    std::int64_t value = 0;
    read(position, std::span(&value, 1));
    return value;
}

void Tensor::set(std::size_t position, double value) {
    write(position, std::span<const double>(&value, 1));
}

void Tensor::setInt(std::size_t position, std::int64_t value) {
    write(position, std::span<const std::int64_t>(&value, 1));
}

std::vector<double> Tensor::toDoubles() const {
    requireMemory(size_ * sizeof(double), [&] { return "a float64 copy of " + describe(*this); });
    std::vector<double> values(size_);
    read(0, std::span(values));
    return values;
}

std::vector<std::int64_t> Tensor::toInts() const {
    requireMemory(size_ * sizeof(std::int64_t), [&] { return "an int64 copy of " + describe(*this); });
    std::vector<std::int64_t> values(size_);
    read(0, std::span(values));
    return values;
}

Tensor Tensor::converted(ElementType type) const {
    if (type == type_) return *this;
    Tensor result = uninitialised(type, shape_);
    const auto through = [&]<class T>(T) {
        parallelFor(size_, 64 * kBlock, [&](std::size_t first, std::size_t last) {
            std::array<T, kBlock> block;
            for (std::size_t at = first; at < last; at += kBlock) {
                const std::span<T> part(block.data(), std::min(kBlock, last - at));
                read(at, part);
                result.write(at, std::span<const T>(part));
            }
        });
    };
    if (isFloat(type_) || (type_ == UInt64 && isFloat(type))) {
        through(double{});
    } else {
        through(std::int64_t{});
    }
    return result;
}

}  // namespace opscope
