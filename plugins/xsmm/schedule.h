#pragma once

#include <cstdlib>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "loops.h"

namespace opscope::xsmm {

using BufferId = std::size_t;

/// Where the float32 buffers lie during a pass.
struct Frame {
    std::vector<float*> buffers;
    void* scratch = nullptr;

    float* operator[](BufferId buffer) const { return buffers[buffer]; }
};

using Work = std::function<void(const Frame&, const plugin::KernelScope&)>;

/// A compiled unit: a fixed list of steps, over memory that is all taken before the first pass.
class Schedule final : public plugin::Program {
public:
    Schedule(const plugin::Unit& unit, int threads) : unit_(unit), threads_(threads) {}
    ~Schedule() override;

    /// Lasts from the first step that names it to the last. `kind` is an OPSCOPE_MEMORY_ constant.
    BufferId addTemporary(std::int64_t count, std::int32_t kind = OPSCOPE_MEMORY_VALUE);
    BufferId addInput(const Value& value);
    BufferId addWeights(std::vector<float> elements, const Value& origin = {});
    void needScratch(std::size_t bytes) { scratchBytes_ = std::max(scratchBytes_, bytes); }

    /// Tells the host of memory that lasts as long as the schedule.
    void report(std::int32_t kind, std::size_t bytes, const Value& origin = {});

    /// `buffers` are all that `work` reads or writes.
    void addKernel(std::string name, std::vector<std::uint32_t> nodes, const std::vector<BufferId>& buffers, Work work);

    /// A buffer with the transposed elements: `from` itself, if none of them moves.
    BufferId addReorder(BufferId from, const Transposition& transposition);

    /// Hands a value to the host, on the passes that want it.
    void addOffer(const Value& value, BufferId buffer, const Transposition& toPlain);

    /// Places the temporaries. Call it once, after the last step is added.
    void allocate();

    void run(const plugin::Run& run) override;

private:
    struct Temporary {
        BufferId buffer;
        std::size_t bytes;
        std::int32_t kind;
    };

    using Step = std::function<void(const plugin::Run&)>;

    BufferId addBuffer(float* memory);
    void addStep(const std::vector<BufferId>& buffers, Step step);
    float* take(std::int32_t kind, std::size_t bytes);

    plugin::Unit unit_;
    int threads_;
    Frame frame_;
    std::vector<Step> steps_;
    std::vector<Temporary> temporaries_;
    std::vector<std::pair<std::size_t, std::size_t>> lifetimes_;  ///< Each buffer's first and last step.
    std::size_t scratchBytes_ = 0;
    std::vector<std::vector<float>> weights_;
    std::vector<std::unique_ptr<void, decltype(&std::free)>> blocks_;
    std::vector<std::tuple<std::int32_t, std::int64_t, std::uint32_t>> reported_;
};

}  // namespace opscope::xsmm
