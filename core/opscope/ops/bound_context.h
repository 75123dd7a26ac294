#pragma once

#include <span>
#include <vector>

#include <opscope/ops/op_context.h>
#include <opscope/tensor/datum.h>

namespace opscope {

/// What an op's `bound` sees, after its kernel has run.
///
/// For each result element it gives how far from the kernel's value a correct implementation may land, when that
/// implementation computes with unit roundoff unit() from operands that are each off by up to inputBound().
/// Bounds are float64 tensors of the result's shape. They are per element, never scaled by the whole tensor.
/// Infinity or NaN means that the element cannot be judged. A result whose bound is not set is exact.
class BoundContext : public OpContext {
public:
    BoundContext(const OpContext& context, std::span<const Datum> inputs, std::span<Datum> outputs, double unit);
    virtual ~BoundContext();
    BoundContext(const BoundContext&) = delete;
    BoundContext& operator=(const BoundContext&) = delete;

    const Tensor& input(std::size_t position) const;       ///< No tensor for an omitted operand.
    const Tensor& inputBound(std::size_t position) const;  ///< No tensor for an exact one.
    const Tensor& output(std::size_t position) const;      ///< No tensor for an unwanted result.
    bool exact(Operands operands = Operands::all()) const;

    /// The unit roundoff of the arithmetic: float32's for float32 and narrower operands, unless the user says else.
    double unit() const { return unit_; }

    /// Sets a bound, to which the rounding of a float result to its element type is added. It is changed in place.
    void setBound(std::size_t position, Tensor bound);

    /// Sets a bound as it is, for a result that is never rounded: a maximum, a comparison, a sign change.
    void setUnroundedBound(std::size_t position, Tensor bound);

    /// Says that nothing is known of any result.
    void setUnbounded();

    /// Runs this op's kernel on other operands, such as float64 magnitudes, with some attributes replaced.
    virtual std::vector<Tensor> rerun(std::vector<Tensor> operands, const Attributes& replaced) = 0;

private:
    std::span<const Datum> inputs_;
    std::span<Datum> outputs_;
    double unit_;
};

/// The `bound` of an op that is exact on exact operands, and of which nothing else is known.
void boundExact(BoundContext& context);

}  // namespace opscope
