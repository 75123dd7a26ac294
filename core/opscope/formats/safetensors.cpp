// The file is the length of a header in 8 bytes, the header, which is a JSON object by tensor name, and the data.

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <opscope/base/text.h>
#include <opscope/formats/onnx/packing.h>
#include <opscope/formats/safetensors.h>

namespace opscope {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t kLengthBytes = 8;
constexpr std::uint64_t kLongestHeader = 100'000'000;  // The format's own limit.

constexpr std::pair<std::string_view, ElementType> kTypes[] = {
    {"BOOL", ElementType::Bool},
    {"U8", ElementType::UInt8},
    {"I8", ElementType::Int8},
    {"U16", ElementType::UInt16},
    {"I16", ElementType::Int16},
    {"U32", ElementType::UInt32},
    {"I32", ElementType::Int32},
    {"U64", ElementType::UInt64},
    {"I64", ElementType::Int64},
    {"F16", ElementType::Float16},
    {"BF16", ElementType::BFloat16},
    {"F32", ElementType::Float32},
    {"F64", ElementType::Float64},
    {"C64", ElementType::Complex64},
    {"F8_E4M3", ElementType::Float8E4M3FN},
    {"F8_E4M3FNUZ", ElementType::Float8E4M3FNUZ},
    {"F8_E5M2", ElementType::Float8E5M2},
    {"F8_E5M2FNUZ", ElementType::Float8E5M2FNUZ},
    {"F8_E8M0", ElementType::Float8E8M0},
    {"F6_E2M3", ElementType::Float6E2M3},
    {"F6_E3M2", ElementType::Float6E3M2},
    {"F4", ElementType::Float4E2M1},
};

[[noreturn]] void failDamaged(std::string_view detail) {
    fail(fmt::format("the safetensors file is cut short or damaged: {}", detail), "download, copy or save it again");
}

class StoredSource final : public TensorSource {
public:
    StoredSource(std::shared_ptr<const InputFile> file, std::uint64_t offset)
        : file_(std::move(file)), offset_(offset) {}

    Tensor load(ElementType type, const Shape& shape) const override {
        Tensor tensor = onnx::unpackTensor(type, shape, [&](std::span<std::byte> out) { file_->read(offset_, out); });
        file_->requireUnchanged();
        return tensor;
    }

private:
    std::shared_ptr<const InputFile> file_;
    std::uint64_t offset_;
};

ElementType typeOfEntry(const Json& entry) {
    const auto name = entry.find("dtype");
    if (name == entry.end() || !name->is_string()) failDamaged("a tensor has no dtype");
    for (const auto& [known, type] : kTypes) {
        if (known == name->get_ref<const std::string&>()) return type;
    }
    fail(fmt::format("the dtype {} is unknown", quote(name->get_ref<const std::string&>())),
         "convert the tensor before saving it");
}

std::vector<std::int64_t> sizesOf(const Json& entry, const char* key) {
    const auto list = entry.find(key);
    if (list == entry.end() || !list->is_array()) failDamaged(fmt::format("a tensor has no {}", key));
    std::vector<std::int64_t> sizes;
    for (const Json& size : *list) {
        if (!size.is_number_unsigned() || size.get<std::int64_t>() < 0) {
            failDamaged(fmt::format("a tensor's {} is not a list of sizes", key));
        }
        sizes.push_back(size.get<std::int64_t>());
    }
    return sizes;
}

struct Entry {
    std::uint64_t begin = 0;
    NamedTensor named;
};

Entry readEntry(const std::string& name, const Json& entry, const std::shared_ptr<const InputFile>& file,
                std::uint64_t dataOffset) {
    const ElementType type = typeOfEntry(entry);
    const Shape shape = sizesOf(entry, "shape");
    const std::vector<std::int64_t> range = sizesOf(entry, "data_offsets");
    const std::uint64_t bytes = onnx::packedSize(type, shape);
    if (range.size() != 2 || std::cmp_not_equal(range[1] - range[0], bytes)) {
        failDamaged(fmt::format("the offsets of a tensor of {}{} are not {} apart", toString(type),
                                toString(std::span(shape)), countOf(bytes, "byte")));
    }
    if (std::cmp_greater(range[1], file->size() - dataOffset)) failDamaged("a tensor's data lies past its end");
    const std::uint64_t begin = dataOffset + range[0];
    if (bitWidth(type) == 6) {
        const Diagnostic why{.cause = "safetensors does not define how 6-bit elements are packed, so they are not read",
                             .place = fmt::format("tensor {} of {}", quote(name), printable(file->path())),
                             .remedy = "save the tensor in a wider type"};
        return {begin, {name, LazyTensor::unavailable(type, shape, why)}};
    }
    return {begin, {name, LazyTensor(type, shape, std::make_shared<StoredSource>(file, begin))}};
}

}  // namespace

bool looksLikeSafetensors(std::string_view start) {
    return start.size() > kLengthBytes && start.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

std::vector<NamedTensor> readSafetensors(const std::shared_ptr<const InputFile>& file) {
    std::uint64_t length = 0;
    file->read(0, std::as_writable_bytes(std::span(&length, 1)));
    if (length > std::min(kLongestHeader, file->size() - kLengthBytes)) failDamaged("its header does not fit in it");
    const Json header = Json::parse(file->readText(kLengthBytes, length), nullptr, false);
    if (!header.is_object()) failDamaged("its header is not JSON");

    std::vector<Entry> entries;
    for (const auto& [name, entry] : header.get_ref<const Json::object_t&>()) {
        if (name == "__metadata__") continue;
        try {
            entries.push_back(readEntry(name, entry, file, kLengthBytes + length));
        } catch (...) {
            rethrowAt(fmt::format("tensor {} of {}", quote(name), printable(file->path())));
        }
    }
    std::stable_sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) { return a.begin < b.begin; });
    std::vector<NamedTensor> tensors;
    for (Entry& entry : entries) tensors.push_back(std::move(entry.named));
    return tensors;
}

}  // namespace opscope
