#pragma once

#include <cstddef>
#include <span>

#include <opscope/base/function_ref.h>
#include <opscope/tensor/tensor.h>

namespace opscope {

/// A rectangle within matrix number `batch`.
struct MatrixBlock {
    std::size_t batch = 0;
    std::size_t row = 0;
    std::size_t rows = 0;
    std::size_t column = 0;
    std::size_t columns = 0;
};

/// `batches` products of a rows-by-depth matrix A and a depth-by-columns matrix B.
struct GemmShape {
    std::size_t batches = 1;
    std::size_t rows = 0;
    std::size_t depth = 0;
    std::size_t columns = 0;
    bool transposeA = false;  ///< A is stored as depth-by-rows.
    bool transposeB = false;
};

/// Gives or takes the elements of a block, in row-major order. It is called from several threads at once.
using BlockAccess = FunctionRef<void(const MatrixBlock&, std::span<double>)>;

/// Multiplies in double precision. The operands are asked for a block at a time, as they are stored, so that none
/// need exist whole in double. Each block of the result is handed over once. The thread count does not affect it.
void gemm(const GemmShape& shape, BlockAccess readA, BlockAccess readB, BlockAccess writeResult);

/// Copy a block from and to the row-major matrix that starts at element `first` and has `width` columns.
void readBlock(const Tensor& tensor, std::size_t first, std::size_t width, const MatrixBlock& block,
               std::span<double> out);
void writeBlock(Tensor& tensor, std::size_t first, std::size_t width, const MatrixBlock& block,
                std::span<const double> values);

}  // namespace opscope
