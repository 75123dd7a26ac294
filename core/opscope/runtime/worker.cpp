// The caller's end of worker_protocol.h: starting the worker, and watching over it.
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
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <opscope/base/file.h>
#include <opscope/base/progress.h>
#include <opscope/base/scratch.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/runtime/backends.h>
#include <opscope/runtime/worker.h>
#include <opscope/runtime/worker_protocol.h>
#include <opscope/trace/trace_sink.h>

namespace opscope {
namespace {

using namespace worker_protocol;
using Clock = std::chrono::steady_clock;
using Json = nlohmann::json;

constexpr int kPreloadDescriptor = 4;
constexpr double kLoadingSeconds = 60;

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

}  // namespace opscope
