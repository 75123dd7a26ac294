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

    /// Whether oneDNN may get the last step wrong for NaN or infinity. Version 3's Gelu does on AVX-512.
    bool needsFiniteValues() const;

    /// That step, right for every value.
    Operation lastStepExactly(const View& x, const View& y) const;
};

/// What one node computes, if that is an activation.
std::optional<Activation> activationOf(const Node& node);

/// Gelu, SiLU or HardSwish of `x`, spelt out in several nodes that read `x` twice and whose inner values nobody needs.
std::optional<Activation> spelledActivation(const Lowering& lowering, const Value& x);

}  // namespace opscope::onednn
