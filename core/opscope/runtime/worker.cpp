// The caller writes a trace that holds the graph, and a request; the worker opens the model itself and appends its run
// to the trace. The backend is named in the request, which only the caller writes: no model or trace can choose one.
// These files are passed as open descriptors, so they need no names that a kill could leave behind.
#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <opscope/base/file.h>
#include <opscope/base/function_ref.h>
#include <opscope/base/progress.h>
#include <opscope/base/scratch.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/runtime/backends.h>
#include <opscope/runtime/worker.h>
#include <opscope/trace/trace_sink.h>

namespace opscope {
namespace {

using Clock = std::chrono::steady_clock;
using Json = nlohmann::json;

constexpr int kProgressDescriptor = 3;
constexpr int kPreloadDescriptor = 4;
constexpr double kLoadingSeconds = 60;

struct ProgressMessage {
    char stage[32];
    std::size_t done;
    std::size_t total;
    int writeError = 0;
};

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

std::vector<char*> pointersTo(std::vector<std::string>& texts) {
    std::vector<char*> pointers;
    for (std::string& text : texts) pointers.push_back(text.data());
    pointers.push_back(nullptr);
    return pointers;
}

/// LD_PRELOAD cannot hold a path with a space or a colon, so the library is passed as an open file.
std::vector<std::string> environmentFor(const std::string& preload) {
    std::vector<std::string> environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (preload.empty() || !std::string_view(*entry).starts_with("LD_PRELOAD=")) environment.emplace_back(*entry);
    }
    if (preload.empty()) return environment;
    const char* earlier = std::getenv("LD_PRELOAD");
    environment.push_back(
        fmt::format("LD_PRELOAD={} /proc/self/fd/{}", earlier != nullptr ? earlier : "", kPreloadDescriptor));
    return environment;
}

using Files = std::vector<const ScratchFile*>;

/// A child process that does not outlive this object.
class Child {
public:
    Child(std::vector<std::string> arguments, const std::string& preload, const Files& files) {
        int ends[2];
        if (::pipe2(ends, O_CLOEXEC) != 0) fail(fmt::format("cannot start a worker: {}", std::strerror(errno)));
        pipe_ = ends[0];
        std::vector<std::string> environment = environmentFor(preload);
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], kProgressDescriptor);
        for (const ScratchFile* file : files)
            posix_spawn_file_actions_adddup2(&actions, file->descriptor(), file->descriptor());
        // What a backend prints must not end up in the caller's results.
        posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
        if (!preload.empty())
            posix_spawn_file_actions_addopen(&actions, kPreloadDescriptor, preload.c_str(), O_RDONLY, 0);
        const int error = posix_spawn(&pid_, arguments[0].c_str(), &actions, nullptr, pointersTo(arguments).data(),
                                      pointersTo(environment).data());
        posix_spawn_file_actions_destroy(&actions);
        ::close(ends[1]);
        if (error != 0) {
            ::close(pipe_);
            fail(fmt::format("cannot start the worker {}: {}", quote(arguments[0]), std::strerror(error)));
        }
    }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    ~Child() {
        if (pid_ > 0) {
            ::kill(pid_, SIGKILL);
            ::waitpid(pid_, nullptr, 0);
        }
        ::close(pipe_);
    }

    /// Waits a moment for news, and returns whether there was any.
    bool listen(ProgressMessage& message) const {
        pollfd waiting{pipe_, POLLIN, 0};
        if (::poll(&waiting, 1, 50) <= 0) return false;
        if (::read(pipe_, &message, sizeof message) == sizeof message) return true;
        ::usleep(500);  // The pipe has closed, and the exit is about to be reported.
        return false;
    }

    std::optional<int> status() {
        int status = 0;
        if (::waitpid(pid_, &status, WNOHANG) == 0) return std::nullopt;
        pid_ = 0;
        return status;
    }

private:
    pid_t pid_ = 0;
    int pipe_ = -1;
};

void requireWritten(const ProgressMessage& message, const std::string& tracePath) {
    if (message.writeError == 0) return;
    const char* why = std::strerror(message.writeError);
    if (tracePath.empty()) {
        fail(fmt::format("cannot keep the run's values in {}: {}", quote(temporaryRoot()), why),
             "free some disk space, or set TMPDIR to a folder on another disk");
    }
    fail(fmt::format("cannot write {}: {}", quote(tracePath), why), "free some disk space, or write to another disk");
}

/// The worker's wait status, or nothing if it was stopped for hanging. It inherits `files`: first the request, and
/// last the one that it writes.
std::optional<int> supervise(const WorkerOptions& worker, const Files& files, const std::string& backend,
                             Progress* progress) {
    Child child({worker.program.empty() ? programFolder() + "/opscope" : worker.program, "worker", files[0]->path()},
                preloadOf(backend), files);
    ProgressMessage message{"starting the backend", 0, 0};
    Clock::time_point lastSign = Clock::now();
    off_t lastSize = 0;
    while (true) {
        const bool heard = child.listen(message);
        const std::optional<int> status = child.status();
        while (status && child.listen(message)) continue;
        requireWritten(message, worker.tracePath);
        advance(progress, {message.stage, strnlen(message.stage, sizeof message.stage)}, message.done, message.total);
        if (status) return status;
        struct stat file{};
        ::fstat(files.back()->descriptor(), &file);
        if (std::exchange(lastSize, file.st_size) != file.st_size || heard) lastSign = Clock::now();
        const std::chrono::duration<double> silence = Clock::now() - lastSign;
        if (worker.timeoutSeconds > 0 && silence.count() > worker.timeoutSeconds) return std::nullopt;
    }
}

/// CBOR, unlike JSON text, carries paths that are not UTF-8.
std::string encodeRequest(const Model& model, const RunOptions& options, const std::string& inputs,
                          const std::string& trace) {
    Json request{{"model", model.path},
                 {"inputs", inputs},
                 {"trace", trace},
                 {"backend", options.backend},
                 {"threads", options.threads},
                 {"record", options.record},
                 {"repeats", options.repeats},
                 {"seed", options.seed},
                 {"observe", Json::array()},
                 {"options", Json::array()},
                 {"nodes", model.graph->nodes.size()},
                 {"values", model.graph->values.size()},
                 {"records", model.graph->provenance.recordCount()}};
    for (const ValueId value : options.observe) request["observe"].push_back(value.index());
    for (const Property& option : options.backendOptions)
        request["options"].push_back(Json::array({option.key, option.value}));
    std::string bytes;
    Json::to_cbor(request, bytes);
    return bytes;
}

RunOptions decodeOptions(const Json& request) {
    RunOptions options{.backend = request.at("backend"),
                       .threads = request.at("threads"),
                       .record = request.at("record"),
                       .repeats = request.at("repeats"),
                       .seed = request.at("seed")};
    for (const Json& value : request.at("observe")) options.observe.emplace_back(value.get<std::size_t>());
    for (const Json& option : request.at("options")) options.backendOptions.push_back({option.at(0), option.at(1)});
    return options;
}

constexpr char kContainerMark = '*';

/// A container is a marked weight of its kind, element type and length, and its members follow it.
void addDatum(Graph& holder, const std::string& name, const Datum& datum) {
    if (datum.tensor) {
        holder.addWeight(Graph::kMain, name, datum.tensor);
        return;
    }
    const Ints facts{static_cast<int>(datum.kind), static_cast<int>(datum.itemElement), std::ssize(datum.items)};
    holder.addWeight(Graph::kMain, name + kContainerMark, Tensor::fromInts(ElementType::Int64, {3}, facts));
    for (const Datum& item : datum.items) addDatum(holder, name, item);
}

Datum takeDatum(const Graph& holder, std::size_t& next) {
    const Value& stored = holder.values.at(next++);
    if (!stored.name.ends_with(kContainerMark)) return stored.weight.load();
    const Ints facts = stored.weight.load().toInts();
    std::vector<Datum> items(facts.at(2));
    for (Datum& item : items) item = takeDatum(holder, next);
    return Datum::container(static_cast<TypeKind>(facts[0]), std::move(items), static_cast<ElementType>(facts[1]));
}

/// The inputs travel as a trace of a graph that has nothing else, numbered as in the model.
void saveInputs(const Feeds& feeds, const std::string& path) {
    Graph holder;
    for (const auto& [value, datum] : feeds) addDatum(holder, std::to_string(value.index()), datum);
    holder.seal();
    saveTrace({std::make_shared<const Graph>(std::move(holder))}, path);
}

Feeds loadInputs(const std::string& path) {
    Feeds feeds;
    const Trace holder = readTrace(path);
    for (std::size_t next = 0; next < holder.graph->values.size();) {
        const ValueId input(std::stoul(holder.graph->values[next].name));
        feeds.emplace_back(input, takeDatum(*holder.graph, next));
    }
    return feeds;
}

void writeCbor(const std::string& path, const Json& message) {
    std::string bytes;
    Json::to_cbor(message, bytes);
    writeFile(path, bytes);
}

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

Diagnostic describeDeath(const Graph& graph, const RunInfo& run, std::optional<int> status, double timeout) {
    const std::string how = !status ? fmt::format("made no progress for {:g} s, and was stopped", timeout)
                            : WIFSIGNALED(*status)
                                ? fmt::format("crashed ({})", strsignal(WTERMSIG(*status)))
                                : fmt::format("ended the process with status {}", WEXITSTATUS(*status));
    Diagnostic why{.cause = fmt::format("the {} backend {}", printable(run.backend), how)};
    if (!status) why.remedy = "if it is only slow, raise --timeout";
    return atNodes(std::move(why), graph, run.runningNodes);
}

/// These signals come from outside, so they are no evidence against the node that was running.
void requireNotKilled(const Graph& graph, const RunInfo& run, std::optional<int> status) {
    const int number = status && WIFSIGNALED(*status) ? WTERMSIG(*status) : 0;
    if (number != SIGKILL && number != SIGTERM && number != SIGINT && number != SIGHUP && number != SIGXCPU) return;
    Diagnostic why{.cause = fmt::format("the process of the {} backend was stopped from outside ({})",
                                        printable(run.backend), strsignal(number))};
    if (number == SIGKILL) why.remedy = "if nobody killed it, check whether the machine ran out of memory";
    throw Error(atNodes(std::move(why), graph, run.runningNodes));
}

/// Writes all that it takes to open the trace, and holds the file open.
std::unique_ptr<ScratchFile> beginTrace(const Model& model, const RunOptions& options, const WorkerOptions& worker) {
    const Trace start{.graph = model.graph, .run = RunInfo{.backend = options.backend}, .cutShort = worker.provisional};
    std::unique_ptr<ScratchFile> nameless = worker.tracePath.empty() ? std::make_unique<ScratchFile>() : nullptr;
    saveTrace(start, nameless ? nameless->path() : worker.tracePath, {worker.weights, model.sources});
    return nameless ? std::move(nameless) : std::make_unique<ScratchFile>(worker.tracePath);
}

/// The signal is not sent if the caller died before it was asked for, but then the pipe has lost its reader.
void dieWithCaller() {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    pollfd pipe{kProgressDescriptor, 0, 0};
    if (::poll(&pipe, 1, 0) > 0 && (pipe.revents & POLLERR) != 0) std::_Exit(2);
}

}  // namespace

Trace runInWorker(const Model& model, const Feeds& feeds, const RunOptions& options, const WorkerOptions& worker) {
    advance(options.progress, "starting the trace", 0, 0);
    const std::unique_ptr<ScratchFile> file = beginTrace(model, options, worker);
    const ScratchFile inputs;
    const ScratchFile request;
    saveInputs(feeds, inputs.path());
    writeFile(request.path(), encodeRequest(model, options, inputs.path(), file->path()));
    const std::optional<int> status =
        supervise(worker, {&request, &inputs, file.get()}, options.backend, options.progress);

    advance(options.progress, "reading the results", 0, 0);
    Trace trace = readTrace(file->path());
    if (RunInfo& run = trace.run.value(); run.outcome == Outcome::Unfinished) {
        requireNotKilled(*model.graph, run, status);
        run.outcome = status ? Outcome::Crashed : Outcome::TimedOut;
        run.failure = describeDeath(*model.graph, run, status, worker.timeoutSeconds);
        // Appending changes the file under the reader that has it open.
        appendToTrace(file->path())->setRun(run);
        trace = readTrace(file->path());
    }
    trace.graph = model.graph;  // The file's may lack the weights.
    trace.cutShort = false;
    return trace;
}

std::string pluginVersionInWorker(const std::string& nameOrPath) {
    if (::access((programFolder() + "/opscope").c_str(), X_OK) != 0) return pluginVersion(nameOrPath);
    const ScratchFile request;
    const ScratchFile reply;
    writeCbor(request.path(), {{"versionOf", nameOrPath}, {"answer", reply.path()}});
    if (supervise({.timeoutSeconds = kLoadingSeconds}, {&request, &reply}, nameOrPath, nullptr) != 0)
        fail("the plugin crashed or hung as it loaded", "build it again");
    const Json answer = Json::from_cbor(readFile(reply.path()));
    if (answer.contains("cause")) fail(answer.at("cause").get<std::string>(), answer.at("remedy").get<std::string>());
    return answer.at("version");
}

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
