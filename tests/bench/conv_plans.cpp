// opscope-bench-conv-plans [PARAMS...]: times every weighed plan of each layer, given as JSON, on one thread.
// It prints a tab-separated line for each plan: the layer's number and name, its useful multiplications, the plan,
// and the estimated and the measured nanoseconds of CPU time. A layer's first line is the chosen plan.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <limits>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/conv/planner.h>

#include "convolution.h"
#include "convolution_copy.h"

namespace opscope {
namespace {

constexpr int kRounds = 7;

double cpuNs() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) * 1e9 + static_cast<double>(now.tv_nsec);
}

xsmm::AlignedFloats ones(std::size_t count) {
    xsmm::AlignedFloats values(static_cast<std::int64_t>(count));
    std::fill_n(values.data(), count, 1.0F);
    return values;
}

void measure(int layer, const conv::ConvParams& params) {
    const xsmm::AlignedFloats input = ones(elementCount(params.activationShape()));
    const xsmm::AlignedFloats weights = ones(elementCount(params.weightShape()));
    const xsmm::AlignedFloats output = ones(elementCount(params.outputShape()));
    const std::vector<conv::PlanCost> costs = conv::weighPlans(params);
    std::vector<xsmm::Convolution> convolutions;
    convolutions.reserve(costs.size());
    std::size_t scratchBytes = 0;
    for (const conv::PlanCost& cost : costs) {
        scratchBytes =
            std::max(scratchBytes, convolutions.emplace_back(params, cost.plan, weights.data(), 1).scratchBytes());
    }
    std::vector<std::byte> scratch(scratchBytes);
    // The plans take turns, so that a busy spell on the machine touches them all.
    std::vector<double> best(costs.size(), std::numeric_limits<double>::infinity());
    for (int round = 0; round < kRounds; ++round) {
        for (std::size_t i = 0; i < costs.size(); ++i) {
            const double start = cpuNs();
            convolutions[i].run(
                input.data(), output.data(), scratch.data(), [](const xsmm::Tile&) {}, [](const char*) {});
            best[i] = std::min(best[i], cpuNs() - start);
        }
    }
    for (std::size_t i = 0; i < costs.size(); ++i) {
        fmt::print("{}\t{}\t{}\t{}\t{:.0f}\t{:.0f}\n", layer, toString(params), conv::usefulMultiplications(params),
                   toString(costs[i].plan), costs[i].totalNs(), best[i]);
    }
}

}  // namespace
}  // namespace opscope

int main(int argc, char** argv) {
    try {
        for (int i = 1; i < argc; ++i) opscope::measure(i, opscope::conv::parseParams(argv[i]));
        return 0;
    } catch (...) {
        std::fputs(toString(opscope::currentDiagnostic()).c_str(), stderr);
        return 2;
    }
}
