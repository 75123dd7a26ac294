#include <opscope/ops/families.h>

namespace opscope {

void registerReduceOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
