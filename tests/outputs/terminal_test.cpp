#include <csignal>

#include <opscope/formats/tensor_file.h>

#include "sandbox.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

class Terminal : public Sandbox {
protected:
    static bool comesToShow(Shell& shell, const std::string& text) {
        while (shell.listen()) {
            if (contains(shell.out(), text)) return true;
        }
        return false;
    }

    void expectSuggestion(const std::string& arguments, const std::string& meant) const {
        expectRefused("opscope " + arguments, "did you mean '" + meant + "'?");
    }
};

TEST_F(Terminal, ShowsTheStageOfAKernelThatReportsNothing) {
    Shell shell = start("exec opscope run model.onnx" + faulty("hang"), {.terminal = true});
    ASSERT_TRUE(comesToShow(shell, "\rrunning"));
    kill(shell.pid(), SIGINT);
    EXPECT_TRUE(shell.wait().out.ends_with("   \r")) << "the line is erased";
}

TEST_F(Terminal, ShowsAndInterruptsWorkThatNeverLooksUp) {
    succeed("mkfifo pipe.onnx");  // Nobody reads it.
    Shell shell = start("TERM=dumb exec opscope export model.onnx -o pipe.onnx", {.terminal = true});
    ASSERT_TRUE(comesToShow(shell, " s)"));
    kill(shell.pid(), SIGINT);
    const Ended ended = shell.wait();
    EXPECT_EQ(ended.signal, SIGINT);
    EXPECT_TRUE(contains(ended.out, "\rwriting"));
    EXPECT_FALSE(contains(ended.out, "\x1b"));
}

TEST_F(Terminal, APipeGetsNoProgress) {
    const Ended ended = run("opscope run model.onnx --timeout 1.5" + faulty("hang"));
    EXPECT_TRUE(contains(ended.err, "made no progress"));
    EXPECT_FALSE(contains(ended.err, "\r"));
}

TEST_F(Terminal, BothStreamsHaveColourUnlessItIsDeclined) {
    for (const std::string command : {"opscope info model.onnx", "opscope info missing.onnx"}) {
        const auto coloured = [&](const std::string& setting) {
            return run(setting + " " + command, {.terminal = true}).out.find('\x1b') != std::string::npos;
        };
        EXPECT_TRUE(coloured(""));
        EXPECT_TRUE(coloured("NO_COLOR="));
        EXPECT_FALSE(coloured("NO_COLOR=0"));
        EXPECT_FALSE(coloured("TERM=dumb"));
        const Ended piped = run(command);
        EXPECT_FALSE(contains(piped.out + piped.err, "\x1b"));
    }
}

TEST_F(Terminal, TheExampleInEachCommandsHelpRuns) {
    succeed(
        "for name in model old new; do cp conv.onnx $name.onnx; done;"
        "opscope run model.onnx --save-inputs in.npz --trace run.opscope");
    const bool haveOnednn = run("opscope run model.onnx --backend onednn").status == 0;
    for (const std::string command : {"info", "run", "compare", "diff", "memory", "conv", "export", "view", "backends",
                                      "ops", "demo", "generate"}) {
        const std::string example = succeed("opscope " + command + " --help | sed -n 's/^Example: //p'");
        ASSERT_TRUE(contains(example, "opscope " + command)) << command;
        const bool needsOnednn = command == "demo" || contains(example, "onednn");
        if ((command == "view" && !haveViewer()) || (needsOnednn && !haveOnednn)) continue;
        // With a display, the demo would wait for its window to be closed.
        writeFile(path("example.sh"), "unset DISPLAY WAYLAND_DISPLAY\n" + example);
        succeed("bash example.sh");
    }
    EXPECT_EQ(exists("opscope-demo/compared.opscope"), haveOnednn);
}

TEST_F(Terminal, HelpIsAlsoACommand) {
    EXPECT_EQ(succeed("opscope help"), succeed("opscope --help"));
    EXPECT_EQ(succeed("opscope help diff"), succeed("opscope diff --help"));
    expectSuggestion("help comprae", "compare");
}

TEST_F(Terminal, AMisspeltFlagGetsASuggestion) {
    expectSuggestion("run model.onnx --bakend reference", "--backend");
    expectSuggestion("run --bakend=reference model.onnx", "--backend");
    expectSuggestion("run model.onnx -backend reference", "--backend");
    expectSuggestion("run model.onnx --load_inputs in.npz", "--load-inputs");
    expectSuggestion("export model.onnx --outptu=a.svg", "--output");
    expectSuggestion("model.onnx --jsno", "--json");
    expectSuggestion("--verison", "--version");
}

TEST_F(Terminal, AMisplacedFlagIsToldWhereItGoes) {
    expectRefused("opscope run model.onnx --budget 1MiB",
                  "run has no flag '--budget'\n  try: --budget goes after memory");
    expectRefused("opscope --validate run model.onnx", "--validate goes after run");
    expectRefused("opscope run model.onnx --quickly", "try: opscope run --help");
    expectRefused("opscope run model.onnx --backend", "--backend needs a value");
    expectRefused("opscope run model.onnx --seed 1 --seed 2", "--seed is given more than once");
}

TEST_F(Terminal, ANumberIsReadAsWrittenOrRefused) {
    EXPECT_TRUE(contains(run("opscope run model.onnx --seed 010").err, "with seed 10"));
    for (const std::string seed : {"-1", "1.5", "x", "18446744073709551615", "18446744073709551616"})
        expectRefused("opscope run model.onnx --seed " + seed, "--seed cannot be '" + seed + "'");
    expectRefused("opscope run model.onnx --threads 0", "use a whole number from 1 to 1024");
    expectRefused("opscope run model.onnx --timeout nan", "--timeout cannot be 'nan'");
}

TEST_F(Terminal, AScopeGivenForANodeLeadsToItsNode) {
    expectRefused("opscope info conv.onnx --node layer1", "'layer1/gate' (#1); give '#1'");
}

TEST_F(Terminal, AMisspeltNameGetsASuggestion) {
    writeNpy(path("in.npy"), randomTensor({1, 64, 4, 4}, 1));
    expectSuggestion("info model.onnx --node rectfy", "rectify");
    expectSuggestion("conv conv.onnx --node cnov1", "conv1");
    expectSuggestion("export model.onnx -o a.svg --around rectfy", "rectify");
    expectSuggestion("export model.onnx -o a.svg --around rectfy --redact names", "rectify");
    expectSuggestion("export conv.onnx -o a.svg --scope layr1", "layer1");
    expectSuggestion("run model.onnx --backend refrence", "reference");
    expectSuggestion("run model.onnx --dim bacth=2", "batch");
    expectSuggestion("memory conv.onnx --input-shapes 'imag:[1,64,4,4]'", "image");
    expectSuggestion("run conv.onnx --val-range 'imag:[0,1]'", "image");
    expectSuggestion("run conv.onnx --inputs imag=in.npy", "image");
    expectSuggestion("run model.onnx --values prodct:0", "product:0");
    expectSuggestion("compare model.onnx --atol prodct:0:1" + faulty("none"), "product:0");
}

TEST_F(Terminal, AMisspeltChoiceGetsASuggestion) {
    expectSuggestion("run model.onnx --values stat", "stats");
    expectSuggestion("run model.onnx --by scop", "scope");
    expectSuggestion("run model.onnx --precision bf61", "bf16");
    expectSuggestion("run model.onnx --weights hash", "hashes");
    expectSuggestion("export model.onnx -o a.svg --theme drak", "dark");
    expectSuggestion("export model.onnx -o a.onnx --redact paths,nmes", "names");
    expectSuggestion("diff model.onnx model.onnx --ignore wieghts", "weights");
    expectSuggestion("diff model.onnx model.onnx --color allways", "always");
}

TEST_F(Terminal, AMisspeltBackendOptionGetsASuggestion) {
    if (run("opscope run conv.onnx --backend xsmm").status != 0) GTEST_SKIP() << "xsmm is not built";
    const std::string command = "run conv.onnx --backend xsmm --backend-option ";
    expectSuggestion(command + "storge=bf16", "storage");
    expectSuggestion(command + "storage=bf61", "bf16");
    expectSuggestion(command + "plan:cnov1={}", "conv1");
    EXPECT_FALSE(contains(run("opscope " + command + "where=1").err, "did you mean"));
}

TEST_F(Terminal, AMisspeltPageOrSelectionGetsASuggestion) {
    if (!haveViewer()) GTEST_SKIP() << "the viewer is not built";
    expectSuggestion("view model.onnx --screenshot a.png --page memroy", "memory");
    expectSuggestion("view model.onnx --screenshot a.png --select rectfy", "rectify");
    expectSuggestion("view model.onnx --screenshot a.png --theme drak", "dark");
}

}  // namespace
}  // namespace opscope::test
