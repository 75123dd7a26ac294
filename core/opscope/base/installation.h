#pragma once

#include <optional>
#include <string>

namespace opscope {

/// The folders of an installed Opscope, or of a build tree. Each is found from the programs' folder, so that an
/// installed tree can be moved.
struct Installation {
    std::string plugins;
    std::string examplePrograms;
    std::string exampleSources;
};

/// The one whose `opscope` program is in `programs`.
Installation installationAt(const std::string& programs);

/// The one whose library this program was linked with, by CMake. The programs that Opscope installs have none, so
/// they never reach back into the tree that built them.
std::optional<Installation> linkedInstallation();

}  // namespace opscope
