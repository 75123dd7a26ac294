#include <opscope/ops/families.h>

namespace opscope {

void registerLayerOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
