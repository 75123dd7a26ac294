#include <fmt/core.h>

#include <opscope/base/limits.h>
#include <opscope/formats/onnx/conversions.h>

namespace opscope::onnx {
namespace {

constexpr int kFirstForeignElementType = 64;

Dim readDim(const DimProto& proto) {
    const std::string& name = proto.dim_param();
    // Converters write these for any unknown size, so two of them need not be equal.
    if (name == "?" || name == "*" || name == "None") return {};
    Dim dim;
    if (!name.empty()) {
        dim = Dim::parse(name);
    } else if (proto.has_dim_value()) {
        dim = proto.dim_value();
    }
    return dim.isConstant() && dim.value() < 0 ? Dim() : dim;
}

Type readTensorType(const TensorTypeProto& proto) {
    const ElementType element = readElementType(proto.elem_type());
    if (!proto.has_shape()) return Type::unranked(element);
    const auto rank = static_cast<std::size_t>(proto.shape().dim_size());
    if (rank > limits::kRank) fail(fmt::format("a rank of {} is past the limit of {}", rank, limits::kRank));
    Dims dims;
    dims.reserve(rank);
    for (const DimProto& dim : proto.shape().dim()) dims.push_back(readDim(dim));
    return Type::tensor(element, std::move(dims));
}

Type readNestedType(const TypeProto& proto, std::size_t depth) {
    if (depth > limits::kNesting) {
        fail(fmt::format("types are nested more than {} deep, which is the limit", limits::kNesting));
    }
    if (proto.has_tensor_type()) return readTensorType(proto.tensor_type());
    if (proto.has_sparse_tensor_type()) return readTensorType(proto.sparse_tensor_type());
    if (proto.has_sequence_type()) return Type::sequence(readNestedType(proto.sequence_type().elem_type(), depth + 1));
    if (proto.has_optional_type()) return Type::optional(readNestedType(proto.optional_type().elem_type(), depth + 1));
    if (!proto.has_map_type()) return {};
    return {.kind = TypeKind::Map,
            .element = readElementType(proto.map_type().key_type()),
            .items = {readNestedType(proto.map_type().value_type(), depth + 1)}};
}

void writeTensorType(const Type& type, TensorTypeProto& proto) {
    proto.set_elem_type(writeElementType(type.element));
    if (!type.dims) return;
    ShapeProto& shape = *proto.mutable_shape();
    for (const Dim& dim : *type.dims) {
        DimProto& written = *shape.add_dim();
        if (dim.isConstant()) written.set_dim_value(dim.value());
        if (dim.isSymbolic()) written.set_dim_param(dim.asSymbol().value_or(toString(dim)));
    }
}

}  // namespace

ElementType readElementType(std::int64_t number) {
    if (number >= kFirstForeignElementType) return ElementType::Undefined;
    return elementTypeNumbered(number).value_or(ElementType::Undefined);
}

std::int32_t writeElementType(ElementType type) {
    const auto number = static_cast<std::int32_t>(type);
    if (number >= kFirstForeignElementType) fail(fmt::format("ONNX has no element type {}", toString(type)));
    return number;
}

Type readType(const TypeProto& proto) {
    return readNestedType(proto, 0);
}

void writeType(const Type& type, TypeProto& proto) {
    switch (type.kind) {
    case TypeKind::Unknown:
        return;
    case TypeKind::Tensor:
        return writeTensorType(type, *proto.mutable_tensor_type());
    case TypeKind::Sequence:
        return writeType(type.items.at(0), *proto.mutable_sequence_type()->mutable_elem_type());
    case TypeKind::Optional:
        return writeType(type.items.at(0), *proto.mutable_optional_type()->mutable_elem_type());
    case TypeKind::Map:
        proto.mutable_map_type()->set_key_type(writeElementType(type.element));
        return writeType(type.items.at(0), *proto.mutable_map_type()->mutable_value_type());
    case TypeKind::Tuple:
    case TypeKind::Token:
        fail(fmt::format("ONNX has no type {}", toString(type)));
    }
}

}  // namespace opscope::onnx
