#pragma once

#include <string_view>
#include <vector>

#include <opscope/ops/infer_context.h>
#include <opscope/ops/op_context.h>

namespace opscope {

/// What an op's `expand` sees: it writes the node out as other ops. It is called with symbolic types when a
/// graph is opened, and again with exact ones before running.
class Expander : public OpContext {
public:
    using OpContext::OpContext;
    virtual ~Expander() = default;

    /// ValueId() for an omitted operand, which may be passed on as one.
    virtual ValueId input(std::size_t position) const = 0;

    /// Of an operand or of anything emitted so far. The reference lasts until the expansion is done.
    virtual const Fact& fact(ValueId value) const = 0;
    ElementType elementType(ValueId value) const { return fact(value).type.element; }

    /// Where the rank is unknown, this ends the expansion, and the results stay unknown until the graph runs.
    const Dims& dims(ValueId value) const;

    virtual ValueId constant(Tensor value) = 0;
    ValueId scalar(ElementType type, double value);
    ValueId ints(const Ints& values);  ///< An int64 vector, for shapes and axes.

    /// Adds a node with its newest meaning. Outside the main domain, write "domain::Op".
    virtual std::vector<ValueId> emitMany(std::string_view op, std::vector<ValueId> inputs, Attributes attributes,
                                          std::size_t results) = 0;
    ValueId emit(std::string_view op, std::vector<ValueId> inputs, Attributes attributes = {});

    /// A position past the node's last result is ignored.
    virtual void setOutput(std::size_t position, ValueId value) = 0;
};

}  // namespace opscope
