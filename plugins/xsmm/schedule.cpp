#include "schedule.h"

#include <algorithm>

namespace opscope::xsmm {

Schedule::~Schedule() {
    for (const auto& [kind, bytes, value] : reported_) unit_.reportAllocation(kind, -bytes, value);
}

void Schedule::report(std::int32_t kind, std::size_t bytes, const Value& origin) {
    reported_.emplace_back(kind, static_cast<std::int64_t>(bytes), origin.id());
    unit_.reportAllocation(kind, static_cast<std::int64_t>(bytes), origin.id());
}

float* Schedule::take(std::int32_t kind, std::size_t bytes) {
    constexpr std::size_t kCacheLine = 64;
    if (bytes == 0) return nullptr;
    blocks_.emplace_back(std::aligned_alloc(kCacheLine, (bytes / kCacheLine + 1) * kCacheLine), &std::free);
    if (!blocks_.back()) throw std::bad_alloc();
    report(kind, bytes);
    return static_cast<float*>(blocks_.back().get());
}

BufferId Schedule::addBuffer(float* memory) {
    frame_.buffers.push_back(memory);
    lifetimes_.emplace_back(SIZE_MAX, 0);
    return lifetimes_.size() - 1;
}

void Schedule::addStep(const std::vector<BufferId>& buffers, Step step) {
    for (const BufferId buffer : buffers)
        lifetimes_[buffer] = {std::min(lifetimes_[buffer].first, steps_.size()), steps_.size()};
    steps_.push_back(std::move(step));
}

BufferId Schedule::addTemporary(std::int64_t count, std::int32_t kind) {
    return temporaries_
        .emplace_back(Temporary{addBuffer(nullptr), static_cast<std::size_t>(count) * sizeof(float), kind})
        .buffer;
}

BufferId Schedule::addInput(const Value& value) {
    if (isNarrow(value.elementType())) {
        const BufferId wide = addTemporary(elementCount(value.shape()), OPSCOPE_MEMORY_REORDER);
        addStep({wide}, [this, value, wide](const plugin::Run& run) {
            const plugin::KernelScope kernel = run.kernel("widen");
            widen(run.input(value), frame_[wide]);
        });
        return wide;
    }
    const BufferId buffer = addBuffer(nullptr);
    addStep({}, [this, value, buffer](const plugin::Run& run) {
        // Only temporaries are ever written to.
        frame_.buffers[buffer] = const_cast<float*>(run.input(value).elements<float>().data());
    });
    return buffer;
}

BufferId Schedule::addWeights(std::vector<float> elements, const Value& origin) {
    report(OPSCOPE_MEMORY_WEIGHT, elements.size() * sizeof(float), origin);
    return addBuffer(weights_.emplace_back(std::move(elements)).data());
}

void Schedule::addKernel(std::string name, std::vector<std::uint32_t> nodes, const std::vector<BufferId>& buffers,
                         Work work) {
    addStep(buffers, [this, name = std::move(name), nodes = std::move(nodes), work = std::move(work)](
                         const plugin::Run& run) { work(frame_, run.kernel(name.c_str(), nodes)); });
}

BufferId Schedule::addReorder(BufferId from, const Transposition& transposition) {
    if (transposition.movesNothing()) return from;
    const BufferId to = addTemporary(transposition.count(), OPSCOPE_MEMORY_REORDER);
    addKernel("reorder", {}, {from, to},
              [=](const Frame& frame, const plugin::KernelScope&) { transposition(frame[from], frame[to]); });
    return to;
}

void Schedule::addOffer(const Value& value, BufferId buffer, const Transposition& toPlain) {
    const auto count = static_cast<std::size_t>(toPlain.count());
    const bool narrows = isNarrow(value.elementType());
    if (narrows) needScratch(count * sizeof(float));
    const auto store = [=, this](void* host) {
        auto* plain = static_cast<float*>(narrows ? frame_.scratch : host);
        toPlain(frame_[buffer], plain);
        if (narrows) narrow(value.elementType(), {plain, count}, host);
    };
    addStep({buffer}, [value, store](const plugin::Run& run) {
        if (!run.wants(value)) return;
        void* host = run.output(value);
        // Handing over an output is part of the model's time; showing a value to the user is not.
        if (value.isOutput()) {
            const plugin::KernelScope kernel = run.kernel("reorder");
            store(host);
        } else {
            store(host);
        }
        run.publish(value);
    });
}

void Schedule::allocate() {
    struct Block {
        std::size_t bytes = 0;
        std::size_t busyUntil = 0;
        std::int32_t kind = OPSCOPE_MEMORY_REORDER;  ///< Until a value uses it too.
        std::vector<BufferId> tenants;
    };
    std::stable_sort(temporaries_.begin(), temporaries_.end(), [&](const Temporary& a, const Temporary& b) {
        return lifetimes_[a.buffer].first < lifetimes_[b.buffer].first;
    });
    std::vector<Block> blocks;
    for (const Temporary& temporary : temporaries_) {
        const auto [first, last] = lifetimes_[temporary.buffer];
        // Of the free blocks, the one that must grow least, and then the one used last, which may still be in cache.
        const auto cost = [&](const Block& block) {
            return std::pair(std::max(block.bytes, temporary.bytes) - block.bytes, SIZE_MAX - block.busyUntil);
        };
        Block* best = nullptr;
        for (Block& block : blocks) {
            if (block.busyUntil < first && (!best || cost(block) < cost(*best))) best = &block;
        }
        if (!best) best = &blocks.emplace_back();
        best->bytes = std::max(best->bytes, temporary.bytes);
        best->busyUntil = last;
        if (temporary.kind == OPSCOPE_MEMORY_VALUE) best->kind = temporary.kind;
        best->tenants.push_back(temporary.buffer);
    }
    for (const Block& block : blocks) {
        float* memory = take(block.kind, block.bytes);
        for (const BufferId tenant : block.tenants) frame_.buffers[tenant] = memory;
    }
    frame_.scratch = take(OPSCOPE_MEMORY_SCRATCH, scratchBytes_);
}

void Schedule::run(const plugin::Run& run) {
    const ThreadScope threads;
    omp_set_num_threads(threads_);
    for (const Step& step : steps_) step(run);
}

}  // namespace opscope::xsmm
