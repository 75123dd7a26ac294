#pragma once

#include <optional>
#include <span>
#include <vector>

#include <opscope/ir/graph.h>
#include <opscope/ops/infer_context.h>
#include <opscope/tensor/datum.h>
#include <opscope/tensor/precision.h>

// Calls of one op's functions, shared by inference, expansion and the interpreter.
namespace opscope {

/// How a control-flow op reaches its subgraphs. By default nothing is known of them, and they cannot run.
class BlockCaller {
public:
    explicit BlockCaller(const Graph& graph) : graph_(&graph) {}
    virtual ~BlockCaller() = default;
    virtual std::vector<Fact> inferBlock(BlockId block, std::vector<Fact> arguments);
    virtual std::vector<Datum> callBlock(BlockId block, std::vector<Datum> arguments, std::int64_t iteration);

    /// The same, unseen by observers, for a region that runs once for each element.
    virtual std::vector<Datum> callUnobserved(BlockId block, std::vector<Datum> arguments, bool trackErrors);
    virtual std::uint64_t seed() const { return 0; }
    const Graph& graph() const { return *graph_; }

private:
    const Graph* graph_;
};

/// The facts of a node's results, with small constants folded and symbolic sizes followed through the kernel.
/// An omitted operand is null.
std::vector<Fact> inferOp(const OpDef& op, const Node& node, std::span<const Fact* const> operands, BlockCaller& caller,
                          std::vector<DimConstraint>* constraints = nullptr);

/// The facts of a subgraph's outputs, from `facts` (by value index) of what it captures. `call` holds the attributes
/// of the function that it lies in, or is null. A bad node is no error here: its results are as declared.
std::vector<Fact> inferSubgraph(const Graph& graph, BlockId block, std::vector<Fact> arguments,
                                std::vector<Fact>& facts, const Attributes* call);

/// Checks the operands by inference, then runs the op's kernel.
std::vector<Datum> callKernel(const OpDef& op, const Node& node, std::span<const Datum> operands, BlockCaller& caller);

/// Gives the kernel's results their error bounds.
void addBounds(const OpDef& op, const Node& node, std::span<const Datum> operands, std::span<Datum> results,
               Precision precision, BlockCaller& caller);

/// Throws unless the node has as many operands and results as its op takes.
void checkArity(const OpDef& op, const Node& node);

/// Data as facts, in the form that inference takes.
struct OperandFacts {
    explicit OperandFacts(std::span<const Datum> operands);
    std::vector<Fact> facts;
    std::vector<const Fact*> pointers;
};

/// The attributes that a call gives a function's body: its own, and the function's defaults for the rest.
Attributes callAttributes(const Function& function, const Node& call);

/// A copy of `node` whose references to its function's attributes are replaced. Nothing if it has none.
std::optional<Node> resolveReferences(const Node& node, const Attributes* call);

/// Throws unless a block takes `inputs` arguments and gives at least `outputs` results.
void checkCall(const Block& block, std::size_t inputs, std::size_t outputs);

}  // namespace opscope
