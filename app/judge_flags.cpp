#include "judge_flags.h"

namespace opscope::cli {

void JudgeFlags::declare(Arguments& arguments) {
    arguments.text("--precision", "f32|tf32|f16|bf16", precision_, "The narrowest arithmetic that the runtime uses");
}

JudgeOptions JudgeFlags::options(const Graph& /*graph*/, Progress& progress) const {
    return {.precision = parsePrecision(precision_), .progress = &progress};
}

}  // namespace opscope::cli
