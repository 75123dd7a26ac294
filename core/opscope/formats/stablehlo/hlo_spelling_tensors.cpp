#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include <fmt/core.h>

#include <opscope/formats/stablehlo/hlo_spelling.h>

namespace opscope::hlo_spelling {
namespace {

/// Longer tensors are written as hex, as MLIR's own printer does.
constexpr std::size_t kMostLiterals = 100;

std::string spellElementType(ElementType type) {
    using enum ElementType;
    static constexpr std::pair<ElementType, const char*> kNames[] = {{Bool, "i1"},
                                                                     {Float16, "f16"},
                                                                     {BFloat16, "bf16"},
                                                                     {Float32, "f32"},
                                                                     {Float64, "f64"},
                                                                     {Complex64, "complex<f32>"},
                                                                     {Complex128, "complex<f64>"},
                                                                     {Float8E4M3FN, "f8E4M3FN"},
                                                                     {Float8E4M3FNUZ, "f8E4M3FNUZ"},
                                                                     {Float8E5M2, "f8E5M2"},
                                                                     {Float8E5M2FNUZ, "f8E5M2FNUZ"},
                                                                     {Float8E8M0, "f8E8M0FNU"},
                                                                     {Float8E4M3, "f8E4M3"},
                                                                     {Float8E3M4, "f8E3M4"},
                                                                     {Float8E4M3B11FNUZ, "f8E4M3B11FNUZ"},
                                                                     {Float6E2M3, "f6E2M3FN"},
                                                                     {Float6E3M2, "f6E3M2FN"},
                                                                     {Float4E2M1, "f4E2M1FN"}};
    for (const auto& [known, name] : kNames) {
        if (known == type) return name;
    }
    if (!isInteger(type)) fail(fmt::format("StableHLO has no element type like {}", toString(type)));
    return fmt::format("{}i{}", isUnsigned(type) ? "u" : "", bitWidth(type));
}

void appendHex(std::string& text, std::byte byte) {
    constexpr std::string_view kDigits = "0123456789ABCDEF";
    text += kDigits[std::to_integer<std::size_t>(byte >> 4)];
    text += kDigits[std::to_integer<std::size_t>(byte) & 15];
}

/// A decimal where that gives the same bits back, and the bits themselves otherwise, as for NaN and infinity.
std::string spellFloat(ElementType type, std::span<const std::byte> bits) {
    Tensor scalar(type, {});
    std::memcpy(scalar.mutableBytes().data(), bits.data(), bits.size());
    if (std::isfinite(scalar.get(0))) {
        std::string text = formatElement(scalar, 0);
        if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
        double parsed = 0;
        std::from_chars(text.data(), text.data() + text.size(), parsed);
        scalar.set(0, parsed);
        if (std::memcmp(scalar.bytes().data(), bits.data(), bits.size()) == 0) return text;
    }
    std::string text = "0x";
    for (std::size_t i = bits.size(); i > 0; --i) appendHex(text, bits[i - 1]);
    return text;
}

std::string spellElement(const Tensor& tensor, std::size_t position) {
    const ElementType type = tensor.type();
    const std::size_t width = byteWidth(type);
    const std::span<const std::byte> bits = tensor.bytes().subspan(position * width, width);
    if (isFloat(type)) return spellFloat(type, bits);
    if (isComplex(type)) {
        const ElementType part = type == ElementType::Complex64 ? ElementType::Float32 : ElementType::Float64;
        return fmt::format("({},{})", spellFloat(part, bits.first(width / 2)), spellFloat(part, bits.last(width / 2)));
    }
    const std::int64_t number = tensor.getInt(position);
    if (type == ElementType::Bool) return number != 0 ? "true" : "false";
    return isUnsigned(type) ? std::to_string(static_cast<std::uint64_t>(number)) : std::to_string(number);
}

std::string spellNested(const Tensor& tensor) {
    // A bracket for each axis whose rows begin at `position`.
    const auto brackets = [&](std::size_t position) {
        std::size_t count = 0;
        std::size_t row = 1;
        for (; count < tensor.rank(); ++count) {
            row *= static_cast<std::size_t>(tensor.shape()[tensor.rank() - 1 - count]);
            if (position % row != 0) break;
        }
        return count;
    };
    std::string text;
    for (std::size_t i = 0; i < tensor.size(); ++i) {
        appendItem(text, std::string(brackets(i), '[') + spellElement(tensor, i));
        text.append(brackets(i + 1), ']');
    }
    return text;
}

std::string spellElements(const Tensor& tensor) {
    if (tensor.size() == 0) return {};
    const ElementType type = tensor.type();
    const std::span<const std::byte> bytes = tensor.bytes();
    const std::span<const std::byte> shifted = bytes.subspan(byteWidth(type));
    if (std::equal(shifted.begin(), shifted.end(), bytes.begin())) return spellElement(tensor, 0);

    // Versions of MLIR disagree on how hex packs elements that are narrower than a byte.
    if (tensor.size() <= kMostLiterals || type == ElementType::Bool || bitWidth(type) < 8) return spellNested(tensor);
    std::string text = "\"0x";
    text.reserve(2 * bytes.size() + 4);
    for (const std::byte byte : bytes) appendHex(text, byte);
    text += '"';
    return text;
}

}  // namespace

void appendItem(std::string& list, std::string_view item) {
    if (!list.empty()) list += ", ";
    list += item;
}

std::string spellString(std::string_view text) {
    std::string result = "\"";
    for (const char letter : text) {
        if (letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\') {
            result += letter;
        } else {
            result += '\\';
            appendHex(result, static_cast<std::byte>(letter));
        }
    }
    return result + '"';
}

std::string spellName(std::string_view name) {
    const auto starts = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
    const auto continues = [&](char c) { return starts(c) || (c >= '0' && c <= '9') || c == '$' || c == '.'; };
    const bool bare = !name.empty() && starts(name.front()) && std::all_of(name.begin(), name.end(), continues);
    return bare ? std::string(name) : spellString(name);
}

std::string spellType(const Type& type) {
    if (type.kind == TypeKind::Token) return "!stablehlo.token";
    if (type.kind == TypeKind::Tuple) {
        std::string members;
        for (const Type& member : type.items) appendItem(members, spellType(member));
        return "tuple<" + members + ">";
    }
    if (type.kind == TypeKind::Unknown || (type.isTensor() && type.element == ElementType::Undefined))
        fail("a value has a type that Opscope does not know, and so cannot write", "export an .opscope file");
    if (!type.isTensor()) fail(fmt::format("StableHLO has no type like {}", toString(type)));
    std::string sizes = type.dims ? "" : "*x";
    for (const Dim& dim : type.dims.value_or(Dims())) sizes += dim.isConstant() ? toString(dim) + "x" : "?x";
    return fmt::format("tensor<{}{}>", sizes, spellElementType(type.element));
}

std::string spellTensor(const LazyTensor& tensor) {
    const std::string type = spellType(Type::fixed(tensor.type(), tensor.shape()));
    if (tensor.whyUnavailable()) return "dense_resource<__elided__> : " + type;
    return "dense<" + spellElements(tensor.load()) + "> : " + type;
}

}  // namespace opscope::hlo_spelling
