#include <bit>

#include <opscope/formats/onnx/packing.h>

namespace opscope::onnx {

static_assert(std::endian::native == std::endian::little);

std::uint64_t packedSize(ElementType type, const Shape& shape) {
    return (elementCount(shape) * static_cast<std::uint64_t>(bitWidth(type)) + 7) / 8;
}

Tensor unpackTensor(ElementType type, const Shape& shape, FunctionRef<void(std::span<std::byte>)> fill) {
    Tensor tensor = Tensor::uninitialised(type, shape);
    if (tensor.size() == 0) return tensor;
    fill(tensor.mutableBytes().first(packedSize(type, shape)));
    const std::span<std::uint8_t> bytes = tensor.mutableAs<std::uint8_t>();
    if (type == ElementType::Bool) {
        for (std::uint8_t& element : bytes) element = element != 0;
    }
    const int width = bitWidth(type);
    if (width >= 8) return tensor;

    // From the end, so that no packed byte is overwritten before its last element is out.
    const int sign = isInteger(type) && !isUnsigned(type) ? 1 << (width - 1) : 0;
    for (std::size_t i = bytes.size(); i-- > 0;) {
        const int bits = bytes[i * width / 8] >> (i * width % 8) & ((1 << width) - 1);
        bytes[i] = static_cast<std::uint8_t>((bits ^ sign) - sign);
    }
    return tensor;
}

std::string packTensor(const Tensor& tensor) {
    const int width = bitWidth(tensor.type());
    if (width >= 8) return {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.byteSize()};
    std::string packed(packedSize(tensor.type(), tensor.shape()), '\0');
    const std::span<const std::uint8_t> bytes = tensor.as<std::uint8_t>();
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        char& target = packed[i * width / 8];
        target = static_cast<char>(target | (bytes[i] & ((1 << width) - 1)) << (i * width % 8));
    }
    return packed;
}

}  // namespace opscope::onnx
