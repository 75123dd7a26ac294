#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/formats/stablehlo/mlir_values.h>

namespace opscope::mlir_text {
namespace {

ElementType scalarNamed(std::string_view name) {
    using enum ElementType;
    static const std::unordered_map<std::string_view, ElementType> kTypes = {{"i1", Bool},
                                                                             {"i2", Int2},
                                                                             {"i4", Int4},
                                                                             {"i8", Int8},
                                                                             {"i16", Int16},
                                                                             {"i32", Int32},
                                                                             {"i64", Int64},
                                                                             {"index", Int64},
                                                                             {"ui2", UInt2},
                                                                             {"ui4", UInt4},
                                                                             {"ui8", UInt8},
                                                                             {"ui16", UInt16},
                                                                             {"ui32", UInt32},
                                                                             {"ui64", UInt64},
                                                                             {"f16", Float16},
                                                                             {"bf16", BFloat16},
                                                                             {"f32", Float32},
                                                                             {"f64", Float64},
                                                                             {"f8E4M3FN", Float8E4M3FN},
                                                                             {"f8E4M3FNUZ", Float8E4M3FNUZ},
                                                                             {"f8E5M2", Float8E5M2},
                                                                             {"f8E5M2FNUZ", Float8E5M2FNUZ},
                                                                             {"f8E4M3", Float8E4M3},
                                                                             {"f8E3M4", Float8E3M4},
                                                                             {"f8E4M3B11FNUZ", Float8E4M3B11FNUZ},
                                                                             {"f8E8M0FNU", Float8E8M0},
                                                                             {"f6E2M3FN", Float6E2M3},
                                                                             {"f6E3M2FN", Float6E3M2},
                                                                             {"f4E2M1FN", Float4E2M1}};
    const auto found = kTypes.find(name.starts_with("si") ? name.substr(1) : name);
    return found == kTypes.end() ? Undefined : found->second;
}

/// Lists of one plain kind become Ints, Floats or Strings.
Attribute packList(std::vector<Attribute> items) {
    Ints ints;
    Floats floats;
    Strings strings;
    for (const Attribute& item : items) {
        if (item.kind() == AttributeKind::Int || item.kind() == AttributeKind::Bool) ints.push_back(item.asInt());
        if (item.kind() == AttributeKind::Float) floats.push_back(item.asFloat());
        if (item.kind() == AttributeKind::String) strings.push_back(item.asString());
    }
    if (ints.size() == items.size()) return ints;
    if (floats.size() == items.size()) return floats;
    if (strings.size() == items.size()) return strings;
    return Attribute::list(std::move(items));
}

/// Reads one operand's axis labels, such as [b, 0, 1, f]. `letters` are the labels of the two fields named.
void readConvLabels(Scanner& in, Attributes& fields, const std::string& operand, std::string_view letters,
                    std::string_view first, std::string_view second) {
    const std::size_t start = in.offset();
    std::vector<std::string> labels;
    in.expect("[");
    in.listUntil("]", [&] {
        if (labels.size() == limits::kRank)
            in.failAt(start, fmt::format("the rank passes the limit of {}", limits::kRank));
        labels.emplace_back(in.seesNumber() ? in.number() : in.word("an axis label"));
    });
    const auto axisOf = [&](std::string_view label) -> std::int64_t {
        const auto found = std::find(labels.begin(), labels.end(), label);
        if (found == labels.end()) in.failAt(start, fmt::format("the {} has no axis labelled {}", operand, label));
        return found - labels.begin();
    };
    fields.set(fmt::format("{}_{}_dimension", operand, first), axisOf(letters.substr(0, 1)));
    fields.set(fmt::format("{}_{}_dimension", operand, second), axisOf(letters.substr(1)));
    Ints spatial(labels.size() - 2);
    for (std::size_t i = 0; i < spatial.size(); ++i) spatial[i] = axisOf(std::to_string(i));
    fields.set(operand + "_spatial_dimensions", std::move(spatial));
}

std::size_t countParts(const Type& type) {
    std::size_t count = 1;
    for (const Type& item : type.items) count += countParts(item);
    return count;
}

}  // namespace

Attribute opaqueAttribute(std::string text) {
    return Attribute::dictionary({{"mlir", std::move(text)}});
}

ElementType ValueParser::elementType() {
    const std::string_view name = in_.peek() == '!' ? in_.name('!') : in_.word("a type");
    if (in_.peek() != '<') return scalarNamed(name);
    const std::size_t start = in_.mark();
    in_.skipItem();
    if (name != "complex") return ElementType::Undefined;
    const std::string part = in_.textSince(start);
    if (part.find("f32") != std::string::npos) return ElementType::Complex64;
    return part.find("f64") != std::string::npos ? ElementType::Complex128 : ElementType::Undefined;
}

Type ValueParser::tensorType() {
    const std::size_t start = in_.offset();
    in_.expect("<");
    const bool unranked = in_.accept("*");
    if (unranked) in_.expect("x");
    Dims dims;
    Shape known;
    while (in_.seesNumber() || in_.peek() == '?') {
        dims.push_back(in_.accept("?") ? Dim() : Dim(in_.size()));
        known.push_back(dims.back().isConstant() ? dims.back().value() : 1);
        in_.expect("x");
    }
    try {
        elementCount(known);
    } catch (const Error& error) {
        in_.failAt(start, error.diagnostic().cause, error.diagnostic().remedy);
    }
    const std::string_view spelling = in_.peekWord();
    const ElementType element = elementType();
    if (element == ElementType::Undefined && !spelling.empty() && spelling != "complex" && spelling != "tf32") {
        in_.failAt(static_cast<std::size_t>(spelling.data() - in_.text().data()),
                   fmt::format("{} is not an element type of StableHLO", quote(spelling)));
    }
    if (in_.accept(",")) attribute();  // An encoding, such as the bounds of dynamic sizes.
    in_.expect(">");
    return unranked ? Type::unranked(element) : Type::tensor(element, std::move(dims));
}

Type ValueParser::type() {
    const Scanner::Nested nested(in_, 2 * limits::kNesting);
    if (in_.acceptWord("tensor")) return tensorType();
    if (in_.acceptWord("tuple")) {
        std::vector<Type> members;
        in_.expect("<");
        in_.listUntil(">", [&] { members.push_back(type()); });
        return Type::tuple(std::move(members));
    }
    if (in_.peek() == '!') {
        const std::size_t start = in_.mark();
        const std::string_view name = in_.name('!');
        if (name == "!stablehlo.token" || name == "!mhlo.token") return Type::token();
        if (const auto alias = typeAliases_.find(name); alias != typeAliases_.end()) return alias->second;
        in_.rewind(start);
    }
    elementType();
    return {};
}

std::vector<Type> ValueParser::types() {
    std::vector<Type> found;
    do {
        found.push_back(type());
    } while (in_.accept(","));
    return found;
}

std::vector<Type> ValueParser::resultTypes() {
    if (!in_.accept("(")) return {type()};
    std::vector<Type> found;
    in_.listUntil(")", [&] {
        found.push_back(type());
        if (in_.peek() == '{') in_.skipItem();
    });
    return found;
}

void ValueParser::defineAlias(std::string_view name) {
    // Aliases that hold aliases could double in size, or grow in depth, with every line.
    const std::size_t start = in_.offset();
    if (name.starts_with('#')) {
        const Attribute value = attribute();
        attributeAliases_[name] = value.kind() == AttributeKind::List ? opaqueAttribute(in_.textSince(start)) : value;
        return;
    }
    const Type aliased = type();
    if (countParts(aliased) > limits::kNesting) {
        in_.failAt(start, fmt::format("a type alias passes the limit of {} parts", limits::kNesting));
    }
    typeAliases_[name] = aliased;
}

Attribute ValueParser::number(bool typed) {
    const std::size_t start = in_.offset();
    const std::string_view literal = in_.number();
    const bool real =
        literal.find('x') == std::string_view::npos && literal.find_first_of(".eE") != std::string_view::npos;
    ElementType element = real ? ElementType::Float64 : ElementType::Int64;
    if (typed && in_.accept(":")) element = elementType();
    if (element == ElementType::Undefined || isComplex(element)) return opaqueAttribute(in_.textSince(start));
    const std::size_t end = in_.mark();
    Tensor value(element, {});
    in_.rewind(start);
    readElement(in_, value, 0);
    in_.rewind(end);
    return isFloat(element) ? Attribute(value.get(0)) : Attribute(value.getInt(0));
}

Attribute ValueParser::list(bool bare) {
    const Scanner::Nested nested(in_, 2 * limits::kNesting);
    std::vector<Attribute> items;
    in_.expect("[");
    in_.listUntil("]", [&] { items.push_back(bare ? bareAttribute() : attribute()); });
    return packList(std::move(items));
}

Attribute ValueParser::array() {
    in_.expect("<");
    const std::size_t start = in_.offset();
    const ElementType element = elementType();
    if (element == ElementType::Undefined || isComplex(element)) in_.failAt(start, "an array holds integers or floats");
    in_.accept(":");
    std::vector<Attribute> items;
    Tensor value(element, {});
    in_.listUntil(">", [&] {
        readElement(in_, value, 0);
        items.push_back(isFloat(element) ? Attribute(value.get(0)) : Attribute(value.getInt(0)));
    });
    return packList(std::move(items));
}

std::optional<std::string_view> ValueParser::resource(const std::string& name) {
    if (!resources_) {
        resources_.emplace();
        const std::size_t back = in_.mark();
        in_.rewind(std::min(in_.text().rfind("{-#"), in_.text().size()));
        in_.accept("{-#");
        while (!in_.atEnd()) {
            if (in_.peek() != '"' && in_.peekWord().empty()) {
                in_.rewind(in_.mark() + 1);
                continue;
            }
            const std::string key = in_.peek() == '"' ? in_.string() : std::string(in_.word("a name"));
            if (in_.accept(":") && in_.sees("\"0x")) (*resources_)[key] = in_.rawString();
        }
        in_.rewind(back);
    }
    // The data follows "0x" and four bytes that give its alignment.
    constexpr std::size_t kHeader = 10;
    const auto found = resources_->find(name);
    if (found == resources_->end() || found->second.size() < kHeader) return std::nullopt;
    return found->second.substr(kHeader);
}

Attribute ValueParser::elements() {
    const std::size_t start = in_.offset();
    const std::string_view form = in_.word("a constant");
    const std::size_t body = in_.offset();
    if (in_.peek() != '<') in_.failExpecting("'<'");
    in_.skipItem();
    in_.expect(":");
    const Type declared = type();
    const std::optional<Shape> shape = declared.fixedShape();
    if (!shape || declared.element == ElementType::Undefined) return opaqueAttribute(in_.textSince(start));

    const std::size_t end = in_.mark();
    in_.rewind(body + 1);
    LazyTensor tensor;
    if (form == "dense" && !in_.sees("...") && !in_.sees("__elided__") && !in_.sees("\"__elided__")) {
        tensor = readDense(in_, declared.element, *shape);
        in_.expect(">");
    } else if (form == "dense_resource") {
        const auto digits = resource(in_.peek() == '"' ? in_.string() : std::string(in_.peekWord()));
        if (digits) tensor = decodeHex(in_, start, *digits, declared.element, *shape);
    }
    in_.rewind(end);
    if (tensor) return tensor;
    return LazyTensor::unavailable(declared.element, *shape,
                                   {.cause = form == "sparse" ? "the values of a sparse constant are not read"
                                                              : "a constant's values were left out of the file",
                                    .place = in_.placeAt(start),
                                    .remedy = "print the module with its constants in full, as JAX's as_text() does"});
}

Attribute ValueParser::fields() {
    Attributes found;
    do {
        if (in_.peek() == '>') break;
        const std::string name(in_.word("a field's name"));
        in_.expect("=");
        found.set(name, bareAttribute());
    } while (in_.accept(","));
    return Attribute::dictionary(std::move(found));
}

Attribute ValueParser::convDimensions() {
    if (in_.acceptWord("raw")) return fields();
    Attributes found;
    readConvLabels(in_, found, "input", "bf", "batch", "feature");
    in_.expect("x");
    readConvLabels(in_, found, "kernel", "io", "input_feature", "output_feature");
    in_.expect("->");
    readConvLabels(in_, found, "output", "bf", "batch", "feature");
    return Attribute::dictionary(std::move(found));
}

Attribute ValueParser::textOfRest(std::size_t start) {
    if (in_.peek() == '<' || (in_.peek() == '(' && !in_.atLineStart())) in_.skipItem();
    return opaqueAttribute(in_.textSince(start));
}

Attribute ValueParser::dialectAttribute() {
    const std::size_t start = in_.offset();
    const std::string_view name = in_.name('#');
    if (const auto alias = attributeAliases_.find(name); alias != attributeAliases_.end()) return alias->second;
    const std::string_view dialect = name.substr(0, name.find('.'));
    const std::string_view kind = name.substr(dialect.size());
    if (dialect != "#stablehlo" && dialect != "#mhlo" && dialect != "#chlo") return textOfRest(start);

    const std::size_t body = in_.mark();
    if (kind.empty()) {
        in_.expect("<");
        in_.word("the name of an enum");
        const std::string_view value = in_.peekWord();
        if (!value.empty() && in_.accept(value) && in_.accept(">")) return std::string(value);
    } else if (kind == ".conv" || kind == ".dot" || kind == ".gather" || kind == ".scatter" ||
               kind == ".channel_handle") {
        const Scanner::Nested nested(in_, 2 * limits::kNesting);
        in_.expect("<");
        Attribute record = kind == ".conv" ? convDimensions() : fields();
        in_.expect(">");
        return record;
    }
    in_.rewind(body);
    return textOfRest(start);
}

Attribute ValueParser::bareAttribute() {
    if (in_.seesNumber()) return number(false);
    if (in_.peek() == '[') return list(true);
    const std::string_view word = in_.peekWord();
    if (word.empty() || word == "true" || word == "false" || word == "array" || word == "dense") return attribute();
    in_.accept(word);
    return std::string(word);
}

Attribute ValueParser::attribute() {
    const Scanner::Nested nested(in_, 2 * limits::kNesting);
    const std::size_t start = in_.offset();
    if (in_.seesNumber()) return number(true);
    switch (in_.peek()) {
    case '"':
        return in_.string();
    case '[':
        return list(false);
    case '#':
        return dialectAttribute();
    case '!':
        in_.name('!');
        return textOfRest(start);
    case '@':
        do {
            in_.symbol();
        } while (in_.accept("::"));
        return opaqueAttribute(in_.textSince(start));
    case '(':
    case '{':
    case '<':
        in_.skipItem();
        if (in_.accept("->")) resultTypes();
        return opaqueAttribute(in_.textSince(start));
    default:
        break;
    }
    const std::string_view word = in_.peekWord();
    if (word == "dense" || word == "dense_resource" || word == "opaque" || word == "sparse") return elements();
    in_.word("an attribute's value");
    if (word == "true" || word == "false" || word == "unit") return word != "false";
    return word == "array" ? array() : textOfRest(start);
}

void ValueParser::dictionary(Attributes& into) {
    // Setting a name searches those before it.
    constexpr std::size_t kMostAttributes = 4096;
    const Scanner::Nested nested(in_, 2 * limits::kNesting);
    in_.expect("{");
    in_.listUntil("}", [&] {
        if (into.size() >= kMostAttributes) {
            in_.failAt(in_.offset(), fmt::format("an op passes the limit of {} attributes", kMostAttributes));
        }
        const std::string name = in_.peek() == '"' ? in_.string() : std::string(in_.word("an attribute's name"));
        if (!in_.accept("=")) {
            into.set(name, true);
        } else if ((name == "callee" || name == "decomposition") && in_.peek() == '@') {
            into.set(name, in_.symbol());
        } else {
            into.set(name, attribute());
        }
    });
}

}  // namespace opscope::mlir_text
