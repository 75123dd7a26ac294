#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include <opscope/ir/attribute.h>
#include <opscope/ir/debug_context.h>

namespace opscope::hlo {

/// XLA's names and numbers.
enum class PrimitiveType : std::uint8_t {
    PRIMITIVE_TYPE_INVALID = 0,  // NOLINT(readability-identifier-naming)
    PRED = 1,
    S8 = 2,
    S16 = 3,
    S32 = 4,
    S64 = 5,
    U8 = 6,
    U16 = 7,
    U32 = 8,
    U64 = 9,
    F16 = 10,
    F32 = 11,
    F64 = 12,
    TUPLE = 13,
    OPAQUE_TYPE = 14,  // NOLINT(readability-identifier-naming)
    C64 = 15,
    BF16 = 16,
    TOKEN = 17,
    C128 = 18,
};

/// Each throws for a type that is no tensor's element on the other side.
ElementType toElementType(PrimitiveType type);
PrimitiveType toPrimitiveType(ElementType type);

using opscope::Shape;

/// In a Shape, a size that is not known before running: MLIR's `?`.
inline constexpr std::int64_t kDynamic = std::numeric_limits<std::int64_t>::min();

/// A tensor's shape and element type, a tuple or a token. The call that takes it checks it.
class Type {
public:
    Type(PrimitiveType primitive, Shape shape = {});
    explicit Type(const opscope::Type& type);
    static Type tuple(std::vector<Type> members);
    static Type token() { return {PrimitiveType::TOKEN}; }

    PrimitiveType primitive() const { return primitive_; }
    const Shape& shape() const { return shape_; }
    const std::vector<Type>& members() const { return members_; }

    /// Of a tensor whose sizes are known. Each throws for other types, and past the limit on elements.
    std::size_t elementCount() const;
    std::size_t byteSize() const;

    /// As a Graph holds it. Throws for a type that MLIR does not have.
    opscope::Type graphType() const;

    bool operator==(const Type& other) const;

private:
    PrimitiveType primitive_;
    Shape shape_;
    std::vector<Type> members_;
};

/// An S32 or S64 that fits its type.
Attribute integerAttr(std::int64_t value, PrimitiveType type = PrimitiveType::S64, const DebugContext& context = {});

/// An F32, rounded to it, or an F64.
Attribute floatAttr(double value, PrimitiveType type = PrimitiveType::F32, const DebugContext& context = {});

Attribute arrayAttr(Ints values);
Attribute arrayAttr(const std::vector<bool>& values);
Attribute arrayAttr(Floats values);
Attribute arrayAttr(Strings values);

/// A dense tensor that owns its elements. They are given in row-major order, or as one that fills the tensor.
class TensorAttr {
public:
    /// A complex element is two values. An integer type takes only whole numbers in its range.
    TensorAttr(const Type& type, const Floats& values, const DebugContext& context = {});
    TensorAttr(const Tensor& tensor, const DebugContext& context = {});

    /// Exact also past 2^53. For U64, a value gives its bits.
    static TensorAttr integers(const Type& type, const Ints& values, const DebugContext& context = {});

    Type type() const { return {toPrimitiveType(tensor_.type()), tensor_.shape()}; }
    const Tensor& tensor() const { return tensor_; }
    operator Attribute() const { return tensor_; }

private:
    Tensor tensor_;
};

enum class ChannelType : std::uint8_t { Invalid = 0, DeviceToDevice = 1, DeviceToHost = 2, HostToDevice = 3 };

struct ChannelHandle {
    std::int64_t handle = 0;
    ChannelType type = ChannelType::DeviceToDevice;

    operator Attribute() const;
};

/// The defaults are those of a 2-D convolution of NHWC by HWIO.
struct ConvDimensionNumbers {
    std::int64_t inputBatchDimension = 0;
    std::int64_t inputFeatureDimension = 3;
    Ints inputSpatialDimensions = {1, 2};
    std::int64_t kernelInputFeatureDimension = 2;
    std::int64_t kernelOutputFeatureDimension = 3;
    Ints kernelSpatialDimensions = {0, 1};
    std::int64_t outputBatchDimension = 0;
    std::int64_t outputFeatureDimension = 3;
    Ints outputSpatialDimensions = {1, 2};

    operator Attribute() const;
};

struct DotDimensionNumbers {
    Ints lhsBatchingDimensions;
    Ints rhsBatchingDimensions;
    Ints lhsContractingDimensions;
    Ints rhsContractingDimensions;

    operator Attribute() const;
};

struct GatherDimensionNumbers {
    Ints offsetDims;
    Ints collapsedSliceDims;
    Ints operandBatchingDims;
    Ints startIndicesBatchingDims;
    Ints startIndexMap;
    std::int64_t indexVectorDim = 0;

    operator Attribute() const;
};

struct ScatterDimensionNumbers {
    Ints updateWindowDims;
    Ints insertedWindowDims;
    Ints inputBatchingDims;
    Ints scatterIndicesBatchingDims;
    Ints scatterDimsToOperandDims;
    std::int64_t indexVectorDim = 0;

    operator Attribute() const;
};

/// How a window moves, with an entry for each axis that it moves along. An empty list means ones, or no padding.
struct Window {
    Ints strides;
    Ints padding;  ///< Low and high for the first axis, then for the second, and so on.
    Ints baseDilations;
    Ints windowDilations;
};

struct Convolution {
    ConvDimensionNumbers dimensions;
    Window window;
    std::vector<bool> reversal;
    std::int64_t featureGroups = 1;
    std::int64_t batchGroups = 1;
};

enum class Comparison : std::uint8_t { EQ, NE, GE, GT, LE, LT };

}  // namespace opscope::hlo
