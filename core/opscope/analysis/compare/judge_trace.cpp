// One walk over the main block keeps two versions of each live value:
//   local: what the trace observed; failing that, the reference's result from the local operands, with its bound;
//   pure:  the reference's result from the graph's inputs.
// An observed value is judged against the local result that it then replaces. So a fault shows at the node that made
// it, and not again downstream. The cost is two reference runs and one of the bounds; memory holds live values only.
// Values inside a body are judged and replaced likewise, as the interpreter passes them.
#include <algorithm>
#include <cmath>
#include <map>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/compare/judge.h>
#include <opscope/analysis/compare/regions.h>
#include <opscope/analysis/compare/rounding_trials.h>
#include <opscope/base/progress.h>

namespace opscope {
namespace {

/// What lies upstream of a value, or in it.
struct History {
    bool diverged = false;  ///< A backend's result, so that local and pure may differ.
    bool tainted = false;   ///< A fault.

    /// Since the nearest observed values: why a mismatch would prove nothing.
    const char* excuse = nullptr;

    void add(const History& other) {
        diverged = diverged || other.diverged;
        tainted = tainted || other.tainted;
        if (excuse == nullptr) excuse = other.excuse;
    }
};

/// Then even its size may be another, which ops such as Shape would not pass on as doubt.
bool isWhollyUnknown(const Datum& datum) {
    const std::span<const double> widths = datum.bound.as<double>();
    return datum.bound && std::all_of(widths.begin(), widths.end(), [](double width) { return std::isinf(width); });
}

/// These round a float16 or bfloat16 result as they store it, so the next kernel reads exactly what was observed.
bool readsWhatItShows(const Trace& trace) {
    return trace.run && (trace.run->backend == "onednn" || trace.run->backend == "xsmm");
}

class TraceJudge final : NodeObserver {
public:
    TraceJudge(const Trace& trace, const JudgeOptions& options)
        : graph_(*trace.graph),
          tolerances_(options.tolerances),
          options_{
              .precision = options.precision, .seed = trace.run ? trace.run->seed : 0, .progress = options.progress},
          readsWhatItShows_(readsWhatItShows(trace)),
          observed_(trace),
          trials_(graph_, observed_, options_),
          local_(graph_.values.size()),
          pure_(graph_.values.size()),
          history_(graph_.values.size()),
          lastReader_(graph_.values.size()) {
        for (const auto& [value, datum] : feedsOf(trace)) local_[value.index()] = pure_[value.index()] = datum;
        for (const NodeId id : graph_.main().nodes)
            forEachRead(graph_[id], [&](ValueId value) { lastReader_[value.index()] = id; });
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
    enum class Pass : std::uint8_t { Pure, Local };

    /// Nothing if the reference refuses the operands, as it may when a fault upstream has spoilt an index.
    std::vector<Datum> evaluate(NodeId id, Pass pass, bool mayFail, bool lookInside) {
        InterpreterOptions options = options_;
        options.trackErrors = pass == Pass::Local;
        if (lookInside) options.observer = this;
        pass_ = pass;
        try {
            return evaluateNode(graph_, id, pass == Pass::Local ? local_ : pure_, options);
        } catch (const Error& error) {
            if (!mayFail || (options_.progress != nullptr && options_.progress->cancelled())) throw;
            refusal_ = error.diagnostic().cause;
            return std::vector<Datum>(graph_[id].outputs.size());
        }
    }

    void visit(NodeId id) {
        const Node& node = graph_[id];
        upstream_ = {};
        bool lacksOperand = false;  // A trace holds no sequence, even one that is an input.
        forEachRead(node, [&](ValueId value) {
            upstream_.add(history_[value.index()]);
            if (!local_[value.index()] && graph_[value].weight) {
                local_[value.index()] = pure_[value.index()] = graph_[value].weight.load();
            }
            lacksOperand = lacksOperand || !local_[value.index()];
        });
        const std::vector<const ObservedValue*> inside = observed_.inside(id);
        for (const ObservedValue* value : inside) awaited_[value] = 0;
        upstream_.diverged = upstream_.diverged || !inside.empty();
        const bool ranOnReference = std::all_of(node.outputs.begin(), node.outputs.end(), [&](ValueId output) {
            const ObservedValue* seen = output ? observed_.find(output) : nullptr;
            return !output || (seen != nullptr && seen->producer != Producer::Backend);
        });
        std::vector<Datum> pure;
        if (upstream_.diverged) pure = evaluate(id, Pass::Pure, true, !inside.empty());
        std::vector<Datum> local(node.outputs.size());
        if (!ranOnReference || !inside.empty())
            local = evaluate(id, Pass::Local, upstream_.diverged || lacksOperand, !inside.empty());
        if (!ranOnReference && inside.empty()) trials_.narrow(id, local_, local);
        if (!upstream_.diverged) pure = local;
        for (const ObservedValue* value : inside) {
            if (awaited_.erase(value) > 0) record(*value, {.note = "the reference does not take this branch or trip"});
        }

        for (std::size_t i = 0; i < node.outputs.size(); ++i) {
            if (node.outputs[i]) settle(node.outputs[i], std::move(local[i]), std::move(pure[i]));
        }
        forEachRead(node, [&](ValueId value) {
            if (lastReader_[value.index()] == id) release(value);
        });
        for (const ValueId output : node.outputs) {
            if (output && !lastReader_[output.index()]) release(output);
        }
    }

    void release(ValueId value) {
        local_[value.index()] = pure_[value.index()] = {};
        trials_.release(value);
    }

    void settle(ValueId value, Datum local, Datum pure) {
        History& history = history_[value.index()] = upstream_;
        if (const ObservedValue* observed = observed_.find(value)) {
            const Tensor actual = observed->data.load();
            if (!pure && !upstream_.diverged) pure = actual;
            const bool judged = observed->producer == Producer::Backend;
            const std::optional<double> accumulated =
                judged && upstream_.diverged ? std::optional(relativeDifference(actual, pure.tensor)) : std::nullopt;
            replace(*observed, actual, accumulated, local, history);
            trials_.release(value);
        } else if (isWhollyUnknown(local)) {
            history.excuse = "rounding may decide a branch, a trip count or a size before it";
        }
        pure.bound = {};
        local_[value.index()] = std::move(local);
        pure_[value.index()] = std::move(pure);
    }

    /// Judges an observed value against `local`, which it then stands in for.
    void replace(const ObservedValue& observed, const Tensor& actual, std::optional<double> accumulated, Datum& local,
                 History& history) {
        const char* excuse = std::exchange(history.excuse, nullptr);
        if (observed.producer != Producer::Backend) {
            local = actual;
            return;
        }
        Judgement judgement = local ? judge(actual, local, observed.storedAs, toleranceFor(tolerances_, observed.value))
                                    : Judgement{.note = "the reference cannot compute it: " + refusal_};
        judgement.accumulatedError = accumulated.value_or(judgement.localError);
        if (judgement.verdict == Verdict::Fault && excuse != nullptr) {
            judgement.verdict = Verdict::Unchecked;
            judgement.note = std::string("it differs, but ") + excuse;
        }
        if (judgement.verdict == Verdict::Ok && history.tainted) judgement.verdict = Verdict::Inherited;
        const bool faulty = judgement.verdict == Verdict::Fault;
        history.diverged = true;
        history.tainted = history.tainted || faulty;
        record(observed, std::move(judgement));
        const bool misfit = actual.shape() != local.tensor.shape() || actual.type() != local.tensor.type();
        if (faulty && misfit) {
            observed_.forget(observed);
            history.excuse = "a value before it has the wrong type or shape";
        } else if (readsWhatItShows_ && !isFloat(observed.storedAs)) {
            local = actual;
        } else {
            local = asConsumed(actual, observed.storedAs, local);
        }
    }

    void record(const ObservedValue& observed, Judgement judgement) {
        judgement.value = observed.value;
        judgement.instance = observed.instance;
        judgement.region = observed_.regionOf(observed.value, observed.instance);
        judgements_.push_back(std::move(judgement));
    }

    void beforeNode(NodeId /*node*/, const Instance& /*instance*/) override {}

    // The values of a body share one history, since its trips feed each other.
    void afterNode(NodeId node, const Instance& instance, std::vector<Datum>& results) override {
        for (std::size_t i = 0; i < results.size() && !instance.empty(); ++i) {
            const ValueId output = graph_[node].outputs[i];
            const ObservedValue* observed = output ? observed_.find(output, instance) : nullptr;
            const auto awaited = awaited_.find(observed);
            if (pass_ == Pass::Pure) {
                if (awaited != awaited_.end())
                    awaited->second = relativeDifference(observed->data.load(), results[i].tensor);
            } else if (awaited != awaited_.end()) {
                History history = upstream_;
                replace(*observed, observed->data.load(), awaited->second, results[i], history);
                upstream_.add(history);
                awaited_.erase(awaited);
            } else if (observed != nullptr) {
                results[i] = observed->data.load();
            }
        }
    }

    const Graph& graph_;
    const std::vector<Tolerance>& tolerances_;
    InterpreterOptions options_;
    bool readsWhatItShows_;
    Observations observed_;
    RoundingTrials trials_;
    std::vector<Datum> local_;
    std::vector<Datum> pure_;
    std::vector<History> history_;
    std::vector<NodeId> lastReader_;
    std::vector<Judgement> judgements_;

    // Of the node in hand.
    Pass pass_ = Pass::Local;
    History upstream_;
    std::map<const ObservedValue*, double> awaited_;  // Not yet judged in its bodies, with their accumulated errors.
    std::string refusal_;
};

}  // namespace

std::vector<Judgement> judgeTrace(const Trace& trace, const JudgeOptions& options) {
    requireRunnable(*trace.graph);
    const auto byBackend = [](const ObservedValue& value) { return value.producer == Producer::Backend && value.data; };
    if (std::none_of(trace.values.begin(), trace.values.end(), byBackend)) return {};
    return TraceJudge(trace, options).run();
}

}  // namespace opscope
