#pragma once

#include <cstddef>
#include <vector>

#include <opscope/ops/op_context.h>
#include <opscope/ops/reduce/standardise.h>

/// The recurrent ops' equations are written once, on numbers that carry their error bounds.
namespace opscope::recurrent {

using Estimates = std::vector<Estimate>;

struct Activation {
    double (*formula)(double x, double alpha, double beta) = nullptr;
    double alpha = 0;
    double beta = 0;
};

/// The node's activations, for one direction after another. `usual` names those of one direction by default.
std::vector<Activation> activationsOf(const OpContext& context, const Strings& usual, std::size_t directions);

/// `rows` consecutive rows of a weight tensor, which is read as a matrix as wide as its last axis.
struct Weights {
    Tensor values;
    Tensor bounds;  ///< No tensor if they are exact.
    std::size_t firstRow = 0;
    std::size_t rows = 0;
    Tensor squares;  ///< Of the values. Given only if the errors in what they multiply are independent roundings.

    Weights part(std::size_t first, std::size_t count) const {
        return {values, bounds, firstRow + first, count, squares};
    }
};

struct Arithmetic {
    double unit = 0;  ///< The unit roundoff. Zero when only values are wanted.

    Estimate add(const Estimate& a, const Estimate& b) const;
    Estimate multiply(const Estimate& a, const Estimate& b) const;
    Estimate oneMinus(const Estimate& a) const { return add({1}, {-a.value, a.bound}); }
    Estimate activate(const Activation& activation, const Estimate& x) const;

    /// The matrix `x`, of `rows` rows, times the transposed weights.
    Estimates project(const Estimates& x, std::size_t rows, const Weights& weights) const;
};

}  // namespace opscope::recurrent
