#pragma once

#include <optional>
#include <vector>

#include "narrow_floats.h"

namespace opscope::common {

using plugin::elementCount;
using plugin::Node;
using plugin::Value;

using Dims = std::vector<std::int64_t>;

Dims dimsOf(const Value& value);

/// The product of dims[first, last).
std::int64_t product(const Dims& dims, std::size_t first, std::size_t last);

/// An axis that may count from the end; nothing if it is out of range.
std::optional<std::size_t> axisIn(std::int64_t axis, std::size_t rank);

/// The element of a float constant that has just one.
std::optional<float> scalarOf(const Value& value);

/// The other operand of a binary node.
Value partnerOf(const Node& node, const Value& operand);

float floatAttribute(const Node& node, std::string_view name, float fallback);

/// The lower and upper bound of a Clip; nothing if one is NaN, or not known before the run.
std::optional<std::pair<float, float>> boundsOf(const Node& clip);

}  // namespace opscope::common
