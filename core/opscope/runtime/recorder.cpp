#include <algorithm>
#include <utility>

#include <opscope/ir/describe.h>
#include <opscope/runtime/backends.h>
#include <opscope/runtime/inlining.h>
#include <opscope/runtime/recorder.h>

namespace opscope {

Recorder::Recorder(const Graph& graph, const RunOptions& options, TraceSink& sink)
    : graph_(graph), options_(options), sink_(sink), chosen_(graph.values.size()) {
    for (const ValueId value : options.observe) {
        if (value.index() >= chosen_.size()) fail("a value to observe is not in the graph");
        chosen_[value.index()] = true;
    }
    for (const ValueId output : graph.main().outputs) chosen_[output.index()] = true;
}

Diagnostic Recorder::locate(Diagnostic why, std::span<const NodeId> nodes) const {
    if (inlined_ == nullptr) return atNodes(std::move(why), graph_, nodes);
    return atNodes(std::move(why), graph_, inlined_->userNodes(nodes));
}

const Node& Recorder::nodeAt(NodeId node) const {
    return inlined_ != nullptr ? inlined_->graph[node] : graph_[node];
}

bool Recorder::isUsers(ValueId value) const {
    return inlined_ == nullptr || !inlined_->aliases[value.index()].empty();
}

bool Recorder::chose(ValueId value) const {
    if (inlined_ == nullptr) return chosen_[value.index()];
    const std::vector<InlinedGraph::Alias>& aliases = inlined_->aliases[value.index()];
    return std::any_of(aliases.begin(), aliases.end(), [&](const auto& alias) { return chosen_[alias.value.index()]; });
}

bool Recorder::forces(ValueId value) const {
    return options_.record == Record::Everything ? isUsers(value) : chose(value);
}

bool Recorder::wants(ValueId value) const {
    return pass_ == 0 && (options_.record != Record::Nothing ? isUsers(value) : chose(value));
}

void Recorder::value(ValueId value, const Datum& datum, Producer producer) {
    if (inlined_ == nullptr) return userValue(value, {}, datum, producer);
    for (const InlinedGraph::Alias& alias : inlined_->aliases[value.index()]) {
        userValue(alias.value, inlined_->instances[alias.instance], datum,
                  alias.ofInlinedNode ? Producer::Backend : producer);
    }
}

void Recorder::userValue(ValueId value, const Instance& instance, const Datum& datum, Producer producer) {
    const bool wanted = pass_ == 0 && (options_.record != Record::Nothing || chosen_[value.index()]);
    if (!datum.tensor || (producer != Producer::Input && !wanted)) return;
    pause();
    const bool keep = producer == Producer::Input || options_.record != Record::Statistics || chosen_[value.index()];
    if (keep && isLaterTrip(instance)) trips_.bytes += datum.tensor.byteSize();
    sink_.add(ObservedValue{value, instance, producer, datum.tensor.type(), datum.tensor.shape(),
                            computeStatistics(datum.tensor), keep ? datum.tensor : Tensor()});
    resume();
}

void Recorder::allocation(AllocationKind kind, ValueId value, std::int64_t bytes, bool byBackend) {
    if (pass_ != 0 || bytes == 0) return;
    if (inlined_ != nullptr && value)
        value = isUsers(value) ? inlined_->aliases[value.index()].back().value : ValueId();
    pause();
    sink_.add(AllocationEvent{kind, value, bytes, now(), byBackend});
    resume();
}

void Recorder::held(ValueId value, std::int64_t bytes) {
    if (!unrecorded_.begun) return allocation(AllocationKind::Value, value, bytes, false);
    unrecorded_.bytes[value] += bytes;
    unrecorded_.total += bytes;
    unrecorded_.peak = std::max(unrecorded_.peak, unrecorded_.total);
}

/// A few events stand for all that were left out, with the same peak and the same balance for each value.
void Recorder::reportUnrecordedMemory() {
    const Unrecorded past = std::exchange(unrecorded_, {});
    held({}, past.peak);
    held({}, -past.peak);
    for (const auto& [value, bytes] : past.bytes) held(value, std::min<std::int64_t>(bytes, 0));
    for (const auto& [value, bytes] : past.bytes) held(value, std::max<std::int64_t>(bytes, 0));
}

/// The first NaN and the first infinity of each value are recorded from any trip, for those who look for them.
bool Recorder::isNewlyNonFinite(ValueId value, const Datum& datum) {
    if (!isFloat(datum.tensor.type())) return false;
    pause();
    const Statistics found = computeStatistics(datum.tensor);
    resume();
    return found.nans + found.positiveInfinities + found.negativeInfinities > 0 &&
           nonFinite_.emplace(value, found.nans > 0).second;
}

void Recorder::beginPass(std::uint32_t pass) {
    pass_ = pass;
    trips_ = {};
    passStart_ = now();
}

std::int64_t Recorder::endPass() {
    const std::int64_t elapsed = now() - passStart_;
    flush();
    return elapsed;
}

void Recorder::flush() {
    pause();
    for (std::size_t i = 0; i < heldCount_; ++i) sink_.add(KernelEvent(held_[i]));
    heldCount_ = 0;
    resume();
}

void Recorder::blame(std::span<const NodeId> nodes) {
    if (inlined_ != nullptr) {
        running_ = inlined_->userNodes(nodes);
    } else {
        running_.assign(nodes.begin(), nodes.end());
    }
    if (pass_ != 0) return;
    pause();
    sink_.beginKernel(running_);
    resume();
}

void Recorder::beginKernel(std::string name, std::string backend, std::vector<NodeId> nodes, const Instance& instance) {
    blame(nodes);
    open_.push_back({std::move(name), std::move(backend), std::move(nodes), instance, pass_, now()});
}

void Recorder::step(std::string name) {
    if (open_.empty()) return;
    std::int64_t elapsed = now() - open_.back().startNs;
    for (const KernelStep& earlier : open_.back().steps) elapsed -= earlier.durationNs;
    open_.back().steps.push_back({std::move(name), elapsed});
}

void Recorder::endKernel() {
    if (open_.empty()) return;
    open_.back().durationNs = now() - open_.back().startNs;
    reportKernel(std::move(open_.back()));
    open_.pop_back();
    running_.clear();
    if (!open_.empty()) blame(open_.back().nodes);
}

void Recorder::creditKernel(const std::string& backend, const std::string& name) {
    if (unrecorded_.openNodes > 0) {
        unrecorded_.byBackend = unrecorded_.anyByBackend = true;
        return;
    }
    open_.back().backend = backend;
    if (!name.empty()) open_.back().name = name;
}

void Recorder::reportKernel(KernelEvent kernel) {
    reportKernel(std::move(kernel), pass_);
}

bool Recorder::inLastPass() const {
    return static_cast<int>(pass_) >= options_.repeats;
}

void Recorder::reportKernel(KernelEvent kernel, std::uint32_t pass) {
    kernel.pass = pass;
    if (inlined_ != nullptr) inlined_->restate(kernel.nodes, kernel.instance);
    // Each pass overwrites the last one's events. Freeing them all at once would leave the allocator work that it
    // does later, inside the next pass's first kernels.
    if (heldCount_ == held_.size()) held_.emplace_back();
    held_[heldCount_++] = kernel;
    if (pass_ == 0) flush();
}

std::int64_t Recorder::now() const {
    return std::chrono::nanoseconds((pauses_ > 0 ? pausedAt_ : Clock::now()) - origin_).count();
}

void Recorder::pause() {
    if (pauses_++ == 0) pausedAt_ = Clock::now();
}

void Recorder::resume() {
    if (--pauses_ == 0) origin_ += Clock::now() - pausedAt_;
}

void Recorder::beforeNode(NodeId node, const Instance& instance) {
    if (isLaterTrip(instance)) {
        if (trips_.spent()) {
            unrecorded_.begun = true;
            ++unrecorded_.openNodes;
            return;
        }
        ++trips_.nodes;
    }
    beginKernel(nodeAt(node).op, kReferenceBackend, {node}, instance);
}

void Recorder::afterNode(NodeId node, const Instance& instance, std::vector<Datum>& results) {
    const bool recorded = unrecorded_.openNodes == 0;
    const bool byBackend = recorded ? open_.back().backend != kReferenceBackend || unrecorded_.anyByBackend
                                    : std::exchange(unrecorded_.byBackend, false);
    const Producer producer = byBackend ? Producer::Backend : Producer::Reference;
    if (recorded) {
        if (unrecorded_.begun) reportUnrecordedMemory();
        endKernel();
    } else {
        --unrecorded_.openNodes;
    }
    if (pass_ != 0 || (!recorded && options_.record == Record::Nothing)) return;
    std::vector<NodeId> user{node};
    Instance where = instance;
    if (inlined_ != nullptr) inlined_->restate(user, where);
    for (std::size_t position = 0; position < results.size(); ++position) {
        const ValueId output = nodeAt(node).outputs[position];
        if (!output || (!recorded && !isNewlyNonFinite(output, results[position]))) continue;
        if (instance.empty()) {
            value(output, results[position], producer);
        } else {
            userValue(graph_[user.front()].outputs[position], where, results[position], producer);
        }
    }
}

}  // namespace opscope
