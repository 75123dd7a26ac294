// Entries that no name settles are paired in rounds. A round runs the reference with the pairs of the last round put
// in place of its own results, samples every result, and pairs afresh:
//   1. entries that agree with a result, the closest first;
//   2. entries that differ, with the result that their module's path or their correlation points to.
// The second step keeps a faulty tensor in the comparison. Once it is in place, those after it agree again, so that
// their pairs no longer rest on correlation. A round costs one reference run; memory holds live values and samples.
#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include <opscope/analysis/dump/forms.h>
#include <opscope/analysis/dump/pairing.h>
#include <opscope/base/text.h>
#include <opscope/eval/inference.h>
#include <opscope/ir/describe.h>

namespace opscope::dump {
namespace {

constexpr int kMostRounds = 6;
constexpr std::size_t kNone = SIZE_MAX;

/// Correlation over fewer elements than this is too easily chance.
constexpr std::size_t kFewestCorrelated = 8;

struct Result {
    ElementType type = ElementType::Undefined;
    Shape shape;
    Sample first;
    Sample last;
};

struct Candidate {
    std::size_t entry = kNone;
    ValueId value;
    Likeness likeness;
    bool last = false;
    bool byModule = false;
};

class Pairer final : public NodeObserver {
public:
    Pairer(const Graph& graph, const Dump& dump, const std::vector<ModuleHint>& hints, DumpMatch& match)
        : graph_(graph),
          dump_(dump),
          hints_(hints),
          matches_(match.entries),
          close_(match.precision == Precision::Float32    ? 1e-4
                 : match.precision == Precision::BFloat16 ? 2e-2
                                                          : 3e-3),
          results_(graph.values.size()),
          owner_(graph.values.size(), kNone),
          samples_(dump.entries.size()) {
        for (std::size_t i = 0; i < matches_.size(); ++i) {
            const ValueId value = matches_[i].value;
            if (value && graph[value].producer && dump.entries[i].instance.empty()) named_.push_back(i);
            if (matches_[i].rule == MatchRule::None && isNumeric(saved(i).type())) open_.push_back(i);
        }
    }

    std::vector<LazyTensor> run(const Feeds& feeds, Progress* progress) {
        InputFacts facts;
        for (const auto& [value, datum] : feeds) facts.emplace_back(value, Fact{typeOf(datum), datum.tensor});
        const GraphTypes types = inferTypes(graph_, facts, progress);
        bool settled = open_.empty();
        for (const std::size_t i : named_) {
            const Type& type = types[matches_[i].value];
            const std::optional<Shape> shape = type.fixedShape();
            if (shape) results_[matches_[i].value.index()] = {type.element, *shape};
            settled = settled && shape && type.element != ElementType::Undefined;
        }
        settled = chooseLayouts() && settled;
        for (int round = 0; round < kMostRounds && !settled; ++round) {
            placed_ = owner_;
            try {
                evaluateGraph(graph_, feeds, {.seed = dump_.seed, .observer = this, .progress = progress});
            } catch (const Error&) {
                // A wrong tensor in place may spoil an index. The pairs stand, and the judge says what is wrong.
                if (round == 0) throw;
                break;
            }
            chooseLayouts();
            settled = pairOpen() || (round > 0 && placed_ == owner_);
        }
        std::vector<LazyTensor> tensors(matches_.size());
        for (const std::size_t i : owner_) {
            if (i == kNone) continue;
            tensors[i] = restored(i);
            const Shape& shape = tensors[i].shape();
            matches_[i].role = EntryRole::Result;
            matches_[i].reshaped = saved(i).shape() != (matches_[i].channelsLast ? channelsLast(shape) : shape);
        }
        return tensors;
    }

    void beforeNode(NodeId /*node*/, const Instance& /*instance*/) override {}

    void afterNode(NodeId node, const Instance& instance, std::vector<Datum>& data) override {
        for (std::size_t i = 0; instance.empty() && i < data.size(); ++i) {
            const ValueId value = graph_[node].outputs[i];
            const Tensor tensor = data[i].tensor;
            if (!value || !tensor) continue;
            results_[value.index()] = {tensor.type(), tensor.shape(), sampleOf(tensor),
                                       tensor.rank() > 2 ? sampleOf(tensor, true) : Sample()};
            const std::size_t entry = ranOnce_ ? placed_[value.index()] : kNone;
            if (entry == kNone) continue;
            const LazyTensor observed = restored(entry);
            if (observed.type() == tensor.type() && observed.shape() == tensor.shape()) data[i] = observed.load();
        }
    }

private:
    const LazyTensor& saved(std::size_t entry) const { return dump_.entries[entry].tensor; }

    LazyTensor restored(std::size_t entry) const {
        const EntryMatch& match = matches_[entry];
        const Result& result = results_[match.value.index()];
        const Shape& shape = saved(entry).shape();
        const bool last = match.channelsLast && fitsChannelsLast(shape, result.shape);
        return restore(saved(entry), result.type, last || fits(shape, result.shape) ? result.shape : shape, last);
    }

    const Sample& sample(std::size_t entry) {
        if (samples_[entry].elements.empty()) {
            const LazyTensor& tensor = saved(entry);
            const bool raw = matches_[entry].storedAs == ElementType::BFloat16;
            samples_[entry] =
                sampleOf(restore(tensor, raw ? ElementType::Float32 : tensor.type(), tensor.shape(), false).load());
        }
        return samples_[entry];
    }

    /// Of the named entries. Returns whether their shapes left no doubt.
    bool chooseLayouts() {
        std::size_t surelyFirst = 0;
        std::size_t surelyLast = 0;
        std::vector<std::size_t> ambiguous;
        for (const std::size_t i : named_) {
            owner_[matches_[i].value.index()] = i;
            const Shape& shape = results_[matches_[i].value.index()].shape;
            const bool first = fits(saved(i).shape(), shape);
            const bool last = fitsChannelsLast(saved(i).shape(), shape);
            matches_[i].channelsLast = last && !first;
            if (first && last) ambiguous.push_back(i);
            surelyLast += last && !first ? 1 : 0;
            surelyFirst += first && !last && fitsChannelsLast(channelsLast(shape), shape) ? 1 : 0;
        }
        // Among channels-first tensors, one that is transposed is a fault and no layout.
        if (surelyFirst > 0 && surelyLast == 0) return true;
        for (const std::size_t i : ambiguous) {
            const Result& result = results_[matches_[i].value.index()];
            const double first = likenessOf(sample(i), result.first).distance;
            const double last = likenessOf(sample(i), result.last).distance;
            matches_[i].channelsLast = last < first / 2 || (surelyLast > surelyFirst && first >= last / 2);
        }
        return ambiguous.empty();
    }

    /// The results that the last run computed from the entry itself, whose likeness to it is no evidence.
    std::set<ValueId> echoesOf(std::size_t entry) const {
        std::set<ValueId> echoes;
        std::vector<ValueId> pending;
        if (const auto at = std::find(placed_.begin(), placed_.end(), entry); at != placed_.end())
            pending.emplace_back(static_cast<std::uint32_t>(at - placed_.begin()));
        while (!pending.empty()) {
            const ValueId value = pending.back();
            pending.pop_back();
            for (const NodeId reader : graph_[value].consumers) {
                for (const ValueId output : graph_[reader].outputs) {
                    if (output && echoes.insert(output).second && placed_[output.index()] == kNone)
                        pending.push_back(output);
                }
            }
        }
        return echoes;
    }

    /// A folded BatchNorm leaves no node, so its entry, a rescaling of the Conv's, takes the Conv's module.
    void lendModules() {
        for (const std::size_t conv : open_) {
            const std::vector<ValueId>& exits = hints_[conv].exits;
            const Shape& shape = saved(conv).shape();
            // Any two points lie on a line, so a channel needs more.
            if (exits.size() != 1 || !looksFolded(exits[0]) || borrowers_.contains(conv) || shape.size() < 2 ||
                saved(conv).size() < 4 * static_cast<std::size_t>(shape[1]))
                continue;
            const Tensor tensor = saved(conv).load();
            for (const std::size_t norm : open_) {
                if (!hints_[norm].path.empty() || repeats_.contains(norm) || saved(norm).shape() != shape ||
                    !isScaledByChannel(tensor, saved(norm).load(), close_))
                    continue;
                hints_[norm] = hints_[conv];
                borrowers_.insert(norm);
                break;
            }
        }
    }

    /// The results that an entry could be, in execution order.
    std::vector<Candidate> candidatesOf(std::size_t entry, const std::vector<ValueId>& sameSize) {
        std::vector<Candidate> found;
        const std::vector<ValueId>& exits = hints_[entry].exits;
        const bool isReal = isFloat(saved(entry).type()) || matches_[entry].storedAs == ElementType::BFloat16;
        const std::set<ValueId> echoes = echoesOf(entry);
        for (const ValueId value : sameSize) {
            const Result& result = results_[value.index()];
            if (isFloat(result.type) != isReal || echoes.contains(value)) continue;
            Candidate best{entry, value};
            if (fits(saved(entry).shape(), result.shape)) best.likeness = likenessOf(sample(entry), result.first);
            if (fitsChannelsLast(saved(entry).shape(), result.shape)) {
                const Likeness last = likenessOf(sample(entry), result.last);
                if (last.distance < best.likeness.distance / 2) best = {entry, value, last, true};
            }
            best.byModule = std::count(exits.begin(), exits.end(), value) > 0;
            if (best.likeness.distance < Likeness().distance) found.push_back(best);
        }
        return found;
    }

    bool agrees(const Candidate& pair) const {
        const ElementType type = results_[pair.value.index()].type;
        if (!pair.byModule && (pair.likeness.correlation < 0.9 || saved(pair.entry).size() < 4)) return false;
        return isFloat(type) ? pair.likeness.distance <= std::max(close_, 4 * unitRoundoff(type))
                             : pair.likeness.rank == 0;
    }

    void accept(const Candidate& pair) {
        EntryMatch& match = matches_[pair.entry];
        const ModuleHint& hint = hints_[pair.entry];
        owner_[pair.value.index()] = pair.entry;
        match.value = pair.value;
        match.role = EntryRole::Result;
        match.channelsLast = pair.last;
        match.rule = pair.byModule ? MatchRule::Module : MatchRule::Value;
        match.evidence =
            fmt::format("difference {:.1e}, correlation {:.4f}", pair.likeness.distance, pair.likeness.correlation);
        if (!pair.byModule) return;
        const auto place = std::find(hint.exits.begin(), hint.exits.end(), pair.value) - hint.exits.begin();
        match.evidence = fmt::format("result {} of {} of module {}; {}", place + 1, hint.exits.size(), quote(hint.path),
                                     match.evidence);
    }

    bool isFree(const Candidate& pair) const {
        return owner_[pair.value.index()] == kNone && matches_[pair.entry].role == EntryRole::Unmatched;
    }

    /// Marks an entry that equals an earlier one. The one with the most specific module stands for them all.
    void findRepeats() {
        std::stable_sort(open_.begin(), open_.end(),
                         [&](std::size_t a, std::size_t b) { return hints_[a].path.size() > hints_[b].path.size(); });
        std::map<std::uint64_t, std::size_t> seen;
        for (const std::size_t i : named_) seen.emplace(saved(i).hash(), i);
        for (const std::size_t i : open_) {
            const auto [first, isNew] = seen.emplace(saved(i).hash(), i);
            if (!isNew) repeats_.emplace(i, first->second);
        }
    }

    /// Whether an exporter or optimiser seems to have merged later work into the value's node.
    bool looksFolded(ValueId value) const {
        const Node& node = graph_[graph_[value].producer];
        if (node.op.starts_with("Fused")) return true;
        if (!node.op.starts_with("Conv") && node.op != "Gemm") return false;
        const std::string weight = node.inputs.size() > 1 && node.inputs[1] ? graph_[node.inputs[1]].name : "";
        return weight.starts_with("onnx::Conv") || weight.starts_with("ConvBnFusion") ||
               graph_[value].name.starts_with("getitem") || graph_[value].name.find("batch_norm") != std::string::npos;
    }

    /// Whether the entry is a Conv's output before the BatchNorm that the graph folds into it.
    bool isBeforeFolding(const Candidate& pair) const {
        if (!looksFolded(pair.value) || borrowers_.contains(pair.entry)) return false;
        const Provenance& provenance = graph_.provenance;
        const Scope& scope = provenance.scope(originOf(graph_, graph_[pair.value].producer).scope);
        const bool ownedByNorm = provenance.text(scope.kind).find("Norm") != std::string::npos;
        if (pair.byModule) return !ownedByNorm;
        // With no module to go by, only the BatchNorm's own output has another entry that it is a rescaling of.
        const Tensor tensor = saved(pair.entry).load();
        for (const std::size_t other : open_) {
            if (other == pair.entry || repeats_.contains(other) || saved(other).shape() != tensor.shape()) continue;
            if (likenessOf(samples_[other], samples_[pair.entry]).correlation < 0.2) continue;
            if (!isScaledByChannel(saved(other).load(), tensor, close_)) continue;
            if (!hints_[other].path.empty() || !hints_[pair.entry].path.empty()) return hints_[other].path.empty();
            return other > pair.entry;
        }
        return true;
    }

    /// By value index: the least distance among the nearest paired values downstream.
    std::vector<double> distancesDownstream(std::vector<double> own, bool wasPlaced) {
        for (const std::size_t i : named_) {
            const Result& result = results_[matches_[i].value.index()];
            own[matches_[i].value.index()] =
                likenessOf(sample(i), matches_[i].channelsLast ? result.last : result.first).distance;
        }
        std::vector<double> after(own.size(), Likeness().distance);
        for (std::size_t step = graph_.main().nodes.size(); step-- > 0;) {
            const Node& node = graph_[graph_.main().nodes[step]];
            for (const ValueId output : node.outputs) {
                if (!output || !isFloat(results_[output.index()].type)) continue;
                // What follows an entry that was put in place says nothing of what precedes it.
                if (wasPlaced && placed_[output.index()] != kNone && owner_[output.index()] == kNone) continue;
                const double least = owner_[output.index()] != kNone ? own[output.index()] : after[output.index()];
                forEachRead(node, [&](ValueId in) { after[in.index()] = std::min(after[in.index()], least); });
            }
        }
        return after;
    }

    /// The result that an entry most likely is, though it agrees with none.
    Candidate likeliest(const std::vector<Candidate>& candidates) const {
        Candidate best;
        std::vector<Candidate> inModule;
        for (const Candidate& pair : candidates) {
            if (pair.likeness.correlation > best.likeness.correlation + 1e-9 ||
                (pair.likeness.correlation > best.likeness.correlation - 1e-9 &&
                 pair.likeness.distance < best.likeness.distance))
                best = pair;
            if (pair.byModule) inModule.push_back(pair);
        }
        if (!inModule.empty()) {
            const ModuleHint& hint = hints_[inModule[0].entry];
            if (inModule.size() == hint.calls) return inModule[hint.call];
            const Candidate own = *std::max_element(inModule.begin(), inModule.end(), [](const auto& a, const auto& b) {
                return a.likeness.correlation < b.likeness.correlation;
            });
            if (own.likeness.correlation > 0.5) return own;
        }
        if (!best.value) return {};
        const std::size_t size = saved(best.entry).size();
        return size >= kFewestCorrelated && best.likeness.correlation > (size < 64 ? 0.9 : 0.5) ? best : Candidate();
    }

    /// Neighbouring results look alike, so downstream of a fault two entries may choose the same one. This gives the
    /// loser a free result that it resembles nearly as much, or else its first choice again.
    Candidate runnerUp(const Candidate& first) {
        std::vector<ValueId> free;
        for (std::size_t index = 0; index < results_.size(); ++index) {
            const bool sameSize = elementCount(results_[index].shape) == saved(first.entry).size();
            if (owner_[index] == kNone && graph_.values[index].producer && sameSize) free.emplace_back(index);
        }
        const Candidate next = likeliest(candidatesOf(first.entry, free));
        const bool asGood = next.value && next.byModule == first.byModule &&
                            next.likeness.correlation > first.likeness.correlation - 0.05;
        return asGood ? next : first;
    }

    /// Returns whether another round could teach nothing.
    bool pairOpen() {
        if (!ranOnce_ && !open_.empty()) {
            findRepeats();
            lendModules();
        }
        const bool wasPlaced = std::exchange(ranOnce_, true);
        if (open_.empty()) return true;
        std::map<std::size_t, std::vector<ValueId>> bySize;
        for (const NodeId id : graph_.main().nodes) {
            for (const ValueId value : graph_[id].outputs) {
                if (value) bySize[elementCount(results_[value.index()].shape)].push_back(value);
            }
        }
        std::vector<Candidate> agreeing;
        std::vector<Candidate> differing;
        for (const std::size_t i : open_) {
            if (matches_[i].role == EntryRole::Result) owner_[matches_[i].value.index()] = kNone;
            matches_[i] = {.name = matches_[i].name, .storedAs = matches_[i].storedAs};
            const std::vector<Candidate> candidates = candidatesOf(i, bySize[saved(i).size()]);
            bool agreed = false;
            for (const Candidate& pair : candidates) {
                if (!agrees(pair) || (repeats_.contains(i) && !pair.byModule)) continue;
                agreed = true;
                agreeing.push_back(pair);
            }
            if (const Candidate pair = likeliest(candidates); !agreed && pair.value) differing.push_back(pair);
        }
        const auto order = [&](const Candidate& pair) {
            return std::tuple(pair.likeness.rank, !pair.byModule,
                              saved(pair.entry).shape() != results_[pair.value.index()].shape);
        };
        std::stable_sort(agreeing.begin(), agreeing.end(),
                         [&](const auto& a, const auto& b) { return order(a) < order(b); });
        std::vector<double> distances(results_.size());
        std::map<std::size_t, double> closest;
        for (const Candidate& pair : agreeing) {
            // An entry that lost its closest result to another entry does not settle for a worse one.
            if (closest.emplace(pair.entry, pair.likeness.rank).first->second < pair.likeness.rank || !isFree(pair))
                continue;
            accept(pair);
            distances[pair.value.index()] = pair.likeness.distance;
        }
        pairDiffering(differing, distancesDownstream(distances, wasPlaced), wasPlaced);
        for (const auto& [entry, first] : repeats_) {
            if (matches_[entry].role == EntryRole::Result || matches_[first].rule == MatchRule::None) continue;
            matches_[entry].role = EntryRole::Repeat;
            matches_[entry].value = matches_[first].value;
            matches_[entry].evidence = "equal to " + quote(matches_[first].name);
        }
        return differing.empty() && (wasPlaced || named_.empty());
    }

    void pairDiffering(std::vector<Candidate> differing, const std::vector<double>& downstream, bool wasPlaced) {
        std::stable_sort(differing.begin(), differing.end(), [](const Candidate& a, const Candidate& b) {
            return std::pair(a.byModule, a.likeness.correlation) > std::pair(b.byModule, b.likeness.correlation);
        });
        std::set<ValueId> taken;
        for (const Candidate& first : differing) {
            const Candidate pair = taken.contains(first.value) ? runnerUp(first) : first;
            EntryMatch& match = matches_[pair.entry];
            const std::size_t at = pair.value.index();
            const std::string value = quote(labelOf(graph_, pair.value));
            if (repeats_.contains(pair.entry) && !pair.byModule) continue;
            // Had the node gone wrong, what follows from the reference's result would not agree with the dump.
            const bool refuted =
                !(wasPlaced && placed_[at] == pair.entry) && downstream[at] < pair.likeness.distance / 100;
            if (!isFree(pair)) {
                match.evidence = fmt::format("it is most like {}, which another entry fits better", value);
            } else if (isBeforeFolding(pair)) {
                match.evidence = fmt::format("{} seems to have a later layer, such as BatchNorm, folded in", value);
            } else if (refuted && (!pair.byModule || pair.likeness.correlation < 0.99)) {
                match.role = EntryRole::Doubtful;
                match.value = pair.value;
                match.evidence =
                    fmt::format("it differs from {} by {:.1e} (correlation {:.4f}), yet later values agree", value,
                                pair.likeness.distance, pair.likeness.correlation);
            } else {
                accept(pair);
                taken.insert(pair.value);
            }
        }
    }

    const Graph& graph_;
    const Dump& dump_;
    std::vector<ModuleHint> hints_;
    std::set<std::size_t> borrowers_;  // Entries whose hint is that of the Conv they were folded into.
    std::vector<EntryMatch>& matches_;
    double close_;                     // The distance up to which an entry and a result agree.
    std::vector<Result> results_;      // By value index.
    std::vector<std::size_t> owner_;   // By value index: its entry.
    std::vector<std::size_t> placed_;  // The owners during this round's run.
    std::vector<Sample> samples_;      // By entry.
    std::vector<std::size_t> named_;
    std::vector<std::size_t> open_;
    std::map<std::size_t, std::size_t> repeats_;
    bool ranOnce_ = false;  // The first run is the reference's alone, since layouts are not yet known.
};

}  // namespace

std::vector<LazyTensor> pairResults(const Graph& graph, const Dump& dump, const Feeds& feeds,
                                    const std::vector<ModuleHint>& hints, DumpMatch& match, Progress* progress) {
    return Pairer(graph, dump, hints, match).run(feeds, progress);
}

}  // namespace opscope::dump
