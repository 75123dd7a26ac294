#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <opscope/analysis/memory/lifetimes.h>

namespace opscope {

class Progress;

inline constexpr std::uint64_t kArenaAlignment = 64;

/// A place for each buffer in one block of memory, such that buffers that are live together never overlap.
struct Arena {
    std::vector<std::uint64_t> offsets;  ///< By buffer index.
    std::uint64_t bytes = 0;
    std::uint64_t lowerBound = 0;  ///< No plan with this alignment can be smaller.

    struct Attempt {
        std::string ordering;
        std::uint64_t bytes = 0;
    };
    std::vector<Attempt> attempts;  ///< The best, which was kept, is first.
};

/// `alignment` is a power of two.
Arena planArena(std::span<const Buffer> buffers, std::uint64_t alignment = kArenaAlignment,
                Progress* progress = nullptr);

}  // namespace opscope
