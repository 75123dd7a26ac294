#include <opscope/ops/families.h>

namespace opscope {

void registerControlOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
