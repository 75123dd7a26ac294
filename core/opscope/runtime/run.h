#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <opscope/eval/interpreter.h>
#include <opscope/trace/trace.h>

namespace opscope {

class Progress;
class TraceSink;

/// What a run records of the values between the graph's inputs and outputs, which are always kept.
enum class Record : std::uint8_t {
    Nothing,
    Statistics,    ///< Of each value that the backend materialises.
    Materialised,  ///< Those values themselves. The backend fuses as it does when nobody looks.
    Everything     ///< Every value, which switches fusion off.
};

struct RunOptions {
    std::string backend = "reference";  ///< A name, or a plugin's path.
    std::vector<Property> backendOptions;
    int threads = 0;  ///< Zero means the cores available.
    Record record = Record::Nothing;
    std::vector<ValueId> observe;  ///< Values to keep in any case, which the backend may not fuse away.
    int repeats = 0;               ///< Timed passes after the first, which serves as their warm-up.
    std::uint64_t seed = 0;        ///< For random ops.
    Progress* progress = nullptr;
};

/// Runs a graph in this process, and keeps the trace in memory. Throws if it cannot.
Trace runGraph(const std::shared_ptr<const Graph>& graph, const Feeds& feeds, const RunOptions& options = {});

/// The same, passing the trace to `sink` as it is made. A failure is recorded there before it is thrown.
void runInto(TraceSink& sink, const Graph& graph, const Feeds& feeds, const RunOptions& options);

/// The inputs that a run was given.
Feeds feedsOf(const Trace& trace);

/// The median time of the timed passes, or the first pass's time if there were none.
double medianMilliseconds(const RunInfo& run);

/// The tensor outputs of a finished run, in the graph's order.
std::vector<NamedTensor> outputsOf(const Trace& trace);

}  // namespace opscope
