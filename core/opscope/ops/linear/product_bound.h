#pragma once

#include <opscope/ops/bound_context.h>

namespace opscope {

/// The bound of an op whose every result element is a sum of `terms` products of an element of operand 0 and one of
/// operand 1, plus an element of operand 2 if there is one. `magnitudes` replaces the attributes that have a sign.
void boundSumOfProducts(BoundContext& context, double terms, const Attributes& magnitudes = {});

}  // namespace opscope
