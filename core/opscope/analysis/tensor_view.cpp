#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <opscope/analysis/tensor_view.h>
#include <opscope/base/error.h>
#include <opscope/base/progress.h>

namespace opscope {
namespace {

constexpr std::size_t kBlock = 4096;

bool outranks(double value, double other) {
    return !std::isnan(other) && (std::isnan(value) || std::abs(value) > std::abs(other));
}

/// Part 2i of a complex tensor is the real part of element i, and part 2i + 1 the imaginary one.
double complexPart(const Tensor& tensor, std::size_t part) {
    return tensor.type() == ElementType::Complex64 ? tensor.as<float>().data()[part] : tensor.as<double>().data()[part];
}

template <class Compute>
Tensor tabulate(const Shape& shape, const Compute& compute) {
    Tensor result = Tensor::uninitialised(ElementType::Float64, shape);
    const std::span<double> out = result.mutableAs<double>();
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = compute(i);
    return result;
}

Tensor numbersOf(const Tensor& tensor) {
    if (tensor.type() == ElementType::String) {
        return tabulate(tensor.shape(), [&](std::size_t i) { return static_cast<double>(tensor.strings()[i].size()); })
            .converted(ElementType::Int64);
    }
    if (!isComplex(tensor.type())) return tensor;
    return tabulate(tensor.shape(), [&](std::size_t i) {
        const double real = complexPart(tensor, 2 * i);
        const double imaginary = complexPart(tensor, 2 * i + 1);
        return std::isnan(real) || std::isnan(imaginary) ? double{NAN} : std::hypot(real, imaginary);
    });
}

Histogram emptyBins(const Tensor& numbers, const Statistics& statistics, std::size_t bins) {
    if (statistics.nans + statistics.positiveInfinities + statistics.negativeInfinities == numbers.size()) return {};
    Histogram histogram{.low = statistics.minimum, .high = statistics.maximum};
    if (histogram.low == histogram.high) {
        bins = 1;
    } else if (!isFloat(numbers.type())) {
        const double values = histogram.high - histogram.low + 1;
        const double width = std::ceil(values / static_cast<double>(bins));
        bins = static_cast<std::size_t>(std::ceil(values / width));
        histogram.high = histogram.low + width * static_cast<double>(bins);
    }
    histogram.counts.resize(bins);
    return histogram;
}

std::size_t binOf(const Histogram& histogram, double value) {
    // Halved, since the whole range of float64 is wider than its largest number.
    const double span = histogram.high / 2 - histogram.low / 2;
    if (span <= 0) return 0;
    const auto bins = static_cast<double>(histogram.counts.size());
    const double offset = value / 2 - histogram.low / 2;
    // Multiplying first is exact for integers, which lie on the edges.
    return static_cast<std::size_t>(std::min(span < 1e300 ? offset * bins / span : offset / span * bins, bins - 1));
}

double gap(double got, double wanted) {
    return got == wanted || (std::isnan(got) && std::isnan(wanted)) ? 0 : got - wanted;
}

/// Doubles cannot tell all 64-bit integers apart, so these are subtracted before they are converted.
template <class Integer>
double integerGap(Integer got, Integer wanted) {
    const auto distance = static_cast<double>(static_cast<std::uint64_t>(std::max(got, wanted)) -
                                              static_cast<std::uint64_t>(std::min(got, wanted)));
    return got < wanted ? -distance : distance;
}

}  // namespace

double Histogram::edge(std::size_t bin) const {
    const double share = static_cast<double>(bin) / static_cast<double>(counts.size());
    return low * (1 - share) + high * share;
}

TensorSummary summariseTensor(const Tensor& tensor, std::size_t mostBins, Progress* progress) {
    TensorSummary summary{.tensor = tensor, .numbers = numbersOf(tensor)};
    summary.statistics = computeStatistics(summary.numbers);
    summary.histogram = emptyBins(summary.numbers, summary.statistics, std::max<std::size_t>(mostBins, 1));
    double largest = 0;
    std::array<double, kBlock> block;
    for (std::size_t first = 0; first < tensor.size(); first += kBlock) {
        advance(progress, "summarising", first, tensor.size());
        const std::size_t count = std::min(kBlock, tensor.size() - first);
        summary.numbers.read(first, std::span(block.data(), count));
        for (std::size_t i = 0; i < count; ++i) {
            if (outranks(block[i], largest)) {
                largest = block[i];
                summary.largest = first + i;
            }
            if (std::isfinite(block[i])) {
                ++summary.histogram.counts[binOf(summary.histogram, block[i])];
            } else if (auto& found = std::isnan(block[i]) ? summary.firstNan : summary.firstInfinity; !found) {
                found = first + i;
            }
        }
    }
    return summary;
}

Tensor differenceOf(const Tensor& actual, const Tensor& expected) {
    const ElementType type = actual.type();
    if (type != expected.type() || actual.shape() != expected.shape()) {
        fail("it is " + describe(actual) + ", and should be " + describe(expected));
    }
    return tabulate(actual.shape(), [&](std::size_t i) -> double {
        if (type == ElementType::String) return actual.strings()[i] == expected.strings()[i] ? 0 : 1;
        if (type == ElementType::Int64) return integerGap(actual.as<std::int64_t>()[i], expected.as<std::int64_t>()[i]);
        if (type == ElementType::UInt64) {
            return integerGap(actual.as<std::uint64_t>()[i], expected.as<std::uint64_t>()[i]);
        }
        if (!isComplex(type)) return gap(actual.get(i), expected.get(i));
        return std::hypot(gap(complexPart(actual, 2 * i), complexPart(expected, 2 * i)),
                          gap(complexPart(actual, 2 * i + 1), complexPart(expected, 2 * i + 1)));
    });
}

std::size_t Slice::position() const {
    return position(indexAlong(gridAxis), indexAlong(rowAxis), indexAlong(columnAxis));
}

std::size_t Slice::position(std::int64_t tile, std::int64_t row, std::int64_t column) const {
    std::int64_t result = 0;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
        const std::int64_t at = axis == gridAxis     ? tile
                                : axis == rowAxis    ? row
                                : axis == columnAxis ? column
                                                     : indexAlong(axis);
        result = result * sizeAlong(axis) + at;
    }
    return static_cast<std::size_t>(result);
}

void Slice::assign(int Slice::* role, int axis) {
    for (int* other : {&rowAxis, &columnAxis, &gridAxis}) {
        if (axis != kNoAxis && *other == axis) *other = this->*role;
    }
    this->*role = axis;
}

Slice defaultSlice(const Shape& shape) {
    Slice slice{.shape = shape, .index = Shape(shape.size())};
    std::vector<int> axes;  // Innermost first.
    for (int axis = static_cast<int>(shape.size()); axis-- > 0;) {
        if (slice.sizeAlong(axis) > 1) axes.push_back(axis);
    }
    axes.resize(3, Slice::kNoAxis);
    const auto size = [&](std::size_t nth) { return slice.sizeAlong(axes[nth]); };
    const bool channelsLast = shape.size() == 4 && size(0) <= 4 && size(1) > 8 && size(2) > 8;
    if (channelsLast) std::rotate(axes.begin(), axes.begin() + 1, axes.end());
    slice.columnAxis = axes[0];
    slice.rowAxis = axes[1];
    slice.gridAxis = axes[2];
    return slice;
}

ReducedSlice reduceSlice(const Tensor& numbers, const Slice& slice, const Reduction& reduction, Progress* progress) {
    if (numbers.size() == 0) return {};
    const std::int64_t rows = slice.sizeAlong(slice.rowAxis);
    const std::int64_t columns = slice.sizeAlong(slice.columnAxis);
    const std::int64_t tiles = std::min(reduction.tiles, slice.sizeAlong(slice.gridAxis) - reduction.firstTile);
    ReducedSlice result{.rows = std::clamp<std::int64_t>(reduction.rows, 1, rows),
                        .columns = std::clamp<std::int64_t>(reduction.columns, 1, columns)};
    constexpr std::size_t kUnset = ~std::size_t{0};
    result.values.resize(static_cast<std::size_t>(std::max<std::int64_t>(tiles, 0) * result.rows * result.columns));
    result.positions.resize(result.values.size(), kUnset);

    const std::size_t stride = slice.position(0, 0, 1) - slice.position(0, 0, 0);
    std::array<double, kBlock> block;
    for (std::int64_t line = 0; line < tiles * rows; ++line) {
        advance(progress, "reducing", static_cast<std::size_t>(line), static_cast<std::size_t>(tiles * rows));
        const std::size_t start = slice.position(reduction.firstTile + line / rows, line % rows, 0);
        const std::int64_t cellRow = line / rows * result.rows + line % rows * result.rows / rows;
        for (std::int64_t column = 0; column < columns; ++column) {
            const auto along = static_cast<std::size_t>(column);
            const std::size_t position = start + along * stride;
            if (stride == 1 && along % kBlock == 0) {
                numbers.read(position, std::span(block.data(), std::min<std::size_t>(kBlock, columns - column)));
            }
            const double value = stride == 1 ? block[along % kBlock] : numbers.get(position);
            const auto cell = static_cast<std::size_t>(cellRow * result.columns + column * result.columns / columns);
            if (result.positions[cell] != kUnset && !outranks(value, result.values[cell])) continue;
            result.values[cell] = value;
            result.positions[cell] = position;
        }
    }
    return result;
}

}  // namespace opscope
