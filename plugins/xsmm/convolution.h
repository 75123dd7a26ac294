#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <opscope/base/function_ref.h>
#include <opscope/conv/plan.h>

namespace opscope::xsmm {

/// Part of a channels-last output. A row is one (n, field) position.
struct Tile {
    float* data;  ///< The element at `firstRow` and `firstChannel`.
    std::int64_t firstRow, rows, firstChannel, channels;
    std::int64_t stride;  ///< Elements from one row to the next.
};

/// Executes a plan. Input and output are dense and channels-last: [N][field...][G*C].
class Convolution {
public:
    /// `weights` are [G][kernel...][Co][Ci], and are packed now. If they are null, `repack` must come before `run`.
    /// Throws if the plan is illegal.
    Convolution(const conv::ConvParams& params, const conv::ConvPlan& plan, const float* weights, int threads);
    Convolution(Convolution&&) noexcept;
    Convolution& operator=(Convolution&&) noexcept;
    ~Convolution();

    /// For weights that are run-time inputs.
    void repack(const float* weights);

    std::size_t scratchBytes() const;
    std::size_t weightBytes() const;

    /// Calls `finish`, which must not throw, once for each part of the output, from any thread, while it is in cache.
    /// Calls `step` on this thread with ConvStep::name() as each step ends, and for the copies that lie between them.
    void run(const float* input, float* output, void* scratch, FunctionRef<void(const Tile&)> finish,
             FunctionRef<void(const char*)> step) const;

private:
    struct Program;
    std::unique_ptr<Program> program_;
};

}  // namespace opscope::xsmm
