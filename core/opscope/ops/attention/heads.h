#pragma once

#include <string_view>

#include <opscope/ops/expander.h>
#include <opscope/ops/registry.h>

/// An operand comes as [batch, heads, sequence, size], or packed as [batch, sequence, heads*size] with an attribute,
/// here called `count`, that gives the number of heads.
namespace opscope::attention {

/// The operand's sizes in the first form.
Dims dimsByHead(InferContext& context, std::size_t position, std::string_view count);

/// The value in the first form.
ValueId splitHeads(Expander& e, ValueId value, std::string_view count);

/// From the first form to that of operand 0.
ValueId joinHeads(Expander& e, ValueId value);

void registerScaledDotProduct(OpRegistry& ops);
void registerRotaryEmbedding(OpRegistry& ops);

}  // namespace opscope::attention
