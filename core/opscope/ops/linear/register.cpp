#include <opscope/ops/families.h>

namespace opscope {

void registerLinearOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
