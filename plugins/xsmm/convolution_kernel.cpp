// The output is cut into bands of rows and blocks of 32 channels. For a block, the sum over taps and input channels is
// cut into panels, and each panel meets every segment of the band while it is in the first-level cache. One call of a
// batch-reduce product sums a panel's taps, and a stride is only a longer step between its rows.
// Packed weights are [G][block][kept tap][Ci][channel of the block], or [kept tap][G] for a depthwise layer.
#include "convolution_kernel.h"

#include <algorithm>
#include <map>

#include "clones.h"

namespace opscope::xsmm {
namespace {

constexpr std::int64_t kBandRows = 32 * kBlockRows;
constexpr std::int64_t kSegmentRows = 5 * kBlockRows;
constexpr std::int64_t kTileChannels = 8 * kBlockColumns;

std::int64_t ceilDiv(std::int64_t a, std::int64_t b) {
    return (a + b - 1) / b;
}

bool needsStaging(const conv::FieldDim& dim) {
    return dim.input.dilation > 1 || dim.input.paddingLower + dim.input.paddingUpper > 0 || dim.input.flip;
}

/// Where a kept element lands on the transformed axis.
std::int64_t landing(const conv::OperandTransform& transform, std::int64_t index, std::int64_t transformedSize) {
    const std::int64_t position = transform.paddingLower + (index - transform.truncationLower) * transform.dilation;
    return transform.flip ? transformedSize - 1 - position : position;
}

/// Adds an inner axis to a list of offsets. A negative entry in either list stands for padding.
std::vector<std::int64_t> nest(const std::vector<std::int64_t>& outer, const std::vector<std::int64_t>& inner) {
    std::vector<std::int64_t> all;
    all.reserve(outer.size() * inner.size());
    for (const std::int64_t a : outer) {
        for (const std::int64_t b : inner) all.push_back(a < 0 || b < 0 ? -1 : a + b);
    }
    return all;
}

std::vector<std::int64_t> multiples(std::int64_t count, std::int64_t step) {
    std::vector<std::int64_t> all(static_cast<std::size_t>(count));
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<std::int64_t>(i) * step;
    return all;
}

template <int Width>
[[gnu::always_inline]] inline void sumTaps(const float* window, std::span<const GemmKernel::Offset> taps,
                                           const float* weights, std::int64_t channels, float* output) {
    float sums[Width] = {};
    for (const GemmKernel::Offset tap : taps) {
        const float* values = window + tap / sizeof(float);
#pragma GCC unroll 32
        for (int c = 0; c < Width; ++c) sums[c] += values[c] * weights[c];
        weights += channels;
    }
#pragma GCC unroll 32
    for (int c = 0; c < Width; ++c) output[c] = sums[c];
}

/// One position of a depthwise layer. It has no matrix product in it, so the vectors run across the groups.
OPSCOPE_ALSO_FOR_AVX2
void sumDepthwise(const float* window, std::span<const GemmKernel::Offset> taps, const float* weights,
                  std::int64_t channels, float* output) {
    std::int64_t c = 0;
    for (; c + 32 <= channels; c += 32) sumTaps<32>(window + c, taps, weights + c, channels, output + c);
    for (; c + 8 <= channels; c += 8) sumTaps<8>(window + c, taps, weights + c, channels, output + c);
    for (; c < channels; ++c) sumTaps<1>(window + c, taps, weights + c, channels, output + c);
}

}  // namespace

ConvolutionKernel::ConvolutionKernel(conv::ConvParams params, bool interleavedInput, bool interleavedOutput,
                                     int threads)
    : params_(std::move(params)),
      threads_(threads),
      depthwise_(interleavedInput && interleavedOutput && params_.inputChannelsPerConvGroup == 1 &&
                 params_.outputChannelsPerConvGroup == 1) {
    if (params_.dims.empty()) params_.dims.emplace_back();
    const std::int64_t channels = params_.outputChannelsPerConvGroup;
    std::int64_t rows = params_.batchSize;
    for (const conv::FieldDim& dim : params_.dims) rows *= dim.outputSize();
    output_ =
        interleavedOutput ? Strides{channels, channels * params_.numConvGroups} : Strides{rows * channels, channels};
    planStaging(interleavedInput);
    planTaps();
    planBands();
    if (!depthwise_) planPanels();
}

void ConvolutionKernel::planStaging(bool interleaved) {
    const std::vector<conv::FieldDim>& dims = params_.dims;
    const bool staged = std::any_of(dims.begin(), dims.end(), needsStaging);
    const std::int64_t pixel = params_.inputChannelsPerConvGroup * (interleaved ? params_.numConvGroups : 1);
    std::vector<std::int64_t> stored(dims.size() + 1, pixel);
    dimStrides_ = stored;
    for (std::size_t d = dims.size(); d > 0; --d) {
        const conv::FieldDim& dim = dims[d - 1];
        stored[d - 1] = stored[d] * dim.inputSize;
        dimStrides_[d - 1] = dimStrides_[d] * (staged ? dim.transformedInputSize() : dim.inputSize);
        if (!staged) origin_ += dim.input.truncationLower * stored[d];
    }
    input_ = {interleaved ? params_.inputChannelsPerConvGroup : params_.batchSize * dimStrides_[0], pixel};
    if (!staged) return;

    std::vector<std::int64_t> lines =
        multiples(params_.batchSize * (interleaved ? 1 : params_.numConvGroups), stored[0]);
    std::vector<std::int64_t> sources{0};
    for (std::size_t d = 0; d < dims.size(); ++d) {
        const conv::FieldDim& dim = dims[d];
        const std::int64_t size = dim.transformedInputSize();
        lines = nest(lines, sources);
        sources.assign(static_cast<std::size_t>(size), -1);
        for (std::int64_t i = dim.input.truncationLower; i < dim.inputSize - dim.input.truncationUpper; ++i) {
            sources[static_cast<std::size_t>(landing(dim.input, i, size))] = i * stored[d + 1];
        }
    }
    for (const std::int64_t line : lines) {
        for (const std::int64_t source : sources) staging_.append({line < 0 || source < 0 ? -1 : line + source, pixel});
    }
}

void ConvolutionKernel::planTaps() {
    std::vector<std::int64_t> offsets{0};
    for (std::size_t d = params_.dims.size(); d-- > 0;) {
        const conv::FieldDim& dim = params_.dims[d];
        std::vector<std::int64_t> kept;
        std::vector<std::int64_t> reach;
        for (std::int64_t k = dim.kernel.truncationLower; k < dim.kernelSize - dim.kernel.truncationUpper; ++k) {
            kept.push_back(k * storedTaps_);
            reach.push_back(landing(dim.kernel, k, dim.transformedKernelSize()) * dimStrides_[d + 1]);
        }
        keptTaps_ = nest(kept, keptTaps_);
        offsets = nest(reach, offsets);
        storedTaps_ *= dim.kernelSize;
    }
    tapOffsets_.clear();
    tapOffsets_.reserve(offsets.size());
    for (const std::int64_t offset : offsets) tapOffsets_.push_back(static_cast<Offset>(offset) * sizeof(float));
}

void ConvolutionKernel::planBands() {
    const std::vector<conv::FieldDim>& dims = params_.dims;
    std::vector<std::int64_t> lines = multiples(params_.batchSize, dimStrides_[0]);
    for (std::size_t d = 0; d + 1 < dims.size(); ++d) {
        const conv::OutputTransform& out = dims[d].output;
        std::vector<std::int64_t> windows(static_cast<std::size_t>(dims[d].outputSize()), -1);
        for (std::int64_t o = out.paddingLower; o < std::ssize(windows) - out.paddingUpper; ++o) {
            windows[static_cast<std::size_t>(o)] =
                (out.truncationLower + (o - out.paddingLower) * out.stride) * dimStrides_[d + 1];
        }
        lines = nest(lines, windows);
    }

    const conv::OutputTransform& out = dims.back().output;
    const std::int64_t width = dims.back().outputSize();
    const std::int64_t computed = width - out.paddingLower - out.paddingUpper;
    const std::int64_t pieces = std::max<std::int64_t>(1, ceilDiv(computed, kSegmentRows));
    const std::int64_t length = ceilDiv(ceilDiv(computed, pieces), kBlockRows) * kBlockRows;
    const std::int64_t rows = std::ssize(lines) * width;
    const std::int64_t bandRows = ceilDiv(rows, ceilDiv(rows, kBandRows + kBandRows / 4));
    windowStep_ = (computed > 1 ? out.stride : 1) * input_.row;
    bands_.emplace_back();
    std::int64_t lineRow = out.paddingLower;
    for (const std::int64_t line : lines) {
        for (std::int64_t done = 0; line >= 0 && done < computed; done += length) {
            const Segment segment{origin_ + line + out.truncationLower * input_.row + done * windowStep_,
                                  lineRow + done, std::min(length, computed - done)};
            if (bands_.back().computedRows + segment.rows / 2 > bandRows) {
                bands_.back().rows = segment.firstRow - bands_.back().firstRow;
                bands_.push_back({.firstRow = segment.firstRow});
            }
            bands_.back().segments.push_back(segment);
            bands_.back().computedRows += segment.rows;
        }
        lineRow += width;
    }
    bands_.back().rows = rows - bands_.back().firstRow;
}

void ConvolutionKernel::planPanels() {
    const std::int64_t depth = params_.inputChannelsPerConvGroup;
    const std::int64_t slice = ceilDiv(depth, ceilDiv(depth, kPanelDepth + kPanelDepth / 4));
    const std::size_t taps = keptTaps_.size();
    const auto together = static_cast<std::size_t>(std::max<std::int64_t>(1, (kPanelDepth + kPanelDepth / 2) / depth));
    // The variants: the first panel, which overwrites; a later one; and one with the last few input channels.
    const std::int64_t depths[] = {slice, slice, (depth - 1) % slice + 1};
    for (std::size_t tap = 0; tap < taps; tap += together) {
        for (std::int64_t channel = 0; channel < depth; channel += slice) {
            const std::size_t variant = panels_.empty() ? 0 : depth - channel < slice ? 2 : 1;
            panels_.push_back({tap, std::min(together, taps - tap), channel, depths[variant], variant});
        }
    }

    const std::int64_t channels = params_.outputChannelsPerConvGroup;
    const std::int64_t widths[] = {std::min(channels, kBlockColumns), (channels - 1) % kBlockColumns + 1};
    for (std::size_t last = 0; last < 2; ++last) {
        const Offset tapBytes = static_cast<Offset>(depth * widths[last]) * sizeof(float);
        for (std::size_t tap = 0; tap < together; ++tap) weightOffsets_[last].push_back(tap * tapBytes);
    }
    std::map<std::int64_t, std::size_t> byLength;
    for (Band& band : bands_) {
        for (Segment& segment : band.segments) {
            const auto [entry, isNew] = byLength.emplace(segment.rows, kernels_.size());
            segment.kernels = entry->second;
            for (std::size_t variant = 0; isNew && variant < std::size(depths); ++variant) {
                for (const std::int64_t width : widths) {
                    kernels_.emplace_back(GemmKernel::Geometry{segment.rows, depths[variant], width, windowStep_, width,
                                                               output_.row, variant > 0});
                }
            }
        }
    }
}

std::int64_t ConvolutionKernel::packedSize() const {
    return params_.numConvGroups * std::ssize(keptTaps_) * params_.inputChannelsPerConvGroup *
           params_.outputChannelsPerConvGroup;
}

void ConvolutionKernel::pack(const float* weights, float* packed) const {
    const std::int64_t groups = params_.numConvGroups;
    if (depthwise_) {
        for (const std::int64_t tap : keptTaps_) {
            for (std::int64_t group = 0; group < groups; ++group) *packed++ = weights[group * storedTaps_ + tap];
        }
        return;
    }
    const std::int64_t depth = params_.inputChannelsPerConvGroup;
    const std::int64_t channels = params_.outputChannelsPerConvGroup;
    const std::int64_t blocks = ceilDiv(channels, kBlockColumns);
    forEachTask(groups * blocks, threads_, [&](std::int64_t task) {
        const std::int64_t group = task / blocks;
        const std::int64_t first = task % blocks * kBlockColumns;
        const std::int64_t width = std::min(kBlockColumns, channels - first);
        float* to = packed + (group * channels + first) * std::ssize(keptTaps_) * depth;
        for (const std::int64_t tap : keptTaps_) {
            const float* from = weights + ((group * storedTaps_ + tap) * channels + first) * depth;
            for (std::int64_t column = 0; column < width; ++column) {
                for (std::int64_t k = 0; k < depth; ++k) to[k * width + column] = from[column * depth + k];
            }
            to += depth * width;
        }
    });
}

/// One block of channels. The pointers are those of its group.
void ConvolutionKernel::multiply(const Band& band, std::int64_t firstChannel, const float* input, const float* packed,
                                 float* output) const {
    const std::int64_t depth = params_.inputChannelsPerConvGroup;
    const std::int64_t width = std::min(kBlockColumns, params_.outputChannelsPerConvGroup - firstChannel);
    const std::size_t last = width < kBlockColumns ? 1 : 0;
    const std::int64_t groupWeights = std::ssize(keptTaps_) * depth * params_.outputChannelsPerConvGroup;
    const float* block = packed + firstChannel * std::ssize(keptTaps_) * depth;
    for (const Panel& panel : panels_) {
        const float* weights = block + (static_cast<std::int64_t>(panel.firstTap) * depth + panel.firstChannel) * width;
        // The next panel follows this one in memory. A share of it is fetched while each segment is multiplied.
        const std::int64_t size = static_cast<std::int64_t>(panel.taps) * panel.channels * width;
        const std::int64_t share = ceilDiv(size, std::ssize(band.segments) + 1) + AlignedFloats::kLine;
        const std::int64_t end = std::min(2 * size, groupWeights - (weights - packed));
        std::int64_t ahead = size;
        for (const Segment& segment : band.segments) {
            for (const std::int64_t stop = std::min(end, ahead + share); ahead < stop; ahead += AlignedFloats::kLine) {
                __builtin_prefetch(weights + ahead, 0, 2);
            }
            kernels_[segment.kernels + 2 * panel.variant + last](input + segment.input + panel.firstChannel, weights,
                                                                 output + segment.firstRow * output_.row + firstChannel,
                                                                 panel.taps, &tapOffsets_[panel.firstTap],
                                                                 weightOffsets_[last].data());
        }
    }
}

void ConvolutionKernel::run(const float* input, const float* packed, float* output, float* scratch,
                            FunctionRef<void(const Tile&)> finish) const {
    if (staging_.size() > 0) {
        staging_(input, scratch, threads_);
        input = scratch;
    }
    // A depthwise layer counts here as one group with all the channels.
    const std::int64_t groups = depthwise_ ? 1 : params_.numConvGroups;
    const std::int64_t channels = depthwise_ ? params_.numConvGroups : params_.outputChannelsPerConvGroup;
    const std::int64_t bands = std::ssize(bands_);
    std::int64_t span = depthwise_ ? channels : kTileChannels;
    const std::int64_t enough = threads_ > 1 ? std::int64_t{4} * threads_ : 1;
    while (!depthwise_ && span > kBlockColumns && groups * bands * ceilDiv(channels, span) < enough) span /= 2;
    const std::int64_t spans = ceilDiv(channels, span);
    const std::int64_t groupWeights = packedSize() / groups;

    forEachTask(bands * groups * spans, threads_, [&](std::int64_t task) {
        const Band& band = bands_[static_cast<std::size_t>(task / (groups * spans))];
        const std::int64_t group = task / spans % groups;
        const std::int64_t first = task % spans * span;
        const std::int64_t count = std::min(span, channels - first);
        float* groupOutput = output + group * output_.group;
        float* tile = groupOutput + band.firstRow * output_.row + first;
        if (band.computedRows < band.rows || keptTaps_.empty()) {
            for (std::int64_t row = 0; row < band.rows; ++row) std::fill_n(tile + row * output_.row, count, 0.0F);
        }
        if (depthwise_) {
            for (const Segment& segment : band.segments) {
                for (std::int64_t row = 0; row < segment.rows; ++row) {
                    sumDepthwise(input + segment.input + row * windowStep_, tapOffsets_, packed, channels,
                                 output + (segment.firstRow + row) * channels);
                }
            }
        } else {
            for (std::int64_t channel = first; channel < first + count; channel += kBlockColumns) {
                multiply(band, channel, input + group * input_.group, packed + group * groupWeights, groupOutput);
            }
        }
        finish({tile, band.firstRow, band.rows, group * channels + first, count, output_.row});
    });
}

}  // namespace opscope::xsmm
