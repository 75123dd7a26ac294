#pragma once

#include <opscope/ops/recurrent/arithmetic.h>

/// The quantisation in a dynamically quantised LSTM. Tensors come back as float64.
namespace opscope::recurrent {

/// Replaces each value by the real one that DynamicQuantizeLinear's byte for it stands for.
void roundToBytes(Estimates& values);

/// X, [time, batch, features], rounded to bytes over the steps that its longest sequence reaches.
Tensor roundedSequence(const Tensor& x, const Tensor& lengths);

/// From integers of [directions, depth, rows] to reals of [directions, rows, depth]. There is a scale and a zero point
/// for each direction, or for each of its rows.
Tensor realWeights(const Tensor& weights, const Tensor& scale, const Tensor& zeroPoint);

}  // namespace opscope::recurrent
