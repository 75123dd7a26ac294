#include <opscope/ops/families.h>

namespace opscope {

void registerRecurrentOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
