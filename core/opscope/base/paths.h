#pragma once

#include <string_view>

namespace opscope {

/// Whether `path` is `folder` or lies inside it. Both are absolute, with links resolved. An empty folder holds nothing.
inline bool liesUnder(std::string_view path, std::string_view folder) {
    return !folder.empty() && path.starts_with(folder) &&
           (path.size() == folder.size() || folder.back() == '/' || path[folder.size()] == '/');
}

}  // namespace opscope
