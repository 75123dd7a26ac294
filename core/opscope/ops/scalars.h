#pragma once

#include <cstdint>
#include <string_view>

#include <opscope/ops/infer_context.h>

/// Operands that hold one number. Exporters often write a scalar as a vector of one, so any rank is taken.
namespace opscope {

/// Throws unless the operand, if present, may hold one element.
void requireOneElement(const InferContext& context, std::size_t position, std::string_view name,
                       std::string_view remedy = "pass a scalar");

/// The one element of an operand as an integer, which may be symbolic or unknown.
Dim singleValue(const InferContext& context, std::size_t position, std::string_view name);

/// The same for an integer operand that is a size. Throws if it is below `least`.
Dim scalarSize(const InferContext& context, std::size_t position, std::string_view name, std::int64_t least);

}  // namespace opscope
