#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <sys/mman.h>

namespace opscope {

/// Reserves room that is about to be filled, in huge pages where it is large and the system gives them on request.
/// That saves a page fault for each 4 KiB, and most of the TLB misses of each later sweep.
template <class T>
void reserveLarge(std::vector<T>& table, std::size_t count) {
    table.reserve(count);
#ifdef MADV_HUGEPAGE
    constexpr std::size_t kHugePage = std::size_t{2} << 20;
    const std::size_t bytes = count * sizeof(T);
    if (bytes < 2 * kHugePage) return;
    const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(table.data()) % kHugePage;
    // Advice that is refused changes nothing.
    madvise(reinterpret_cast<char*>(table.data()) + skipped, (bytes - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace opscope
