#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/scalars.h>

namespace opscope {

void requireOneElement(const InferContext& context, std::size_t position, std::string_view name,
                       std::string_view remedy) {
    if (!context.ranked(position) || !provablyDifferent(product(context.dims(position)), 1)) return;
    fail(fmt::format("{} must be a scalar, but has the shape {}", name, toString(context.dims(position))),
         std::string(remedy));
}

Dim singleValue(const InferContext& context, std::size_t position, std::string_view name) {
    context.requireNumber(position);
    requireOneElement(context, position, name);
    if (const Tensor known = context.constant(position)) return known.getInt(0);
    const std::optional<Dims> elements = context.elements(position);
    return elements ? elements->front() : Dim();
}

Dim scalarSize(const InferContext& context, std::size_t position, std::string_view name, std::int64_t least) {
    context.requireInteger(position);
    Dim size = singleValue(context, position, name);
    if (size.isConstant() && size.value() < least) {
        fail(fmt::format("{} is {}", name, size.value()), fmt::format("use {} or more", least));
    }
    return size;
}

}  // namespace opscope
