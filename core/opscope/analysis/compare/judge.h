#pragma once

#include <opscope/tensor/datum.h>
#include <opscope/trace/trace.h>

namespace opscope {

/// Compares `actual` with the reference's value and its bound, element by element. The verdict is Ok, Unchecked or
/// Fault; the caller knows the value, its region and what lies upstream.
Judgement judge(const Tensor& actual, const Datum& expected);

/// The largest absolute difference, as a share of the largest finite magnitude in `expected`.
/// Infinite if the shapes differ, or if a NaN or an infinity is on one side only.
double relativeDifference(const Tensor& actual, const Tensor& expected);

}  // namespace opscope
