#pragma once

#include <opscope/ops/registry.h>

namespace opscope {

void registerMatrixProducts(OpRegistry& registry);
void registerConvolutions(OpRegistry& registry);

}  // namespace opscope
