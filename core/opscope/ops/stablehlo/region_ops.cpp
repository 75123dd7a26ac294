#include <opscope/ops/families.h>

namespace opscope {

void registerHloRegionOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
