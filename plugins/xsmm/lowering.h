#pragma once

#include <map>
#include <optional>

#include <opscope/conv/plan.h>

#include "common/affine.h"
#include "common/dataflow.h"
#include "schedule.h"

namespace opscope::xsmm {

struct Settings {
    int threads = 1;
    bool bfloat16 = false;                                         ///< Whether float32 tensors are stored as bfloat16.
    std::optional<conv::ConvPlan> plan;                            ///< For every convolution.
    std::map<std::string, conv::ConvPlan, std::less<>> nodePlans;  ///< By node name. These come first.

    /// The type whose numbers `value` holds inside the backend.
    std::int32_t storageOf(const Value& value) const {
        return bfloat16 && value.elementType() == OPSCOPE_FLOAT32 ? OPSCOPE_BFLOAT16 : value.elementType();
    }
};

enum class Layout : std::uint8_t { Plain, ChannelsLast };

/// The nodes of one kernel, and what they do to its sums: activation(scale * sum + shift + residual).
struct Epilogue {
    Nodes nodes;
    Layout layout = Layout::Plain;           ///< Of the result.
    std::optional<std::size_t> channelAxis;  ///< The result's axis that is innermost in memory, if any is.
    Affine affine;
    std::optional<BufferId> runTimeBias;  ///< Instead of `affine`.
    std::optional<BufferId> residual;
    std::optional<Activation> activation;
};

/// Computes a kernel's sums into `result`, and passes each part of them through `finish`.
using Sums = std::function<void(const Frame&, float* result, const Finish& finish, const plugin::KernelScope&)>;

/// Turns a unit's nodes into a schedule, in execution order. It knows where each value lies.
class Lowering : public Dataflow {
public:
    Lowering(const plugin::Unit& unit, Schedule& schedule, const Settings& settings)
        : Dataflow(unit), schedule_(schedule), settings_(settings) {}

    Schedule& schedule() { return schedule_; }
    const Settings& settings() const { return settings_; }

    /// The layout that `value` can be had in with no reorder.
    Layout layoutOf(const Value& value) const;

    /// Through a reorder, if need be, that later readers share.
    BufferId operand(const Value& value, Layout layout);

    /// Adds `node`, which reads the epilogue's result so far as `x`, if it fits there.
    bool absorb(Epilogue& epilogue, const Node& node, const Value& x);

    /// Absorbs all the nodes that may follow, and adds the kernel. Its name is `what`, the fused ops, then `detail`.
    void emit(const std::string& what, const std::string& detail, Epilogue epilogue, std::vector<BufferId> operands,
              Sums sums);

    /// Adds a node whose result is its operand's elements as they lie.
    void emitView(const Node& node);

private:
    void define(const Value& value, Layout layout, BufferId buffer);

    Schedule& schedule_;
    const Settings& settings_;
    std::map<std::uint32_t, std::map<Layout, BufferId>> places_;
};

std::optional<Activation> activationOf(const Node& node);

// Each family of ops. A node is asked about only if it has one result, and its tensors are floats of a known, non-empty
// shape.
bool acceptsConvolution(const Node& node);
void lowerConvolution(Lowering& lowering, const Node& node);
void lowerProduct(Lowering& lowering, const Node& node);
bool acceptsPooling(const Node& node);
void lowerPooling(Lowering& lowering, const Node& node);
bool acceptsPointwise(const Node& node);
void lowerPointwise(Lowering& lowering, const Node& node);

}  // namespace opscope::xsmm
