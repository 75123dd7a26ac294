#pragma once

#include <opscope/ops/registry.h>

namespace opscope {

void registerPools(OpRegistry& registry);
void registerResizes(OpRegistry& registry);

}  // namespace opscope
