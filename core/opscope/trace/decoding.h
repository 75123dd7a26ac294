#pragma once

#include <opscope/trace/records.h>
#include <opscope/trace/trace.h>

/// Turns records into the parts of a trace, checking every id and number. Private to trace/.
namespace opscope::tracefile {

/// Reads records up to the end of the graph, and seals it.
Graph readGraph(RecordReader& in);

/// Reads the remaining whole records into `trace`, which has its graph.
void readEvents(RecordReader& in, Trace& trace);

}  // namespace opscope::tracefile
