#pragma once

#include <vector>

#include "convolution.h"
#include "convolution_copy.h"
#include "gemm_kernel.h"

namespace opscope::xsmm {

/// The convolve step: a direct convolution with whatever taps, strides, padding and dilation a plan has left.
class ConvolutionKernel {
public:
    /// Input and output are [G][N][field...][C], or [N][field...][G][C] if they are interleaved.
    ConvolutionKernel(conv::ConvParams params, bool interleavedInput, bool interleavedOutput, int threads);

    /// In floats.
    std::int64_t packedSize() const;
    std::int64_t scratchSize() const { return staging_.size(); }

    void pack(const float* weights, float* packed) const;

    /// The tiles mean something only for an output that is interleaved, or has one group.
    void run(const float* input, const float* packed, float* output, float* scratch,
             FunctionRef<void(const Tile&)> finish) const;

private:
    using Offset = GemmKernel::Offset;

    struct Strides {
        std::int64_t group = 0;
        std::int64_t row = 0;
    };

    /// Neighbouring outputs along the last field dimension.
    struct Segment {
        std::int64_t input;  ///< The offset of its first window, in floats.
        std::int64_t firstRow;
        std::int64_t rows;
        std::size_t kernels = 0;  ///< Where those for its length start in `kernels_`.
    };

    /// Segments that take turns with each panel of weights. Rows of the band that are in no segment are padding.
    struct Band {
        std::int64_t firstRow = 0;
        std::int64_t rows = 0;
        std::int64_t computedRows = 0;
        std::vector<Segment> segments;
    };

    /// A part of the sum, of a size that the first-level cache holds: a few taps, or some input channels of one.
    struct Panel {
        std::size_t firstTap;
        Offset taps;
        std::int64_t firstChannel;
        std::int64_t channels;
        std::size_t variant;
    };

    void planStaging(bool interleaved);
    void planTaps();
    void planBands();
    void planPanels();
    void multiply(const Band& band, std::int64_t firstChannel, const float* input, const float* packed,
                  float* output) const;

    conv::ConvParams params_;
    int threads_;
    bool depthwise_;
    Strides input_;  ///< After staging.
    Strides output_;
    RunCopy staging_;                       ///< Empty if the input serves as it is.
    std::vector<std::int64_t> dimStrides_;  ///< Of the input after staging, in floats: the batch, then the field.
    std::int64_t origin_ = 0;               ///< Skips the truncated part of an input that is not staged.
    std::int64_t windowStep_ = 0;           ///< From one row of a segment to the next.
    std::int64_t storedTaps_ = 1;
    std::vector<std::int64_t> keptTaps_{0};  ///< Their positions among the stored ones.
    std::vector<Offset> tapOffsets_{0};      ///< Within a window.
    std::vector<Band> bands_;
    std::vector<Panel> panels_;
    std::vector<Offset> weightOffsets_[2];  ///< Of a panel's taps, in a whole block of columns and in the last one.
    std::vector<GemmKernel> kernels_;       ///< By segment length, then variant, then whole or last block.
};

}  // namespace opscope::xsmm
