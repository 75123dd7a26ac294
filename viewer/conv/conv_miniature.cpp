#include "conv/conv_miniature.h"

#include <algorithm>

namespace opscope::viewer {
namespace {

using namespace conv;

constexpr std::size_t kSmallTensor = 150;

/// The field shrinks by whole strides, so that the last window ends as far from the edge as it really does.
FieldDim shrink(const FieldDim& real) {
    const std::int64_t span = real.transformedKernelSize();
    const std::int64_t outputs = real.kernelSize > 7 ? 2 : real.kernelSize > 3 || real.output.stride > 1 ? 3 : 4;
    const std::int64_t cut = real.input.truncationLower + real.input.truncationUpper;
    const std::int64_t outputCut = real.output.truncationLower + real.output.truncationUpper;
    FieldDim dim = real;
    for (dim.inputSize %= real.output.stride; dim.inputSize < real.inputSize; dim.inputSize += real.output.stride) {
        const std::int64_t kept = dim.inputSize - cut;
        if (kept < 3 || (kept - 1) * dim.input.dilation + 1 < span || dim.inputSize == dim.kernelSize) continue;
        if (dim.transformedInputSize() - span >= outputCut && dim.outputSize() >= outputs) return dim;
    }
    return real;
}

const ConvParams* paramsAt(const std::vector<ConvStep>& steps, StepKind kind) {
    const auto found =
        std::find_if(steps.begin(), steps.end(), [=](const ConvStep& step) { return step.kind == kind; });
    return found == steps.end() ? nullptr : &found->before;
}

/// A grain that pads the miniature by one where the real grain pads the real layer, and not at all elsewhere.
std::int64_t smallGrain(std::int64_t grain, std::int64_t realSize, std::int64_t smallSize) {
    return grain == 1 ? 1 : smallSize + (realSize % grain == 0 ? 0 : 1);
}

}  // namespace

std::vector<ConvStep> miniatureSteps(const ConvReport& report) {
    std::vector<ConvStep> real;
    real.reserve(report.steps.size());
    for (const StepReport& step : report.steps) real.push_back(step.step);
    ConvParams params = report.params;
    if (std::max({elementCount(params.activationShape()), elementCount(params.weightShape()),
                  elementCount(params.outputShape())}) <= kSmallTensor) {
        return real;
    }

    double taps = 1;
    for (FieldDim& dim : params.dims) {
        dim = shrink(dim);
        taps *= static_cast<double>(dim.kernelSize);
    }
    const auto limit = [](std::int64_t& size, std::int64_t most) { size = std::min(size, most); };
    limit(params.batchSize, taps > 1 ? 1 : 2);
    limit(params.inputChannelsPerConvGroup, taps > 16 ? 1 : taps > 1 ? 2 : 3);
    limit(params.outputChannelsPerConvGroup, 2);

    ConvPlan plan = report.chosen.plan;
    const std::int64_t groups = params.numConvGroups;
    const std::int64_t factor = plan.combineConvGroupsFactor;
    limit(plan.combineConvGroupsFactor, groups > factor ? 2 : 4);
    limit(params.numConvGroups, factor > 1 && groups % factor == 0 ? 4 : 3);

    plan.convGroupGrainSize = plan.inChanGrainSize = plan.outChanGrainSize = 1;
    std::vector<ConvStep> unpadded = planSteps(params, plan);
    const ConvParams* large = paramsAt(real, StepKind::GrainPadding);
    const ConvParams* small = paramsAt(unpadded, StepKind::Convolve);
    if (large == nullptr || small == nullptr) return unpadded;
    const ConvPlan& grains = report.chosen.plan;
    plan.convGroupGrainSize = smallGrain(grains.convGroupGrainSize, large->numConvGroups, small->numConvGroups);
    plan.inChanGrainSize =
        smallGrain(grains.inChanGrainSize, large->inputChannelsPerConvGroup, small->inputChannelsPerConvGroup);
    plan.outChanGrainSize =
        smallGrain(grains.outChanGrainSize, large->outputChannelsPerConvGroup, small->outputChannelsPerConvGroup);
    return planSteps(params, plan);
}

}  // namespace opscope::viewer
