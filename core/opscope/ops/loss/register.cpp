#include <opscope/ops/families.h>

namespace opscope {

void registerLossOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
