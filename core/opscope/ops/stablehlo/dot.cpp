// Any contraction is one MatMul of [batch..., rows, depth] by [batch..., depth, columns].
#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/stablehlo/tensor_ops.h>
#include <opscope/ops/steps.h>

namespace opscope::hlo_tensor {
namespace {

/// The roles of one operand's axes.
struct Side {
    Side(const Expander& e, std::size_t position, Ints batchAxes, Ints contractedAxes)
        : shape(shapeOf(e, e.input(position))), batch(std::move(batchAxes)), contracted(std::move(contractedAxes)) {
        const Ints named = steps::joined(batch, contracted);
        requireAxes(named, shape.size(),
                    fmt::format("the {} batching and contracting dimensions", position == 0 ? "lhs" : "rhs"));
        for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
            if (std::find(named.begin(), named.end(), axis) == named.end()) free.push_back(axis);
        }
    }

    Shape sizes(const Ints& axes) const {
        Shape picked(axes.size());
        std::transform(axes.begin(), axes.end(), picked.begin(), [&](std::int64_t axis) { return shape[axis]; });
        return picked;
    }

    std::int64_t count(const Ints& axes) const { return static_cast<std::int64_t>(elementCount(sizes(axes))); }

    ValueId matrices(Expander& e, ValueId x, const Ints& rows, const Ints& columns) const {
        return reshaped(e, steps::transposed(e, x, steps::joined(steps::joined(batch, rows), columns)),
                        steps::joined(sizes(batch), {count(rows), count(columns)}));
    }

    Shape shape;
    Ints batch;
    Ints contracted;
    Ints free;
};

void contract(Expander& e, const Side& lhs, const Side& rhs) {
    const auto requireSame = [](const Shape& left, const Shape& right, const char* role) {
        if (left == right) return;
        fail(
            fmt::format("the {} sizes differ: {} on the left, {} on the right", role, toString(left), toString(right)));
    };
    requireSame(lhs.sizes(lhs.batch), rhs.sizes(rhs.batch), "batching");
    requireSame(lhs.sizes(lhs.contracted), rhs.sizes(rhs.contracted), "contracting");
    const ElementType result = resultType(e).element;
    const ElementType sums = accumulatorType(e.elementType(e.input(0)), e.elementType(e.input(1)), result);
    const ValueId a = lhs.matrices(e, converted(e, e.input(0), sums), lhs.free, lhs.contracted);
    const ValueId b = rhs.matrices(e, converted(e, e.input(1), sums), rhs.contracted, rhs.free);
    const Shape shape = steps::joined(lhs.sizes(steps::joined(lhs.batch, lhs.free)), rhs.sizes(rhs.free));
    finish(e, converted(e, reshaped(e, e.emit("MatMul", {a, b}), shape), result));
}

void expandDotGeneral(Expander& e) {
    const Attributes& numbers = e.attribute("dot_dimension_numbers").asDictionary();
    const Side lhs(e, 0, listField(numbers, "lhs_batching_dimensions"),
                   listField(numbers, "lhs_contracting_dimensions"));
    const Side rhs(e, 1, listField(numbers, "rhs_batching_dimensions"),
                   listField(numbers, "rhs_contracting_dimensions"));
    contract(e, lhs, rhs);
}

void expandDot(Expander& e) {
    for (const std::size_t k : {0, 1}) {
        const Dims& dims = e.dims(e.input(k));
        if (dims.empty() || dims.size() > 2) {
            fail(fmt::format("operand {} has the shape {}, but must be a vector or a matrix", k, toString(dims)),
                 "use dot_general");
        }
    }
    contract(e, Side(e, 0, {}, {std::ssize(e.dims(e.input(0))) - 1}), Side(e, 1, {}, {0}));
}

}  // namespace

void registerDot(OpRegistry& ops) {
    define(ops,
           {.name = "dot_general", .category = OpCategory::MatrixProduct, .inputs = 2, .expand = expandDotGeneral});
    define(ops, {.name = "dot", .category = OpCategory::MatrixProduct, .inputs = 2, .expand = expandDot});
}

}  // namespace opscope::hlo_tensor
