#include <opscope/ops/families.h>

namespace opscope {

void registerMovementOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
