#include <cerrno>
#include <cstring>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <opscope/base/text.h>
#include <opscope/trace/encoding.h>
#include <opscope/trace/trace_sink.h>

namespace opscope {
namespace {

using tracefile::RecordWriter;

class Collector final : public TraceSink {
public:
    explicit Collector(Trace& trace) : trace_(trace), stated_(trace.run && !trace.run->runningNodes.empty()) {}

    void setRun(const RunInfo& run) override {
        stated_ = !run.runningNodes.empty();
        trace_.run = run;
        updateRunning();
    }
    void beginKernel(std::span<const NodeId> nodes) override {
        begun_.assign(nodes.begin(), nodes.end());
        updateRunning();
    }
    void add(KernelEvent kernel) override {
        trace_.kernels.push_back(std::move(kernel));
        begun_.clear();
        updateRunning();
    }
    void add(ObservedValue value) override { trace_.values.push_back(std::move(value)); }
    void add(const AllocationEvent& allocation) override { trace_.allocations.push_back(allocation); }
    void add(Judgement judgement) override { trace_.judgements.push_back(std::move(judgement)); }

private:
    void updateRunning() {
        if (trace_.run && !stated_ && trace_.run->outcome != Outcome::Finished) trace_.run->runningNodes = begun_;
    }

    Trace& trace_;
    bool stated_;  // The run names its running nodes itself.
    std::vector<NodeId> begun_;
};

/// The size of the file's whole records, which must hold all of the graph.
std::uint64_t wholeSize(const std::string& path) {
    try {
        tracefile::RecordReader reader(path);
        bool hasGraph = false;
        while (reader.next()) hasGraph = hasGraph || reader.kind() == tracefile::RecordKind::GraphEnd;
        if (!hasGraph) tracefile::graphIsCut();
        return reader.end();
    } catch (const Error&) {
        rethrowAt(printable(path));
    }
}

class Appender final : public TraceSink {
public:
    explicit Appender(std::string path) : path_(std::move(path)) {}
    ~Appender() override {
        if (descriptor_ >= 0) ::close(descriptor_);
    }
    Appender(const Appender&) = delete;
    Appender& operator=(const Appender&) = delete;

    void open() {
        const std::uint64_t size = wholeSize(path_);
        descriptor_ = ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
        if (descriptor_ < 0) throwSystemError();
        truncate(static_cast<off_t>(size));
    }

    void setRun(const RunInfo& run) override { appendEvent(run); }
    void beginKernel(std::span<const NodeId> nodes) override {
        append([&](RecordWriter& out) { tracefile::writeKernelStart(out, nodes); });
    }
    void add(KernelEvent kernel) override { appendEvent(kernel); }
    void add(ObservedValue value) override { appendEvent(value); }
    void add(const AllocationEvent& allocation) override { appendEvent(allocation); }
    void add(Judgement judgement) override { appendEvent(judgement); }

private:
    [[noreturn]] void throwSystemError() const {
        throw Error(
            {.cause = fmt::format("cannot append to the trace: {}", std::strerror(errno)), .place = printable(path_)});
    }

    void truncate(off_t size) const {
        if (::ftruncate(descriptor_, size) != 0) throwSystemError();
    }

    template <class Event>
    void appendEvent(const Event& event) {
        append([&](RecordWriter& out) { tracefile::writeEvent(out, event); });
    }

    void append(FunctionRef<void(RecordWriter&)> write) {
        // Asked each time, since a worker and its parent take turns to append.
        const off_t start = ::lseek(descriptor_, 0, SEEK_END);
        if (start < 0) throwSystemError();
        try {
            RecordWriter out([this](std::span<const std::byte> bytes) { writeAll(descriptor_, bytes, path_); },
                             static_cast<std::uint64_t>(start));
            write(out);
            out.flush();
        } catch (...) {
            truncate(start);  // Half a record would hide every later one, such as the report of this failure.
            throw;
        }
    }

    std::string path_;
    int descriptor_ = -1;
};

}  // namespace

std::unique_ptr<TraceSink> collectInto(Trace& trace) {
    return std::make_unique<Collector>(trace);
}

std::unique_ptr<TraceSink> appendToTrace(const std::string& path) {
    auto appender = std::make_unique<Appender>(path);
    appender->open();
    return appender;
}

}  // namespace opscope
