#include <algorithm>

#include <opscope/conv/from_node.h>
#include <opscope/trace/conv_records.h>

namespace opscope {
namespace {

DebugRecord namedRecord(Provenance& provenance, std::string_view name, DebugId parent) {
    DebugRecord record{
        .layer = provenance.intern("conv"), .category = provenance.intern("op"), .api = provenance.intern(name)};
    if (parent != 0) record.parents = {parent};
    return record;
}

GraphTypes typesAsRun(const Trace& trace) {
    InputFacts inputs;
    for (const ValueId input : trace.graph->main().inputs) {
        const ObservedValue* seen = findValue(trace, input);
        if (seen != nullptr && !(*trace.graph)[input].weight)
            inputs.emplace_back(input, Fact{.type = Type::fixed(seen->type, seen->shape)});
    }
    return inferTypes(*trace.graph, inputs);
}

/// None if the kernel ran a matrix product as a convolution, or if its sizes or its plan cannot be made out.
std::vector<conv::ConvStep> stepsOf(const Graph& graph, const GraphTypes& types, const KernelEvent& kernel,
                                    std::string_view plan) {
    const auto node =
        std::find_if(kernel.nodes.begin(), kernel.nodes.end(), [&](NodeId id) { return isConvolution(graph, id); });
    if (node == kernel.nodes.end()) return {};
    try {
        return conv::planSteps(convParamsOf(graph, types, *node), conv::parsePlan(plan));
    } catch (const Error&) {
        return {};
    }
}

}  // namespace

std::optional<std::string_view> planTextOf(const KernelEvent& kernel) {
    constexpr std::string_view kMarker = " plan=";
    const std::size_t marker = kernel.name.rfind(kMarker);
    if (!kernel.name.starts_with("convolution ") || marker == std::string::npos) return std::nullopt;
    return std::string_view(kernel.name).substr(marker + kMarker.size());
}

std::vector<const KernelStep*> matchSteps(std::span<const conv::ConvStep> steps, const KernelEvent& kernel) {
    std::vector<const KernelStep*> matches(steps.size());
    auto next = kernel.steps.begin();
    for (std::size_t i = 0; i < steps.size(); ++i) {
        const std::string name = steps[i].name();
        const auto found =
            std::find_if(next, kernel.steps.end(), [&](const KernelStep& ran) { return ran.name == name; });
        if (found == kernel.steps.end()) continue;
        matches[i] = &*found;
        next = found + 1;
    }
    return matches;
}

DebugId addStepRecord(Provenance& provenance, const conv::ConvStep& step, DebugId parent) {
    DebugRecord record = namedRecord(provenance, step.name(), parent);
    if (step.dim) record.attributes.set("dim", *step.dim);
    record.values.set("params", conv::toJson(step.after));
    if (step.activations) record.values.set("activations", step.activations->after);
    if (step.weights) record.values.set("weights", step.weights->after);
    record.values.set("output", step.output ? step.output->after : step.after.outputShape());
    record.values.set("bytes_copied", step.bytesCopied());
    return provenance.add(std::move(record));
}

void addKernelStepRecords(Provenance& provenance, const Trace& trace, std::span<const DebugId> records) {
    std::optional<GraphTypes> types;
    for (std::size_t k = 0; k < records.size(); ++k) {
        const KernelEvent& kernel = trace.kernels[k];
        const std::optional<std::string_view> plan = planTextOf(kernel);
        if (records[k] == 0 || !plan) continue;
        if (!types) types = typesAsRun(trace);
        const std::vector<conv::ConvStep> steps = stepsOf(*trace.graph, *types, kernel, *plan);
        const std::vector<const KernelStep*> matches = matchSteps(steps, kernel);
        for (const KernelStep& ran : kernel.steps) {
            const auto i = static_cast<std::size_t>(std::find(matches.begin(), matches.end(), &ran) - matches.begin());
            const DebugId id = i < steps.size() ? addStepRecord(provenance, steps[i], records[k])
                                                : provenance.add(namedRecord(provenance, ran.name, records[k]));
            provenance.record(id).values.set("duration_ns", ran.durationNs);
        }
    }
}

}  // namespace opscope
