#pragma once

#include <cstddef>
#include <cstdint>

/// Bounds on what a file may ask for. Each is far above real models; past one, the refusal names it.
/// docs/limits.md lists them, and base/resources.h has those that depend on the machine or the user.
namespace opscope::limits {

inline constexpr std::size_t kRank = 64;
inline constexpr std::int64_t kElements = std::int64_t{1} << 40;   ///< In one tensor.
inline constexpr std::size_t kAllocation = std::size_t{64} << 30;  ///< Bytes in one tensor.
inline constexpr std::size_t kNesting = 64;                   ///< Subgraphs, calls, types and JSON within each other.
inline constexpr std::int64_t kSequenceMembers = 10'000'000;  ///< That a tensor is split into.

/// Of a loop together with the loops inside it, unless the user allows more: see loopTripLimit().
inline constexpr std::int64_t kLoopTrips = 1'000'000;

/// What writing out every call adds to a graph. A few lines can otherwise ask for more work than would ever end.
inline constexpr std::size_t kCalledNodes = 5'000'000;

/// By shape inference, which passes over a loop's body several times.
inline constexpr std::size_t kInferredNodes = 4 * kCalledNodes;

/// Past either of these, further calls of a StableHLO function share its first copy.
inline constexpr std::size_t kFunctionCopies = 4096;
inline constexpr std::size_t kCopiedOps = 250'000;

/// Of the trips after each loop's first. Past either of these a run goes on, and further trips are not recorded.
inline constexpr std::size_t kRecordedTripNodes = 100'000;
inline constexpr std::size_t kRecordedTripBytes = std::size_t{2} << 30;

inline constexpr std::uint64_t kPrototxtBytes = std::uint64_t{64} << 20;
inline constexpr std::uint64_t kSourceBytes = std::uint64_t{64} << 20;  ///< Of a file that provenance names.

}  // namespace opscope::limits
