#pragma once

#include <string>
#include <vector>

struct OpscopeBackend;

namespace opscope {

inline constexpr const char* kReferenceBackend = "reference";

struct BackendStatus {
    std::string name;
    std::string path;  ///< Empty for the reference, and for a plugin that was not found.
    std::string version;
    bool available = false;
    std::string reason;  ///< Why it is not available.
};

/// The reference, then the backends that come with Opscope, then any other plugins in the plugin folders.
/// This loads each plugin: in a worker if it has a library to preload, and otherwise in this process.
std::vector<BackendStatus> listBackends();

/// The first optimised backend that is installed. Throws if there is none.
std::string defaultOptimisedBackend();

/// The file of a plugin, given its name or, with a slash or a ".so", its path. Throws if there is none.
/// Names are looked up in $OPSCOPE_PLUGIN_PATH, then in the running program's installation, then in the one that it
/// was linked against.
std::string findPlugin(const std::string& nameOrPath);

/// A library that a process must start with to load this plugin, such as a newer libstdc++; empty if there is none.
/// It is the file, or link, named as the plugin with ".preload" added. The worker starts with it.
std::string preloadOf(const std::string& nameOrPath);

/// Loads a plugin, for good, and checks its table.
const OpscopeBackend& loadPlugin(const std::string& nameOrPath);

/// Loads a plugin, and gives the version of the library that does its work.
std::string pluginVersion(const std::string& nameOrPath);

}  // namespace opscope
