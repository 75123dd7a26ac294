#include <cmath>
#include <limits>

#include "support/single_op.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using enum ElementType;

constexpr double kInf = std::numeric_limits<double>::infinity();

Datum near(const Floats& values, double error, ElementType type = Float32) {
    Datum datum = tensorOf(type, {std::ssize(values)}, values);
    if (error != 0) datum.bound = Tensor::filled(Float64, datum.tensor.shape(), error);
    return datum;
}

Floats boundsOf(const Datum& result) {
    return result.bound ? result.bound.toDoubles() : Floats(result.tensor.size());
}

Floats boundsOf(const Op& op, const std::vector<Datum>& operands) {
    return boundsOf(op.runBounded(operands));
}

/// Moves each operand to points across its interval, and checks that the result stays within its bound.
void expectCovers(const Op& op, std::size_t count) {
    constexpr double kError = 0.25;
    std::vector<Datum> operands;
    for (std::size_t k = 0; k < count; ++k) {
        Floats values = randomTensor({200}, k + 1).toDoubles();
        for (double& value : values) value = std::round(value * 256) / 64;
        operands.push_back(near(values, kError));
    }
    const Datum result = op.runBounded(operands);
    const Floats bounds = boundsOf(result);
    for (std::uint64_t trial = 0; trial < 20; ++trial) {
        std::vector<Datum> moved;
        for (std::size_t k = 0; k < count; ++k) {
            Tensor x = randomTensor({200}, 10 + trial * count + k);
            for (std::size_t i = 0; i < x.size(); ++i) {
                x.set(i, operands[k].tensor.get(i) + kError * std::round(x.get(i) * 8) / 8);
            }
            moved.emplace_back(x);
        }
        const Tensor y = op.run(moved);
        for (std::size_t i = 0; i < y.size(); ++i) {
            ASSERT_FALSE(std::abs(y.get(i) - result.tensor.get(i)) > bounds[i]) << op.name << " at element " << i;
        }
    }
}

TEST(ElementwiseBounds, CoverEveryOperandWithinItsOwnBound) {
    for (const char* name : {"Abs",        "Neg",
                             "Sign",       "Floor",
                             "Ceil",       "Round",
                             "Reciprocal", "Sqrt",
                             "Exp",        "Log",
                             "Erf",        "Sin",
                             "Cos",        "Tan",
                             "Asin",       "Acos",
                             "Atan",       "Sinh",
                             "Cosh",       "Tanh",
                             "Asinh",      "Acosh",
                             "Atanh",      "Relu",
                             "LeakyRelu",  "ThresholdedRelu",
                             "Sigmoid",    "Softplus",
                             "Softsign",   "HardSigmoid",
                             "HardSwish",  "Elu",
                             "Celu",       "Selu",
                             "Gelu",       "Mish",
                             "Swish",      "Identity",
                             "Dropout"}) {
        expectCovers({name}, 1);
    }
    for (const char* name : {"Add", "Sub", "Mul", "Div", "Pow", "Mod", "PRelu", "Less", "GreaterOrEqual", "Equal"}) {
        expectCovers({name}, 2);
    }
    for (const char* name : {"Max", "Min", "Sum", "Mean"}) expectCovers({name}, 3);
    for (const ElementType to : {Int32, Bool, Float16}) expectCovers({"Cast", {{"to", static_cast<int>(to)}}}, 1);
    expectCovers({"Shrink", {{"bias", 2.0}}}, 1);
    expectCovers({"Mod", {{"fmod", 1}}}, 2);
    expectCovers({"Clip", {{"min", -1.0}, {"max", 2.0}}, 9}, 1);
}

TEST(ElementwiseBounds, AllowForRoundingButNotForOnePartInTenThousand) {
    const Datum x = near({0.3, 0.9, 2.5}, 0);
    const auto check = [](const char* name, const std::vector<Datum>& operands) {
        const Datum y = Op{name}.runBounded(operands);
        for (std::size_t i = 0; i < y.tensor.size(); ++i) {
            EXPECT_GT(boundsOf(y)[i], 1e-7 * std::abs(y.tensor.get(i))) << name;
            EXPECT_LT(boundsOf(y)[i], 2e-5 * std::abs(y.tensor.get(i))) << name;
        }
    };
    for (const char* name : {"Exp", "Log", "Sqrt", "Erf", "Tanh", "Sigmoid", "Gelu", "HardSwish"}) check(name, {x});
    for (const char* name : {"Add", "Mul", "Div", "Pow"}) check(name, {x, x});
}

TEST(ElementwiseBounds, StepsAreExactUnlessStraddled) {
    const Datum x = near({0.5, 1.0001}, 0.001);
    EXPECT_EQ(boundsOf({"Floor"}, {x}), (Floats{0, 1}));
    EXPECT_EQ(boundsOf({"Cast", {{"to", static_cast<int>(Int32)}}}, {x}), (Floats{0, 1}));
    EXPECT_EQ(boundsOf({"Less"}, {x, near({1}, 0)}), (Floats{0, 1}));
    EXPECT_EQ(boundsOf({"And"}, {near({0, 1}, 0, Bool), near({1}, 1, Bool)}), (Floats{0, 1}));
    EXPECT_EQ(boundsOf({"Relu"}, {near({-1}, 0.5)}), Floats{0});
}

TEST(ElementwiseBounds, AnUncertainConditionAllowsEitherSide) {
    EXPECT_EQ(boundsOf({"Where"}, {near({1}, 1, Bool), near({2}, 0), near({5}, 0.5)}), Floats{3.5});
    EXPECT_EQ(boundsOf({"Where"}, {near({1}, 0, Bool), near({2}, 0.25), near({5}, kInf)}), Floats{0.25});
}

TEST(ElementwiseBounds, UndefinedResultsCannotBeJudged) {
    EXPECT_EQ(boundsOf({"Div"}, {near({1, 1}, 0, Int32), near({0, 2}, 0, Int32)}), (Floats{kInf, 0}));
    EXPECT_EQ(boundsOf({"Div"}, {near({1}, 0), near({0.1}, 0.2)}), Floats{kInf});
    EXPECT_EQ(boundsOf({"Cast", {{"to", static_cast<int>(UInt8)}}}, {near({300, 255.5}, 0)}), (Floats{kInf, 0}));
    EXPECT_EQ(boundsOf({"Add"}, {near({254}, 1, UInt8), near({1}, 0, UInt8)}), Floats{kInf});
}

TEST(ElementwiseBounds, AMaskLeavesOtherElementsTight) {
    const Datum keep = Op{"Cast", {{"to", static_cast<int>(Float32)}}}.runBounded({i64({1, 0})});
    const Datum mask = Op{"Mul"}.runBounded({Op{"Sub"}.runBounded({near({1}, 0), keep}), near({-3.4e38}, 0)});
    const Datum scores = Op{"Add"}.runBounded({near({2, 2}, 1e-6), mask});
    EXPECT_LT(boundsOf(scores)[0], 2e-6);
    EXPECT_EQ(boundsOf({"Exp"}, {scores})[1], 0);

    const Floats infinite = boundsOf({"Add"}, {near({2, 2}, 1e-6), near({0, -kInf}, 0)});
    EXPECT_LT(infinite[0], 2e-6);
    EXPECT_EQ(infinite[1], 0);
}

}  // namespace
}  // namespace opscope::test
