#pragma once

#include <opscope/ops/registry.h>

namespace opscope::indexing {

void registerScatters(OpRegistry& ops);
void registerSearches(OpRegistry& ops);
void registerCumulativeOps(OpRegistry& ops);
void registerPatterns(OpRegistry& ops);

}  // namespace opscope::indexing
