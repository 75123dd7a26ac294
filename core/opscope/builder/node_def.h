#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <opscope/ir/attribute.h>
#include <opscope/ir/debug_context.h>

// Names and numbers are those of Ascend's AI CPU interface, which kernel authors know. See docs/kernels.md.
// NOLINTBEGIN(readability-identifier-naming)
namespace opscope {

enum DataType : std::int32_t {
    DT_FLOAT = 0,
    DT_FLOAT16 = 1,
    DT_INT8 = 2,
    DT_INT32 = 3,
    DT_UINT8 = 4,
    DT_INT16 = 6,
    DT_UINT16 = 7,
    DT_UINT32 = 8,
    DT_INT64 = 9,
    DT_UINT64 = 10,
    DT_DOUBLE = 11,
    DT_BOOL = 12,
    DT_STRING = 13,  ///< It has no size, so no buffer holds it.
    DT_COMPLEX64 = 16,
    DT_COMPLEX128 = 17,
    DT_BF16 = 27,
    DT_UNDEFINED = 28
};

enum Format : std::int32_t {
    FORMAT_NCHW = 0,
    FORMAT_NHWC = 1,
    FORMAT_ND = 2,
    FORMAT_NC1HWC0 = 3,
    FORMAT_FRACTAL_Z = 4,
    FORMAT_HWCN = 16,
    FORMAT_FRACTAL_NZ = 29
};

/// Undefined for a number that is not listed above.
ElementType elementTypeOf(DataType type);

/// A buffer that the caller owns, and keeps alive until the node has run. An empty one, `{}`, omits an optional input.
struct InputOutputNode {
    std::string node;  ///< A label: kernels address tensors by position.
    DataType dType = DT_UNDEFINED;
    Shape dims;  ///< The stored shape, in the format's axis order. A blocked format may leave it to `logicalDims`.
    void* data = nullptr;
    Format format = FORMAT_NCHW;
    Shape logicalDims;        ///< Needed for a blocked format: [n, c, h, w], or [..., rows, columns] for FRACTAL_NZ.
    std::int64_t c0 = 0;      ///< Zero means 32 for elements of one byte, otherwise 16.
    std::int64_t groups = 1;  ///< Of FRACTAL_Z weights.
};

/// An attribute as it was given. A getter of another kind throws an Error.
class AttrValue {
public:
    enum class Kind : std::uint8_t {
        Int,
        Float,
        Bool,
        String,
        DataType,
        Shape,
        Tensor,
        ListInt,
        ListFloat,
        ListBool,
        ListString,
        ListDataType,
        ListShape,
        ListTensor,
        ListListInt
    };

    AttrValue(std::string name, Kind kind, Attribute value);

    Kind kind() const { return kind_; }

    /// As a graph holds it: a bool is an int, and a data type is ONNX's number for it.
    const Attribute& attribute() const { return value_; }

    std::int64_t GetInt() const;
    float GetFloat() const;
    bool GetBool() const;
    std::string GetString() const;
    DataType GetDataType() const;
    Shape GetShape() const;
    Tensor GetTensor() const;
    Ints GetListInt() const;
    std::vector<float> GetListFloat() const;
    std::vector<bool> GetListBool() const;
    Strings GetListString() const;
    std::vector<DataType> GetListDataType() const;
    std::vector<Shape> GetListShape() const;
    std::vector<Tensor> GetListTensor() const;
    std::vector<Ints> GetListListInt() const;

private:
    const Attribute& as(Kind wanted) const;

    std::string name_;
    Kind kind_;
    Attribute value_;
};

/// One operation on the caller's buffers. Nothing is checked until it runs.
struct NodeDef {
    struct Operand {
        InputOutputNode buffer;
        CallSite site;
    };

    std::string name;
    std::string opType;  ///< An ONNX op, "domain::Op", or the name of a kernel of your own.
    int opset = 23;
    CallSite site;
    std::vector<Operand> inputs;
    std::vector<Operand> outputs;
    std::map<std::string, AttrValue, std::less<>> attrs;
    std::vector<std::string> mistakes;  ///< Calls of Attr that were wrong. A node with any does not run.
};

std::shared_ptr<NodeDef> CreateNodeDef();

/// Each call changes the node at once. The builder does not own the node.
class NodeDefBuilder {
public:
    using InputOutputNode = opscope::InputOutputNode;

    /// Throws if `node` is null.
    NodeDefBuilder(NodeDef* node, std::string name, std::string opName, CallSite site = CallSite::here());

    static std::shared_ptr<NodeDef> CreateNodeDef() { return opscope::CreateNodeDef(); }

    NodeDefBuilder& Input(InputOutputNode input, CallSite site = CallSite::here());
    NodeDefBuilder& Output(InputOutputNode output, CallSite site = CallSite::here());
    NodeDefBuilder& Opset(int version);

    NodeDefBuilder& Attr(const std::string& name, std::int32_t value);
    NodeDefBuilder& Attr(const std::string& name, std::int64_t value);
    NodeDefBuilder& Attr(const std::string& name, float value);
    NodeDefBuilder& Attr(const std::string& name, double value);  ///< Narrowed to 32 bits, as in ONNX.
    NodeDefBuilder& Attr(const std::string& name, bool value);
    NodeDefBuilder& Attr(const std::string& name, const char* value);
    NodeDefBuilder& Attr(const std::string& name, std::string value);
    NodeDefBuilder& Attr(const std::string& name, DataType value);
    NodeDefBuilder& Attr(const std::string& name, const Ints& values);
    NodeDefBuilder& Attr(const std::string& name, const std::vector<float>& values);
    NodeDefBuilder& Attr(const std::string& name, const std::vector<bool>& values);
    NodeDefBuilder& Attr(const std::string& name, const Strings& values);
    NodeDefBuilder& Attr(const std::string& name, const std::vector<DataType>& values);
    NodeDefBuilder& Attr(const std::string& name, const std::vector<Ints>& lists);
    NodeDefBuilder& Attr(const std::string& name, const Ints& dims, std::string_view tag);  ///< "shape"
    NodeDefBuilder& Attr(const std::string& name, const std::vector<Ints>& shapes,
                         std::string_view tag);                           ///< "shape_list"
    NodeDefBuilder& Attr(const std::string& name, const Tensor* tensor);  ///< The elements are copied.
    NodeDefBuilder& Attr(const std::string& name, const std::vector<Tensor*>& tensors);

    /// Any other pointer would become `true`.
    NodeDefBuilder& Attr(const std::string& name, const void* value) = delete;

    /// A list in braces, which would otherwise be ambiguous or, with one item, a scalar.
    template <class T>
    NodeDefBuilder& Attr(const std::string& name, std::initializer_list<T> values) {
        if constexpr (std::integral<T> && !std::same_as<T, bool>) {
            return Attr(name, Ints(values.begin(), values.end()));
        } else if constexpr (std::floating_point<T>) {
            return Attr(name, std::vector<float>(values.begin(), values.end()));
        } else if constexpr (std::is_convertible_v<T, std::string>) {
            return Attr(name, Strings(values.begin(), values.end()));
        } else {
            return Attr(name, std::vector<T>(values));
        }
    }

private:
    NodeDefBuilder& set(const std::string& name, AttrValue::Kind kind, Attribute value);
    NodeDefBuilder& refuse(const std::string& name, std::string_view why);

    NodeDef* node_;
};

}  // namespace opscope
// NOLINTEND(readability-identifier-naming)
