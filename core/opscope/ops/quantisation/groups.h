#pragma once

#include <opscope/ops/registry.h>

namespace opscope::quantisation {

void registerConversions(OpRegistry& ops);
void registerProducts(OpRegistry& ops);

}  // namespace opscope::quantisation
