#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <opscope/base/hash.h>
#include <opscope/ir/graph.h>

namespace opscope::onnx {

/// Finds some of a graph's values by name. It is one flat array of hashes and ids, since with std::unordered_map the
/// cache misses of these look-ups were the largest cost of opening a large model.
class ValueTable {
public:
    ValueTable() : ValueTable(0) {}

    /// With room for `capacity` values before it has to grow.
    explicit ValueTable(std::size_t capacity) : slots_(std::bit_ceil(2 * capacity + 1)) {}

    ValueId find(const Graph& graph, std::string_view name) const {
        return slots_[locate(graph, name, hashOf(name))].value;
    }

    /// Returns false, and adds nothing, if its name is taken.
    bool add(const Graph& graph, ValueId value) {
        if (2 * ++count_ > slots_.size()) grow(graph);
        const std::uint32_t hash = hashOf(graph[value].name);
        Slot& slot = slots_[locate(graph, graph[value].name, hash)];
        if (slot.value) return false;
        slot = {hash, value};
        return true;
    }

private:
    struct Slot {
        std::uint32_t hash = 0;
        ValueId value;
    };

    static std::uint32_t hashOf(std::string_view name) { return static_cast<std::uint32_t>(hashText(name)); }

    void grow(const Graph& graph) {
        const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
        for (const Slot& slot : old) {
            if (slot.value) slots_[locate(graph, graph[slot.value].name, slot.hash)] = slot;
        }
    }

    /// The slot that has the name, or the free one where it belongs.
    std::size_t locate(const Graph& graph, std::string_view name, std::uint32_t hash) const {
        const std::size_t mask = slots_.size() - 1;
        std::size_t at = hash & mask;
        while (slots_[at].value && (slots_[at].hash != hash || graph[slots_[at].value].name != name)) {
            at = (at + 1) & mask;
        }
        return at;
    }

    std::vector<Slot> slots_;
    std::size_t count_ = 0;
};

}  // namespace opscope::onnx
