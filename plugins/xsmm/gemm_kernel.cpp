#include "gemm_kernel.h"

#include <algorithm>
#include <limits>

#include <libxsmm.h>

namespace opscope::xsmm {

GemmKernel::GemmKernel(const Geometry& geometry) : geometry_(geometry) {
    // The generated code reaches every element by a 32-bit displacement in bytes.
    constexpr std::int64_t kReach = std::numeric_limits<std::int32_t>::max() / sizeof(float);
    const Geometry& g = geometry_;
    if (std::max(g.aStride, g.cStride) > kReach / g.rows || g.bStride > kReach / g.depth) return;
    if (libxsmm_get_target_archid() < LIBXSMM_X86_AVX2) return;

    // LIBXSMM is column-major, so it is asked for the transpose: c' = b' * a'.
    const auto narrow = [](std::int64_t size) { return static_cast<libxsmm_blasint>(size); };
    const libxsmm_blasint aStride = narrow(g.aStride);
    const libxsmm_blasint bStride = narrow(g.bStride);
    const libxsmm_blasint cStride = narrow(g.cStride);
    const float alpha = 1;
    const float beta = g.accumulates ? 1 : 0;
    const int flags = LIBXSMM_GEMM_FLAG_NONE;
    const int prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
    code_ = libxsmm_smmdispatch_reducebatch_offs(narrow(g.columns), narrow(g.rows), narrow(g.depth), &bStride, &aStride,
                                                 &cStride, &alpha, &beta, &flags, &prefetch);
}

void GemmKernel::operator()(const float* a, const float* b, float* c, Offset terms, const Offset* aOffsets,
                            const Offset* bOffsets) const {
    if (code_ != nullptr) {
        code_(b, a, c, &terms, bOffsets, aOffsets);
        return;
    }
    // For the processors and strides that LIBXSMM has no code for.
    const Geometry& g = geometry_;
    for (std::int64_t row = 0; row < g.rows; ++row) {
        float* sums = c + row * g.cStride;
        if (!g.accumulates) std::fill_n(sums, g.columns, 0.0F);
        for (Offset term = 0; term < terms; ++term) {
            const float* left = a + aOffsets[term] / sizeof(float) + row * g.aStride;
            const float* right = b + bOffsets[term] / sizeof(float);
            for (std::int64_t k = 0; k < g.depth; ++k, right += g.bStride) {
                for (std::int64_t column = 0; column < g.columns; ++column) sums[column] += left[k] * right[column];
            }
        }
    }
}

}  // namespace opscope::xsmm
