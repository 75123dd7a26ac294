#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <exception>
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
#include <opscope/formats/unique_names.h>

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

/// An entry that is encoded only while libzip reads it.
struct PendingEntry {
    const LazyTensor* tensor = nullptr;
    std::string bytes;
    std::size_t position = 0;
    std::exception_ptr failure;
};

zip_int64_t serveEntry(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    PendingEntry& entry = *static_cast<PendingEntry*>(state);
    switch (command) {
    case ZIP_SOURCE_OPEN:
        try {
            entry.bytes = encodeNpy(entry.tensor->load());
        } catch (...) {
            entry.failure = std::current_exception();
        }
        entry.position = 0;
        return entry.failure ? -1 : 0;
    case ZIP_SOURCE_READ: {
        const std::size_t count = entry.bytes.copy(static_cast<char*>(data), length, entry.position);
        entry.position += count;
        return static_cast<zip_int64_t>(count);
    }
    case ZIP_SOURCE_CLOSE:
        std::string().swap(entry.bytes);
        return 0;
    case ZIP_SOURCE_STAT:
        zip_stat_init(static_cast<zip_stat_t*>(data));
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_ERROR: {
        const int codes[] = {ZIP_ER_INTERNAL, 0};
        std::memcpy(data, codes, sizeof codes);
        return sizeof codes;
    }
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
    default:
        return 0;
    }
}

/// A name that is given once is kept, even where an earlier tensor's suffix would have produced it.
std::vector<std::string> entryNames(std::span<const NamedTensor> tensors) {
    TakenNames unique;
    std::vector<std::string> names;
    for (const NamedTensor& tensor : tensors) {
        const std::string name = printable(tensor.name);
        names.push_back(unique.claim(name) ? name : "");
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (!names[i].empty()) continue;
        const std::string stem = tensors[i].name.empty() ? "unnamed" : printable(tensors[i].name);
        names[i] = unique.claim(stem) ? stem : unique.claimLike(stem);
    }
    return names;
}

/// An archive that is written in place. Given a path, libzip would write a temporary file of its own beside it.
struct ArchiveOutput {
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file;
    int error = 0;
};

zip_int64_t serveArchive(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    ArchiveOutput& out = *static_cast<ArchiveOutput*>(state);
    const auto checked = [&](bool done, zip_int64_t result) -> zip_int64_t {
        if (!done) out.error = errno;
        return done ? result : -1;
    };
    switch (command) {
    case ZIP_SOURCE_WRITE:
        return checked(std::fwrite(data, 1, length, out.file.get()) == length, static_cast<zip_int64_t>(length));
    case ZIP_SOURCE_SEEK_WRITE: {
        const auto& seek = *static_cast<const zip_source_args_seek_t*>(data);
        return checked(::fseeko(out.file.get(), seek.offset, seek.whence) == 0, 0);
    }
    case ZIP_SOURCE_TELL_WRITE:
        return ::ftello(out.file.get());
    case ZIP_SOURCE_COMMIT_WRITE:
        return checked(std::fflush(out.file.get()) == 0, 0);
    case ZIP_SOURCE_ERROR: {
        const int codes[] = {ZIP_ER_WRITE, out.error};
        std::memcpy(data, codes, sizeof codes);
        return sizeof codes;
    }
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
    default:
        return 0;  // To a reader it is empty.
    }
}

void writeArchive(const std::string& path, std::span<const NamedTensor> tensors) {
    std::vector<PendingEntry> entries(tensors.size());
    ArchiveOutput out{{std::fopen(path.c_str(), "r+be"), &std::fclose}};
    if (!out.file) fail(fmt::format("cannot write the archive ({})", std::strerror(errno)));
    zip_source_t* archive = zip_source_function_create(serveArchive, &out, nullptr);
    Zip zip(zip_open_from_source(archive, ZIP_CREATE | ZIP_TRUNCATE, nullptr), &zip_discard);
    if (!zip) zip_source_free(archive);
    const auto require = [&](bool done) {
        if (done) return;
        for (const PendingEntry& entry : entries) {
            if (entry.failure) std::rethrow_exception(entry.failure);
        }
        fail(fmt::format("cannot write the archive ({})", zip ? zip_strerror(zip.get()) : "out of memory"),
             out.error != 0 ? "free some disk space, or write to another disk" : "");
    };
    require(zip != nullptr);

    // Noon on 1 January 1980, as MS-DOS writes it: a time that exists in every time zone.
    constexpr zip_uint16_t kTime = 12 << 11;
    constexpr zip_uint16_t kDate = 1 << 5 | 1;
    const std::vector<std::string> names = entryNames(tensors);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        entries[i].tensor = &tensors[i].tensor;
        zip_source_t* source = zip_source_function(zip.get(), serveEntry, &entries[i]);
        require(source != nullptr);
        const std::string name = names[i] + std::string(kSuffix);
        const bool added = zip_file_add(zip.get(), name.c_str(), source, ZIP_FL_ENC_UTF_8) >= 0;
        if (!added) zip_source_free(source);
        require(added && zip_set_file_compression(zip.get(), i, ZIP_CM_STORE, 0) == 0 &&
                zip_file_set_dostime(zip.get(), i, kTime, kDate, 0) == 0);
    }
    require(zip_close(zip.get()) == 0);
    static_cast<void>(zip.release());  // Closing freed it.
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

void writeNpz(const std::string& path, std::span<const NamedTensor> tensors) {
    OutputFile file(path);
    try {
        if (tensors.empty()) {
            // libzip writes no file for an empty archive, which is just the record that ends the directory.
            file.write(std::string("PK\x05\x06").append(18, '\0'));
        } else {
            writeArchive(file.temporaryPath(), tensors);
        }
    } catch (...) {
        rethrowAt(printable(path));
    }
    file.commit();
}

void writeNpy(const std::string& path, const Tensor& tensor) {
    writeFile(path, encodeNpy(tensor));
}

}  // namespace opscope
