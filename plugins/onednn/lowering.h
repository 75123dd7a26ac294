#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/dataflow.h"
#include "plan.h"

namespace opscope::onednn {

/// Turns a unit's nodes into a plan, in execution order. It knows where each value lies.
class Lowering : public Dataflow {
public:
    Lowering(const plugin::Unit& unit, Plan& plan) : Dataflow(unit), plan_(plan) {}

    Plan& plan() { return plan_; }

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
    void emit(const std::string& what, const Nodes& nodes, std::vector<Operation> operations, const View& result);

    /// The two halves of emit(), for a result that is reordered between them.
    void addKernel(const std::string& what, Nodes nodes, std::vector<Operation> operations, const View& result);
    void define(const Value& value, const View& view);

private:
    Plan& plan_;
    std::unordered_map<std::uint32_t, std::vector<View>> views_;  ///< A value's first is where it was computed.
};

}  // namespace opscope::onednn
