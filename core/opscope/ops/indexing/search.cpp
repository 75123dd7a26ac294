// Ops whose results depend on which elements are largest, distinct or not zero.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/indexing/common.h>
#include <opscope/ops/indexing/groups.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/movement/lists.h>
#include <opscope/ops/reduce/lanes.h>
#include <opscope/ops/scalars.h>

namespace opscope::indexing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::vector<std::size_t> firstPositions(std::size_t count) {
    std::vector<std::size_t> positions(count);
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
}

/// Integers that order as the elements do, exactly. The two zeros are equal, and NaNs are equal and largest.
Tensor sortKeys(const Tensor& x) {
    Ints keys(x.size());
    if (x.type() == ElementType::String) {
        std::vector<std::string_view> sorted(x.strings().begin(), x.strings().end());
        std::sort(sorted.begin(), sorted.end());
        for (std::size_t i = 0; i < keys.size(); ++i)
            keys[i] = std::lower_bound(sorted.begin(), sorted.end(), x.strings()[i]) - sorted.begin();
    } else if (isFloat(x.type())) {
        const std::vector<double> values = x.toDoubles();
        for (std::size_t i = 0; i < keys.size(); ++i) {
            const auto size = std::bit_cast<std::int64_t>(std::abs(values[i]));
            keys[i] = std::isnan(values[i]) ? INT64_MAX : values[i] < 0 ? -size : size;
        }
    } else {
        keys = x.toInts();
        for (std::int64_t& key : keys) key ^= isUnsigned(x.type()) ? INT64_MIN : 0;
    }
    return Tensor::fromInts(ElementType::Int64, x.shape(), keys);
}

/// These places of an axis, in this order.
Tensor take(const Tensor& x, std::size_t axis, const Ints& places) {
    Shape shape = x.shape();
    shape[axis] = std::ssize(places);
    Assembly result(x.type(), shape);
    const std::size_t run = countOfAxes(shape, axis + 1, shape.size());
    const std::size_t rows = elementCount(shape) == 0 ? 0 : countOfAxes(shape, 0, axis);
    for (std::size_t row = 0, to = 0; row < rows; ++row) {
        for (const std::int64_t place : places) {
            const auto from = static_cast<std::size_t>(static_cast<std::int64_t>(row) * x.shape()[axis] + place);
            result.copy(to, x, from * run, run);
            to += run;
        }
    }
    return result.finish();
}

Tensor vectorOf(const Ints& values) {
    return Tensor::fromInts(ElementType::Int64, {std::ssize(values)}, values);
}

void inferTopK(InferContext& context) {
    context.requireNumber(0);
    const Dim k = context.hasInput(1) ? singleValue(context, 1, "k") : Dim(context.intAttribute("k"));
    context.setOutput(1, Type::unranked(ElementType::Int64));
    Dims dims = context.dims(0);
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), dims.size());
    if (k.isConstant() && (k.value() < 0 || (dims[axis].isConstant() && k.value() > dims[axis].value()))) {
        fail(fmt::format("k is {}, for axis {} of {}", k.value(), axis, toString(context.type(0))),
             "use a k from 0 to the size of the axis");
    }
    dims[axis] = k;
    context.setOutput(0, context.elementType(0), dims);
    context.setOutput(1, ElementType::Int64, std::move(dims));
}

/// The lanes that a TopK ranks.
struct Ranking {
    Ranking(const OpContext& context, const Tensor& x, const Shape& result)
        : axis(checkedAxis(context.intAttribute("axis"), x.rank())),
          lanes(x.shape(), std::array{axis}),
          k(static_cast<std::size_t>(result[axis])),
          inner(countOfAxes(result, axis + 1, result.size())),
          largest(context.intAttribute("largest") != 0) {}

    /// Of place `i` of a lane, in a tensor whose lanes have this length.
    std::size_t position(std::size_t lane, std::size_t i, std::size_t length) const {
        return (lane / inner * length + i) * inner + lane % inner;
    }

    std::size_t axis;
    Lanes lanes;
    std::size_t k;
    std::size_t inner;
    bool largest;
};

void runTopK(KernelContext& context) {
    const Tensor& x = context.input(0);
    const Ranking ranking(context, x, context.outputShape(0));
    const Tensor allKeys = sortKeys(x);
    Assembly values(x.type(), context.outputShape(0));
    Ints keys(ranking.lanes.length());
    for (std::size_t lane = 0; lane < ranking.lanes.count(); ++lane) {
        ranking.lanes.read(allKeys, lane, keys);
        std::vector<std::size_t> order = firstPositions(keys.size());
        std::partial_sort(order.begin(), order.begin() + static_cast<std::ptrdiff_t>(ranking.k), order.end(),
                          [&](std::size_t a, std::size_t b) {
                              return keys[a] == keys[b] ? a < b : (keys[a] > keys[b]) == ranking.largest;
                          });
        for (std::size_t i = 0; i < ranking.k; ++i) {
            const std::size_t to = ranking.position(lane, i, ranking.k);
            values.copy(to, x, ranking.position(lane, order[i], keys.size()), 1);
            context.output(1).setInt(to, static_cast<std::int64_t>(order[i]));
        }
    }
    context.setOutput(0, values.finish());
}

/// The i-th largest value lies between the i-th largest of the lowest and of the highest that the elements may be.
/// Its index is in doubt if its range meets another's: as for ArgMax, equal floats count as tied.
void boundTopK(BoundContext& context) {
    const Tensor& x = context.input(0);
    const Shape& shape = context.output(0).shape();  // The kernel gives both results, wanted or not.
    const Ranking ranking(context, x, shape);
    if (!context.exact({1}) || (context.intAttribute("sorted") == 0 && ranking.k > 1)) return context.setUnbounded();
    if (!isFloat(x.type()) && context.exact()) return;
    Tensor valueBound = Tensor::filled(ElementType::Float64, shape, kInfinity);
    Tensor indexBound = valueBound.clone();
    const double sign = ranking.largest ? 1 : -1;
    ranking.lanes.forEach(x, context.inputBound(0), [&](std::size_t lane, const Terms& terms) {
        std::vector<double> lows;
        std::vector<double> highs;
        for (std::size_t i = 0; i < terms.size(); ++i) {
            lows.push_back(sign * terms.values[i] - terms.bound(i));
            highs.push_back(sign * terms.values[i] + terms.bound(i));
            if (std::isnan(lows.back()) || std::isnan(highs.back())) return;  // Runtimes rank NaN as they please.
        }
        const auto needed = static_cast<std::ptrdiff_t>(std::min(ranking.k + 1, terms.size()));
        for (std::vector<double>* ends : {&lows, &highs})
            std::partial_sort(ends->begin(), ends->begin() + needed, ends->end(), std::greater());
        for (std::size_t i = 0; i < ranking.k; ++i) {
            const std::size_t to = ranking.position(lane, i, ranking.k);
            const double value = sign * context.output(0).get(to);
            valueBound.set(to, lows[i] == highs[i] ? 0 : std::max(value - lows[i], highs[i] - value));
            const bool apart = (i == 0 || lows[i - 1] > highs[i]) && (i + 1 == terms.size() || lows[i] > highs[i + 1]);
            if (apart) indexBound.set(to, 0);
        }
    });
    context.setUnroundedBound(0, std::move(valueBound));
    context.setUnroundedBound(1, std::move(indexBound));
}

/// The row-major positions of the elements that are not zero, or not the empty string.
Ints nonZeroPositions(const Tensor& x) {
    Ints positions;
    const bool text = x.type() == ElementType::String;
    const std::vector<double> values = text ? std::vector<double>() : x.toDoubles();
    for (std::size_t i = 0; i < x.size(); ++i) {
        if (text ? !x.strings()[i].empty() : values[i] != 0) positions.push_back(static_cast<std::int64_t>(i));
    }
    return positions;
}

void inferNonZero(InferContext& context) {
    context.elementType(0);
    context.setOutput(0, ElementType::Int64, {context.ranked(0) ? Dim(std::ssize(context.dims(0))) : Dim(), Dim()});
}

void runNonZero(KernelContext& context) {
    const Tensor& x = context.input(0);
    const Ints positions = nonZeroPositions(x);
    const Ints strides = stridesOf(x.shape());
    Ints coordinates;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
        for (const std::int64_t position : positions) coordinates.push_back(position / strides[axis] % x.shape()[axis]);
    }
    context.setOutput(0,
                      Tensor::fromInts(ElementType::Int64, {std::ssize(strides), std::ssize(positions)}, coordinates));
}

void boundNonZero(BoundContext& context) {
    if (context.exact()) return;
    const std::vector<double> values = context.input(0).toDoubles();
    const std::span<const double> bounds = context.inputBound(0).as<double>();
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (bounds[i] != 0 && !(std::abs(values[i]) > bounds[i])) return context.setUnbounded();
    }
}

/// The type of some places of operand 0's axis or, where the node names none, of some of its elements.
Type selectionType(const InferContext& context, const Dim& count) {
    if (!context.hasAttribute("axis")) return Type::tensor(context.elementType(0), {count});
    Dims dims = context.dims(0);
    dims[checkedAxis(context.intAttribute("axis"), dims.size())] = count;
    return Type::tensor(context.elementType(0), std::move(dims));
}

/// Operand 0, flattened if the node names no axis, and the axis to select from.
std::pair<Tensor, std::size_t> selectionSource(const KernelContext& context) {
    const Tensor& x = context.input(0);
    if (context.hasAttribute("axis")) return {x, checkedAxis(context.intAttribute("axis"), x.rank())};
    return {x.reshaped({static_cast<std::int64_t>(x.size())}), 0};
}

void inferCompress(InferContext& context) {
    context.requireElementType(1, ElementType::Bool);
    context.requireRank(1, 1, 1);
    const Tensor condition = context.constant(1);
    context.setOutput(0, selectionType(context, condition ? Dim(std::ssize(nonZeroPositions(condition))) : Dim()));
}

void runCompress(KernelContext& context) {
    const auto [x, axis] = selectionSource(context);
    const Ints places = nonZeroPositions(context.input(1));
    if (!places.empty() && places.back() >= x.shape()[axis]) {
        fail(fmt::format("the condition selects place {} of {}", places.back(), x.shape()[axis]),
             "make the condition no longer than what it selects from");
    }
    context.setOutput(0, take(x, axis, places));
}

void inferUnique(InferContext& context) {
    for (std::size_t k = 1; k <= 3; ++k) context.setOutput(k, ElementType::Int64, {Dim()});
    context.setOutput(0, selectionType(context, Dim()));
    const Dims& dims = context.dims(0);
    const Dim length =
        context.hasAttribute("axis") ? dims[checkedAxis(context.intAttribute("axis"), dims.size())] : product(dims);
    context.setOutput(2, ElementType::Int64, {length});
}

void runUnique(KernelContext& context) {
    const auto [x, axis] = selectionSource(context);
    const auto length = static_cast<std::size_t>(x.shape()[axis]);
    // With the axis in front, each slice is one run of keys.
    Shape shape = x.shape();
    Ints strides = stridesOf(shape);
    for (Ints* list : {&shape, &strides}) {
        const auto moved = list->begin() + static_cast<std::ptrdiff_t>(axis);
        std::rotate(list->begin(), moved, moved + 1);
    }
    const Tensor keys = copyStrided(sortKeys(x), shape, strides);
    const std::size_t run = countOfAxes(shape, 1, shape.size());
    const auto less = [&](std::size_t a, std::size_t b) {
        const std::int64_t* first = keys.as<std::int64_t>().data();
        return std::lexicographical_compare(first + a * run, first + (a + 1) * run, first + b * run,
                                            first + (b + 1) * run);
    };
    std::vector<std::size_t> order = firstPositions(length);
    std::stable_sort(order.begin(), order.end(), less);

    std::vector<std::span<const std::size_t>> groups;  // Each holds the places of equal slices, in rising order.
    for (auto first = order.begin(); first != order.end();) {
        const auto last = std::upper_bound(first, order.end(), *first, less);
        groups.emplace_back(first, last);
        first = last;
    }
    if (context.intAttribute("sorted") == 0)
        std::sort(groups.begin(), groups.end(), [](auto a, auto b) { return a.front() < b.front(); });
    Ints firsts;
    Ints inverse(length);
    Ints counts;
    for (const std::span<const std::size_t> group : groups) {
        for (const std::size_t place : group) inverse[place] = std::ssize(firsts);
        firsts.push_back(static_cast<std::int64_t>(group.front()));
        counts.push_back(std::ssize(group));
    }
    context.setOutput(0, take(x, axis, firsts));
    context.setOutput(1, vectorOf(firsts));
    context.setOutput(2, vectorOf(inverse));
    context.setOutput(3, vectorOf(counts));
}

}  // namespace

void registerSearches(OpRegistry& ops) {
    movement::addWithOperandsSince(ops,
                                   {.name = "TopK",
                                    .category = OpCategory::Reduction,
                                    .outputs = 2,
                                    .defaults = {{"axis", -1}, {"largest", 1}, {"sorted", 1}},
                                    .infer = inferTopK,
                                    .kernel = runTopK,
                                    .bound = boundTopK},
                                   10, 2);
    ops.add({.name = "NonZero",
             .since = 9,
             .category = OpCategory::Movement,
             .infer = inferNonZero,
             .kernel = runNonZero,
             .bound = boundNonZero});
    ops.add({.name = "Compress",
             .since = 9,
             .category = OpCategory::Movement,
             .inputs = 2,
             .infer = inferCompress,
             .kernel = runCompress,
             .moves = {0}});
    ops.add({.name = "Unique",
             .since = 11,
             .category = OpCategory::Reduction,
             .outputs = {1, 4},
             .defaults = {{"sorted", 1}},
             .infer = inferUnique,
             .kernel = runUnique,
             .bound = boundExact});
}

}  // namespace opscope::indexing
