// Ops that write updates into a copy of their first operand.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/indexing/common.h>
#include <opscope/ops/indexing/groups.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/movement/indices.h>
#include <opscope/ops/reduce/term_error.h>

namespace opscope::indexing {
namespace {

enum class Reduction : std::uint8_t { None, Add, Mul, Max, Min };

Reduction reductionOf(const OpContext& context) {
    const std::string name = context.hasAttribute("reduction") ? context.stringAttribute("reduction") : "none";
    if (name == "none") return Reduction::None;
    if (name == "add") return Reduction::Add;
    if (name == "mul") return Reduction::Mul;
    if (name == "max") return Reduction::Max;
    if (name == "min") return Reduction::Min;
    fail(fmt::format("reduction {} is not known", quote(name)), "use none, add, mul, max or min");
}

void inferScatterResult(InferContext& context) {
    context.requireInteger(1);
    const ElementType element = context.commonElementType({0, 2});
    if (reductionOf(context) != Reduction::None && element != ElementType::Bool) context.requireNumber(0);
    context.setOutput(0, refine(context.type(0), Type::unranked(element)));
}

void requireUpdates(InferContext& context, std::size_t position, const Dims& expected) {
    const Dims& updates = context.dims(position);
    if (contradicts(context.type(position), Type::tensor(ElementType::Undefined, expected))) {
        fail(fmt::format("the updates have the shape {}, but must have {}", printable(toString(updates)),
                         printable(toString(expected))),
             "reshape or expand the updates");
    }
    for (std::size_t axis = 0; axis < expected.size(); ++axis)
        context.unify(updates[axis], expected[axis], "sizes of the updates and of their place");
}

void inferScatterElements(InferContext& context) {
    inferScatterResult(context);
    const Dims& indices = context.dims(1);
    requireUpdates(context, 2, indices);
    movement::requireElementIndices(context.dims(0), indices,
                                    checkedAxis(context.intAttribute("axis"), context.rank(0)));
}

void inferScatterND(InferContext& context) {
    inferScatterResult(context);
    context.requireRank(1, 1, kAnyNumber);
    const Dims& data = context.dims(0);
    const Dims& indices = context.dims(1);
    if (!indices.back().isConstant()) return;
    const std::int64_t depth = indices.back().value();
    if (depth > std::ssize(data)) {
        fail(fmt::format("each index has {} coordinates, but the data has rank {}", depth, data.size()),
             "the last axis of the indices holds the coordinates");
    }
    Dims expected(indices.begin(), indices.end() - 1);
    expected.insert(expected.end(), data.begin() + depth, data.end());
    requireUpdates(context, 2, expected);
}

/// Where the updates go: each run of them, in order, to the run of the data with that number.
struct Targets {
    Targets(const OpContext& context, const Shape& data, const Tensor& indices) {
        const Shape& shape = indices.shape();
        if (context.definition().name != "ScatterND") {
            runs = movement::elementPositions(data, indices, checkedAxis(context.intAttribute("axis"), data.size()));
            return;
        }
        const Ints values = movement::indicesOf(indices);
        const auto depth = static_cast<std::size_t>(shape.back());
        length = countOfAxes(data, depth, data.size());
        runs.resize(countOfAxes(shape, 0, shape.size() - 1));
        for (std::size_t i = 0; i < values.size(); ++i) {
            const std::size_t axis = i % depth;
            std::size_t& run = runs[i / depth];
            run = run * static_cast<std::size_t>(data[axis]) + movement::checkedIndex(values[i], i, axis, data[axis]);
        }
    }

    /// Folds each update into the element that it goes to.
    template <class Number, class Combine>
    Tensor reduce(const Tensor& data, const Tensor& updates, const Combine& combine) const {
        std::vector<Number> values(data.size());
        std::vector<Number> terms(updates.size());
        data.read(0, values);
        updates.read(0, terms);
        for (std::size_t i = 0; i < terms.size(); ++i) {
            Number& value = values[runs[i / length] * length + i % length];
            value = combine(value, terms[i]);
        }
        Tensor result = Tensor::uninitialised(data.type(), data.shape());
        result.write(0, std::span<const Number>(values));
        return result;
    }

    std::vector<std::size_t> runs;
    std::size_t length = 1;
};

double combineFloats(Reduction reduction, double a, double b) {
    if (reduction == Reduction::Add) return a + b;
    if (reduction == Reduction::Mul) return a * b;
    return std::isnan(b) || (reduction == Reduction::Max ? b > a : b < a) ? b : a;
}

std::int64_t combineIntegers(Reduction reduction, ElementType type, std::int64_t a, std::int64_t b) {
    const auto left = static_cast<std::uint64_t>(a);
    const auto right = static_cast<std::uint64_t>(b);
    if (reduction == Reduction::Add) return static_cast<std::int64_t>(left + right);
    if (reduction == Reduction::Mul) return static_cast<std::int64_t>(left * right);
    const bool larger = isUnsigned(type) ? right > left : b > a;
    return larger == (reduction == Reduction::Max) ? b : a;
}

void runScatter(KernelContext& context) {
    const Tensor& data = context.input(0);
    const Tensor& updates = context.input(2);
    const Targets targets(context, data.shape(), context.input(1));
    const Reduction reduction = reductionOf(context);
    if (reduction == Reduction::None) {
        Assembly result = copyOf(data);
        for (std::size_t i = 0; i < targets.runs.size(); ++i)
            result.copy(targets.runs[i] * targets.length, updates, i * targets.length, targets.length);
        context.setOutput(0, result.finish());
    } else if (isFloat(data.type())) {
        const auto combine = [&](double a, double b) { return combineFloats(reduction, a, b); };
        context.setOutput(0, targets.reduce<double>(data, updates, combine));
    } else {
        const auto combine = [&](auto a, auto b) { return combineIntegers(reduction, data.type(), a, b); };
        context.setOutput(0, targets.reduce<std::int64_t>(data, updates, combine));
    }
}

/// The bound of one element, from its old value and then the updates that go to it.
double boundOfElement(Reduction reduction, const Terms& terms, double unit) {
    if (reduction == Reduction::Add) return sumBound(terms, unit);
    if (reduction == Reduction::Mul) {
        TrackedProduct product(unit);
        for (std::size_t i = 0; i < terms.size(); ++i) product.multiply(terms.values[i], terms.bounds[i]);
        return product.error();
    }
    if (reduction != Reduction::None) return *std::max_element(terms.bounds.begin(), terms.bounds.end());
    // The specification leaves open which of several updates wins.
    double widest = terms.bounds.back();
    for (std::size_t i = 1; i + 1 < terms.size(); ++i) {
        const double gap = terms.values[i] == terms.values.back() ? 0 : std::abs(terms.values[i] - terms.values.back());
        widest = std::isnan(gap) ? std::numeric_limits<double>::infinity() : std::max(widest, gap + terms.bounds[i]);
    }
    return widest;
}

void boundScatter(BoundContext& context) {
    const Tensor& data = context.input(0);
    const Tensor& updates = context.input(2);
    const Reduction reduction = reductionOf(context);
    const bool arithmetic = reduction == Reduction::Add || reduction == Reduction::Mul;
    const bool real = data.type() != ElementType::String && !isComplex(data.type());
    if (!context.exact({1}) || !real || (arithmetic && !isFloat(data.type()))) return boundExact(context);

    const Targets targets(context, data.shape(), context.input(1));
    std::vector<std::size_t> order(targets.runs.size());
    std::iota(order.begin(), order.end(), 0);
    const auto byTarget = [&](std::size_t a, std::size_t b) { return targets.runs[a] < targets.runs[b]; };
    std::stable_sort(order.begin(), order.end(), byTarget);
    Tensor bound = context.inputBound(0) ? context.inputBound(0).clone() : Tensor(ElementType::Float64, data.shape());
    std::vector<double> values;
    std::vector<double> bounds;
    for (auto first = order.begin(); first != order.end();) {
        const auto last = std::upper_bound(first, order.end(), *first, byTarget);
        for (std::size_t offset = 0; offset < targets.length; ++offset) {
            const std::size_t to = targets.runs[*first] * targets.length + offset;
            values.assign(1, data.get(to));
            bounds.assign(1, bound.get(to));
            for (auto update = first; update != last; ++update) {
                const std::size_t from = *update * targets.length + offset;
                values.push_back(updates.get(from));
                bounds.push_back(context.inputBound(2) ? context.inputBound(2).get(from) : 0);
            }
            bound.set(to, boundOfElement(reduction, {values, bounds}, context.unit()));
        }
        first = last;
    }
    if (arithmetic) return context.setBound(0, std::move(bound));
    context.setUnroundedBound(0, std::move(bound));
}

bool isCircular(const OpContext& context) {
    const std::string& mode = context.stringAttribute("mode");
    if (mode != "linear" && mode != "circular")
        fail(fmt::format("mode {} is not known", quote(mode)), "use linear or circular");
    return mode == "circular";
}

void inferTensorScatter(InferContext& context) {
    isCircular(context);
    context.requireInteger(2);
    context.requireRank(2, 1, 1);
    context.setOutput(0, refine(context.type(0), Type::unranked(context.commonElementType({0, 1}))));
    Dims expected = context.dims(0);
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), expected.size());
    if (axis == 0) fail("the sequence axis is 0, which is the batch axis", "use a later axis");
    const Dim capacity = std::exchange(expected[axis], Dim());
    requireUpdates(context, 1, expected);
    if (const Dim room = capacity - context.dims(1)[axis]; room.isConstant() && room.value() < 0) {
        fail(fmt::format("the update is longer than the cache along axis {}", axis), "make the cache longer");
    }
    if (context.hasInput(2)) context.unify(expected[0], context.dims(2)[0], "the batch size and the write indices");
}

void runTensorScatter(KernelContext& context) {
    const Tensor& cache = context.input(0);
    const Tensor& update = context.input(1);
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), cache.rank());
    const std::int64_t capacity = cache.shape()[axis];
    const std::int64_t length = update.shape()[axis];
    const std::size_t rowsPerEntry = countOfAxes(cache.shape(), 1, axis);
    const std::size_t run = countOfAxes(cache.shape(), axis + 1, cache.rank());
    const bool circular = isCircular(context);
    Assembly result = copyOf(cache);
    for (std::size_t row = 0, from = 0; row < countOfAxes(cache.shape(), 0, axis); ++row) {
        const std::int64_t start = context.hasInput(2) ? context.input(2).getInt(row / rowsPerEntry) : 0;
        if (!circular && (start < 0 || start > capacity - length)) {
            fail(fmt::format("an update of length {} at index {} does not fit a cache of length {}", length, start,
                             capacity),
                 fmt::format("use write indices from 0 to {}, or the circular mode", capacity - length));
        }
        for (std::int64_t step = 0; step < length; ++step, from += run) {
            const auto place = static_cast<std::size_t>((start % capacity + capacity + step) % capacity);
            result.copy((row * static_cast<std::size_t>(capacity) + place) * run, update, from, run);
        }
    }
    context.setOutput(0, result.finish());
}

}  // namespace

void registerScatters(OpRegistry& ops) {
    const auto add = [&](const char* name, int since, void (*infer)(InferContext&), Attributes defaults) {
        ops.add({.name = name,
                 .since = since,
                 .category = OpCategory::Movement,
                 .inputs = 3,
                 .defaults = std::move(defaults),
                 .infer = infer,
                 .kernel = runScatter,
                 .bound = boundScatter});
    };
    add("Scatter", 9, inferScatterElements, {{"axis", 0}});
    add("ScatterElements", 11, inferScatterElements, {{"axis", 0}});
    add("ScatterElements", 16, inferScatterElements, {{"axis", 0}, {"reduction", "none"}});
    add("ScatterND", 11, inferScatterND, {});
    add("ScatterND", 16, inferScatterND, {{"reduction", "none"}});
    ops.add({.name = "TensorScatter",
             .since = 24,
             .category = OpCategory::Movement,
             .inputs = {2, 3},
             .defaults = {{"axis", -2}, {"mode", "linear"}},
             .infer = inferTensorScatter,
             .kernel = runTensorScatter,
             .moves = {0, 1}});
}

}  // namespace opscope::indexing
