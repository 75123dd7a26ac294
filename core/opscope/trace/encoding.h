#pragma once

#include <span>
#include <vector>

#include <opscope/trace/records.h>
#include <opscope/trace/trace.h>
#include <opscope/trace/trace_file.h>

/// Turns the parts of a trace into records. Private to trace/.
namespace opscope::tracefile {

/// Writes `excerpts` in place of the graph's own.
void writeGraph(RecordWriter& out, const Graph& graph, const std::vector<SourceExcerpt>& excerpts,
                WeightStorage weights);

void writeKernelStart(RecordWriter& out, std::span<const NodeId> nodes);
void writeEvent(RecordWriter& out, const RunInfo& run);
void writeEvent(RecordWriter& out, const KernelEvent& kernel);
void writeEvent(RecordWriter& out, const ObservedValue& value);
void writeEvent(RecordWriter& out, const AllocationEvent& allocation);
void writeEvent(RecordWriter& out, const Judgement& judgement);

}  // namespace opscope::tracefile
