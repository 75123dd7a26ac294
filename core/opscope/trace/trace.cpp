#include <algorithm>
#include <utility>

#include <opscope/trace/conv_records.h>
#include <opscope/trace/trace.h>

namespace opscope {

std::string_view toString(Verdict verdict) {
    switch (verdict) {
    case Verdict::Ok:
        return "ok";
    case Verdict::Inherited:
        return "inherited";
    case Verdict::Fault:
        return "fault";
    case Verdict::Unchecked:
        break;
    }
    return "unchecked";
}

std::string_view toString(Outcome outcome) {
    switch (outcome) {
    case Outcome::Finished:
        return "finished";
    case Outcome::Failed:
        return "failed";
    case Outcome::Crashed:
        return "crashed";
    case Outcome::TimedOut:
        return "timed out";
    case Outcome::Unfinished:
        break;
    }
    return "unfinished";
}

const ObservedValue* findValue(const Trace& trace, ValueId value) {
    for (const ObservedValue& observed : trace.values) {
        if (observed.value == value && observed.instance.empty()) return &observed;
    }
    return nullptr;
}

std::vector<std::optional<Verdict>> nodeVerdicts(const Trace& trace) {
    std::vector<std::optional<Verdict>> verdicts(trace.graph->nodes.size());
    for (const Judgement& judgement : trace.judgements) {
        for (const NodeId node : judgement.region) {
            std::optional<Verdict>& worst = verdicts[node.index()];
            worst = std::max(worst.value_or(Verdict::Ok), judgement.verdict);
        }
    }
    return verdicts;
}

Provenance provenanceWithKernels(const Trace& trace) {
    const Graph& graph = *trace.graph;
    Provenance provenance = graph.provenance;
    std::vector<DebugId> records(trace.kernels.size());
    for (std::size_t k = 0; k < records.size(); ++k) {
        const KernelEvent& kernel = trace.kernels[k];
        if (kernel.pass != 0) continue;
        DebugRecord record{.layer = provenance.intern("kernel"),
                           .category = provenance.intern("api"),
                           .api = provenance.intern(kernel.name),
                           .values = {{"backend", kernel.backend}, {"duration_ns", kernel.durationNs}}};
        for (const NodeId node : kernel.nodes) {
            const DebugId parent = graph[node].debug;
            if (parent != 0 && std::count(record.parents.begin(), record.parents.end(), parent) == 0) {
                record.parents.push_back(parent);
            }
        }
        records[k] = provenance.add(std::move(record));
    }
    addKernelStepRecords(provenance, trace, records);
    return provenance;
}

}  // namespace opscope
