#pragma once

#include <opscope/ops/registry.h>

namespace opscope {

void registerFourierTransforms(OpRegistry& ops);
void registerSignalWeights(OpRegistry& ops);

}  // namespace opscope
