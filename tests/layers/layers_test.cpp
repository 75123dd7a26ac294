#include <cmath>
#include <limits>

#include "support/single_op.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

Tensor run(const char* name, const Attributes& attributes, const std::vector<Datum>& operands) {
    return Op{name, attributes, 1}.run(operands);
}

std::string infer(const char* name, const Attributes& attributes, const std::vector<Fact>& operands) {
    return Op{name, attributes, 1}.infer(operands);
}

std::string refusal(const char* name, const Attributes& attributes, const std::vector<Fact>& operands) {
    return errorOf([&] { infer(name, attributes, operands); }).cause;
}

Tensor row(const std::vector<double>& values) {
    return f32({1, 1, 1, std::ssize(values)}, values);
}

Tensor list(const std::vector<double>& values) {
    return f32({std::ssize(values)}, values);
}

TEST(Layers, ConvolutionDilatesOnlyInCaffe) {
    const std::vector<Datum> operands{row({1, 2, 4, 8}), row({1, -1}), list({2})};
    EXPECT_TRUE(same(run("caffe::Convolution", {{"dilation", Ints{1, 2}}}, operands), row({-1, -4})));
    EXPECT_TRUE(
        same(run("gxm::Convolution", {{"dilation", Ints{1, 2}}, {"fusedReLU", true}}, operands), row({1, 0, 0})));
    EXPECT_TRUE(
        same(run("caffe::Deconvolution", {{"stride", Ints{1, 2}}}, {row({1, 2}), row({1, 10})}), row({1, 10, 2, 20})));
    EXPECT_EQ(infer("gxm::Convolution", {{"stride", Ints{2, 2}}, {"pad", Ints{3, 3}}, {"data_type", "BF16"}},
                    {typed("batch,3,224,224"), typed("64,3,7,7")}),
              "bfloat16[batch, 64, 112, 112]");
}

TEST(Layers, InnerProductsFlattenAndGxmKeepsFourAxes) {
    const Tensor w = f32({2, 2}, {1, 2, 3, 4});
    EXPECT_TRUE(same(run("caffe::InnerProduct", {}, {row({1, 10}), w, list({1, 2})}), f32({1, 2}, {22, 45})));
    EXPECT_TRUE(
        same(run("gxm::FullyConnected", {{"transpose", true}}, {row({1, 10}), w}), f32({1, 2, 1, 1}, {31, 42})));
    EXPECT_EQ(infer("caffe::InnerProduct", {{"axis", 2}}, {typed("batch,5,2,3"), typed("7,6")}),
              "float32[batch, 5, 7]");
}

TEST(Layers, PoolingRoundsUpInCaffeAndDownInGxm) {
    const Attributes window{{"kernel_size", Ints{3, 3}}, {"stride", Ints{2, 2}}};
    EXPECT_EQ(infer("caffe::Pooling", window, {typed("batch,8,112,112")}), "float32[batch, 8, 56, 56]");
    EXPECT_EQ(infer("gxm::Pooling", window, {typed("batch,8,112,112")}), "float32[batch, 8, 55, 55]");
    EXPECT_EQ(infer("caffe::Pooling", {{"kernel_size", 2}, {"stride", 2}, {"pad", 1}}, {typed("1,1,3,3")}),
              "float32[1, 1, 2, 2]");
    EXPECT_TRUE(same(run("caffe::Pooling", {{"kernel_size", 1}, {"stride", Ints{1, 2}}}, {row({1, 2, 3, 4})}),
                     row({1, 3, std::numeric_limits<float>::lowest()})));
    EXPECT_TRUE(same(run("caffe::Pooling", {{"global_pooling", true}}, {row({1, 5, 3})}), row({5})));
    EXPECT_TRUE(
        same(run("caffe::Pooling", {{"global_pooling", true}, {"pool", "STOCHASTIC"}}, {row({1, 3})}), row({2.5})));
}

TEST(Layers, OverhangCountsOnlyInGxmsAverage) {
    const Attributes window{{"pool", "AVE"},
                            {"kernel_size", Ints{1, 3}},
                            {"stride", Ints{1, 2}},
                            {"pad", Ints{0, 1}},
                            {"round_mode", "CEIL"}};
    EXPECT_TRUE(same(run("caffe::Pooling", window, {row({3, 6, 9, 12})}), row({3, 9, 6})));
    EXPECT_TRUE(same(run("gxm::Pooling", window, {row({3, 6, 9, 12})}), row({3, 9, 4})));
}

TEST(Layers, LrnWithinAChannelIgnoresK) {
    Attributes lrn{{"local_size", 3}, {"alpha", 9.0}, {"beta", 1.0}, {"k", 2.0}};
    EXPECT_TRUE(same(run("caffe::LRN", lrn, {f32({1, 3, 1, 1}, {1, 2, 3})}),
                     f32({1, 3, 1, 1}, {1.0 / 17, 2.0 / 44, 3.0 / 41}), 1e-7));
    lrn.set("norm_region", "WITHIN_CHANNEL");
    EXPECT_TRUE(same(run("gxm::LRN", lrn, {row({1, 2, 3})}), row({1.0 / 6, 2.0 / 15, 3.0 / 14}), 1e-7));
}

TEST(Layers, FusedBatchNormAddsRectifiesAndOnlyThenStrides) {
    // The mean is 4 and the biased variance 4, so this normalises to -1.5, -0.5, 0, 0.5, 1.5.
    const Tensor x = row({1, 3, 4, 5, 7});
    const Tensor other = row({1, 1, 5, 1, 1});
    Attributes fused{{"eltwise", true}, {"stride", Ints{1, 2}}, {"eps", 5.0}};
    EXPECT_TRUE(same(run("gxm::FusedBatchNorm", fused, {x, other, list({2}), list({1})}), row({0, 6}), 1e-6));
    EXPECT_TRUE(same(run("gxm::FusedBatchNorm", fused, {x, other, list({3}), list({1}), list({1}), list({4})}),
                     row({2, 9}), 1e-6));
    EXPECT_TRUE(same(run("gxm::FusedConvBN", {{"relu_fwd", false}}, {x, Tensor(), row({-2}), list({2}), list({1})}),
                     row({4, 2, 1, 0, -2}), 1e-6));
}

TEST(Layers, BatchStatisticsInBFloat16CanBeJudged) {
    const Datum y = Op{"gxm::FusedConvBN", {{"data_type", "BF16"}, {"ipad", 1}}, 1}.runBounded(
        {randomTensor({2, 8, 6, 6}, 1).converted(ElementType::BFloat16), Tensor(),
         randomTensor({1, 8, 3, 3}, 2).converted(ElementType::BFloat16), list({1}), list({0})});
    EXPECT_EQ(describe(y.tensor), "bfloat16[2, 1, 6, 6]");
    // The results have a deviation of 1, and bfloat16's steps are up to 0.8% of a value.
    for (std::size_t i = 0; i < y.tensor.size(); ++i) EXPECT_LT(y.bound.get(i), 0.25);
}

TEST(Layers, CaffeSplitsBatchNormFromScale) {
    const Tensor x = f32({2, 2}, {1, 2, 3, 6});
    EXPECT_TRUE(
        same(run("caffe::BatchNorm", {{"eps", 1.0}}, {x, list({1, 2}), list({3, 15})}), f32({2, 2}, {0, 0, 1, 1})));
    EXPECT_TRUE(same(run("caffe::BatchNorm", {{"eps", 0.0}}, {x}), f32({2, 2}, {-1, -1, 1, 1})));
    EXPECT_TRUE(same(run("caffe::Scale", {}, {x, list({2, 3}), list({1, 0})}), f32({2, 2}, {3, 6, 7, 18})));
    EXPECT_TRUE(same(run("caffe::Scale", {{"axis", 0}}, {x, list({2, 3})}), f32({2, 2}, {2, 4, 9, 18})));
    EXPECT_TRUE(same(run("caffe::Scale", {}, {x, f32({}, {2}), f32({}, {1})}), f32({2, 2}, {3, 5, 7, 13})));
}

TEST(Layers, PointwiseOnes) {
    const Tensor x = f32({1, 2, 1}, {-2, 3});
    const auto like = [](double a, double b) { return f32({1, 2, 1}, {a, b}); };
    EXPECT_TRUE(same(run("gxm::ReLU", {{"negative_slope", 0.5}}, {x}), like(-1, 3)));
    EXPECT_TRUE(same(run("caffe::PReLU", {}, {x, list({2, 5})}), like(-4, 3)));
    EXPECT_TRUE(same(run("caffe::TanH", {}, {x}), like(std::tanh(-2), std::tanh(3)), 1e-7));
    EXPECT_TRUE(same(run("caffe::Sigmoid", {}, {like(0, std::log(3))}), like(0.5, 0.75), 1e-7));
    EXPECT_TRUE(same(run("caffe::Eltwise", {{"coeff", Floats{1, -2}}}, {x, like(1, 1)}), like(-4, 1)));
    EXPECT_TRUE(same(run("caffe::Eltwise", {{"operation", "PROD"}}, {x, x, x}), like(-8, 27)));
    EXPECT_TRUE(same(run("gxm::Eltwise", {{"op", "ELMAX"}}, {x, like(1, 1)}), like(1, 3)));
    EXPECT_TRUE(same(run("caffe::Dropout", {}, {x}), x));
    const Tensor kept = run("caffe::Dropout", {{"phase", "TRAIN"}}, {list(Floats(64, 1))});
    for (const double value : kept.toDoubles()) EXPECT_TRUE(value == 0 || value == 2);
}

TEST(Layers, ArrangementsKeepASymbolicBatch) {
    const Fact x = typed("batch,6,4,5");
    EXPECT_EQ(infer("caffe::Flatten", {{"end_axis", 2}}, {x}), "float32[batch, 24, 5]");
    EXPECT_EQ(infer("caffe::Reshape", {{"shape", Ints{0, -1, 2}}}, {x}), "float32[batch, 60, 2]");
    EXPECT_EQ(infer("caffe::Reshape", {{"shape", Ints{2, 3}}, {"axis", 1}, {"num_axes", 1}}, {x}),
              "float32[batch, 2, 3, 4, 5]");
    EXPECT_EQ(infer("gxm::Concat", {}, {x, x}), "float32[batch, 12, 4, 5]");
    EXPECT_TRUE(same(Op{"gxm::Split", {{"data_type", "FLOAT"}}, 1, 2}.runAll({i64({7})})[1].tensor, i64({7})));
    EXPECT_TRUE(same(Op{"caffe::Slice", {{"slice_point", Ints{1}}}, 1, 2}.runAll({iota({1, 3})})[1].tensor,
                     f32({1, 2}, {1, 2})));
    EXPECT_TRUE(same(Op{"caffe::Slice", {}, 1, 2}.runAll({iota({1, 4})})[1].tensor, f32({1, 2}, {2, 3})));
}

TEST(Layers, SoftmaxWithLossIsProbabilitiesInGxmAndALossInCaffe) {
    const Tensor scores = f32({2, 2, 1, 1}, {0, std::log(3), 0, 0});
    EXPECT_TRUE(
        same(run("gxm::SoftmaxWithLoss", {}, {scores, i64({0, 1})}), f32({2, 2}, {0.25, 0.75, 0.5, 0.5}), 1e-7));
    const auto loss = [&](const Attributes& attributes) {
        return run("caffe::SoftmaxWithLoss", attributes, {scores, list({0, 1})}).get(0);
    };
    EXPECT_NEAR(loss({}), std::log(8) / 2, 1e-6);
    EXPECT_NEAR(loss({{"normalization", "NONE"}}), std::log(8), 1e-6);
    EXPECT_NEAR(loss({{"ignore_label", 1}}), std::log(4), 1e-6);
    EXPECT_NEAR(loss({{"ignore_label", 1}, {"normalization", "FULL"}}), std::log(4) / 2, 1e-6);
    EXPECT_NEAR(loss({{"ignore_label", 1}, {"normalization", "BATCH_SIZE"}}), std::log(4) / 2, 1e-6);
    EXPECT_EQ(infer("caffe::SoftmaxWithLoss", {}, {typed("batch,9"), typed("batch")}),
              infer("Relu", {}, {known(f32({}, {0}))}));
}

TEST(Layers, AccuracyCountsTiesAndStrayLabelsAsWrong) {
    const std::vector<Datum> bottoms{f32({4, 3}, {3, 2, 1, 3, 2, 1, 5, 5, 1, 1, 2, 3}), i64({0, 1, 0, 999})};
    EXPECT_TRUE(same(run("gxm::Accuracy", {}, bottoms), f32({}, {0.25})));
    EXPECT_TRUE(same(run("gxm::Accuracy", {{"top_k", 2}}, bottoms), f32({}, {0.75})));
    EXPECT_TRUE(same(run("caffe::Accuracy", {{"ignore_label", 0}, {"top_k", 2}}, bottoms), f32({}, {0.5})));
    EXPECT_TRUE((Op{"gxm::Accuracy", {}, 1, 0}.runAll(bottoms).empty()));
}

TEST(Layers, BadOnesSayWhatIsWrong) {
    const Fact x = typed("2,3,4,4");
    EXPECT_EQ(refusal("caffe::Eltwise", {}, {x, typed("2,3,1,1")}),
              "the bottoms differ in shape: [2, 3, 4, 4] and [2, 3, 1, 1]");
    EXPECT_EQ(refusal("caffe::Pooling", {}, {x}), "the pooling has no kernel");
    EXPECT_EQ(refusal("gxm::Pooling", {{"kernel_size", 2}, {"stride", 0}}, {x}), "stride is [0, 0]");
    EXPECT_EQ(refusal("caffe::LRN", {{"local_size", 4}}, {x}), "local_size is 4");
    EXPECT_EQ(refusal("gxm::ReLU", {{"data_type", "INT8"}}, {x}), "ReLU cannot compute in data_type 'INT8'");
    EXPECT_EQ(refusal("gxm::FusedBatchNorm", {}, {x}), "the layer lacks gamma");
    EXPECT_EQ(refusal("gxm::Accuracy", {{"top_k", 5}}, {typed("2,3"), typed("2")}), "top_k is 5");
    EXPECT_TRUE(contains(refusal("caffe::Accuracy", {}, {x, typed("2")}), "need 32 labels"));
    EXPECT_TRUE(contains(refusal("caffe::Convolution", {{"num_output", 5}}, {x, typed("4,3,1,1")}), "weights make 4"));
}

}  // namespace
}  // namespace opscope::test
