#pragma once

#include <string>

#include <opscope/report/diff_outline.h>

namespace opscope {

/// GitHub's Markdown, for a pull request. All text from the models is set as code, so it stays text.
std::string diffMarkdown(const DiffReport& report, DiffDetail detail);

}  // namespace opscope
