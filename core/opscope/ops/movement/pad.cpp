#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/movement/assembly.h>
#include <opscope/ops/movement/groups.h>
#include <opscope/ops/movement/lists.h>

namespace opscope::movement {
namespace {

constexpr List kPads{1, "pads"};
constexpr std::size_t kValue = 2;
constexpr List kAxes{3, "axes"};

enum class Mode : std::uint8_t { Constant, Reflect, Edge, Wrap };

Mode modeOf(const OpContext& context) {
    const std::string& mode = context.stringAttribute("mode");
    if (mode == "constant") return Mode::Constant;
    if (mode == "reflect") return Mode::Reflect;
    if (mode == "edge") return Mode::Edge;
    if (mode != "wrap") fail(fmt::format("mode is {}", quote(mode)), "use 'constant', 'reflect', 'edge' or 'wrap'");
    return Mode::Wrap;
}

// Negative pads crop, and they do so first: the other end is filled from what remains.
void checkPads(Mode mode, std::size_t axis, std::int64_t size, std::int64_t before, std::int64_t after) {
    const auto tooLarge = [](std::int64_t pad) { return pad > limits::kElements || pad < -limits::kElements; };
    const bool mayOverflow = size > std::numeric_limits<std::int64_t>::max() - 2 * limits::kElements;
    if (mayOverflow || tooLarge(before) || tooLarge(after) || size + before + after < 0) {
        fail(fmt::format("axis {} of size {} cannot be padded by {} and {}", axis, size, before, after));
    }
    const std::int64_t kept = size + std::min<std::int64_t>(before, 0) + std::min<std::int64_t>(after, 0);
    if (mode != Mode::Constant && kept <= 0 && size + before + after > 0) {
        fail(fmt::format("axis {} has no elements left to repeat as padding", axis), "use the mode 'constant'");
    }
}

void inferPad(InferContext& context) {
    const Mode mode = modeOf(context);
    const ElementType element = context.commonElementType({0, kValue});
    if (context.hasInput(kValue) && context.ranked(kValue)) {
        const Dim count = product(context.dims(kValue));
        if (count.isConstant() && count.value() > 1) {
            fail(fmt::format("constant_value has the shape {}", toString(context.dims(kValue))), "pass a scalar");
        }
    }
    Dims dims = context.dims(0);
    const std::optional<Ints> listed = kAxes.given(context) ? kAxes.ints(context) : firstAxes(dims.size());
    if (!listed) {
        context.setOutput(0, element, Dims(dims.size()));
        return;
    }
    const std::vector<std::size_t> axes = checkedAxes(*listed, dims.size());
    const Dims pads = kPads.sizes(context).value_or(Dims(2 * axes.size()));
    kPads.requireLength(pads.size(), 2 * axes.size(), "the padding before each axis, then the padding after each");
    for (std::size_t k = 0; k < axes.size(); ++k) {
        Dim& size = dims[axes[k]];
        const Dim& after = pads[axes.size() + k];
        if (size.isConstant() && pads[k].isConstant() && after.isConstant()) {
            checkPads(mode, axes[k], size.value(), pads[k].value(), after.value());
        }
        size = size + pads[k] + after;
    }
    context.setOutput(0, element, std::move(dims));
}

constexpr std::int64_t kFill = -1;

/// For each position along a padded axis, the input's position that it copies, or kFill.
Ints sourcesAlong(Mode mode, std::int64_t size, std::int64_t before, std::int64_t after) {
    const std::int64_t first = std::max<std::int64_t>(-before, 0);
    const std::int64_t kept = size - first + std::min<std::int64_t>(after, 0);
    const auto cyclic = [](std::int64_t at, std::int64_t period) { return (at % period + period) % period; };
    Ints sources;
    for (std::int64_t i = 0; i < size + before + after; ++i) {
        std::int64_t at = i - before - first;
        if (mode == Mode::Edge || (mode == Mode::Reflect && kept == 1)) {
            at = std::clamp<std::int64_t>(at, 0, kept - 1);
        } else if (mode == Mode::Wrap) {
            at = cyclic(at, kept);
        } else if (mode == Mode::Reflect) {
            at = kept - 1 - std::abs(cyclic(at, 2 * (kept - 1)) - (kept - 1));
        }
        sources.push_back(at >= 0 && at < kept ? first + at : kFill);
    }
    return sources;
}

Tensor fillValue(const KernelContext& context) {
    const ElementType type = context.input(0).type();
    if (context.hasInput(kValue) && context.input(kValue).size() == 1) return context.input(kValue);
    if (type == ElementType::String) return Tensor::fromStrings({}, {""});
    return context.hasAttribute("value") ? Tensor::filled(type, {}, context.floatAttribute("value")) : Tensor(type, {});
}

void runPad(KernelContext& context) {
    const Tensor& x = context.input(0);
    if (x.rank() == 0) {
        context.setOutput(0, x);
        return;
    }
    const Shape shape = context.outputShape(0);
    Assembly result(x.type(), shape);

    const Ints pads = kPads.ints(context);
    const Ints axes = kAxes.given(context) ? kAxes.ints(context) : firstAxes(x.rank());
    Ints before(x.rank());
    for (std::size_t k = 0; k < axes.size(); ++k) before[checkedAxis(axes[k], x.rank())] = pads[k];
    std::vector<Ints> sources;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
        const std::int64_t size = x.shape()[axis];
        sources.push_back(sourcesAlong(modeOf(context), size, before[axis], shape[axis] - size - before[axis]));
    }

    const Tensor fill = fillValue(context);
    const Ints strides = stridesOf(x.shape());
    const Ints& columns = sources.back();
    Ints index(x.rank() - 1);
    std::size_t to = 0;
    do {
        std::int64_t row = 0;
        for (std::size_t axis = 0; axis < index.size() && row != kFill; ++axis) {
            const std::int64_t source = sources[axis][static_cast<std::size_t>(index[axis])];
            row = source == kFill ? kFill : row + source * strides[axis];
        }
        for (std::size_t column = 0, run = 1; column < columns.size(); column += run, to += run) {
            const bool fills = row == kFill || columns[column] == kFill;
            const auto continues = [&](std::size_t next) {
                return fills ? row == kFill || columns[next] == kFill : columns[next] == columns[next - 1] + 1;
            };
            run = 1;
            while (column + run < columns.size() && continues(column + run)) ++run;
            result.copy(to, fills ? fill : x, fills ? 0 : static_cast<std::size_t>(row + columns[column]), run,
                        fills ? 0 : 1);
        }
    } while (nextIndex(index, shape));
    context.setOutput(0, result.finish());
}

// While the fill is an attribute the op does not only move elements, and the fill must not become a bound.
void boundOldPad(BoundContext& context) {
    if (!context.exact()) context.setUnroundedBound(0, context.rerun({context.inputBound(0)}, {{"value", 0.0}})[0]);
}

}  // namespace

void registerPad(OpRegistry& ops) {
    ops.add({.name = "Pad",
             .since = 2,
             .category = OpCategory::Movement,
             .defaults = {{"mode", "constant"}, {"value", 0.0F}},
             .infer = inferPad,
             .kernel = runPad,
             .bound = boundOldPad});
    ops.add({.name = "Pad",
             .since = 11,
             .category = OpCategory::Movement,
             .inputs = {2, 4},
             .defaults = {{"mode", "constant"}},
             .infer = inferPad,
             .kernel = runPad,
             .moves = {0, kValue}});
}

}  // namespace opscope::movement
