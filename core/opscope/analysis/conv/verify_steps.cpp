#include <algorithm>

#include <fmt/core.h>

#include <opscope/analysis/conv/conv_report.h>
#include <opscope/base/progress.h>
#include <opscope/base/random.h>
#include <opscope/conv/execute.h>

namespace opscope {
namespace {

using conv::ConvParams;
using conv::ConvState;
using conv::ConvStep;
using conv::StepKind;

/// What one verification may take: a few seconds, and a few hundred megabytes.
constexpr double kMostMultiplications = 2e9;
constexpr double kMostElements = 2e7;  // In one tensor.

/// As a double, which cannot overflow.
double sizeOf(const Shape& shape) {
    double size = 1;
    for (const std::int64_t extent : shape) size *= static_cast<double>(extent);
    return size;
}

bool affordable(const std::vector<ConvStep>& steps) {
    double multiplications = 0;
    for (const ConvStep& step : steps) {
        if (step.undo || step.kind == StepKind::Convolve) continue;
        const ConvParams& params = step.after;
        const double outputs = sizeOf(params.outputShape());
        if (std::max({outputs, sizeOf(params.activationShape()), sizeOf(params.weightShape())}) > kMostElements)
            return false;
        auto each = static_cast<double>(params.inputChannelsPerConvGroup);
        for (const conv::FieldDim& dim : params.dims) each *= static_cast<double>(dim.kernelSize);
        multiplications += outputs * each;
    }
    return multiplications <= kMostMultiplications;
}

/// Lowers the batch size, or else the largest count of channels or groups. No precondition of a plan depends on these.
/// A count stays above one for as long as it can, since a single entry hides mistakes of order, and becomes odd, so
/// that there is still something to pad.
bool shrink(ConvParams& params) {
    if (params.batchSize > 2) {
        params.batchSize = 2;
        return true;
    }
    std::int64_t& largest = *std::max({&params.inputChannelsPerConvGroup, &params.outputChannelsPerConvGroup,
                                       &params.numConvGroups, &params.batchSize},
                                      [](const std::int64_t* a, const std::int64_t* b) { return *a < *b; });
    if (largest <= 1) return false;
    largest = largest > 3 ? (largest / 2) | 1 : largest - 1;
    return true;
}

/// None is zero, so that an element taken for padding shows.
Tensor smallIntegers(const Shape& shape, Random& random) {
    Tensor tensor = Tensor::uninitialised(ElementType::Float32, shape);
    for (float& element : tensor.mutableAs<float>()) {
        const int drawn = static_cast<int>(random.bits() % 32) - 16;
        element = static_cast<float>(drawn < 0 ? drawn : drawn + 1);
    }
    return tensor;
}

bool equal(const Tensor& a, const Tensor& b) {
    return a && b && a.shape() == b.shape() && a.toDoubles() == b.toDoubles();
}

/// Applies the undoings of the first `done` steps to an output.
Tensor undo(const std::vector<ConvStep>& steps, std::size_t done, Tensor output) {
    const std::span<const ConvStep> applied(steps.data(), done);
    for (const ConvStep& step : steps) {
        const auto undoes = [&](const ConvStep& other) { return other.kind == step.kind; };
        if (step.undo && step.output && std::any_of(applied.begin(), applied.end(), undoes))
            output = conv::apply(*step.output, output);
    }
    return output;
}

/// The verdict on each step. The convolution and the undoings share one: that on the final result.
std::vector<bool> judge(const ConvParams& params, const std::vector<ConvStep>& steps, Progress* progress) {
    Random random(1);
    ConvState state{.activations = smallIntegers(params.activationShape(), random),
                    .weights = smallIntegers(params.weightShape(), random)};
    const Tensor direct = conv::convolve(params, state.activations, state.weights);

    // `output` is always the convolution of `state` under `current`.
    ConvParams current = params;
    Tensor output = direct;
    std::vector<bool> verdicts;
    verdicts.reserve(steps.size());
    for (const ConvStep& step : steps) {
        advance(progress, "verifying", verdicts.size(), steps.size());
        if (step.kind == StepKind::Zero) {
            verdicts.push_back(equal(Tensor(ElementType::Float64, direct.shape()), direct));
        } else if (step.undo) {
            verdicts.push_back(verdicts.back());
        } else {
            const ConvState next = step.kind == StepKind::Convolve ? state : conv::applyStep(step, state);
            const bool fits = next.activations.shape() == step.after.activationShape() &&
                              next.weights.shape() == step.after.weightShape();
            if (!fits) break;
            if (step.after != current || !equal(next.activations, state.activations) ||
                !equal(next.weights, state.weights)) {
                output = conv::convolve(step.after, next.activations, next.weights);
            }
            state = next;
            current = step.after;
            verdicts.push_back(equal(undo(steps, verdicts.size() + 1, output), direct));
        }
    }
    // Nothing can follow from operands of the wrong shape.
    verdicts.resize(steps.size(), false);
    return verdicts;
}

}  // namespace

void verifySteps(ConvReport& report, Progress* progress) {
    ConvParams params = report.params;
    std::vector<ConvStep> steps;
    steps.reserve(report.steps.size());
    for (StepReport& step : report.steps) {
        step.verified.reset();
        steps.push_back(step.step);
    }
    while (!affordable(steps)) {
        if (!shrink(params)) {
            report.notes.emplace_back("not verified: under this plan the field is too large, even with one channel");
            return;
        }
        steps = conv::planSteps(params, report.chosen.plan);
    }
    const std::vector<bool> verdicts = judge(params, steps, progress);
    // The smaller layer may lack a step, such as padding that it has no need of. That one stays unchecked.
    for (StepReport& shown : report.steps) {
        for (std::size_t i = 0; i < steps.size(); ++i) {
            if (steps[i].kind == shown.step.kind && steps[i].undo == shown.step.undo && steps[i].dim == shown.step.dim)
                shown.verified = shown.verified.value_or(true) && verdicts[i];
        }
    }
    if (params == report.params) return;
    report.notes.push_back("too large to verify whole, so verified on a smaller batch or fewer channels: " +
                           toString(params));
    report.verifiedOn = std::move(params);
}

std::optional<bool> allVerified(const ConvReport& report) {
    std::optional<bool> verdict = true;
    for (const StepReport& step : report.steps) {
        if (step.verified == false) return false;
        if (!step.verified) verdict.reset();
    }
    return verdict;
}

}  // namespace opscope
