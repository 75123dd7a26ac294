#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/parallel.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/linear/gemm.h>
#include <opscope/ops/linear/register.h>
#include <opscope/ops/linear/sum_of_products.h>
#include <opscope/ops/reduce/lanes.h>
#include <opscope/ops/spatial/window.h>

namespace opscope {
namespace {

bool isTransposed(const OpContext& context) {
    return context.definition().name == "ConvTranspose";
}

/// Weights are [outputs, inputs / group, kernel...], or for ConvTranspose [inputs, outputs / group, kernel...].
void inferConvolution(InferContext& context) {
    const ElementType element = context.commonElementType({0, 1, 2});
    context.requireFloat(0);
    context.requireRank(0, 3, limits::kRank);
    context.requireRank(1, 3, limits::kRank);
    const std::size_t rank = context.rank(context.ranked(0) ? 0 : 1);
    context.requireRank(1, rank, rank);
    const Dims x = context.ranked(0) ? context.dims(0) : Dims(rank);
    Dims w = context.ranked(1) ? context.dims(1) : Dims(rank);

    const std::int64_t groups = context.intAttribute("group");
    if (groups < 1 || (w[0].isConstant() && w[0].value() % groups != 0)) {
        fail(fmt::format("weights of shape {} do not split into {} groups", toString(w), groups),
             "set group to a divisor of their first size");
    }
    const bool transposed = isTransposed(context);
    context.unify(x[1], transposed ? w[0] : w[1] * groups, "channel counts of the input and the weights");
    Dim channels = transposed ? w[1] * groups : w[0];
    if (context.hasInput(2) && context.ranked(2)) {
        context.requireRank(2, 1, 1);
        channels = context.unify(channels, context.dims(2)[0], "channel counts of the result and the bias");
    }
    if (!context.intsAttributeOr("kernel_shape", {}).empty()) {
        const Ints kernel = windowList(context, "kernel_shape", rank - 2, 1);
        for (std::size_t axis = 2; axis < rank; ++axis) {
            w[axis] = context.unify(w[axis], kernel[axis - 2], "sizes of the weights and kernel_shape");
        }
    }
    const WindowAttributes attributes(context, rank - 2);
    Dims dims = transposed ? attributes.transposedOutputDims(spatialPart(x), spatialPart(w))
                           : attributes.outputDims(spatialPart(x), spatialPart(w));
    dims.insert(dims.begin(), {x[0], channels});
    context.setOutput(0, element, std::move(dims));
}

/// Window positions in a row at which one tap falls inside the image, and the element that it meets at the first.
struct Run {
    std::size_t position;
    std::size_t count;
    std::size_t element;
};

/// Where one tap of the kernel meets the image, in order of position. All else is padding.
std::vector<Run> runsOf(const Window& window, const Shape& tap) {
    std::vector<Run> runs{{0, 1, 0}};
    for (std::size_t a = 0; a < window.size(); ++a) {
        const WindowAxis& axis = window[a];
        const std::int64_t start = tap[a] * axis.dilation - axis.padBefore;
        const IndexRange inside = stepsInside(start, axis.stride, axis.positions, axis.input);
        const std::int64_t count = a + 1 == window.size() ? inside.size() : 1;
        std::vector<Run> finer;
        for (const Run& run : runs) {
            for (std::int64_t i = inside.first; i < inside.last; i += count) {
                finer.push_back({run.position * axis.positions + i, static_cast<std::size_t>(count),
                                 run.element * axis.input + start + i * axis.stride});
            }
        }
        runs = std::move(finer);
    }
    return runs;
}

/// The operands and sizes of one call, for a result that is not empty.
struct Convolution {
    Convolution(const OpContext& context, const Factors& factors, Tensor& result)
        : x(factors.x),
          y(result),
          bias(factors.bias ? factors.bias.toDoubles() : std::vector<double>(y.shape()[1])),
          groups(context.intAttribute("group")),
          slices(x.shape()[0] * groups),
          inputs(x.shape()[1] / groups),
          outputs(y.shape()[1] / groups),
          inputSize(elementCount(spatialPart(x.shape()))),
          outputSize(elementCount(spatialPart(y.shape()))) {
        const WindowAttributes attributes(context, x.rank() - 2);
        const std::span<const std::int64_t> kernel = spatialPart(factors.w.shape());
        const Window window = isTransposed(context) ? attributes.transposedWindow(spatialPart(x.shape()), kernel)
                                                    : attributes.window(spatialPart(x.shape()), kernel);
        stride = window.back().stride;
        pointwise = std::all_of(window.begin(), window.end(), [](const WindowAxis& axis) {
            return axis.kernel == 1 && axis.stride == 1 && axis.input == axis.positions;
        });
        if (inputs == 0) return;
        Shape tap(kernel.size());
        do {
            taps.push_back(runsOf(window, tap));
        } while (nextIndex(tap, kernel));
    }

    const Tensor& x;
    Tensor& y;
    std::vector<double> bias;
    std::size_t groups;
    std::size_t slices;     ///< One for each group of each image.
    std::size_t inputs;     ///< Channels in a group.
    std::size_t outputs;    ///< Likewise.
    std::size_t inputSize;  ///< Elements in a channel.
    std::size_t outputSize;
    std::size_t stride = 1;  ///< Between the elements that a run meets.
    bool pointwise = false;  ///< Each position meets the element of the same number, and no other.
    std::vector<std::vector<Run>> taps;
};

/// Adds `weight` times every `stride`th element of `from` to `sums`.
void addScaled(double weight, const double* from, std::size_t stride, std::span<double> sums) {
    double* to = sums.data();
    const std::size_t count = sums.size();
    if (stride == 1) {
#pragma omp simd
        for (std::size_t i = 0; i < count; ++i) to[i] += weight * from[i];
        return;
    }
    for (std::size_t i = 0; i < count; ++i) to[i] += weight * from[i * stride];
}

/// With one input channel in each group there is no matrix to speak of, so each result is summed directly.
void convolveDepthwise(const Convolution& conv, const Factors& factors) {
    std::vector<double> weights(factors.w.size());
    factors.readWeights(0, weights.size(), {.rows = 1, .columns = weights.size()}, weights);
    const std::size_t grain = grainFor(conv.outputSize * conv.taps.size());
    parallelFor(conv.slices * conv.outputs, grain, [&](std::size_t first, std::size_t last) {
        std::vector<double> image(conv.inputSize);
        std::vector<double> sums;
        for (std::size_t plane = first; plane < last; ++plane) {
            const std::size_t channel = plane % conv.bias.size();
            if (!image.empty()) conv.x.read(plane / conv.outputs * conv.inputSize, image);
            sums.assign(conv.outputSize, conv.bias[channel]);
            for (std::size_t tap = 0; tap < conv.taps.size(); ++tap) {
                const double weight = weights[channel * conv.taps.size() + tap];
                for (const Run& run : conv.taps[tap]) {
                    addScaled(weight, image.data() + run.element, conv.stride,
                              std::span(sums).subspan(run.position, run.count));
                }
            }
            conv.y.write(plane * conv.outputSize, sums);
        }
    });
}

/// Fills `row` with what one tap meets in one channel, from window position `first` on.
void gatherTap(const std::vector<Run>& runs, const double* image, std::size_t stride, std::size_t first,
               std::span<double> row) {
    std::fill(row.begin(), row.end(), 0.0);
    const std::size_t last = first + row.size();
    auto run =
        std::partition_point(runs.begin(), runs.end(), [&](const Run& r) { return r.position + r.count <= first; });
    for (; run != runs.end() && run->position < last; ++run) {
        const std::size_t end = std::min(last, run->position + run->count);
        const std::size_t start = std::max(first, run->position);
        const double* from = image + run->element + (start - run->position) * stride;
        double* to = row.data() + (start - first);
        if (stride == 1) {
#pragma omp simd
            for (std::size_t i = 0; i < end - start; ++i) to[i] = from[i];
        } else {
            for (std::size_t i = 0; i < end - start; ++i) to[i] = from[i * stride];
        }
    }
}

/// Each slice is its weights times a matrix with a row for each channel and tap, and a column for each position.
void convolve(const OpContext& context, const Factors& factors, Tensor& y) {
    const Convolution conv(context, factors, y);
    if (conv.inputs == 1) return convolveDepthwise(conv, factors);
    const std::size_t taps = conv.taps.size();
    const std::size_t depth = conv.inputs * taps;
    const Tensor image = conv.pointwise ? conv.x : conv.x.converted(ElementType::Float64);
    const auto readWeights = [&](const MatrixBlock& block, std::span<double> out) {
        factors.readWeights(block.batch % conv.groups * conv.outputs * depth, depth, block, out);
    };
    const auto readPatches = [&](const MatrixBlock& block, std::span<double> out) {
        const std::size_t first = block.batch * conv.inputs * conv.inputSize;
        if (conv.pointwise) return readBlock(image, first, conv.inputSize, block, out);
        for (std::size_t i = 0; i < block.rows; ++i) {
            const std::size_t row = block.row + i;
            gatherTap(conv.taps[row % taps], image.as<double>().data() + first + row / taps * conv.inputSize,
                      conv.stride, block.column, out.subspan(i * block.columns, block.columns));
        }
    };
    const auto addBias = [&](const MatrixBlock& block, std::span<double> sums) {
        for (std::size_t i = 0; i < block.rows; ++i) {
            const double bias = conv.bias[block.batch % conv.groups * conv.outputs + block.row + i];
            for (double& sum : sums.subspan(i * block.columns, block.columns)) sum += bias;
        }
        writeBlock(conv.y, block.batch * conv.outputs * conv.outputSize, conv.outputSize, block, sums);
    };
    gemm({conv.slices, conv.outputs, depth, conv.outputSize}, readWeights, readPatches, addBias);
}

/// One product gives what each input position sends through each tap to each channel; that is then added into place.
void convolveTransposed(const OpContext& context, const Factors& factors, Tensor& y) {
    const Convolution conv(context, factors, y);
    const std::size_t taps = conv.taps.size();
    const std::size_t rows = conv.outputs * taps;
    Tensor sent = Tensor::uninitialised(ElementType::Float64,
                                        {static_cast<std::int64_t>(rows), static_cast<std::int64_t>(conv.inputSize)});
    for (std::size_t slice = 0; slice < conv.slices; ++slice) {
        const std::size_t group = slice % conv.groups;
        const auto readWeights = [&](const MatrixBlock& block, std::span<double> out) {
            factors.readWeights(group * conv.inputs * rows, rows, block, out);
        };
        const auto readImage = [&](const MatrixBlock& block, std::span<double> out) {
            readBlock(conv.x, slice * conv.inputs * conv.inputSize, conv.inputSize, block, out);
        };
        gemm({.rows = rows, .depth = conv.inputs, .columns = conv.inputSize, .transposeA = true}, readWeights,
             readImage, [&](const MatrixBlock& block, std::span<double> sums) {
                 writeBlock(sent, 0, conv.inputSize, block, sums);
             });
        parallelFor(conv.outputs, grainFor(taps * conv.inputSize), [&](std::size_t first, std::size_t last) {
            std::vector<double> sums;
            for (std::size_t channel = first; channel < last; ++channel) {
                sums.assign(conv.outputSize, conv.bias[group * conv.outputs + channel]);
                for (std::size_t tap = 0; tap < taps; ++tap) {
                    const double* from = sent.as<double>().data() + (channel * taps + tap) * conv.inputSize;
                    for (const Run& run : conv.taps[tap]) {
                        for (std::size_t i = 0; i < run.count; ++i)
                            sums[run.element + i * conv.stride] += from[run.position + i];
                    }
                }
                conv.y.write((slice * conv.outputs + channel) * conv.outputSize, sums);
            }
        });
    }
}

/// For each window position of each plane of `x`, the largest square that any 6 by 6 tile around it may hold.
Tensor tilePeaks(const Tensor& x, const Window& window) {
    const WindowAxis& down = window[0];
    const WindowAxis& across = window[1];
    Tensor peaks(ElementType::Float64, {x.shape()[0], x.shape()[1], down.positions, across.positions});
    const auto reach = [](const WindowAxis& axis, std::int64_t position) {
        const std::int64_t start = position - axis.padBefore;
        return std::pair(std::max<std::int64_t>(start - 3, 0), std::min<std::int64_t>(start + 6, axis.input));
    };
    const std::size_t area = down.input * across.input;
    parallelFor(x.shape()[0] * x.shape()[1], grainFor(16 * area), [&](std::size_t first, std::size_t last) {
        std::vector<double> image(area);
        std::vector<double> columns(across.input);
        for (std::size_t plane = first; plane < last; ++plane) {
            x.read(plane * area, image);
            for (double& value : image) value = std::isfinite(value) ? value * value : 0;
            double* out = peaks.mutableAs<double>().data() + plane * down.positions * across.positions;
            for (std::int64_t row = 0; row < down.positions; ++row) {
                std::fill(columns.begin(), columns.end(), 0.0);
                for (auto [i, end] = reach(down, row); i < end; ++i) {
                    for (std::size_t j = 0; j < columns.size(); ++j)
                        columns[j] = std::max(columns[j], image[i * across.input + j]);
                }
                for (std::int64_t column = 0; column < across.positions; ++column, ++out) {
                    for (auto [j, end] = reach(across, column); j < end; ++j) *out = std::max(*out, columns[j]);
                }
            }
        }
    });
    return peaks;
}

/// Winograd's F(2, 3) and F(4, 3) mix a whole tile into each result and cancel what does not belong, so their error
/// follows the tile's largest pixel, even where the window itself holds zeros. Channels add up as a random walk.
/// No tensor for a convolution that they cannot compute.
Tensor winogradAllowance(BoundContext& context) {
    constexpr double kRoundoffsPerTile = 768;
    const Tensor& x = context.input(0);
    const Tensor& w = context.input(1);
    if (isTransposed(context) || x.rank() != 4 || x.size() == 0 || context.output(0).size() == 0 ||
        context.intAttribute("group") != 1)
        return {};
    const Window window = WindowAttributes(context, 2).window(spatialPart(x.shape()), spatialPart(w.shape()));
    for (const WindowAxis& axis : window) {
        if (axis.kernel != 3 || axis.stride != 1 || axis.dilation != 1) return {};
    }
    Tensor energies(ElementType::Float64, {w.shape()[0], w.shape()[1], 1, 1});
    const std::span<double> sums = energies.mutableAs<double>();
    std::array<double, 9> taps{};
    for (std::size_t i = 0; i < sums.size(); ++i) {
        w.read(i * taps.size(), taps);
        for (const double tap : taps) sums[i] += tap * tap;
    }
    const Attributes pointwise{{"kernel_shape", Ints{1, 1}}, {"pads", Ints{0, 0, 0, 0}}, {"auto_pad", "NOTSET"}};
    Tensor allowance = context.rerun({tilePeaks(x, window), energies}, pointwise).front();
    for (double& value : allowance.mutableAs<double>()) value = kRoundoffsPerTile * context.unit() * std::sqrt(value);
    return allowance;
}

void boundConvolution(BoundContext& context) {
    const std::int64_t channels = context.input(0).shape()[1] / context.intAttribute("group");
    const std::size_t taps = elementCount(spatialPart(context.input(1).shape()));
    boundSumOfProducts(context, isTransposed(context) ? convolveTransposed : convolve,
                       static_cast<double>(channels) * static_cast<double>(taps), winogradAllowance(context));
}

/// Each element of the result, or for ConvTranspose of the input, meets one slice along the weights' first axis.
double convolutionFlops(const CostContext& context) {
    const auto results = static_cast<double>(elementCount(context.outputShape(0)));
    const double elements = isTransposed(context) ? static_cast<double>(elementCount(context.inputShape(0))) : results;
    const auto weights = static_cast<double>(elementCount(std::span(context.inputShape(1)).subspan(1)));
    return 2 * elements * weights + (context.hasInput(2) ? results : 0);
}

}  // namespace

void registerConvolutions(OpRegistry& registry) {
    OpDef op{.name = "Conv",
             .category = OpCategory::Convolution,
             .inputs = {2, 3},
             .defaults = {{"auto_pad", "NOTSET"}, {"group", 1}},
             .infer = inferConvolution,
             .kernel = computeSumOfProducts<convolve>,
             .bound = boundConvolution,
             .flops = convolutionFlops};
    registry.add(op);
    op.name = "ConvTranspose";
    op.kernel = computeSumOfProducts<convolveTransposed>;
    registry.add(std::move(op));
}

}  // namespace opscope
