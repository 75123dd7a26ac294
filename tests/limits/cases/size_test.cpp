// Rank, element count, allocation and the memory that is left.
#include <fmt/core.h>
#include <zip.h>

#include <opscope/base/resources.h>

#include "capped.h"
#include "support/tensors.h"

namespace opscope::test::wire {
namespace {

constexpr std::int64_t kTebi = std::int64_t{1} << 40;
constexpr std::int64_t kMebi = 1 << 20;
constexpr const char* kPastElements = "limit of 2^40 elements";
constexpr const char* kPastAllocation = "the limit for one tensor is 64.0 GiB";

using Sizes = Capped;

Bytes constantOfShape(const Shape& shape) {
    return fromXToY(integers("s", {std::ssize(shape)}, shape) + node("ConstantOfShape", {"s"}, {"c"}) +
                    node("Add", {"c", "x"}, {"y"}));
}

Bytes relu(const Bytes& input) {
    return model(node("Relu", {"x"}, {"y"}) + input + untyped(12, "y"));
}

std::string mlirOf(const std::string& sizes) {
    return fmt::format(R"(func.func @main(%a: tensor<f32>) -> tensor<{0}f32> {{
        %0 = stablehlo.broadcast_in_dim %a, dims = [] : (tensor<f32>) -> tensor<{0}f32>
        return %0 : tensor<{0}f32> }})",
                       sizes);
}

std::string prototxtOf(const Shape& shape) {
    std::string dims;
    for (const std::int64_t size : shape) dims += fmt::format("dim: {} ", size);
    return "layer { name: 'd' type: 'Input' top: 'd' input_param { shape { " + dims + "} } }\n" +
           "layer { name: 'r' type: 'ReLU' bottom: 'd' top: 'r' }\n";
}

std::string npyHeader(const std::string& shape) {
    const std::string text = "{'descr': '<f4', 'fortran_order': False, 'shape': (" + shape + "), }\n";
    return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(text.size() & 0xFF) +
           static_cast<char>(text.size() >> 8) + text;
}

std::string repeated(const std::string& text, int times) {
    std::string all;
    for (int i = 0; i < times; ++i) all += text;
    return all;
}

TEST_F(Sizes, RankIsLimitedInEveryFormat) {
    expectFine({"run", put("most.onnx", relu(typedInput("x", Shape(64, 1))))});
    expectRefusedOnOpening(put("m.onnx", relu(typedInput("x", Shape(65, 1)))), "limit of 64");
    expectRefusedOnOpening(put("m.mlir", mlirOf(repeated("1x", 65))), "the limit is 64");
    expectRefusedOnOpening(put("m.prototxt", prototxtOf(Shape(65, 1))), "the limit is 64");
    expectRefusal({"run", put("c.onnx", constantOfShape(Shape(65, 1)))}, "limit of 64");

    put("any.onnx", relu(nested(11, nested(1, "x") + nested(2, nested(1, number(1, 1))))));
    expectRefusal({"run", "any.onnx", "--input-shapes", "x:[1" + repeated(",1", 64) + "]"}, "the limit is 64");
    put("x.npy", npyHeader(repeated("1, ", 65)) + floats({1}));
    expectRefusal({"run", "any.onnx", "--inputs", "x=x.npy"}, "the limit is 64");
}

TEST_F(Sizes, AProductThatOverflowsIsAnError) {
    put("c.onnx", constantOfShape({kTebi, kTebi}));
    EXPECT_TRUE(contains(expectFine({"info", "c.onnx"}).err, kPastElements));
    expectRefusedOnRunning("c.onnx", kPastElements);
    expectRefusal({"memory", "c.onnx"}, kPastElements);
    expectRefusedOnOpening(put("w.onnx", fromXToY(weight("y", 1, {kTebi, kTebi}, ""))), kPastElements);
    expectRefusal({"run", put("m.mlir", mlirOf("4294967296x4294967296x"))}, kPastElements);
    expectRefusal({"run", put("m.prototxt", prototxtOf({1 << 30, 1 << 30, 1 << 30}))}, kPastElements);

    put("n.onnx", relu(nested(11, valueInfo("x", {nested(2, "n"), nested(2, "n")}))));
    for (const char* command : {"run", "compare", "memory"}) {
        expectRefusal({command, "n.onnx", "--dim", "n=4294967296"}, kPastElements);
        expectRefusal({command, "n.onnx", "--input-shapes", "x:[4294967296,4294967296]"}, kPastElements);
    }
    expectRefusal({"run", "n.onnx", "--inputs", "x=" + put("x.npy", npyHeader("4294967296, 4294967296"))},
                  kPastElements);
    const std::string header = R"({"x":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}})";
    put("x.safetensors", static_cast<char>(header.size()) + std::string(7, '\0') + header);
    expectRefusal({"run", "n.onnx", "--inputs", "x.safetensors"}, kPastElements);
}

TEST_F(Sizes, AHugeResultOpensAndIsRefusedOnRunning) {
    const std::int64_t count = kTebi / 4;
    const Bytes shape = integers("s", {1}, {count});
    expectRefusedOnRunning(put("constant.onnx", constantOfShape({count})), kPastAllocation);
    expectRefusedOnRunning(put("expand.onnx", fromXToY(shape + node("Expand", {"x", "s"}, {"y"}))), kPastAllocation);
    expectRefusedOnRunning(put("tile.onnx", fromXToY(shape + node("Tile", {"x", "s"}, {"y"}))), kPastAllocation);
    const Bytes range = integers("a", {}, {0}) + integers("b", {}, {count}) + integers("c", {}, {1}) +
                        node("Range", {"a", "b", "c"}, {"y"});
    expectRefusedOnRunning(put("range.onnx", fromXToY(range)), kPastAllocation);
    expectRefusedOnRunning(put("m.mlir", mlirOf(std::to_string(count) + "x")), kPastAllocation);
    expectRefusedOnRunning(put("m.prototxt", prototxtOf({kMebi, count / kMebi})), kPastAllocation);

    // Sizing it is how the user finds out by how much it is too large.
    EXPECT_TRUE(contains(expectFine({"memory", "expand.onnx"}).out, "1.0 TiB"));
    expectFine({"export", "expand.onnx", "-o", "expand.opscope"});
    expectRefusedOnRunning("expand.opscope", kPastAllocation);
}

TEST_F(Sizes, AConvolutionAndItsPlanAreLimited) {
    const Bytes conv = weight("w", 1, {1, 1, 1}, nested(9, floats({1}))) + node("Conv", {"x", "w"}, {"y"});
    put("m.onnx", model(conv + typedInput("x", {1, 1, 8}) + untyped(12, "y")));
    const auto withPlan = [](const std::string& plan) {
        return Names{"conv", "m.onnx", "--node", "#0", "--plan", plan};
    };
    expectFine({"conv", "m.onnx", "--node", "#0"});
    expectRefusal(withPlan(R"({"a":)" + std::string(1000, '[')), "limit of 64");
    expectRefusal(withPlan(R"({"inChanGrainSize": 1099511627776, "outChanGrainSize": 1099511627776})"), "limit of");
    put("wide.onnx", model(conv + typedInput("x", {kTebi, 1, kTebi}) + untyped(12, "y")));
    expectRefusal({"conv", "wide.onnx", "--node", "#0"}, "2^40");
}

TEST_F(Sizes, ATensorBeyondTheMemoryThatIsLeftIsRefused) {
    environment = {"OPSCOPE_MEMORY_MIB=1024"};
    put("m.onnx", constantOfShape({300 * kMebi}));
    expectRefusedOnRunning("m.onnx", "out of memory: float32[314572800] needs 1.2 GiB");
    expectRefusal({"run", "m.onnx"}, "left under the limit of 1.0 GiB (OPSCOPE_MEMORY_MIB)");
    environment = {"OPSCOPE_MEMORY_MIB=plenty"};
    expectRefusal({"run", "m.onnx"}, "OPSCOPE_MEMORY_MIB is 'plenty'");
}

TEST_F(Sizes, ManyModerateTensorsAreRefusedBeforeMemoryRunsOut) {
    environment = {"OPSCOPE_MEMORY_MIB=256"};
    Bytes graph = integers("s", {1}, {kMebi});
    Names parts{"x"};
    for (int i = 0; i < 1000; ++i)
        graph += node("ConstantOfShape", {"s"}, {parts.emplace_back("c" + std::to_string(i))});
    expectRefusal({"run", put("m.onnx", fromXToY(graph + node("Sum", parts, {"y"})))}, "under the limit of 256.0 MiB");
}

TEST_F(Sizes, ACapOnAddressSpaceIsNamed) {
    if (kSanitized) GTEST_SKIP() << "a sanitized program cannot run under such a cap";
    environment = {"OPSCOPE_MEMORY_MIB=65536"};
    expectRefusedOnRunning(put("m.onnx", constantOfShape({1024 * kMebi})), "under the limit of 2.0 GiB (ulimit -v)");
}

TEST_F(Sizes, TheRoomIsTheLeastOfTheMachinesAndEachControlGroups) {
    const auto room = [&] { return memoryRoom(folder.path()).value(); };
    EXPECT_FALSE(memoryRoom(folder.path()));
    put("proc/meminfo", "MemTotal:  9000 kB\nMemAvailable:   5000 kB\nSwapTotal: 70 kB\nSwapFree:  20 kB\n");
    EXPECT_EQ(room().bytes, 5020 * 1024);

    put("proc/self/cgroup", "4:memory:/host/container\n0::/outer/inner\n");
    put("sys/fs/cgroup/outer/inner/memory.max", "max\n");
    put("sys/fs/cgroup/outer/memory.max", "4096\n");
    put("sys/fs/cgroup/outer/memory.current", "4000\n");
    put("sys/fs/cgroup/outer/memory.stat", "anon 1000\nfile 3000\ninactive_file 2000\nactive_file 500\n");
    EXPECT_EQ(room().bytes, 4096 - (4000 - 2500));
    EXPECT_EQ(room().bound, "under the control group's limit of 4.0 KiB");

    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
    put("sys/fs/cgroup/memory/memory.usage_in_bytes", "900\n");
    put("sys/fs/cgroup/memory/memory.stat", "inactive_file 7\ntotal_inactive_file 300\n");
    EXPECT_EQ(room().bytes, 1000 - (900 - 300));
}

TEST_F(Sizes, AnArchiveCannotExpandWithoutBound) {
    const auto archive = [&](const std::string& name, const std::string& entry) {
        zip_t* zip = zip_open(folder.file(name).c_str(), ZIP_CREATE, nullptr);
        EXPECT_EQ(zip_file_add(zip, "x.npy", zip_source_buffer(zip, entry.data(), entry.size(), 0), 0), 0);
        EXPECT_EQ(zip_set_file_compression(zip, 0, ZIP_CM_DEFLATE, 1), 0);
        EXPECT_EQ(zip_close(zip), 0);
        return name;
    };
    put("m.onnx", relu(nested(11, valueInfo("x", {nested(2, "n")}))));
    const std::string zeros(48 * kMebi, '\0');
    expectRefusal({"run", "m.onnx", "--inputs", archive("tail.npz", npyHeader("1,") + zeros.substr(0, 2 * kMebi))},
                  "limit of 1.0 MiB");
    expectRefusal({"run", "m.onnx", "--inputs", archive("false.npz", npyHeader("10000000000,") + floats({1}))},
                  "cut short");
    environment = {"OPSCOPE_MEMORY_MIB=64"};
    expectRefusal({"run", "m.onnx", "--inputs", archive("true.npz", npyHeader("12582912,") + zeros)},
                  "float32[12582912] needs 48.0 MiB");
}

TEST_F(Sizes, NestingIsLimitedInEveryFormat) {
    Bytes branch = node("Identity", {"x"}, {"y"});
    Bytes type = nested(1, number(1, 1));
    for (int level = 0; level < 1000; ++level) {
        branch = node("If", {"x"}, {"y"}, attribute("then_branch", 5, nested(6, branch + untyped(12, "y"))));
        if (level < 70) type = nested(4, nested(1, type));
    }
    expectRefusedOnOpening(put("if.onnx", fromXToY(branch)), "more than 64 deep, which is the limit");
    expectRefusedOnOpening(put("type.onnx", relu(nested(11, nested(1, "x") + nested(2, type)))),
                           "more than 64 deep, which is the limit");
    const std::string main = "func.func @main(%a: tensor<i1>) {\n";
    expectRefusedOnOpening(put("regions.mlir", main + repeated("\"stablehlo.if\"(%a) ({\n", 100'000)), "limit of 64");
    expectRefusedOnOpening(put("type.mlir", "func.func @main(%a: " + repeated("tuple<", 100'000)), "limit of");
    expectRefusedOnOpening(put("m.prototxt", prototxtOf({1}) + "layer { " + repeated("a { ", 100'000)),
                           "more than 64 deep, which is the limit");
    put("m.onnx", relu(typedInput("x", {1})));
    expectRefusal({"run", "m.onnx", "--inputs", put("x.json", std::string(100'000, '['))}, "limit of 64");
}

}  // namespace
}  // namespace opscope::test::wire
