#include <opscope/ops/families.h>

namespace opscope {

void registerSignalOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
