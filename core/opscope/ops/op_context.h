#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <opscope/ir/attribute.h>
#include <opscope/ops/op.h>

namespace opscope {

struct Node;

/// The node that an op's function is asked about. To reject it, call fail(cause, remedy): the caller adds the place.
class OpContext {
public:
    OpContext(const Node& node, const OpDef& definition) : node_(&node), definition_(&definition) {}

    const Node& node() const { return *node_; }
    const OpDef& definition() const { return *definition_; }
    int version() const;

    std::size_t inputCount() const;  ///< Omitted operands count, if the node lists them.
    std::size_t outputCount() const;
    bool hasInput(std::size_t position) const;
    bool wantsOutput(std::size_t position) const;

    /// The node's attribute, else the op's default, else null.
    const Attribute* findAttribute(std::string_view name) const;
    bool hasAttribute(std::string_view name) const { return findAttribute(name) != nullptr; }

    /// Each throws, naming the attribute, if it is missing or of another kind.
    const Attribute& attribute(std::string_view name) const;
    std::int64_t intAttribute(std::string_view name) const;
    double floatAttribute(std::string_view name) const;
    const std::string& stringAttribute(std::string_view name) const;
    const Ints& intsAttribute(std::string_view name) const;
    const Floats& floatsAttribute(std::string_view name) const;
    ElementType elementTypeAttribute(std::string_view name) const;

    /// For lists whose default depends on the operands' rank.
    Ints intsAttributeOr(std::string_view name, Ints fallback) const;

private:
    const Node* node_;
    const OpDef* definition_;
};

/// `axis` as a position in [0, rank), counting negative ones from the end. Throws if there is no such axis.
std::size_t checkedAxis(std::int64_t axis, std::size_t rank);

/// The same for several axes, which must also differ.
std::vector<std::size_t> checkedAxes(std::span<const std::int64_t> axes, std::size_t rank);

/// A node whose shapes are all known, for estimating its work.
class CostContext : public OpContext {
public:
    CostContext(const OpContext& context, std::vector<Shape> inputs, std::vector<Shape> outputs);
    const Shape& inputShape(std::size_t position) const { return inputs_[position]; }
    const Shape& outputShape(std::size_t position) const { return outputs_[position]; }

private:
    std::vector<Shape> inputs_;
    std::vector<Shape> outputs_;
};

}  // namespace opscope
