#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <opscope/base/function_ref.h>

// The limits that come from the machine or from the user's environment.
namespace opscope {

/// How much more memory this process can use before the kernel would kill it.
struct MemoryRoom {
    std::uint64_t bytes = 0;
    std::string bound;  ///< What sets it, such as "on this machine".
};

/// The least of what the machine has available and what each enclosing control group leaves. OPSCOPE_MEMORY_MIB, a
/// limit on the resident size, replaces both. `root` is put before /proc and /sys. Nothing if they cannot be read.
std::optional<MemoryRoom> memoryRoom(const std::string& root = {});

/// Call before allocating `bytes` for `what`. Linux grants more than it has and kills the process that touches it,
/// so this throws if there is no room. It is cheap: the system is asked only once small requests add up.
void requireMemory(std::uint64_t bytes, FunctionRef<std::string()> what);

/// For an allocation that has failed: " under the limit of ..." if the process has such a limit, else nothing.
std::string describeAllocationCap();

/// OPSCOPE_LOOP_TRIPS, or else limits::kLoopTrips.
std::int64_t loopTripLimit();

}  // namespace opscope
