#include <utility>

#include <opscope/base/text.h>
#include <opscope/tensor/datum.h>
#include <opscope/tensor/type.h>

namespace opscope {

Type Type::tensor(ElementType element, Dims dims) {
    return {TypeKind::Tensor, element, std::move(dims)};
}

Type Type::fixed(ElementType element, std::span<const std::int64_t> shape) {
    return tensor(element, toDims(shape));
}

Type Type::unranked(ElementType element) {
    return {TypeKind::Tensor, element};
}

Type Type::sequence(Type item) {
    return {.kind = TypeKind::Sequence, .items = {std::move(item)}};
}

Type Type::optional(Type item) {
    return {.kind = TypeKind::Optional, .items = {std::move(item)}};
}

Type Type::tuple(std::vector<Type> members) {
    return {.kind = TypeKind::Tuple, .items = std::move(members)};
}

Type Type::token() {
    return {TypeKind::Token};
}

std::optional<Shape> Type::fixedShape() const {
    return isTensor() && dims ? toShape(*dims) : std::nullopt;
}

bool Type::operator==(const Type& other) const = default;

std::string toString(const Type& type) {
    std::string items;
    for (const Type& item : type.items) items += (items.empty() ? "" : ", ") + toString(item);
    switch (type.kind) {
    case TypeKind::Tensor:
        return std::string(toString(type.element)) + (type.dims ? printable(toString(*type.dims)) : "[...]");
    case TypeKind::Sequence:
        return "sequence<" + items + ">";
    case TypeKind::Optional:
        return "optional<" + items + ">";
    case TypeKind::Tuple:
        return "tuple<" + items + ">";
    case TypeKind::Map:
        return "map<" + std::string(toString(type.element)) + ", " + items + ">";
    case TypeKind::Token:
        return "token";
    default:
        return "?";
    }
}

bool contradicts(const Type& a, const Type& b) {
    if (a.kind == TypeKind::Unknown || b.kind == TypeKind::Unknown) return false;
    if (a.kind != b.kind || a.items.size() != b.items.size()) return true;
    if (a.element != b.element && a.element != ElementType::Undefined && b.element != ElementType::Undefined)
        return true;
    for (std::size_t i = 0; i < a.items.size(); ++i) {
        if (contradicts(a.items[i], b.items[i])) return true;
    }
    if (!a.dims || !b.dims) return false;
    if (a.dims->size() != b.dims->size()) return true;
    for (std::size_t axis = 0; axis < a.dims->size(); ++axis) {
        if (provablyDifferent((*a.dims)[axis], (*b.dims)[axis])) return true;
    }
    return false;
}

Type refine(Type type, const Type& hint) {
    if (type.kind == TypeKind::Unknown) return hint;
    if (type.kind != hint.kind) return type;
    if (type.element == ElementType::Undefined) type.element = hint.element;
    if (!type.dims) type.dims = hint.dims;
    if (hint.dims && hint.dims->size() == type.dims->size()) {
        for (std::size_t axis = 0; axis < hint.dims->size(); ++axis) {
            if ((*type.dims)[axis].isUnknown()) (*type.dims)[axis] = (*hint.dims)[axis];
        }
    }
    for (std::size_t i = 0; i < type.items.size() && i < hint.items.size(); ++i) {
        type.items[i] = refine(std::move(type.items[i]), hint.items[i]);
    }
    return type;
}

Type generalise(const Type& a, const Type& b) {
    if (a.kind != b.kind || a.items.size() != b.items.size()) return {};
    Type common{a.kind, a.element == b.element ? a.element : ElementType::Undefined};
    if (a.dims && b.dims && a.dims->size() == b.dims->size()) {
        common.dims = a.dims;
        for (std::size_t axis = 0; axis < a.dims->size(); ++axis) {
            if ((*a.dims)[axis] != (*b.dims)[axis]) (*common.dims)[axis] = Dim();
        }
    }
    for (std::size_t i = 0; i < a.items.size(); ++i) common.items.push_back(generalise(a.items[i], b.items[i]));
    return common;
}

Datum Datum::container(TypeKind kind, std::vector<Datum> items, ElementType itemElement) {
    Datum datum;
    datum.kind = kind;
    datum.items = std::move(items);
    datum.itemElement = itemElement;
    return datum;
}

Type typeOf(const Tensor& tensor) {
    return tensor ? Type::fixed(tensor.type(), tensor.shape()) : Type();
}

Type typeOf(const Datum& datum) {
    if (datum.kind == TypeKind::Tensor) return typeOf(datum.tensor);
    Type type{datum.kind};
    for (const Datum& item : datum.items) {
        if (datum.kind == TypeKind::Tuple || type.items.empty()) {
            type.items.push_back(typeOf(item));
        } else {
            type.items[0] = generalise(type.items[0], typeOf(item));
        }
    }
    if (type.items.empty() && (datum.kind == TypeKind::Sequence || datum.kind == TypeKind::Optional)) {
        const bool typed = datum.kind == TypeKind::Sequence && datum.itemElement != ElementType::Undefined;
        type.items.push_back(typed ? Type::unranked(datum.itemElement) : Type());
    }
    return type;
}

}  // namespace opscope
