#pragma once

#include <utility>
#include <vector>

#include <opscope/tensor/tensor.h>
#include <opscope/tensor/type.h>

namespace opscope {

/// What flows along an edge at run time: a tensor, sequence, optional, tuple or token.
struct Datum {
    TypeKind kind = TypeKind::Unknown;  ///< Unknown stands for no datum, such as an omitted operand.
    Tensor tensor;
    std::vector<Datum> items;  ///< A sequence's or tuple's members; none or one for an optional.

    /// Only while errors are tracked: for each element of `tensor`, as float64, how far from it a correct
    /// implementation's value may lie. No tensor means exact; infinity means that nothing can be said.
    Tensor bound;

    /// Of a sequence or optional that may be empty: the element type of what it would hold.
    ElementType itemElement = ElementType::Undefined;

    Datum() = default;
    Datum(Tensor value) : kind(value ? TypeKind::Tensor : TypeKind::Unknown), tensor(std::move(value)) {}
    static Datum container(TypeKind kind, std::vector<Datum> items, ElementType itemElement = ElementType::Undefined);

    explicit operator bool() const { return kind != TypeKind::Unknown; }
};

Type typeOf(const Tensor& tensor);
Type typeOf(const Datum& datum);

}  // namespace opscope
