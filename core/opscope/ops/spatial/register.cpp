#include <opscope/ops/families.h>

namespace opscope {

void registerSpatialOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
