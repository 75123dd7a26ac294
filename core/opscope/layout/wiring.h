#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <opscope/ir/graph.h>

namespace opscope {

/// What a value is computed from: a set of these bits. None is set for a scalar or integer constant.
namespace ingredient {
inline constexpr std::uint8_t kData = 1;    ///< What the model works on.
inline constexpr std::uint8_t kWeight = 2;  ///< A constant that is neither.
inline constexpr std::uint8_t kShape = 4;   ///< The size or type of any tensor.
inline constexpr std::uint8_t kIndex = 8;   ///< An integer or bool input of the model.
}  // namespace ingredient

/// The little that grouping needs to know of each node, in flat arrays. Grouping walks the graph many times, and
/// a large graph's own nodes and values do not fit in the processor's cache.
class Wiring {
public:
    struct Entry {
        std::uint64_t op = 0;  ///< A hash of its name.
        ScopeId scope = 0;
        BlockId block;
        std::uint32_t first = 0;  ///< Where its producers start.
        std::uint32_t operands = 0;
        std::uint32_t captures = 0;
        std::uint8_t ingredients = 0;  ///< Of its results.
        bool constant = false;         ///< A Constant, or an Identity of a constant.
        bool nests = false;            ///< It has subgraphs or calls a function.
        bool result = false;           ///< It makes an output of a block.
    };

    explicit Wiring(const Graph& graph);

    std::size_t size() const { return entries_.size(); }
    const Entry& operator[](NodeId node) const { return entries_[node.index()]; }

    /// The nodes that make a node's operands, then those that make its captures. One may come more than once.
    std::span<const NodeId> producers(NodeId node) const {
        const Entry& entry = (*this)[node];
        return std::span(producers_).subspan(entry.first, entry.operands + entry.captures);
    }

private:
    std::vector<Entry> entries_;
    std::vector<NodeId> producers_;
};

}  // namespace opscope
