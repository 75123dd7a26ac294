#include <opscope/base/text.h>
#include <opscope/trace/decoding.h>
#include <opscope/trace/encoding.h>
#include <opscope/trace/trace_file.h>

namespace opscope {

bool looksLikeTrace(std::string_view start) {
    return start.starts_with(tracefile::kMagic);
}

Trace readTrace(const std::string& path) {
    try {
        tracefile::RecordReader in(path);
        Trace trace{.graph = std::make_shared<const Graph>(tracefile::readGraph(in))};
        tracefile::readEvents(in, trace);
        return trace;
    } catch (const Error&) {
        rethrowAt(printable(path));
    }
}

void saveTrace(const Trace& trace, const std::string& path, const SaveOptions& options) {
    if (!trace.graph) fail("a trace with no graph cannot be saved");
    OutputFile file(path);
    tracefile::RecordWriter out([&](std::span<const std::byte> bytes) { file.write(bytes); }, 0);
    tracefile::writeGraph(out, *trace.graph, collectExcerpts(trace.graph->provenance, options.sources),
                          options.weights);
    if (trace.run) tracefile::writeEvent(out, *trace.run);
    for (const KernelEvent& kernel : trace.kernels) tracefile::writeEvent(out, kernel);
    for (const AllocationEvent& allocation : trace.allocations) tracefile::writeEvent(out, allocation);
    for (const Judgement& judgement : trace.judgements) tracefile::writeEvent(out, judgement);
    for (const ObservedValue& value : trace.values) tracefile::writeEvent(out, value);
    // A copy must not pass for the whole of a run that it holds only part of.
    if (trace.cutShort) out.write(tracefile::RecordKind::Gap, {});
    out.flush();
    file.commit();
}

}  // namespace opscope
