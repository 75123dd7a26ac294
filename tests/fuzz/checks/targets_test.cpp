// Keeps the fuzzer honest in every build: a target that refused all its input would find nothing, and look clean.
#include "targets.h"

#include <set>

#include <gtest/gtest.h>

#include <opscope/base/file.h>
#include <opscope/formats/npy.h>
#include <opscope/formats/onnx/onnx_export.h>

#include "mutations.h"
#include "support/paths.h"
#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::fuzz {
namespace {

/// `valid` passes, its first bytes alone do not, and its mutations are refused for several reasons and never crash.
void check(std::string_view target, const std::string& valid, std::string (*mutate)(std::string_view, std::uint64_t)) {
    EXPECT_EQ(exercise(target, valid), std::vector<std::string>());
    EXPECT_FALSE(exercise(target, std::string_view(valid).substr(0, 20)).empty());
    std::set<std::string> causes;
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
        for (const std::string& cause : exercise(target, mutate(valid, seed))) causes.insert(cause);
    }
    EXPECT_GT(causes.size(), 2U);
}

TEST(FuzzTargets, Onnx) {
    check("onnx", serializeOnnx(*test::SmallModel().graph), mutateMessage);
}

TEST(FuzzTargets, Stablehlo) {
    check("stablehlo", R"(func.func @main(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %y = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
})",
          mutateNumber);
}

TEST(FuzzTargets, Prototxt) {
    check("prototxt",
          R"(layer { name: "x" type: "Input" top: "x" input_param { shape { dim: 1 dim: 2 dim: 5 dim: 5 } } }
layer { name: "y" type: "Pooling" bottom: "x" top: "y" pooling_param { kernel_size: 3 stride: 2 pad: 1 } })",
          mutateNumber);
}

TEST(FuzzTargets, Tensors) {
    check("tensors", encodeNpy(test::iota({2, 3})), mutateNumber);
}

TEST(FuzzTargets, Trace) {
    check("trace", readFile(test::sourcePath("tests/data/version-1-dump.opscope")), mutateTrace);
}

TEST(FuzzTargets, Plan) {
    check(
        "plan",
        R"({"inputFieldShape": [5], "kernelShape": [3], "inputChannelsPerConvGroup": 2, "outputChannelsPerConvGroup": 2}
{"expandDims": [0]})",
        mutateNumber);
}

}  // namespace
}  // namespace opscope::fuzz
