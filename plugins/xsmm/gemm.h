#pragma once

#include <cstdint>

namespace opscope::xsmm {

/// Row-major c = a * b for two run-time operands, on one thread.
void gemm(std::int64_t rows, std::int64_t depth, std::int64_t columns, const float* a, const float* b, float* c);

}  // namespace opscope::xsmm
