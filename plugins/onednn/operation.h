// The pieces that kernels are made of: calls of oneDNN primitives, and loops for what oneDNN does slowly or wrongly.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "primitives.h"
#include "view.h"

namespace opscope::onednn {

/// The state of one run.
struct Frame {
    std::vector<float*> buffers;
    void* scratch = nullptr;
    dnnl::stream stream{engine()};

    /// Whether a NaN or an infinity may be among the values. oneDNN's Relu, Clip, MaxPool and Softmax lose NaNs, so
    /// operations take a slower, exact way while this is set.
    bool nonFinite = false;

    float* at(const View& view) const { return buffers[view.buffer] + view.offset; }
};

struct Operation {
    std::string name;               ///< The implementation.
    std::vector<BufferId> buffers;  ///< All that it reads or writes.
    std::function<void(Frame&)> run;
    std::size_t scratchBytes = 0;
    bool asksNonFinite = false;  ///< Whether it reads Frame::nonFinite.
};

struct Argument {
    int role;  ///< DNNL_ARG_SRC and the like.
    View view;
};

enum class Creation : std::uint8_t { Now, OnFirstUse };

/// Only the start of each view counts: the layouts are the descriptor's.
Operation primitiveOperation(const Descriptor& descriptor, const std::vector<Argument>& arguments,
                             Creation creation = Creation::Now);

Operation copyOperation(const View& from, const View& to);

/// Runs `fast`, or all of `exact` when the frame may hold a NaN or an infinity.
Operation guardedOperation(const Operation& fast, const std::vector<Operation>& exact);

bool allFinite(std::span<const float> elements);

/// One operand of a row: stride 0 repeats an element.
struct Lane {
    const float* data;
    std::int64_t stride;
};

using Row = std::function<void(float* y, Lane a, Lane b, std::int64_t count)>;

/// y = function(a, b) along a row, vectorised for the usual strides.
template <class Function>
Row rowOf(Function function) {
    return [function](float* y, Lane a, Lane b, std::int64_t count) {
        const auto sweep = [&](auto left, auto right) {
#pragma omp simd
            for (std::int64_t i = 0; i < count; ++i) y[i] = function(left(i), right(i));
        };
        const auto next = [](Lane lane) { return [lane](std::int64_t i) { return lane.data[i]; }; };
        const auto fixed = [](Lane lane) { return [x = *lane.data](std::int64_t) { return x; }; };
        if (a.stride == 1 && b.stride == 1) return sweep(next(a), next(b));
        if (a.stride == 1 && b.stride == 0) return sweep(next(a), fixed(b));
        if (a.stride == 0 && b.stride == 1) return sweep(fixed(a), next(b));
        for (std::int64_t i = 0; i < count; ++i) y[i] = function(a.data[i * a.stride], b.data[i * b.stride]);
    };
}

/// Applies `row` to all of the dense `y`, broadcasting `a` and `b`. Either may be `y` itself.
Operation loopOperation(const View& y, const View& a, const View& b, const Row& row);

}  // namespace opscope::onednn
