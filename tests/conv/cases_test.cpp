#include <fstream>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <opscope/conv/execute.h>

#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::conv {
namespace {

using Json = nlohmann::json;

/// Element i is (factor * i + offset) mod modulus, centred on zero.
Tensor caseData(const Shape& shape, std::int64_t factor, std::int64_t offset, std::int64_t modulus) {
    Tensor tensor(ElementType::Float32, shape);
    for (std::size_t i = 0; i < tensor.size(); ++i) {
        tensor.setInt(i, (factor * static_cast<std::int64_t>(i) + offset) % modulus - modulus / 2);
    }
    return tensor;
}

void expectShapeAndCheck(const Tensor& tensor, const Json& expected) {
    std::int64_t check = 0;
    std::int64_t weight = 0;
    for (const std::int64_t value : tensor.toInts()) check += ++weight * value;
    EXPECT_EQ(tensor.shape(), expected.at("shape").get<Shape>());
    EXPECT_EQ(check, expected.at("check").get<std::int64_t>());
}

void reproduce(const Json& worked) {
    const ConvParams params = parseParams(worked.at("params").dump());
    const std::vector<ConvStep> steps = planSteps(params, parsePlan(worked.at("plan").dump()));
    const Json& before = worked.at("before");
    const Json& after = worked.at("after");
    ASSERT_EQ(steps.size(), before.size() + after.size());

    ConvState state{caseData(params.activationShape(), 7, 3, 23), caseData(params.weightShape(), 5, 1, 19), {}};
    for (std::size_t i = 0; i < steps.size(); ++i) {
        const ConvStep& step = steps[i];
        const Json& expected = i < before.size() ? before[i] : after[i - before.size()];
        SCOPED_TRACE(step.name());
        ASSERT_EQ(step.name(), expected.at("step").get<std::string>());
        state = applyStep(step, state);
        if (i >= before.size()) {
            expectShapeAndCheck(state.output, expected);
            continue;
        }
        EXPECT_EQ(toJson(step.after), toJson(parseParams(expected.at("params").dump())));
        EXPECT_EQ(step.dim.value_or(-1), expected.value("dim", -1));
        EXPECT_EQ(step.viewOnly, expected.value("viewOnly", false));
        expectShapeAndCheck(state.activations, expected.at("acts"));
        expectShapeAndCheck(state.weights, expected.at("weights"));
    }
    EXPECT_EQ(state.output.shape(), worked.at("output").at("shape").get<Shape>());
    EXPECT_EQ(state.output.toInts(), worked.at("output").at("values").get<std::vector<std::int64_t>>());
}

TEST(ConvCases, AreReproducedStepByStep) {
    SKIP_WITHOUT_CORPUS();
    std::ifstream file(test::corpusPath("../reference/conv-cases.json"));
    ASSERT_TRUE(file.is_open());
    const Json cases = Json::parse(file).at("cases");
    ASSERT_FALSE(cases.empty());
    for (const Json& worked : cases) {
        SCOPED_TRACE(worked.at("name").get<std::string>());
        reproduce(worked);
    }
}

}  // namespace
}  // namespace opscope::conv
