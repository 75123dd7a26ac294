#pragma once

#include <opscope/ops/registry.h>

namespace opscope {

void registerGrids(OpRegistry& ops);
void registerRegionPools(OpRegistry& ops);
void registerSuppression(OpRegistry& ops);
void registerDeformConv(OpRegistry& ops);
void registerUnfoldings(OpRegistry& ops);

}  // namespace opscope
