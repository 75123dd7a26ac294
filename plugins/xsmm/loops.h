// The work around the matrix products: changes of layout, and what is done to each result.
#pragma once

#include <cmath>

#include "clones.h"
#include "common/threads.h"
#include "common/values.h"
#include "convolution.h"

namespace opscope::xsmm {

using namespace common;
using plugin::elementCount;
using plugin::Node;
using plugin::Value;

/// Turns [batch][rows][columns] into [batch][columns][rows].
struct Transposition {
    std::int64_t batch = 1;
    std::int64_t rows = 1;
    std::int64_t columns = 1;

    std::int64_t count() const { return batch * rows * columns; }
    bool movesNothing() const { return rows == 1 || columns == 1; }
    Transposition inverse() const { return {batch, columns, rows}; }
    void operator()(const float* from, float* to) const;
};

/// Every one keeps NaN.
struct Activation {
    enum class Kind : std::uint8_t { Clamp, LeakyRelu, HardSigmoid, HardSwish, Sigmoid, Tanh };

    Kind kind = Kind::Clamp;
    float alpha = -INFINITY;  ///< Or a clamp's lower bound.
    float beta = INFINITY;    ///< Or its upper one.
};

/// round(activation(scale * x + shift + residual)), over a matrix with a column for each channel.
struct Finish {
    std::int64_t channels = 1;
    const float* scale = nullptr;  ///< Null if and only if `shift` is.
    const float* shift = nullptr;
    const float* residual = nullptr;
    Activation activation;
    std::int32_t type = OPSCOPE_FLOAT32;

    /// `x` is laid out as the tile is, and may be the tile's own data.
    void operator()(const float* x, const Tile& tile) const;
};

}  // namespace opscope::xsmm
