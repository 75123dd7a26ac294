#include "repro_flags.h"

namespace opscope::cli {

void ReproFlags::declare(Arguments&) {}
void ReproFlags::check(const Model&) const {}
std::optional<Repro> ReproFlags::write(const Model&, const Trace&, const Comparison&, const JudgeOptions&, RunFlags&,
                                       const RunOptions*) const {
    return {};
}
void ReproFlags::print(const Repro&) {}

}  // namespace opscope::cli
