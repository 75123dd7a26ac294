#include <opscope/ops/families.h>

namespace opscope {

void registerAttentionOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
