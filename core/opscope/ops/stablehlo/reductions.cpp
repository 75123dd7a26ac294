#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/ops/expander.h>
#include <opscope/ops/stablehlo/folding.h>
#include <opscope/ops/stablehlo/region_ops.h>

namespace opscope::hlo_regions {
namespace {

/// One axis of a sliding window. Padding, and the holes of a dilated operand, hold no terms.
struct WindowAxis {
    std::int64_t size = 0;  ///< The operand's.
    std::int64_t window = 1;
    std::int64_t stride = 1;
    std::int64_t baseDilation = 1;
    std::int64_t dilation = 1;
    std::int64_t low = 0;
    std::int64_t high = 0;

    std::int64_t span() const { return (window - 1) * dilation + 1; }
    std::int64_t count() const {
        const std::int64_t padded = low + (size == 0 ? 0 : (size - 1) * baseDilation + 1) + high;
        return padded < span() ? 0 : (padded - span()) / stride + 1;
    }

    /// The operand's coordinates under the window at `place`.
    void covered(std::int64_t place, Ints& out) const {
        out.clear();
        const std::int64_t origin = place * stride - low;
        const std::int64_t last = std::min(origin + span() - 1, (size - 1) * baseDilation);
        // Stepping along the coarser of the two grids keeps the work in proportion to the operand.
        const std::int64_t step = std::max(dilation, baseDilation);
        const std::int64_t anchor = dilation >= baseDilation ? origin : 0;
        const std::int64_t first = anchor + (std::max<std::int64_t>(origin, 0) - anchor + step - 1) / step * step;
        for (std::int64_t at = first; at <= last; at += step) {
            if (step == 1) {
                out.push_back(at);
            } else if (at % baseDilation == 0 && (at - origin) % dilation == 0) {
                out.push_back(at / baseDilation);
            }
        }
    }

    bool plain() const { return stride == 1 && baseDilation == 1 && dilation == 1; }
    bool untouched() const { return plain() && window == 1 && low == 0 && high == 0; }

    /// Whether the windows are all the prefixes, or all the suffixes.
    bool cumulative() const {
        return plain() && size > 1 && window == size && low + high == size - 1 && (low == 0 || high == 0);
    }
};

class Windows {
public:
    /// One window for each element of a reduction's result.
    Windows(const Shape& shape, std::span<const std::size_t> reduced) : operand_(shape) {
        for (const std::int64_t size : shape) axes_.push_back({.size = size});
        for (const std::size_t axis : reduced) {
            axes_[axis].window = std::max<std::int64_t>(shape[axis], 1);
            axes_[axis].high = axes_[axis].window - shape[axis];
        }
    }

    Windows(const OpContext& context, const Shape& shape) : operand_(shape) {
        const auto list = [&](const char* name, std::size_t each, std::int64_t fallback, std::int64_t least) {
            Ints values = context.intsAttributeOr(name, Ints(each * shape.size(), fallback));
            const auto valid = [&](std::int64_t value) { return value >= least && value <= limits::kElements; };
            if (values.size() != each * shape.size() || !std::all_of(values.begin(), values.end(), valid)) {
                fail(fmt::format("{} {} does not fit an operand of shape {}", name, toString(values), toString(shape)),
                     each == 1 ? "give a positive number for each axis" : "give two numbers for each axis");
            }
            return values;
        };
        const Ints windows = list("window_dimensions", 1, 1, 1);
        const Ints strides = list("window_strides", 1, 1, 1);
        const Ints bases = list("base_dilations", 1, 1, 1);
        const Ints dilations = list("window_dilations", 1, 1, 1);
        const Ints padding = list("padding", 2, 0, -limits::kElements);
        for (std::size_t a = 0; a < shape.size(); ++a) {
            if (shape[a] > limits::kElements / bases[a] || windows[a] > limits::kElements / dilations[a])
                fail(fmt::format("axis {} is dilated past the limit of {} elements", a, limits::kElements));
            axes_.push_back(
                {shape[a], windows[a], strides[a], bases[a], dilations[a], padding[2 * a], padding[2 * a + 1]});
        }
    }

    Shape shape() const {
        Shape counts;
        for (const WindowAxis& axis : axes_) counts.push_back(axis.count());
        return counts;
    }

    /// Visits each window with all of its terms, in row-major order.
    void forEach(GroupVisitor visit) const {
        const Shape counts = shape();
        const std::size_t total = elementCount(counts);
        const Shape strides = stridesOf(operand_);
        Shape index(counts.size());
        std::vector<std::vector<std::size_t>> positions(counts.size() + 1, {0});  // Over the first so many axes.
        Ints covered;
        for (std::size_t result = 0; result < total; ++result, nextIndex(index, counts)) {
            std::size_t changed = index.size();
            while (changed > 0 && index[--changed] == 0) {
            }
            for (std::size_t a = changed; a < index.size(); ++a) {
                axes_[a].covered(index[a], covered);
                positions[a + 1].clear();
                for (const std::size_t outer : positions[a]) {
                    for (const std::int64_t at : covered)
                        positions[a + 1].push_back(outer + static_cast<std::size_t>(at * strides[a]));
                }
            }
            visit({result, positions.back()});
        }
    }

    /// The same, but a cumulative sum or the like takes linear time.
    void operator()(GroupVisitor visit) const {
        const auto touched = [](const WindowAxis& axis) { return !axis.untouched(); };
        const auto axis = std::find_if(axes_.begin(), axes_.end(), touched);
        if (axis == axes_.end() || !axis->cumulative() || std::any_of(axis + 1, axes_.end(), touched))
            return forEach(visit);
        const auto length = static_cast<std::size_t>(axis->size);
        const auto stride = static_cast<std::size_t>(stridesOf(operand_)[axis - axes_.begin()]);
        const std::size_t lanes = elementCount(operand_) / length;
        for (std::size_t lane = 0; lane < lanes; ++lane) {
            const std::size_t first = lane / stride * stride * length + lane % stride;
            for (std::size_t i = 0; i < length; ++i) {
                const std::size_t position = first + stride * (axis->high == 0 ? i : length - 1 - i);
                visit({position, {&position, 1}, i > 0});
            }
        }
    }

private:
    Shape operand_;
    std::vector<WindowAxis> axes_;
};

std::vector<std::size_t> reducedAxes(const OpContext& context, const Shape& shape) {
    return distinctAxes(context.intsAttributeOr("dimensions", {}), shape.size(), "dimensions");
}

Shape reducedShape(const OpContext& context, const Shape& shape) {
    Shape kept = shape;
    for (const std::size_t axis : reducedAxes(context, shape)) kept[axis] = -1;
    std::erase(kept, -1);
    return kept;
}

bool slides(const OpContext& context) {
    return context.definition().name == "reduce_window";
}

void inferReduce(InferContext& context) {
    const std::size_t count = context.outputCount();
    requireCounts(context, 2 * count, count);
    std::optional<Shape> result;
    if (const auto shapes = operandShapes(context)) {
        const Shape& shape = shapes->front();
        requireShapes(*shapes, 0, count, shape, "an input");
        requireShapes(*shapes, count, count, {}, "an initial value");
        result = slides(context) ? Windows(context, shape).shape() : reducedShape(context, shape);
    }
    inferFolding(context, "body", result);
}

Folding planReduce(const Site& site) {
    const Shape& shape = site.operands[0].tensor.shape();
    const auto middle = site.operands.begin() + std::ssize(site.operands) / 2;
    const Windows windows =
        slides(site.context) ? Windows(site.context, shape) : Windows(shape, reducedAxes(site.context, shape));
    return {.region = "body",
            .shape = slides(site.context) ? windows.shape() : reducedShape(site.context, shape),
            .starts = {middle, site.operands.end()},
            .terms = {site.operands.begin(), middle},
            .walk = windows};
}

/// For backends alone, since the reference prefers the kernel. Only a plain float32 sum or maximum has an expansion.
/// A sum is written as a mean times the count, because the backends reduce by pooling.
void expandReduce(Expander& expander) {
    const Fact& start = expander.fact(expander.input(1));
    const std::optional<Shape> shape = expander.fact(expander.input(0)).type.fixedShape();
    const Ints axes = expander.intsAttributeOr("dimensions", {});
    constexpr ElementType kSingle = ElementType::Float32;
    if (expander.inputCount() != 2 || expander.elementType(expander.input(0)) != kSingle ||
        writtenElement(expander, 0, kSingle) != kSingle || !shape || elementCount(*shape) == 0 || axes.empty() ||
        !start.constant || start.constant.whyUnavailable() || !start.constant.shape().empty()) {
        throw RankUnknown();
    }
    const Combiner combiner =
        combinerOf(dynamic_cast<RegionSource&>(expander).graph(), expander.attribute("body").asBlock(), kSingle);
    const double initial = start.constant.load().get(0);
    const bool sums = combiner == Combiner::Sum && initial == 0;
    if (!sums && !(combiner == Combiner::Maximum && std::isinf(initial) && initial < 0)) throw RankUnknown();
    const std::size_t count = elementCount(*shape) / elementCount(reducedShape(expander, *shape));
    ValueId result =
        expander.emit(sums ? "ReduceMean" : "ReduceMax", {expander.input(0), expander.ints(axes)}, {{"keepdims", 0}});
    if (sums) result = expander.emit("Mul", {result, expander.scalar(kSingle, static_cast<double>(count))});
    expander.setOutput(0, result);
}

double reduceFlops(const CostContext& context) {
    return static_cast<double>(elementCount(context.inputShape(0)));
}

double windowFlops(const CostContext& context) {
    auto flops = static_cast<double>(elementCount(context.outputShape(0)));
    for (const std::int64_t size : context.intsAttributeOr("window_dimensions", {})) flops *= static_cast<double>(size);
    return flops;
}

void inferSelectAndScatter(InferContext& context) {
    const auto shapes = operandShapes(context);
    if (shapes) {
        requireShapes(*shapes, 1, 1, Windows(context, shapes->front()).shape(), "the source");
        requireShapes(*shapes, 2, 1, {}, "the initial value");
    }
    inferRegion(context, "select", std::array{context.elementType(0), context.elementType(0)},
                std::array{ElementType::Bool});
    inferFolding(context, "scatter", context.type(0).fixedShape());
}

Folding planSelectAndScatter(const Site& site) {
    const Datum& operand = site.operands[0];
    const Datum& source = site.operands[1];
    Predicate keeps(ScalarRegion(site, "select"), {&operand, 1});
    std::vector<std::pair<std::size_t, std::size_t>> pairs;
    std::vector<double> strays(operand.bound ? operand.tensor.size() : 0);
    Windows(site.context, operand.tensor.shape()).forEach([&](const Group& window) {
        if (window.terms.empty()) return;
        std::size_t best = window.terms[0];
        for (const std::size_t term : window.terms.subspan(1)) best = keeps(best, term) ? best : term;
        pairs.emplace_back(best, window.result);
        if (!operand.bound) return;
        bool contested = false;
        const double size = std::abs(source.tensor.get(window.result)) + boundAt(source, window.result);
        for (const std::size_t term : window.terms) {
            const double reach = boundAt(operand, term) + boundAt(operand, best);
            const bool apart = reach == 0 || std::abs(operand.tensor.get(term) - operand.tensor.get(best)) > reach;
            if (term == best || (keeps.onlyCompares() && apart)) continue;
            strays[term] += size;
            contested = true;
        }
        if (contested) strays[best] += size;
    });
    return {.region = "scatter",
            .shape = operand.tensor.shape(),
            .starts = {site.operands[2]},
            .terms = {source},
            .walk = walkOfPairs(std::move(pairs)),
            .strays = std::move(strays)};
}

}  // namespace

void registerReductions(OpRegistry& ops) {
    OpDef reduce{.name = "reduce",
                 .category = OpCategory::Reduction,
                 .inputs = {2, kAnyNumber},
                 .outputs = kOneOrMore,
                 .infer = inferReduce,
                 .kernel = [](KernelContext& context) { runFolding(context, planReduce); },
                 .bound = [](BoundContext& context) { boundFolding(context, planReduce); },
                 .flops = reduceFlops};
    reduce.expand = expandReduce;
    addOp(ops, reduce);
    reduce.expand = nullptr;
    reduce.name = "reduce_window";
    reduce.category = OpCategory::Pooling;
    reduce.flops = windowFlops;
    addOp(ops, std::move(reduce));
    addOp(ops, {.name = "select_and_scatter",
                .category = OpCategory::Pooling,
                .inputs = 3,
                .infer = inferSelectAndScatter,
                .kernel = [](KernelContext& context) { runFolding(context, planSelectAndScatter); },
                .bound = [](BoundContext& context) { boundFolding(context, planSelectAndScatter); }});
}

}  // namespace opscope::hlo_regions
