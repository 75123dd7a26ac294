#pragma once

#include <span>
#include <vector>

#include <opscope/base/function_ref.h>
#include <opscope/eval/interpreter.h>

namespace opscope {

/// An observer that also sees each node's operands, and decides how the node is run.
class NodeInterceptor : public NodeObserver {
public:
    using Compute = FunctionRef<std::vector<Datum>(std::span<const Datum>)>;

    /// Returns the node's results. `compute` runs it on any operands, and may be called more than once.
    virtual std::vector<Datum> intercept(NodeId node, const Instance& instance, std::span<const Datum> operands,
                                         Compute compute) = 0;

    void beforeNode(NodeId /*node*/, const Instance& /*instance*/) override {}
    void afterNode(NodeId /*node*/, const Instance& /*instance*/, std::vector<Datum>& /*results*/) override {}
};

}  // namespace opscope
