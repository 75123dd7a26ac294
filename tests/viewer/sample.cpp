#include "sample.h"

#include <memory>

#include "support/tensors.h"

namespace opscope::test {

Trace sampleTrace(const std::string& prefix, int tail) {
    auto graph = std::make_shared<Graph>();
    graph->info.format = "builder";
    Provenance& provenance = graph->provenance;
    const auto frame = [&](StackId caller, const char* function, std::uint32_t line) {
        return provenance.pushFrame(caller, {function, prefix + "net.py", line});
    };
    const auto apply = [&](const char* op, const std::string& name, std::vector<ValueId> inputs, DebugRecord record) {
        record.layer = provenance.intern("builder");
        record.api = provenance.intern(op);
        const ValueId result = graph->addValue(Graph::kMain, prefix + name + "_out");
        graph->addNode({.name = prefix + name,
                        .op = op,
                        .inputs = std::move(inputs),
                        .outputs = {result},
                        .debug = provenance.add(std::move(record))});
        return result;
    };
    const ScopeId block = provenance.childScope(0, prefix + "block");
    const StackId call = frame(0, "forward", 6);
    ValueId x = graph->addInput(Graph::kMain, prefix + "x", Type::fixed(ElementType::Float32, Shape{2, 3}));
    const ValueId bias = graph->addWeight(Graph::kMain, prefix + "bias", iota({3}));
    x = apply("Add", "add", {x, bias}, {.scope = block, .stack = frame(call, "block", 2)});
    x = apply("Relu", "relu", {x}, {.scope = block, .stack = frame(call, "block", 3)});
    x = apply("Neg", "neg", {x}, {.stack = frame(0, "forward", 7), .inferred = true});
    for (int i = 0; i < tail; ++i) x = apply("Abs", "abs" + std::to_string(i), {x}, {});
    graph->main().outputs = {x};
    graph->seal();
    return {.graph = graph};
}

Trace comparedSample(Verdict fused, Verdict last, const std::string& prefix, int tail) {
    Trace trace = sampleTrace(prefix, tail);
    const auto judge = [&](Verdict verdict, const std::vector<NodeId>& region) {
        const bool wrong = verdict == Verdict::Fault;
        trace.judgements.push_back({.value = (*trace.graph)[region.back()].outputs.front(),
                                    .verdict = verdict,
                                    .region = region,
                                    .localError = wrong ? 0.25 : 0,
                                    .boundRatio = wrong ? 1000.0 : 0,
                                    .worstIndex = {1, 2},
                                    .worstActual = wrong ? 5.0 : 4.0,
                                    .worstExpected = 4,
                                    .elements = 6,
                                    .wrongElements = wrong ? 1U : 0U});
    };
    trace.run = RunInfo{.backend = prefix + "fast", .outcome = Outcome::Finished};
    trace.kernels.push_back({.name = prefix + "add_relu", .backend = "fast", .nodes = {kAdd, kRelu}});
    judge(fused, {kAdd, kRelu});
    judge(last, {kNeg});
    return trace;
}

}  // namespace opscope::test
