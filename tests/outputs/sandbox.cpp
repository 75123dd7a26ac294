#include "sandbox.h"

#include <csignal>
#include <cstdlib>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <opscope/base/text.h>
#include <opscope/builder/graph_builder.h>
#include <opscope/formats/onnx/onnx_export.h>

#include "support/paths.h"
#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::test {

Shell::Shell(const std::string& command, const std::string& folder, const std::string& temporary,
             const ShellOptions& options) {
    int out[2] = {-1, -1};
    int err[2] = {-1, -1};
    if (options.terminal) {
        out[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
        if (out[0] < 0 || unlockpt(out[0]) != 0) fail("cannot open a pseudo-terminal");
        out[1] = open(ptsname(out[0]), O_RDWR | O_NOCTTY | O_CLOEXEC);
    } else if (pipe2(out, O_CLOEXEC) != 0 || pipe2(err, O_CLOEXEC) != 0) {
        fail("cannot make a pipe");
    }
    // Without XDG_RUNTIME_DIR, Qt makes a folder in $TMPDIR to stand for it.
    const std::string script = "cd " + shellWord(folder) + "; unset NO_COLOR GIT_PAGER_IN_USE; export TERM=xterm" +
                               " TMPDIR=" + shellWord(temporary) + " PATH=" + shellWord(buildPath("bin")) +
                               ":\"$PATH\"; export XDG_RUNTIME_DIR=\"$TMPDIR\"; " + command;
    pid_ = fork();
    if (pid_ < 0) fail("cannot start a shell");
    if (pid_ == 0) {
        setsid();
        dup2(out[1], STDOUT_FILENO);
        dup2(options.terminal ? out[1] : err[1], STDERR_FILENO);
        for (const int number : {SIGINT, SIGHUP, SIGTERM}) std::signal(number, SIG_DFL);
        const rlimit limit{options.largestFile, options.largestFile};
        if (options.largestFile > 0) setrlimit(RLIMIT_FSIZE, &limit);
        execl("/bin/sh", "sh", "-c", script.c_str(), nullptr);
        _exit(127);
    }
    close(out[1]);
    if (err[1] >= 0) close(err[1]);
    streams_[0] = out[0];
    streams_[1] = err[0];
}

Shell::~Shell() {
    if (pid_ <= 0) return;
    kill(-pid_, SIGKILL);
    wait();
}

bool Shell::listen() {
    pollfd waiting[] = {{streams_[0], POLLIN, 0}, {streams_[1], POLLIN, 0}};
    poll(waiting, 2, 10);
    for (const int i : {0, 1}) {
        if (waiting[i].revents == 0) continue;
        char buffer[4096];
        const ssize_t got = ::read(streams_[i], buffer, sizeof buffer);
        if (got > 0) {
            (i == 0 ? ended_.out : ended_.err).append(buffer, static_cast<std::size_t>(got));
        } else {
            close(std::exchange(streams_[i], -1));
        }
    }
    return streams_[0] >= 0 || streams_[1] >= 0;
}

Ended Shell::wait() {
    while (listen()) continue;
    int status = 0;
    waitpid(std::exchange(pid_, 0), &status, 0);
    if (WIFEXITED(status)) ended_.status = WEXITSTATUS(status);
    if (WIFSIGNALED(status)) ended_.signal = WTERMSIG(status);
    return ended_;
}

Sandbox::Sandbox() {
    saveOnnx(*SmallModel().graph, path("model.onnx"));
    GraphBuilder builder;
    const ValueId image = builder.input(ElementType::Float32, {Dim::symbol("batch"), 64, 4, 4}, "image");
    const ValueId weights = builder.weight(randomTensor({64, 64, 2, 2}, 1), "w");
    const ValueId conv = builder.conv(image, weights, {}, {}, "conv1");
    const NameScope scope = builder.scope("layer1");
    builder.output(builder.sigmoid(conv, "gate"), "y");
    saveOnnx(*builder.graph(), path("conv.onnx"), {.largestFile = 32 << 10});
}

void Sandbox::TearDown() {
    EXPECT_EQ(succeed("ls -A \"$TMPDIR\"; find . -name '.?*'"), "");
}

Shell Sandbox::start(const std::string& command, const ShellOptions& options) const {
    return {command, folder_.path(), temporary_.path(), options};
}

Ended Sandbox::run(const std::string& command, const ShellOptions& options) const {
    return start(command, options).wait();
}

std::string Sandbox::succeed(const std::string& command) const {
    const Ended ended = run(command);
    EXPECT_EQ(ended.status, 0) << command << "\n" << ended.err;
    return ended.out;
}

void Sandbox::expectRefused(const std::string& command, const std::string& part, const ShellOptions& options) const {
    SCOPED_TRACE(command);
    const std::string listing = "find . -type l | sort; find . -type f -exec cksum {} + | sort";
    const std::string before = succeed(listing);
    const Ended ended = run(command, options);
    EXPECT_EQ(ended.status, 2);
    EXPECT_TRUE(contains(ended.err, part));
    EXPECT_EQ(succeed(listing), before);
}

bool Sandbox::exists(const std::string& name) const {
    return access(path(name).c_str(), F_OK) == 0;
}

std::string Sandbox::faulty(const std::string& fault) {
    return " --backend " + shellWord(faultyPlugin()) + " --backend-option fault=" + fault + " ";
}

bool Sandbox::haveViewer() {
    return access(buildPath("bin/opscope-viewer").c_str(), X_OK) == 0;
}

}  // namespace opscope::test
