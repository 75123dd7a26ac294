#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/parallel.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/movement/lists.h>
#include <opscope/ops/reduce/lanes.h>
#include <opscope/ops/vision/operands.h>
#include <opscope/ops/vision/register.h>

// Ops that put the elements of windows back into an image.
namespace opscope {
namespace {

using namespace vision;

constexpr movement::List kOutputShape{2, "output_shape"};
constexpr movement::List kImageShape{1, "image_shape"};
constexpr movement::List kBlockShape{2, "block_shape"};

void inferMaxUnpool(InferContext& context) {
    context.requireFloat(0);
    context.requireInteger(1);
    context.requireRank(0, 3, limits::kRank);
    const std::size_t rank = context.intsAttribute("kernel_shape").size() + 2;
    Dims dims = dimsOfRank(context, 0, rank);
    const Dims indices = dimsOfRank(context, 1, rank);
    for (std::size_t axis = 0; axis < rank; ++axis) {
        dims[axis] = context.unify(dims[axis], indices[axis], "sizes of the values and the indices");
    }
    Dims image;
    if (context.hasInput(kOutputShape.position)) {
        const Dims given = kOutputShape.counts(context).value_or(Dims(rank));
        kOutputShape.requireLength(given.size(), rank, "a size for each axis, the batch and the channels included");
        for (const std::size_t axis : {0, 1}) {
            dims[axis] = context.unify(dims[axis], given[axis], "leading sizes of the values and output_shape");
        }
        image.assign(given.begin() + 2, given.end());
    } else {
        const Dims kernel = toDims(windowList(context, "kernel_shape", rank - 2, 1));
        image = explicitWindow(context, rank - 2).transposedOutputDims(spatialPart(dims), kernel);
    }
    std::copy(image.begin(), image.end(), dims.begin() + 2);
    context.setOutput(0, context.elementType(0), std::move(dims));
}

/// Indices count through the whole result, as MaxPool's count through its operand, also when output_shape is given.
void computeMaxUnpool(KernelContext& context) {
    const std::vector<double> x = context.input(0).toDoubles();
    const Ints indices = context.input(1).toInts();
    Tensor y(context.outputType(0).element, context.outputShape(0));
    for (std::size_t i = 0; i < x.size(); ++i) {
        if (static_cast<std::size_t>(indices[i]) >= y.size()) {
            fail(fmt::format("index {} lies outside a result of shape {}", indices[i], toString(y.shape())),
                 "give the shape of the tensor that was pooled as output_shape");
        }
        y.set(indices[i], x[i]);
    }
    context.setOutput(0, std::move(y));
}

void inferCol2Im(InferContext& context) {
    const ElementType element = context.elementType(0);
    if (element != ElementType::Bool) context.requireNumber(0);
    const Dims x = dimsOfRank(context, 0, 3);
    const std::optional<Dims> givenImage = kImageShape.counts(context);
    const std::optional<Dims> givenBlock = kBlockShape.counts(context);
    if (!givenImage && !givenBlock) return context.setOutput(0, Type::unranked(element));
    const std::size_t axes = (givenImage ? givenImage : givenBlock)->size();
    if (axes == 0) fail("the image has no axes", "give its height and width in image_shape");
    Dims dims = givenImage.value_or(Dims(axes));
    const Dims block = givenBlock.value_or(Dims(axes));
    kBlockShape.requireLength(block.size(), axes, "a size for each entry of image_shape");
    const Dim blocks = product(explicitWindow(context, axes).outputDims(dims, block));
    const Dim taps = product(block);
    if ((toShape(block) && !taps.isConstant()) || (toShape(block) && toShape(dims) && !blocks.isConstant())) {
        fail("the number or size of the blocks overflows", "check block_shape and pads");
    }
    context.unify(x[2], blocks, "counts of the columns and of the blocks in the image");
    if (x[1].isConstant() && taps.isConstant() && x[1].value() % taps.value() != 0) {
        fail(fmt::format("{} rows do not split into blocks of shape {}", x[1].value(), toString(block)),
             "give a row for each channel and each element of a block");
    }
    dims.insert(dims.begin(), {x[0], floorDiv(x[1], taps)});
    context.setOutput(0, element, std::move(dims));
}

/// For each of the operand's elements that make one plane, its position in that plane, or -1 in the padding.
Ints destinations(const OpContext& context, const Shape& result, const Shape& block) {
    const Window window = explicitWindow(context, block.size()).window(spatialPart(result), block);
    Shape shape = block;
    for (const WindowAxis& axis : window) shape.push_back(axis.positions);
    Ints positions(elementCount(shape));
    Shape index(shape.size());
    for (std::int64_t& position : positions) {
        for (std::size_t a = 0; a < window.size() && position >= 0; ++a) {
            const WindowAxis& axis = window[a];
            const std::int64_t at = index[window.size() + a] * axis.stride + index[a] * axis.dilation - axis.padBefore;
            position = at >= 0 && at < axis.input ? position * axis.input + at : -1;
        }
        nextIndex(index, shape);
    }
    return positions;
}

/// Sums as `Number`, which for integers wraps.
template <class Number>
void addColumns(const Tensor& x, const Ints& positions, Tensor& y) {
    const std::size_t size = elementCount(spatialPart(y.shape()));
    parallelFor(y.size() / size, grainFor(positions.size() + size), [&](std::size_t first, std::size_t last) {
        std::vector<Number> columns(positions.size());
        std::vector<Number> sums;
        for (std::size_t plane = first; plane < last; ++plane) {
            x.read(plane * columns.size(), std::span(columns));
            sums.assign(size, 0);
            for (std::size_t i = 0; i < columns.size(); ++i) {
                if (positions[i] < 0) continue;
                using Sum = std::conditional_t<std::is_integral_v<Number>, std::uint64_t, double>;
                sums[positions[i]] =
                    static_cast<Number>(static_cast<Sum>(sums[positions[i]]) + static_cast<Sum>(columns[i]));
            }
            y.write(plane * size, std::span<const Number>(sums));
        }
    });
}

void computeCol2Im(KernelContext& context) {
    Tensor& y = context.output(0);
    const Ints positions = destinations(context, y.shape(), kBlockShape.ints(context));
    (isInteger(y.type()) ? addColumns<std::int64_t> : addColumns<double>)(context.input(0), positions, y);
}

void boundCol2Im(BoundContext& context) {
    if (!context.exact({1, 2})) return context.setUnbounded();
    const Tensor& x = context.input(0);
    const auto terms = static_cast<double>(elementCount(context.input(2).toInts()));
    Tensor errors = Tensor::uninitialised(ElementType::Float64, x.shape());
    for (std::size_t i = 0; i < x.size(); ++i) {
        const double size = std::abs(x.get(i));
        errors.set(i, boundAt(context.inputBound(0), i) +
                          (isFloat(x.type()) ? summationError(context.unit(), size, terms, size) : 0));
    }
    context.setBound(0, context.rerun({errors, context.input(1), context.input(2)}, {})[0]);
}

}  // namespace

void registerUnfoldings(OpRegistry& ops) {
    ops.add({.name = "MaxUnpool",
             .since = 9,
             .category = OpCategory::Pooling,
             .inputs = {2, 3},
             .infer = inferMaxUnpool,
             .kernel = computeMaxUnpool,
             .moves = {0}});
    ops.add({.name = "Col2Im",
             .since = 18,
             .inputs = 3,
             .infer = inferCol2Im,
             .kernel = computeCol2Im,
             .bound = boundCol2Im});
}

}  // namespace opscope
