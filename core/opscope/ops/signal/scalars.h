#pragma once

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/infer_context.h>

namespace opscope {

/// Throws unless the operand, if present, may hold one element. Exporters often write a scalar as a vector of one.
inline void requireOneElement(const InferContext& context, std::size_t position, std::string_view name) {
    if (!context.ranked(position)) return;
    if (const Dim count = product(context.dims(position)); count.isConstant() && !count.is(1)) {
        fail(fmt::format("{} must be a scalar, but has the shape {}", name, toString(context.dims(position))));
    }
}

/// An integer scalar operand as a size, which may be symbolic or unknown. Throws if it is below `least`.
inline Dim scalarSize(const InferContext& context, std::size_t position, std::string_view name, std::int64_t least) {
    context.requireInteger(position);
    requireOneElement(context, position, name);
    const std::optional<Dims> elements = context.elements(position);
    Dim size = elements ? elements->front() : Dim();
    if (size.isConstant() && size.value() < least) {
        fail(fmt::format("{} is {}", name, size.value()), fmt::format("use {} or more", least));
    }
    return size;
}

}  // namespace opscope
