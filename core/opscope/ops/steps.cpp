#include <algorithm>

#include <opscope/ops/steps.h>

namespace opscope::steps {

ValueId castTo(Expander& e, ValueId value, ElementType type) {
    return !value || e.elementType(value) == type ? value : e.emit("Cast", {value}, {{"to", static_cast<int>(type)}});
}

ValueId widened(Expander& e, ValueId value) {
    const ElementType type = e.elementType(value);
    return isFloat(type) && bitWidth(type) < 32 ? castTo(e, value, ElementType::Float32) : value;
}

void setNarrowed(Expander& e, std::size_t position, ValueId value) {
    if (e.wantsOutput(position)) e.setOutput(position, castTo(e, value, e.elementType(e.input(0))));
}

ValueId sizeOfAxis(Expander& e, ValueId value, std::int64_t axis) {
    const auto start = static_cast<std::int64_t>(checkedAxis(axis, e.dims(value).size()));
    return e.emit("Shape", {value}, {{"start", start}, {"end", start + 1}});
}

ValueId unsqueezed(Expander& e, ValueId value, const Ints& axes) {
    return e.emit("Unsqueeze", {value, e.ints(axes)});
}

ValueId transposed(Expander& e, ValueId value, const Ints& order) {
    return std::is_sorted(order.begin(), order.end()) ? value : e.emit("Transpose", {value}, {{"perm", order}});
}

std::int64_t fixedSize(const Dim& size) {
    if (!size.isConstant()) throw RankUnknown();
    return size.value();
}

Ints joined(Ints first, const Ints& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

}  // namespace opscope::steps
