#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace opscope {

/// An index into one of a graph's flat arrays. The default is "none", which is false in a condition.
template <class Tag>
class Id {
public:
    constexpr Id() = default;
    constexpr explicit Id(std::size_t index) : index_(static_cast<std::uint32_t>(index)) {}

    constexpr std::uint32_t index() const { return index_; }
    constexpr explicit operator bool() const { return index_ != kNone; }
    constexpr auto operator<=>(const Id&) const = default;

private:
    static constexpr std::uint32_t kNone = 0xFFFFFFFF;
    std::uint32_t index_ = kNone;
};

using NodeId = Id<struct NodeTag>;
using ValueId = Id<struct ValueTag>;
using BlockId = Id<struct BlockTag>;

/// A provenance record's number. The first is 1, and 0 means none.
using DebugId = std::uint64_t;

/// One entry into a subgraph or function: the node that made it, and which trip of a loop it was.
struct InstanceStep {
    NodeId node;
    std::int64_t iteration = 0;
    auto operator<=>(const InstanceStep&) const = default;
};

/// Tells apart the several times that one node can run, outermost entry first. Empty in the main block.
using Instance = std::vector<InstanceStep>;

}  // namespace opscope
