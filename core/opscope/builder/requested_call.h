#pragma once

#include <string_view>
#include <vector>

#include <opscope/base/function_ref.h>
#include <opscope/ir/attribute.h>

namespace opscope {

/// An argument of a typed method that ONNX takes as an operand, such as Reshape's shape. It becomes a weight.
struct LiteralOperand {
    std::string_view name;
    Tensor tensor;  ///< No tensor leaves the operand out.
};

/// A request for one node.
struct OpCall {
    std::string_view api;
    std::string_view op;
    std::vector<ValueId> operands;
    Attributes attributes;
    std::vector<LiteralOperand> literals;  ///< They follow the operands.
    std::size_t results = 1;
    std::string_view domain;
    int since = 1;  ///< The first version of the domain in which the call means what it should.

    /// For StableHLO, where an op states its results' types. It is asked once the operands are known to be valid.
    const FunctionRef<std::vector<Type>()>* writtenTypes = nullptr;
    bool infer = true;  ///< Whether the op's own inference checks the call too.
};

}  // namespace opscope
