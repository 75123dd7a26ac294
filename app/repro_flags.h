#pragma once

#include <optional>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/compare/repro.h>

#include "shared_flags.h"

namespace opscope::cli {

struct RedactFlag {
    std::vector<std::string> lists;

    void declare(Arguments& arguments);
    Redaction parse() const { return parseRedaction(lists); }
};

/// Prints nothing if nothing was redacted.
void printRedaction(const std::vector<std::string>& redacted, const std::vector<std::string>& remains);

/// --repro and --redact.
class ReproFlags {
public:
    void declare(Arguments& arguments);

    /// Finds bad flags and a bad folder before the work, not after it.
    void check(const std::vector<std::string>& read, const std::vector<std::string>& written) const;

    /// Nothing unless --repro was given. `backend` is null where it cannot be run, as for a
    /// dump.
    std::optional<Repro> write(const Model& model, const Trace& trace, const Comparison& comparison,
                               const JudgeOptions& judging, RunFlags& runner, const RunOptions* backend) const;

    static void print(const Repro& repro);

private:
    std::string folder_;
    RedactFlag redact_;
};

}  // namespace opscope::cli
