// Layers that only join, cut, copy or reshape their bottoms.
#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/layers/parts.h>
#include <opscope/ops/steps.h>

namespace opscope::layers {
namespace {

/// `axis`, or the older field that meant the same.
std::int64_t axisOr(const Expander& e, std::string_view older) {
    return axisOf(e, e.hasAttribute(older) ? older : "axis");
}

void expandConcat(Expander& e) {
    std::vector<ValueId> parts;
    parts.reserve(e.inputCount());
    for (std::size_t i = 0; i < e.inputCount(); ++i) parts.push_back(neededOperand(e, i, "a bottom"));
    e.setOutput(0, e.emit("Concat", std::move(parts), {{"axis", axisOr(e, "concat_dim")}}));
}

void expandSplit(Expander& e) {
    // Labels stay integers.
    const ValueId x = isFloat(e.elementType(e.input(0))) ? operand(e, 0) : e.input(0);
    for (std::size_t i = 0; i < e.outputCount(); ++i) e.setOutput(i, e.emit("Identity", {x}));
}

void expandSlice(Expander& e) {
    const std::int64_t axis = axisOr(e, "slice_dim");
    const std::int64_t size = steps::fixedSize(bottomDims(e)[axis]);
    const auto tops = static_cast<std::int64_t>(e.outputCount());
    Ints ends = e.intsAttributeOr("slice_point", {});
    if (ends.empty()) {
        if (size % tops != 0)
            fail(fmt::format("a size of {} does not divide among {} tops", size, tops), "give slice_point");
        for (std::int64_t i = 1; i < tops; ++i) ends.push_back(i * (size / tops));
    }
    if (std::ssize(ends) != tops - 1) {
        fail(fmt::format("slice_point has {} for {}", countOf(ends.size(), "value"), countOf(e.outputCount(), "top")),
             "give one fewer than there are tops");
    }
    ends.push_back(size);
    for (std::size_t i = 0; i < ends.size(); ++i) {
        const std::int64_t start = i == 0 ? 0 : ends[i - 1];
        if (ends[i] <= start) {
            fail(fmt::format("slice {} would run from {} to {}", i, start, ends[i]),
                 fmt::format("give rising slice points between 0 and {}", size));
        }
        e.setOutput(i, e.emit("Slice", {e.input(0), e.ints({start}), e.ints({ends[i]}), e.ints({axis})}));
    }
}

void expandFlatten(Expander& e) {
    const std::int64_t first = axisOf(e);
    const std::int64_t last = axisOf(e, "end_axis");
    if (last < first) fail(fmt::format("end_axis {} comes before axis {}", last, first), "swap them");
    e.setOutput(0, replaceAxes(e, e.input(0), first, last + 1, {-1}));
}

void expandReshape(Expander& e) {
    const std::int64_t rank = std::ssize(bottomDims(e));
    // This axis names a gap between axes, so -1 is the one after the last.
    const auto first = static_cast<std::int64_t>(checkedAxis(e.intAttribute("axis"), bottomDims(e).size() + 1));
    const std::int64_t count = e.intAttribute("num_axes");
    if (count < -1 || count > rank - first) {
        fail(fmt::format("num_axes is {}", count), fmt::format("use 0 to {}, or -1 for all", rank - first));
    }
    e.setOutput(0,
                replaceAxes(e, e.input(0), first, count == -1 ? rank : first + count, e.intsAttributeOr("shape", {})));
}

}  // namespace

void registerArrangements(OpRegistry& ops) {
    using enum Dialect;
    define(ops, Both, "Concat", OpCategory::Movement, {1, kAnyNumber}, 1, expandConcat, {{"axis", 1}});
    define(ops, Both, "Split", OpCategory::Movement, 1, {1, kAnyNumber}, expandSplit);
    define(ops, Caffe, "Slice", OpCategory::Movement, 1, {1, kAnyNumber}, expandSlice, {{"axis", 1}});
    define(ops, Caffe, "Flatten", OpCategory::Shape, 1, 1, expandFlatten, {{"axis", 1}, {"end_axis", -1}});
    define(ops, Caffe, "Reshape", OpCategory::Shape, 1, 1, expandReshape, {{"axis", 0}, {"num_axes", -1}});
}

}  // namespace opscope::layers
