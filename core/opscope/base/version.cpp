#include <opscope/base/version.h>

namespace opscope {

const char* version() {
    return OPSCOPE_VERSION;
}

}  // namespace opscope
