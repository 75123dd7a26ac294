#pragma once

#include <optional>

#include <opscope/base/function_ref.h>
#include <opscope/eval/inference.h>
#include <opscope/load/input_flags.h>

namespace opscope {

/// What the nodes that an input's elements reach need of them.
struct InputUses {
    enum class Meaning {
        None,
        Positive,      ///< Under a root or logarithm.
        AdditiveMask,  ///< Added to something, so if it is a mask, 0 keeps.
        HidingMask,    ///< True selects a score that softmax makes zero.
        Lengths,
        Count,    ///< Of a loop's iterations, or of the elements to keep.
        Targets,  ///< Of a scatter, whose result is undefined if they repeat.
        Scales,   ///< Of a Resize.
        NewShape,
        Training,
        LastIndex,    ///< Of each row of the cache and the new tokens together.
        TotalLength,  ///< Of the same.
    };
    Meaning meaning = Meaning::None;
    std::optional<ValueRange> valid;  ///< The whole numbers that every reader accepts, if any limits them.
    Shape reshaped;                   ///< With NewShape, the shape of the data.
};

/// Follows an input through ops that move its elements or shift them by constants, also into and out of subgraphs and
/// functions. `types` is called only if a size or constant is needed.
InputUses findUses(const Graph& graph, ValueId input, FunctionRef<const GraphTypes&()> types);

}  // namespace opscope
