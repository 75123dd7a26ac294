// The cost model follows the xsmm plugin's kernel: a product holds up to 3 rows of 4 vectors of output channels in
// registers, and walks along the last field dimension. The constants are fitted to one AVX2 core with the benchmark
// tests/bench/conv_plans.cpp. Only their ratios decide anything.
#include <algorithm>
#include <cmath>

#include <opscope/base/error.h>
#include <opscope/conv/planner.h>
#include <opscope/conv/steps.h>

namespace opscope::conv {
namespace {

constexpr std::int64_t kLanes = 8;
constexpr std::int64_t kBlockChannels = 4 * kLanes;
constexpr std::int64_t kBlockRows = 3;
constexpr double kPanelDepth = 128;

constexpr double kCycleNs = 0.4;
constexpr double kLatencyCycles = 3;
constexpr double kTapCycles = 4;
constexpr double kPanelCycles = 10;
constexpr double kCallNs = 6;
constexpr double kDepthwiseNs = 0.08;  // For one multiplication.
constexpr double kCopyByteNs = 0.06;
constexpr double kCopyRunNs = 4;
constexpr double kWeightByteNs = 0.03;
constexpr double kPackElementNs = 1;

/// A plan that is estimated at more than this many times the best is not worth listing.
constexpr double kHopeless = 8;

double real(std::int64_t n) {
    return static_cast<double>(n);
}

double elementsOf(const Shape& shape) {
    double count = 1;
    for (const std::int64_t size : shape) count *= real(size);
    return count;
}

double copyNs(double elements, double runLength) {
    return elements * (sizeof(float) * kCopyByteNs + kCopyRunNs / std::max(1.0, runLength));
}

double copyNs(const ConvStep& step, const ElementMap& map) {
    if (map.keepsOrder) return 0;
    const bool transposes = step.undo && step.kind == StepKind::SwapOperands;
    return copyNs(elementsOf(map.after), transposes ? 1 : real(std::min(map.before.back(), map.after.back())));
}

/// Of the kernel's own copy of the input, which it makes if padding, dilation or a flip is left.
double stagingNs(const ConvParams& params, bool interleaved) {
    const auto moves = [](const FieldDim& dim) {
        return dim.input.dilation > 1 || dim.input.paddingLower + dim.input.paddingUpper > 0 || dim.input.flip;
    };
    if (std::none_of(params.dims.begin(), params.dims.end(), moves)) return 0;
    const double channels = real(params.inputChannelsPerConvGroup);
    double elements = real(params.batchSize) * real(params.numConvGroups) * channels;
    for (const FieldDim& dim : params.dims) elements *= real(dim.transformedInputSize());
    const FieldDim& last = params.dims.back();
    const double pixel = channels * (interleaved ? real(params.numConvGroups) : 1);
    return copyNs(elements, pixel * (last.input.dilation > 1 || last.input.flip ? 1 : real(last.inputSize)));
}

/// For one input channel of one tap, over a line of `rows` and a block of `channels`.
double blockCycles(std::int64_t rows, std::int64_t channels) {
    if (channels == 0) return 0;
    const double passes = std::ceil(real(rows) / kBlockRows);
    const double vectors = std::ceil(real(channels) / kLanes);
    return std::max(passes * kLatencyCycles, real(rows) * vectors / 2);
}

double multiplyNs(const ConvParams& params, bool interleaved) {
    double taps = 1;
    double lines = real(params.batchSize);
    std::int64_t rows = 1;
    for (const FieldDim& dim : params.dims) {
        taps *= real(dim.kernelSize - dim.kernel.truncationLower - dim.kernel.truncationUpper);
        lines *= real(rows);
        rows = dim.outputSize() - dim.output.paddingLower - dim.output.paddingUpper;
    }
    const double groups = real(params.numConvGroups);
    const std::int64_t channels = params.outputChannelsPerConvGroup;
    if (interleaved && params.inputChannelsPerConvGroup == 1 && channels == 1) {
        return lines * real(rows) * taps * std::max(groups, real(kBlockChannels)) * kDepthwiseNs;
    }
    const double depth = taps * real(params.inputChannelsPerConvGroup);
    const double panels = std::ceil(depth / kPanelDepth);
    const double blocks = std::ceil(real(channels) / kBlockChannels);
    const double passes = std::ceil(real(rows) / kBlockRows);
    const std::int64_t wholeBlocks = channels / kBlockChannels;
    const double products =
        depth * (real(wholeBlocks) * blockCycles(rows, kBlockChannels) + blockCycles(rows, channels % kBlockChannels));
    const double overhead = blocks * passes * (std::max(taps, panels) * kTapCycles + panels * kPanelCycles);
    const double lineNs = (products + overhead) * kCycleNs + blocks * panels * kCallNs;
    return groups * (lines * lineNs + depth * real(channels) * sizeof(float) * kWeightByteNs);
}

const ConvStep* convolveStep(const std::vector<ConvStep>& steps) {
    const auto found =
        std::find_if(steps.begin(), steps.end(), [](const ConvStep& step) { return step.kind == StepKind::Convolve; });
    return found == steps.end() ? nullptr : &*found;
}

/// The field dimensions that pass a test, the last first.
template <class Test>
std::vector<std::int64_t> dimsWhere(const ConvParams& params, const Test& test) {
    std::vector<std::int64_t> dims;
    for (std::size_t d = params.dims.size(); d-- > 0;) {
        if (test(params.dims[d])) dims.push_back(static_cast<std::int64_t>(d));
    }
    return dims;
}

bool isPointwise(const FieldDim& dim) {
    return dim.transformedKernelSize() == 1 && dim.input == OperandTransform{} && dim.output == OutputTransform{};
}

bool canDilateAfterwards(const FieldDim& dim) {
    return dim.input.dilation > 1 && dim.input.paddingLower + dim.input.paddingUpper == 0 && dim.output.stride == 1 &&
           dim.output.truncationLower + dim.output.truncationUpper == 0 && dim.transformedKernelSize() == 1;
}

/// The plan, with the batch and every dimension that allows it flattened, if that makes a longer line.
ConvPlan flattened(const ConvParams& params, ConvPlan plan) {
    const std::vector<ConvStep> steps = planSteps(params, plan);
    const ConvStep* convolve = convolveStep(steps);
    if (convolve == nullptr) return plan;
    const ConvParams& left = convolve->before;
    std::vector<std::int64_t> entries{0};
    double outer = real(left.batchSize);
    double size = 1;
    for (std::size_t d = 0; d < left.dims.size(); ++d) {
        if (!isPointwise(left.dims[d])) continue;
        entries.push_back(static_cast<std::int64_t>(d) + 1);
        outer *= size;
        size = real(left.dims[d].inputSize);
    }
    if (entries.size() > 1 && outer > 1) plan.flattenDims = std::move(entries);
    return plan;
}

/// Before flattening. The simplest come first, and so win ties.
std::vector<ConvPlan> candidates(const ConvParams& params) {
    std::vector<ConvPlan> plans(1);
    const auto add = [&](auto member, auto value, ConvPlan plan = {}) {
        plan.*member = std::move(value);
        plans.push_back(std::move(plan));
    };
    add(&ConvPlan::dilatePostConv, dimsWhere(params, canDilateAfterwards));
    const std::vector<std::int64_t> windowed = dimsWhere(params, [](const FieldDim& d) { return !isPointwise(d); });
    for (auto end = windowed.begin(); end != windowed.end();) {
        add(&ConvPlan::expandDims, std::vector<std::int64_t>(windowed.begin(), ++end));
    }
    if (windowed.size() > 1) add(&ConvPlan::expandDims, std::vector{windowed.back()});
    add(&ConvPlan::swapOperands, true);
    add(&ConvPlan::expandDims, windowed, plans.back());
    if (params.outputChannelsPerConvGroup < kBlockChannels && !windowed.empty()) {
        add(&ConvPlan::outChanFlattenDims, std::vector{windowed.front()});
    }
    for (std::int64_t factor = 2; factor <= params.numConvGroups; factor *= 2) {
        if (params.outputChannelsPerConvGroup > kBlockChannels / factor) break;
        add(&ConvPlan::combineConvGroupsFactor, factor);
    }
    if (params.outputChannelsPerConvGroup % kLanes != 0) add(&ConvPlan::outChanGrainSize, kLanes);
    return plans;
}

}  // namespace

PlanCost estimateCost(const ConvParams& params, const ConvPlan& plan) {
    PlanCost cost{.plan = plan};
    const std::vector<ConvStep> steps = planSteps(params, plan);
    const ConvStep* convolve = convolveStep(steps);
    if (convolve == nullptr) return cost;

    // Only what descends from the input is copied on each inference, and a swap makes that the weights.
    Operand live = Operand::Activations;
    double inputNs = 0;
    double outputNs = 0;
    for (const ConvStep& step : steps) {
        if (step.undo && step.output) {
            outputNs += copyNs(step, *step.output);
            cost.bytesCopied += step.output->bytesCopied;
        } else if (step.activations && step.weights) {
            live = step.activations->from == live ? Operand::Activations : Operand::Weights;
            const ElementMap& map = live == Operand::Activations ? *step.activations : *step.weights;
            inputNs += copyNs(step, map);
            cost.bytesCopied += map.bytesCopied;
        }
    }
    const ConvParams& left = convolve->before;
    if (live == Operand::Weights) inputNs += elementsOf(left.weightShape()) * kPackElementNs;
    // Between layers the groups are interleaved, and a step that copies needs them apart.
    const bool grouped = params.numConvGroups > 1;
    const bool interleaved = grouped && inputNs + outputNs == 0;
    if (grouped && inputNs > 0) {
        inputNs += copyNs(elementsOf(params.activationShape()), real(params.inputChannelsPerConvGroup));
    }
    if (grouped && outputNs > 0) {
        outputNs += copyNs(elementsOf(params.outputShape()), real(params.outputChannelsPerConvGroup));
    }
    cost.copyNs = inputNs + outputNs + stagingNs(left, interleaved);
    cost.multiplyNs = multiplyNs(left, interleaved);
    cost.usefulShare = convolve->usefulShare;
    return cost;
}

std::vector<PlanCost> weighPlans(const ConvParams& params) {
    std::vector<PlanCost> costs{estimateCost(params, {})};
    const ConvParams canonical = canonicalise(params);
    if (isZero(canonical)) return costs;
    const auto weigh = [&](const ConvPlan& plan) {
        const auto same = [&](const PlanCost& cost) { return cost.plan == plan; };
        if (std::none_of(costs.begin(), costs.end(), same)) costs.push_back(estimateCost(params, plan));
    };
    for (const ConvPlan& plan : candidates(canonical)) {
        try {
            weigh(plan);
            weigh(flattened(params, plan));
        } catch (const Error&) {
            continue;  // Its tensors would be too large to count.
        }
    }
    std::stable_sort(costs.begin(), costs.end(),
                     [](const PlanCost& a, const PlanCost& b) { return a.totalNs() < b.totalNs(); });
    const double limit = kHopeless * costs.front().totalNs();
    std::erase_if(costs, [&](const PlanCost& cost) { return cost.totalNs() > limit && cost.plan != ConvPlan{}; });
    return costs;
}

}  // namespace opscope::conv
