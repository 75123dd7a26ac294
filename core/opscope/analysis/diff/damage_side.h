#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <opscope/eval/interpreter.h>

namespace opscope {

/// Whether the op only changes how numbers are stored: Cast, QuantizeLinear and their like.
bool isConversion(const Node& node);

/// Whether it sums products: a convolution, a matrix product, or a fused or quantised form of one.
bool isProduct(const Node& node);

/// The real numbers that a quantised tensor can hold.
struct QuantisedGrid {
    double scale = 1;
    double zero = 0;
    ElementType type = ElementType::UInt8;
};

/// The nodes that compute a value from the nearest marked ones.
struct Stretch {
    std::vector<NodeId> nodes;    ///< In execution order.
    std::vector<ValueId> starts;  ///< Sorted.
};

/// One of two graphs whose values are compared, and what was seen of the values of its main block.
class DamageSide {
public:
    DamageSide(const Graph& source, std::vector<NodeId> partners);

    /// Keeps the shape and a few elements of a value, if it holds real numbers.
    void observe(ValueId value, const Datum& datum);
    bool observed(ValueId value) const { return !sketches_[value.index()].empty(); }
    const Shape& shape(ValueId value) const { return shapes_[value.index()]; }

    /// From 0 for equal to at most 2, judged by the elements that were kept. The shapes must be equal.
    double distance(ValueId value, const DamageSide& other, ValueId otherValue) const;

    /// Whether it depends on the elements of an input, and not only on weights and shapes.
    bool varies(ValueId value) const { return value && varies_[value.index()]; }

    /// The node of the other graph that the match gives, or none.
    NodeId partner(NodeId node) const;

    /// How many nodes must have run for the value to exist.
    std::size_t readyAfter(ValueId value) const;

    /// Quantised integers become the numbers that they stand for. Anything else stays as it is.
    Datum decoded(ValueId value, const Datum& datum) const;

    /// `real` in the form of `own`, this value's datum. That is returned if the shapes differ.
    Datum encoded(ValueId value, const Datum& real, const Datum& own) const;

    /// The grid that the value lies on, be it the integers or what DequantizeLinear made of them.
    std::optional<QuantisedGrid> gridOf(ValueId value) const;

    /// Walks back to the values that have an entry in `marks`, through at most `most` nodes.
    Stretch stretchTo(ValueId value, const std::vector<ValueId>& marks, std::size_t most = SIZE_MAX) const;

    const Graph& graph;

private:
    std::optional<QuantisedGrid> gridAt(const Node& node, std::size_t scaleOperand) const;
    std::optional<QuantisedGrid> integerGrid(ValueId value) const;

    std::vector<NodeId> partners_;
    std::vector<bool> varies_;
    std::vector<std::size_t> steps_;  ///< By node index.
    std::vector<Shape> shapes_;
    std::vector<std::vector<float>> sketches_;
};

}  // namespace opscope
