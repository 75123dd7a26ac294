#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>

#include <opscope/ops/stablehlo/region_ops.h>
#include <opscope/ops/stablehlo/scalar_region.h>

namespace opscope::hlo_regions {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

using Positions = std::vector<std::size_t>;

/// The shape that all operands must have, if it is known.
std::optional<Shape> commonShape(const InferContext& context) {
    const auto shapes = operandShapes(context);
    if (!shapes) return std::nullopt;
    requireShapes(*shapes, 0, shapes->size(), shapes->front(), "an input");
    return shapes->front();
}

void inferSort(InferContext& context) {
    requireCounts(context, context.inputCount(), context.inputCount());
    const std::optional<Shape> shape = commonShape(context);
    if (shape) checkedAxis(context.intAttribute("dimension"), shape->size());
    std::vector<ElementType> arguments;
    for (std::size_t k = 0; k < context.inputCount(); ++k) {
        setResult(context, k, context.elementType(k), shape);
        arguments.insert(arguments.end(), 2, context.elementType(k));
    }
    inferRegion(context, "comparator", arguments, std::array{ElementType::Bool});
}

/// Stable. Unlike the library's sorts, merging stays in range whatever the comparator answers.
void mergeSort(Positions& order, Predicate& less) {
    Positions merged(order.size());
    const auto at = [&](std::size_t i) { return order.data() + std::min(i, order.size()); };
    for (std::size_t run = 1; run < order.size(); run *= 2) {
        for (std::size_t first = 0; first < order.size(); first += 2 * run) {
            std::merge(at(first), at(first + run), at(first + run), at(first + 2 * run), merged.data() + first,
                       std::ref(less));
        }
        order.swap(merged);
    }
}

/// Visits each lane's positions, first as they lie and then in sorted order.
template <class Visit>
void forEachSortedLane(const Site& site, Predicate& less, const Visit& visit) {
    const Tensor& first = site.operands[0].tensor;
    const std::size_t axis = checkedAxis(site.context.intAttribute("dimension"), first.rank());
    const auto length = static_cast<std::size_t>(first.shape()[axis]);
    const auto stride = static_cast<std::size_t>(stridesOf(first.shape())[axis]);
    Positions places(length);
    for (std::size_t lane = 0; lane * length < first.size(); ++lane) {
        for (std::size_t i = 0; i < length; ++i) places[i] = (lane / stride * length + i) * stride + lane % stride;
        Positions order = places;
        mergeSort(order, less);
        visit(places, order);
    }
}

void runSort(KernelContext& context) {
    const Site site(context);
    Predicate less(ScalarRegion(site, "comparator"), site.operands);
    forEachSortedLane(site, less, [&](const Positions& places, const Positions& order) {
        for (std::size_t k = 0; k < site.operands.size(); ++k) {
            const std::size_t width = byteWidth(context.input(k).type());
            const std::byte* from = context.input(k).bytes().data();
            std::byte* to = context.output(k).mutableBytes().data();
            for (std::size_t i = 0; i < order.size(); ++i)
                std::memcpy(to + places[i] * width, from + order[i] * width, width);
        }
    });
}

/// For each element of a sorted lane, whether its key is clear of all later ones, whatever their errors.
/// None is, unless the keys rise or fall.
std::vector<bool> clearOfLater(const Datum& key, const Positions& order) {
    std::vector<double> values;
    values.reserve(order.size());
    for (const std::size_t position : order) values.push_back(key.tensor.get(position));
    if (values.front() > values.back()) {
        for (double& value : values) value = -value;
    }
    std::vector<bool> clear(order.size());
    for (double& value : values) value = std::isnan(value) ? kInfinity : value;
    if (!std::is_sorted(values.begin(), values.end())) return clear;
    std::vector<double> lowest(order.size() + 1, kInfinity);  // From each element on.
    const auto reach = [&](std::size_t i, double sign) {
        const double bound = boundAt(key, order[i]);
        return std::isfinite(bound) ? values[i] + sign * bound : sign * kInfinity;
    };
    for (std::size_t i = order.size(); i-- > 0;) lowest[i] = std::min(lowest[i + 1], reach(i, -1));
    double highest = -kInfinity;
    for (std::size_t i = 0; i < order.size(); ++i) {
        highest = std::max(highest, reach(i, 1));
        clear[i] = highest < lowest[i + 1];
    }
    return clear;
}

/// Sets the bounds of a run of results that a correct implementation may give in any order.
void boundRun(const Datum& operand, std::span<const std::size_t> places, std::span<const std::size_t> order,
              std::span<double> widths) {
    if (order.size() == 1) {
        widths[places[0]] = boundAt(operand, order[0]);
        return;
    }
    double low = kInfinity;
    double high = -kInfinity;
    bool known = !isComplex(operand.tensor.type());
    for (std::size_t i = 0; known && i < order.size(); ++i) {
        const double value = operand.tensor.get(order[i]);
        const double bound = boundAt(operand, order[i]);
        low = std::min(low, value - bound);
        high = std::max(high, value + bound);
        known = !std::isnan(value) && std::isfinite(bound);
    }
    for (std::size_t i = 0; i < order.size(); ++i) {
        const double value = known ? operand.tensor.get(order[i]) : 0;
        const double width = low == high ? 0 : std::max(high - value, value - low);
        widths[places[i]] = known ? width : kInfinity;
    }
}

void boundSort(BoundContext& context) {
    const bool stable = context.intAttribute("is_stable") != 0;
    if (stable && context.exact()) return;
    const Site site(context);
    Predicate less(ScalarRegion(site, "comparator"), site.operands);
    const Datum* key = nullptr;  // The first operand that the comparator reads.
    bool exactKeys = true;
    std::vector<Tensor> bounds;
    for (std::size_t k = 0; k < site.operands.size(); ++k) {
        if (less.reads(k) && key == nullptr) key = &site.operands[k];
        exactKeys = exactKeys && !(less.reads(k) && site.operands[k].bound);
        bounds.emplace_back(ElementType::Float64, context.input(k).shape());
    }
    if (!exactKeys && !less.onlyCompares()) return context.setUnbounded();
    forEachSortedLane(site, less, [&](const Positions& places, const Positions& order) {
        const std::vector<bool> clear = exactKeys ? std::vector<bool>() : clearOfLater(*key, order);
        for (std::size_t first = 0, end = 1; end <= order.size(); ++end) {
            if (end < order.size() && !(exactKeys ? stable || less(order[end - 1], order[end]) : clear[end - 1]))
                continue;
            for (std::size_t k = 0; k < bounds.size(); ++k) {
                boundRun(site.operands[k], std::span(places).subspan(first, end - first),
                         std::span(order).subspan(first, end - first), bounds[k].mutableAs<double>());
            }
            first = end;
        }
    });
    for (std::size_t k = 0; k < bounds.size(); ++k) context.setUnroundedBound(k, std::move(bounds[k]));
}

void inferMap(InferContext& context) {
    const ElementType result = writtenElement(context, 0, context.elementType(0));
    setResult(context, 0, result, commonShape(context));
    std::vector<ElementType> arguments;
    for (std::size_t k = 0; k < context.inputCount(); ++k) arguments.push_back(context.elementType(k));
    inferRegion(context, "computation", arguments, std::array{result});
}

void mapInto(const Site& site, Datum& result) {
    const ScalarRegion region(site, "computation");
    for (std::size_t i = 0; i < result.tensor.size(); ++i) {
        std::vector<Datum> arguments;
        arguments.reserve(site.operands.size());
        for (const Datum& operand : site.operands) arguments.push_back(elementOf(operand, i));
        storeElement(result, i, region.call(std::move(arguments), std::array{result.tensor.type()})[0]);
    }
}

void runMap(KernelContext& context) {
    Datum result = context.output(0);
    mapInto(Site(context), result);
}

void boundMap(BoundContext& context) {
    Datum result = context.output(0).clone();
    result.bound = Tensor(ElementType::Float64, result.tensor.shape());
    mapInto(Site(context), result);
    context.setUnroundedBound(0, std::move(result.bound));
}

}  // namespace

void registerSortAndMap(OpRegistry& ops) {
    addOp(ops, {.name = "sort",
                .category = OpCategory::Reduction,
                .inputs = kOneOrMore,
                .outputs = kOneOrMore,
                .defaults = {{"dimension", -1}, {"is_stable", false}},
                .infer = inferSort,
                .kernel = runSort,
                .bound = boundSort});
    addOp(ops, {.name = "map",
                .category = OpCategory::Elementwise,
                .inputs = kOneOrMore,
                .infer = inferMap,
                .kernel = runMap,
                .bound = boundMap});
}

}  // namespace opscope::hlo_regions
