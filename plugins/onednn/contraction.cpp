#include "contraction.h"

namespace opscope::onednn {
namespace {

std::vector<float> rounded(const std::vector<double>& numbers) {
    return {numbers.begin(), numbers.end()};
}

Operation reorderOperation(const View& from, const Layout& source, const View& to, const Layout& destination) {
    return primitiveOperation(describeReorder(source, destination), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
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

    const Operation reorder = reorderOperation(source, layoutOf(source), {kPacked}, packed);
    std::vector<std::byte> scratch(reorder.scratchBytes);
    frame.scratch = scratch.data();
    reorder.run(frame);
    return {buffer};
}

/// The same elements in `packed`, through a reorder on every run if need be. Only the result's start has a meaning.
View packAtRunTime(Plan& plan, const View& view, const Layout& packed) {
    if (packed == layoutOf(view)) return view;
    View copy{plan.addReordered(packed.get_size())};
    plan.addKernel("reorder", {}, {reorderOperation(view, layoutOf(view), copy, packed)});
    return copy;
}

/// Takes oneDNN's choice of layouts for the images, unless it pads their channels.
bool chooseImageLayouts(const Contraction& contraction, const PostOps& post, const Dims& dims,
                        ContractionLayouts& layouts) {
    const Descriptor choice = contraction.describe(
        {anyLayout(contraction.source.dims), layouts.weights, layouts.bias, anyLayout(dims)}, post);
    const Layout source = choice.src_desc(0);
    const Layout destination = choice.dst_desc(0);
    if (source.get_size() != layouts.source.get_size() || destination.get_size() != layouts.destination.get_size() ||
        destination == layouts.destination || std::string_view(choice.impl_info_str()).substr(0, 4) != "jit:") {
        return false;
    }
    layouts.source = source;
    layouts.destination = destination;
    return true;
}

}  // namespace

void emitContraction(Lowering& lowering, const Contraction& contraction, const Epilogue& epilogue) {
    std::string name = contraction.name;
    ContractionLayouts layouts{
        .source = layoutOf(contraction.source),
        .weights = contraction.weightsStay ? layoutOf(contraction.weights) : anyLayout(contraction.weights.dims),
        .destination = contraction.destination};
    std::vector<Argument> arguments;
    if (epilogue.runTimeBias || !epilogue.bias.empty()) {
        layouts.bias = plainLayout(contraction.biasDims);
        arguments.push_back({DNNL_ARG_BIAS, epilogue.runTimeBias
                                                ? lowering.operand(epilogue.runTimeBias)
                                                : lowering.keep(rounded(epilogue.bias), contraction.biasDims)});
    }

    PostOps post{.addToDestination = static_cast<bool>(epilogue.residual)};
    const Activation activation = epilogue.activation.value_or(Activation{});
    if (activation.function) post.functions.push_back(*activation.function);
    if (activation.clamp) post.functions.push_back(activation.clamp->asEltwise());
    if (epilogue.residual) name += "+sum";
    if (epilogue.activation) name += "+" + activation.name;

    Plan& plan = lowering.plan();
    const View result = lowering.temporary(dimsOf(epilogue.result()), contraction.resultOrder);
    const bool blocked = contraction.mayBlockImages && chooseImageLayouts(contraction, post, result.dims, layouts);
    const Descriptor descriptor = contraction.describe(layouts, post);
    layouts.weights = descriptor.weights_desc(0);
    arguments.push_back({DNNL_ARG_WEIGHTS, contraction.constantWeights
                                               ? packConstantWeights(plan, contraction, epilogue.scale, layouts.weights)
                                               : packAtRunTime(plan, contraction.weights, layouts.weights)});
    arguments.push_back({DNNL_ARG_SRC, packAtRunTime(plan, contraction.source, layouts.source)});

    // Only elementwise work touches the blocked sums, so they can pass for a plain tensor.
    const View sums = blocked ? plainView(plan.addReordered(layouts.destination.get_size()), result.dims) : result;
    if (epilogue.residual) {
        const View residual = lowering.operand(epilogue.residual);
        if (blocked) {
            plan.addKernel("reorder", {}, {reorderOperation(residual, layoutOf(residual), sums, layouts.destination)});
        } else {
            plan.addCopy(residual, sums);
        }
    }
    arguments.push_back({DNNL_ARG_DST, sums});

    std::vector<Operation> operations{primitiveOperation(descriptor, arguments)};
    if (activation.needsFiniteValues()) {
        post.functions.pop_back();
        const Operation exact =
            primitiveOperation(contraction.describe(layouts, post), arguments, Creation::OnFirstUse);
        operations.front() = guardedOperation(operations.front(), {exact, activation.lastStepExactly(sums, sums)});
    }
    if (contraction.afterwards) operations.push_back(contraction.afterwards(result));
    lowering.addKernel(name, epilogue.nodes, std::move(operations), sums);
    if (blocked) {
        plan.addKernel("reorder", {}, {reorderOperation(sums, layouts.destination, result, contraction.destination)});
    }
    lowering.define(epilogue.result(), result);
}

}  // namespace opscope::onednn
