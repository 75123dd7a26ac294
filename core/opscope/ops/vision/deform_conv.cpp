#include <cmath>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/parallel.h>
#include <opscope/ops/linear/sum_of_products.h>
#include <opscope/ops/reduce/lanes.h>
#include <opscope/ops/vision/operands.h>
#include <opscope/ops/vision/register.h>
#include <opscope/ops/vision/sampler.h>

namespace opscope {
namespace {

using namespace vision;

enum Operand : std::uint8_t { X, Weights, Offsets, Bias, Mask };

std::int64_t groupsOf(const OpContext& context, std::string_view name, const Dim& channels) {
    const std::int64_t groups = context.intAttribute(name);
    if (groups < 1 || (channels.isConstant() && channels.value() % groups != 0)) {
        fail(fmt::format("{} channels do not split into {} groups", toString(channels), groups),
             fmt::format("set {} to a divisor of their number", name));
    }
    return groups;
}

void inferDeformConv(InferContext& context) {
    const ElementType element = context.commonElementType(Operands::all());
    context.requireFloat(X);
    const std::size_t known = context.ranked(X) ? X : Weights;
    context.requireRank(known, 3, limits::kRank);
    const std::size_t rank = context.rank(known);
    const Dims x = dimsOfRank(context, X, rank);
    const Dims w = dimsOfRank(context, Weights, rank);
    context.unify(x[1], w[1] * groupsOf(context, "group", w[0]), "channel counts of the input and the weights");
    Dims kernel(w.begin() + 2, w.end());
    if (!context.intsAttributeOr("kernel_shape", {}).empty()) {
        const Ints stated = windowList(context, "kernel_shape", kernel.size(), 1);
        for (std::size_t a = 0; a < kernel.size(); ++a) kernel[a] = context.unify(kernel[a], stated[a], "kernel sizes");
    }
    Dims dims = explicitWindow(context, kernel.size()).outputDims(spatialPart(x), kernel);
    dims.insert(dims.begin(),
                {x[0], context.unify(w[0], dimsOfRank(context, Bias, 1)[0], "counts of filters and biases")});

    const Dim taps = product(kernel) * groupsOf(context, "offset_group", x[1]);
    for (const Operand operand : {Offsets, Mask}) {
        const Dims given = dimsOfRank(context, operand, rank);
        const std::string what =
            operand == Mask ? "the mask's given and needed sizes" : "the offsets' given and needed sizes";
        context.unify(given[1], operand == Mask ? taps : taps * std::ssize(kernel), what);
        for (std::size_t axis = 0; axis < rank; ++axis) {
            if (axis != 1) dims[axis] = context.unify(given[axis], dims[axis], what);
        }
    }
    context.setOutput(0, element, std::move(dims));
}

/// One call, for a result that is not empty. Each image is sampled into a matrix with a row for each channel and tap
/// and a column for each position, which the weights then multiply.
class Deformation {
public:
    template <class Context>
    Deformation(const Context& context, const Shape& result, const Tensor& imageBounds)
        : planes_(context.input(X), imageBounds),
          offsets_(context.input(Offsets)),
          mask_(context.input(Mask)),
          kernel_(context.input(Weights).shape().begin() + 2, context.input(Weights).shape().end()),
          window_(explicitWindow(context, kernel_.size()).window(planes_.shape, kernel_)),
          groups_(context.intAttribute("group")),
          offsetGroups_(context.intAttribute("offset_group")),
          channels_(context.input(X).shape()[1]),
          filters_(result[1]),
          taps_(elementCount(kernel_)),
          positions_(elementCount(spatialPart(result))) {}

    std::size_t depth() const { return channels_ / groups_ * taps_; }
    std::size_t positions() const { return positions_; }

    /// The matrix of one image. With `judged`, it also sets `errors` to the bounds of its elements.
    Tensor sample(std::size_t image, const BoundContext* judged = nullptr, Tensor* errors = nullptr) const {
        Tensor matrix(ElementType::Float64,
                      {static_cast<std::int64_t>(channels_ * taps_), static_cast<std::int64_t>(positions_)});
        if (judged != nullptr) *errors = matrix.clone();
        const std::size_t shared = channels_ / offsetGroups_;
        const std::size_t points = offsetGroups_ * taps_ * positions_;
        parallelFor(points, grainFor(8 * (shared + 8)), [&](std::size_t first, std::size_t last) {
            Sampler sampler(planes_, Filter::Linear, Outside::Zeros);
            Sampler nearby = sampler;
            std::vector<Coordinate> point(window_.size());
            for (std::size_t i = first; i < last; ++i) {
                const std::size_t number = image * points + i;
                locate(number, judged, point);
                sampler.moveTo(point);
                if (judged != nullptr) nearby.moveNear(point);
                const double mask = mask_ ? mask_.get(number) : 1;
                const std::size_t firstChannel = i / (taps_ * positions_) * shared;
                for (std::size_t c = firstChannel; c < firstChannel + shared; ++c) {
                    const std::size_t at = c * taps_ * positions_ + i % (taps_ * positions_);
                    const double value = sampler.value(image * channels_ + c);
                    matrix.mutableAs<double>()[at] = mask * value;
                    if (judged == nullptr) continue;
                    const double error = nearby.error(image * channels_ + c, judged->unit());
                    errors->mutableAs<double>()[at] =
                        std::abs(mask) * error + (std::abs(value) + error) * boundAt(judged->inputBound(Mask), number);
                }
            }
        });
        return matrix;
    }

    /// Adds the weights times the matrix, `x`, to one image of a float64 result.
    void multiply(const Factors& factors, std::size_t image, Tensor& y) const {
        const std::size_t rows = filters_ / groups_;
        gemm(
            {groups_, rows, depth(), positions_},
            [&](const MatrixBlock& block, std::span<double> out) {
                factors.readWeights(block.batch * rows * depth(), depth(), block, out);
            },
            [&](const MatrixBlock& block, std::span<double> out) {
                readBlock(factors.x, block.batch * depth() * positions_, positions_, block, out);
            },
            [&](const MatrixBlock& block, std::span<double> sums) {
                for (std::size_t row = 0; row < block.rows; ++row) {
                    const std::size_t plane = image * filters_ + block.batch * rows + block.row + row;
                    double* out = y.mutableAs<double>().data() + plane * positions_ + block.column;
                    for (std::size_t i = 0; i < block.columns; ++i) out[i] += sums[row * block.columns + i];
                }
            });
    }

private:
    /// Points are numbered as the mask's elements are: by image, offset group, tap and position.
    void locate(std::size_t number, const BoundContext* judged, std::span<Coordinate> point) const {
        auto position = static_cast<std::int64_t>(number % positions_);
        auto tap = static_cast<std::int64_t>(number / positions_ % taps_);
        for (std::size_t a = point.size(); a-- > 0;) {
            const WindowAxis& axis = window_[a];
            const std::size_t at = (number / positions_ * point.size() + a) * positions_ + number % positions_;
            const std::int64_t regular =
                position % axis.positions * axis.stride + tap % axis.kernel * axis.dilation - axis.padBefore;
            point[a].value = static_cast<double>(regular) + offsets_.get(at);
            if (judged != nullptr) {
                point[a].error =
                    2 * judged->unit() * std::abs(point[a].value) + boundAt(judged->inputBound(Offsets), at);
            }
            position /= axis.positions;
            tap /= axis.kernel;
        }
    }

    Planes planes_;
    Tensor offsets_;
    Tensor mask_;
    Shape kernel_;
    Window window_;
    std::size_t groups_;
    std::size_t offsetGroups_;
    std::size_t channels_;
    std::size_t filters_;
    std::size_t taps_;
    std::size_t positions_;
};

void computeDeformConv(KernelContext& context) {
    const Shape shape = context.outputShape(0);
    const Deformation deformation(context, shape, {});
    Tensor y(ElementType::Float64, shape);
    for (std::size_t i = 0; context.hasInput(Bias) && i < y.size(); ++i) {
        y.mutableAs<double>()[i] = context.input(Bias).get(i / deformation.positions() % shape[1]);
    }
    for (std::int64_t image = 0; image < shape[0]; ++image) {
        deformation.multiply({deformation.sample(image), context.input(Weights)}, image, y);
    }
    context.setOutput(0, y.converted(context.outputType(0).element));
}

/// A sample's error already allows for the rounding of a term of its size.
void boundDeformConv(BoundContext& context) {
    const Tensor& y = context.output(0);
    const Deformation deformation(context, y.shape(), context.inputBound(X));
    Tensor bound = Tensor::uninitialised(ElementType::Float64, y.shape());
    for (std::size_t i = 0; i < y.size(); ++i) {
        const std::size_t filter = i / deformation.positions() % y.shape()[1];
        const double bias = context.hasInput(Bias) ? std::abs(context.input(Bias).get(filter)) : 0;
        bound.mutableAs<double>()[i] =
            boundAt(context.inputBound(Bias), filter) +
            summationError(context.unit(), bias, static_cast<double>(deformation.depth()), y.get(i));
    }
    for (std::int64_t image = 0; image < y.shape()[0]; ++image) {
        Tensor errors;
        Tensor samples = deformation.sample(image, &context, &errors);
        deformation.multiply({.x = errors, .w = context.input(Weights), .magnitudes = true}, image, bound);
        if (!context.inputBound(Weights)) continue;
        for (std::size_t i = 0; i < samples.size(); ++i) samples.set(i, std::abs(samples.get(i)) + errors.get(i));
        deformation.multiply({samples, context.inputBound(Weights)}, image, bound);
    }
    context.setBound(0, std::move(bound));
}

/// The product, and the interpolation of each channel at each tap and position.
double deformConvFlops(const CostContext& context) {
    const Shape& w = context.inputShape(Weights);
    const Shape& y = context.outputShape(0);
    const auto count = [](std::span<const std::int64_t> sizes) { return static_cast<double>(elementCount(sizes)); };
    const double samples = static_cast<double>(context.inputShape(X)[1]) * count(spatialPart(w));
    return 2 * static_cast<double>(y[0]) * count(spatialPart(y)) * (count(w) + samples * std::pow(2, y.size() - 2));
}

}  // namespace

void registerDeformConv(OpRegistry& ops) {
    ops.add({.name = "DeformConv",
             .since = 19,
             .category = OpCategory::Convolution,
             .inputs = {3, 5},
             .defaults = {{"group", 1}, {"offset_group", 1}},
             .infer = inferDeformConv,
             .kernel = computeDeformConv,
             .bound = boundDeformConv,
             .flops = deformConvFlops});
}

}  // namespace opscope
