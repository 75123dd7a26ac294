#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <opscope/base/function_ref.h>
#include <opscope/tensor/tensor.h>

namespace opscope {

/// How the elements of one NumPy array are stored.
struct NpyHeader {
    ElementType type = ElementType::Undefined;
    Shape shape;
    bool fortranOrder = false;
    bool bigEndian = false;
    bool unicode = false;  ///< Strings are UTF-32, not bytes.
    std::size_t itemBytes = 0;
    std::uint64_t dataOffset = 0;
};

/// Fills its argument with the next bytes of a stream, or throws.
using ReadBytes = FunctionRef<void(std::span<std::byte>)>;

bool looksLikeNpy(std::string_view start);

/// Reads the start of an array that takes `totalBytes` in all. Throws unless that is enough for its shape.
NpyHeader readNpyHeader(ReadBytes read, std::uint64_t totalBytes);

/// Reads the elements, which come straight after the header.
Tensor readNpyElements(ReadBytes read, const NpyHeader& header);

/// The bytes of an .npy file.
std::string encodeNpy(const Tensor& tensor);

}  // namespace opscope
