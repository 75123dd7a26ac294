#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/scalars.h>
#include <opscope/ops/signal/register.h>

namespace opscope {
namespace {

/// The specification computes these weights in float32, whatever the result's type, so their error is this many.
constexpr double kWeightError = 16 * 0x1p-24;

ElementType resultType(const OpContext& context) {
    const ElementType type = context.elementTypeAttribute("output_datatype");
    if (!isFloat(type) && !isInteger(type)) {
        fail(fmt::format("output_datatype is {}", toString(type)), "use a float or integer type");
    }
    return type;
}

void inferWindow(InferContext& context) {
    context.setOutput(0, resultType(context), {scalarSize(context, 0, "size", 0)});
}

/// a0 - a1 cos t + a2 cos 2t, where the three sum to 1. Written without a0, the peak is exactly 1.
void computeWindow(KernelContext& context) {
    const std::string& name = context.definition().name;
    const double a1 = name == "HammingWindow" ? 21.0 / 46 : 0.5;
    const double a2 = name == "BlackmanWindow" ? 0.08 : 0;
    Tensor& y = context.output(0);
    const auto period = static_cast<double>(y.size() - (context.intAttribute("periodic") != 0 ? 0 : 1));
    for (std::size_t i = 0; i < y.size(); ++i) {
        const double angle = 2 * std::numbers::pi * static_cast<double>(i) / period;
        y.set(i, 1 - a1 * (1 + std::cos(angle)) - a2 * (1 - std::cos(2 * angle)));
    }
}

/// As integers, weights that fall just short of 1 become 0.
void boundWindow(BoundContext& context) {
    if (!context.exact()) return context.setUnbounded();
    const Tensor& y = context.output(0);
    context.setBound(0, isFloat(y.type()) ? Tensor::filled(ElementType::Float64, y.shape(), kWeightError)
                                          : y.converted(ElementType::Float64));
}

void inferMel(InferContext& context) {
    const Dim bands = scalarSize(context, 0, "num_mel_bins", 0);
    const Dim length = scalarSize(context, 1, "dft_length", 1);
    scalarSize(context, 2, "sample_rate", 1);
    context.requireFloat(3);
    context.requireFloat(4);
    requireOneElement(context, 3, "lower_edge_hertz");
    requireOneElement(context, 4, "upper_edge_hertz");
    context.setOutput(0, resultType(context), {floorDiv(length, 2) + 1, bands});
}

/// Where the triangles' corners fall among the spectrum's bins, before they are rounded down. Band i has corners i
/// to i + 2. The specification leaves the spacing to ONNX's reference, which stops one step short of the upper edge.
template <class Context>
std::vector<double> melCorners(const Context& context, const Shape& result) {
    const double rate = context.input(2).get(0);
    const double lower = context.input(3).get(0);
    const double upper = context.input(4).get(0);
    const double binsPerHertz = (context.input(1).get(0) + 1) / rate;
    std::vector<double> corners(result[1] + 2);
    for (std::size_t i = 0; i < corners.size(); ++i) {
        // Even steps in mels are even ratios of 700 Hz plus the frequency.
        const double share = static_cast<double>(i) / static_cast<double>(corners.size());
        corners[i] = ((700 + lower) * std::pow((700 + upper) / (700 + lower), share) - 700) * binsPerHertz;
    }
    const auto bins = static_cast<double>(result[0]);
    if (!(lower >= 0 && lower <= upper && corners[result[1]] < bins && corners.back() < bins + 1)) {
        fail(fmt::format("the bands from {} to {} Hz do not lie within the spectrum", lower, upper),
             fmt::format("use rising edges from 0 to {} Hz, half of sample_rate", rate / 2));
    }
    return corners;
}

void computeMel(KernelContext& context) {
    Tensor y(context.outputType(0).element, context.outputShape(0));
    const std::vector<double> corners = melCorners(context, y.shape());
    const std::size_t bands = y.shape()[1];
    for (std::size_t band = 0; band < bands; ++band) {
        const auto left = static_cast<std::size_t>(corners[band]);
        const auto peak = static_cast<std::size_t>(corners[band + 1]);
        const auto right = static_cast<std::size_t>(corners[band + 2]);
        const auto set = [&](std::size_t bin, std::size_t height, std::size_t width) {
            y.set(bin * bands + band, static_cast<double>(height) / static_cast<double>(width));
        };
        for (std::size_t bin = left; bin < peak; ++bin) set(bin, bin - left, peak - left);
        set(peak, 1, 1);
        for (std::size_t bin = peak + 1; bin < right; ++bin) set(bin, right - bin, right - peak);
    }
    context.setOutput(0, std::move(y));
}

/// A corner that all but lies on a bin's edge may be rounded either way, which redraws its triangles.
void boundMel(BoundContext& context) {
    if (!context.exact()) return context.setUnbounded();
    const Tensor& y = context.output(0);
    const std::vector<double> corners = melCorners(context, y.shape());
    const auto doubtful = [](double corner) {
        return corner > 0.5 && std::abs(corner - std::round(corner)) < kWeightError * corner;
    };
    Tensor bound(ElementType::Float64, y.shape());
    for (std::size_t i = 0; i < y.size(); ++i) {
        const double* band = &corners[i % y.shape()[1]];
        const double rounding = isFloat(y.type()) ? kWeightError * y.get(i) : 0;
        bound.set(i, std::any_of(band, band + 3, doubtful) ? std::numeric_limits<double>::infinity() : rounding);
    }
    context.setBound(0, std::move(bound));
}

}  // namespace

void registerSignalWeights(OpRegistry& ops) {
    for (const char* name : {"HannWindow", "HammingWindow", "BlackmanWindow"}) {
        ops.add({.name = name,
                 .since = 17,
                 .defaults = {{"output_datatype", 1}, {"periodic", 1}},
                 .infer = inferWindow,
                 .kernel = computeWindow,
                 .bound = boundWindow});
    }
    ops.add({.name = "MelWeightMatrix",
             .since = 17,
             .inputs = 5,
             .defaults = {{"output_datatype", 1}},
             .infer = inferMel,
             .kernel = computeMel,
             .bound = boundMel});
}

}  // namespace opscope
