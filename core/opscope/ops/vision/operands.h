#pragma once

#include <opscope/ops/infer_context.h>
#include <opscope/ops/spatial/window.h>
#include <opscope/tensor/tensor.h>

namespace opscope::vision {

/// The sizes of an operand that must have this rank. They are unknown if it is omitted or its rank is not known.
inline Dims dimsOfRank(const InferContext& context, std::size_t position, std::size_t rank) {
    context.requireRank(position, rank, rank);
    return context.ranked(position) ? context.dims(position) : Dims(rank);
}

/// The window of an op that has no auto_pad.
inline WindowAttributes explicitWindow(const OpContext& context, std::size_t rank) {
    static const OpDef kExplicit{.defaults = {{"auto_pad", "NOTSET"}}};
    return {OpContext(context.node(), kExplicit), rank};
}

/// One element of an operand's bound, which is no tensor if the operand is exact.
inline double boundAt(const Tensor& bounds, std::size_t position) {
    return bounds ? bounds.as<double>()[position] : 0;
}

}  // namespace opscope::vision
