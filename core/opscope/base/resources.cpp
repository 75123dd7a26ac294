#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <string_view>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/number_text.h>
#include <opscope/base/resources.h>
#include <opscope/base/text.h>

namespace opscope {
namespace {

/// Asking costs about as much as touching 100 KiB of fresh memory.
constexpr std::uint64_t kBytesBetweenChecks = std::uint64_t{32} << 20;

/// The kernel's files state no size, which readFile() needs. Empty if there is no such file.
std::string readKernelFile(const std::string& path) {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return {};
    std::array<char, 8192> text{};
    const ssize_t length = ::read(descriptor, text.data(), text.size());
    ::close(descriptor);
    return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
}

/// The number that follows `key` on the first line that starts with it.
std::optional<std::uint64_t> numberAfter(std::string_view text, std::string_view key = {}) {
    for (const std::string_view line : split(text, '\n')) {
        if (!line.starts_with(key)) continue;
        const std::string_view rest = trim(line.substr(key.size()));
        std::uint64_t number = 0;
        if (std::from_chars(rest.data(), rest.data() + rest.size(), number).ec == std::errc()) return number;
        break;
    }
    return std::nullopt;
}

std::optional<std::uint64_t> setting(const char* variable) {
    constexpr std::uint64_t kMost = std::uint64_t{1} << 40;
    const char* value = std::getenv(variable);
    const std::string_view text = value != nullptr ? value : "";
    if (text.empty()) return std::nullopt;
    std::uint64_t number = 0;
    if (!parseWhole(text, number) || number == 0 || number > kMost)
        fail(fmt::format("{} is {}", variable, quote(text)), "set it to a whole number from 1 to 2^40");
    return number;
}

std::uint64_t leftOf(std::uint64_t limit, std::uint64_t used) {
    return limit - std::min(limit, used);
}

struct GroupFiles {
    const char* mount;
    const char* limit;
    const char* usage;
    const char* statPrefix;
};

constexpr GroupFiles kVersion1{"/sys/fs/cgroup/memory", "/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_"};
constexpr GroupFiles kVersion2{"/sys/fs/cgroup", "/memory.max", "/memory.current", ""};

/// Every ancestor's limit holds too. In a container the group's own path is missing, and its limit is the root's.
void narrowToGroup(std::optional<MemoryRoom>& room, const std::string& root, const GroupFiles& files,
                   std::string_view group) {
    constexpr std::uint64_t kUnlimited = std::uint64_t{1} << 62;
    for (;; group = group.substr(0, group.rfind('/'))) {
        const std::string folder = root + files.mount + std::string(group);
        const std::uint64_t limit = numberAfter(readKernelFile(folder + files.limit)).value_or(kUnlimited);
        if (limit < kUnlimited) {
            // Cached files count as used, but give way when memory is needed.
            std::uint64_t used = numberAfter(readKernelFile(folder + files.usage)).value_or(0);
            const std::string statistics = readKernelFile(folder + "/memory.stat");
            for (const char* cache : {"active_file ", "inactive_file "})
                used = leftOf(used, numberAfter(statistics, std::string(files.statPrefix) + cache).value_or(0));
            if (!room || leftOf(limit, used) < room->bytes) {
                room = {leftOf(limit, used), fmt::format("under the control group's limit of {}", formatBytes(limit))};
            }
        }
        if (group.find('/') == std::string_view::npos) return;
    }
}

}  // namespace

std::optional<MemoryRoom> memoryRoom(const std::string& root) {
    if (const std::optional<std::uint64_t> mebibytes = setting("OPSCOPE_MEMORY_MIB")) {
        const std::uint64_t limit = *mebibytes << 20;
        const std::uint64_t used = numberAfter(readKernelFile(root + "/proc/self/status"), "VmRSS:").value_or(0) << 10;
        return MemoryRoom{leftOf(limit, used),
                          fmt::format("under the limit of {} (OPSCOPE_MEMORY_MIB)", formatBytes(limit))};
    }
    std::optional<MemoryRoom> room;
    const std::string machine = readKernelFile(root + "/proc/meminfo");
    if (const std::optional<std::uint64_t> available = numberAfter(machine, "MemAvailable:"))
        room = {(*available + numberAfter(machine, "SwapFree:").value_or(0)) << 10, "on this machine"};
    const std::string groups = readKernelFile(root + "/proc/self/cgroup");
    constexpr std::string_view kController = ":memory:";
    for (const std::string_view line : split(groups, '\n')) {
        if (line.starts_with("0::")) narrowToGroup(room, root, kVersion2, line.substr(3));
        if (const std::size_t at = line.find(kController); at != std::string_view::npos)
            narrowToGroup(room, root, kVersion1, line.substr(at + kController.size()));
    }
    return room;
}

void requireMemory(std::uint64_t bytes, FunctionRef<std::string()> what) {
    constexpr std::uint64_t kBookkeeping = 256;  // Of a tensor, which decides the cost of very many small ones.
    static std::atomic<std::uint64_t> unchecked = 0;
    if (unchecked.fetch_add(bytes + kBookkeeping, std::memory_order_relaxed) + bytes < kBytesBetweenChecks) return;
    unchecked = 0;
    const std::optional<MemoryRoom> room = memoryRoom();
    if (!room || bytes + kBytesBetweenChecks <= room->bytes) return;
    fail(fmt::format("out of memory: {} needs {}, and {} is left {}", what(), formatBytes(bytes),
                     formatBytes(leftOf(room->bytes, kBytesBetweenChecks)), room->bound),
         "use smaller inputs; `opscope memory` shows what the model needs");
}

std::string describeAllocationCap() {
    rlimit space{RLIM_INFINITY, RLIM_INFINITY};
    rlimit data = space;
    ::getrlimit(RLIMIT_AS, &space);
    ::getrlimit(RLIMIT_DATA, &data);
    const rlim_t least = std::min(space.rlim_cur, data.rlim_cur);
    if (least == RLIM_INFINITY) return {};
    return fmt::format(" under the limit of {} (ulimit -{})", formatBytes(least), least == space.rlim_cur ? 'v' : 'd');
}

std::int64_t loopTripLimit() {
    return static_cast<std::int64_t>(setting("OPSCOPE_LOOP_TRIPS").value_or(limits::kLoopTrips));
}

}  // namespace opscope
