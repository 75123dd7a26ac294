#pragma once

#include <algorithm>
#include <string>
#include <string_view>

// Text from a model goes into Markdown only as code. Backslashes would not do: GitHub finds mentions and issue numbers
// after it has removed them.
namespace opscope::markdown {

/// At least `least` backticks, and more than any run of them in `text`, which therefore cannot close it.
inline std::string fenceFor(std::string_view text, std::size_t least) {
    std::size_t run = 0;
    for (const char c : text) {
        run = c == '`' ? run + 1 : 0;
        least = std::max(least, run + 1);
    }
    std::string fence(least, '`');
    return fence;
}

/// `text` must be printable.
inline std::string codeSpan(std::string_view text) {
    const std::string fence = fenceFor(text, 1);
    const char* padding = fence.size() > 1 || text.empty() ? " " : "";
    return fence + padding + std::string(text) + padding + fence;
}

}  // namespace opscope::markdown
