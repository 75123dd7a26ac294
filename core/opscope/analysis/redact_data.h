#pragma once

#include <cstdint>
#include <vector>

#include <opscope/ir/graph.h>

namespace opscope {

/// Tells, from how a graph uses each value, which tensors it cannot do without and what may stand in for the others.
class StandIns {
public:
    /// From the least demanding to the most, which wins where a value has several uses.
    enum class Role : std::uint8_t { Any, Positive, Exponent, Least, Most, Scale, ZeroPoint, Index, Shape };

    explicit StandIns(const Graph& graph);

    /// Whether these elements of `value` are sizes, axes or the like, and so part of the graph's structure.
    bool isStructural(ValueId value, const LazyTensor& tensor) const;

    /// A tensor of the type and shape of `like`, whose elements are never read. `value` may be none.
    LazyTensor weight(ValueId value, const LazyTensor& like) const;

    /// The same at the scale of an activation.
    Tensor input(ValueId value, const Tensor& like) const;

private:
    LazyTensor make(ValueId value, const LazyTensor& like, double deviation) const;

    std::vector<Role> roles_;            // By value index.
    std::vector<std::int64_t> extents_;  // By value index: the size of the axis that it indexes, or 0 if not known.
};

/// By value index: whether it may hold elements of a weight, or follows from weights alone.
std::vector<bool> valuesThatShowWeights(const Graph& graph);

}  // namespace opscope
