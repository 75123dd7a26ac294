#include <opscope/base/version.h>

namespace opscope {

const char* version() {
    return OPSCOPE_VERSION;
}

const char* builtPluginFolder() {
    return OPSCOPE_PLUGIN_DIRECTORY;
}

}  // namespace opscope
