// Registers a Sigmoid kernel for any format, and checks it against the reference on an NC1HWC0 buffer.
// Usage: opscope-example-kernel [TRACE.opscope]
#include <cmath>
#include <cstdio>
#include <vector>

#include <opscope/testing/run_node.h>

using namespace opscope;

namespace {

class Sigmoid : public CpuKernel {
public:
    std::uint32_t Compute(CpuKernelContext& context) override {
        if (const std::uint32_t status = NormalCheck(context, 1, 1)) return status;
        const KernelTensor& x = *context.Input(0);
        const KernelTensor& y = *context.Output(0);
        if (x.GetDataType() != DT_FLOAT) return context.Fail("it takes only DT_FLOAT");
        const auto* in = static_cast<const float*>(x.GetData());
        auto* out = static_cast<float*>(y.GetData());

        // A plain loop over the buffer would leave sigmoid(0) = 0.5 in the padding, and fail the check.
        for (std::size_t slot = 0; slot < y.NumElements(); ++slot) out[slot] = 0;
        const Shape& shape = x.layout().logical();
        Shape index(shape.size());
        for (std::size_t left = elementCount(shape); left > 0; --left, nextIndex(index, shape))
            out[y.layout().offsetOf(index)] = 1 / (1 + std::exp(-in[x.layout().offsetOf(index)]));
        return KERNEL_STATUS_OK;
    }
};

REGISTER_CPU_CANDIDATE("Sigmoid", "mine", Sigmoid);

}  // namespace

int main(int argc, char** argv) {
    const StoredLayout layout(MemoryFormat::NC1HWC0, {1, 20, 3, 3});
    Tensor logical(ElementType::Float32, layout.logical());
    for (std::size_t i = 0; i < logical.size(); ++i) logical.set(i, 4 * std::sin(static_cast<double>(i)));
    Tensor x = layout.pack(logical);
    std::vector<float> y(x.size());

    const auto node = CreateNodeDef();
    NodeDefBuilder(node.get(), "gate", "Sigmoid")
        .Input({"x", DT_FLOAT, layout.stored(), x.mutableBytes().data(), FORMAT_NC1HWC0, layout.logical()})
        .Output({"y", DT_FLOAT, layout.stored(), y.data(), FORMAT_NC1HWC0, layout.logical()});

    const KernelCheck check = checkKernel(*node, "mine", {.trace = argc > 1 ? argv[1] : ""});
    std::puts(check.report.c_str());
    return check.passed() ? 0 : 1;
}
