// A loop with a heavy body would take hours to reach the limit on trips. Most loops with no end can be told sooner:
// their condition depends on nothing that the body changes.
#include <algorithm>
#include <set>

#include <fmt/core.h>

#include <opscope/base/resources.h>
#include <opscope/base/text.h>
#include <opscope/ir/graph.h>
#include <opscope/ops/control/trips.h>
#include <opscope/ops/registry.h>
#include <opscope/ops/stablehlo/region_host.h>

namespace opscope::control {
namespace {

/// Of the loops that this thread is running within each other.
struct Running {
    int depth = 0;
    std::int64_t trips = 0;
    std::int64_t limit = 0;
};
thread_local Running running;

bool passesThrough(const Graph& graph, const Block& body, std::size_t input, std::size_t output) {
    if (output >= body.outputs.size()) return false;
    ValueId value = body.outputs[output];
    while (value && graph[value].producer) {
        const Node& node = graph[graph[value].producer];
        if (node.op != "Identity" || !node.domain.empty() || node.inputs.empty() ||
            graph.calledFunction(node) != nullptr)
            return false;
        value = node.inputs[0];
    }
    return value == body.inputs[input];
}

/// Whether the block's first output follows from values other than `changing` alone.
bool firstOutputIsFixed(const Graph& graph, const Block& block, std::set<ValueId> changing) {
    for (const NodeId id : block.nodes) {
        const Node& node = graph[id];
        const OpDef* op = OpRegistry::global().find(node);
        // A body may hold a random op.
        bool changes =
            op == nullptr || op->random || graph.calledFunction(node) != nullptr || !subgraphsOf(node).empty();
        forEachRead(node, [&](ValueId value) { changes = changes || changing.contains(value); });
        if (changes) changing.insert(node.outputs.begin(), node.outputs.end());
    }
    return !changing.contains(block.outputs.front());
}

}  // namespace

TripCount::TripCount() {
    if (running.depth == 0) running = {.limit = loopTripLimit()};
    ++running.depth;
}

TripCount::~TripCount() {
    --running.depth;
}

void TripCount::reach(std::int64_t trips) {
    if (trips <= reached_) return;
    if (trips - reached_ > running.limit - running.trips) {
        fail(fmt::format("{} past the limit of {} trips",
                         trips > running.limit ? "the loop goes" : "loops within each other go",
                         withCommas(running.limit)),
             "check the trip count and the condition; if they are right, set OPSCOPE_LOOP_TRIPS higher");
    }
    running.trips += trips - reached_;
    reached_ = trips;
}

bool loopConditionIsFixed(const KernelContext& context) {
    const auto* source = dynamic_cast<const RegionSource*>(&context);
    if (source == nullptr) return false;
    const Graph& graph = source->graph();
    const Block& body = graph[context.attribute("body").asBlock()];
    // The first input is the trip's number. The second is the condition, which is true on every trip.
    std::set<ValueId> changing{body.inputs.front()};
    for (std::size_t k = 2; k < body.inputs.size(); ++k) {
        if (!passesThrough(graph, body, k, k - 1)) changing.insert(body.inputs[k]);
    }
    return firstOutputIsFixed(graph, body, std::move(changing));
}

bool whileConditionIsFixed(const KernelContext& context) {
    const auto* source = dynamic_cast<const RegionSource*>(&context);
    if (source == nullptr) return false;
    const Graph& graph = source->graph();
    const Block& body = graph[context.attribute("body").asBlock()];
    const Block& condition = graph[context.attribute("cond").asBlock()];
    std::set<ValueId> changing;
    for (std::size_t k = 0; k < body.inputs.size(); ++k) {
        if (!passesThrough(graph, body, k, k)) changing.insert(condition.inputs[k]);
    }
    return firstOutputIsFixed(graph, condition, std::move(changing));
}

}  // namespace opscope::control
