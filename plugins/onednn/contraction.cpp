#include "contraction.h"

namespace opscope::onednn {
namespace {

std::vector<float> rounded(const std::vector<double>& numbers) {
    return {numbers.begin(), numbers.end()};
}

View packConstantWeights(Plan& plan, const Contraction& contraction, const std::vector<double>& scale,
                         const Layout& packed) {
    enum : BufferId { kElements, kFactors, kScaled, kPacked };
    const Floats weights(contraction.constantWeights);
    const std::span<const float> elements = weights.all();
    const BufferId buffer = plan.addWeights(packed.get_size(), contraction.constantWeights);
    std::vector<float> factors = rounded(scale);
    std::vector<float> scaled(scale.empty() ? 0 : elements.size());
    Frame frame{{const_cast<float*>(elements.data()), factors.data(), scaled.data(), plan.data(buffer)}};

    View source = contraction.weights;
    source.buffer = kElements;
    if (!scale.empty()) {
        const View original = source;
        source.buffer = kScaled;
        loopOperation(source, original, plainView(kFactors, contraction.scaleDims), rowOf(std::multiplies<>()))
            .run(frame);
    }
    if (!allFinite({frame.at(source), elements.size()})) plan.assumeNonFinite();

    const Operation reorder = primitiveOperation(describeReorder(layoutOf(source), packed),
                                                 {{DNNL_ARG_FROM, source}, {DNNL_ARG_TO, {kPacked}}});
    std::vector<std::byte> scratch(reorder.scratchBytes);
    frame.scratch = scratch.data();
    reorder.run(frame);
    return {buffer};
}

View packRunTimeWeights(Plan& plan, const View& weights, const Layout& packed) {
    if (packed == layoutOf(weights)) return weights;
    View copy{plan.addReordered(packed.get_size())};
    const Descriptor reorder = describeReorder(layoutOf(weights), packed);
    plan.addKernel("reorder", {}, {primitiveOperation(reorder, {{DNNL_ARG_FROM, weights}, {DNNL_ARG_TO, copy}})});
    return copy;
}

}  // namespace

void emitContraction(Lowering& lowering, const Contraction& contraction, const Epilogue& epilogue) {
    std::string name = contraction.name;
    ContractionLayouts layouts{
        .source = layoutOf(contraction.source),
        .weights = contraction.weightsStay ? layoutOf(contraction.weights) : anyLayout(contraction.weights.dims),
        .destination = contraction.destination};
    std::vector<Argument> arguments{{DNNL_ARG_SRC, contraction.source}};
    if (epilogue.runTimeBias || !epilogue.bias.empty()) {
        layouts.bias = plainLayout(contraction.biasDims);
        arguments.push_back({DNNL_ARG_BIAS, epilogue.runTimeBias
                                                ? lowering.operand(epilogue.runTimeBias)
                                                : lowering.keep(rounded(epilogue.bias), contraction.biasDims)});
    }

    PostOps post{.addToDestination = static_cast<bool>(epilogue.residual)};
    const Activation activation = epilogue.activation.value_or(Activation{});
    if (activation.function) post.functions.push_back(*activation.function);
    const PostOps unclamped = post;
    if (activation.clamp) post.functions.push_back(activation.clamp->asEltwise());
    if (epilogue.residual) name += "+sum";
    if (epilogue.activation) name += "+" + activation.name;

    const Descriptor descriptor = contraction.describe(layouts, post);
    layouts.weights = descriptor.weights_desc(0);
    arguments.push_back(
        {DNNL_ARG_WEIGHTS, contraction.constantWeights
                               ? packConstantWeights(lowering.plan(), contraction, epilogue.scale, layouts.weights)
                               : packRunTimeWeights(lowering.plan(), contraction.weights, layouts.weights)});

    const View result = lowering.temporary(dimsOf(epilogue.result()), contraction.resultOrder);
    if (epilogue.residual) lowering.plan().addCopy(lowering.operand(epilogue.residual), result);
    arguments.push_back({DNNL_ARG_DST, result});

    std::vector<Operation> operations{primitiveOperation(descriptor, arguments)};
    if (activation.clamp) {
        const Operation exact =
            primitiveOperation(contraction.describe(layouts, unclamped), arguments, Creation::OnFirstUse);
        operations.front() = guardedOperation(operations.front(), {exact, activation.clamp->exactly(result, result)});
    }
    if (contraction.afterwards) operations.push_back(contraction.afterwards(result));
    lowering.emit(name, epilogue.nodes, std::move(operations), result);
}

}  // namespace opscope::onednn
