#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ir/graph.h>
#include <opscope/ops/microsoft/parts.h>
#include <opscope/ops/steps.h>

namespace opscope::microsoft {
namespace {

[[noreturn]] void refuse(const Expander& e, const std::string& what) {
    fail(fmt::format("{} of {} is not supported", what, e.definition().name),
         "use the model as it was before ONNX Runtime optimised it");
}

}  // namespace

void define(OpRegistry& ops, const char* name, OpCategory category, Arity inputs, Arity outputs,
            void (*expand)(Expander&), Attributes defaults) {
    ops.add({.domain = "com.microsoft",
             .name = name,
             .category = category,
             .inputs = inputs,
             .outputs = outputs,
             .defaults = std::move(defaults),
             .expand = expand});
}

Attributes checkAttributes(const Expander& e, std::initializer_list<std::string_view> others) {
    Attributes present;
    for (const auto& [name, value] : e.node().attributes) {
        if (std::find(others.begin(), others.end(), name) != others.end()) {
            present.set(name, value);
        } else if (e.definition().defaults.find(name) == nullptr) {
            refuse(e, "attribute " + quote(name));
        }
    }
    return present;
}

void refuseUnlessDefault(const Expander& e, std::string_view attribute) {
    if (e.floatAttribute(attribute) == e.definition().defaults.find(attribute)->asFloat()) return;
    refuse(e, fmt::format("attribute '{}' = {}", attribute, toString(e.attribute(attribute))));
}

void refuseOperand(const Expander& e, std::size_t position, std::string_view name) {
    if (e.hasInput(position)) refuse(e, fmt::format("operand {} ({})", position, name));
}

ValueId requiredOperand(const Expander& e, std::size_t position, std::string_view name) {
    if (!e.hasInput(position)) fail(fmt::format("operand {} ({}) is omitted, and this node needs it", position, name));
    return e.input(position);
}

const Dims& dimsOfRank(const Expander& e, ValueId value, std::size_t rank, std::string_view name) {
    const Dims& dims = e.dims(value);
    if (dims.size() != rank) {
        fail(fmt::format("{} must have rank {}, but has shape {}", name, rank, printable(toString(dims))),
             "reshape it first");
    }
    return dims;
}

std::int64_t positiveAttribute(const Expander& e, std::string_view name) {
    constexpr std::int64_t kMost = 1 << 30;  // Products of two stay within int64.
    const std::int64_t value = e.intAttribute(name);
    if (value < 1 || value > kMost) {
        fail(fmt::format("attribute '{}' is {}", name, value), fmt::format("use a value from 1 to {}", kMost));
    }
    return value;
}

ValueId plus(Expander& e, ValueId value, ValueId addend) {
    return addend ? e.emit("Add", {value, addend}) : value;
}

ValueId times(Expander& e, ValueId value, double factor) {
    return factor == 1 ? value : e.emit("Mul", {value, e.scalar(e.elementType(value), factor)});
}

ValueId scaledSums(Expander& e, ValueId sums, ValueId aScale, ValueId bScale) {
    const ValueId scale =
        e.emit("Mul", {steps::castTo(e, aScale, ElementType::Float32), steps::castTo(e, bScale, ElementType::Float32)});
    return e.emit("Mul", {steps::castTo(e, sums, ElementType::Float32), scale});
}

ValueId reshape(Expander& e, ValueId value, const Ints& shape) {
    return e.emit("Reshape", {value, e.ints(shape)});
}

ValueId slice(Expander& e, ValueId value, std::int64_t axis, std::int64_t first, std::int64_t last) {
    return value ? e.emit("Slice", {value, e.ints({first}), e.ints({last}), e.ints({axis})}) : value;
}

ValueId integer(Expander& e, std::int64_t value) {
    return e.constant(Tensor::fromInts(ElementType::Int64, {}, std::span(&value, 1)));
}

ValueId sizeOf(Expander& e, ValueId value, std::int64_t axis) {
    return e.emit("Gather", {e.emit("Shape", {value}), integer(e, axis)});
}

ValueId countTo(Expander& e, ValueId limit) {
    return e.emit("Range", {integer(e, 0), limit, integer(e, 1)});
}

}  // namespace opscope::microsoft
