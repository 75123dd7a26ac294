#include <opscope/ops/families.h>
#include <opscope/ops/microsoft/parts.h>

namespace opscope {

void registerMicrosoftOps(OpRegistry& ops) {
    microsoft::registerFusions(ops);
    microsoft::registerNorms(ops);
    microsoft::registerAttention(ops);
    microsoft::registerGroupQueryAttention(ops);
    microsoft::registerQuantised(ops);
    microsoft::registerBlockQuantised(ops);
}

}  // namespace opscope
