#pragma once

#include <cstdint>

#include <opscope/ops/expander.h>

/// Steps that many expansions share.
namespace opscope::steps {

/// Adds a Cast, unless the value has that type already or is omitted.
ValueId castTo(Expander& e, ValueId value, ElementType type);

/// A float narrower than float32 as float32, so that an expansion rounds to the narrow type only once, at its end.
ValueId widened(Expander& e, ValueId value);

/// Sets a result, in the element type of operand 0.
void setNarrowed(Expander& e, std::size_t position, ValueId value);

/// The size of one axis, as an int64 vector of one element.
ValueId sizeOfAxis(Expander& e, ValueId value, std::int64_t axis);

ValueId unsqueezed(Expander& e, ValueId value, const Ints& axes);

/// Adds a Transpose, unless the order is the identity.
ValueId transposed(Expander& e, ValueId value, const Ints& order);

/// A size that the expansion needs as a number. If it is none yet, the results stay unknown until the graph runs.
std::int64_t fixedSize(const Dim& size);

Ints joined(Ints first, const Ints& second);

}  // namespace opscope::steps
