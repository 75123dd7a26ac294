#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <opscope/base/file.h>
#include <opscope/tensor/lazy_tensor.h>

/// A tensor's elements as bytes in an .opscope file. Private to trace/.
namespace opscope::tracefile {

/// Numbers are stored as they lie in memory. Each string is its length, in eight bytes, and then its text,
/// which is assembled in `scratch`.
std::span<const std::byte> storedBytes(const Tensor& tensor, std::string& scratch);

Tensor tensorFromBytes(ElementType type, const Shape& shape, std::string_view bytes);

struct StoredRange {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint64_t checksum = 0;
    std::optional<std::uint64_t> contentHash;
};

/// A tensor that is read, and held to its checksum, each time it is loaded.
LazyTensor tensorInFile(ElementType type, const Shape& shape, std::shared_ptr<const InputFile> file,
                        const StoredRange& range);

}  // namespace opscope::tracefile
