#pragma once

#include <string>
#include <vector>

#include <opscope/ir/graph.h>
#include <opscope/ops/infer_context.h>
#include <opscope/tensor/datum.h>

namespace opscope::test {

/// One node to try: `Op{"Softmax", {{"axis", 0}}}.run({x})`. Outside the main domain, write "domain::Op".
/// An empty Datum, Tensor or Fact is an omitted operand.
struct Op {
    std::string name;
    Attributes attributes;
    int version = kLatestOpset;
    std::size_t results = 1;

    /// A graph of this node alone, with an input of each of these types.
    Graph graph(const std::vector<Type>& operands) const;

    Tensor run(const std::vector<Datum>& operands) const;
    std::vector<Datum> runAll(const std::vector<Datum>& operands) const;

    /// The first result with its error bound. An operand may carry a bound of its own.
    Datum runBounded(const std::vector<Datum>& operands) const;

    /// The facts of the results. Throws what inference reports.
    std::vector<Fact> inferAll(const std::vector<Fact>& operands) const;

    /// The first result's type as text: "float32[batch, 3]".
    std::string infer(const std::vector<Fact>& operands) const;
};

/// A tensor of which only the type is known: `typed("batch,3,?")`.
Fact typed(const std::string& dims, ElementType element = ElementType::Float32);

Fact known(const Tensor& constant);

/// An int64 vector that holds these sizes, as Shape would give: `sizes("batch,12")`.
Fact sizes(const std::string& dims);

}  // namespace opscope::test
