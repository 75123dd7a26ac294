#include <opscope/ops/attention/heads.h>
#include <opscope/ops/families.h>

namespace opscope {

void registerAttentionOps(OpRegistry& ops) {
    attention::registerScaledDotProduct(ops);
    attention::registerRotaryEmbedding(ops);
}

}  // namespace opscope
