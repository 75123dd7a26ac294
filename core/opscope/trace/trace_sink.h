#pragma once

#include <memory>
#include <span>
#include <string>

#include <opscope/trace/trace.h>

namespace opscope {

/// Receives a run as it happens.
class TraceSink {
public:
    virtual ~TraceSink() = default;

    /// Called as the run starts, again when more is known, and as it ends. The last call counts.
    virtual void setRun(const RunInfo& run) = 0;

    /// These nodes are about to run. Until the next kernel event, they are the ones to blame for a crash.
    virtual void beginKernel(std::span<const NodeId> nodes) = 0;

    virtual void add(KernelEvent kernel) = 0;
    virtual void add(ObservedValue value) = 0;
    virtual void add(const AllocationEvent& allocation) = 0;
    virtual void add(Judgement judgement) = 0;
};

/// A sink that fills `trace`, which must outlive it.
std::unique_ptr<TraceSink> collectInto(Trace& trace);

/// A sink that appends to an .opscope file that saveTrace() wrote. Each record reaches the operating system before
/// the call returns, so it survives the death of this process. A broken record at the file's end is dropped first.
std::unique_ptr<TraceSink> appendToTrace(const std::string& path);

}  // namespace opscope
