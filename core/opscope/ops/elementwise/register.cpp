#include <opscope/ops/families.h>

namespace opscope {

void registerElementwiseOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
