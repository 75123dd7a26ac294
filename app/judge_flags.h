#pragma once

#include <opscope/analysis/compare/compare.h>

#include "command.h"

namespace opscope::cli {

/// --precision, --atol and --rtol.
class JudgeFlags {
public:
    void declare(Arguments& arguments);
    JudgeOptions options(const Graph& graph, Progress& progress) const;
    bool precisionGiven() const { return !precision_.empty(); }

private:
    std::string precision_;
    std::vector<std::string> absolute_;
    std::vector<std::string> relative_;
};

}  // namespace opscope::cli
