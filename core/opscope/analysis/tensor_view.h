#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <opscope/tensor/statistics.h>
#include <opscope/tensor/tensor.h>

namespace opscope {

class Progress;

/// The finite elements, counted in bins of equal width. The last bin includes `high`.
struct Histogram {
    double low = 0;
    double high = 0;
    std::vector<std::uint64_t> counts;  ///< Empty if no element is finite.

    /// The lower end of a bin; `high` for the one past the last.
    double edge(std::size_t bin) const;
};

/// A tensor with all that is said of it as a whole. Positions are row-major.
struct TensorSummary {
    Tensor tensor;
    Tensor numbers;  ///< What the rest describes: `tensor`, or its magnitudes if complex, or its strings' lengths.
    Statistics statistics;
    Histogram histogram;
    std::optional<std::size_t> firstNan;
    std::optional<std::size_t> firstInfinity;
    std::optional<std::size_t> largest;  ///< By magnitude, with NaN above infinity. Nothing if all are zero.
};

/// Integers get a whole number of values in each bin, so that the bars do not alternate in height.
TensorSummary summariseTensor(const Tensor& tensor, std::size_t mostBins = 64, Progress* progress = nullptr);

/// `actual` minus `expected`, as float64; zero where they agree, as two NaNs do. For complex numbers it is the
/// distance, and for strings 1 where they differ. Throws unless the two have one type and shape.
Tensor differenceOf(const Tensor& actual, const Tensor& expected);

/// A plane of a tensor, or one for each index of a third axis, and one element in it.
struct Slice {
    static constexpr int kNoAxis = -1;  ///< Acts as an axis of size 1.

    Shape shape;
    Shape index;  ///< Of the current element. It fixes the axes that have no role.
    int rowAxis = kNoAxis;
    int columnAxis = kNoAxis;
    int gridAxis = kNoAxis;

    std::int64_t sizeAlong(int axis) const { return axis < 0 ? 1 : shape[static_cast<std::size_t>(axis)]; }
    std::int64_t indexAlong(int axis) const { return axis < 0 ? 0 : index[static_cast<std::size_t>(axis)]; }

    /// The row-major position of the current element, or of another in the slice.
    std::size_t position() const;
    std::size_t position(std::int64_t tile, std::int64_t row, std::int64_t column) const;

    /// Gives `axis` to one of the three roles. A role that had it takes this role's former axis.
    void assign(int Slice::* role, int axis);

    bool operator==(const Slice&) const = default;
};

/// Columns, rows and grid are the last three axes longer than 1, but an image with its channels last keeps its form.
Slice defaultSlice(const Shape& shape);

/// Which of a slice's planes to reduce, and to at most how many cells each.
struct Reduction {
    std::int64_t firstTile = 0;
    std::int64_t tiles = 1;
    std::int64_t rows = 1;
    std::int64_t columns = 1;
};

/// Each cell stands for a block of elements by the one of largest magnitude, so that no NaN or outlier is lost.
struct ReducedSlice {
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::vector<double> values;          ///< By tile, row and column.
    std::vector<std::size_t> positions;  ///< Where in the tensor each value lies.
};

/// `numbers` must be real and have the slice's shape. Row r of n falls in cell r * rows / n, and columns likewise.
ReducedSlice reduceSlice(const Tensor& numbers, const Slice& slice, const Reduction& reduction,
                         Progress* progress = nullptr);

}  // namespace opscope
