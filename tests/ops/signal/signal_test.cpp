#include <numbers>

#include "ops/reduce/bound_checks.h"

namespace opscope::test {
namespace {

Tensor number(std::int64_t value) {
    return i64({}, {value});
}

TEST(Dft, EqualsItsDefinitionAtEveryKindOfLength) {
    for (const std::int64_t n : {1, 2, 3, 8, 12, 17, 100}) {
        const Tensor x = randomTensor({n, 2}, n, ElementType::Float64);
        std::vector<double> sums(2 * n);
        for (std::int64_t k = 0; k < n; ++k) {
            for (std::int64_t j = 0; j < n; ++j) {
                const double angle = -2 * std::numbers::pi * static_cast<double>(j * k % n) / static_cast<double>(n);
                sums[2 * k] += x.get(2 * j) * std::cos(angle) - x.get(2 * j + 1) * std::sin(angle);
                sums[2 * k + 1] += x.get(2 * j) * std::sin(angle) + x.get(2 * j + 1) * std::cos(angle);
            }
        }
        const Tensor spectrum = tensorOf(ElementType::Float64, {n, 2}, sums);
        EXPECT_TRUE(same(Op{"DFT"}.run({x}), spectrum, 1e-13)) << n;
        EXPECT_TRUE(same(Op{"DFT", {{"inverse", 1}}}.run({spectrum}), x, 1e-13)) << n;
    }
}

TEST(Dft, OneSidedTransformsUndoEachOther) {
    for (const std::int64_t n : {6, 7, 10007}) {
        const Tensor x = randomTensor({n, 2, 1}, 1, ElementType::Float64);
        const Tensor half = Op{"DFT", {{"onesided", 1}}}.run({x, Tensor(), number(0)});
        EXPECT_EQ(half.shape(), (Shape{n / 2 + 1, 2, 2}));
        const Op back{"DFT", {{"onesided", 1}, {"inverse", 1}}};
        EXPECT_TRUE(same(back.run({half, n % 2 == 0 ? Tensor() : number(n), number(-3)}), x, 1e-13));
    }
}

TEST(Dft, PadsOrCutsToItsLength) {
    const Tensor x = f32({3, 1}, {1, 2, 3});
    EXPECT_TRUE(same(Op{"DFT"}.run({x, number(2)}), f32({2, 2}, {3, 0, -1, 0})));
    EXPECT_TRUE(separates(Op{"DFT"}.runBounded({x, number(4)}), {6, 0, -2, -2, 2, 0, -2, 2}));
    EXPECT_TRUE(same(Op{"DFT"}.run({f32({0, 1}, {}), number(1)}), f32({1, 2}, {0, 0})));
}

TEST(Dft, DefaultAxisChangedInVersion20) {
    EXPECT_EQ((Op{"DFT", {{"onesided", 1}}, 17}.infer({typed("b,8,6,1")})), "float32[b, 5, 6, 2]");
    EXPECT_EQ((Op{"DFT", {{"onesided", 1}}, 20}.infer({typed("b,8,6,1")})), "float32[b, 8, 4, 2]");
}

TEST(Dft, RejectsWhatItCannotTransform) {
    EXPECT_TRUE(contains(rejection({"DFT"}, {typed("4,3")}), "shape [4, 3]"));
    EXPECT_EQ(rejection({"DFT"}, {typed("4,1"), known(number(0))}), "dft_length is 0");
    EXPECT_TRUE(contains(rejection({"DFT"}, {typed("4,1"), {}, known(number(-1))}), "imaginary"));
    EXPECT_TRUE(contains(rejection({"DFT", {{"onesided", 1}}}, {typed("4,2")}), "real signal"));
}

TEST(Stft, WindowsEachFrameAndCarriesItsBounds) {
    const Datum y = Op{"STFT"}.runBounded({within(iota({1, 5, 1}), {0, 0, 0, 0.25, 0}), number(2), f32({2}, {1, 2})});
    EXPECT_TRUE(same(y.tensor, f32({1, 2, 2, 2}, {2, 0, -2, 0, 8, 0, -4, 0})));
    EXPECT_LT(y.bound.get(0), 1e-5);
    EXPECT_NEAR(y.bound.get(4), 0.5, 1e-4);
    EXPECT_TRUE(contains(rejection({"STFT"}, {typed("1,3,1"), known(number(1)), typed("4")}), "no frame of length 4"));
}

TEST(Windows, HaveTheSpecifiedCoefficients) {
    EXPECT_TRUE(separates(Op{"HannWindow"}.runBounded({number(4)}), {0, 0.5, 1, 0.5}));
    EXPECT_TRUE(same(Op{"HammingWindow", {{"periodic", 0}}}.run({number(3)}), f32({3}, {4.0 / 46, 1, 4.0 / 46}), 1e-7));
    EXPECT_TRUE(same(Op{"BlackmanWindow", {{"output_datatype", 11}}}.run({number(4)}),
                     tensorOf(ElementType::Float64, {4}, {0, 0.34, 1, 0.34}), 1e-15));
    EXPECT_EQ(Op{"HannWindow"}.infer({sizes("n")}), "float32[n]");
}

TEST(MelWeightMatrix, DrawsTrianglesWithinTheSpectrum) {
    // 700 Hz plus the frequency doubles at each corner: 0, 700 and 2100 Hz, which fall in bins 0, 1 and 4.
    const auto upTo = [](double hertz) {
        return Op{"MelWeightMatrix"}.run({number(1), number(19), number(10000), f32({}, {0}), f32({}, {hertz})});
    };
    EXPECT_TRUE(same(upTo(4900), f32({10, 1}, {0, 1, 2.0 / 3, 1.0 / 3, 0, 0, 0, 0, 0, 0})));
    EXPECT_TRUE(contains(errorOf([&] { upTo(1e6); }).cause, "within the spectrum"));
}

}  // namespace
}  // namespace opscope::test
