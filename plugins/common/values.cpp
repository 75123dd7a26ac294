#include "values.h"

#include <cmath>

namespace opscope::common {

Dims dimsOf(const Value& value) {
    return {value.shape().begin(), value.shape().end()};
}

std::int64_t product(const Dims& dims, std::size_t first, std::size_t last) {
    return elementCount(plugin::Shape(dims).subspan(first, last - first));
}

std::optional<std::size_t> axisIn(std::int64_t axis, std::size_t rank) {
    const auto size = static_cast<std::int64_t>(rank);
    if (axis < -size || axis >= size) return std::nullopt;
    return static_cast<std::size_t>(axis < 0 ? axis + size : axis);
}

std::optional<float> scalarOf(const Value& value) {
    const bool isFloat = value.elementType() == OPSCOPE_FLOAT32 || isNarrow(value.elementType());
    if (!value.isConstant() || !isFloat || elementCount(value.shape()) != 1) return std::nullopt;
    return Floats(value)[0];
}

Value partnerOf(const Node& node, const Value& operand) {
    return node.input(node.input(0) == operand ? 1 : 0);
}

float floatAttribute(const Node& node, std::string_view name, float fallback) {
    return static_cast<float>(node.attribute(name).floatOr(fallback));
}

std::optional<std::pair<float, float>> boundsOf(const Node& clip) {
    const auto bound = [&](std::size_t operand, std::string_view attribute, float fallback) -> std::optional<float> {
        return clip.input(operand) ? scalarOf(clip.input(operand)) : floatAttribute(clip, attribute, fallback);
    };
    const auto low = bound(1, "min", -INFINITY);
    const auto high = bound(2, "max", INFINITY);
    if (!low || !high || std::isnan(*low) || std::isnan(*high)) return std::nullopt;
    return std::pair{std::min(*low, *high), *high};
}

}  // namespace opscope::common
