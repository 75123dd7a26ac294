#pragma once

#include <cstddef>
#include <cstdint>

/// Bounds on what a file may ask for. Each is far above real models; past one, the refusal names it.
namespace opscope::limits {

inline constexpr std::size_t kRank = 64;
inline constexpr std::int64_t kElements = std::int64_t{1} << 40;   ///< In one tensor.
inline constexpr std::size_t kAllocation = std::size_t{64} << 30;  ///< Bytes in one tensor.
inline constexpr std::size_t kNesting = 64;                        ///< Subgraphs, calls and types within each other.
inline constexpr std::int64_t kLoopTrips = 10'000'000;             ///< Of one loop.

}  // namespace opscope::limits
