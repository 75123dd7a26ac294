#pragma once

#include <string>

#include <opscope/report/diff_outline.h>

namespace opscope::cli {

void printDiffHeader(const std::string& labelA, const std::string& labelB);
void printDiff(const DiffReport& report, DiffDetail detail);

}  // namespace opscope::cli
