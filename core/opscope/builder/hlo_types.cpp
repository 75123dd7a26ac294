#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/builder/hlo_types.h>

namespace opscope::hlo {
namespace {

using enum PrimitiveType;

constexpr std::array<std::pair<PrimitiveType, ElementType>, 15> kElements{{
    {PRED, ElementType::Bool},
    {S8, ElementType::Int8},
    {S16, ElementType::Int16},
    {S32, ElementType::Int32},
    {S64, ElementType::Int64},
    {U8, ElementType::UInt8},
    {U16, ElementType::UInt16},
    {U32, ElementType::UInt32},
    {U64, ElementType::UInt64},
    {F16, ElementType::Float16},
    {F32, ElementType::Float32},
    {F64, ElementType::Float64},
    {C64, ElementType::Complex64},
    {BF16, ElementType::BFloat16},
    {C128, ElementType::Complex128},
}};

template <class Work>
auto atLine(const DebugContext& context, const Work& work) {
    try {
        return work();
    } catch (...) {
        rethrowAt(toString(context.location()));
    }
}

/// The shape in which `given` values, `parts` to an element, are written: the type's own, or a scalar to repeat.
Shape writtenShape(const Type& type, std::size_t given, std::size_t parts) {
    const std::size_t needed = type.elementCount() * parts;
    if (given == needed) return type.shape();
    if (given == parts) return {};
    fail(fmt::format("{} takes {} values, not {}", toString(type.graphType()), needed, given),
         "give every element, or one to fill the tensor");
}

Tensor repeated(const Tensor& written, const Shape& shape) {
    if (written.shape() == shape) return written;
    Tensor tensor = Tensor::uninitialised(written.type(), shape);
    const std::span<const std::byte> one = written.bytes();
    std::byte* out = tensor.mutableBytes().data();
    for (std::size_t i = 0; i < tensor.size(); ++i) std::memcpy(out + i * one.size(), one.data(), one.size());
    return tensor;
}

void requireFits(double value, ElementType element) {
    if (isFloat(element)) return;
    if (value != std::trunc(value) || value < lowestValue(element) || value > highestValue(element)) {
        fail(fmt::format("{} cannot hold {}", toString(element), value));
    }
}

Tensor denseTensor(const Type& type, const Floats& values) {
    const ElementType element = toElementType(type.primitive());
    const Shape shape = writtenShape(type, values.size(), isComplex(element) ? 2 : 1);
    if (!isComplex(element)) {
        for (const double value : values) requireFits(value, element);
        return repeated(Tensor::fromDoubles(element, shape, values), type.shape());
    }
    const ElementType part = element == ElementType::Complex64 ? ElementType::Float32 : ElementType::Float64;
    const Tensor parts = Tensor::fromDoubles(part, {std::ssize(values)}, values);
    Tensor written(element, shape);
    std::copy(parts.bytes().begin(), parts.bytes().end(), written.mutableBytes().begin());
    return repeated(written, type.shape());
}

/// Leaves out empty lists, as MLIR does when it prints.
Attribute fieldsOf(const Attributes& fields) {
    Attributes kept;
    for (const auto& [name, value] : fields) {
        if (value.kind() != AttributeKind::Ints || !value.asInts().empty()) kept.set(name, value);
    }
    return Attribute::dictionary(std::move(kept));
}

}  // namespace

ElementType toElementType(PrimitiveType type) {
    for (const auto& [primitive, element] : kElements) {
        if (primitive == type) return element;
    }
    if (type == TUPLE || type == TOKEN) {
        fail(fmt::format("a {} is a whole type, not a tensor's element", type == TUPLE ? "tuple" : "token"));
    }
    if (type == OPAQUE_TYPE) fail("OPAQUE_TYPE has no StableHLO type");
    fail(fmt::format("primitive type {} is not valid", static_cast<int>(type)));
}

PrimitiveType toPrimitiveType(ElementType type) {
    for (const auto& [primitive, element] : kElements) {
        if (element == type) return primitive;
    }
    fail(fmt::format("{} has no PrimitiveType", toString(type)));
}

Type::Type(PrimitiveType primitive, Shape shape) : primitive_(primitive), shape_(std::move(shape)) {}

Type::Type(const opscope::Type& type) : primitive_(type.kind == TypeKind::Tuple ? TUPLE : TOKEN) {
    if (type.kind == TypeKind::Tuple || type.kind == TypeKind::Token) {
        for (const opscope::Type& member : type.items) members_.emplace_back(member);
        return;
    }
    if (!type.isTensor() || !type.dims) fail(fmt::format("{} has no StableHLO type", toString(type)));
    primitive_ = toPrimitiveType(type.element);
    for (const Dim& dim : *type.dims) shape_.push_back(dim.isConstant() ? dim.value() : kDynamic);
}

Type Type::tuple(std::vector<Type> members) {
    Type type(TUPLE);
    type.members_ = std::move(members);
    return type;
}

std::size_t Type::elementCount() const {
    const opscope::Type type = graphType();
    if (!type.fixedShape()) fail(fmt::format("{} has no fixed number of elements", toString(type)));
    return opscope::elementCount(shape_);
}

std::size_t Type::byteSize() const {
    return elementCount() * byteWidth(toElementType(primitive_));
}

opscope::Type Type::graphType() const {
    if (primitive_ == TOKEN && shape_.empty()) return opscope::Type::token();
    if (primitive_ == TUPLE && shape_.empty()) {
        std::vector<opscope::Type> members;
        members.reserve(members_.size());
        for (const Type& member : members_) members.push_back(member.graphType());
        return opscope::Type::tuple(std::move(members));
    }
    const ElementType element = toElementType(primitive_);
    Dims dims;
    Shape least;
    for (const std::int64_t size : shape_) {
        if (size < 0 && size != kDynamic) {
            fail(fmt::format("the size {} is negative", size), "write a size that varies as hlo::kDynamic");
        }
        dims.push_back(size == kDynamic ? Dim() : Dim(size));
        least.push_back(size == kDynamic ? 1 : size);
    }
    opscope::elementCount(least);  // Throws past the limits.
    return opscope::Type::tensor(element, std::move(dims));
}

bool Type::operator==(const Type& other) const {
    return primitive_ == other.primitive_ && shape_ == other.shape_ && members_ == other.members_;
}

Attribute integerAttr(std::int64_t value, PrimitiveType type, const DebugContext& context) {
    return atLine(context, [&] {
        if (type != S32 && type != S64) fail("an integer attribute is S32 or S64");
        requireFits(static_cast<double>(value), toElementType(type));
        return Attribute(value);
    });
}

Attribute floatAttr(double value, PrimitiveType type, const DebugContext& context) {
    return atLine(context, [&] {
        if (type != F32 && type != F64) fail("a float attribute is F32 or F64");
        return Attribute(Tensor::filled(toElementType(type), {}, value).get(0));
    });
}

Attribute arrayAttr(Ints values) {
    return {std::move(values)};
}

Attribute arrayAttr(const std::vector<bool>& values) {
    return Ints(values.begin(), values.end());
}

Attribute arrayAttr(Floats values) {
    return {std::move(values)};
}

Attribute arrayAttr(Strings values) {
    return {std::move(values)};
}

TensorAttr::TensorAttr(const Type& type, const Floats& values, const DebugContext& context)
    : tensor_(atLine(context, [&] { return denseTensor(type, values); })) {}

TensorAttr::TensorAttr(const Tensor& tensor, const DebugContext& context) {
    atLine(context, [&] {
        if (!tensor) fail("the attribute holds no tensor");
        toPrimitiveType(tensor.type());
        tensor_ = tensor.clone();
    });
}

TensorAttr TensorAttr::integers(const Type& type, const Ints& values, const DebugContext& context) {
    return atLine(context, [&] {
        const ElementType element = toElementType(type.primitive());
        if (isFloat(element) || isComplex(element)) fail(fmt::format("{} is no integer type", toString(element)));
        if (element != ElementType::UInt64) {
            for (const std::int64_t value : values) requireFits(static_cast<double>(value), element);
        }
        const Tensor written = Tensor::fromInts(element, writtenShape(type, values.size(), 1), values);
        return TensorAttr(repeated(written, type.shape()), context);
    });
}

ChannelHandle::operator Attribute() const {
    return fieldsOf({{"handle", handle}, {"type", static_cast<int>(type)}});
}

ConvDimensionNumbers::operator Attribute() const {
    return fieldsOf({{"input_batch_dimension", inputBatchDimension},
                     {"input_feature_dimension", inputFeatureDimension},
                     {"input_spatial_dimensions", inputSpatialDimensions},
                     {"kernel_input_feature_dimension", kernelInputFeatureDimension},
                     {"kernel_output_feature_dimension", kernelOutputFeatureDimension},
                     {"kernel_spatial_dimensions", kernelSpatialDimensions},
                     {"output_batch_dimension", outputBatchDimension},
                     {"output_feature_dimension", outputFeatureDimension},
                     {"output_spatial_dimensions", outputSpatialDimensions}});
}

DotDimensionNumbers::operator Attribute() const {
    return fieldsOf({{"lhs_batching_dimensions", lhsBatchingDimensions},
                     {"rhs_batching_dimensions", rhsBatchingDimensions},
                     {"lhs_contracting_dimensions", lhsContractingDimensions},
                     {"rhs_contracting_dimensions", rhsContractingDimensions}});
}

GatherDimensionNumbers::operator Attribute() const {
    return fieldsOf({{"offset_dims", offsetDims},
                     {"collapsed_slice_dims", collapsedSliceDims},
                     {"operand_batching_dims", operandBatchingDims},
                     {"start_indices_batching_dims", startIndicesBatchingDims},
                     {"start_index_map", startIndexMap},
                     {"index_vector_dim", indexVectorDim}});
}

ScatterDimensionNumbers::operator Attribute() const {
    return fieldsOf({{"update_window_dims", updateWindowDims},
                     {"inserted_window_dims", insertedWindowDims},
                     {"input_batching_dims", inputBatchingDims},
                     {"scatter_indices_batching_dims", scatterIndicesBatchingDims},
                     {"scatter_dims_to_operand_dims", scatterDimsToOperandDims},
                     {"index_vector_dim", indexVectorDim}});
}

}  // namespace opscope::hlo
