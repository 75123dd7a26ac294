#include <algorithm>

#include <opscope/base/parallel.h>
#include <opscope/ir/describe.h>
#include <opscope/runtime/executor.h>
#include <opscope/runtime/run.h>

namespace opscope {

void runInto(TraceSink& sink, const Graph& graph, const Feeds& feeds, const RunOptions& options) {
    setThreadCount(options.threads);
    RunInfo run{
        .backend = options.backend, .options = options.backendOptions, .threads = threadCount(), .seed = options.seed};
    sink.setRun(run);
    Recorder recorder(graph, options, sink);
    try {
        Executor executor(graph, feeds, options, recorder);
        executor.describe(run);
        sink.setRun(run);
        executor.compile();
        for (int pass = 0; pass <= options.repeats; ++pass) {
            recorder.beginPass(static_cast<std::uint32_t>(pass));
            executor.runPass();
            run.passNs.push_back(recorder.endPass());
        }
    } catch (...) {
        run.outcome = Outcome::Failed;
        run.failure = currentDiagnostic();
        run.runningNodes = recorder.running();
        sink.setRun(run);
        throw Error(run.failure);
    }
    run.outcome = Outcome::Finished;
    sink.setRun(run);
}

Trace runGraph(const std::shared_ptr<const Graph>& graph, const Feeds& feeds, const RunOptions& options) {
    Trace trace{graph};
    runInto(*collectInto(trace), *graph, feeds, options);
    return trace;
}

Feeds feedsOf(const Trace& trace) {
    Feeds feeds;
    for (const ObservedValue& observed : trace.values) {
        if (observed.producer == Producer::Input && observed.data)
            feeds.emplace_back(observed.value, observed.data.load());
    }
    return feeds;
}

double medianMilliseconds(const RunInfo& run) {
    if (run.passNs.empty()) return 0;
    std::vector<std::int64_t> times(run.passNs.begin() + (run.passNs.size() > 1 ? 1 : 0), run.passNs.end());
    std::sort(times.begin(), times.end());
    return static_cast<double>(times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2e6;
}

std::vector<NamedTensor> outputsOf(const Trace& trace) {
    std::vector<NamedTensor> outputs;
    for (const ValueId output : trace.graph->main().outputs) {
        const ObservedValue* observed = findValue(trace, output);
        if (observed != nullptr && observed->data) outputs.push_back({labelOf(*trace.graph, output), observed->data});
    }
    return outputs;
}

}  // namespace opscope
