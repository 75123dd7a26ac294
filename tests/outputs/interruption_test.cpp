#include <csignal>

#include <sys/prctl.h>
#include <sys/wait.h>

#include <opscope/trace/trace_file.h>

#include "sandbox.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

constexpr const char* kPartial = "run.partial.opscope";
constexpr const char* kKept = "the run so far is in 'run.partial.opscope'";

class Interruption : public Sandbox {
protected:
    Interruption() {
        writeFile(path("run.opscope"), "earlier");
        prctl(PR_SET_CHILD_SUBREAPER, 1);  // So that an orphaned worker becomes this process's to examine.
    }

    Shell startHanging(const std::string& command) const {
        return start("exec opscope " + command + " model.onnx --trace run.opscope" + faulty("hang"));
    }

    bool reachesGate(Shell& shell) const {
        while (shell.listen()) {
            if (exists(kPartial) && readTrace(path(kPartial)).run->runningNodes == std::vector{NodeId(2)}) return true;
        }
        return false;
    }

    static pid_t workerOf(const Shell& shell) {
        const std::string pid = std::to_string(shell.pid());
        Shell cat("cat /proc/" + pid + "/task/" + pid + "/children", "/", "/", {});
        return std::stoi(cat.wait().out);
    }

    void expectCutAtGate() const {
        EXPECT_EQ(read("run.opscope"), "earlier");
        const Trace partial = readTrace(path(kPartial));
        EXPECT_TRUE(partial.cutShort);
        EXPECT_EQ(partial.run->outcome, Outcome::Unfinished);
        EXPECT_TRUE(partial.judgements.empty());
        ASSERT_EQ(partial.graph->nodes.size(), 5U);
        EXPECT_NE(findValue(partial, partial.graph->nodes[0].outputs[0]), nullptr);
        const std::string info = succeed("opscope info run.partial.opscope");
        EXPECT_TRUE(contains(info, "cut short     while running Sigmoid 'gate'"));
        EXPECT_TRUE(contains(info, "none of its values is judged"));
        EXPECT_FALSE(contains(info, "culprit"));
        succeed("rm run.partial.opscope");
    }
};

TEST_F(Interruption, ASignalToTheProgramKeepsTheEarlierTraceAndNamesThePartialOne) {
    for (const char* command : {"run", "compare"}) {
        for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
            Shell shell = startHanging(command);
            ASSERT_TRUE(reachesGate(shell));
            const pid_t worker = workerOf(shell);
            kill(shell.pid(), number);
            const Ended ended = shell.wait();
            EXPECT_EQ(ended.signal, number);
            EXPECT_EQ(ended.out, "");
            EXPECT_TRUE(contains(ended.err, kKept));
            int status = 0;
            EXPECT_TRUE(waitpid(worker, &status, 0) < 0 || WIFSIGNALED(status));
            expectCutAtGate();
        }
    }
}

TEST_F(Interruption, CtrlCReachesTheWorkerTooAndIsNotTakenForItsCrash) {
    Shell shell = startHanging("compare");
    ASSERT_TRUE(reachesGate(shell));
    kill(-shell.pid(), SIGINT);
    const Ended ended = shell.wait();
    EXPECT_EQ(ended.signal, SIGINT);
    EXPECT_TRUE(contains(ended.err, kKept));
    expectCutAtGate();
}

TEST_F(Interruption, KillingTheProgramKillsItsWorkerAndLeavesOnlyThePartialTrace) {
    Shell shell = startHanging("compare");
    ASSERT_TRUE(reachesGate(shell));
    const pid_t worker = workerOf(shell);
    kill(shell.pid(), SIGKILL);
    EXPECT_EQ(shell.wait().signal, SIGKILL);
    int status = 0;
    ASSERT_EQ(waitpid(worker, &status, 0), worker);
    EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    expectCutAtGate();
}

TEST_F(Interruption, KillingTheWorkerIsAnErrorAndNoFinding) {
    for (const int number : {SIGTERM, SIGKILL}) {
        Shell shell = startHanging("compare");
        ASSERT_TRUE(reachesGate(shell));
        kill(workerOf(shell), number);
        const Ended ended = shell.wait();
        EXPECT_EQ(ended.status, 2);
        EXPECT_TRUE(contains(ended.err, "stopped from outside"));
        EXPECT_TRUE(contains(ended.err, "'gate'"));
        EXPECT_TRUE(contains(ended.err, kKept));
        expectCutAtGate();
    }
}

TEST_F(Interruption, ADiskThatFillsDuringTheRunLeavesAPartialTrace) {
    // Each value has 16,000 bytes, so there is room for the input and two more.
    const std::string command = "opscope compare model.onnx --dim batch=1000" + faulty("none");
    const Ended ended = run(command + "--trace run.opscope", {.largestFile = 62'000});
    EXPECT_EQ(ended.status, 2);
    EXPECT_TRUE(contains(ended.err, "cannot write 'run.partial.opscope': File too large"));
    EXPECT_TRUE(contains(ended.err, kKept));
    EXPECT_EQ(read("run.opscope"), "earlier");
    EXPECT_EQ(readTrace(path(kPartial)).values.size(), 3U);
    EXPECT_TRUE(contains(succeed("opscope info run.partial.opscope"), "cut short     after Sigmoid 'gate'"));
    expectRefused(command, "set TMPDIR", {.largestFile = 62'000});
}

TEST_F(Interruption, ADiskThatFillsAfterTheRunLeavesAPartialTraceWithNoVerdicts) {
    // Only the whole trace holds the weights.
    const Ended ended = run("opscope compare conv.onnx --trace run.opscope" + faulty("scale"), {.largestFile = 62'000});
    EXPECT_EQ(ended.status, 2);
    EXPECT_TRUE(contains(ended.err, "cannot write 'run.opscope': File too large"));
    EXPECT_TRUE(contains(ended.err, kKept));
    EXPECT_EQ(read("run.opscope"), "earlier");
    const std::string info = succeed("opscope info run.partial.opscope");
    EXPECT_TRUE(contains(info, "cut short     after its run"));
    EXPECT_TRUE(contains(info, "none of its values is judged"));
}

TEST_F(Interruption, AWholeTraceReplacesTheEarlierOneAndSparesAnEarlierPartialOne) {
    writeFile(path(kPartial), "kept");
    succeed("opscope compare model.onnx --trace run.opscope" + faulty("none"));
    const Trace whole = readTrace(path("run.opscope"));
    EXPECT_FALSE(whole.cutShort);
    EXPECT_EQ(whole.judgements.size(), 3U);
    EXPECT_EQ(succeed("ls run.*; cat run.partial.opscope"), "run.opscope\nrun.partial.opscope\nkept");
}

TEST_F(Interruption, ACrashIsAFindingWithAWholeTrace) {
    EXPECT_EQ(run("opscope compare model.onnx --trace run.opscope" + faulty("crash")).status, 1);
    EXPECT_EQ(readTrace(path("run.opscope")).run->outcome, Outcome::Crashed);
    EXPECT_FALSE(exists(kPartial));
}

TEST_F(Interruption, ARunThatIsRefusedLeavesTheEarlierTrace) {
    expectRefused("opscope run model.onnx --trace run.opscope --backend-option odd=1" + faulty("none"), "odd");
}

}  // namespace
}  // namespace opscope::test
