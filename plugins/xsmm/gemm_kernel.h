#pragma once

#include <cstdint>

namespace opscope::xsmm {

/// The columns that LIBXSMM's AVX2 kernels hold in registers, and the rows that they hold with them.
inline constexpr std::int64_t kBlockColumns = 32;
inline constexpr std::int64_t kBlockRows = 3;

/// The depth at which a block of columns takes half of a 32 KiB first-level cache.
inline constexpr std::int64_t kPanelDepth = 128;

/// A generated kernel for the row-major c = a[0] * b[0] + a[1] * b[1] + ...
class GemmKernel {
public:
    using Offset = unsigned long long;  ///< In bytes.

    struct Geometry {
        std::int64_t rows, depth, columns;
        std::int64_t aStride, bStride, cStride;  ///< Elements from one row to the next.
        bool accumulates;                        ///< It adds to what c holds.
    };

    explicit GemmKernel(const Geometry& geometry);

    void operator()(const float* a, const float* b, float* c, Offset terms, const Offset* aOffsets,
                    const Offset* bOffsets) const;

private:
    Geometry geometry_;
    void (*code_)(const float*, const float*, float*, const Offset*, const Offset*, const Offset*, ...) = nullptr;
};

}  // namespace opscope::xsmm
