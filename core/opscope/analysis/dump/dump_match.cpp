#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include <opscope/analysis/dump/forms.h>
#include <opscope/analysis/dump/pairing.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

using namespace dump;

bool isHalf(ElementType type) {
    return type == ElementType::Float16 || type == ElementType::BFloat16;
}

bool nearlyEqual(const Tensor& saved, const Tensor& own, ElementType storedAs) {
    if (saved.shape() != own.shape()) return false;
    if (!isFloat(own.type()) || !isFloat(saved.type())) return contentHash(saved) == contentHash(own);
    const ElementType narrow = isHalf(storedAs) ? storedAs : own.type();
    return contentHash(saved.converted(narrow)) == contentHash(own.converted(narrow));
}

class Matcher {
public:
    Matcher(const Model& model, const Dump& dump, const DumpOptions& options)
        : model_(model), graph_(*model.graph), dump_(dump), options_(options), matches_(result_.match.entries) {}

    MatchedDump run() {
        matches_ = matchNames(graph_, dump_, options_.map);
        const std::vector<ModuleHint> hints = findModules(graph_, dump_);
        distrustNames(hints);
        findUnnamedInputs();
        findStorage();
        prepareFeeds();
        checkInputsAndWeights();
        buildTrace(pairResults(graph_, dump_, result_.inputs.feeds, hints, result_.match, options_.progress));
        return std::move(result_);
    }

private:
    const LazyTensor& saved(std::size_t entry) const { return dump_.entries[entry].tensor; }

    /// Exporters number values as "relu_1" and "linear_2". In a dump of modules or of another export, such a name
    /// may mean another tensor, so there the values decide.
    void distrustNames(const std::vector<ModuleHint>& hints) {
        const auto byName = [&](std::size_t i) {
            return matches_[i].value && graph_[matches_[i].value].producer && !dump_.entries[i].value &&
                   matches_[i].rule != MatchRule::Map;
        };
        std::size_t named = 0;
        std::size_t modules = 0;
        for (std::size_t i = 0; i < matches_.size(); ++i) {
            named += byName(i) && hints[i].path.empty() ? 1 : 0;
            modules += matches_[i].rule == MatchRule::None && !hints[i].path.empty() ? 1 : 0;
        }
        const std::vector<ValueId>& outputs = graph_.main().outputs;
        for (std::size_t i = 0; modules > 0 && modules >= named && i < matches_.size(); ++i) {
            const bool isOutput = std::count(outputs.begin(), outputs.end(), matches_[i].value) > 0;
            if (byName(i) && (!isOutput || !hints[i].path.empty())) matches_[i] = {.name = matches_[i].name};
        }
    }

    std::size_t entryOf(ValueId value) const {
        const auto holds = [&](const EntryMatch& match) { return match.value == value; };
        return static_cast<std::size_t>(std::find_if(matches_.begin(), matches_.end(), holds) - matches_.begin());
    }

    /// The shape that an entry has as an input, and whether it is channels-last. Nothing if it cannot be that input.
    std::optional<std::pair<Shape, bool>> asInput(std::size_t entry, ValueId input) const {
        const Type& declared = graph_[input].declared;
        const Shape& shape = saved(entry).shape();
        const auto allowed = [&](const Shape& s) { return !contradicts(Type::fixed(declared.element, s), declared); };
        if (allowed(shape)) return std::pair(shape, false);
        Shape first = shape;
        if (first.size() > 2) std::rotate(first.begin() + 1, first.end() - 1, first.end());
        if (allowed(first)) return std::pair(first, true);
        const std::optional<Shape> fixed = declared.fixedShape();
        if (fixed && fits(shape, *fixed)) return std::pair(*fixed, false);
        if (fixed && fitsChannelsLast(shape, *fixed)) return std::pair(*fixed, true);
        return std::nullopt;
    }

    /// Hooks do not know the names that an export gives its inputs and outputs.
    void findUnnamedInputs() {
        for (const ValueId input : requiredInputs(graph_)) {
            for (std::size_t i = 0; i < matches_.size() && entryOf(input) == matches_.size(); ++i) {
                std::string stem = matches_[i].name;
                std::erase_if(stem,
                              [](char c) { return std::string_view("0123456789[]_.:#").find(c) != std::string::npos; });
                const bool soNamed = stem == "input" || stem == "inputs" || stem == "arg" || stem == "args" ||
                                     stem == "x" || matches_[i].name.starts_with("input[") ||
                                     dump_.entries[i].producer == Producer::Input;
                if (matches_[i].rule != MatchRule::None || !soNamed || !asInput(i, input) ||
                    isFloat(saved(i).type()) != isFloat(graph_[input].declared.element))
                    continue;
                matches_[i].value = input;
                matches_[i].rule = MatchRule::Position;
            }
        }
        const std::vector<ValueId>& outputs = graph_.main().outputs;
        for (EntryMatch& match : matches_) {
            if (outputs.size() != 1 || match.name != "output" || match.rule != MatchRule::None) continue;
            if (entryOf(outputs[0]) == matches_.size()) match = {match.name, outputs[0], MatchRule::Position};
        }
    }

    /// Whole numbers fit every type, so such an entry counts as narrow only if all the telling ones are.
    void findStorage() {
        std::vector<Narrowness> found(matches_.size(), {false, false, false});
        Narrowness all;
        for (std::size_t i = 0; i < matches_.size(); ++i) {
            const ValueId value = matches_[i].value;
            const ElementType type = saved(i).type();
            const ElementType declared = value ? graph_[value].declared.element : ElementType::Undefined;
            if (matches_[i].rule == MatchRule::Dropped) continue;
            if (isHalf(type)) {
                found[i] = {type == ElementType::Float16, type == ElementType::BFloat16, true};
            } else if (type == ElementType::UInt16 && !isInteger(declared) && !usesType(type)) {
                found[i] = {false, true, true};
            } else if (type == ElementType::Float32 || type == ElementType::Float64) {
                found[i] = narrownessOf(saved(i).load());
            }
            if (!found[i].telling || (value && !graph_[value].producer)) continue;
            all = {all.float16 && found[i].float16, all.bfloat16 && found[i].bfloat16, true};
        }
        const bool narrow = all.telling && (all.float16 || all.bfloat16);
        for (std::size_t i = 0; i < matches_.size(); ++i) {
            matches_[i].storedAs = dump_.entries[i].storedAs;
            if (!found[i].telling && !narrow) continue;
            if (found[i].float16) matches_[i].storedAs = ElementType::Float16;
            if (found[i].bfloat16 && (all.bfloat16 || !narrow)) matches_[i].storedAs = ElementType::BFloat16;
        }
        Precision& precision = result_.match.precision;
        precision = dump_.precision;
        if (narrow && !usesType(all.bfloat16 ? ElementType::BFloat16 : ElementType::Float16))
            precision = all.bfloat16 ? Precision::BFloat16 : Precision::Float16;
        result_.match.precisionAssumed = !options_.precision && precision != Precision::Float32;
        precision = options_.precision.value_or(precision);
        if (!result_.match.precisionAssumed) return;
        result_.notes.push_back(
            fmt::format("the dump is {0} throughout, so it is judged as with --precision {0}; if "
                        "the runtime only stored it so, --precision f32 is stricter",
                        toString(precision)));
    }

    bool usesType(ElementType type) const {
        return std::any_of(graph_.values.begin(), graph_.values.end(), [&](const Value& value) {
            return value.declared.element == type || value.weight.type() == type;
        });
    }

    Tensor inputTensor(std::size_t entry) {
        EntryMatch& match = matches_[entry];
        const Type& declared = graph_[match.value].declared;
        const auto form = asInput(entry, match.value);
        const ElementType type = declared.element == ElementType::Undefined ? saved(entry).type() : declared.element;
        const LazyTensor tensor = form ? restore(saved(entry), type, form->first, form->second) : LazyTensor();
        if (!tensor || tensor.type() != type) {
            fail(fmt::format("{} is {}{} in the dump, but the model needs {}", quote(match.name),
                             toString(saved(entry).type()), toString(saved(entry).shape()),
                             printable(toString(declared))),
                 "drop it with --map " + shellWord(match.name + "=") + " and give --inputs");
        }
        match.channelsLast = form->second;
        return tensor.load();
    }

    /// Files come first, then the dump, then generated data.
    void prepareFeeds() {
        std::map<ValueId, Datum> held;
        InputOptions options = options_.inputs;
        const std::vector<ValueId> required = requiredInputs(graph_);
        for (const ValueId input : required) {
            const std::size_t entry = entryOf(input);
            if (entry == matches_.size()) continue;
            held[input] = inputTensor(entry);
            if (options.files.empty())
                options.shapes.push_back(labelOf(graph_, input) + ":" + toString(held[input].tensor.shape()));
        }
        PreparedInputs& inputs = result_.inputs;
        if (held.size() == required.size() && options.files.empty()) {
            for (const ValueId input : required) inputs.feeds.emplace_back(input, held[input]);
            return;
        }
        inputs = prepareInputs(model_, options);
        for (auto& [input, datum] : inputs.feeds) {
            if (held.contains(input) && std::erase(inputs.generated, input) > 0) datum = held[input];
        }
        if (inputs.generated.empty())
            std::erase_if(inputs.warnings,
                          [](const Diagnostic& why) { return why.cause.starts_with("no file gives"); });
        result_.match.guessedInputs = inputs.generated;
    }

    void checkInputsAndWeights() {
        Feeds& feeds = result_.inputs.feeds;
        for (std::size_t i = 0; i < matches_.size(); ++i) {
            EntryMatch& match = matches_[i];
            if (!match.value || graph_[match.value].producer || !dump_.entries[i].instance.empty()) continue;
            const auto fed =
                std::find_if(feeds.begin(), feeds.end(), [&](const auto& f) { return f.first == match.value; });
            const Tensor own = fed != feeds.end() ? fed->second.tensor : graph_[match.value].weight.load();
            match.role = fed != feeds.end() ? EntryRole::Input : EntryRole::Weight;
            const bool same = match.channelsLast ? saved(i).size() == own.size() : fits(saved(i).shape(), own.shape());
            match.differs = !same || !nearlyEqual(restore(saved(i), own.type(), own.shape(), match.channelsLast).load(),
                                                  own, match.storedAs);
            if (!match.differs) continue;
            const std::vector<ValueId>& inputs = graph_.main().inputs;
            if (fed == feeds.end() && dump_.entries[i].producer == Producer::Input &&
                std::count(inputs.begin(), inputs.end(), match.value) > 0) {
                feeds.emplace_back(match.value, inputTensor(i));  // The traced run overrode this default.
                match.role = EntryRole::Input;
                match.differs = false;
            }
        }
    }

    void buildTrace(const std::vector<LazyTensor>& tensors) {
        Trace& trace = result_.trace;
        trace.graph = model_.graph;
        trace.run = RunInfo{.backend = "dump",
                            .seed = dump_.seed != 0 ? dump_.seed : options_.inputs.seed,
                            .outcome = Outcome::Finished,
                            .precision = result_.match.precision};
        const auto add = [&](ValueId value, const Instance& at, Producer by, const LazyTensor& data, ElementType as) {
            trace.values.push_back(
                {value, at, by, data.type(), data.shape(), computeStatistics(data.load()), data, as});
        };
        for (const auto& [input, datum] : result_.inputs.feeds) {
            if (datum.tensor) add(input, {}, Producer::Input, datum.tensor, ElementType::Undefined);
        }
        std::vector<std::size_t> step(graph_.nodes.size());
        for (std::size_t i = 0; i < graph_.main().nodes.size(); ++i) step[graph_.main().nodes[i].index()] = i;
        std::vector<std::pair<std::size_t, std::size_t>> order;
        for (std::size_t i = 0; i < matches_.size(); ++i) {
            const Instance& instance = dump_.entries[i].instance;
            if (!instance.empty() && matches_[i].value) {
                matches_[i].role = EntryRole::Result;
                order.emplace_back(step[instance.front().node.index()], i);
            } else if (tensors[i]) {
                order.emplace_back(step[graph_[matches_[i].value].producer.index()], i);
            }
        }
        if (order.empty()) failUnmatched();
        std::sort(order.begin(), order.end());
        for (const auto& [place, i] : order) {
            const LazyTensor& data = tensors[i] ? tensors[i] : saved(i);
            ElementType& storedAs = matches_[i].storedAs;
            if (data.type() == ElementType::Float64 && saved(i).type() == ElementType::Float32 && !isHalf(storedAs))
                storedAs = ElementType::Float32;
            if (!isFloat(data.type()) || bitWidth(data.type()) <= 16) storedAs = ElementType::Undefined;
            add(matches_[i].value, dump_.entries[i].instance, dump_.entries[i].producer, data, storedAs);
        }
    }

    [[noreturn]] void failUnmatched() const {
        std::vector<std::string> theirs;
        std::vector<std::string> ours;
        for (const EntryMatch& match : matches_) theirs.push_back(match.name);
        for (const NodeId id : graph_.main().nodes) {
            for (const ValueId value : graph_[id].outputs) {
                if (value) ours.push_back(labelOf(graph_, value));
            }
        }
        throw Error({.cause = "nothing in the dump matches a value that the model computes",
                     .remedy = result_.match.guessedInputs.empty()
                                   ? "pair them with --map DUMPNAME=VALUE"
                                   : "give the dump's inputs with --inputs, or pair names with --map DUMPNAME=VALUE",
                     .notes = {"the dump has " + (theirs.empty() ? "no tensors" : listOf(theirs)),
                               "the model has " + listOf(ours)}});
    }

    const Model& model_;
    const Graph& graph_;
    const Dump& dump_;
    const DumpOptions& options_;
    MatchedDump result_;
    std::vector<EntryMatch>& matches_;
};

}  // namespace

std::string_view toString(MatchRule rule) {
    constexpr std::string_view kNames[] = {"none",      "dropped",  "map",    "name", "mangled name",
                                           "node name", "position", "module", "value"};
    return kNames[static_cast<std::size_t>(rule)];
}

std::string_view toString(EntryRole role) {
    constexpr std::string_view kNames[] = {"unmatched", "doubtful", "result", "repeat", "input", "weight"};
    return kNames[static_cast<std::size_t>(role)];
}

MatchedDump matchDump(const Model& model, const Dump& dump, const DumpOptions& options) {
    requireRunnable(*model.graph);
    return Matcher(model, dump, options).run();
}

std::optional<Precision> likelyPrecision(const Trace& trace) {
    if (trace.run.value().precision != Precision::Float32) return std::nullopt;
    std::size_t faults = 0;
    double largest = 0;
    for (const Judgement& judgement : trace.judgements) {
        if (judgement.verdict != Verdict::Fault) continue;
        if (judgement.wrongElements == 0 || !(judgement.localError < 3e-2)) return std::nullopt;
        largest = std::max(largest, judgement.localError);
        ++faults;
    }
    // Narrow arithmetic shows all over a graph; a bug, in one place.
    if (faults == 0 || (faults == 1 && trace.judgements.size() > 2)) return std::nullopt;
    return largest < 2e-3 ? Precision::Float16 : Precision::BFloat16;
}

}  // namespace opscope
