#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <opscope/base/error.h>
#include <opscope/base/file.h>
#include <opscope/base/text.h>

namespace opscope {
namespace {

[[noreturn]] void failOn(const std::string& path, std::string_view action, int code) {
    const char* remedy = code == ENOENT   ? "check the path"
                         : code == EACCES ? "check the permissions of the file and its folder"
                         : code == ENOSPC ? "free some disk space, or write to another disk"
                                          : "";
    fail(fmt::format("cannot {} {}: {}", action, quote(path), std::strerror(code)), remedy);
}

std::int64_t modifiedNs(const struct stat& status) {
    return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

}  // namespace

InputFile::InputFile(std::string path) : path_(std::move(path)) {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    descriptor_ = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor_ < 0) failOn(path_, "open", errno);
    struct stat status{};
    if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
        ::close(descriptor_);
        fail(fmt::format("{} is {}", quote(path_), S_ISDIR(status.st_mode) ? "a folder" : "not a regular file"),
             "name a file");
    }
    size_ = static_cast<std::uint64_t>(status.st_size);
    modifiedNs_ = modifiedNs(status);
}

InputFile::~InputFile() {
    ::close(descriptor_);
}

void InputFile::read(std::uint64_t offset, std::span<std::byte> out) const {
    while (!out.empty()) {
        const bool inside = offset <= size_ && out.size() <= size_ - offset;
        const ssize_t got = inside ? ::pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset)) : 0;
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) failOn(path_, "read", errno);
        if (got == 0) {
            requireUnchanged();
            fail(fmt::format("{} is cut short: it ends at byte {}, and {} more are needed from byte {}", quote(path_),
                             size_, out.size(), offset),
                 "copy or download the file again");
        }
        offset += static_cast<std::uint64_t>(got);
        out = out.subspan(static_cast<std::size_t>(got));
    }
}

std::string InputFile::readText(std::uint64_t offset, std::size_t length) const {
    // A length past the file's is bound to fail, and must not be allocated first.
    std::string text(std::min<std::uint64_t>(length, size_ + 1), '\0');
    read(offset, std::as_writable_bytes(std::span(text)));
    return text;
}

void InputFile::requireUnchanged() const {
    struct stat status{};
    if (::fstat(descriptor_, &status) != 0) failOn(path_, "read", errno);
    if (static_cast<std::uint64_t>(status.st_size) != size_ || modifiedNs(status) != modifiedNs_) {
        fail(fmt::format("{} has changed since it was opened", quote(path_)), "reload it");
    }
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
    // Renaming would replace a device, a pipe or a link instead of writing through it.
    std::error_code ignored;
    if (const auto target = std::filesystem::canonical(path_, ignored); !target.empty()) {
        if (!std::filesystem::is_regular_file(target, ignored)) {
            fail(fmt::format("cannot write {}: it is not a regular file", quote(path_)), "name a file");
        }
        if (std::filesystem::is_symlink(path_, ignored)) path_ = target.string();
    }
    static std::atomic<unsigned> serial = 0;
    temporary_ = fmt::format("{}.{}-{}.partial", path_, ::getpid(), serial++);
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0) failOn(path_, "write", errno);
}

OutputFile::~OutputFile() {
    if (descriptor_ >= 0) ::close(descriptor_);
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::write(std::span<const std::byte> bytes) {
    writeAll(descriptor_, bytes, path_);
}

void OutputFile::write(std::string_view text) {
    write(std::as_bytes(std::span(text)));
}

void OutputFile::commit() {
    if (::close(std::exchange(descriptor_, -1)) != 0 || ::rename(temporary_.c_str(), path_.c_str()) != 0) {
        failOn(path_, "write", errno);
    }
    temporary_.clear();
}

TemporaryFolder::TemporaryFolder() {
    const char* parent = std::getenv("TMPDIR");
    path_ = fmt::format("{}/opscope-XXXXXX", parent != nullptr && *parent != '\0' ? parent : "/tmp");
    if (::mkdtemp(path_.data()) == nullptr) failOn(path_, "create", errno);
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::file(std::string_view name) const {
    return fmt::format("{}/{}", path_, name);
}

void writeAll(int descriptor, std::span<const std::byte> bytes, const std::string& path) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) failOn(path, "write", errno);
        bytes = bytes.subspan(static_cast<std::size_t>(written));
    }
}

std::string readFile(const std::string& path) {
    const InputFile file(path);
    return file.readText(0, file.size());
}

void writeFile(const std::string& path, std::string_view contents) {
    OutputFile file(path);
    file.write(contents);
    file.commit();
}

std::string folderOf(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::absolute(path, ignored).lexically_normal().parent_path().string();
}

std::string programFolder() {
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().string();
}

}  // namespace opscope
