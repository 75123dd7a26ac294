#pragma once

#include <opscope/ops/registry.h>

namespace opscope {

void registerReductions(OpRegistry& registry);
void registerArgExtrema(OpRegistry& registry);
void registerSoftmaxes(OpRegistry& registry);
void registerNormalisations(OpRegistry& registry);

}  // namespace opscope
