// The yardstick for every plan, so it follows the definition and shares no arithmetic with the steps, the canonical
// form or the reference ops. Zeros of padding and dilation are skipped, never multiplied.

#include <algorithm>
#include <array>

#include <opscope/base/parallel.h>
#include <opscope/conv/execute.h>
#include <opscope/conv/operands.h>

namespace opscope::conv {
namespace {

constexpr std::size_t kProductsPerTask = 1 << 18;

/// A stored input position and a stored kernel position that are multiplied, each row-major over its field.
struct Tap {
    std::size_t input = 0;
    std::size_t kernel = 0;
};

std::size_t toSize(std::int64_t value) {
    return static_cast<std::size_t>(value);
}

/// Finds the taps of one output position after another, reusing its buffers.
class TapFinder {
public:
    explicit TapFinder(const ConvParams& params) : dims_(params.dims) {}

    const std::vector<Tap>& at(std::span<const std::int64_t> coordinates) {
        taps_.assign(1, Tap{});
        for (std::size_t d = 0; d < dims_.size(); ++d) {
            const FieldDim& dim = dims_[d];
            findAlong(dim, coordinates[d]);
            outer_.swap(taps_);
            taps_.clear();
            for (const Tap& outer : outer_) {
                for (const Tap& inner : along_) {
                    taps_.push_back({outer.input * toSize(dim.inputSize) + inner.input,
                                     outer.kernel * toSize(dim.kernelSize) + inner.kernel});
                }
            }
        }
        return taps_;
    }

private:
    void findAlong(const FieldDim& dim, std::int64_t output) {
        along_.clear();
        const std::int64_t unpadded = output - dim.output.paddingLower;
        if (unpadded < 0 || unpadded >= dim.unpaddedOutputSize()) return;
        const std::int64_t window = dim.output.truncationLower + unpadded * dim.output.stride;
        const std::int64_t lastOfInput = dim.transformedInputSize() - 1;
        const std::int64_t lastOfKernel = dim.transformedKernelSize() - 1;
        const std::int64_t keptInputs = dim.keptInputSize();
        for (std::int64_t k = 0, count = dim.keptKernelSize(); k < count; ++k) {
            const std::int64_t unflipped = dim.kernel.paddingLower + k * dim.kernel.dilation;
            const std::int64_t met = window + (dim.kernel.flip ? lastOfKernel - unflipped : unflipped);
            const std::int64_t dilated = (dim.input.flip ? lastOfInput - met : met) - dim.input.paddingLower;
            const std::int64_t i = dilated / dim.input.dilation;
            if (dilated < 0 || dilated % dim.input.dilation != 0 || i >= keptInputs) continue;
            along_.push_back({toSize(dim.input.truncationLower + i), toSize(dim.kernel.truncationLower + k)});
        }
    }

    std::span<const FieldDim> dims_;
    std::vector<Tap> taps_;
    std::vector<Tap> outer_;
    std::vector<Tap> along_;
};

double dot(const double* a, const double* b, std::size_t count) {
    // Separate sums let the additions overlap.
    std::array<double, 4> sums{};
    std::size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        sums[0] += a[i] * b[i];
        sums[1] += a[i + 1] * b[i + 1];
        sums[2] += a[i + 2] * b[i + 2];
        sums[3] += a[i + 3] * b[i + 3];
    }
    double sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (; i < count; ++i) sum += a[i] * b[i];
    return sum;
}

}  // namespace

Tensor convolve(const ConvParams& params, const Tensor& activations, const Tensor& weights) {
    validate(params);
    requireOperandShape(activations, params.activationShape(), "activations");
    requireOperandShape(weights, params.weightShape(), "weights");
    Tensor result(ElementType::Float64, params.outputShape());
    if (result.size() == 0 || activations.size() == 0 || weights.size() == 0) return result;

    const Tensor x = activations.converted(ElementType::Float64);
    const Tensor w = weights.converted(ElementType::Float64);
    const Shape field(result.shape().begin() + 2, result.shape().end() - 1);
    const std::size_t positions = elementCount(field);
    const std::size_t batch = toSize(params.batchSize);
    const std::size_t images = toSize(params.numConvGroups) * batch;
    const std::size_t inChannels = toSize(params.inputChannelsPerConvGroup);
    const std::size_t outChannels = toSize(params.outputChannelsPerConvGroup);
    const std::size_t imageSize = x.size() / images;
    const std::size_t filterSize = w.size() / toSize(params.numConvGroups);
    double* const out = result.mutableAs<double>().data();

    // The position is the major part of an item, so that the images of a task share its taps.
    const std::size_t grain = std::max<std::size_t>(1, kProductsPerTask / filterSize);
    parallelFor(positions * images, grain, [&](std::size_t first, std::size_t last) {
        TapFinder finder(params);
        std::vector<std::int64_t> coordinates = coordinatesOf(first / images, field);
        for (std::size_t item = first; item < last; nextIndex(coordinates, field)) {
            const std::vector<Tap>& taps = finder.at(coordinates);
            const std::size_t position = item / images;
            for (std::size_t image = item % images; image < images && item < last; ++image, ++item) {
                const double* input = x.as<double>().data() + image * imageSize;
                const double* filter = w.as<double>().data() + image / batch * filterSize;
                double* sums = out + (image * positions + position) * outChannels;
                for (const Tap& tap : taps) {
                    const double* matrix = filter + tap.kernel * outChannels * inChannels;
                    for (std::size_t co = 0; co < outChannels; ++co) {
                        sums[co] += dot(input + tap.input * inChannels, matrix + co * inChannels, inChannels);
                    }
                }
            }
        }
    });
    return result;
}

}  // namespace opscope::conv
