#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <opscope/ops/op_context.h>

namespace opscope {

/// All that is known of a value before running.
struct Fact {
    Type type;
    LazyTensor constant;           ///< Its elements, if they are the same on every run.
    std::optional<Dims> elements;  ///< Else, of a small tensor computed from sizes: each as an expression of them.
};

/// Two sizes that a node needs to agree, though they are not written alike.
struct DimConstraint {
    Dim a;
    Dim b;
    bool broadcast = false;  ///< Either may be 1 instead.
    NodeId node;
};

/// Thrown by InferContext::dims() to end an inference that cannot go on. It is no error.
struct RankUnknown {};

/// What an op's `infer` sees. An operand of unknown type reads as a tensor of unknown element type and rank,
/// and passes every check.
class InferContext : public OpContext {
public:
    InferContext(const OpContext& context, std::span<const Fact* const> inputs);
    virtual ~InferContext();
    InferContext(const InferContext&) = delete;
    InferContext& operator=(const InferContext&) = delete;

    const Fact& fact(std::size_t position) const;  ///< Empty for an omitted operand.
    const Type& type(std::size_t position) const { return fact(position).type; }
    ElementType elementType(std::size_t position) const;  ///< Throws unless it may be a tensor.
    bool ranked(std::size_t position) const { return type(position).dims.has_value(); }

    /// Where the rank is unknown, this ends the inference. Results not yet set then become tensors of unknown rank
    /// with operand 0's element type, so an op whose results have another type sets them to Type::unranked first.
    const Dims& dims(std::size_t position) const;
    std::size_t rank(std::size_t position) const { return dims(position).size(); }

    /// The operand's elements, or no tensor if they are not known yet. Before a kernel call they always are.
    Tensor constant(std::size_t position) const;

    /// The same, of an integer operand, as a flat list.
    std::optional<Ints> ints(std::size_t position) const;

    /// An integer or bool operand's elements as sizes, some of which may be symbolic or unknown.
    /// Nothing if not even their number is known, or if there are more than a shape computation would have.
    std::optional<Dims> elements(std::size_t position) const;

    /// Checks that throw an Error with what was expected and what came.
    void requireFloat(std::size_t position) const;
    void requireInteger(std::size_t position) const;
    void requireNumber(std::size_t position) const;  ///< Float or integer.
    void requireElementType(std::size_t position, ElementType expected) const;
    void requireRank(std::size_t position, std::size_t least, std::size_t most) const;

    /// The element type that these operands, where present, must share.
    ElementType commonElementType(Operands operands) const;

    /// The better known of two sizes that must be equal. `what` names them in the error: "inner sizes".
    Dim unify(const Dim& a, const Dim& b, std::string_view what);

    /// NumPy's broadcasting.
    Dims broadcast(const Dims& a, const Dims& b);

    /// A position past the node's last result is ignored.
    void setOutput(std::size_t position, Type type);
    void setOutput(std::size_t position, ElementType element, Dims dims);
    void setOutputFact(std::size_t position, Fact fact);

    /// Gives the elements of an integer or bool result whose type is set, as Shape does, and Mul of two sizes.
    void setElements(std::size_t position, Dims elements);

    /// The facts of a subgraph's outputs, given those of its inputs.
    virtual std::vector<Fact> inferBlock(BlockId block, std::vector<Fact> arguments) = 0;

    std::vector<Fact>& results() { return outputs_; }
    std::vector<DimConstraint>& constraints() { return constraints_; }

private:
    std::span<const Fact* const> inputs_;
    std::vector<Fact> outputs_;
    std::vector<DimConstraint> constraints_;
};

/// The most elements that a tensor may have for inference to follow its contents.
inline constexpr std::size_t kMostTrackedElements = 64;

}  // namespace opscope
