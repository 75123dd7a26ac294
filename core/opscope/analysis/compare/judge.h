#pragma once

#include <opscope/analysis/compare/compare.h>
#include <opscope/tensor/datum.h>
#include <opscope/trace/trace.h>

namespace opscope {

/// Compares `actual` with the reference's value and its bound, element by element. The verdict is Ok, Unchecked or
/// Fault; the caller knows the value, its region and what lies upstream.
/// `storedAs` is as in ObservedValue. A tolerance replaces the bound.
Judgement judge(const Tensor& actual, const Datum& expected, ElementType storedAs = ElementType::Undefined,
                const std::optional<Tolerance>& tolerance = std::nullopt);

/// The tolerance of a value, if it has one, with the parts that it leaves out taken from the common one.
std::optional<Tolerance> toleranceFor(const std::vector<Tolerance>& tolerances, ValueId value);

/// Whether a tolerance replaced the rounding bound. The judgement's note then gives it.
bool usedTolerance(const Judgement& judgement);

/// What a runtime may have gone on with, having reported `actual` where the reference gives `expected`:
/// a value in a narrow float type may have been rounded only to be shown.
Datum asConsumed(const Tensor& actual, ElementType storedAs, const Datum& expected);

/// The largest absolute difference, as a share of the largest finite magnitude in `expected`.
/// Infinite if the shapes differ, or if a NaN or an infinity is on one side only.
double relativeDifference(const Tensor& actual, const Tensor& expected);

}  // namespace opscope
