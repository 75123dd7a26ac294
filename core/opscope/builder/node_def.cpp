#include <array>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/builder/node_def.h>

namespace opscope {
namespace {

using Kind = AttrValue::Kind;

constexpr std::array<std::pair<DataType, ElementType>, 16> kDataTypes{{
    {DT_FLOAT, ElementType::Float32},
    {DT_FLOAT16, ElementType::Float16},
    {DT_INT8, ElementType::Int8},
    {DT_INT32, ElementType::Int32},
    {DT_UINT8, ElementType::UInt8},
    {DT_INT16, ElementType::Int16},
    {DT_UINT16, ElementType::UInt16},
    {DT_UINT32, ElementType::UInt32},
    {DT_INT64, ElementType::Int64},
    {DT_UINT64, ElementType::UInt64},
    {DT_DOUBLE, ElementType::Float64},
    {DT_BOOL, ElementType::Bool},
    {DT_STRING, ElementType::String},
    {DT_COMPLEX64, ElementType::Complex64},
    {DT_COMPLEX128, ElementType::Complex128},
    {DT_BF16, ElementType::BFloat16},
}};

DataType dataTypeNumbered(std::int64_t onnxNumber) {
    for (const auto& [data, element] : kDataTypes) {
        if (static_cast<std::int64_t>(element) == onnxNumber) return data;
    }
    return DT_UNDEFINED;
}

bool isListed(DataType type) {
    return type == DT_UNDEFINED || elementTypeOf(type) != ElementType::Undefined;
}

std::string_view nameOf(Kind kind) {
    constexpr std::array<std::string_view, 15> kNames{"an int",           "a float",           "a bool",
                                                      "a string",         "a data type",       "a shape",
                                                      "a tensor",         "a list of ints",    "a list of floats",
                                                      "a list of bools",  "a list of strings", "a list of data types",
                                                      "a list of shapes", "a list of tensors", "a list of int lists"};
    return kNames[static_cast<std::size_t>(kind)];
}

template <class Items, class Convert>
auto convertEach(const Items& items, Convert convert) {
    std::vector<decltype(convert(*items.begin()))> result;
    result.reserve(items.size());
    for (const auto& item : items) result.push_back(convert(item));
    return result;
}

Attribute listOfLists(const std::vector<Ints>& lists) {
    return Attribute::list({lists.begin(), lists.end()});
}

std::vector<Ints> listsIn(const Attribute& attribute) {
    return convertEach(attribute.asList(), [](const Attribute& item) { return item.asInts(); });
}

}  // namespace

ElementType elementTypeOf(DataType type) {
    for (const auto& [data, element] : kDataTypes) {
        if (data == type) return element;
    }
    return ElementType::Undefined;
}

AttrValue::AttrValue(std::string name, Kind kind, Attribute value)
    : name_(std::move(name)), kind_(kind), value_(std::move(value)) {}

const Attribute& AttrValue::as(Kind wanted) const {
    if (kind_ != wanted) fail(fmt::format("attribute {} is {}, not {}", quote(name_), nameOf(kind_), nameOf(wanted)));
    return value_;
}

std::int64_t AttrValue::GetInt() const {
    return as(Kind::Int).asInt();
}

float AttrValue::GetFloat() const {
    return static_cast<float>(as(Kind::Float).asFloat());
}

bool AttrValue::GetBool() const {
    return as(Kind::Bool).asInt() != 0;
}

std::string AttrValue::GetString() const {
    return as(Kind::String).asString();
}

DataType AttrValue::GetDataType() const {
    return dataTypeNumbered(as(Kind::DataType).asInt());
}

Shape AttrValue::GetShape() const {
    return as(Kind::Shape).asInts();
}

Tensor AttrValue::GetTensor() const {
    return as(Kind::Tensor).asTensor().load();
}

Ints AttrValue::GetListInt() const {
    return as(Kind::ListInt).asInts();
}

std::vector<float> AttrValue::GetListFloat() const {
    return convertEach(as(Kind::ListFloat).asFloats(), [](double item) { return static_cast<float>(item); });
}

std::vector<bool> AttrValue::GetListBool() const {
    return convertEach(as(Kind::ListBool).asInts(), [](std::int64_t item) { return item != 0; });
}

Strings AttrValue::GetListString() const {
    return as(Kind::ListString).asStrings();
}

std::vector<DataType> AttrValue::GetListDataType() const {
    return convertEach(as(Kind::ListDataType).asInts(), dataTypeNumbered);
}

std::vector<Shape> AttrValue::GetListShape() const {
    return listsIn(as(Kind::ListShape));
}

std::vector<Tensor> AttrValue::GetListTensor() const {
    return convertEach(as(Kind::ListTensor).asList(), [](const Attribute& item) { return item.asTensor().load(); });
}

std::vector<Ints> AttrValue::GetListListInt() const {
    return listsIn(as(Kind::ListListInt));
}

std::shared_ptr<NodeDef> CreateNodeDef() {
    return std::make_shared<NodeDef>();
}

NodeDefBuilder::NodeDefBuilder(NodeDef* node, std::string name, std::string opName, CallSite site) : node_(node) {
    if (node == nullptr) {
        throw Error({.cause = "the node is null",
                     .place = toString(DebugContext(site).location()),
                     .remedy = "make one with CreateNodeDef()"});
    }
    node->name = std::move(name);
    node->opType = std::move(opName);
    node->site = site;
}

NodeDefBuilder& NodeDefBuilder::Input(InputOutputNode input, CallSite site) {
    node_->inputs.push_back({std::move(input), site});
    return *this;
}

NodeDefBuilder& NodeDefBuilder::Output(InputOutputNode output, CallSite site) {
    node_->outputs.push_back({std::move(output), site});
    return *this;
}

NodeDefBuilder& NodeDefBuilder::Opset(int version) {
    node_->opset = version;
    return *this;
}

NodeDefBuilder& NodeDefBuilder::set(const std::string& name, Kind kind, Attribute value) {
    const bool added = node_->attrs.emplace(name, AttrValue(name, kind, std::move(value))).second;
    return added ? *this : refuse(name, "is given twice");
}

NodeDefBuilder& NodeDefBuilder::refuse(const std::string& name, std::string_view why) {
    node_->mistakes.push_back(fmt::format("attribute {} {}", quote(name), why));
    return *this;
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, std::int32_t value) {
    return set(name, Kind::Int, value);
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, std::int64_t value) {
    return set(name, Kind::Int, value);
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, float value) {
    return set(name, Kind::Float, static_cast<double>(value));
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, double value) {
    return Attr(name, static_cast<float>(value));
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, bool value) {
    return set(name, Kind::Bool, value ? 1 : 0);
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, const char* value) {
    return value != nullptr ? Attr(name, std::string(value)) : refuse(name, "is a null string");
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, std::string value) {
    return set(name, Kind::String, std::move(value));
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, DataType value) {
    if (!isListed(value)) return refuse(name, "is an unknown data type");
    return set(name, Kind::DataType, static_cast<std::int64_t>(elementTypeOf(value)));
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, const Ints& values) {
    return set(name, Kind::ListInt, values);
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, const std::vector<float>& values) {
    return set(name, Kind::ListFloat, Floats(values.begin(), values.end()));
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, const std::vector<bool>& values) {
    return set(name, Kind::ListBool, Ints(values.begin(), values.end()));
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, const Strings& values) {
    return set(name, Kind::ListString, values);
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, const std::vector<DataType>& values) {
    for (const DataType type : values) {
        if (!isListed(type)) return refuse(name, "holds an unknown data type");
    }
    return set(name, Kind::ListDataType,
               convertEach(values, [](DataType type) { return static_cast<std::int64_t>(elementTypeOf(type)); }));
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, const std::vector<Ints>& lists) {
    return set(name, Kind::ListListInt, listOfLists(lists));
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, const Ints& dims, std::string_view tag) {
    if (tag != "shape")
        return refuse(name, fmt::format("has the tag {}, and a list of ints takes 'shape'", quote(tag)));
    return set(name, Kind::Shape, dims);
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, const std::vector<Ints>& shapes, std::string_view tag) {
    if (tag != "shape_list")
        return refuse(name, fmt::format("has the tag {}, and a list of int lists takes 'shape_list'", quote(tag)));
    return set(name, Kind::ListShape, listOfLists(shapes));
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, const Tensor* tensor) {
    return tensor != nullptr && *tensor ? set(name, Kind::Tensor, tensor->clone()) : refuse(name, "is a null tensor");
}

NodeDefBuilder& NodeDefBuilder::Attr(const std::string& name, const std::vector<Tensor*>& tensors) {
    for (const Tensor* tensor : tensors) {
        if (tensor == nullptr || !*tensor) return refuse(name, "holds a null tensor");
    }
    return set(name, Kind::ListTensor,
               Attribute::list(convertEach(tensors, [](const Tensor* tensor) { return Attribute(tensor->clone()); })));
}

}  // namespace opscope
