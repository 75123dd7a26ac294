#pragma once

#include <functional>
#include <string>

#include "epilogue.h"

namespace opscope::onednn {

/// A convolution or a matrix product, with its tensors in the shapes that the primitive sees.
struct Contraction {
    std::string name;
    std::function<Descriptor(const ContractionLayouts&, const PostOps&)> describe;
    View source;

    /// With `constantWeights`, the strides apply to that constant's elements and the buffer is unused.
    View weights;
    Value constantWeights;
    bool weightsStay = false;  ///< The primitive reads them as they lie, and does not choose their layout.
    Dims scaleDims;            ///< The shape in which the channels' scales broadcast to `weights`.
    Dims biasDims;

    Layout destination;
    Order resultOrder;  ///< The same memory, in terms of the node's result.

    /// Whether the primitive may have source and destination in layouts of its own, between two reorders.
    bool mayBlockImages = false;

    /// Work on the result that belongs to the same kernel.
    std::function<Operation(const View& result)> afterwards;
};

/// Adds the kernel, after the reorders that it needs. Constant weights are scaled and reordered now.
void emitContraction(Lowering& lowering, const Contraction& contraction, const Epilogue& epilogue);

}  // namespace opscope::onednn
