// opscope-bench-memory gap FOLDER: for model.onnx with the shapes of inputs.npz, without aliasing and then with it,
//     prints a line of the buffers, the unknown sizes, the lower bound, the arena and its ordering.
// opscope-bench-memory aliased|unaliased FILE, or training|random BUFFERS: prints the nodes or buffers, the bound,
//     the arena, and the CPU seconds to plan it, to find the lifetimes and to load the model.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <limits>

#include <fmt/core.h>

#include <opscope/analysis/memory/arena.h>
#include <opscope/base/function_ref.h>
#include <opscope/load/sized_types.h>

#include "../memory/arena_cases.h"

namespace opscope {
namespace {

constexpr int kRuns = 3;

/// The least CPU time of several runs. The result is destroyed off the clock.
template <typename T>
double secondsToMake(T& result, FunctionRef<T()> make) {
    std::clock_t least = std::numeric_limits<std::clock_t>::max();
    for (int run = 0; run < kRuns; ++run) {
        result = {};
        const std::clock_t start = std::clock();
        result = make();
        least = std::min(least, std::clock() - start);
    }
    return static_cast<double>(least) / CLOCKS_PER_SEC;
}

void printGaps(const std::string& folder) {
    const Model model = openModel(folder + "/model.onnx");
    const GraphTypes types = sizeTypes(model, {.files = {folder + "/inputs.npz"}}).types;
    for (const bool aliasing : {false, true}) {
        const Lifetimes lifetimes = computeLifetimes(*model.graph, types, {.aliasing = aliasing});
        const Arena arena = planArena(lifetimes.buffers);
        fmt::print("{} {} {} {} {}\n", lifetimes.buffers.size(), lifetimes.unknownSizes, arena.lowerBound, arena.bytes,
                   arena.attempts.front().ordering);
    }
}

void timeArena(std::size_t count, const std::vector<Buffer>& buffers, double finding = 0, double loading = 0) {
    Arena arena;
    const double planning = secondsToMake<Arena>(arena, [&] { return planArena(buffers); });
    fmt::print("{} {} {} {} {} {}\n", count, arena.lowerBound, arena.bytes, planning, finding, loading);
}

void timeModel(const std::string& path, bool aliasing) {
    Model model;
    const double loading = secondsToMake<Model>(model, [&] { return openModel(path); });
    const GraphTypes types = sizeTypes(model).types;
    Lifetimes lifetimes;
    const double finding = secondsToMake<Lifetimes>(
        lifetimes, [&] { return computeLifetimes(*model.graph, types, {.aliasing = aliasing}); });
    if (lifetimes.unknownSizes > 0) fail(fmt::format("{} has sizes that are not fixed", path));
    timeArena(model.graph->nodes.size(), lifetimes.buffers, finding, loading);
}

void measure(const std::string& mode, const std::string& subject) {
    if (mode == "gap") return printGaps(subject);
    if (mode == "aliased" || mode == "unaliased") return timeModel(subject, mode == "aliased");
    const std::size_t count = std::stoul(subject);
    if (mode == "training") return timeArena(count, test::trainingBuffers(count / 2));
    if (mode != "random") fail(fmt::format("there is no mode {}", mode));
    Random random(1);
    const auto steps = static_cast<std::int64_t>(count);
    timeArena(count, test::randomBuffers(steps, steps / 2, random));
}

}  // namespace
}  // namespace opscope

int main(int argc, char** argv) {
    try {
        if (argc != 3) opscope::fail("usage: opscope-bench-memory gap|aliased|unaliased|training|random SUBJECT");
        opscope::measure(argv[1], argv[2]);
        return 0;
    } catch (...) {
        std::fputs(toString(opscope::currentDiagnostic()).c_str(), stderr);
        return 2;
    }
}
