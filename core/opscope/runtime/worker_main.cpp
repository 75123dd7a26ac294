// The worker's end of worker_protocol.h.
#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <opscope/base/file.h>
#include <opscope/base/function_ref.h>
#include <opscope/base/progress.h>
#include <opscope/base/text.h>
#include <opscope/runtime/backends.h>
#include <opscope/runtime/worker.h>
#include <opscope/runtime/worker_protocol.h>
#include <opscope/trace/trace_sink.h>

namespace opscope {
namespace {

using namespace worker_protocol;
using Clock = std::chrono::steady_clock;
using Json = nlohmann::json;

/// Sends the worker's progress up a pipe. Its messages are also the signs of life that the time limit watches for.
class PipedProgress final : public Progress {
public:
    explicit PipedProgress(int repeats) : passes_(static_cast<std::size_t>(repeats) + 1) {}

    void update(std::string_view stage, std::size_t done, std::size_t total) override {
        if (stage == "running") {  // Each pass counts from zero.
            if (done == 0 && begun_ < passes_) ++begun_;
            done += total * (std::max<std::size_t>(begun_, 1) - 1);
            total *= passes_;
        }
        if (stage == stage_ && Clock::now() - last_ < std::chrono::milliseconds(50)) return;
        last_ = Clock::now();
        stage_ = stage;
        ProgressMessage message{{}, done, total};
        stage.copy(message.stage, sizeof message.stage - 1);
        if (::write(kProgressDescriptor, &message, sizeof message) < 0) cancel();
    }

private:
    std::size_t passes_;
    std::size_t begun_ = 0;
    std::string stage_;
    Clock::time_point last_;
};

/// Ends the worker when the trace cannot be written, with the system's error number as its last word on the pipe.
/// An exception would pass for the failure of the node that was running, and a full disk has no room for the reason.
class SinkOrExit final : public TraceSink {
public:
    explicit SinkOrExit(std::unique_ptr<TraceSink> sink) : sink_(std::move(sink)) {}

    void setRun(const RunInfo& run) override {
        guard([&] { sink_->setRun(run); });
    }
    void beginKernel(std::span<const NodeId> nodes) override {
        guard([&] { sink_->beginKernel(nodes); });
    }
    void add(KernelEvent kernel) override {
        guard([&] { sink_->add(std::move(kernel)); });
    }
    void add(ObservedValue value) override {
        guard([&] { sink_->add(std::move(value)); });
    }
    void add(const AllocationEvent& allocation) override {
        guard([&] { sink_->add(allocation); });
    }
    void add(Judgement judgement) override {
        guard([&] { sink_->add(std::move(judgement)); });
    }

private:
    static void guard(FunctionRef<void()> append) {
        try {
            append();
        } catch (const Error& error) {
            for (const int code : {ENOSPC, EDQUOT, EFBIG, EIO}) {
                if (!error.diagnostic().cause.ends_with(std::strerror(code))) continue;
                const ProgressMessage message{.writeError = code};
                if (::write(kProgressDescriptor, &message, sizeof message) > 0) std::_Exit(2);
            }
            throw;
        }
    }

    std::unique_ptr<TraceSink> sink_;
};

/// Lines that were lent to the model are not in its file, and the worker's errors should name them.
std::shared_ptr<const Graph> withProvenanceOf(const Graph& saved, Graph graph) {
    graph.provenance = saved.provenance;
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) graph.nodes[i].debug = saved.nodes.at(i).debug;
    for (std::size_t i = 0; i < graph.values.size(); ++i) graph.values[i].debug = saved.values.at(i).debug;
    return std::make_shared<const Graph>(std::move(graph));
}

Json describePlugin(const std::string& nameOrPath) {
    try {
        return {{"version", pluginVersion(nameOrPath)}};
    } catch (const Error& error) {
        return {{"cause", error.diagnostic().cause}, {"remedy", error.diagnostic().remedy}};
    }
}

/// The signal is not sent if the caller died before it was asked for, but then the pipe has lost its reader.
void dieWithCaller() {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    pollfd pipe{kProgressDescriptor, 0, 0};
    if (::poll(&pipe, 1, 0) > 0 && (pipe.revents & POLLERR) != 0) std::_Exit(2);
}

}  // namespace

int workerMain(std::span<const std::string> arguments) {
    if (arguments.size() != 1) fail("the worker command is for Opscope's own use");
    dieWithCaller();
    std::signal(SIGXFSZ, SIG_IGN);
    const Json request = Json::from_cbor(readFile(arguments[0]));
    if (request.contains("versionOf")) {
        writeCbor(request.at("answer"), describePlugin(request.at("versionOf")));
        return 0;
    }
    SinkOrExit sink(appendToTrace(request.at("trace")));
    RunOptions options = decodeOptions(request);
    PipedProgress progress(options.repeats);
    options.progress = &progress;
    Model model;
    Feeds feeds;
    try {
        feeds = loadInputs(request.at("inputs"));
        model = openModel(request.at("model"), {.progress = &progress});
        if (model.graph->nodes.size() != request.at("nodes") || model.graph->values.size() != request.at("values")) {
            fail(fmt::format("{} has changed since it was opened", quote(model.path)), "reload it");
        }
        if (model.graph->provenance.recordCount() != request.at("records"))
            model.graph = withProvenanceOf(*readTrace(request.at("trace")).graph, *model.graph);
    } catch (...) {
        sink.setRun({.backend = options.backend, .outcome = Outcome::Failed, .failure = currentDiagnostic()});
        return 2;
    }
    try {
        runInto(sink, *model.graph, feeds, options);
    } catch (const Error&) {
        return 2;  // The trace says why.
    }
    return 0;
}

}  // namespace opscope
