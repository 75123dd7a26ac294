#include <opscope/ops/families.h>

namespace opscope {

void registerVisionOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
