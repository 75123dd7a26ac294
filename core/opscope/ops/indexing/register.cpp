#include <opscope/ops/families.h>

namespace opscope {

void registerIndexingOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
