#pragma once

#include <opscope/ops/infer_context.h>
#include <opscope/tensor/datum.h>

namespace opscope::quantisation {

/// How stored values stand for real ones: real = (stored - zero) * scale.
/// Both parts broadcast to the values, and may carry error bounds. An absent zero point is 0.
struct Grid {
    Datum scale;
    Datum zero;
};

/// A Datum of these two, where either may be no tensor.
Datum withBound(Tensor values, Tensor bound);

/// Whether a scale or zero point of these sizes may be one number for a whole tensor.
bool mayBeSingle(const Dims& dims);

void dequantise(const Tensor& stored, const Grid& grid, Tensor& real);

/// How far the real values may move, given the bounds of the stored ones and of the grid, plus `relative` times
/// their own size.
Tensor dequantisationBound(const Datum& stored, const Grid& grid, double relative);

/// Divides in `precision`, rounds to even and saturates. Only the float8 types heed `saturate`.
void quantise(const Tensor& real, const Grid& grid, ElementType precision, bool saturate, Tensor& stored);

/// The bound of what quantise() stored, if the quotient has the relative error `relative`. It is zero except where
/// that, or an operand's bound, reaches across a rounding boundary.
Tensor quantisationBound(const Datum& real, const Grid& grid, double relative, bool saturate, const Tensor& stored);

}  // namespace opscope::quantisation
