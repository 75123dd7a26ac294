#pragma once

#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "operation.h"

namespace opscope::onednn {

/// A compiled unit: a fixed list of steps over buffers whose places are decided once, by finish().
class Plan final : public plugin::Program {
public:
    explicit Plan(const plugin::Unit& unit) : unit_(unit) {}
    ~Plan() override;

    /// For the primitives described and the steps added from now on. A primitive must run on as many threads as it was
    /// described for. Call it within a ThreadScope.
    void setThreads(int threads);

    /// Memory that lasts from its first step to its last, and is then reused.
    BufferId addTemporary(std::size_t bytes);

    /// A temporary for a second copy of some elements, in another layout or type.
    BufferId addReordered(std::size_t bytes);
    BufferId addInput(const Value& value);

    /// Memory for the caller to fill now, through data(), which lasts as long as the plan.
    BufferId addWeights(std::size_t bytes, const Value& origin);
    float* data(BufferId buffer) const { return frame_.buffers[buffer]; }

    /// `what` and the operations' names make the kernel's. A reorder has no nodes.
    void addKernel(const std::string& what, std::vector<std::uint32_t> nodes, std::vector<Operation> operations);

    /// Fills the fresh temporary `to`. If nothing reads `from` later, `to` takes over its memory instead, where it can.
    void addCopy(const View& from, const View& to);

    /// Hands a value to the host, on the runs that want it.
    void addOffer(const Value& value, const View& view);

    /// Sets Frame::nonFinite, on the runs where `view` holds a NaN or an infinity.
    void addFiniteCheck(const View& view);
    void assumeNonFinite() { nonFiniteWeights_ = true; }

    void finish();
    void run(const plugin::Run& run) override;

private:
    enum class Kind : std::uint8_t { Kernel, Widen, Offer, FiniteCheck };

    struct Step {
        Kind kind;
        std::string name;
        std::vector<std::uint32_t> nodes;
        std::vector<Operation> operations;
        int threads = 1;
        Value value;               ///< The one that is widened or offered.
        bool mayTakeOver = false;  ///< A copy between equal layouts, from its first buffer to its second.
    };

    struct Buffer {
        std::size_t temporaryBytes = 0;  ///< Zero for all but temporaries.
        std::optional<std::size_t> firstStep;
        std::size_t lastStep = 0;
        bool reordered = false;
    };

    struct Allocation {
        std::int32_t kind;
        std::uint32_t value;
        std::int64_t bytes;
    };

    BufferId addBuffer(std::size_t temporaryBytes, float* memory);
    float* allocate(std::size_t bytes);
    void report(std::size_t bytes, std::int32_t kind, std::uint32_t value = OPSCOPE_NO_VALUE);
    void findLifetimes();
    std::vector<BufferId> takeOverCopies();
    std::size_t fit(const std::vector<BufferId>& pending, std::vector<std::size_t>& offsets) const;
    void placeTemporaries(const std::vector<BufferId>& owners);
    void runKernel(const Step& step, const plugin::Run& run);
    void runOffer(const Step& step, const plugin::Run& run);

    plugin::Unit unit_;
    int threads_ = 1;
    Frame frame_;
    std::vector<Buffer> buffers_;
    std::vector<std::unique_ptr<void, decltype(&std::free)>> blocks_;
    std::vector<Allocation> reported_;
    std::vector<Step> steps_;
    std::vector<std::pair<Value, BufferId>> inputs_;
    BufferId hostMemory_ = addBuffer(0, nullptr);  ///< Points at the destination of the current offer.
    bool nonFiniteWeights_ = false;
};

}  // namespace opscope::onednn
