#include <cerrno>
#include <cstdio>
#include <cstring>
#include <exception>

#include <fmt/core.h>
#include <zip.h>

#include <opscope/base/file.h>
#include <opscope/base/text.h>
#include <opscope/formats/npy.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/formats/unique_names.h>

namespace opscope {
namespace {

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
    std::unique_ptr<zip_t, decltype(&zip_discard)> zip(
        zip_open_from_source(archive, ZIP_CREATE | ZIP_TRUNCATE, nullptr), &zip_discard);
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
        const std::string name = names[i] + ".npy";
        const bool added = zip_file_add(zip.get(), name.c_str(), source, ZIP_FL_ENC_UTF_8) >= 0;
        if (!added) zip_source_free(source);
        require(added && zip_set_file_compression(zip.get(), i, ZIP_CM_STORE, 0) == 0 &&
                zip_file_set_dostime(zip.get(), i, kTime, kDate, 0) == 0);
    }
    require(zip_close(zip.get()) == 0);
    static_cast<void>(zip.release());  // Closing freed it.
}

}  // namespace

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

}  // namespace opscope
