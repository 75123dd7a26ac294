// Loops, calls and cycles: what would take for ever.
#include <map>

#include <fmt/core.h>

#include <opscope/trace/trace_file.h>

#include "capped.h"
#include "support/tensors.h"

namespace opscope::test::wire {
namespace {

constexpr const char* kPastTrips = "past the limit of 1,000,000 trips";

using Work = Capped;

Bytes yes() {
    return weight("yes", 9, {}, nested(9, "\x01"));
}

/// A Loop from `from` to `to`. Its body reads {to}_i, {to}_c and {to}_v, and makes {to}_go and {to}_next.
Bytes loop(const std::string& count, const std::string& from, const std::string& to, const Bytes& nodes) {
    const Bytes body = nodes + untyped(11, to + "_i") + untyped(11, to + "_c") + untyped(11, to + "_v") +
                       untyped(12, to + "_go") + untyped(12, to + "_next");
    return node("Loop", {count, "yes", from}, {to}, attribute("body", 5, nested(6, body)));
}

Bytes keepGoing(const std::string& to) {
    return node("Identity", {to + "_c"}, {to + "_go"});
}

Bytes step(const std::string& to) {
    return node("Neg", {to + "_v"}, {to + "_next"});
}

/// It goes on while the trip's number is below `bound`, which only running it can show.
Bytes countingTo(std::int64_t bound) {
    return fromXToY(yes() + integers("n", {}, {bound}) +
                    loop("", "x", "y", node("Less", {"y_i", "n"}, {"y_go"}) + step("y")));
}

/// The StableHLO counterpart, whose body returns `next` as the counter.
std::string whileOf(const std::string& next) {
    return fmt::format(R"(func.func @main(%a: tensor<f32>) -> tensor<i32> {{
        %zero = stablehlo.constant dense<0> : tensor<i32>
        %one = stablehlo.constant dense<1> : tensor<i32>
        %end = stablehlo.constant dense<500> : tensor<i32>
        %0 = stablehlo.while(%i = %zero) : tensor<i32>
        cond {{
            %go = stablehlo.compare LT, %i, %end : (tensor<i32>, tensor<i32>) -> tensor<i1>
            stablehlo.return %go : tensor<i1>
        }} do {{
            %more = stablehlo.add %i, %one : tensor<i32>
            stablehlo.return {} : tensor<i32>
        }}
        return %0 : tensor<i32> }})",
                       next);
}

Bytes call(int callee, const std::string& from, const std::string& to) {
    return nodeMessage("f" + std::to_string(callee), {from}, {to}, nested(7, "local"));
}

Bytes function(int index, const Bytes& nodes) {
    return nested(25, nested(1, "f" + std::to_string(index)) + nested(4, "a") + nested(5, "b") + nodes +
                          opset(9, "", 18) + opset(9, "local", 1) + nested(10, "local"));
}

/// f0 calls f1 `calls` times, which calls f2, and so on. The last has the node `last`.
Bytes chainOfFunctions(int depth, int calls, const Bytes& last = nodeMessage("Neg", {"a"}, {"b"})) {
    Bytes functions = opset(8, "local", 1) + function(depth, nested(7, last));
    for (int i = 0; i < depth; ++i) {
        functions += function(i, calls == 1 ? nested(7, call(i + 1, "a", "b"))
                                            : nested(7, call(i + 1, "a", "t")) + nested(7, call(i + 1, "t", "b")));
    }
    return fromXToY(nested(1, call(0, "x", "y")), functions);
}

std::string mlirFunction(const std::string& name, const std::string& callee) {
    return fmt::format(R"(func.func @{0}(%a: tensor<f32>) -> tensor<f32> {{
        %0 = call @{1}(%a) : (tensor<f32>) -> tensor<f32>
        %1 = call @{1}(%0) : (tensor<f32>) -> tensor<f32>
        return %1 : tensor<f32> }}
        )",
                       name, callee);
}

TEST_F(Work, ALoopThatCannotEndIsRefusedWithoutRunningItsTrips) {
    // A trip takes long enough for a million of them to pass the cap on CPU time many times over.
    const Bytes start = yes() + integers("s", {1}, {100'000}) + node("Expand", {"x", "s"}, {"wide"});
    const Bytes body = keepGoing("y") + step("y");
    expectRefusedOnRunning(put("endless.onnx", fromXToY(start + loop("", "wide", "y", body))), kPastTrips);
    const Bytes count = integers("n", {}, {std::int64_t{1} << 62});
    expectRefusedOnRunning(put("count.onnx", fromXToY(start + count + loop("n", "wide", "y", body))), kPastTrips);
    expectRefusedOnRunning(put("while.mlir", whileOf("%i")), kPastTrips);

    const Bytes inner = loop("n", "y_v", "y_next", keepGoing("y_next") + step("y_next"));
    put("nested.onnx", fromXToY(start + integers("n", {}, {1000}) + integers("m", {}, {999'999}) +
                                loop("m", "x", "y", keepGoing("y") + inner)));
    expectRefusedOnRunning("nested.onnx", "loops within each other go past the limit of 1,000,000 trips");
}

TEST_F(Work, ALoopThatOnlyRunningCanJudgeIsStoppedAtTheLimitThatTheUserSets) {
    put("m.onnx", countingTo(499));
    put("m.mlir", whileOf("%more"));
    for (const char* model : {"m.onnx", "m.mlir"}) {
        environment = {"OPSCOPE_LOOP_TRIPS=500"};
        expectFine({"run", model});
        environment = {"OPSCOPE_LOOP_TRIPS=499"};
        expectRefusedOnRunning(model, "past the limit of 499 trips");
    }
}

TEST_F(Work, TheDefaultLimitIsReachedWithinTheCapsOnTimeAndDisk) {
    if (kSanitized) GTEST_SKIP() << "a million trips take minutes under a sanitizer";
    expectRefusal({"run", put("m.onnx", countingTo(INT64_MAX)), "--trace", "t.opscope", "--values", "all"}, kPastTrips);
}

TEST_F(Work, ALongLoopIsRecordedInPartAndItsFirstNanIsStillFound) {
    // The root of 55,000 - i is NaN from trip 55,001, which is well past the 100,000th node.
    const Bytes body = keepGoing("y") + node("Sub", {"last", "y_i"}, {"left"}) +
                       node("CastLike", {"left", "x"}, {"real"}) + node("Sqrt", {"real"}, {"root"}, named("root")) +
                       node("Add", {"root", "y_v"}, {"y_next"});
    put("m.onnx",
        fromXToY(yes() + integers("n", {}, {55'010}) + integers("last", {}, {55'000}) + loop("n", "x", "y", body)));
    const Ending ending = run({"run", "m.onnx", "--validate", "--trace", "t.opscope"});
    EXPECT_EQ(ending.status, 1) << ending.err;
    EXPECT_TRUE(contains(ending.err, "loops were recorded up to the limit of 100,000 nodes"));
    EXPECT_TRUE(contains(ending.out, "First NaN: in 'root'"));
    EXPECT_TRUE(contains(ending.out, "iteration 55001"));

    const Trace trace = readTrace(folder.file("t.opscope"));
    EXPECT_EQ(trace.kernels.size(), 1 + 5 + 100'000U);  // The loop, its first trip, and the later ones.
    std::map<ValueId, std::int64_t> held;
    for (const AllocationEvent& event : trace.allocations) held[event.value] += event.bytes;
    for (const auto& [value, bytes] : held) EXPECT_EQ(bytes, 0);
}

TEST_F(Work, FunctionsThatCallEachOtherExponentiallyAreRefused) {
    expectFine({"run", put("few.onnx", chainOfFunctions(8, 2))});
    expectRefusedOnOpening(put("m.onnx", chainOfFunctions(60, 2)), "limit of 5,000,000 nodes");
    std::string text = mlirFunction("main", "f0");
    for (int i = 0; i < 50; ++i) text += mlirFunction(fmt::format("f{}", i), fmt::format("f{}", i + 1));
    text += "func.func @f50(%a: tensor<f32>) -> tensor<f32> { return %a : tensor<f32> }";
    expectRefusal({"info", put("m.mlir", text)}, "limit of 5,000,000 ops");
}

TEST_F(Work, DeepCallsRecursionAndCyclesAreErrors) {
    expectFine({"run", put("most.onnx", chainOfFunctions(63, 1))});
    expectRefusedOnOpening(put("deep.onnx", chainOfFunctions(5000, 1)), "limit of 64");
    expectRefusedOnOpening(put("recursive.onnx", chainOfFunctions(2, 1, call(0, "a", "b"))), "is recursive");
    expectRefusedOnOpening(put("recursive.mlir", mlirFunction("main", "f") + mlirFunction("f", "f")), "is recursive");
    expectRefusedOnOpening(put("cycle.onnx", fromXToY(node("Add", {"x", "y"}, {"t"}) + node("Neg", {"t"}, {"y"}))),
                           "has a cycle");
}

}  // namespace
}  // namespace opscope::test::wire
