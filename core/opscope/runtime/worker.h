#pragma once

#include <span>
#include <string>

#include <opscope/load/model.h>
#include <opscope/runtime/run.h>
#include <opscope/trace/trace_file.h>

namespace opscope {

struct WorkerOptions {
    std::string
        program;  ///< A program whose `worker` command calls workerMain(); by default `opscope`, beside this one.
    std::string tracePath;  ///< The file to make; by default a nameless one. The trace reads its values from there.
    WeightStorage weights = WeightStorage::Shapes;
    double timeoutSeconds =
        0;  ///< How long the trace may stop growing before the worker counts as hung; 0 for no limit.
    bool provisional = false;  ///< The file says that it is cut short, as the caller has more to add to a copy.
};

/// Runs a model in another process, so that a backend that crashes or hangs is a finding and not the caller's end.
/// The trace's outcome tells how it went: this throws only for what is not the backend's doing: a worker that
/// cannot start or is killed from outside, a trace that cannot be written, or cancellation.
Trace runInWorker(const Model& model, const Feeds& feeds, const RunOptions& options, const WorkerOptions& worker);

/// pluginVersion(), asked of the `opscope` beside this program, or of this process if there is none.
std::string pluginVersionInWorker(const std::string& nameOrPath);

/// The other end: takes the arguments that follow `worker`, and returns the exit status.
int workerMain(std::span<const std::string> arguments);

}  // namespace opscope
