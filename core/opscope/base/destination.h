#pragma once

#include <string>
#include <vector>

namespace opscope {

/// Where writing to a path leads.
struct Destination {
    std::string path;     ///< After symbolic links, of which the last may dangle.
    bool stream = false;  ///< A pipe, a device or an open descriptor: it is written to, and cannot be replaced.
    int descriptor = -1;  ///< If the path names one of this process's, as /dev/stdout does.
};

Destination destinationOf(const std::string& path);

/// Whether `path` is `folder` or lies under it, after symbolic links. Neither need exist.
bool liesWithin(const std::string& path, const std::string& folder);

/// Throws if one of `outputs` is bound to fail, is the same file as another, or would destroy one of `inputs`.
/// An input that is a folder stands for the tensor files in it. Empty paths are skipped.
void checkDestinations(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

}  // namespace opscope
