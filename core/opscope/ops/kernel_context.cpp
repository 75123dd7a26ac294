#include <fmt/core.h>

#include <opscope/ops/kernel_context.h>

namespace opscope {

KernelContext::KernelContext(const OpContext& context, std::span<const Datum> inputs, std::vector<Type> outputTypes)
    : OpContext(context), inputs_(inputs), outputTypes_(std::move(outputTypes)), outputs_(context.outputCount()) {}

KernelContext::~KernelContext() = default;

const Datum& KernelContext::datum(std::size_t position) const {
    static const Datum omitted;
    return position < inputs_.size() ? inputs_[position] : omitted;
}

const Tensor& KernelContext::input(std::size_t position) const {
    const Datum& operand = datum(position);
    if (operand && !operand.tensor) {
        fail(fmt::format("operand {} must be a tensor, but is {}", position, toString(typeOf(operand))));
    }
    return operand.tensor;
}

const Type& KernelContext::outputType(std::size_t position) const {
    return outputTypes_.at(position);
}

Shape KernelContext::outputShape(std::size_t position) const {
    std::optional<Shape> shape = outputType(position).fixedShape();
    if (!shape) {
        fail(fmt::format("the shape of result {} cannot be worked out: it is {}", position,
                         toString(outputType(position))),
             "check the node's attributes and operands for sizes that overflow");
    }
    return std::move(*shape);
}

Tensor& KernelContext::output(std::size_t position) {
    Datum& result = outputs_.at(position);
    if (!result) result = Tensor::uninitialised(outputType(position).element, outputShape(position));
    return result.tensor;
}

void KernelContext::setOutput(std::size_t position, Datum datum) {
    if (position < outputs_.size()) outputs_[position] = std::move(datum);
}

}  // namespace opscope
