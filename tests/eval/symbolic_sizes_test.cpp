#include "support/single_op.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

Fact named(const std::string& text) {
    return {.type = Type::fixed(ElementType::Int64, Shape{1}), .elements = Dims{Dim::parse(text)}};
}

Fact known(const Tensor& tensor) {
    return {.type = Type::fixed(tensor.type(), tensor.shape()), .constant = tensor};
}

Fact through(const Op& op, const std::vector<Fact>& operands) {
    return op.inferAll(operands).at(0);
}

std::string sizeIn(const Fact& fact) {
    return fact.elements ? toString(fact.elements->at(0)) : "?";
}

TEST(SymbolicSizes, PassThroughExactFloatArithmetic) {
    const auto scaled = [](const char* op, double by, const char* rounding) {
        const Fact real = through({op}, {through({"Cast", {{"to", 1}}}, {named("h")}), known(f32({}, {by}))});
        return sizeIn(through({"Cast", {{"to", 7}}}, {through({"Flatten"}, {through({rounding}, {real})})}));
    };
    EXPECT_EQ(scaled("Mul", 2, "Floor"), "h*2");
    EXPECT_EQ(scaled("Mul", 0.5, "Floor"), "h/2");
    EXPECT_EQ(scaled("Div", 4, "Ceil"), "(h+3)/4");
    EXPECT_EQ(scaled("Mul", 0.7, "Floor"), "?");  // The product is rounded.
}

TEST(SymbolicSizes, GiveTheLengthOfAFloatRange) {
    const Fact limit = through({"Cast", {{"to", 1}}}, {named("n")});
    EXPECT_EQ(Op{"Range"}.infer({known(f32({}, {0})), limit, known(f32({}, {0.5}))}), "float32[n*2]");
}

TEST(SymbolicSizes, PaddingToAMultipleGivesThatMultiple) {
    const Fact seven = known(i64({7}));
    const Fact padding = through({"Mod"}, {through({"Sub"}, {seven, through({"Mod"}, {named("h"), seven})}), seven});
    EXPECT_EQ(sizeIn(through({"Add"}, {named("h"), padding})), "((h+6)/7)*7");
}

TEST(SymbolicSizes, SlicesOfAnAxisAreWrittenPlainly) {
    const Op slice{"Slice"};
    EXPECT_EQ(slice.infer({typed("n*2-1"), named("n-1"), named("n*2-1")}), "float32[n]");
    EXPECT_EQ(slice.infer({typed("n-5"), known(i64({0})), named("n-5")}), "float32[n-5]");
    EXPECT_EQ(slice.infer({typed("h"), known(i64({0})), through({"Div"}, {named("h"), known(i64({2}))})}),
              "float32[h/2]");
    EXPECT_EQ(slice.infer({typed("h"), known(i64({2})), known(i64({-2}))}), "float32[max(0,h-4)]");
    EXPECT_EQ(slice.infer({typed("w"), known(i64({0})), known(i64({-3}))}), "float32[w-min(3,w)]");
}

TEST(SymbolicSizes, SimplifiedQuotientsAndMinimaKeepTheirValues) {
    const Dim n = Dim::symbol("n");
    const auto formula = [](const Dim& x, int a, int b, int k) {
        return minDim(floorDiv(x * a + b, k) * 2, x - floorDiv(x, 3));
    };
    for (int a = -6; a <= 6; ++a) {
        for (int b = -4; b <= 4; ++b) {
            for (int k = 2; k <= 6; ++k) {
                const Dim general = formula(n, a, b, k);
                for (int size = 0; size < 9; ++size) {
                    ASSERT_EQ(toString(general.substitute([&](const std::string&) { return Dim(size); })),
                              toString(formula(size, a, b, k)))
                        << toString(general) << " at " << size;
                }
            }
        }
    }
}

}  // namespace
}  // namespace opscope::test
