#include <numeric>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/movement/lists.h>

namespace opscope::movement {

std::optional<Dims> List::sizes(const InferContext& context) const {
    if (!context.hasInput(position)) return toDims(context.intsAttribute(name));
    context.requireInteger(position);
    if (context.ranked(position) && context.rank(position) > 1) {
        fail(fmt::format("{} must be a vector, but has the shape {}", name, toString(context.dims(position))));
    }
    if (const std::optional<Ints> values = context.ints(position)) return toDims(*values);
    return context.elements(position);
}

std::optional<Dims> List::counts(const InferContext& context) const {
    std::optional<Dims> entries = sizes(context);
    for (const Dim& entry : entries.value_or(Dims())) {
        if (entry.isConstant() && entry.value() < 0) {
            fail(fmt::format("{} is {}, but no entry may be negative", name, toString(*entries)));
        }
    }
    return entries;
}

std::optional<Ints> List::ints(const InferContext& context) const {
    const std::optional<Dims> entries = sizes(context);
    return entries ? toShape(*entries) : std::nullopt;
}

Ints List::ints(const KernelContext& context) const {
    return context.hasInput(position) ? context.input(position).toInts() : context.intsAttribute(name);
}

void List::requireLength(std::size_t length, std::size_t expected, std::string_view reason) const {
    if (length == expected) return;
    fail(fmt::format("{} has length {}, not {}", name, length, expected), fmt::format("give {}", reason));
}

Ints firstAxes(std::size_t count) {
    Ints axes(count);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

void addWithOperandsSince(OpRegistry& ops, OpDef op, int since, Arity operands) {
    ops.add(op);
    op.since = since;
    op.inputs = operands;
    ops.add(std::move(op));
}

}  // namespace opscope::movement
