#include <opscope/formats/tensor_file.h>
#include <opscope/trace/trace_file.h>

#include "sandbox.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

constexpr const char* kDestroys = "would destroy";

class Destinations : public Sandbox {
protected:
    /// Each command ends in a flag that writes. It is given a symbolic and a hard link to each of the inputs.
    void expectGuarded(const std::vector<std::string>& commands, const std::vector<std::string>& inputs,
                       const std::string& extension) const {
        for (const std::string& input : inputs) {
            for (const std::string link : {"ln -sf ", "ln -f "}) {
                succeed(link + input + " out" + extension);
                for (const std::string& command : commands) expectRefused(command + " out" + extension, kDestroys);
                succeed("rm out" + extension);
            }
        }
    }
};

TEST_F(Destinations, RunAndCompareSpareAllThatTheyRead) {
    succeed("opscope run conv.onnx --save-inputs in.npz --save-outputs dump.npz; echo {} >map.json; mkdir in");
    writeNpy(path("in/image.npy"), randomTensor({1, 64, 4, 4}, 1));
    const std::string flags = " conv.onnx --inputs in.npz --provenance-from model.onnx ";
    expectGuarded({"opscope run" + flags + "--trace", "opscope run" + flags + "--save-outputs",
                   "opscope run" + flags + "--save-inputs", "opscope compare" + faulty("none") + flags + "--trace"},
                  {"conv.onnx", "conv.onnx.data", "in.npz", "model.onnx"}, ".npz");
    expectGuarded({"opscope compare" + flags + "--against dump.npz --map map.json --trace"},
                  {"conv.onnx.data", "in.npz", "dump.npz", "map.json"}, ".json");
    expectGuarded({"opscope run conv.onnx --inputs in --save-outputs",
                   "opscope run conv.onnx --inputs image=in/image.npy --save-inputs",
                   "opscope compare conv.onnx --against in --trace"},
                  {"in/image.npy"}, ".npz");
    expectRefused("opscope run conv.onnx --trace in/../conv.onnx", kDestroys);
}

TEST_F(Destinations, AFolderOfInputsMayHoldOutputsToo) {
    writeNpy(path("x.npy"), randomTensor({1, 4}, 1));
    succeed("opscope run model.onnx --inputs . --save-outputs out.npz");
    succeed("opscope run model.onnx --inputs . --save-outputs out.npz");
}

TEST_F(Destinations, ThePluginIsAnInput) {
    succeed("set -- " + faulty("none") + "; cp \"$2\" plugin.so");
    expectRefused("opscope run model.onnx --backend ./plugin.so --trace plugin.so", kDestroys);
}

TEST_F(Destinations, ExportSparesAllThatItReadsInEveryFormat) {
    for (const char* extension : {".svg", ".png", ".pdf", ".dot", ".json", ".onnx", ".mlir", ".opscope", ".npz"}) {
        expectGuarded({"opscope export conv.onnx --provenance-from model.onnx -o"},
                      {"conv.onnx", "conv.onnx.data", "model.onnx"}, extension);
    }
}

TEST_F(Destinations, DiffSparesAllThatItReads) {
    succeed("cp conv.onnx other.onnx; opscope run conv.onnx --save-inputs in.npz");
    const std::string diff = "opscope diff conv.onnx other.onnx --run --sample in.npz --provenance-from model.onnx ";
    expectGuarded({diff + "-o", diff + "--save-inputs"},
                  {"conv.onnx", "conv.onnx.data", "other.onnx", "in.npz", "model.onnx"}, ".md");
}

TEST_F(Destinations, AScreenshotSparesAllThatTheViewerReads) {
    if (!haveViewer()) GTEST_SKIP() << "the viewer is not built";
    expectGuarded({"opscope view model.onnx conv.onnx --screenshot",
                   "opscope view model.onnx --provenance-from conv.onnx --screenshot"},
                  {"model.onnx", "conv.onnx", "conv.onnx.data"}, ".png");
}

TEST_F(Destinations, AReproReplacesAnEarlierOneUnlessThatIsBeingUsed) {
    const std::string compare = "opscope compare" + faulty("scale") + "--repro case ";
    EXPECT_EQ(run(compare + "model.onnx").status, 1);
    const std::string first = read("case/test_data_set_0/input_0.pb");
    succeed("ln -s case/model.onnx link.onnx");
    expectRefused(compare + "case/model.onnx", kDestroys);
    expectRefused(compare + "link.onnx", kDestroys);
    expectRefused(compare + "model.onnx --inputs case/test_data_set_0", kDestroys);
    expectRefused(compare + "model.onnx --provenance-from case/model.onnx", kDestroys);
    expectRefused(compare + "model.onnx --trace case/run.opscope", "another flag writes");
    EXPECT_EQ(run(compare + "model.onnx --seed 5").status, 1);
    EXPECT_NE(read("case/test_data_set_0/input_0.pb"), first);
}

TEST_F(Destinations, TwoFlagsCannotWriteOneFileHoweverItIsSpelt) {
    succeed("ln -s a.npz link.npz; ln -s . here");
    for (const std::string other : {"a.npz", "./a.npz", "link.npz", "here/a.npz"})
        expectRefused("opscope run model.onnx --save-inputs a.npz --save-outputs " + other, "two flags both write");
    expectRefused("opscope diff model.onnx conv.onnx -o a.md -o ./a.md", "two flags both write");
    expectRefused("opscope diff model.onnx model.onnx --run -o a.md --save-inputs a.md", "two flags both write");
    succeed("opscope run model.onnx --save-inputs /dev/stdout --save-outputs /dev/stderr");
    succeed("opscope run model.onnx --save-inputs /dev/null --save-outputs /dev/null --trace /dev/null");
}

TEST_F(Destinations, ABadPathIsFoundBeforeAnythingIsWritten) {
    succeed("mkdir folder; ln -s loop loop");
    const std::string command = "opscope run model.onnx --save-inputs in.npz --trace ";
    expectRefused(command + "missing/run.opscope", "cannot write 'missing/run.opscope'");
    expectRefused(command + "folder", "it is a folder");
    expectRefused(command + "loop", "cannot write 'loop'");
}

TEST_F(Destinations, AReplacedFileKeepsItsPermissionsAndANewOneFollowsTheUmask) {
    succeed(
        "echo old >a.npz; echo old >a.opscope; chmod 600 a.npz; chmod 664 a.opscope; umask 027;"
        "opscope run model.onnx --save-outputs a.npz --trace a.opscope --save-inputs new.npz");
    EXPECT_EQ(succeed("stat -c %a a.npz a.opscope new.npz"), "600\n664\n640\n");
    EXPECT_EQ(readTensorFile(path("a.npz")).at(0).name, "y");
}

TEST_F(Destinations, ALinkIsWrittenThroughEvenIfItDangles) {
    succeed(
        "mkdir far; echo old >far/a; ln -s far/a a.npz; ln -s far/b b.opscope;"
        "opscope run model.onnx --save-outputs a.npz --trace b.opscope");
    EXPECT_EQ(succeed("readlink a.npz b.opscope; ls far"), "far/a\nfar/b\na\nb\n");
    EXPECT_EQ(readTensorFile(path("far/a")).at(0).name, "y");
    EXPECT_EQ(readTrace(path("far/b")).run->outcome, Outcome::Finished);
}

TEST_F(Destinations, StandardOutputGetsTheFileAloneAndTheReportMovesAside) {
    succeed("opscope run model.onnx --save-outputs plain.npz");
    const Ended piped = run("opscope run model.onnx --save-outputs /dev/stdout");
    EXPECT_TRUE(piped.out == read("plain.npz"));
    EXPECT_TRUE(contains(piped.err, "Ran on reference"));
    succeed("printf before >log; opscope run model.onnx --save-outputs /dev/stdout >>log");
    EXPECT_TRUE(read("log") == "before" + read("plain.npz"));
}

TEST_F(Destinations, ANamedPipeIsWrittenToAndStaysAPipe) {
    succeed("mkfifo pipe; cat pipe >got & opscope run model.onnx --trace pipe && wait && test -p pipe");
    EXPECT_EQ(readTrace(path("got")).run->outcome, Outcome::Finished);
    expectRefused("opscope run model.onnx --save-outputs /dev/full", "No space left");
}

TEST_F(Destinations, AFullDiskLeavesTheEarlierFileInEveryFormat) {
    for (const std::string extension : {".svg", ".dot", ".json", ".onnx", ".opscope", ".npz", ".png", ".pdf"}) {
        if (extension.starts_with(".p") && !haveViewer()) continue;
        writeFile(path("out" + extension), "earlier");
        expectRefused("opscope export conv.onnx -o out" + extension, "File too large", {.largestFile = 100});
    }
    expectRefused("opscope diff model.onnx conv.onnx -o out.svg", "File too large", {.largestFile = 100});
    expectRefused("opscope run model.onnx --save-inputs out.npz", "File too large", {.largestFile = 100});
}

}  // namespace
}  // namespace opscope::test
