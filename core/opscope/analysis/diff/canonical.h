#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <opscope/ir/graph.h>

namespace opscope {

struct GraphTypes;

/// Whether `node` is a Constant that holds its value, and so counts as a weight. One that takes its value from a
/// function's parameter does not.
bool isWeightNode(const Node& node);

/// The weight behind `value`: an initializer, an input's default, or a Constant's value in any of its forms.
/// False in a condition if there is none.
LazyTensor weightBehind(const Graph& graph, ValueId value);

/// A hash of type, shape and elements, or nothing if the elements cannot be had. It never throws an Error.
std::optional<std::uint64_t> tryHash(const LazyTensor& tensor);

/// A graph's weights by value. Each is read at most once, when its hash is first asked for.
class GraphWeights {
public:
    explicit GraphWeights(const Graph& graph);

    /// Whether weightBehind() has a weight for `value`, which may be none.
    bool has(ValueId value) const { return value && states_[value.index()] != State::NoWeight; }

    /// As tryHash(). Only of a value that has a weight.
    std::optional<std::uint64_t> contentHash(ValueId value) const;

    /// The content hash, or failing that a hash of type and shape: equal keys do not prove equal weights.
    std::uint64_t key(ValueId value) const;

private:
    enum class State : std::uint8_t { NoWeight, Unread, Hashed, Unreadable };

    const Graph* graph_;
    mutable std::vector<State> states_;
    mutable std::vector<std::uint64_t> keys_;
};

/// A node's attributes in one spelling, sorted by name and without subgraphs. The defaults of its op or function are
/// filled in. Those that depend on the rank or the weight, such as strides of 1, are left out even where written.
/// With `types`, axes count from the front where the rank is known.
Attributes canonicalAttributes(const Graph& graph, const Node& node, const GraphTypes* types = nullptr);

/// Tensors count by content, or by type and shape if unreadable, and floats in single precision, as files hold them.
std::uint64_t hashAttribute(const Attribute& attribute);

/// The hash of canonicalAttributes(). It does not cover the op.
std::uint64_t hashAttributes(const Graph& graph, const Node& node, const GraphTypes* types = nullptr);

/// `axes` of `node`, with the negative ones counted from the front if the rank is known.
Ints axesFromFront(const Node& node, const GraphTypes& types, Ints axes);

/// Whether the order of the node's operands has no meaning.
bool isCommutative(const Node& node);

}  // namespace opscope
