#pragma once

#include <string>
#include <vector>

namespace opscope::cli {

/// Replaces this process with the viewer. If there is none, throws an Error whose remedy starts with `alternative`.
[[noreturn]] void becomeViewer(std::vector<std::string> words, const std::string& alternative = {});

}  // namespace opscope::cli
