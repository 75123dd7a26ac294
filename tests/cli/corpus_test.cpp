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

void expectOutputs(const std::string& folder, const std::string& backend, const std::string& suffix) {
    const TemporaryFolder scratch;
    const Finished run = runOpscope({"run", folder + "/model.onnx", "--backend", backend, "--inputs",
                                     folder + "/inputs" + suffix, "--save-outputs", scratch.file("y.npz")});
    ASSERT_EQ(run.status, 0) << run.err;
    const std::vector<NamedTensor> actual = readTensorFile(scratch.file("y.npz"));
    for (const NamedTensor& expected : readTensorFile(folder + "/expected" + suffix)) {
        const auto found = std::find_if(actual.begin(), actual.end(), [&](const NamedTensor& y) { return y.name == expected.name; });
        ASSERT_NE(found, actual.end()) << expected.name;
        EXPECT_TRUE(matches(found->tensor.load(), expected.tensor.load())) << expected.name << " on " << backend;
    }
}

class CorpusModel : public ::testing::TestWithParam<std::string> {
protected:
    void SetUp() override { SKIP_WITHOUT_CORPUS(); }
    std::string folder = corpusPath("models/" + GetParam());
};

TEST_P(CorpusModel, MatchesOnBothBackends) {
    for (const char* backend : {"reference", "onednn"}) {
        expectOutputs(folder, backend, ".npz");
        if (access((folder + "/inputs-2.npz").c_str(), R_OK) == 0) expectOutputs(folder, backend, "-2.npz");
    }
}

TEST_P(CorpusModel, ComparesCleanlyWithItsProductsOnOneDnn) {
    const nlohmann::json report = jsonOf({"compare", folder + "/model.onnx", "--inputs", folder + "/inputs.npz"});
    EXPECT_EQ(report["unchecked_values"], 0);
    for (const char* op : {"Conv", "Gemm", "MatMul"}) EXPECT_FALSE(report["fallback_op_counts"].contains(op)) << op;
}

TEST_P(CorpusModel, RunsWithNoFlags) {
    const Finished run = runOpscope({"run", folder + "/model.onnx"});
    EXPECT_EQ(run.status, 0) << run.err;
}

std::string testName(const ::testing::TestParamInfo<std::string>& info) {
    std::string name = info.param;
    std::replace(name.begin(), name.end(), '-', '_');
    return name;
}

INSTANTIATE_TEST_SUITE_P(Corpus, CorpusModel,
                         ::testing::Values("resnet18-dynamo", "resnet18-torchscript", "mobilenet-v3", "unet", "bert-dynamic", "vit"),
                         testName);

TEST(Corpus, AWrongKernelLeadsToItsPythonLine) {
    SKIP_WITHOUT_CORPUS();
    const Finished compared = runOpscope({"compare", corpusPath("models/unet/model.onnx"), "--backend", faultyPlugin()});
    EXPECT_EQ(compared.status, 1);
    EXPECT_TRUE(contains(compared.out, "Culprit: Sigmoid"));
    EXPECT_TRUE(contains(compared.out, "src/unet.py:"));
    EXPECT_TRUE(contains(compared.out, "torch.sigmoid("));
}

}  // namespace
}  // namespace opscope::test
