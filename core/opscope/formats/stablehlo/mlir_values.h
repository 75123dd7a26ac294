#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <opscope/formats/stablehlo/mlir_scanner.h>
#include <opscope/ir/attribute.h>

namespace opscope::mlir_text {

/// Reads types and attributes. A type that has no counterpart is unknown, and such an attribute keeps its text.
class ValueParser {
public:
    explicit ValueParser(Scanner& in) : in_(in) {}

    Type type();
    std::vector<Type> types();        ///< One or more, with commas between.
    std::vector<Type> resultTypes();  ///< One type, or any number in parentheses.

    Attribute attribute();

    /// What follows `keyword =` in a pretty form. There a word is an enum, and a colon starts the op's own types.
    Attribute bareAttribute();

    /// `{name = value, flag}`.
    void dictionary(Attributes& into);

    /// `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`, or its raw form.
    Attribute convDimensions();

    /// Reads what follows `#name =` or `!name =`.
    void defineAlias(std::string_view name);

private:
    Type tensorType();
    ElementType elementType();
    Attribute number(bool typed);
    Attribute list(bool bare);
    Attribute array();
    Attribute elements();
    Attribute dialectAttribute();
    Attribute fields();
    Attribute textOfRest(std::size_t start);
    std::optional<std::string_view> resource(const std::string& name);

    Scanner& in_;
    std::unordered_map<std::string_view, Attribute> attributeAliases_;
    std::unordered_map<std::string_view, Type> typeAliases_;
    std::optional<std::unordered_map<std::string, std::string_view>> resources_;  // Read on first use.
};

/// An attribute that is known only by its text.
Attribute opaqueAttribute(std::string text);

/// Reads what `dense<...>` holds, up to the closing bracket.
LazyTensor readDense(Scanner& in, ElementType type, const Shape& shape);

/// The tensor whose little-endian bytes `digits` gives. Errors point to `offset`.
LazyTensor decodeHex(const Scanner& in, std::size_t offset, std::string_view digits, ElementType type,
                     const Shape& shape);

/// Reads one literal, which may be a bit pattern, into an element of a real or bool tensor.
void readElement(Scanner& in, Tensor& tensor, std::size_t position);

}  // namespace opscope::mlir_text
