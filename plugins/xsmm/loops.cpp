#include "loops.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

namespace opscope::xsmm {
namespace {

[[gnu::always_inline]] inline float clamped(float x, float low, float high) {
    const float raised = x < low ? low : x;
    return raised > high ? high : raised;
}

/// exp(x) for x <= 0, as 2^n exp(r) with |r| <= ln(2) / 2. Unlike std::exp, it can be vectorised.
[[gnu::always_inline]] inline float expOfNegative(float x) {
    constexpr float kRounder = 0x1.8p23F;     // Adding it leaves the nearest integer in the low bits.
    constexpr float kLn2High = 0x1.62e4p-1F;  // Short enough for an exact product with n.
    constexpr float kLn2Low = 0x1.7f7d1cp-20F;
    const float bounded = x < -110 ? -110 : x;  // Any less gives zero too.
    const float shifted = bounded * std::numbers::log2e_v<float> + kRounder;
    const float n = shifted - kRounder;
    const float r = bounded - n * kLn2High - n * kLn2Low;
    const float tail = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)));
    const float series = 1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * tail)));
    // 2^n may be subnormal, so it is applied as 2^(n + 40) and 2^-40.
    return series * std::bit_cast<float>((std::bit_cast<std::uint32_t>(shifted) + 127 + 40) << 23) * 0x1p-40F;
}

template <bool Scales, bool Adds>
[[gnu::always_inline]] inline void combineRows(const Finish& finish, const float* from, const Tile& tile) {
    const bool clamps = finish.activation.kind == Activation::Kind::Clamp;
    const float low = clamps ? finish.activation.alpha : -INFINITY;
    const float high = clamps ? finish.activation.beta : INFINITY;
    const float* scale = Scales ? finish.scale + tile.firstChannel : nullptr;
    const float* shift = Scales ? finish.shift + tile.firstChannel : nullptr;
    const std::int64_t width = tile.channels;
    for (std::int64_t row = 0; row < tile.rows; ++row) {
        const float* x = from + row * tile.stride;
        float* y = tile.data + row * tile.stride;
        const float* residual =
            Adds ? finish.residual + (tile.firstRow + row) * finish.channels + tile.firstChannel : nullptr;
#pragma omp simd
        for (std::int64_t c = 0; c < width; ++c) {
            float sum = x[c];
            if constexpr (Scales) sum = sum * scale[c] + shift[c];
            if constexpr (Adds) sum += residual[c];
            y[c] = clamped(sum, low, high);
        }
    }
}

OPSCOPE_ALSO_FOR_AVX2 void combine(const Finish& finish, const float* x, const Tile& tile) {
    if (finish.scale && finish.residual) return combineRows<true, true>(finish, x, tile);
    if (finish.scale) return combineRows<true, false>(finish, x, tile);
    if (finish.residual) return combineRows<false, true>(finish, x, tile);
    combineRows<false, false>(finish, x, tile);
}

OPSCOPE_ALSO_FOR_AVX2 void activate(const Activation& activation, float* y, std::int64_t count) {
    const float alpha = activation.alpha;
    const float beta = activation.beta;
    switch (activation.kind) {
    case Activation::Kind::Clamp:  // Done while combining.
        break;
    case Activation::Kind::LeakyRelu:
#pragma omp simd
        for (std::int64_t i = 0; i < count; ++i) y[i] *= y[i] < 0 ? alpha : 1.0F;
        break;
    case Activation::Kind::HardSigmoid:
#pragma omp simd
        for (std::int64_t i = 0; i < count; ++i) y[i] = clamped(alpha * y[i] + beta, 0, 1);
        break;
    case Activation::Kind::HardSwish:
#pragma omp simd
        for (std::int64_t i = 0; i < count; ++i) y[i] *= clamped((y[i] + 3) * (1.0F / 6), 0, 1);
        break;
    case Activation::Kind::Sigmoid:
#pragma omp simd
        for (std::int64_t i = 0; i < count; ++i) {
            const float small = expOfNegative(-std::abs(y[i]));
            y[i] = (y[i] < 0 ? small : 1) / (1 + small);
        }
        break;
    case Activation::Kind::Tanh:
        for (std::int64_t i = 0; i < count; ++i) y[i] = std::tanh(y[i]);
        break;
    }
}

}  // namespace

void Transposition::operator()(const float* from, float* to) const {
    if (movesNothing()) {
        std::memcpy(to, from, static_cast<std::size_t>(count()) * sizeof(float));
        return;
    }
    // A block reads whole cache lines from few enough rows that they stay in the first-level cache.
    const std::int64_t height = std::min<std::int64_t>(rows, 16);
    const std::int64_t width = 1024 / height;
#pragma omp parallel for collapse(3) schedule(static) if (count() > 2 * kParallelGrain)
    for (std::int64_t n = 0; n < batch; ++n) {
        for (std::int64_t left = 0; left < columns; left += width) {
            for (std::int64_t top = 0; top < rows; top += height) {
                const std::int64_t length = std::min(height, rows - top);
                for (std::int64_t column = left; column < std::min(left + width, columns); ++column) {
                    const float* x = from + (n * rows + top) * columns + column;
                    float* y = to + (n * columns + column) * rows + top;
#pragma omp simd
                    for (std::int64_t i = 0; i < length; ++i) y[i] = x[i * columns];
                }
            }
        }
    }
}

void Finish::operator()(const float* x, const Tile& tile) const {
    combine(*this, x, tile);
    if (activation.kind == Activation::Kind::Clamp && !isNarrow(type)) return;
    const bool dense = tile.stride == tile.channels;
    const std::int64_t length = dense ? tile.rows * tile.channels : tile.channels;
    for (std::int64_t row = 0; row < (dense ? 1 : tile.rows); ++row) {
        float* y = tile.data + row * tile.stride;
        activate(activation, y, length);
        if (isNarrow(type)) roundAll(type, {y, static_cast<std::size_t>(length)});
    }
}

}  // namespace opscope::xsmm
