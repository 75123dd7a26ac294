#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include <opscope/ops/infer_context.h>

/// One-way broadcasting, by which a bias or a scale is spread over a larger tensor.
namespace opscope {

/// Throws unless the operand, which `name` names, is omitted or may broadcast to `target`.
void requireSpreadsOver(const InferContext& context, std::size_t position, const Dims& target, std::string_view name);

/// For each element of a tensor of shape `to`, the position of the element of shape `from` that broadcasts to it.
std::vector<std::size_t> spreadPositions(std::span<const std::int64_t> from, std::span<const std::int64_t> to);

}  // namespace opscope
