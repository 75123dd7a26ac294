#pragma once

#include <cstdint>

#include <opscope/ops/expander.h>

/// Steps that many expansions share.
namespace opscope::steps {

/// Adds a Cast, unless the value has that type already.
ValueId castTo(Expander& e, ValueId value, ElementType type);

/// A float narrower than float32 as float32, so that an expansion rounds to the narrow type only once, at its end.
ValueId widened(Expander& e, ValueId value);

/// Sets a result, in the element type of operand 0.
void setNarrowed(Expander& e, std::size_t position, ValueId value);

/// The size of one axis, as an int64 vector of one element.
ValueId sizeOfAxis(Expander& e, ValueId value, std::int64_t axis);

ValueId unsqueezed(Expander& e, ValueId value, const Ints& axes);

}  // namespace opscope::steps
