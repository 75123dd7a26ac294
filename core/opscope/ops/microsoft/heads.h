#pragma once

#include <opscope/ops/microsoft/parts.h>

/// The steps that the attention ops share. "By head" means [batch, head, position, feature].
namespace opscope::microsoft {

/// A float16 or bfloat16 value as float32, in which runtimes keep the scores. Others, and omitted ones, pass through.
ValueId widen(Expander& e, ValueId value);

/// From [batch, position, heads * feature] to by head.
ValueId splitHeads(Expander& e, ValueId x, std::int64_t heads, std::string_view name);

/// The product of each query with each key, both by head, times the attribute `scale`, where 0 means 1/sqrt(features).
ValueId scoresOf(Expander& e, ValueId query, ValueId key);

/// The scores, with the lowest number there is where `visible` is false.
ValueId hide(Expander& e, ValueId scores, ValueId visible);

/// The weighted sums of the values, as [batch, position, heads * feature] in their own type.
ValueId mixValues(Expander& e, ValueId weights, ValueId value);

}  // namespace opscope::microsoft
