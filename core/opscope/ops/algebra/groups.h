#pragma once

#include <opscope/ops/registry.h>

namespace opscope::algebra {

void registerEinsum(OpRegistry& ops);
void registerDeterminant(OpRegistry& ops);
void registerScalings(OpRegistry& ops);
void registerTfIdf(OpRegistry& ops);

}  // namespace opscope::algebra
