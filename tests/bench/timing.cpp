// opscope-bench-timing MODEL PLUGIN ROUNDS [KEY=VALUE]: runs a model on one thread. It prints the kernels of a pass,
// the CPU seconds that recording them takes, the median CPU seconds of a pass, and the quartiles of that time's ratio
// to the time of a neighbouring pass with the option. With no option, those show the noise.
#include <algorithm>
#include <cstdio>
#include <ctime>

#include <fmt/core.h>

#include <opscope/base/parallel.h>
#include <opscope/load/inputs.h>
#include <opscope/load/model.h>
#include <opscope/runtime/executor.h>

namespace opscope {
namespace {

double cpuSeconds() {
    return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

/// A compiled model, warmed up, that runs a pass at a time.
struct Session {
    Session(const Model& model, const Feeds& feeds, RunOptions chosen)
        : options(std::move(chosen)),
          trace{model.graph},
          sink(collectInto(trace)),
          recorder(*model.graph, options, *sink),
          executor(*model.graph, feeds, options, recorder) {
        executor.compile();
        timePass();
    }

    double timePass() {
        const double start = cpuSeconds();
        recorder.beginPass(passes++);
        executor.runPass();
        recorder.endPass();
        return cpuSeconds() - start;
    }

    RunOptions options;
    Trace trace;
    std::unique_ptr<TraceSink> sink;
    Recorder recorder;
    Executor executor;
    std::uint32_t passes = 0;
};

/// The CPU seconds to record the last pass's kernels again, with no work in them. Caches are flushed before each
/// kernel, as a real one would leave them.
double recordingCost(Session& session, std::size_t& count) {
    constexpr std::size_t kEvictedBytes = 4 << 20;
    constexpr int kReplays = 20;
    std::vector<KernelEvent> kernels = session.trace.kernels;
    std::erase_if(kernels, [&](const KernelEvent& kernel) { return kernel.pass + 1 != session.passes; });
    count = kernels.size();
    std::vector<char> ballast(kEvictedBytes);
    std::vector<double> costs;
    Recorder& recorder = session.recorder;
    for (int replay = 0; replay < kReplays; ++replay) {
        recorder.beginPass(session.passes);
        std::chrono::duration<double> cost{};
        for (const KernelEvent& kernel : kernels) {
            std::fill(ballast.begin(), ballast.end(), static_cast<char>(replay));
            const auto start = std::chrono::steady_clock::now();
            recorder.beginKernel(kernel.name, kernel.backend, kernel.nodes);
            for (const KernelStep& step : kernel.steps) recorder.step(step.name);
            recorder.endKernel();
            if (&kernel == &kernels.back()) recorder.endPass();
            cost += std::chrono::steady_clock::now() - start;
        }
        costs.push_back(cost.count());
    }
    std::sort(costs.begin(), costs.end());
    return costs[costs.size() / 2];
}

void measure(const std::string& path, const std::string& backend, int rounds, const std::string& option) {
    setThreadCount(1);
    const Model model = openModel(path);
    const Feeds feeds = prepareInputs(model, {}).feeds;
    RunOptions options{.backend = backend, .threads = 1, .repeats = rounds};
    Session timed(model, feeds, options);
    const std::size_t equals = option.find('=');
    if (equals != std::string::npos) options.backendOptions = {{option.substr(0, equals), option.substr(equals + 1)}};
    Session other(model, feeds, options);
    std::vector<double> times;
    std::vector<double> ratios;
    for (int round = 0; round < rounds; ++round) {
        const double before = round % 2 == 0 ? other.timePass() : 0;
        times.push_back(timed.timePass());
        ratios.push_back(times.back() / (round % 2 == 0 ? before : other.timePass()));
    }
    std::sort(times.begin(), times.end());
    std::sort(ratios.begin(), ratios.end());
    std::size_t kernels = 0;
    const double cost = recordingCost(timed, kernels);
    const std::size_t count = ratios.size();
    fmt::print("{} {} {} {} {} {}\n", kernels, cost, times[count / 2], ratios[count / 4], ratios[count / 2],
               ratios[3 * count / 4]);
}

}  // namespace
}  // namespace opscope

int main(int argc, char** argv) {
    try {
        if (argc != 4 && argc != 5) opscope::fail("usage: opscope-bench-timing MODEL PLUGIN ROUNDS [KEY=VALUE]");
        opscope::measure(argv[1], argv[2], std::max(1, std::stoi(argv[3])), argc == 5 ? argv[4] : "");
        return 0;
    } catch (...) {
        std::fputs(toString(opscope::currentDiagnostic()).c_str(), stderr);
        return 2;
    }
}
