#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <opscope/ops/op_context.h>
#include <opscope/tensor/datum.h>

namespace opscope {

/// What a reference kernel sees. Inference has already accepted these very operands.
/// A kernel reads like the op's definition, computes in double (or int64), and rounds once, as it writes.
/// It is not called when inference shows that every result is an empty tensor.
class KernelContext : public OpContext {
public:
    KernelContext(const OpContext& context, std::span<const Datum> inputs, std::vector<Type> outputTypes);
    virtual ~KernelContext();
    KernelContext(const KernelContext&) = delete;
    KernelContext& operator=(const KernelContext&) = delete;

    const Tensor& input(std::size_t position) const;  ///< No tensor for an omitted operand.
    const Datum& datum(std::size_t position) const;   ///< For operands that need not be tensors.

    const Type& outputType(std::size_t position) const;
    Shape outputShape(std::size_t position) const;

    /// The result, made on first use with its inferred type and shape. The kernel must write every element.
    Tensor& output(std::size_t position);

    /// For a result that shares an operand's elements, is no tensor, or has a shape that inference cannot give.
    /// A position past the node's last result is ignored.
    void setOutput(std::size_t position, Datum datum);

    /// Runs a subgraph. Error bounds travel with the data.
    virtual std::vector<Datum> callBlock(BlockId block, std::vector<Datum> arguments, std::int64_t iteration) = 0;

    /// For a random op: the same on every run, and different for each node and each trip of a loop.
    virtual std::uint64_t seed() const = 0;

    std::vector<Datum>& results() { return outputs_; }

private:
    std::span<const Datum> inputs_;
    std::vector<Type> outputTypes_;
    std::vector<Datum> outputs_;
};

}  // namespace opscope
