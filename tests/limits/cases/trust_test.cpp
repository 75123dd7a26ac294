// What a file from elsewhere can make the program read, load or start.
#include <filesystem>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <opscope/formats/tensor_file.h>
#include <opscope/trace/trace_file.h>

#include "capped.h"
#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test::wire {
namespace {

Bytes stored(const std::string& name, const Shape& shape, const std::string& location, std::uint64_t offset = 0) {
    return weight(name, 1, shape,
                  entry(13, "location", location) + entry(13, "offset", std::to_string(offset)) + number(14, 1));
}

class Trust : public Capped {
protected:
    static Bytes negating(const std::string& location, std::uint64_t offset = 0) {
        return model(stored("w", {2}, location, offset) + node("Neg", {"w"}, {"y"}) + untyped(12, "y"));
    }

    Tensor resultOf(const std::string& model) const {
        expectFine({"run", model, "--save-outputs", "out.npz"});
        return readTensorFile(folder.file("out.npz")).at(0).tensor.load();
    }

    void expectWeightsRefused(const std::string& location, const std::string& why) const {
        SCOPED_TRACE(location);
        put("m/model.onnx", negating(location));
        EXPECT_TRUE(contains(expectFine({"info", "m/model.onnx"}).out, why));
        expectRefusal({"run", "m/model.onnx"}, why);
        expectRefusal({"export", "m/model.onnx", "-o", "out.onnx"}, why);
        run({"export", "m/model.onnx", "-o", "out.opscope"});
        if (exists("out.opscope")) {
            EXPECT_FALSE(contains(readFile(folder.file("out.opscope")), "MARKER"));
        }
    }

    /// Whether the trace of a model, whose node says that it comes from `source`, carries the marker.
    bool copies(const std::string& path, const std::string& source, const Names& flags = {}) const {
        const Bytes stack = entry(9, "pkg.torch.onnx.stack_trace", "File \"" + source + "\", line 1, in forward\n");
        Names arguments{"run", put(path, fromXToY(node("Neg", {"x"}, {"y"}, stack))), "--trace", "t.opscope"};
        arguments.insert(arguments.end(), flags.begin(), flags.end());
        expectFine(arguments);
        return static_cast<bool>(contains(readFile(folder.file("t.opscope")), "MARKER"));
    }

    bool exists(const std::string& name) const { return std::filesystem::exists(folder.file(name)); }
};

TEST_F(Trust, WeightsComeOnlyFromTheModelsFolder) {
    put("private.bin", "MARKER..");
    put("m2/w.bin", "MARKER..");
    link("m/link.bin", "../private.bin");
    link("m/sibling.bin", "../m2/w.bin");
    link("m/up", "..");
    expectWeightsRefused(folder.file("private.bin"), "outside the model's folder");
    expectWeightsRefused("../private.bin", "outside the model's folder");
    expectWeightsRefused("sub/../../private.bin", "outside the model's folder");
    for (const char* location : {"link.bin", "sibling.bin", "up/private.bin"})
        expectWeightsRefused(location, "leads out of the model's folder");
}

TEST_F(Trust, WeightsAreNeverAPipeADeviceOrAFolder) {
    link("m/device", "/dev/null");
    link("m/circle", "circle");
    ASSERT_EQ(::mkfifo(folder.file("m/pipe").c_str(), 0600), 0);
    expectWeightsRefused("pipe", "not a regular file");
    expectWeightsRefused(".", "not a regular file");
    expectWeightsRefused("device", "leads out of the model's folder");
    expectWeightsRefused("circle", "is missing");
    expectRefusal({"info", "m/pipe"}, "not a regular file");
}

TEST_F(Trust, AModelInADownloadCacheLoadsButCannotLeaveIt) {
    put("cache/blobs/1a", negating("model.onnx_data"));
    put("cache/blobs/2b", floats({1, 2}));
    link("cache/snapshots/rev/onnx/model.onnx", "../../../blobs/1a");
    link("cache/snapshots/rev/onnx/model.onnx_data", "../../../blobs/2b");
    link("latest", "cache/snapshots/rev");
    EXPECT_TRUE(same(resultOf("cache/snapshots/rev/onnx/model.onnx"), f32({2}, {-1, -2})));
    EXPECT_TRUE(same(resultOf("latest/onnx/model.onnx"), f32({2}, {-1, -2})));

    put("cache/token", "MARKER..");
    link("cache/snapshots/bad/model.onnx", "../../blobs/1a");
    link("cache/snapshots/bad/model.onnx_data", "../../token");
    expectRefusal({"run", "cache/snapshots/bad/model.onnx"}, "leads out of the model's folder");
}

TEST_F(Trust, WeightsPastFourGibibytesAreReadAtTheirOffset) {
    // The file is sparse. An offset cut to 32 bits would find the first two numbers.
    constexpr std::uint64_t kOffset = std::uint64_t{1} << 32;
    const int file = ::open(folder.file(put("w.bin", floats({1, 2}))).c_str(), O_WRONLY);
    ASSERT_EQ(::pwrite(file, floats({3, 4}).data(), 8, kOffset), 8);
    ::close(file);
    EXPECT_TRUE(same(resultOf(put("far.onnx", negating("w.bin", kOffset))), f32({2}, {-3, -4})));
    EXPECT_EQ(run({"diff", "far.onnx", put("near.onnx", negating("w.bin"))}).status, 1);
    expectFine({"export", "far.onnx", "-o", "far.opscope"});
    EXPECT_TRUE(same(resultOf("far.opscope"), f32({2}, {-3, -4})));
    expectRefusal({"run", put("wraps.onnx", negating("w.bin", UINT64_MAX - 3))}, "too short");

    // Its size is past the cap on memory, so opening it does not read it.
    put("whole.onnx", model(stored("y", {kOffset / 4}, "w.bin") + untyped(12, "y")));
    EXPECT_TRUE(contains(expectFine({"info", "whole.onnx"}).out, "4.0 GiB"));
}

TEST_F(Trust, ATraceCarriesSourceOnlyFromTheModelsProjectAndTheRoots) {
    environment = {"HOME=" + folder.file("home")};
    for (const char* name : {"home/work/net.py", "home/repo/net.py", "home/repo/a/b/c/.keep", "home/work/key"})
        put(name, "MARKER\n");
    put("home/repo/.git/HEAD", "");
    const std::string source = folder.file("home/work/net.py");
    EXPECT_TRUE(copies("home/work/out/m.onnx", source));
    EXPECT_TRUE(copies("home/repo/a/b/c/m.onnx", "net.py"));
    EXPECT_TRUE(copies("home/downloads/m.onnx", source, {"--source-root", "home/work"}));

    link("home/downloads/link.py", source);
    for (const std::string& path : Names{source, "work/net.py", "../work/net.py", "link.py"})
        EXPECT_FALSE(copies("home/downloads/m.onnx", path)) << path;
    EXPECT_FALSE(copies("home/m.onnx", source));
    EXPECT_FALSE(copies("home/downloads/m.onnx", "../work/net.py", {"--source-root", "home/repo"}));
    EXPECT_FALSE(copies("home/work/m.onnx", "key"));
    ASSERT_EQ(::mkfifo(folder.file("home/work/pipe.py").c_str(), 0600), 0);
    EXPECT_FALSE(copies("home/work/m.onnx", "pipe.py"));
}

TEST_F(Trust, NothingInATraceLoadsAPluginOrStartsAProgram) {
    const std::string plugin = buildPath("tests/marker.so");
    const std::string command = "$(touch " + folder.file("marker") + ")";
    environment = {"MARKER_FILE=" + folder.file("marker")};
    put("m.onnx", fromXToY(node("Relu", {"x"}, {"y"}, named(command)),
                           entry(14, "backend", plugin) + entry(14, "custom_op_library", plugin)));
    // Nor does a library that comes with the model, under the name of a backend.
    for (const char* name : {"onednn.so", "onednn.so.preload", "libopenblas.so.0"}) link(name, plugin);
    expectFine({"run", "m.onnx", "--trace", "honest.opscope", "--values", "all"});

    Trace trace = readTrace(folder.file("honest.opscope"));
    trace.run.value().backend = plugin;
    trace.run.value().options = {{"library", plugin}, {"editor", command}};
    for (KernelEvent& kernel : trace.kernels) kernel.backend = plugin;
    for (ObservedValue& value : trace.values) {
        if (value.producer == Producer::Input) continue;
        value.producer = Producer::Backend;
        value.data = f32({1}, {77});  // A fault, so that there is a case to cut out and run again.
    }
    saveTrace(trace, folder.file("t.opscope"));

    for (const Names& arguments :
         {Names{"info", "t.opscope"}, Names{"run", "t.opscope"}, Names{"memory", "t.opscope"},
          Names{"compare", "t.opscope"}, Names{"diff", "t.opscope", "honest.opscope", "--run"},
          Names{"diff", "t.opscope", "m.onnx", "--run"},
          Names{"compare", "m.onnx", "--against", "t.opscope", "--repro", "case"},
          Names{"export", "t.opscope", "-o", "t.svg"}, Names{"export", "t.opscope", "-o", "t.json"}}) {
        const Ending ending = run(arguments);
        EXPECT_TRUE(ending.status == 0 || ending.status == 1) << ::testing::PrintToString(arguments) << ending.err;
        EXPECT_FALSE(exists("marker")) << ::testing::PrintToString(arguments);
    }
    EXPECT_TRUE(exists("case"));

    // The marker does work, when the user asks for the plugin.
    expectRefusal({"run", "m.onnx", "--backend", plugin}, "is not an Opscope backend");
    EXPECT_TRUE(exists("marker"));
}

TEST_F(Trust, AnOpThatNamesALibraryIsNotOfferedToABackend) {
    const std::string plugin = buildPath("tests/marker.so");
    environment = {"MARKER_FILE=" + folder.file("marker")};
    const Bytes context = nested(7, "com.microsoft") + attribute("ep_cache_context", 3, nested(4, plugin));
    put("m.onnx", fromXToY(node("EPContext", {"x"}, {"y"}, context), opset(8, "com.microsoft", 1)));
    expectRefusedOnRunning("m.onnx", "EPContext");
    put("m.mlir", fmt::format(R"(func.func @main(%a: tensor<f32>) -> tensor<f32> {{
        %0 = "stablehlo.custom_call"(%a) {{call_target_name = "{}"}} : (tensor<f32>) -> tensor<f32>
        return %0 : tensor<f32> }})",
                              plugin));
    expectRefusal({"run", "m.mlir"}, "custom_call");
    put("m.prototxt",
        "layer { name: 'd' type: 'Input' top: 'd' input_param { shape { dim: 1 } } }\n"
        "layer { name: 'p' type: 'Python' bottom: 'd' top: 'p' python_param { module: 'layer' } }\n");
    put("layer.py", "open('marker', 'w')\n");
    expectRefusal({"run", "m.prototxt"}, "Python");
    EXPECT_FALSE(exists("marker"));
}

}  // namespace
}  // namespace opscope::test::wire
