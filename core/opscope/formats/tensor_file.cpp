#include <algorithm>
#include <mutex>

#include <fmt/core.h>
#include <zip.h>

#include <opscope/base/file.h>
#include <opscope/base/text.h>
#include <opscope/formats/file_kind.h>
#include <opscope/formats/npy.h>
#include <opscope/formats/onnx/onnx_datum.h>
#include <opscope/formats/polygraphy.h>
#include <opscope/formats/safetensors.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/formats/tensor_folder.h>

namespace opscope {
namespace {

constexpr std::string_view kSuffix = ".npy";

/// No deflate stream expands by more than this, so a larger stated size is false.
constexpr std::uint64_t kMostExpansion = 1040;

using Zip = std::unique_ptr<zip_t, decltype(&zip_discard)>;

/// Null on failure, with the reason in `why`.
Zip openZip(const std::string& path, int flags, std::string& why) {
    int code = 0;
    Zip zip(zip_open(path.c_str(), flags, &code), &zip_discard);
    if (!zip) {
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        why = zip_error_strerror(&error);
        zip_error_fini(&error);
    }
    return zip;
}

[[noreturn]] void failDamaged(std::string_view detail) {
    fail(fmt::format("the archive is cut short or damaged ({})", detail), "copy or save it again");
}

std::string withoutSuffix(std::string_view name, std::string_view suffix = kSuffix) {
    return std::string(name.ends_with(suffix) ? name.substr(0, name.size() - suffix.size()) : name);
}

/// Reads a file from an offset on.
struct FileStream {
    const InputFile& file;
    mutable std::uint64_t offset = 0;

    void operator()(std::span<std::byte> out) const {
        file.read(offset, out);
        offset += out.size();
    }
};

class NpySource final : public TensorSource {
public:
    NpySource(std::shared_ptr<const InputFile> file, NpyHeader header)
        : file_(std::move(file)), header_(std::move(header)) {}

    Tensor load(ElementType /*type*/, const Shape& /*shape*/) const override {
        file_->requireUnchanged();
        Tensor tensor = readNpyElements(FileStream{*file_, header_.dataOffset}, header_);
        file_->requireUnchanged();
        return tensor;
    }

private:
    std::shared_ptr<const InputFile> file_;
    NpyHeader header_;
};

struct Archive {
    std::shared_ptr<const InputFile> file;
    Zip zip{nullptr, &zip_discard};
    std::mutex mutex;  // libzip reads every entry through one stream.
};

class EntryStream {
public:
    EntryStream(zip_t* zip, std::uint64_t index) : entry_(zip_fopen_index(zip, index, 0), &zip_fclose) {
        if (!entry_) failDamaged(zip_strerror(zip));
    }

    void operator()(std::span<std::byte> out) const {
        while (!out.empty()) {
            const std::size_t count = readSome(out.first(std::min<std::size_t>(out.size(), 1 << 30)));
            if (count == 0) failDamaged("an array ends early");
            out = out.subspan(count);
        }
    }

    /// libzip compares the checksum only on reaching the end. A little compressed data could put that hours away.
    void verify() const {
        constexpr std::size_t kMostTrailingBytes = 1 << 20;
        std::byte rest[4096];
        for (std::size_t total = 0, count = 1; count > 0; total += count) {
            if (total > kMostTrailingBytes) {
                failDamaged(
                    fmt::format("what follows an array is past the limit of {}", formatBytes(kMostTrailingBytes)));
            }
            count = readSome(rest);
        }
    }

private:
    std::size_t readSome(std::span<std::byte> out) const {
        const zip_int64_t count = zip_fread(entry_.get(), out.data(), out.size());
        if (count < 0) failDamaged(zip_file_strerror(entry_.get()));
        return static_cast<std::size_t>(count);
    }

    std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry_;
};

class EntrySource final : public TensorSource {
public:
    EntrySource(std::shared_ptr<Archive> archive, const zip_stat_t& entry, std::string place)
        : archive_(std::move(archive)), index_(entry.index), size_(entry.size), place_(std::move(place)) {}

    Tensor load(ElementType /*type*/, const Shape& /*shape*/) const override {
        const std::scoped_lock lock(archive_->mutex);
        try {
            archive_->file->requireUnchanged();
            const EntryStream stream(archive_->zip.get(), index_);
            Tensor tensor = readNpyElements(stream, readNpyHeader(stream, size_));
            stream.verify();
            return tensor;
        } catch (...) {
            rethrowAt(place_);
        }
    }

private:
    std::shared_ptr<Archive> archive_;
    std::uint64_t index_;
    std::uint64_t size_;
    std::string place_;
};

std::vector<NamedTensor> readNpz(const std::shared_ptr<const InputFile>& file) {
    const auto archive = std::make_shared<Archive>();
    archive->file = file;
    std::string why;
    archive->zip = openZip(file->path(), ZIP_RDONLY, why);
    if (!archive->zip) failDamaged(why);
    zip_t* zip = archive->zip.get();

    std::vector<NamedTensor> tensors;
    const zip_int64_t entries = zip_get_num_entries(zip, 0);
    for (zip_int64_t index = 0; index < entries; ++index) {
        zip_stat_t entry;
        if (zip_stat_index(zip, index, 0, &entry) != 0) failDamaged(zip_strerror(zip));
        if (!std::string_view(entry.name).ends_with(kSuffix)) continue;
        const std::string name = withoutSuffix(entry.name);
        const std::string place = fmt::format("array {} of {}", quote(name), printable(file->path()));
        try {
            const std::uint64_t expansion = entry.comp_method == ZIP_CM_STORE ? 1 : kMostExpansion;
            if (entry.comp_size > file->size() || entry.size / expansion > entry.comp_size) {
                failDamaged("an array is larger than the archive could hold");
            }
            const NpyHeader header = readNpyHeader(EntryStream(zip, entry.index), entry.size);
            tensors.push_back(
                {name, LazyTensor(header.type, header.shape, std::make_shared<EntrySource>(archive, entry, place))});
        } catch (...) {
            rethrowAt(place);
        }
    }
    if (tensors.empty() && entries > 0) {
        fail("the archive holds no NumPy arrays", "save the tensors with numpy.savez; torch.save writes a pickle");
    }
    return tensors;
}

std::vector<NamedTensor> readByContent(const std::string& path, std::vector<Diagnostic>& warnings) {
    if (isFolder(path)) return readTensorFolder(path, warnings);
    const auto file = std::make_shared<const InputFile>(path);
    const std::string start = readFileStart(*file);
    const std::string_view fileName = std::string_view(path).substr(path.rfind('/') + 1);
    if (looksLikeSafetensors(start)) return readSafetensors(file);
    if (looksLikeZip(start)) return readNpz(file);
    if (looksLikeJson(start)) return readPolygraphyJson(*file, warnings);
    if (looksLikeNpy(start)) {
        const NpyHeader header = readNpyHeader(FileStream{*file}, file->size());
        return {{withoutSuffix(fileName), {header.type, header.shape, std::make_shared<NpySource>(file, header)}}};
    }
    const std::string_view kind = describeForeignFile(start);
    if (!kind.empty() || !looksLikeOnnxTensor(start)) {
        fail(fmt::format("the file is {}{}not an .npz, .npy, safetensors, ONNX tensor or Polygraphy JSON file", kind,
                         kind.empty() ? "" : ", "),
             "save the tensors with numpy.savez or numpy.save");
    }
    NamedTensor tensor = readOnnxTensor(path);
    if (tensor.name.empty()) tensor.name = withoutSuffix(fileName, ".pb");
    return {tensor};
}

}  // namespace

std::vector<NamedTensor> readTensorFile(const std::string& path, std::vector<Diagnostic>* warnings) {
    std::vector<Diagnostic> unheard;
    try {
        return readByContent(path, warnings != nullptr ? *warnings : unheard);
    } catch (...) {
        rethrowAt(printable(path));
    }
}

void writeNpy(const std::string& path, const Tensor& tensor) {
    writeFile(path, encodeNpy(tensor));
}

}  // namespace opscope
