#include <opscope/ops/families.h>

namespace opscope {

void registerHloTensorOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
