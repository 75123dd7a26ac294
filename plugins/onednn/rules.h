#pragma once

#include <map>
#include <string_view>

#include "lowering.h"

namespace opscope::onednn {

/// How one ONNX op runs. `accepts` is asked only about nodes with one result, and whose tensors are float32 with a
/// static, non-empty shape; null accepts them all.
struct Rule {
    void (*lower)(Lowering& lowering, const Node& node) = nullptr;
    bool (*accepts)(const Node& node) = nullptr;
    std::size_t tensorOperands = SIZE_MAX;  ///< Operands after these are shapes or axes, and are not checked.
};

using Rules = std::map<std::string_view, Rule>;

void addConvolutionRules(Rules& rules);
void addMatmulRules(Rules& rules);
void addPoolingRules(Rules& rules);
void addNormRules(Rules& rules);
void addElementwiseRules(Rules& rules);
void addMovementRules(Rules& rules);

}  // namespace opscope::onednn
