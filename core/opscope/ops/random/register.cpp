#include <opscope/ops/families.h>

namespace opscope {

void registerRandomOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
