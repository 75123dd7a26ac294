#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <sys/types.h>

#include <opscope/base/file.h>

namespace opscope::test {

struct ShellOptions {
    std::uint64_t largestFile = 0;  ///< In bytes; 0 for no limit. Past it, a write fails as on a full disk.
    bool terminal = false;          ///< Both streams lead to one pseudo-terminal, and come back as `out`.
};

struct Ended {
    int status = -1;  ///< Unless a signal ended it.
    int signal = 0;
    std::string out;
    std::string err;
};

/// A shell command in a process group of its own, with the built `opscope` on its path. To signal the program
/// itself, start the command with `exec`.
class Shell {
public:
    Shell(const std::string& command, const std::string& folder, const std::string& temporary,
          const ShellOptions& options);
    ~Shell();
    Shell(const Shell&) = delete;
    Shell& operator=(const Shell&) = delete;

    pid_t pid() const { return pid_; }

    /// Takes what is printed for a moment. False once both streams have closed.
    bool listen();
    const std::string& out() const { return ended_.out; }
    Ended wait();

private:
    pid_t pid_ = 0;
    int streams_[2] = {-1, -1};
    Ended ended_;
};

/// A working folder and a $TMPDIR, which must be empty again when the test ends. The folder holds
/// - model.onnx: x[batch, 4] -> "product" -> "sum" -> "gate" -> "rectify" -> "scores", as in SmallModel;
/// - conv.onnx, with its 64 KiB of weights in conv.onnx.data: image[batch, 64, 4, 4] -> "conv1" -> "layer1/gate".
class Sandbox : public testing::Test {
protected:
    Sandbox();
    void TearDown() override;

    Shell start(const std::string& command, const ShellOptions& options = {}) const;
    Ended run(const std::string& command, const ShellOptions& options = {}) const;

    /// Expects status 0, and returns standard output.
    std::string succeed(const std::string& command) const;

    /// Expects status 2, an error that holds `part`, and every file in the folder as it was.
    void expectRefused(const std::string& command, const std::string& part, const ShellOptions& options = {}) const;

    std::string read(const std::string& name) const { return readFile(folder_.file(name)); }
    std::string path(const std::string& name) const { return folder_.file(name); }
    bool exists(const std::string& name) const;

    /// The flags for the faulty plugin with this fault in "gate".
    static std::string faulty(const std::string& fault);
    static bool haveViewer();

private:
    TemporaryFolder folder_;
    TemporaryFolder temporary_;
};

}  // namespace opscope::test
