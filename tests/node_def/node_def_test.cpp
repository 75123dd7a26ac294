#include <algorithm>
#include <cstdio>

#include <opscope/ir/describe.h>
#include <opscope/testing/gtest.h>
#include <opscope/trace/trace_file.h>

namespace opscope {
namespace {

using Values = std::vector<float>;

#define EXPECT_SAYS(text, part) EXPECT_NE((text).find(part), std::string::npos) << (text)

TEST(NodeDef, KeepsEveryAttributeForm) {
    const auto node = CreateNodeDef();
    Tensor tensor = Tensor::filled(ElementType::Float32, {1}, 3);
    const std::vector<Ints> lists{{1, 2}, {3}};
    NodeDefBuilder(node.get(), "n", "Op")
        .Attr("i32", 1)
        .Attr("i64", std::int64_t{1} << 40)
        .Attr("f", 0.5F)
        .Attr("d", 0.1)
        .Attr("b", true)
        .Attr("literal", "same")
        .Attr("s", std::string("text"))
        .Attr("type", DT_BF16)
        .Attr("ints", {7})
        .Attr("floats", {1.5, 2.0})
        .Attr("bools", {true, false})
        .Attr("strings", {"a", "b"})
        .Attr("types", {DT_INT8, DT_FLOAT})
        .Attr("shape", {2, 3}, "shape")
        .Attr("shapes", lists, "shape_list")
        .Attr("lists", lists)
        .Attr("tensor", &tensor)
        .Attr("tensors", {&tensor, &tensor});
    tensor.set(0, 9);
    const auto& attrs = node->attrs;
    EXPECT_TRUE(node->mistakes.empty());
    EXPECT_EQ(attrs.at("i32").GetInt(), 1);
    EXPECT_EQ(attrs.at("i64").GetInt(), std::int64_t{1} << 40);
    EXPECT_EQ(attrs.at("f").GetFloat(), 0.5F);
    EXPECT_EQ(attrs.at("d").attribute().asFloat(), static_cast<double>(0.1F));
    EXPECT_TRUE(attrs.at("b").GetBool());
    EXPECT_EQ(attrs.at("literal").GetString(), "same");
    EXPECT_EQ(attrs.at("s").GetString(), "text");
    EXPECT_EQ(attrs.at("type").GetDataType(), DT_BF16);
    EXPECT_EQ(attrs.at("ints").GetListInt(), Ints{7});
    EXPECT_EQ(attrs.at("floats").GetListFloat(), (Values{1.5, 2}));
    EXPECT_EQ(attrs.at("bools").GetListBool(), (std::vector{true, false}));
    EXPECT_EQ(attrs.at("strings").GetListString(), (Strings{"a", "b"}));
    EXPECT_EQ(attrs.at("types").GetListDataType(), (std::vector{DT_INT8, DT_FLOAT}));
    EXPECT_EQ(attrs.at("shape").GetShape(), (Shape{2, 3}));
    EXPECT_EQ(attrs.at("shapes").GetListShape(), lists);
    EXPECT_EQ(attrs.at("lists").GetListListInt(), lists);
    EXPECT_EQ(attrs.at("tensor").GetTensor().get(0), 3);
    EXPECT_EQ(attrs.at("tensors").GetListTensor().at(1).get(0), 3);
    EXPECT_THROW(attrs.at("literal").GetBool(), Error);
}

enum class Flaw : std::uint8_t {
    None,
    WrongColumn,
    SkipsLast,
    Accumulates,
    DirtyPadding,
    Overruns,
    ChangesInput,
    Fails
};

class FlawedRelu : public CpuKernel {
public:
    std::uint32_t Compute(CpuKernelContext& context) override {
        if (const std::uint32_t status = NormalCheck(context, 1, 1, {"flaw"})) return status;
        const auto flaw = static_cast<Flaw>(context.GetAttr("flaw")->GetInt());
        auto* x = static_cast<float*>(context.Input(0)->GetData());
        auto* y = static_cast<float*>(context.Output(0)->GetData());
        const std::size_t size = context.Output(0)->NumElements();
        for (std::size_t i = 0; i < size - (flaw == Flaw::SkipsLast ? 1 : 0); ++i) {
            y[i] = std::max(x[i], 0.0F) + (flaw == Flaw::Accumulates ? y[i] : 0);
            if (flaw == Flaw::WrongColumn && i % 3 == 1) y[i] += 1;
        }
        if (flaw == Flaw::DirtyPadding) y[size - 1] = 0.5;
        if (flaw == Flaw::Overruns) y[size] = 0;
        if (flaw == Flaw::ChangesInput) x[0] = 8;
        return flaw == Flaw::Fails ? context.Fail("too slow", KERNEL_STATUS_TIMEOUT) : KERNEL_STATUS_OK;
    }
};

REGISTER_CPU_CANDIDATE("Relu", "flawed", FlawedRelu);
REGISTER_CPU_KERNEL("MyRelu", FlawedRelu);

class OneNode : public ::testing::Test {
protected:
    NodeDefBuilder start(const std::string& op, CallSite site = CallSite::here()) {
        node = {};
        return {&node, "n", op, site};
    }

    const NodeDef& relu(Flaw flaw, const std::string& op = "Relu") {
        start(op).Input(in).Output(out).Attr("flaw", static_cast<int>(flaw));
        return node;
    }

    void expectRefusal(const std::string& words, std::uint32_t status = KERNEL_STATUS_PARAM_INVALID,
                       const std::string& backend = {}) {
        const NodeRun run = runNodeDef(node, backend);
        EXPECT_EQ(run.status, status) << run.message;
        EXPECT_SAYS(run.message, words);
        EXPECT_SAYS(run.message, "node_def_test.cpp:");
        EXPECT_EQ(y, Values(6, 77));
    }

    NodeDef node;
    Values x{1, -2, 3, -4, 5, -6};
    Values y = Values(6, 77);
    const Values rectified{1, 0, 3, 0, 5, 0};
    const InputOutputNode in{"x", DT_FLOAT, {2, 3}, x.data()};
    const InputOutputNode out{"y", DT_FLOAT, {2, 3}, y.data()};
};

TEST_F(OneNode, RunsInPlaceOnTheReference) {
    start("Relu").Input(in).Output(in);
    EXPECT_EQ(runNodeDef(node).ranOn, "reference");
    EXPECT_EQ(x, rectified);
}

TEST_F(OneNode, OmitsAnOptionalInput) {
    float most = 2;
    start("Clip").Input(in).Input({}).Input({"max", DT_FLOAT, {}, &most}).Output(out);
    EXPECT_EQ(runNodeDef(node).message, "");
    EXPECT_EQ(y, (Values{1, -2, 2, -4, 2, -6}));
}

TEST_F(OneNode, CastsToADataType) {
    std::vector<std::int32_t> whole(6);
    start("Cast").Input(in).Output({"y", DT_INT32, {2, 3}, whole.data()}).Attr("to", DT_INT32);
    EXPECT_EQ(runNodeDef(node).message, "");
    EXPECT_EQ(whole, (std::vector{1, -2, 3, -4, 5, -6}));
}

TEST_F(OneNode, ConvolvesAcrossFormatsOnEachBackend) {
    Values weights(256);  // Two filters over three channels: their sum, and twice the last.
    weights[0] = weights[1] = weights[2] = 1;
    weights[16 + 2] = 2;
    Values expected(32);
    expected[0] = 2;
    expected[1] = 6;
    expected[16] = -5;
    expected[17] = -12;
    for (const char* backend : {"reference", "onednn"}) {
        Values blocked(32, 77);
        start("Conv")
            .Input({"x", DT_FLOAT, {1, 1, 2, 3}, x.data(), FORMAT_NHWC})
            .Input({"w", DT_FLOAT, {1, 1, 16, 16}, weights.data(), FORMAT_FRACTAL_Z, {2, 3, 1, 1}})
            .Output({"y", DT_FLOAT, {}, blocked.data(), FORMAT_NC1HWC0, {1, 2, 1, 2}})
            .Attr("strides", {1, 1});
        const NodeRun run = runNodeDef(node, backend);
        EXPECT_EQ(run.ranOn, backend) << run.message;
        EXPECT_EQ(blocked, expected);
        EXPECT_EQ(checkKernel(node, backend).passed(), run.ranOn != "reference");
    }
}

TEST_F(OneNode, SaysThatABackendFellBackAndDoesNotPassIt) {
    start("Hardmax").Input(in).Output(out);
    const NodeRun run = runNodeDef(node, "onednn");
    EXPECT_TRUE(run.fellBack) << run.message;
    EXPECT_EQ(y, (Values{0, 0, 1, 0, 1, 0}));
    EXPECT_FALSE(matchesReference(node, "onednn"));
}

TEST_F(OneNode, RefusesBadBuffers) {
    const auto refuse = [&](const InputOutputNode& input, const std::string& words) {
        start("Relu").Input(input).Output(out);
        expectRefusal(words);
    };
    refuse({"x", DT_FLOAT, {2, 3}, nullptr}, "input 0 ('x'): its data is null");
    refuse({"x", DT_FLOAT, {2, -3}, x.data()}, "negative");
    refuse({"x", DT_FLOAT, {1LL << 32, 1LL << 32}, x.data()}, "limit");
    refuse({"x", DT_STRING, {2, 3}, x.data()}, "no known size");
    refuse({"x", DT_FLOAT, {3, 2}, x.data()}, "output 0 ('y') is float32[2, 3], but the op gives float32[3, 2]");
    refuse({"x", DT_INT32, {2, 3}, x.data()}, "the op gives int32[2, 3]");
    refuse({"x", DT_FLOAT, {2, 3}, x.data(), FORMAT_NHWC}, "NHWC needs 4 axes");
    refuse({"x", DT_FLOAT, {2, 3}, x.data(), static_cast<Format>(258)}, "format 258");
    refuse({"x", DT_FLOAT, {2, 3}, x.data(), FORMAT_FRACTAL_NZ}, "needs the logical shape");
    refuse({"x", DT_FLOAT, {2, 3}, x.data(), FORMAT_FRACTAL_NZ, {2, 3}}, "stores [2, 3] as [1, 1, 16, 16]");
    refuse({"x", DT_FLOAT, {}, x.data(), FORMAT_NC1HWC0, {1, 5, 1, 1}, 6}, "1 padding slot is not zero");
}

TEST_F(OneNode, RefusesBadNodes) {
    start("Softmax").Input(in).Output(out).Attr("axis", 0).Attr("axis", 1);
    expectRefusal("'axis' is given twice");
    start("Relu").Input(in).Output(out).Attr("s", Ints{1}, "shap");
    expectRefusal("the tag 'shap'");
    start("Softmax").Input(in).Output(out).Attr("axis", 5);
    expectRefusal("axis 5");
    start("MyRelu").Input(in).Output(out).Output(out);
    expectRefusal("overlap");
    start("MyRelu").Input(in).Output(out);
    expectRefusal("attribute 'flaw' is missing");
    start("NonZero").Input(in).Output({"y", DT_INT64, {2, 1}, y.data()});
    expectRefusal("the op gives int64[2, 6]");
    start("Nothing").Input(in).Output(out);
    expectRefusal("no kernel for Nothing", KERNEL_STATUS_INNER_ERROR);
    relu(Flaw::Fails);
    expectRefusal("too slow", KERNEL_STATUS_TIMEOUT, "flawed");
    expectRefusal("registered for Relu: flawed", KERNEL_STATUS_INNER_ERROR, "flaws");
    EXPECT_FALSE(matchesReference(node, "flawed"));
}

TEST_F(OneNode, RunsANewOpButNeverPassesIt) {
    EXPECT_EQ(runNodeDef(relu(Flaw::None, "MyRelu")).ranOn, kOwnKernel);
    EXPECT_EQ(y, rectified);
    const KernelCheck check = checkKernel(node);
    EXPECT_EQ(check.verdict, Verdict::Unchecked);
    EXPECT_SAYS(check.report, "no reference");
    EXPECT_FALSE(registerCpuKernel("MyRelu", kOwnKernel, findCpuKernel("Relu", "flawed")));
}

TEST_F(OneNode, PassesACorrectCandidate) {
    EXPECT_TRUE(matchesReference(relu(Flaw::None), "flawed"));
    EXPECT_EQ(y, rectified);
}

TEST_F(OneNode, NamesEachFlaw) {
    const auto expectFault = [&](const std::string& words) {
        const KernelCheck check = checkKernel(node, "flawed");
        EXPECT_EQ(check.verdict, Verdict::Fault);
        EXPECT_SAYS(check.report, words);
        EXPECT_EQ(y, Values(6, 77));
    };
    for (const auto& [flaw, words] : {std::pair{Flaw::WrongColumn, "2 of 6 elements wrong"},
                                      {Flaw::SkipsLast, "1 element never written, the first at [1, 2]"},
                                      {Flaw::Accumulates, "6 elements"},
                                      {Flaw::Overruns, "past the end of output 0"},
                                      {Flaw::ChangesInput, "changed input 0"}}) {
        relu(flaw);
        expectFault(words);
    }
    Values a(256);
    Values b(256);
    start("Relu")
        .Input({"a", DT_FLOAT, {}, a.data(), FORMAT_FRACTAL_NZ, {2, 3}})
        .Output({"b", DT_FLOAT, {}, b.data(), FORMAT_FRACTAL_NZ, {2, 3}})
        .Attr("flaw", static_cast<int>(Flaw::DirtyPadding));
    expectFault("at stored [0, 0, 15, 15], is 0.5");
}

TEST_F(OneNode, LeavesATraceThatLeadsToTheCallersLine) {
    const std::string path = ::testing::TempDir() + "node_def_fault.opscope";
    const std::uint32_t line = __LINE__ + 1;
    start("Relu").Input(in).Output(out).Attr("flaw", static_cast<int>(Flaw::WrongColumn));
    const std::string report = matchesReference(node, "flawed", {.trace = path}).message();
    EXPECT_SAYS(report, "[0, 1] is 1, and should be 0");
    const Trace trace = readTrace(path);
    ASSERT_EQ(trace.judgements.size(), 1U);
    EXPECT_EQ(trace.judgements[0].verdict, Verdict::Fault);
    EXPECT_EQ(sourceOf(*trace.graph, trace.judgements[0].region.at(0)).line, line);
    std::remove(path.c_str());
}

}  // namespace
}  // namespace opscope
