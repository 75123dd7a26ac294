#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <opscope/analysis/diff/damage.h>
#include <opscope/load/inputs.h>
#include <opscope/load/model.h>

#include "command.h"

namespace opscope::cli {

/// `diff --run`: its flags, the work and the text.
class DiffRun {
public:
    void declare(Arguments& arguments);

    /// Whether --run was given. Throws if a flag that needs it was given without it.
    bool wanted() const;

    /// The files that the flags name as inputs.
    std::vector<std::string> filesRead() const;
    const std::string& fileWritten() const { return savedInputs_; }

    DamageReport run(const Model& a, const Model& b, const GraphDiff& diff, Progress& progress);
    static void print(const Model& a, const Model& b, const DamageReport& report);

private:
    static constexpr std::uint64_t kNoSeed = UINT64_MAX;

    bool choosesInputs() const;
    Feeds prepareSample(const Model& source, std::size_t sample) const;

    bool run_ = false;
    std::string threshold_;
    int samples_ = 0;
    std::vector<std::string> sampleFiles_;
    InputOptions inputs_;
    std::uint64_t seed_ = kNoSeed;
    std::string savedInputs_;
    int threads_ = 0;
};

}  // namespace opscope::cli
