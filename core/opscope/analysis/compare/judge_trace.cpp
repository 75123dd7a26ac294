// One walk over the main block keeps two versions of each live value:
//   local: what the trace observed; failing that, the reference's result from the local operands, with its bound;
//   pure:  the reference's result from the graph's inputs.
// An observed value is judged against the local result that it then replaces. So a fault shows at the node that made
// it, and not again downstream. The cost is two reference runs and one of the bounds; memory holds live values only.
#include <algorithm>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/compare/judge.h>
#include <opscope/base/progress.h>

namespace opscope {
namespace {

class TraceJudge {
public:
    TraceJudge(const Trace& trace, Progress* progress)
        : graph_(*trace.graph),
          options_{.seed = trace.run ? trace.run->seed : 0, .progress = progress},
          observed_(graph_.values.size()),
          local_(graph_.values.size()),
          pure_(graph_.values.size()),
          state_(graph_.values.size()),
          position_(graph_.nodes.size()),
          visited_(graph_.nodes.size()) {
        for (const ObservedValue& value : trace.values) {
            if (value.data && value.instance.empty()) observed_[value.value.index()] = &value;
        }
        for (const auto& [value, datum] : feedsOf(trace)) local_[value.index()] = pure_[value.index()] = datum;
        const std::vector<NodeId>& order = graph_.main().nodes;
        for (std::size_t step = 0; step < order.size(); ++step) {
            position_[order[step].index()] = step;
            forEachRead(graph_[order[step]], [&](ValueId value) { state_[value.index()].lastReader = order[step]; });
        }
    }

    std::vector<Judgement> run() {
        const std::vector<NodeId>& order = graph_.main().nodes;
        for (std::size_t step = 0; step < order.size(); ++step) {
            advance(options_.progress, "comparing", step, order.size());
            visit(order[step]);
        }
        return std::move(judgements_);
    }

private:
    struct State {
        NodeId lastReader;
        bool diverged = false;  // A backend's result lies upstream, so local and pure may differ.
        bool tainted = false;   // A fault lies upstream, or here.
    };

    /// Nothing if the reference refuses the operands, as it may when a fault upstream has spoilt an index.
    std::vector<Datum> evaluate(NodeId id, const std::vector<Datum>& values, bool trackErrors, bool mayFail) {
        InterpreterOptions options = options_;
        options.trackErrors = trackErrors;
        try {
            return evaluateNode(graph_, id, values, options);
        } catch (const Error& error) {
            if (!mayFail || (options_.progress != nullptr && options_.progress->cancelled())) throw;
            refusal_ = error.diagnostic().cause;
            return std::vector<Datum>(graph_[id].outputs.size());
        }
    }

    void visit(NodeId id) {
        const Node& node = graph_[id];
        State upstream;
        forEachRead(node, [&](ValueId value) {
            upstream.diverged = upstream.diverged || state_[value.index()].diverged;
            upstream.tainted = upstream.tainted || state_[value.index()].tainted;
            if (!local_[value.index()] && graph_[value].weight) {
                local_[value.index()] = pure_[value.index()] = graph_[value].weight.load();
            }
        });
        const bool ranOnReference = std::all_of(node.outputs.begin(), node.outputs.end(), [&](ValueId output) {
            return !output ||
                   (observed_[output.index()] != nullptr && observed_[output.index()]->producer != Producer::Backend);
        });
        const std::vector<Datum> local =
            ranOnReference ? std::vector<Datum>(node.outputs.size()) : evaluate(id, local_, true, upstream.diverged);
        const std::vector<Datum> pure = upstream.diverged ? evaluate(id, pure_, false, true) : local;

        for (std::size_t i = 0; i < node.outputs.size(); ++i) {
            if (node.outputs[i]) settle(node.outputs[i], local[i], pure[i], upstream);
        }
        const auto release = [&](ValueId value) { local_[value.index()] = pure_[value.index()] = {}; };
        forEachRead(node, [&](ValueId value) {
            if (state_[value.index()].lastReader == id) release(value);
        });
        for (const ValueId output : node.outputs) {
            if (output && !state_[output.index()].lastReader) release(output);
        }
    }

    void settle(ValueId value, const Datum& local, const Datum& pure, const State& upstream) {
        State& state = state_[value.index()];
        state.diverged = upstream.diverged;
        state.tainted = upstream.tainted;
        const ObservedValue* observed = observed_[value.index()];
        const Tensor actual = observed != nullptr ? observed->data.load() : Tensor();
        local_[value.index()] = actual ? Datum(actual) : local;
        pure_[value.index()] = pure || upstream.diverged ? pure : Datum(actual);
        pure_[value.index()].bound = {};
        if (observed == nullptr || observed->producer != Producer::Backend) return;

        Judgement judgement =
            local ? judge(actual, local) : Judgement{.note = "the reference cannot compute it: " + refusal_};
        judgement.value = value;
        judgement.region = regionOf(value);
        judgement.accumulatedError = upstream.diverged ? relativeDifference(actual, pure.tensor) : judgement.localError;
        if (judgement.verdict == Verdict::Ok && upstream.tainted) judgement.verdict = Verdict::Inherited;
        state.diverged = true;
        state.tainted = state.tainted || judgement.verdict == Verdict::Fault;
        judgements_.push_back(std::move(judgement));
    }

    std::vector<NodeId> regionOf(ValueId value) {
        const std::size_t mark = judgements_.size() + 1;
        std::vector<NodeId> region{graph_[value].producer};
        for (std::size_t next = 0; next < region.size(); ++next) {
            forEachRead(graph_[region[next]], [&](ValueId operand) {
                const NodeId producer = graph_[operand].producer;
                if (!producer || observed_[operand.index()] != nullptr || visited_[producer.index()] == mark) return;
                visited_[producer.index()] = mark;
                region.push_back(producer);
            });
        }
        std::sort(region.begin(), region.end(),
                  [&](NodeId a, NodeId b) { return position_[a.index()] < position_[b.index()]; });
        return region;
    }

    const Graph& graph_;
    InterpreterOptions options_;
    std::vector<const ObservedValue*> observed_;
    std::vector<Datum> local_;
    std::vector<Datum> pure_;
    std::vector<State> state_;
    std::vector<std::size_t> position_;
    std::vector<std::size_t> visited_;
    std::vector<Judgement> judgements_;
    std::string refusal_;
};

}  // namespace

std::vector<Judgement> judgeTrace(const Trace& trace, const JudgeOptions& options) {
    requireRunnable(*trace.graph);
    const auto byBackend = [](const ObservedValue& value) { return value.producer == Producer::Backend && value.data; };
    if (std::none_of(trace.values.begin(), trace.values.end(), byBackend)) return {};
    return TraceJudge(trace, options.progress).run();
}

}  // namespace opscope
