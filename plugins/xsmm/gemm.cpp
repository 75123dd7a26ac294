#include "gemm.h"

#include <algorithm>

#include "gemm_kernel.h"

namespace opscope::xsmm {

void gemm(std::int64_t rows, std::int64_t depth, std::int64_t columns, const float* a, const float* b, float* c) {
    constexpr std::int64_t kBandRows = 64 * kBlockRows;
    constexpr GemmKernel::Offset kStart = 0;
    if (depth == 0) std::fill_n(c, rows * columns, 0.0F);
    // Rows of b that lie a power of two apart would evict each other from the cache, so each panel is gathered.
    alignas(64) float panel[kPanelDepth * kBlockColumns];
    for (std::int64_t row = 0; row < rows; row += kBandRows) {
        const std::int64_t height = std::min(kBandRows, rows - row);
        for (std::int64_t k = 0; k < depth; k += kPanelDepth) {
            const std::int64_t slice = std::min(kPanelDepth, depth - k);
            for (std::int64_t column = 0; column < columns; column += kBlockColumns) {
                const std::int64_t width = std::min(kBlockColumns, columns - column);
                for (std::int64_t i = 0; i < slice; ++i) {
                    std::copy_n(b + (k + i) * columns + column, width, panel + i * width);
                }
                const GemmKernel kernel({height, slice, width, depth, width, columns, k > 0});
                kernel(a + row * depth + k, panel, c + row * columns + column, 1, &kStart, &kStart);
            }
        }
    }
}

}  // namespace opscope::xsmm
