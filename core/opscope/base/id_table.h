#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace opscope {

/// Finds ids by the hash of what they stand for. It is one flat array: on large graphs, a node-based map's cache
/// misses and allocations took a quarter of the time to open.
class IdTable {
public:
    /// The id for which `matches` holds; or `fresh`, which is then entered. No id is 0.
    template <class Matches>
    std::uint32_t findOrAdd(std::uint64_t fullHash, std::uint32_t fresh, const Matches& matches) {
        if (2 * count_ >= slots_.size()) grow();
        const auto hash = static_cast<std::uint32_t>(fullHash);
        Slot& slot = probe(hash, [&](const Slot& taken) { return taken.hash == hash && matches(taken.id); });
        if (slot.id == 0) {
            slot = {hash, fresh};
            ++count_;
        }
        return slot.id;
    }

private:
    struct Slot {
        std::uint32_t hash = 0;
        std::uint32_t id = 0;
    };

    template <class Wanted>
    Slot& probe(std::uint32_t hash, const Wanted& wanted) {
        for (std::size_t at = hash;; ++at) {
            Slot& slot = slots_[at & (slots_.size() - 1)];
            if (slot.id == 0 || wanted(slot)) return slot;
        }
    }

    void grow() {
        const std::vector<Slot> old =
            std::exchange(slots_, std::vector<Slot>(std::max<std::size_t>(2 * slots_.size(), 16)));
        for (const Slot& slot : old) {
            if (slot.id != 0) probe(slot.hash, [](const Slot&) { return false; }) = slot;
        }
    }

    std::vector<Slot> slots_;
    std::size_t count_ = 0;
};

}  // namespace opscope
