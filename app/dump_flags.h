#pragma once

#include <opscope/analysis/dump/dump_match.h>

#include "shared_flags.h"

namespace opscope::cli {

/// --against and --map.
class DumpFlags {
public:
    void declare(Arguments& arguments);

    /// Whether there is a dump. Throws for --map without one.
    bool given() const;
    void addFilesRead(std::vector<std::string>& files) const;

    /// Matches and judges the dump. `judging` takes the dump's precision unless `precisionGiven`.
    BackendComparison compare(const Model& model, const RunFlags& flags, JudgeOptions& judging, bool precisionGiven);

    const DumpMatch& match() const { return match_; }

    /// What matched and what did not, and the evidence for the first fault's pairing.
    void print(const Trace& trace, const Comparison& comparison) const;

private:
    std::string path_;
    std::vector<std::string> map_;
    bool listAll_ = false;
    DumpMatch match_;
};

}  // namespace opscope::cli
