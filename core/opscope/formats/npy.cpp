#include <algorithm>
#include <cstring>
#include <optional>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/number_text.h>
#include <opscope/base/text.h>
#include <opscope/formats/npy.h>

namespace opscope {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kLongestHeader = 1 << 20;
constexpr std::size_t kHeaderAlignment = 64;

struct TypeCode {
    std::string_view code;
    ElementType type;
};

constexpr TypeCode kTypeCodes[] = {
    {"b1", ElementType::Bool},      {"i1", ElementType::Int8},       {"i2", ElementType::Int16},
    {"i4", ElementType::Int32},     {"i8", ElementType::Int64},      {"u1", ElementType::UInt8},
    {"u2", ElementType::UInt16},    {"u4", ElementType::UInt32},     {"u8", ElementType::UInt64},
    {"f2", ElementType::Float16},   {"f4", ElementType::Float32},    {"f8", ElementType::Float64},
    {"c8", ElementType::Complex64}, {"c16", ElementType::Complex128}};

[[noreturn]] void failDamaged() {
    fail("the array's header is damaged", "save it again with numpy.save or numpy.savez");
}

std::string readText(ReadBytes read, std::size_t length) {
    std::string text(length, '\0');
    read(std::as_writable_bytes(std::span(text)));
    return text;
}

std::int64_t parseSize(std::string_view text) {
    if (text.ends_with('L')) text.remove_suffix(1);  // Python 2's long integers.
    std::int64_t size = -1;
    if (!parseWhole(text, size) || size < 0) failDamaged();
    return size;
}

/// The header, a Python dictionary, from the value of `key` on.
std::string_view valueOf(std::string_view dictionary, std::string_view key) {
    const std::size_t colon = dictionary.find(':', dictionary.find(key));
    if (colon == std::string_view::npos) failDamaged();
    return trim(dictionary.substr(colon + 1));
}

/// What lies between the first character of `text` and the next `closer`.
std::string_view enclosed(std::string_view text, char closer) {
    const std::size_t end = text.find(closer, 1);
    if (end == std::string_view::npos) failDamaged();
    return text.substr(1, end - 1);
}

void parseElementType(std::string_view value, NpyHeader& header) {
    if (value.starts_with('[')) fail("the array has named fields", "save each field as an array of its own");
    if (!value.starts_with('\'') && !value.starts_with('"')) failDamaged();
    const std::string_view description = enclosed(value, value.front());
    header.bigEndian = description.starts_with('>');
    const std::string_view code = description.substr(description.find_first_of("<>|=") == 0 ? 1 : 0);
    if (code.starts_with('O')) {
        fail("the array holds pickled Python objects, which are never loaded",
             "save arrays of numbers, one for each name: numpy.savez(file, **arrays)");
    }
    if (code.starts_with('U') || code.starts_with('S')) {
        header.type = ElementType::String;
        header.unicode = code.front() == 'U';
        const std::int64_t length = parseSize(code.substr(1));
        if (length > limits::kElements) failDamaged();
        header.itemBytes = static_cast<std::size_t>(length) * (header.unicode ? 4 : 1);
        if (header.itemBytes == 0) failDamaged();
        return;
    }
    for (const TypeCode& known : kTypeCodes) {
        if (known.code == code) header.type = known.type;
    }
    if (header.type == ElementType::Undefined) {
        fail(fmt::format("the array's element type, {}, cannot be read", quote(description)),
             "convert it before saving, as with .astype(numpy.float32)");
    }
    header.itemBytes = byteWidth(header.type);
}

void swapBytes(std::span<std::byte> bytes, std::size_t width) {
    for (std::size_t at = 0; at < bytes.size(); at += width) std::reverse(&bytes[at], &bytes[at] + width);
}

/// Reads the items into `out`, in row-major order and little-endian.
void readItems(ReadBytes read, const NpyHeader& header, std::span<std::byte> out) {
    if (out.empty()) return;
    if (header.fortranOrder && header.shape.size() > 1) {
        std::vector<std::byte> stored(out.size());
        read(stored);
        Shape strides = stridesOf(Shape(header.shape.rbegin(), header.shape.rend()));
        std::reverse(strides.begin(), strides.end());
        Shape index(header.shape.size());
        std::byte* target = out.data();
        do {
            std::size_t source = 0;
            for (std::size_t axis = 0; axis < index.size(); ++axis) source += index[axis] * strides[axis];
            std::memcpy(target, &stored[source * header.itemBytes], header.itemBytes);
            target += header.itemBytes;
        } while (nextIndex(index, header.shape));
    } else {
        read(out);
    }
    if (!header.bigEndian) return;
    if (header.type != ElementType::String) {
        swapBytes(out, isComplex(header.type) ? header.itemBytes / 2 : header.itemBytes);
    } else if (header.unicode) {
        swapBytes(out, 4);
    }
}

void appendUtf8(std::string& text, char32_t point) {
    if (point > 0x10FFFF) fail("the array holds a string that is not Unicode");
    const int tail = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    constexpr unsigned kLead[] = {0x00, 0xC0, 0xE0, 0xF0};
    text += static_cast<char>(kLead[tail] | point >> (6 * tail));
    for (int i = tail; i-- > 0;) text += static_cast<char>(0x80 | (point >> (6 * i) & 0x3F));
}

std::string fromUtf32(std::string_view item) {
    std::string text;
    for (std::size_t at = 0; at < item.size(); at += 4) {
        char32_t point = 0;
        std::memcpy(&point, &item[at], 4);
        appendUtf8(text, point);
    }
    return text;
}

/// Nothing if `text` is not UTF-8.
std::optional<std::string> toUtf32(std::string_view text) {
    std::string item;
    for (std::size_t at = 0; at < text.size();) {
        const auto lead = static_cast<unsigned char>(text[at++]);
        const int tail = lead < 0x80 ? 0 : lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
        char32_t point = tail == 0 ? lead : lead & (0x3F >> tail);
        for (int i = 0; i < tail && at < text.size(); ++i) point = point << 6 | (text[at++] & 0x3F);
        if (point > 0x10FFFF) return std::nullopt;
        item.append(reinterpret_cast<const char*>(&point), 4);
    }
    if (fromUtf32(item) != text) return std::nullopt;
    return item;
}

Tensor readStrings(ReadBytes read, const NpyHeader& header) {
    std::vector<std::string> strings(elementCount(header.shape));
    std::string items(strings.size() * header.itemBytes, '\0');
    readItems(read, header, std::as_writable_bytes(std::span(items)));
    for (std::size_t i = 0; i < strings.size(); ++i) {
        const std::string_view item = std::string_view(items).substr(i * header.itemBytes, header.itemBytes);
        strings[i] = header.unicode ? fromUtf32(item) : std::string(item);
        strings[i].erase(strings[i].find_last_not_of('\0') + 1);
    }
    return Tensor::fromStrings(header.shape, std::move(strings));
}

std::string encodeHeader(std::string_view description, const Shape& shape) {
    std::string sizes;
    for (const std::int64_t size : shape) sizes += fmt::format("{}{}", sizes.empty() ? "" : ", ", size);
    if (shape.size() == 1) sizes += ',';
    std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", description, sizes);
    const std::size_t unpadded = kMagic.size() + 4 + text.size() + 1;
    text.append(kHeaderAlignment - unpadded % kHeaderAlignment, ' ');
    text += '\n';
    const char versionAndLength[] = {1, 0, static_cast<char>(text.size() & 0xFF), static_cast<char>(text.size() >> 8)};
    return std::string(kMagic).append(versionAndLength, 4).append(text);
}

std::string encodeStrings(const Tensor& tensor) {
    std::vector<std::string> items;
    for (const std::string& text : tensor.strings()) {
        if (std::optional<std::string> item = toUtf32(text)) items.push_back(std::move(*item));
    }
    const bool unicode = items.size() == tensor.size();
    if (!unicode) items.assign(tensor.strings().begin(), tensor.strings().end());
    std::size_t width = unicode ? 4 : 1;
    for (const std::string& item : items) width = std::max(width, item.size());
    std::string bytes =
        encodeHeader(unicode ? fmt::format("<U{}", width / 4) : fmt::format("|S{}", width), tensor.shape());
    for (const std::string& item : items) bytes.append(item).append(width - item.size(), '\0');
    return bytes;
}

}  // namespace

bool looksLikeNpy(std::string_view start) {
    return start.starts_with(kMagic);
}

NpyHeader readNpyHeader(ReadBytes read, std::uint64_t totalBytes) {
    constexpr std::size_t kStart = kMagic.size() + 2;
    if (totalBytes < kStart + 4) fail("the array is cut short", "copy or save the file again");
    const std::string start = readText(read, kStart);
    if (!looksLikeNpy(start)) fail("this is not a NumPy array");
    const int version = static_cast<unsigned char>(start[kMagic.size()]);
    if (version < 1 || version > 3) fail(fmt::format("version {} of the .npy format cannot be read", version));

    const std::size_t lengthBytes = version == 1 ? 2 : 4;
    std::uint32_t length = 0;
    read({reinterpret_cast<std::byte*>(&length), lengthBytes});
    NpyHeader header;
    header.dataOffset = kStart + lengthBytes + length;
    if (length > kLongestHeader) failDamaged();
    if (header.dataOffset > totalBytes) fail("the array is cut short", "copy or save the file again");

    const std::string dictionary = readText(read, length);
    parseElementType(valueOf(dictionary, "descr"), header);
    header.fortranOrder = valueOf(dictionary, "fortran_order").starts_with("True");
    for (const std::string_view size : split(enclosed(valueOf(dictionary, "shape"), ')'), ',')) {
        if (!trim(size).empty()) header.shape.push_back(parseSize(trim(size)));
    }
    const std::uint64_t available = totalBytes - header.dataOffset;
    if (elementCount(header.shape) > available / header.itemBytes) {
        fail(fmt::format("the array is cut short: {} cannot hold {}{}", countOf(available, "byte"),
                         toString(header.type), toString(header.shape)),
             "copy or save the file again");
    }
    return header;
}

Tensor readNpyElements(ReadBytes read, const NpyHeader& header) {
    if (header.type == ElementType::String) return readStrings(read, header);
    Tensor tensor = Tensor::uninitialised(header.type, header.shape);
    readItems(read, header, tensor.mutableBytes());
    if (header.type == ElementType::Bool) {
        for (std::uint8_t& element : tensor.mutableAs<std::uint8_t>()) element = element != 0;
    }
    return tensor;
}

std::string encodeNpy(const Tensor& tensor) {
    const ElementType type = tensor.type();
    if (type == ElementType::String) return encodeStrings(tensor);
    for (const TypeCode& known : kTypeCodes) {
        if (known.type != type) continue;
        return encodeHeader(fmt::format("{}{}", byteWidth(type) == 1 ? '|' : '<', known.code), tensor.shape())
            .append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.byteSize());
    }
    if (isFloat(type)) return encodeNpy(tensor.converted(ElementType::Float32));
    return encodeNpy(tensor.converted(isUnsigned(type) ? ElementType::UInt8 : ElementType::Int8));
}

}  // namespace opscope
