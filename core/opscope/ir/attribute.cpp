#include <array>
#include <bit>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/ir/attribute.h>

namespace opscope {
namespace {

constexpr std::size_t kMostShown = 12;

[[noreturn]] void wrongKind(AttributeKind expected, AttributeKind found) {
    fail(fmt::format("expected an attribute of kind {}, got {}", toString(expected), toString(found)));
}

/// Most floats came from single precision, and would print with noise as doubles.
std::string formatFloat(double value) {
    const auto narrow = static_cast<float>(value);
    return narrow == value ? fmt::format("{}", narrow) : fmt::format("{}", value);
}

template <class Items, class Format>
std::string joined(const Items& items, Format format) {
    std::string text;
    std::size_t shown = 0;
    for (const auto& item : items) {
        if (shown == kMostShown) return text + ", ...";
        text += (shown++ > 0 ? ", " : "") + format(item);
    }
    return text;
}

std::string formatTensor(const LazyTensor& tensor) {
    if (tensor.size() <= kMostShown && tensor.shape().size() < 2 && !tensor.whyUnavailable()) {
        try {
            return previewElements(tensor.load(), kMostShown);
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the type is still worth showing.
        }
    }
    return toString(Type::fixed(tensor.type(), tensor.shape()));
}

}  // namespace

std::string_view toString(AttributeKind kind) {
    constexpr std::array<std::string_view, 14> kNames{"none",  "bool",   "int",        "float",    "string",
                                                      "ints",  "floats", "strings",    "tensor",   "type",
                                                      "graph", "list",   "dictionary", "reference"};
    return kNames.at(static_cast<std::size_t>(kind));
}

Attribute::Attribute() = default;
Attribute::Attribute(bool value) : kind_(AttributeKind::Bool), int_(value ? 1 : 0) {}
Attribute::Attribute(double value) : kind_(AttributeKind::Float), int_(std::bit_cast<std::int64_t>(value)) {}
Attribute::Attribute(const char* value) : Attribute(std::string(value)) {}
Attribute::Attribute(std::string value)
    : kind_(AttributeKind::String), payload_(std::make_shared<std::string>(std::move(value))) {}
Attribute::Attribute(Ints values) : kind_(AttributeKind::Ints), payload_(std::make_shared<Ints>(std::move(values))) {}
Attribute::Attribute(Floats values)
    : kind_(AttributeKind::Floats), payload_(std::make_shared<Floats>(std::move(values))) {}
Attribute::Attribute(Strings values)
    : kind_(AttributeKind::Strings), payload_(std::make_shared<Strings>(std::move(values))) {}
Attribute::Attribute(Tensor value) : Attribute(LazyTensor(std::move(value))) {}
Attribute::Attribute(LazyTensor value)
    : kind_(AttributeKind::Tensor), payload_(std::make_shared<LazyTensor>(std::move(value))) {}
Attribute::Attribute(Type value) : kind_(AttributeKind::Type), payload_(std::make_shared<Type>(std::move(value))) {}
Attribute::Attribute(BlockId value) : kind_(AttributeKind::Block), int_(value.index()) {}

Attribute Attribute::list(std::vector<Attribute> items) {
    Attribute attribute;
    attribute.kind_ = AttributeKind::List;
    attribute.payload_ = std::make_shared<std::vector<Attribute>>(std::move(items));
    return attribute;
}

Attribute Attribute::dictionary(Attributes fields) {
    Attribute attribute;
    attribute.kind_ = AttributeKind::Dictionary;
    attribute.payload_ = std::make_shared<Attributes>(std::move(fields));
    return attribute;
}

Attribute Attribute::reference(std::string name) {
    Attribute attribute(std::move(name));
    attribute.kind_ = AttributeKind::Reference;
    return attribute;
}

Attribute::Attribute(const Attribute& other) = default;
Attribute::Attribute(Attribute&& other) noexcept = default;
Attribute& Attribute::operator=(const Attribute& other) = default;
Attribute& Attribute::operator=(Attribute&& other) noexcept = default;
Attribute::~Attribute() = default;

template <class T>
const T& Attribute::payload(AttributeKind expected) const {
    if (kind_ != expected) wrongKind(expected, kind_);
    return *static_cast<const T*>(payload_.get());
}

std::int64_t Attribute::asInt() const {
    if (kind_ != AttributeKind::Int && kind_ != AttributeKind::Bool) wrongKind(AttributeKind::Int, kind_);
    return int_;
}

double Attribute::asFloat() const {
    if (kind_ == AttributeKind::Int) return static_cast<double>(int_);
    if (kind_ != AttributeKind::Float) wrongKind(AttributeKind::Float, kind_);
    return std::bit_cast<double>(int_);
}

const std::string& Attribute::asString() const {
    return payload<std::string>(kind_ == AttributeKind::Reference ? kind_ : AttributeKind::String);
}

const Ints& Attribute::asInts() const {
    return payload<Ints>(AttributeKind::Ints);
}

const Floats& Attribute::asFloats() const {
    return payload<Floats>(AttributeKind::Floats);
}

const Strings& Attribute::asStrings() const {
    return payload<Strings>(AttributeKind::Strings);
}

const LazyTensor& Attribute::asTensor() const {
    return payload<LazyTensor>(AttributeKind::Tensor);
}

const Type& Attribute::asType() const {
    return payload<Type>(AttributeKind::Type);
}

BlockId Attribute::asBlock() const {
    if (kind_ != AttributeKind::Block) wrongKind(AttributeKind::Block, kind_);
    return BlockId(static_cast<std::size_t>(int_));
}

const std::vector<Attribute>& Attribute::asList() const {
    return payload<std::vector<Attribute>>(AttributeKind::List);
}

const Attributes& Attribute::asDictionary() const {
    return payload<Attributes>(AttributeKind::Dictionary);
}

std::string toString(const Attribute& attribute) {
    switch (attribute.kind()) {
    case AttributeKind::Bool:
        return attribute.asInt() != 0 ? "true" : "false";
    case AttributeKind::Int:
        return std::to_string(attribute.asInt());
    case AttributeKind::Float:
        return formatFloat(attribute.asFloat());
    case AttributeKind::String:
        return printable(attribute.asString());
    case AttributeKind::Ints:
        return "[" + joined(attribute.asInts(), [](std::int64_t item) { return std::to_string(item); }) + "]";
    case AttributeKind::Floats:
        return "[" + joined(attribute.asFloats(), formatFloat) + "]";
    case AttributeKind::Strings:
        return "[" + joined(attribute.asStrings(), printable) + "]";
    case AttributeKind::Tensor:
        return formatTensor(attribute.asTensor());
    case AttributeKind::Type:
        return toString(attribute.asType());
    case AttributeKind::Block:
        return "subgraph";
    case AttributeKind::List:
        return "[" + joined(attribute.asList(), [](const Attribute& item) { return toString(item); }) + "]";
    case AttributeKind::Dictionary:
        return "{" +
               joined(
                   attribute.asDictionary(),
                   [](const NamedAttribute& field) { return printable(field.name) + " = " + toString(field.value); }) +
               "}";
    case AttributeKind::Reference:
        return "@" + printable(attribute.asString());
    default:
        return "none";
    }
}

Attributes::Attributes() = default;
Attributes::Attributes(std::initializer_list<NamedAttribute> entries) {
    entries_.reserve(entries.size());
    for (const NamedAttribute& entry : entries) set(entry.name, entry.value);
}
Attributes::Attributes(const Attributes& other) = default;
Attributes::Attributes(Attributes&& other) noexcept = default;
Attributes& Attributes::operator=(const Attributes& other) = default;
Attributes& Attributes::operator=(Attributes&& other) noexcept = default;
Attributes::~Attributes() = default;

bool Attributes::set(std::string name, Attribute value) {
    for (NamedAttribute& entry : entries_) {
        if (entry.name == name) {
            entry.value = std::move(value);
            return false;
        }
    }
    entries_.push_back({std::move(name), std::move(value)});
    return true;
}

void Attributes::erase(std::string_view name) {
    std::erase_if(entries_, [&](const NamedAttribute& entry) { return entry.name == name; });
}

const Attribute* Attributes::find(std::string_view name) const {
    for (const NamedAttribute& entry : entries_) {
        if (entry.name == name) return &entry.value;
    }
    return nullptr;
}

}  // namespace opscope
