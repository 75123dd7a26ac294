#pragma once

namespace opscope {

/// The library's version, such as "0.1.0".
const char* version();

/// Where the build that made this library put its plugins.
const char* builtPluginFolder();

}  // namespace opscope
