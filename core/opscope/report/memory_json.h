#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <opscope/analysis/memory/arena.h>
#include <opscope/analysis/memory/measured_memory.h>

namespace opscope {

enum class BudgetVerdict : std::uint8_t { Met, Exceeded, Undecided };

/// What `opscope memory` finds.
struct MemoryReport {
    GraphTypes types;
    bool aliasing = true;
    std::uint64_t alignment = kArenaAlignment;
    Lifetimes lifetimes;
    Arena arena;
    std::optional<MeasuredMemory> measured;  ///< Of a run with the same input shapes.
    std::optional<std::uint64_t> budget;     ///< For the arena.

    /// An arena that leaves out unknown sizes can exceed a budget, but cannot meet one.
    BudgetVerdict judge(std::uint64_t limit) const;
};

std::string memoryJson(const Graph& graph, const MemoryReport& report);

}  // namespace opscope
