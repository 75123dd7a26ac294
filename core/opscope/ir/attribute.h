#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/ir/id.h>
#include <opscope/tensor/lazy_tensor.h>
#include <opscope/tensor/type.h>

namespace opscope {

class Attributes;

enum class AttributeKind : std::uint8_t {
    None,
    Bool,
    Int,
    Float,
    String,
    Ints,
    Floats,
    Strings,
    Tensor,
    Type,
    Block,
    List,        ///< Of any attributes: several tensors, types or blocks.
    Dictionary,  ///< Named fields, such as StableHLO's dimension numbers.
    Reference    ///< Inside a function: the value of the call's attribute of that name.
};

std::string_view toString(AttributeKind kind);

/// A typed, immutable constant on a node or a provenance record. Copies are cheap.
class Attribute {
public:
    Attribute();
    Attribute(bool value);
    template <std::integral T>
    Attribute(T value) : Attribute() {
        kind_ = AttributeKind::Int;
        int_ = static_cast<std::int64_t>(value);
    }
    Attribute(double value);
    Attribute(const char* value);
    Attribute(std::string value);
    Attribute(std::vector<std::int64_t> values);
    Attribute(std::vector<double> values);
    Attribute(std::vector<std::string> values);
    Attribute(Tensor value);
    Attribute(LazyTensor value);
    Attribute(Type value);
    Attribute(BlockId value);
    static Attribute list(std::vector<Attribute> items);
    static Attribute dictionary(Attributes fields);
    static Attribute reference(std::string name);

    Attribute(const Attribute& other);
    Attribute(Attribute&& other) noexcept;
    Attribute& operator=(const Attribute& other);
    Attribute& operator=(Attribute&& other) noexcept;
    ~Attribute();

    AttributeKind kind() const { return kind_; }

    /// Each throws an Error if the attribute is of another kind, but a bool reads as an int and an int as a float.
    std::int64_t asInt() const;
    double asFloat() const;
    const std::string& asString() const;  ///< Also the name that a reference refers to.
    const std::vector<std::int64_t>& asInts() const;
    const std::vector<double>& asFloats() const;
    const std::vector<std::string>& asStrings() const;
    const LazyTensor& asTensor() const;
    const Type& asType() const;
    BlockId asBlock() const;
    const std::vector<Attribute>& asList() const;
    const Attributes& asDictionary() const;

private:
    template <class T>
    const T& payload(AttributeKind expected) const;

    AttributeKind kind_ = AttributeKind::None;
    std::int64_t int_ = 0;  // Also a bool, a block's index or a float's bits.
    std::shared_ptr<const void> payload_;
};

/// Short enough for a label or a table cell: long lists are cut, and large tensors show only their type.
std::string toString(const Attribute& attribute);

using Ints = std::vector<std::int64_t>;
using Floats = std::vector<double>;
using Strings = std::vector<std::string>;

struct NamedAttribute {
    std::string name;
    Attribute value;
};

/// Attributes by name, in the order they were set: `{{"axis", 1}, {"pads", Ints{1, 1}}}`.
class Attributes {
public:
    Attributes();
    Attributes(std::initializer_list<NamedAttribute> entries);
    Attributes(const Attributes& other);
    Attributes(Attributes&& other) noexcept;
    Attributes& operator=(const Attributes& other);
    Attributes& operator=(Attributes&& other) noexcept;
    ~Attributes();

    /// Adds or replaces. Returns whether the name is new.
    bool set(std::string name, Attribute value);
    void erase(std::string_view name);
    const Attribute* find(std::string_view name) const;

    bool empty() const { return entries_.empty(); }
    std::size_t size() const { return entries_.size(); }
    const NamedAttribute* begin() const { return entries_.data(); }
    const NamedAttribute* end() const { return entries_.data() + entries_.size(); }

private:
    std::vector<NamedAttribute> entries_;
};

}  // namespace opscope
