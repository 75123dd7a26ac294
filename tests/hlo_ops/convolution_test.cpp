#include <opscope/base/random.h>
#include <opscope/conv/from_node.h>

#include "hlo_op.h"

namespace opscope::test {
namespace {

/// A convolution [0, f, b] x [i, 0, o] -> [f, b, 0], with two features and two batch entries in each group.
struct Line {
    std::int64_t input, kernel, stride, low, high, inputDilation, kernelDilation, reversed;
    std::int64_t featureGroups = 1;
    std::int64_t batchGroups = 1;

    Shape lhs() const { return {input, 2 * featureGroups, 2 * batchGroups}; }
    Shape rhs() const { return {2, kernel, 2 * featureGroups * batchGroups}; }
    Shape result() const {
        const std::int64_t room = (input - 1) * inputDilation + low + high - (kernel - 1) * kernelDilation;
        return {rhs()[2], 2, room < 0 ? 0 : room / stride + 1};
    }

    Op op(ElementType type) const {
        const Attributes numbers{{"input_batch_dimension", 2},           {"input_feature_dimension", 1},
                                 {"input_spatial_dimensions", Ints{0}},  {"kernel_output_feature_dimension", 2},
                                 {"kernel_spatial_dimensions", Ints{1}}, {"output_batch_dimension", 1},
                                 {"output_spatial_dimensions", Ints{2}}};
        return hloOp("convolution", type, result(),
                     {{"dimension_numbers", Attribute::dictionary(numbers)},
                      {"window_strides", Ints{stride}},
                      {"padding", Ints{low, high}},
                      {"lhs_dilation", Ints{inputDilation}},
                      {"rhs_dilation", Ints{kernelDilation}},
                      {"window_reversal", Ints{reversed}},
                      {"feature_group_count", featureGroups},
                      {"batch_group_count", batchGroups}});
    }

    /// The specification's definition, on operands whose elements count from zero.
    std::int64_t element(std::int64_t feature, std::int64_t batch, std::int64_t position) const {
        const std::int64_t group = feature / 2;
        const std::int64_t n = batchGroups > 1 ? 2 * group + batch : batch;
        std::int64_t sum = 0;
        for (std::int64_t k = 0; k < kernel; ++k) {
            const std::int64_t at = position * stride + (reversed != 0 ? kernel - 1 - k : k) * kernelDilation - low;
            if (at < 0 || at % inputDilation != 0 || at / inputDilation >= input) continue;
            for (const std::int64_t i : {0, 1}) {
                const std::int64_t f = featureGroups > 1 ? 2 * group + i : i;
                sum += ((at / inputDilation * lhs()[1] + f) * lhs()[2] + n) * ((i * kernel + k) * rhs()[2] + feature);
            }
        }
        return sum;
    }
};

TEST(HloConvolution, FollowsTheDefinitionInEveryType) {
    Random random(1);
    const auto pick = [&](std::int64_t least, std::int64_t most) {
        return least + static_cast<std::int64_t>(random.uniform() * static_cast<double>(most - least + 1));
    };
    for (int trial = 0; trial < 300; ++trial) {
        Line line{pick(1, 6), pick(1, 3), pick(1, 2), pick(-3, 3), pick(-3, 4), pick(1, 3), pick(1, 2), pick(0, 1)};
        (trial % 2 == 0 ? line.featureGroups : line.batchGroups) = pick(1, 3);
        for (const ElementType type : {ElementType::Float32, ElementType::Int8, ElementType::Int32}) {
            Tensor expected(isFloat(type) ? type : ElementType::Int32, line.result());
            for (std::size_t i = 0; i < expected.size(); ++i) {
                const Ints at = coordinatesOf(i, expected.shape());
                expected.setInt(i, line.element(at[0], at[1], at[2]));
            }
            const Tensor actual = line.op(expected.type()).run({iota(line.lhs(), type), iota(line.rhs(), type)});
            ASSERT_TRUE(same(actual, expected)) << "trial " << trial << " in " << toString(type);
        }
    }
}

TEST(HloConvolution, NegativePaddingTruncatesTheOutputOfItsParams) {
    const Line line{5, 3, 2, -1, 2, 2, 1, 1, 1, 3};
    const ElementType type = ElementType::Float32;
    const Graph graph = line.op(type).graph({Type::fixed(type, line.lhs()), Type::fixed(type, line.rhs())});
    const conv::ConvParams params = convParamsOf(graph, inferTypes(graph), NodeId(0));
    const conv::FieldDim expected{.inputSize = 5,
                                  .kernelSize = 3,
                                  .input = {.dilation = 2, .paddingUpper = 2},
                                  .kernel = {.flip = true},
                                  .output = {.truncationLower = 1, .stride = 2}};
    EXPECT_TRUE(params.dims == std::vector{expected});
    EXPECT_EQ(params.outputShape(), (Shape{3, 2, 4, 2}));
}

TEST(HloConvolution, RefusesFeaturesThatDoNotFit) {
    const Line line{5, 3, 1, 0, 0, 1, 1, 0};
    const Diagnostic why = errorOf([&] { line.op(ElementType::Float32).run({iota({5, 3, 2}), iota(line.rhs())}); });
    EXPECT_EQ(why.cause, "the input has 3 features in a group, but the kernel takes 2");
}

}  // namespace
}  // namespace opscope::test
