#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include <opscope/base/number_text.h>
#include <opscope/base/text.h>
#include <opscope/formats/stablehlo/mlir_values.h>

namespace opscope::mlir_text {
namespace {

/// A few characters can stand for a huge tensor, so it is filled only when it is needed.
class Splat final : public TensorSource {
public:
    explicit Splat(Tensor element) : element_(std::move(element)) {}

    Tensor load(ElementType type, const Shape& shape) const override {
        Tensor tensor = Tensor::uninitialised(type, shape);
        const std::span<const std::byte> one = element_.bytes();
        std::byte* out = tensor.mutableBytes().data();
        for (std::size_t i = 0; i < tensor.size(); ++i) out = std::copy(one.begin(), one.end(), out);
        return tensor;
    }

private:
    Tensor element_;
};

LazyTensor splat(const Tensor& element, const Shape& shape) {
    if (elementCount(shape) == 1) return element.reshaped(shape);
    return {element.type(), shape, std::make_shared<const Splat>(element)};
}

bool storeNumber(std::string_view literal, Tensor& tensor, std::size_t position) {
    const ElementType type = tensor.type();
    const bool negative = literal.starts_with('-');
    const std::string_view digits = literal.substr(negative ? 1 : 0);
    const bool hex = digits.starts_with("0x");
    if (isFloat(type) && !hex) {
        double value = 0;
        if (!parseWhole(literal, value)) return false;
        tensor.set(position, value);
        return true;
    }
    std::uint64_t magnitude = 0;
    if (!parseWhole(digits.substr(hex ? 2 : 0), magnitude, hex ? 16 : 10)) return false;
    const int bits = type == ElementType::Bool ? 1 : bitWidth(type);
    if (bits < 64 && magnitude >> bits != 0) return false;
    if (negative && (isFloat(type) || isUnsigned(type) || magnitude > std::uint64_t{1} << (bits - 1))) return false;
    if (isFloat(type)) {
        std::memcpy(tensor.mutableBytes().data() + position * byteWidth(type), &magnitude, byteWidth(type));
    } else {
        tensor.setInt(position, static_cast<std::int64_t>(negative ? 0 - magnitude : magnitude));
    }
    return true;
}

void readAnyElement(Scanner& in, Tensor& tensor, std::size_t position) {
    if (!isComplex(tensor.type())) return readElement(in, tensor, position);
    Tensor parts(tensor.type() == ElementType::Complex64 ? ElementType::Float32 : ElementType::Float64, {2});
    in.expect("(");
    readElement(in, parts, 0);
    in.expect(",");
    readElement(in, parts, 1);
    in.expect(")");
    std::memcpy(tensor.mutableBytes().data() + position * parts.byteSize(), parts.bytes().data(), parts.byteSize());
}

void readRows(Scanner& in, Tensor& tensor, std::size_t axis, std::size_t& position) {
    if (axis == tensor.rank()) return readAnyElement(in, tensor, position++);
    const std::size_t start = in.offset();
    const auto refuse = [&] {
        in.failAt(start, fmt::format("this list should have {}, as axis {} of {} has",
                                     countOf(static_cast<std::uint64_t>(tensor.shape()[axis]), "item"), axis,
                                     describe(tensor)));
    };
    std::int64_t count = 0;
    in.expect("[");
    in.listUntil("]", [&] {
        if (++count > tensor.shape()[axis]) refuse();
        readRows(in, tensor, axis + 1, position);
    });
    if (count != tensor.shape()[axis]) refuse();
}

}  // namespace

void readElement(Scanner& in, Tensor& tensor, std::size_t position) {
    if (tensor.type() == ElementType::Bool && !in.seesNumber()) {
        const bool value = in.acceptWord("true");
        if (!value && !in.acceptWord("false")) in.failExpecting("true or false");
        return tensor.setInt(position, value ? 1 : 0);
    }
    const std::size_t start = in.offset();
    const std::string_view literal = in.number();
    if (!storeNumber(literal, tensor, position)) {
        in.failAt(start,
                  fmt::format("{} is not a value of type {}", quote(literal.substr(0, 40)), toString(tensor.type())));
    }
}

LazyTensor decodeHex(const Scanner& in, std::size_t offset, std::string_view digits, ElementType type,
                     const Shape& shape) {
    if (digits.size() % 2 != 0 || std::any_of(digits.begin(), digits.end(), [](char c) { return hexDigit(c) < 0; })) {
        in.failAt(offset, "this string is not a whole number of hexadecimal bytes");
    }
    const auto byteAt = [&](std::size_t i) { return hexDigit(digits[2 * i]) * 16 + hexDigit(digits[2 * i + 1]); };
    const std::size_t bytes = digits.size() / 2;
    const std::size_t count = elementCount(shape);
    const bool whole = bytes == count * byteWidth(type);
    if (!whole && type == ElementType::Bool && bytes == (count + 7) / 8) {
        // Older MLIR packs eight to a byte.
        Tensor bits(type, shape);
        for (std::size_t i = 0; i < count; ++i) bits.setInt(i, (byteAt(i / 8) >> (i % 8)) & 1);
        return bits;
    }
    if (!whole && bytes != byteWidth(type)) {
        in.failAt(offset, fmt::format("the constant has {}, but {}{} takes {}", countOf(bytes, "byte"), toString(type),
                                      toString(shape), withCommas(count * byteWidth(type))));
    }
    Tensor tensor = Tensor::uninitialised(type, whole ? shape : Shape{});
    if (type == ElementType::Bool || (isInteger(type) && bitWidth(type) < 8)) {
        for (std::size_t i = 0; i < bytes; ++i) tensor.setInt(i, byteAt(i));
    } else {
        const std::span<std::byte> out = tensor.mutableBytes();
        for (std::size_t i = 0; i < bytes; ++i) out[i] = static_cast<std::byte>(byteAt(i));
    }
    return whole ? LazyTensor(tensor) : splat(tensor, shape);
}

LazyTensor readDense(Scanner& in, ElementType type, const Shape& shape) {
    const std::size_t start = in.offset();
    const std::size_t count = elementCount(shape);
    if (in.peek() == '>' && count == 0) return Tensor(type, shape);
    if (in.sees("\"0x")) return decodeHex(in, start, in.rawString().substr(2), type, shape);
    if (in.peek() != '[') {
        Tensor element(type, {});
        readAnyElement(in, element, 0);
        return splat(element, shape);
    }
    in.skipItem();
    if (count > in.mark() - start) {
        in.failAt(start, fmt::format("this list is too short for {}{}", toString(type), toString(shape)));
    }
    in.rewind(start);
    Tensor tensor(type, shape);
    std::size_t position = 0;
    readRows(in, tensor, 0, position);
    return tensor;
}

}  // namespace opscope::mlir_text
