#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <opscope/trace/trace.h>

namespace opscope {

/// Bytes by AllocationKind.
using BytesByKind = std::array<std::uint64_t, 4>;

struct MemorySample {
    std::int64_t timeNs = 0;
    BytesByKind bytes{};
};

/// What a run's allocations come to.
struct MeasuredMemory {
    std::vector<MemorySample> samples;  ///< After each allocation or release. None if the trace records none.
    BytesByKind peaks{};                ///< Each kind's own high-water mark.
    std::uint64_t peakBytes = 0;        ///< That of values, reorders and scratch space together.

    /// Whether a backend ran nodes and reported none of its own memory, so that these are lower bounds.
    bool partial = false;
};

MeasuredMemory measureMemory(const Trace& trace);

}  // namespace opscope
