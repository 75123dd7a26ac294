#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/layers/parts.h>
#include <opscope/ops/steps.h>

namespace opscope::layers {

void define(OpRegistry& ops, Dialect dialect, const char* name, OpCategory category, Arity inputs, Arity outputs,
            void (*expand)(Expander&), const Attributes& defaults) {
    for (const Dialect each : {Dialect::Caffe, Dialect::Gxm}) {
        if (dialect != each && dialect != Dialect::Both) continue;
        ops.add({.domain = each == Dialect::Gxm ? "gxm" : "caffe",
                 .name = name,
                 .category = category,
                 .inputs = inputs,
                 .outputs = outputs,
                 .defaults = defaults,
                 .expand = expand});
    }
}

bool isGxm(const Expander& e) {
    return e.definition().domain == "gxm";
}

bool isSet(const Expander& e, std::string_view flag) {
    return e.hasAttribute(flag) && e.intAttribute(flag) != 0;
}

ElementType resultType(const Expander& e) {
    if (!e.hasAttribute("data_type")) {
        const ElementType given = e.elementType(e.input(0));
        return isFloat(given) ? given : ElementType::Float32;
    }
    const std::string& name = e.stringAttribute("data_type");
    if (name == "FLOAT") return ElementType::Float32;
    if (name == "BF16") return ElementType::BFloat16;
    if (name == "FP16") return ElementType::Float16;
    fail(fmt::format("{} cannot compute in data_type {}", e.definition().name, quote(name)), "use FLOAT, BF16 or FP16");
}

ValueId operand(Expander& e, std::size_t position) {
    return e.hasInput(position) ? steps::castTo(e, e.input(position), resultType(e)) : ValueId();
}

ValueId neededOperand(Expander& e, std::size_t position, std::string_view name) {
    if (!e.hasInput(position)) fail(fmt::format("the layer lacks {}", name), fmt::format("give operand {}", position));
    return operand(e, position);
}

const Dims& bottomDims(const Expander& e, std::size_t leastRank) {
    const Dims& dims = e.dims(e.input(0));
    if (dims.size() < leastRank) {
        fail(fmt::format("the bottom has shape {}, but {} needs {} axes or more", printable(toString(dims)),
                         e.definition().name, leastRank),
             "reshape it first");
    }
    return dims;
}

std::int64_t axisOf(const Expander& e, std::string_view attribute) {
    return static_cast<std::int64_t>(checkedAxis(e.intAttribute(attribute), bottomDims(e).size()));
}

Ints spatialList(const Expander& e, std::string_view attribute, std::int64_t least) {
    constexpr std::int64_t kMost = 1 << 30;
    const std::size_t count = bottomDims(e, 3).size() - 2;
    const Attribute* given = e.findAttribute(attribute);
    Ints list = given != nullptr && given->kind() == AttributeKind::Int ? Ints{given->asInt()}
                                                                        : e.intsAttributeOr(attribute, {});
    if (list.size() <= 1) list = Ints(count, list.empty() ? least : list.front());
    if (list.size() != count) {
        fail(fmt::format("{} is {}, but the bottom has {} after the channels", attribute, toString(list),
                         count == 1 ? "1 axis" : fmt::format("{} axes", count)),
             "give one number for all, or one for each");
    }
    for (const std::int64_t entry : list) {
        if (entry >= least && entry <= kMost) continue;
        fail(fmt::format("{} is {}", attribute, toString(list)),
             fmt::format("use numbers from {} to {}", least, kMost));
    }
    return list;
}

void requireSameShape(const Dims& a, const Dims& b, std::string_view what) {
    bool differ = a.size() != b.size();
    for (std::size_t axis = 0; !differ && axis < a.size(); ++axis) differ = provablyDifferent(a[axis], b[axis]);
    if (!differ) return;
    fail(fmt::format("{} differ in shape: {} and {}", what, printable(toString(a)), printable(toString(b))),
         "check num_output, stride and pad of the layers that make them");
}

ValueId replaceAxes(Expander& e, ValueId x, std::int64_t first, std::int64_t last, const Ints& sizes) {
    ValueId shape = e.ints(steps::joined(Ints(static_cast<std::size_t>(first), 0), sizes));
    if (last < std::ssize(e.dims(x)))
        shape = e.emit("Concat", {shape, e.emit("Shape", {x}, {{"start", last}})}, {{"axis", 0}});
    return e.emit("Reshape", {x, shape});
}

}  // namespace opscope::layers
