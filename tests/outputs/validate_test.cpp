#include "sandbox.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

/// A module as JAX writes `where(x < limit, x, nan)`, which it puts into every `var` and `take`.
class NanFill : public Sandbox {
protected:
    Ended validate(const std::string& body, const std::string& range) const {
        writeFile(path("fill.mlir"), R"(module {
  func.func public @main(%x: tensor<8xf32>) -> tensor<8xf32> {
    %nan = stablehlo.constant dense<0x7FC00000> : tensor<f32>
    %y = call @guard(%x, %nan) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
    return %y : tensor<8xf32>
  }
  func.func private @guard(%x: tensor<8xf32>, %nan: tensor<f32>) -> tensor<8xf32> {
    %limit = stablehlo.constant dense<2.0> : tensor<8xf32>
    %fine = stablehlo.compare LT, %x, %limit, FLOAT : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xi1>
    %one = stablehlo.convert %nan : tensor<f32>
    %fill = stablehlo.broadcast_in_dim %one, dims = [] : (tensor<f32>) -> tensor<8xf32>
    )" + body + "\n  }\n}\n");
        return run("opscope run fill.mlir --validate --val-range '" + range + "'");
    }

    const std::string select_ =
        "%y = stablehlo.select %fine, %x, %fill : tensor<8xi1>, tensor<8xf32>\nreturn %y : tensor<8xf32>";
};

TEST_F(NanFill, IsNoFindingWhileNothingPicksIt) {
    const Ended ended = validate(select_, "[0,1]");
    EXPECT_EQ(ended.status, 0) << ended.out << ended.err;
    EXPECT_TRUE(contains(ended.out, "No NaN"));
}

TEST_F(NanFill, IsBornWhereItIsPicked) {
    const Ended ended = validate(select_, "[3,4]");
    EXPECT_EQ(ended.status, 1);
    EXPECT_TRUE(contains(ended.out, "from stablehlo::select")) << ended.out;
    EXPECT_TRUE(contains(ended.out, "func::guard"));
    EXPECT_FALSE(contains(ended.out, "iteration")) << "a call has none";
}

TEST_F(NanFill, IsFoundWhenItIsComputedWithOrReturned) {
    const Ended added = validate("%y = stablehlo.add %x, %fill : tensor<8xf32>\nreturn %y : tensor<8xf32>", "[0,1]");
    EXPECT_EQ(added.status, 1);
    EXPECT_TRUE(contains(added.out, "from stablehlo::add")) << added.out;
    EXPECT_EQ(validate("return %fill : tensor<8xf32>", "[0,1]").status, 1);
}

}  // namespace
}  // namespace opscope::test
