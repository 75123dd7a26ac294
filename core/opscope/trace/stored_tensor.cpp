#include <algorithm>
#include <bit>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/hash.h>
#include <opscope/base/text.h>
#include <opscope/trace/records.h>
#include <opscope/trace/stored_tensor.h>

namespace opscope::tracefile {
namespace {

static_assert(std::endian::native == std::endian::little, "a trace's tensors are little-endian");

constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);

/// Checked before allocating, so that a small file cannot ask for much memory.
void requireSize(ElementType type, const Shape& shape, std::uint64_t bytes) {
    const std::size_t count = elementCount(shape);
    const bool fits = type == ElementType::String ? bytes >= count * kLengthBytes : bytes == count * byteWidth(type);
    if (!fits) damaged(fmt::format("a tensor of {}{} has {} bytes", toString(type), toString(shape), bytes));
}

Tensor stringsFromBytes(const Shape& shape, std::string_view bytes) {
    std::vector<std::string> strings(elementCount(shape));
    for (std::string& text : strings) {
        if (bytes.size() < kLengthBytes || numberAt<std::uint64_t>(bytes, 0) > bytes.size() - kLengthBytes) {
            damaged("a string runs past the end of its tensor");
        }
        text = bytes.substr(kLengthBytes, numberAt<std::uint64_t>(bytes, 0));
        bytes.remove_prefix(kLengthBytes + text.size());
    }
    return Tensor::fromStrings(shape, std::move(strings));
}

class StoredTensor final : public TensorSource {
public:
    StoredTensor(std::shared_ptr<const InputFile> file, const StoredRange& range)
        : file_(std::move(file)), range_(range) {}

    Tensor load(ElementType type, const Shape& shape) const override {
        if (type == ElementType::String) {
            std::string bytes(range_.size, '\0');
            read(std::as_writable_bytes(std::span(bytes)));
            return stringsFromBytes(shape, bytes);
        }
        Tensor tensor = Tensor::uninitialised(type, shape);
        read(tensor.mutableBytes());
        return tensor;
    }

    std::optional<std::uint64_t> knownHash() const override { return range_.contentHash; }

private:
    // A trace grows while it is open, so a change to the file matters only once the data turns out to be gone.
    void read(std::span<std::byte> out) const {
        try {
            file_->read(range_.offset, out);
            if (hashBytes(out) != range_.checksum) {
                damaged(fmt::format("the tensor at byte {} does not match its checksum", range_.offset));
            }
        } catch (const Error&) {
            file_->requireUnchanged();
            rethrowAt(printable(file_->path()));
        }
    }

    std::shared_ptr<const InputFile> file_;
    StoredRange range_;
};

}  // namespace

std::span<const std::byte> storedBytes(const Tensor& tensor, std::string& scratch) {
    if (tensor.type() != ElementType::String) return tensor.bytes();
    for (const std::string& text : tensor.strings()) {
        appendNumber<std::uint64_t>(scratch, text.size());
        scratch += text;
    }
    return std::as_bytes(std::span(scratch));
}

Tensor tensorFromBytes(ElementType type, const Shape& shape, std::string_view bytes) {
    requireSize(type, shape, bytes.size());
    if (type == ElementType::String) return stringsFromBytes(shape, bytes);
    Tensor tensor = Tensor::uninitialised(type, shape);
    const std::span<const std::byte> source = std::as_bytes(std::span(bytes));
    std::copy(source.begin(), source.end(), tensor.mutableBytes().begin());
    return tensor;
}

LazyTensor tensorInFile(ElementType type, const Shape& shape, std::shared_ptr<const InputFile> file,
                        const StoredRange& range) {
    requireSize(type, shape, range.size);
    if (range.offset > file->size() || range.size > file->size() - range.offset) {
        damaged("a tensor lies past the end of the file");
    }
    return {type, shape, std::make_shared<StoredTensor>(std::move(file), range)};
}

}  // namespace opscope::tracefile
