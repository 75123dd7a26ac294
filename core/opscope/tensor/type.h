#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <opscope/tensor/dim.h>
#include <opscope/tensor/element_type.h>

namespace opscope {

enum class TypeKind : std::uint8_t { Unknown, Tensor, Sequence, Optional, Tuple, Token, Map };

/// What is known of a value before running. Any part may be unknown.
struct Type {
    TypeKind kind = TypeKind::Unknown;
    ElementType element = ElementType::Undefined;  ///< Of a tensor; of a map, its keys.
    std::optional<Dims> dims;                      ///< Of a tensor whose rank is known.
    std::vector<Type> items;                       ///< One for a sequence, optional or map; each member of a tuple.

    static Type tensor(ElementType element, Dims dims);
    static Type fixed(ElementType element, std::span<const std::int64_t> shape);
    static Type unranked(ElementType element);
    static Type sequence(Type item);
    static Type optional(Type item);
    static Type tuple(std::vector<Type> members);
    static Type token();

    bool isTensor() const { return kind == TypeKind::Tensor; }

    /// The shape of a tensor whose every size is a number.
    std::optional<Shape> fixedShape() const;

    bool operator==(const Type& other) const;
};

/// "float32[batch, 3]", "float32[...]" for an unknown rank, "sequence<int64[]>", "?".
std::string toString(const Type& type);

/// Whether no value could have both types.
bool contradicts(const Type& a, const Type& b);

/// `type`, with what it leaves unknown taken from `hint`, which must not contradict it.
Type refine(Type type, const Type& hint);

/// The narrowest type that covers both, as for the two branches of an If.
Type generalise(const Type& a, const Type& b);

}  // namespace opscope
