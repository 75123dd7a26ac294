#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include <opscope/analysis/memory/lifetimes.h>
#include <opscope/analysis/memory/measured_memory.h>
#include <opscope/analysis/profile/timeline.h>
#include <opscope/ir/describe.h>
#include <opscope/report/trace_event_stream.h>

namespace opscope {
namespace {

using namespace json;

// The format's times are microseconds. Some readers add a start and a duration as doubles, and others round each to
// nanoseconds first. An eighth of a microsecond is the finest unit that is exact both ways, so that a slice that ends
// with its parent cannot stick out of it.
using Tick = std::int64_t;
constexpr std::int64_t kTickNs = 125;
constexpr double kTickUs = 0.125;
constexpr std::int64_t kSlotNs = 1000;

Tick toTick(std::int64_t ns) {
    return std::max<std::int64_t>(ns, 0) / kTickNs;
}

double microseconds(Tick tick) {
    return static_cast<double>(tick) * kTickUs;
}

struct Span {
    Tick start = 0;
    Tick end = 0;
};

/// Every slice gets at least one tick, since readers cannot tell the parent of an empty one. What follows gives way.
std::vector<Span> placeOnTicks(const std::vector<TimeSlice>& slices) {
    std::vector<Span> spans(slices.size());
    std::vector<std::size_t> open;
    Tick now = 0;
    const auto closeDownTo = [&](std::size_t parent) {
        for (; !open.empty() && open.back() != parent; open.pop_back()) {
            const TimeSlice& slice = slices[open.back()];
            Span& span = spans[open.back()];
            span.end = now = std::max({now, span.start + 1, toTick(slice.startNs + slice.durationNs)});
        }
    };
    for (std::size_t index = 0; index < slices.size(); ++index) {
        closeDownTo(slices[index].parent);
        spans[index].start = now = std::max(now, toTick(slices[index].startNs));
        open.push_back(index);
    }
    closeDownTo(TimeSlice::kNone);
    return spans;
}

/// A made-up run in which each step takes one slot.
Trace slotsFor(const Trace& trace, const Lifetimes& lifetimes) {
    Trace slots{trace.graph};
    slots.kernels.reserve(lifetimes.steps.size());
    for (const NodeId node : lifetimes.steps)
        slots.kernels.push_back(
            {.nodes = {node}, .startNs = std::ssize(slots.kernels) * kSlotNs, .durationNs = kSlotNs});
    return slots;
}

struct Track {
    int process = 0;
    int thread = 0;
};
constexpr Track kObserved{1, 1};
constexpr Track kTimed{1, 2};
constexpr Track kFindings{1, 3};
constexpr Track kMemory{2, 4};
constexpr Track kLifetimes{3, 5};

Json event(const char* phase, Track track, const char* category, std::string_view name, double time) {
    return {{"ph", phase},     {"pid", track.process}, {"tid", track.thread},
            {"cat", category}, {"name", name},         {"ts", time}};
}

/// When each node last ran in a pass.
struct NodeTimes {
    struct Ran {
        Span span;
        const KernelEvent* kernel = nullptr;  ///< Null if it has not run.
    };
    std::vector<Ran> nodes;
    Span pass;

    const Ran* find(NodeId node) const {
        return node && nodes[node.index()].kernel != nullptr ? &nodes[node.index()] : nullptr;
    }
};

class EventWriter {
public:
    EventWriter(Stream& out, const Trace& trace, const GraphTypes& types)
        : out_(out), trace_(trace), graph_(*trace.graph), types_(types), measured_(hasMeasuredTimes(trace)) {
        for (const Judgement& judgement : trace.judgements) {
            for (const NodeId node : judgement.region) {
                Verdict& worst = verdicts_.try_emplace({node, judgement.instance}, Verdict::Ok).first->second;
                worst = std::max(worst, judgement.verdict);
            }
        }
    }

    void write() {
        const Lifetimes lifetimes = computeLifetimes(graph_, types_, {.trace = trace_.run ? &trace_ : nullptr});
        const Trace slots = measured_ ? Trace() : slotsFor(trace_, lifetimes);
        const std::string backend = trace_.run ? trace_.run->backend : "";
        nameProcess(kObserved, measured_ ? "Run on " + backend : "Graph (times are not measured)");
        nameThread(kObserved, measured_ ? "Observed pass (no warm-up)" : "One equal slot per step, not measured");
        const NodeTimes times = writePass(measured_ ? trace_ : slots, 0, kObserved);
        if (const std::uint32_t typical = measured_ ? typicalPass(trace_) : 0; typical != 0) {
            nameThread(kTimed, fmt::format("Timed pass {} (of median length)", typical));
            writePass(trace_, typical, kTimed);
        }
        writeFindings(times);
        nameProcess(kMemory, "Memory");
        writePlannedMemory(lifetimes, times);
        if (measured_) writeMeasuredMemory();
        nameProcess(kLifetimes, "Planned tensor lifetimes");
        for (const Lifetime& lifetime : lifetimes.tensors) writeLifetime(lifetimes, lifetime, times);
    }

private:
    void emit(Json event, Json arguments) {
        event["args"] = std::move(arguments);
        out_.element(event);
    }

    void describe(Track track, const char* what, Json arguments) {
        emit(event("M", track, "__metadata", what, 0), std::move(arguments));
    }

    void nameProcess(Track track, const std::string& name) {
        describe(track, "process_name", {{"name", name}});
        describe(track, "process_sort_index", {{"sort_index", track.process}});
    }

    void nameThread(Track track, const std::string& name) {
        describe(track, "thread_name", {{"name", name}});
        describe(track, "thread_sort_index", {{"sort_index", track.thread}});
    }

    void addSource(Json& arguments, const Origin& origin) const {
        const std::string source = describeOrigin(graph_, origin);
        if (!source.empty()) arguments["source"] = source;
    }

    Json typesOf(const std::vector<ValueId>& values) const {
        return arrayOf(values, [&](ValueId value) { return value ? toString(types_[value]) : "omitted"; });
    }

    std::optional<Verdict> verdictOf(const KernelEvent& kernel) const {
        std::optional<Verdict> worst;
        for (const NodeId node : kernel.nodes) {
            const auto found = verdicts_.find({node, kernel.instance});
            if (found != verdicts_.end()) worst = std::max(worst.value_or(Verdict::Ok), found->second);
        }
        return worst;
    }

    void writeSlice(const TimeSlice& slice, Span span, const KernelEvent* kernel, Track track) {
        static constexpr const char* kCategories[] = {"scope", "node", "kernel", "step"};
        Json complete =
            event("X", track, kCategories[static_cast<std::size_t>(slice.kind)], slice.name, microseconds(span.start));
        complete["dur"] = microseconds(span.end - span.start);
        Json arguments = Json::object();
        if (measured_) arguments["duration_ns"] = slice.durationNs;
        if (slice.kind == SliceKind::Scope) arguments["scope"] = slice.scope;
        if (kernel == nullptr) return emit(std::move(complete), std::move(arguments));

        if (slice.node) {
            const Node& node = graph_[slice.node];
            arguments["node"] = slice.node.index();
            arguments["op"] = qualifiedOp(node);
            arguments["inputs"] = typesOf(node.inputs);
            arguments["outputs"] = typesOf(node.outputs);
            addSource(arguments, originOf(graph_, slice.node));
        }
        if (measured_) {
            arguments["kernel"] = slice.kernel;
            arguments["backend"] = kernel->backend;
        }
        if (kernel->nodes.size() > 1)
            arguments["fused"] = arrayOf(kernel->nodes, [&](NodeId node) { return labelOf(graph_, node); });
        if (!kernel->instance.empty()) arguments["iteration"] = kernel->instance.back().iteration;
        // Nothing looked at the values of a timed pass.
        if (const std::optional<Verdict> verdict = kernel->pass == 0 ? verdictOf(*kernel) : std::nullopt) {
            static constexpr const char* kColours[] = {"good", "grey", "yellow", "terrible"};
            arguments["verdict"] = toString(*verdict);
            complete["cname"] = kColours[static_cast<std::size_t>(*verdict)];
        }
        emit(std::move(complete), std::move(arguments));
    }

    /// An arrow's ends lie half a tick inside their slices: on an edge, a reader may give them to the neighbour.
    void writeFlow(ValueId value, Span from, Span to, Track track) {
        const std::string name = labelOf(graph_, value);
        Json start = event("s", track, "data", name, microseconds(from.end) - kTickUs / 2);
        Json finish = event("f", track, "data", name, microseconds(to.start) + kTickUs / 2);
        start["id"] = finish["id"] = ++lastId_;
        finish["bp"] = "e";
        out_.element(start);
        out_.element(finish);
    }

    /// Draws the arrows into a kernel, and notes that its nodes ran.
    void connect(const KernelEvent& kernel, Span span, NodeTimes& times, Track track) {
        std::vector<ValueId> reads;
        for (const NodeId node : kernel.nodes) {
            NodeTimes::Ran& ran = times.nodes[node.index()];
            if (ran.kernel != nullptr && ran.kernel->instance == kernel.instance) {
                ran.span.end = std::max(ran.span.end, span.end);  // One more kernel of the same node.
                continue;
            }
            ran = {span, &kernel};
            forEachRead(graph_[node], [&](ValueId value) { reads.push_back(value); });
        }
        std::sort(reads.begin(), reads.end());
        reads.erase(std::unique(reads.begin(), reads.end()), reads.end());
        for (const ValueId value : reads) {
            const NodeTimes::Ran* producer = times.find(graph_[value].producer);
            if (producer != nullptr && producer->span.end <= span.start) writeFlow(value, producer->span, span, track);
        }
    }

    NodeTimes writePass(const Trace& trace, std::uint32_t pass, Track track) {
        const std::vector<TimeSlice> slices = timelineOf(trace, pass);
        const std::vector<Span> spans = placeOnTicks(slices);
        NodeTimes times{std::vector<NodeTimes::Ran>(graph_.nodes.size()), spans.empty() ? Span() : spans.front()};
        for (std::size_t index = 0; index < slices.size(); ++index) {
            const TimeSlice& slice = slices[index];
            const bool works = slice.kind == SliceKind::Node || slice.kind == SliceKind::Kernel;
            const KernelEvent* kernel =
                works && slice.kernel != TimeSlice::kNone ? &trace.kernels[slice.kernel] : nullptr;
            if (measured_ || slice.kind != SliceKind::Kernel) writeSlice(slice, spans[index], kernel, track);
            if (kernel != nullptr) connect(*kernel, spans[index], times, track);
            times.pass.end = std::max(times.pass.end, spans[index].end);
        }
        return times;
    }

    void mark(const char* category, const std::string& name, Tick time, NodeId node, Json arguments) {
        if (!std::exchange(hasFindings_, true)) nameThread(kFindings, "Findings");
        Json instant = event("i", kFindings, category, name, microseconds(time));
        instant["s"] = "t";
        instant["cname"] = "terrible";
        if (node) {
            arguments["node"] = node.index();
            addSource(arguments, originOf(graph_, node));
        }
        emit(std::move(instant), std::move(arguments));
    }

    void writeFindings(const NodeTimes& times) {
        for (std::size_t index = 0; index < trace_.judgements.size(); ++index) {
            const Judgement& judgement = trace_.judgements[index];
            if (judgement.verdict != Verdict::Fault) continue;
            const NodeId node = graph_[judgement.value].producer;
            // Only the last trip of a body is remembered, so a fault in one is marked where the body was entered.
            const NodeTimes::Ran* ran = times.find(judgement.instance.empty() ? node : judgement.instance.front().node);
            mark("verdict", "fault in " + labelOf(graph_, judgement.value),
                 ran != nullptr ? ran->span.start : times.pass.end, node,
                 {{"verdict", toString(judgement.verdict)},
                  {"judgement", index},
                  {"local_error", number(judgement.localError)}});
        }
        if (!trace_.run || trace_.run->outcome == Outcome::Finished) return;
        const RunInfo& run = *trace_.run;
        const NodeId node = run.runningNodes.empty() ? NodeId() : run.runningNodes.front();
        Tick time = times.pass.end;
        for (const KernelEvent& kernel : trace_.kernels)
            time = std::max(time, toTick(kernel.startNs + kernel.durationNs));
        if (const NodeTimes::Ran* slot = times.find(node); slot != nullptr && !measured_) time = slot->span.start;
        mark("outcome", std::string(toString(run.outcome)) + (node ? " in " + labelOf(graph_, node) : ""), time, node,
             {{"cause", run.failure.cause}});
    }

    void writePlannedMemory(const Lifetimes& lifetimes, const NodeTimes& times) {
        std::map<Tick, std::uint64_t> live;  // A backend may reorder steps, or run several at once.
        for (std::size_t step = 0; step < lifetimes.steps.size(); ++step) {
            const NodeTimes::Ran* ran = times.find(lifetimes.steps[step]);
            if (ran == nullptr) continue;
            std::uint64_t& bytes = live[ran->span.start];
            bytes = std::max(bytes, lifetimes.liveBytes[step]);
        }
        live.try_emplace(times.pass.end, 0);
        const char* name = lifetimes.unknownSizes == 0 ? "Planned bytes" : "Planned bytes (at least)";
        for (const auto& [time, bytes] : live)
            emit(event("C", kMemory, "memory", name, microseconds(time)), {{"live", bytes}});
    }

    void writeMeasuredMemory() {
        const MeasuredMemory memory = measureMemory(trace_);
        const char* name = memory.partial ? "Measured bytes (at least)" : "Measured bytes";
        std::uint64_t weights = 0;
        for (const MemorySample& sample : memory.samples) {
            const auto bytes = [&](AllocationKind kind) { return sample.bytes[static_cast<std::size_t>(kind)]; };
            const double time = microseconds(toTick(sample.timeNs));
            if (std::exchange(weights, bytes(AllocationKind::Weight)) != bytes(AllocationKind::Weight)) {
                emit(event("C", kMemory, "memory", "Weight bytes", time), {{"weights", weights}});
                continue;
            }
            emit(event("C", kMemory, "memory", name, time), {{"values", bytes(AllocationKind::Value)},
                                                             {"reorders", bytes(AllocationKind::Reorder)},
                                                             {"scratch", bytes(AllocationKind::Scratch)}});
        }
    }

    void writeLifetime(const Lifetimes& lifetimes, const Lifetime& lifetime, const NodeTimes& times) {
        const Value& value = graph_[lifetime.value];
        const NodeTimes::Ran* producer = times.find(value.producer);
        if (value.producer && producer == nullptr) return;  // The run did not get that far.
        Span span = producer != nullptr ? producer->span : Span{times.pass.start, times.pass.start + 1};
        for (const NodeId consumer : value.consumers) {
            const NodeTimes::Ran* ran = times.find(consumer);
            if (ran != nullptr) span.end = std::max(span.end, ran->span.end);
        }
        if (lifetime.lastUse < lifetimes.steps.size()) {
            const NodeTimes::Ran* last = times.find(lifetimes.steps[lifetime.lastUse]);
            span.end = std::max(span.end, last != nullptr ? last->span.end : times.pass.end);
        }

        static constexpr const char* kSharing[] = {"none", "view", "in place"};
        Json arguments{{"value", lifetime.value.index()},
                       {"type", toString(types_[lifetime.value])},
                       {"bytes", lifetime.bytes ? Json(*lifetime.bytes) : Json("unknown")},
                       {"sharing", kSharing[static_cast<std::size_t>(lifetime.sharing)]}};
        addSource(arguments, originOf(graph_, lifetime.value));
        const std::string name = labelOf(graph_, lifetime.value);
        Json begin = event("b", kLifetimes, "tensor", name, microseconds(span.start));
        Json end = event("e", kLifetimes, "tensor", name, microseconds(span.end));
        begin["id"] = end["id"] = ++lastId_;
        emit(std::move(begin), std::move(arguments));
        emit(std::move(end), Json::object());
    }

    Stream& out_;
    const Trace& trace_;
    const Graph& graph_;
    const GraphTypes& types_;
    bool measured_;
    bool hasFindings_ = false;
    std::uint64_t lastId_ = 0;
    std::map<std::pair<NodeId, Instance>, Verdict> verdicts_;
};

}  // namespace

bool hasMeasuredTimes(const Trace& trace) {
    return std::any_of(trace.kernels.begin(), trace.kernels.end(),
                       [](const KernelEvent& kernel) { return kernel.durationNs > 0; });
}

void saveTraceEvents(const Trace& trace, const GraphTypes& types, const std::string& path,
                     const TraceEventOptions& options) {
    Stream out(path, options.progress);
    out.beginArray("traceEvents");  // First, since a reader may stop at a key that it does not know.
    EventWriter(out, trace, types).write();
    out.end();
    out.member("displayTimeUnit", "ns");
    out.beginObject("opscope");
    writeGraphAndRun(out, trace, types, options);
    out.end();
    out.commit();
}

}  // namespace opscope
