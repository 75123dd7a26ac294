#pragma once

#include <string>

#include <opscope/trace/trace.h>

namespace opscope::test {

/// The file that the sample's stacks name, as "net.py".
inline constexpr const char* kSampleSource = R"(def block(x):
    y = x + bias
    return relu(y)

def forward(x):
    x = block(x)
    return -x
)";

inline constexpr NodeId kAdd{0};
inline constexpr NodeId kRelu{1};
inline constexpr NodeId kNeg{2};

/// x: float32[2, 3] through Add and Relu, both in the scope "block", then Neg, whose provenance is inferred,
/// then `tail` more nodes. Every name and path starts with `prefix`.
Trace sampleTrace(const std::string& prefix = {}, int tail = 0);

/// The sample as run on "fast", which fuses Add and Relu. They have `fused` as their verdict, and Neg has `last`.
Trace comparedSample(Verdict fused, Verdict last, const std::string& prefix = {}, int tail = 0);

}  // namespace opscope::test
