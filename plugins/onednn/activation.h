#pragma once

#include <optional>
#include <string>

#include "lowering.h"

namespace opscope::onednn {

struct Clamp {
    float low;
    float high;

    /// Fast, but it turns NaN into a bound.
    Eltwise asEltwise() const;

    /// Keeps NaN.
    Operation exactly(const View& x, const View& y) const;
};

/// A function of one tensor that oneDNN can apply while it stores a result: `function`, then `clamp`.
struct Activation {
    std::string name;
    std::optional<Eltwise> function;
    std::optional<Clamp> clamp;
    Nodes nodes;  ///< Those that it stands for. The last gives the result.
};

/// What one node computes, if that is an activation.
std::optional<Activation> activationOf(const Node& node);

/// Gelu, SiLU or HardSwish of `x`, spelt out in several nodes that read `x` twice and whose inner values nobody needs.
std::optional<Activation> spelledActivation(const Lowering& lowering, const Value& x);

}  // namespace opscope::onednn
