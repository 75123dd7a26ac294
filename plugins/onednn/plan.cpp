#include "plan.h"

#include <algorithm>
#include <map>
#include <numeric>

#include <sys/mman.h>

namespace opscope::onednn {
namespace {

constexpr std::size_t kAlignment = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

std::size_t aligned(std::size_t bytes, std::size_t alignment = kAlignment) {
    return (bytes + alignment - 1) / alignment * alignment;
}

std::size_t floatBytes(const Value& value) {
    return static_cast<std::size_t>(elementCount(value.shape())) * sizeof(float);
}

}  // namespace

Plan::~Plan() {
    for (const Allocation& taken : reported_) unit_.reportAllocation(taken.kind, -taken.bytes, taken.value);
}

void Plan::setThreads(int threads) {
    threads_ = threads;
    omp_set_num_threads(threads);
}

BufferId Plan::addBuffer(std::size_t temporaryBytes, float* memory) {
    buffers_.push_back({temporaryBytes});
    frame_.buffers.push_back(memory);
    return buffers_.size() - 1;
}

float* Plan::allocate(std::size_t bytes) {
    if (bytes == 0) return nullptr;
    // Some of oneDNN's kernels load a whole vector at the end of a row.
    const std::size_t alignment = bytes < kHugePage ? kAlignment : kHugePage;
    void* memory = std::aligned_alloc(alignment, aligned(bytes + kAlignment, alignment));
    if (!memory) throw std::bad_alloc();
    // Huge pages spare the TLB, and spread a block evenly over the cache's sets. A refusal only costs speed.
    if (bytes >= kHugePage) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
    blocks_.emplace_back(memory, &std::free);
    return static_cast<float*>(memory);
}

void Plan::report(std::size_t bytes, std::int32_t kind, std::uint32_t value) {
    reported_.push_back({kind, value, static_cast<std::int64_t>(bytes)});
    unit_.reportAllocation(kind, reported_.back().bytes, value);
}

BufferId Plan::addTemporary(std::size_t bytes) {
    return addBuffer(aligned(bytes), nullptr);
}

BufferId Plan::addReordered(std::size_t bytes) {
    const BufferId buffer = addTemporary(bytes);
    buffers_[buffer].reordered = true;
    return buffer;
}

BufferId Plan::addInput(const Value& value) {
    const bool widened = isNarrow(value.elementType());
    const BufferId buffer = widened ? addReordered(floatBytes(value)) : addBuffer(0, nullptr);
    if (widened) {
        steps_.push_back({.kind = Kind::Widen, .name = "widen", .operations = {{"loop", {buffer}}}, .value = value});
    } else {
        inputs_.emplace_back(value, buffer);
    }
    addFiniteCheck(plainView(buffer, dimsOf(value)));
    return buffer;
}

BufferId Plan::addWeights(std::size_t bytes, const Value& origin) {
    float* memory = allocate(bytes);
    report(bytes, OPSCOPE_MEMORY_WEIGHT, origin.id());
    return addBuffer(0, memory);
}

void Plan::addKernel(const std::string& what, std::vector<std::uint32_t> nodes, std::vector<Operation> operations) {
    std::string name = what;
    std::string_view previous;
    for (const Operation& operation : operations) {
        if (operation.name != previous) name += (previous.empty() ? " " : ", ") + operation.name;
        previous = operation.name;
    }
    steps_.push_back({Kind::Kernel, std::move(name), std::move(nodes), std::move(operations), threads_});
}

void Plan::addCopy(const View& from, const View& to) {
    addKernel("reorder", {}, {copyOperation(from, to)});
    steps_.back().mayTakeOver = sameLayout(from, to) && buffers_[from.buffer].temporaryBytes > 0;
}

void Plan::addOffer(const Value& value, const View& view) {
    const std::int32_t type = value.elementType();
    const View plain = plainView(isNarrow(type) ? addReordered(floatBytes(value)) : hostMemory_, view.dims);
    std::vector<Operation> operations{copyOperation(view, plain)};
    if (isNarrow(type)) {
        const auto store = [type, plain, host = hostMemory_](Frame& frame) {
            narrow(type, {frame.at(plain), static_cast<std::size_t>(plain.count())}, frame.buffers[host]);
        };
        operations.push_back({"narrow", {plain.buffer}, store});
    }
    addKernel("reorder", {}, std::move(operations));
    steps_.back().kind = Kind::Offer;
    steps_.back().value = value;
}

void Plan::addFiniteCheck(const View& view) {
    const auto check = [view, count = static_cast<std::size_t>(view.count())](Frame& frame) {
        frame.nonFinite = frame.nonFinite || !allFinite({frame.at(view), count});
    };
    steps_.push_back({.kind = Kind::FiniteCheck, .operations = {{"loop", {view.buffer}, check}}});
}

void Plan::finish() {
    std::size_t scratchBytes = 0;
    std::size_t lastAsking = 0;
    for (std::size_t i = 0; i < steps_.size(); ++i) {
        for (const Operation& operation : steps_[i].operations) {
            scratchBytes = std::max(scratchBytes, operation.scratchBytes);
            if (operation.asksNonFinite) lastAsking = i;
        }
    }
    const auto isCheck = [](const Step& step) { return step.kind == Kind::FiniteCheck; };
    steps_.erase(std::remove_if(steps_.begin() + static_cast<std::ptrdiff_t>(lastAsking), steps_.end(), isCheck),
                 steps_.end());

    frame_.scratch = allocate(scratchBytes);
    report(scratchBytes, OPSCOPE_MEMORY_SCRATCH);
    findLifetimes();
    placeTemporaries(takeOverCopies());
    std::erase_if(steps_, [](const Step& step) { return step.mayTakeOver; });
}

void Plan::findLifetimes() {
    for (std::size_t i = 0; i < steps_.size(); ++i) {
        for (const Operation& operation : steps_[i].operations) {
            for (const BufferId id : operation.buffers) {
                if (!buffers_[id].firstStep) buffers_[id].firstStep = i;
                buffers_[id].lastStep = i;
            }
        }
    }
}

/// Returns, for each buffer, the one whose memory it uses. Leaves mayTakeOver set on the copies that are not needed.
std::vector<BufferId> Plan::takeOverCopies() {
    std::vector<BufferId> owners(buffers_.size());
    std::iota(owners.begin(), owners.end(), 0);
    for (std::size_t i = 0; i < steps_.size(); ++i) {
        if (!steps_[i].mayTakeOver) continue;
        const std::vector<BufferId>& ends = steps_[i].operations.front().buffers;
        Buffer& source = buffers_[owners[ends[0]]];
        steps_[i].mayTakeOver = source.lastStep == i;
        if (!steps_[i].mayTakeOver) continue;
        owners[ends[1]] = owners[ends[0]];
        source.lastStep = buffers_[ends[1]].lastStep;
        source.reordered = source.reordered && buffers_[ends[1]].reordered;
    }
    return owners;
}

/// First fit in order of first use, which keeps reusing the low addresses that are still in cache. Returns the bytes.
std::size_t Plan::fit(const std::vector<BufferId>& pending, std::vector<std::size_t>& offsets) const {
    std::map<std::size_t, BufferId> live;
    std::size_t arenaBytes = 0;
    for (const BufferId id : pending) {
        const Buffer& buffer = buffers_[id];
        std::size_t offset = 0;
        for (auto next = live.begin(); next != live.end();) {
            const Buffer& other = buffers_[next->second];
            if (other.lastStep < *buffer.firstStep) {
                next = live.erase(next);
                continue;
            }
            if (offset + buffer.temporaryBytes <= next->first) break;
            offset = next->first + other.temporaryBytes;
            ++next;
        }
        live[offset] = id;
        offsets[id] = offset;
        arenaBytes = std::max(arenaBytes, offset + buffer.temporaryBytes);
    }
    return arenaBytes;
}

void Plan::placeTemporaries(const std::vector<BufferId>& owners) {
    std::vector<BufferId> pending;
    for (BufferId id = 0; id < buffers_.size(); ++id) {
        if (owners[id] == id && buffers_[id].temporaryBytes > 0 && buffers_[id].firstStep) pending.push_back(id);
    }
    std::stable_sort(pending.begin(), pending.end(),
                     [&](BufferId a, BufferId b) { return buffers_[a].firstStep < buffers_[b].firstStep; });

    // Values and reordered copies share the arena. The copies are charged with what they add to it.
    std::vector<BufferId> values = pending;
    std::erase_if(values, [&](BufferId id) { return buffers_[id].reordered; });
    std::vector<std::size_t> offsets(buffers_.size());
    const std::size_t valuesAlone = fit(values, offsets);
    const std::size_t arenaBytes = fit(pending, offsets);
    const std::size_t valueBytes = std::min(valuesAlone, arenaBytes);

    float* arena = allocate(arenaBytes);
    report(valueBytes, OPSCOPE_MEMORY_VALUE);
    report(arenaBytes - valueBytes, OPSCOPE_MEMORY_REORDER);
    for (BufferId id = 0; id < buffers_.size(); ++id) {
        if (buffers_[id].temporaryBytes > 0) frame_.buffers[id] = arena + offsets[owners[id]] / sizeof(float);
    }
}

void Plan::run(const plugin::Run& run) {
    const ThreadScope threads;
    frame_.nonFinite = nonFiniteWeights_;
    for (const auto& [value, buffer] : inputs_) {
        // Only temporaries are ever written to.
        frame_.buffers[buffer] = const_cast<float*>(run.input(value).elements<float>().data());
    }
    for (const Step& step : steps_) {
        omp_set_num_threads(step.threads);
        switch (step.kind) {
        case Kind::Kernel:
            runKernel(step, run);
            break;
        case Kind::Widen: {
            const plugin::KernelScope kernel = run.kernel(step.name.c_str(), {});
            widen(run.input(step.value), frame_.buffers[step.operations.front().buffers.front()]);
            break;
        }
        case Kind::Offer:
            runOffer(step, run);
            break;
        case Kind::FiniteCheck:
            step.operations.front().run(frame_);
            break;
        }
    }
}

void Plan::runKernel(const Step& step, const plugin::Run& run) {
    const plugin::KernelScope kernel = run.kernel(step.name.c_str(), step.nodes);
    for (const Operation& operation : step.operations) operation.run(frame_);
}

void Plan::runOffer(const Step& step, const plugin::Run& run) {
    if (!run.wants(step.value)) return;
    frame_.buffers[hostMemory_] = static_cast<float*>(run.output(step.value));
    // Handing over an output is part of the model's time; showing a value to the user is not.
    if (step.value.isOutput()) {
        runKernel(step, run);
    } else {
        for (const Operation& operation : step.operations) operation.run(frame_);
    }
    run.publish(step.value);
}

}  // namespace opscope::onednn
