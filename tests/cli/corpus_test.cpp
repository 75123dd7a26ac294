#include <cmath>
#include <filesystem>

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <opscope/base/file.h>
#include <opscope/formats/tensor_file.h>

#include "program.h"
#include "support/paths.h"
#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using Check = FunctionRef<::testing::AssertionResult(const Tensor& actual, const Tensor& expected)>;

std::string modelIn(const std::string& folder) {
    return folder + (std::filesystem::exists(folder + "/model.mlir") ? "/model.mlir" : "/model.onnx");
}

void expectOutputs(const std::string& folder, const std::string& backend, const std::string& suffix, Check check) {
    const TemporaryFolder scratch;
    const Finished run = runOpscope({"run", modelIn(folder), "--backend", backend, "--inputs",
                                     folder + "/inputs" + suffix, "--save-outputs", scratch.file("y.npz")});
    ASSERT_EQ(run.status, 0) << run.err;
    const std::vector<NamedTensor> actual = readTensorFile(scratch.file("y.npz"));
    for (const NamedTensor& expected : readTensorFile(folder + "/expected" + suffix)) {
        const auto found =
            std::find_if(actual.begin(), actual.end(), [&](const NamedTensor& y) { return y.name == expected.name; });
        ASSERT_NE(found, actual.end()) << expected.name;
        EXPECT_TRUE(check(found->tensor.load(), expected.tensor.load())) << expected.name << " on " << backend;
    }
}

class CorpusModel : public ::testing::TestWithParam<std::string> {
protected:
    void SetUp() override { SKIP_WITHOUT_CORPUS(); }
    std::string folder = corpusPath("models/" + GetParam());
};

class FloatModel : public CorpusModel {};
class StraightModel : public CorpusModel {};  // Floats, and no control flow.

TEST_P(FloatModel, MatchesOnBothBackends) {
    const auto check = [](const Tensor& actual, const Tensor& expected) { return matches(actual, expected); };
    for (const char* backend : {"reference", "onednn"}) {
        expectOutputs(folder, backend, ".npz", check);
        if (access((folder + "/inputs-2.npz").c_str(), R_OK) == 0) expectOutputs(folder, backend, "-2.npz", check);
    }
}

TEST_P(StraightModel, ComparesCleanlyWithItsProductsOnOneDnn) {
    const nlohmann::json report = jsonOf({"compare", modelIn(folder), "--inputs", folder + "/inputs.npz"});
    EXPECT_EQ(report["unchecked_values"], 0);
    for (const char* op : {"Conv", "Gemm", "MatMul", "stablehlo::convolution", "stablehlo::dot_general"})
        EXPECT_FALSE(report["fallback_op_counts"].contains(op)) << op;
}

TEST_P(CorpusModel, RunsWithNoFlags) {
    const Finished run = runOpscope({"run", modelIn(folder)});
    EXPECT_EQ(run.status, 0) << run.err;
}

std::string testName(const ::testing::TestParamInfo<std::string>& info) {
    std::string name = info.param;
    std::replace(name.begin(), name.end(), '-', '_');
    return name;
}

// Each list holds the one before it. The int8 models are judged node by node, in tests/conformance.
const Strings kStraight{"resnet18-dynamo",
                        "resnet18-torchscript",
                        "resnet18-ort-optimised",
                        "mobilenet-v3",
                        "unet",
                        "bert-dynamic",
                        "bert-ort-optimised",
                        "gpt2",
                        "llama",
                        "vit",
                        "lstm-tagger",
                        "cnn-fp16",
                        "jax-cnn",
                        "jax-transformer"};

Strings plus(Strings names, const Strings& more) {
    names.insert(names.end(), more.begin(), more.end());
    return names;
}

const Strings kFloat = plus(kStraight, {"control-flow", "jax-indexing"});

INSTANTIATE_TEST_SUITE_P(Corpus, StraightModel, ::testing::ValuesIn(kStraight), testName);
INSTANTIATE_TEST_SUITE_P(Corpus, FloatModel, ::testing::ValuesIn(kFloat), testName);
INSTANTIATE_TEST_SUITE_P(Corpus, CorpusModel, ::testing::ValuesIn(plus(kFloat, {"bert-int8-dynamic", "cnn-int8-qdq"})),
                         testName);

::testing::AssertionResult isClose(const Tensor& actual, const Tensor& expected, double absolute, double relative) {
    if (!isFloat(expected.type()) || actual.shape() != expected.shape()) return same(actual, expected);
    for (std::size_t i = 0; i < actual.size(); ++i) {
        if (!(std::abs(actual.get(i) - expected.get(i)) <= absolute + relative * std::abs(expected.get(i))))
            return same(actual, expected);
    }
    return ::testing::AssertionSuccess();
}

TEST(Corpus, EachFieldCaseBehavesAsItSays) {
    SKIP_WITHOUT_CORPUS();
    for (const std::filesystem::path& folder : std::filesystem::directory_iterator(corpusPath("field"))) {
        if (!std::filesystem::is_directory(folder)) continue;
        SCOPED_TRACE(folder.string());
        const nlohmann::json about = nlohmann::json::parse(readFile(folder / "case.json"));
        EXPECT_EQ(runOpscope({"info", folder / "model.onnx"}).status, about["expect"] == "refused" ? 2 : 0);
        if (about["expect"] != "runs") {
            expectRefusal({"run", folder / "model.onnx"}, about["message_names"]);
            continue;
        }
        for (const char* backend : {"reference", "onednn"}) {
            expectOutputs(folder, backend, ".npz", [&](const Tensor& actual, const Tensor& expected) {
                return isClose(actual, expected, about["atol"], about["rtol"]);
            });
        }
    }
}

TEST(Corpus, AWrongKernelLeadsToItsPythonLine) {
    SKIP_WITHOUT_CORPUS();
    const Finished compared =
        runOpscope({"compare", corpusPath("models/unet/model.onnx"), "--backend", faultyPlugin()});
    EXPECT_EQ(compared.status, 1);
    EXPECT_TRUE(contains(compared.out, "Culprit: Sigmoid"));
    EXPECT_TRUE(contains(compared.out, "src/unet.py:"));
    EXPECT_TRUE(contains(compared.out, "torch.sigmoid("));
}

}  // namespace
}  // namespace opscope::test
