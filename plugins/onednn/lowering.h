#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "plan.h"

namespace opscope::onednn {

using Nodes = std::vector<const Node*>;

/// Turns a unit's nodes into a plan, in execution order. It knows where each value lies and who reads it.
class Lowering {
public:
    Lowering(const plugin::Unit& unit, Plan& plan);

    Plan& plan() { return plan_; }
    const std::vector<Node>& nodes() const { return nodes_; }

    /// Whether a kernel computes this node already.
    bool isLowered(const Node& node) const { return lowered_[node.index()]; }

    /// In the unit, once for each use.
    const Nodes& readers(const Value& value) const;

    /// The node that `value` can be fused into: its one use, provided that nobody else needs to see it. May be null.
    const Node* soleReader(const Value& value) const;

    /// Whether a kernel added now could read it.
    bool isAvailable(const Value& value) const;

    /// As it lies.
    View operand(const Value& value);

    /// In this order, through a reorder that later readers share.
    View operand(const Value& value, const Order& order);
    View plainOperand(const Value& value) { return operand(value, plainOrder(value.rank())); }

    /// With other dims, through a reorder if need be.
    View reshapedOperand(const Value& value, const Dims& dims);

    View temporary(const Dims& dims, const Order& order);
    View arranged(const View& view, const Order& order);

    /// A plain copy that the plan keeps. `origin` is the constant to charge it to, if any.
    View keep(std::span<const float> elements, const Dims& dims, const Value& origin = {});

    /// Adds the kernel that computes `nodes` and leaves the last one's result in `result`.
    void emit(const std::string& what, Nodes nodes, std::vector<Operation> operations, const View& result);

private:
    struct Known {
        Nodes readers;
        std::size_t pendingReads = 0;
        std::vector<View> views;  ///< The first is where it was computed.
    };

    Plan& plan_;
    std::vector<Node> nodes_;
    std::vector<bool> lowered_;
    std::unordered_map<std::uint32_t, Known> values_;
};

/// The element of a float constant that has just one.
std::optional<float> scalarOf(const Value& value);

/// The other operand of a binary node.
Value partnerOf(const Node& node, const Value& operand);

}  // namespace opscope::onednn
