#pragma once

#include <optional>
#include <vector>

#include "activation.h"
#include "common/affine.h"

namespace opscope::onednn {

/// A convolution or product with the nodes fused after it:
///
///     activation(scale * (x . weights) + bias + residual)
///
/// Scale and bias have one entry per channel. The scale is multiplied into constant weights.
struct Epilogue {
    Nodes nodes;
    std::vector<double> scale;  ///< Empty for ones.
    std::vector<double> bias;   ///< Empty for zeros.
    Value runTimeBias;          ///< Instead of `bias`.
    Value residual;
    std::optional<Activation> activation;

    Value result() const { return nodes.back()->output(); }

    /// Appends the longest run of nodes that fits. Without a channel axis nothing becomes scale or bias.
    void extend(const Lowering& lowering, std::optional<std::size_t> channelAxis, bool constantWeights);
};

}  // namespace opscope::onednn
