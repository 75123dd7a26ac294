#include <algorithm>
#include <chrono>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/runtime/backends.h>
#include <opscope/runtime/run.h>
#include <opscope/testing/kernel_call.h>

namespace opscope {
namespace {

/// A kernel's buffer, between margins that catch a near miss.
class GuardedBuffer {
public:
    GuardedBuffer(std::size_t bytes, std::byte fill)
        : memory_(Tensor::uninitialised(ElementType::UInt8, {static_cast<std::int64_t>(bytes + 2 * kMargin)})) {
        std::fill_n(memory_.mutableBytes().data(), memory_.size(), kGuard);
        std::fill_n(data().data(), bytes, fill);
    }

    std::span<std::byte> data() { return memory_.mutableBytes().subspan(kMargin, memory_.size() - 2 * kMargin); }

    void noteStrays(const std::string& title, std::vector<std::string>& strays) const {
        const auto spoilt = [](std::span<const std::byte> margin) {
            return std::any_of(margin.begin(), margin.end(), [](std::byte byte) { return byte != kGuard; });
        };
        if (spoilt(memory_.bytes().first(kMargin))) strays.push_back("it wrote before the start of " + title);
        if (spoilt(memory_.bytes().last(kMargin))) strays.push_back("it wrote past the end of " + title);
    }

private:
    static constexpr std::size_t kMargin = 4096;
    static constexpr std::byte kGuard{0xC7};

    Tensor memory_;
};

void compute(const CpuKernelFactory& factory, CpuKernelContext& context) {
    std::uint32_t status = KERNEL_STATUS_OK;
    try {
        const std::unique_ptr<CpuKernel> kernel = factory();
        status = kernel ? kernel->Compute(context) : context.Fail("its factory gave null", KERNEL_STATUS_INNER_ERROR);
    } catch (const Error& error) {
        status = context.Fail(error.diagnostic().cause);
    } catch (...) {
        status = context.Fail("it threw: " + currentDiagnostic().cause, KERNEL_STATUS_INNER_ERROR);
    }
    if (status == KERNEL_STATUS_OK) return;
    const std::string& why = context.message();
    throw KernelFailure{status,
                        {.cause = "the kernel " + (why.empty() ? "returned " + statusName(status) : "failed: " + why)}};
}

std::string kernelNames(const std::string& opType) {
    std::vector<std::string> names;
    for (const CpuKernelKey& key : registeredCpuKernels()) {
        if (key.opType == opType) names.push_back(key.name);
    }
    return fmt::format("kernels registered for {}: {}", printable(opType), names.empty() ? "none" : listOf(names));
}

}  // namespace

NodeRun statusOf(const NodeDef& node, FunctionRef<void()> work) {
    const auto failed = [&](std::uint32_t status, Diagnostic why) {
        if (why.place.empty()) why.place = describeNodeDef(node);
        return NodeRun{.status = status, .message = toString(why)};
    };
    try {
        work();
        return {};
    } catch (const KernelFailure& failure) {
        return failed(failure.status, failure.why);
    } catch (const Error& error) {
        return failed(KERNEL_STATUS_PARAM_INVALID, error.diagnostic());
    } catch (...) {
        return failed(KERNEL_STATUS_INNER_ERROR, currentDiagnostic());
    }
}

CpuKernelResult callCpuKernel(const CpuKernelFactory& factory, const NodeDef& node, const NodeGraph& graph,
                              std::byte fill) {
    const auto lend = [&](const std::vector<NodeBuffer>& buffers, std::vector<GuardedBuffer>& memory) {
        std::vector<KernelTensor> tensors;
        tensors.reserve(buffers.size());
        memory.reserve(buffers.size());
        for (const NodeBuffer& buffer : buffers) {
            memory.emplace_back(buffer.stored ? buffer.stored.byteSize() : 0, fill);
            tensors.emplace_back(buffer.dataType, buffer.layout, memory.back().data().data());
        }
        return tensors;
    };
    std::vector<GuardedBuffer> inputs;
    std::vector<GuardedBuffer> outputs;
    CpuKernelContext context(node, lend(graph.inputs, inputs), lend(graph.outputs, outputs));
    for (std::size_t i = 0; i < inputs.size(); ++i)
        std::copy_n(graph.inputs[i].stored.bytes().data(), inputs[i].data().size(), inputs[i].data().data());

    const auto start = std::chrono::steady_clock::now();
    compute(factory, context);
    CpuKernelResult result{.durationNs = std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count()};

    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const std::span<const std::byte> after = inputs[i].data();
        if (!std::equal(after.begin(), after.end(), graph.inputs[i].stored.bytes().begin()))
            result.strays.push_back("it changed " + graph.inputs[i].title);
        inputs[i].noteStrays(graph.inputs[i].title, result.strays);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const NodeBuffer& output = graph.outputs[i];
        outputs[i].noteStrays(output.title, result.strays);
        result.stored.push_back(
            Tensor::wrap(output.stored.type(), output.stored.shape(), outputs[i].data().data()).clone());
    }
    return result;
}

Trace runOnBackend(const NodeDef& node, const NodeGraph& graph, const std::string& backend, FunctionRef<Trace()> run) {
    if (!graph.hasReference) {
        throw KernelFailure{KERNEL_STATUS_INNER_ERROR,
                            {.cause = fmt::format("{} has no kernel for {}", quote(backend), printable(node.opType)),
                             .remedy = "use an ONNX op's name, or register a kernel with REGISTER_CPU_KERNEL",
                             .notes = {kernelNames(node.opType)}}};
    }
    if (backend == kReferenceBackend) return run();
    try {
        findPlugin(backend);
    } catch (const Error& error) {
        Diagnostic why = error.diagnostic();
        why.notes.push_back(kernelNames(node.opType));
        throw KernelFailure{KERNEL_STATUS_INNER_ERROR, std::move(why)};
    }
    try {
        return run();
    } catch (const Error& error) {
        // If the reference refuses it too, the node is to blame, and that is what is thrown.
        runGraph(graph.graph, graph.feeds);
        throw KernelFailure{KERNEL_STATUS_INNER_ERROR, error.diagnostic()};
    }
}

bool ranOnReference(const Trace& trace) {
    const std::vector<ValueId>& outputs = trace.graph->main().outputs;
    return std::any_of(outputs.begin(), outputs.end(), [&](ValueId output) {
        const ObservedValue* value = findValue(trace, output);
        return value != nullptr && value->producer != Producer::Backend;
    });
}

std::vector<Tensor> packedOutputs(const NodeGraph& graph, const Trace& trace) {
    const std::vector<NamedTensor> results = outputsOf(trace);
    if (results.size() != graph.outputs.size()) fail("the op gives a result that is not a tensor");
    std::vector<Tensor> stored;
    stored.reserve(results.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
        const Tensor logical = results[i].tensor.load();
        requireFit(graph.outputs[i], typeOf(logical));
        stored.push_back(graph.outputs[i].layout.pack(logical));
    }
    return stored;
}

void deliverOutputs(const NodeGraph& graph, const std::vector<Tensor>& stored) {
    for (std::size_t i = 0; i < stored.size(); ++i) {
        Tensor target = graph.outputs[i].stored;
        std::copy_n(stored[i].bytes().data(), stored[i].byteSize(), target.mutableBytes().data());
    }
}

NodeRun runNodeDef(const NodeDef& node, const std::string& backend) {
    NodeRun run{.ranOn = backend};
    if (backend.empty()) run.ranOn = findCpuKernel(node.opType, kOwnKernel) ? kOwnKernel : kReferenceBackend;
    const NodeRun outcome = statusOf(node, [&] {
        const NodeGraph graph = graphOf(node);
        if (const CpuKernelFactory factory = findCpuKernel(node.opType, run.ranOn)) {
            const CpuKernelResult result = callCpuKernel(factory, node, graph, std::byte{0});
            if (!result.strays.empty())
                throw KernelFailure{KERNEL_STATUS_INNER_ERROR,
                                    {.cause = "the kernel failed: " + result.strays.front()}};
            deliverOutputs(graph, result.stored);
            return;
        }
        const Trace trace = runOnBackend(node, graph, run.ranOn,
                                         [&] { return runGraph(graph.graph, graph.feeds, {.backend = run.ranOn}); });
        deliverOutputs(graph, packedOutputs(graph, trace));
        if (run.ranOn == kReferenceBackend || !ranOnReference(trace)) return;
        run = {.message = fmt::format("{} did not take this node, so the reference ran it", quote(backend)),
               .ranOn = kReferenceBackend,
               .fellBack = true};
    });
    return outcome.status == KERNEL_STATUS_OK ? run : outcome;
}

}  // namespace opscope
