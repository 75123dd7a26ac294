#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <opscope/base/destination.h>
#include <opscope/base/error.h>
#include <opscope/base/file.h>
#include <opscope/base/scratch.h>
#include <opscope/base/text.h>

namespace opscope {
namespace {

[[noreturn]] void failOn(const std::string& path, std::string_view action, int code) {
    const char* remedy = code == ENOENT                     ? "check the path"
                         : code == EACCES                   ? "check the permissions of the file and its folder"
                         : code == ENOSPC || code == EDQUOT ? "free some disk space, or write to another disk"
                         : code == EFBIG ? "raise the limit on a file's size (ulimit -f), or write to another disk"
                                         : "";
    fail(fmt::format("cannot {} {}: {}", action, quote(path), std::strerror(code)), remedy);
}

std::int64_t modifiedNs(const struct stat& status) {
    return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

constexpr std::string_view kOwnDescriptors = "/proc/self/fd/";

std::string pathOfDescriptor(int descriptor) {
    return fmt::format("{}{}", kOwnDescriptors, descriptor);
}

/// Paths that some thread may add to or remove from at any time.
class PathList {
public:
    void add(const std::string& path) {
        const std::scoped_lock lock(mutex_);
        paths_.push_back(path);
    }
    void remove(const std::string& path) {
        const std::scoped_lock lock(mutex_);
        std::erase(paths_, path);
    }
    std::vector<std::string> all() {
        const std::scoped_lock lock(mutex_);
        return paths_;
    }

private:
    std::mutex mutex_;
    std::vector<std::string> paths_;
};

struct Leftovers {
    PathList folders;  ///< Of each TemporaryFolder.
    PathList unfinished;
};

/// Never destroyed, since a static object may own a TemporaryFolder.
Leftovers& leftovers() {
    static auto* const kLists = new Leftovers;
    return *kLists;
}

bool isTemporary(const std::string& path) {
    const std::vector<std::string> folders = leftovers().folders.all();
    return std::any_of(folders.begin(), folders.end(),
                       [&](const std::string& folder) { return path.starts_with(folder + "/"); });
}

/// Ends in a slash. Unlike folderOf(), it leaves ".." to the system, which knows about links.
std::string folderPrefix(const std::string& path) {
    const std::size_t slash = path.rfind('/');
    return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

/// Makes a file in the folder of `path` under a name that is free, and returns the name. Empty if `make` fails.
template <class Make>
std::string makeBeside(const std::string& path, const Make& make) {
    static std::atomic<unsigned> serial = 0;
    while (true) {
        std::string name = fmt::format("{}.opscope-{}-{}.tmp", folderPrefix(path), ::getpid(), serial++);
        if (make(name.c_str())) {
            markUnfinished(name);
            return name;
        }
        if (errno != EEXIST) return {};
    }
}

/// Above the numbers that a child is given its own descriptors under.
int highCopyOf(int descriptor, const std::string& path) {
    constexpr int kFirstFree = 10;
    const int copy = ::fcntl(descriptor, F_DUPFD_CLOEXEC, kFirstFree);
    if (copy < 0) failOn(path, "open", errno);
    return copy;
}

/// Closes a descriptor at the end of its scope.
struct Closer {
    int descriptor;
    ~Closer() {
        if (descriptor >= 0) ::close(descriptor);
    }
};

/// One of our own descriptors is not opened anew, which would lose its position and cannot be done to a socket.
void copyToStream(const std::string& from, const Destination& to, const std::string& name) {
    constexpr std::uint64_t kChunkBytes = 1U << 20U;
    const InputFile staged(from);
    const Closer out{to.descriptor >= 0 ? highCopyOf(to.descriptor, name)
                                        : ::open(to.path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY)};
    if (out.descriptor < 0) failOn(name, "write", errno);
    for (std::uint64_t at = 0; at < staged.size(); at += kChunkBytes) {
        const std::string chunk = staged.readText(at, std::min(kChunkBytes, staged.size() - at));
        writeAll(out.descriptor, std::as_bytes(std::span(chunk)), name);
    }
}

void inheritAccess(int descriptor, const std::string& earlier) {
    struct stat status{};
    if (::stat(earlier.c_str(), &status) != 0) return;
    // Only root may give a file away. What the earlier group was allowed must not pass to another group.
    const bool sameGroup = ::fchown(descriptor, status.st_uid, status.st_gid) == 0 ||
                           ::fchown(descriptor, static_cast<uid_t>(-1), status.st_gid) == 0;
    ::fchmod(descriptor, status.st_mode & (sameGroup ? 0777U : 0707U));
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

// The data goes to a file with no name, which not even SIGKILL leaves behind. Where the file system has no such
// files, it has a hidden name from the start. For a stream it waits in $TMPDIR, so that a failure sends nothing.
OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
    const Destination to = destinationOf(path_);
    struct stat status{};
    if (::stat(path_.c_str(), &status) != 0) {
        if (errno != ENOENT || path_.empty()) failOn(path_, "write", errno);
    } else if (S_ISDIR(status.st_mode)) {
        fail(fmt::format("cannot write {}: it is a folder", quote(path_)), "name a file");
    } else if (to.descriptor < 0 && ::access(path_.c_str(), W_OK) != 0) {
        failOn(path_, "write", errno);  // Renaming would not respect a file that is write-protected.
    }
    descriptor_ = to.stream ? highCopyOf(ScratchFile().descriptor(), path_)
                            : ::open(folderPrefix(to.path).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (descriptor_ >= 0) {
        temporary_ = pathOfDescriptor(descriptor_);
        if (to.stream || ::access(temporary_.c_str(), F_OK) == 0) return;
        ::close(descriptor_);  // With no /proc, it could never be given a name.
    }
    temporary_ = makeBeside(to.path, [&](const char* name) {
        descriptor_ = ::open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        return descriptor_ >= 0;
    });
    if (descriptor_ < 0) failOn(path_, "write", errno);
}

OutputFile::~OutputFile() {
    ::close(descriptor_);
    if (temporary_.empty() || temporary_.starts_with(kOwnDescriptors)) return;
    ::unlink(temporary_.c_str());
    unmarkUnfinished(temporary_);
}

void OutputFile::write(std::span<const std::byte> bytes) {
    writeAll(descriptor_, bytes, path_);
}

void OutputFile::write(std::string_view text) {
    write(std::as_bytes(std::span(text)));
}

void OutputFile::commit() {
    const Destination to = destinationOf(path_);
    if (to.stream) return copyToStream(temporary_, to, path_);
    inheritAccess(descriptor_, to.path);
    // Without this, a loss of power could keep the new name and not its data. A network disk reports only now that
    // it is full.
    if (!isTemporary(to.path) && ::fsync(descriptor_) != 0 && errno != EINVAL) failOn(path_, "write", errno);
    if (temporary_.starts_with(kOwnDescriptors)) {
        const std::string unnamed = temporary_;
        temporary_ = makeBeside(to.path, [&](const char* name) {
            return ::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
        });
    }
    if (temporary_.empty() || ::rename(temporary_.c_str(), to.path.c_str()) != 0) failOn(path_, "write", errno);
    unmarkUnfinished(std::exchange(temporary_, {}));
}

std::string temporaryRoot() {
    const char* parent = std::getenv("TMPDIR");
    return parent != nullptr && *parent != '\0' ? parent : "/tmp";
}

ScratchFile::ScratchFile() {
    const std::string root = temporaryRoot();
    Closer opened{::open(root.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)};
    if (opened.descriptor < 0) {
        std::string name = root + "/opscope-XXXXXX";
        opened.descriptor = ::mkostemp(name.data(), O_CLOEXEC);
        if (opened.descriptor < 0) {
            fail(fmt::format("cannot make a temporary file in {}: {}", quote(root), std::strerror(errno)),
                 "set TMPDIR to a folder that you may write to");
        }
        ::unlink(name.c_str());
    }
    descriptor_ = highCopyOf(opened.descriptor, root);
}

ScratchFile::ScratchFile(const std::string& existing) {
    const Closer opened{::open(existing.c_str(), O_RDWR | O_CLOEXEC)};
    if (opened.descriptor < 0) failOn(existing, "open", errno);
    descriptor_ = highCopyOf(opened.descriptor, existing);
}

ScratchFile::~ScratchFile() {
    ::close(descriptor_);
}

std::string ScratchFile::path() const {
    return pathOfDescriptor(descriptor_);
}

void markUnfinished(const std::string& path) {
    leftovers().unfinished.add(path);
}

void unmarkUnfinished(const std::string& path) {
    leftovers().unfinished.remove(path);
}

void removeUnfinished() {
    std::error_code ignored;
    for (PathList* list : {&leftovers().unfinished, &leftovers().folders}) {
        for (const std::string& path : list->all()) std::filesystem::remove_all(path, ignored);
    }
}

TemporaryFolder::TemporaryFolder() : path_(temporaryRoot() + "/opscope-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) failOn(path_, "create", errno);
    leftovers().folders.add(path_);
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
    leftovers().folders.remove(path_);
}

std::string TemporaryFolder::file(std::string_view name) const {
    return fmt::format("{}/{}", path_, name);
}

void writeAll(int descriptor, std::span<const std::byte> bytes, const std::string& path) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
        if (written < 0 && errno == EINTR) continue;
        if (written < 0 && path.starts_with(kOwnDescriptors)) failOn(temporaryRoot(), "write to", errno);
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
