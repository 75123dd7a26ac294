#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/control/parts.h>
#include <opscope/ops/movement/assembly.h>

namespace opscope::control {
namespace {

Datum cut(const Datum& whole, std::size_t axis, std::int64_t start, const Shape& shape, const Ints& strides) {
    const std::int64_t offset = start * stridesOf(whole.tensor.shape())[axis];
    Datum part = copyStrided(whole.tensor, shape, strides, offset);
    if (!whole.bound) return part;
    Tensor bound = copyStrided(whole.bound, shape, strides, offset);
    const std::span<const double> widths = bound.as<double>();
    if (std::any_of(widths.begin(), widths.end(), [](double width) { return width != 0; }))
        part.bound = std::move(bound);
    return part;
}

/// Lays one field of the parts side by side. A part that lacks it gives zeros.
Tensor joinField(std::span<const Datum> parts, Tensor Datum::* field, ElementType type, const Shape& shape,
                 std::size_t axis) {
    Assembly result(type, shape);
    if (elementCount(shape) == 0) return result.finish();
    const Tensor zero(ElementType::Float64, {});
    const std::size_t rows = countOfAxes(shape, 0, axis);
    std::size_t to = 0;
    for (std::size_t row = 0; row < rows; ++row) {
        for (const Datum& part : parts) {
            const std::size_t run = part.tensor.size() / rows;
            if (part.*field) {
                result.copy(to, part.*field, row * run, run);
            } else {
                result.copy(to, zero, 0, run, 0);
            }
            to += run;
        }
    }
    return result.finish();
}

// Nesting is bounded by that of the types.
void doubt(Datum& datum) {
    if (!datum) return;
    datum.bound = Tensor::filled(ElementType::Float64, datum.tensor.shape(), std::numeric_limits<double>::infinity());
    for (Datum& item : datum.items) doubt(item);
}

}  // namespace

Datum sliceOf(const Datum& whole, std::size_t axis, std::int64_t start, std::int64_t length) {
    Shape shape = whole.tensor.shape();
    shape[axis] = length;
    return cut(whole, axis, start, shape, stridesOf(whole.tensor.shape()));
}

Datum itemOf(const Datum& whole, std::size_t axis, std::int64_t index) {
    Shape shape = whole.tensor.shape();
    Ints strides = stridesOf(shape);
    shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
    strides.erase(strides.begin() + static_cast<std::ptrdiff_t>(axis));
    return cut(whole, axis, index, shape, strides);
}

Datum join(std::span<const Datum> parts, std::int64_t axis, bool newAxis, std::string_view what) {
    const Tensor& first = parts.front().tensor;
    const std::size_t along = checkedAxis(axis, first.rank() + (newAxis ? 1 : 0));
    std::int64_t length = 0;
    bool bounded = false;
    for (std::size_t k = 0; k < parts.size(); ++k) {
        const Tensor& part = parts[k].tensor;
        if (!part) fail(fmt::format("{} must be tensors, but one is {}", what, toString(typeOf(parts[k]))));
        bool fits = part.type() == first.type() && part.rank() == first.rank();
        for (std::size_t other = 0; fits && other < first.rank(); ++other) {
            fits = (!newAxis && other == along) || part.shape()[other] == first.shape()[other];
        }
        if (!fits) {
            fail(fmt::format("{} cannot be joined: the first is {}, and number {} is {}", what, describe(first), k,
                             describe(part)),
                 newAxis ? "give them all one type and shape" : "they must agree on every axis but the joined one");
        }
        length += newAxis ? 1 : part.shape()[along];
        bounded = bounded || parts[k].bound;
    }
    Shape shape = first.shape();
    if (newAxis) shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(along), 0);
    shape[along] = length;
    Datum whole = joinField(parts, &Datum::tensor, first.type(), shape, along);
    if (bounded) whole.bound = joinField(parts, &Datum::bound, ElementType::Float64, shape, along);
    return whole;
}

Type stackedType(const Type& item, std::int64_t axis, const Dim& count) {
    if (!item.isTensor() && item.kind != TypeKind::Unknown)
        fail(fmt::format("only tensors can be stacked, and this is {}", toString(item)));
    if (!item.dims) return Type::unranked(item.element);
    Dims dims = *item.dims;
    dims.insert(dims.begin() + static_cast<std::ptrdiff_t>(checkedAxis(axis, dims.size() + 1)), count);
    return Type::tensor(item.element, std::move(dims));
}

Type itemType(Type whole, std::int64_t axis) {
    if (whole.dims)
        whole.dims->erase(whole.dims->begin() + static_cast<std::ptrdiff_t>(checkedAxis(axis, whole.dims->size())));
    return whole;
}

Type memberType(const InferContext& context, std::size_t position) {
    const Type& type = context.type(position);
    if (type.kind != TypeKind::Sequence && type.kind != TypeKind::Unknown) {
        fail(fmt::format("operand {} must be a sequence, but is {}", position, toString(type)),
             "make one with SequenceConstruct or SplitToSequence");
    }
    return type.items.empty() ? Type() : type.items.front();
}

void doubtResults(KernelContext& context, bool inDoubt) {
    if (!inDoubt) return;
    for (Datum& result : context.results()) doubt(result);
}

}  // namespace opscope::control
