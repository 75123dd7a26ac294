#include "loops.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace opscope::xsmm {
namespace {

[[gnu::always_inline]] inline float clamped(float x, float low, float high) {
    const float raised = x < low ? low : x;
    return raised > high ? high : raised;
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
        for (std::int64_t i = 0; i < count; ++i) {
            const float small = std::exp(-std::abs(y[i]));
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
