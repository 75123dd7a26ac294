#include <filesystem>

#include <opscope/base/installation.h>

// Defined by cmake/linked_installation.cpp.in, where that is linked.
extern "C" [[gnu::weak]] const char* opscope_linked_programs();

namespace opscope {

Installation installationAt(const std::string& programs) {
    const auto at = [&](const char* relative) {
        return (std::filesystem::path(programs) / relative).lexically_normal().string();
    };
    // Only a build tree has this link.
    const std::string sources = at("../example-sources");
    std::error_code ignored;
    if (std::filesystem::is_symlink(sources, ignored)) {
        return {at("../lib/opscope"), programs, std::filesystem::read_symlink(sources, ignored).string()};
    }
    return {at(OPSCOPE_TO_PLUGINS), at(OPSCOPE_TO_EXAMPLE_PROGRAMS), at(OPSCOPE_TO_EXAMPLE_SOURCES)};
}

std::optional<Installation> linkedInstallation() {
    if (opscope_linked_programs == nullptr) return std::nullopt;
    return installationAt(opscope_linked_programs());
}

}  // namespace opscope
