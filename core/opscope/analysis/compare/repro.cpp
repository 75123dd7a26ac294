#include <algorithm>
#include <cstdio>
#include <filesystem>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <opscope/analysis/compare/repro.h>
#include <opscope/analysis/compare/repro_case.h>
#include <opscope/analysis/redact_data.h>
#include <opscope/base/file.h>
#include <opscope/base/scratch.h>
#include <opscope/base/text.h>
#include <opscope/formats/onnx/onnx_export.h>
#include <opscope/formats/tensor_file.h>

namespace opscope {
namespace {

namespace fs = std::filesystem;

constexpr const char* kModel = "model.onnx";
constexpr const char* kData = "test_data_set_0";
constexpr const char* kActual = "actual.npz";
constexpr const char* kReadme = "README.txt";

/// It also tells our folder from one of the user's with the same layout.
constexpr std::string_view kReadmeText =
    "Written by `opscope compare --repro`.\n\n"
    "model.onnx       the nodes at fault\n"
    "test_data_set_0  their inputs, and the outputs that the reference computes from them\n"
    "actual.npz       for a dump only: the outputs that the runtime gave\n";

bool holdsOnlyARepro(const fs::path& folder) {
    if (!fs::is_regular_file(folder / kReadme) || readFile(folder / kReadme) != kReadmeText) return false;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        const std::string name = entry.path().lexically_relative(folder).string();
        const bool ours = name == kModel || name == "model.onnx.data" || name == kData || name == kActual ||
                          name == kReadme || matchesGlob("test_data_set_0/input_*.pb", name) ||
                          matchesGlob("test_data_set_0/output_*.pb", name);
        if (!ours) return false;
    }
    return true;
}

/// A folder beside the target, which takes its place in one step.
class StagedFolder {
public:
    explicit StagedFolder(const std::string& target) : target_(fs::weakly_canonical(fs::absolute(target))) {
        if (!target_.has_filename()) target_ = target_.parent_path();
        fs::create_directories(target_.parent_path());
        std::string pattern = (target_.parent_path() / ".repro-XXXXXX").string();
        if (::mkdtemp(pattern.data()) == nullptr)
            fail(fmt::format("cannot write beside {}", quote(target)), "choose a folder that you may write to");
        holder_ = pattern;
        markUnfinished(holder_);
    }
    ~StagedFolder() {
        std::error_code ignored;
        fs::remove_all(holder_, ignored);
        unmarkUnfinished(holder_);
    }
    StagedFolder(const StagedFolder&) = delete;
    StagedFolder& operator=(const StagedFolder&) = delete;

    fs::path path() const { return holder_ / "new"; }

    void commit() const {
        checkReproFolder(target_);
        const bool replaces = fs::exists(target_);
        if (replaces && ::renameat2(AT_FDCWD, path().c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0) return;
        unmarkUnfinished(holder_);  // For a moment it holds the only copy of the earlier repro.
        if (replaces) fs::rename(target_, holder_ / "old");
        std::error_code error;
        fs::rename(path(), target_, error);
        if (error && replaces) fs::rename(holder_ / "old", target_);
        if (error) fail(fmt::format("cannot write {}: {}", quote(target_.string()), error.message()));
    }

private:
    fs::path target_;
    fs::path holder_;
};

void replaceElements(Datum& datum, ValueId input, const StandIns& standIns) {
    if (datum.tensor && !standIns.isStructural(input, datum.tensor)) datum.tensor = standIns.input(input, datum.tensor);
    for (Datum& item : datum.items) replaceElements(item, input, standIns);
}

void redact(ReproCase& test, const Trace& trace, const Redaction& hide) {
    if (hide.weights || hide.values) {
        const StandIns standIns(test.graph);
        // An operand such as an embedding's result holds rows of a weight.
        const std::vector<bool> showsWeights = valuesThatShowWeights(*trace.graph);
        std::vector<bool> hidden(test.graph.values.size());
        for (const auto& [whole, part] : test.values) hidden[part.index()] = hide.values || showsWeights[whole.index()];
        for (auto& [input, datum] : test.feeds) {
            if (hidden[input.index()]) replaceElements(datum, input, standIns);
        }
        test.observedOutputs.clear();
    }
    test.graph = redactGraph(test.graph, hide, WeightStandIn::Synthetic);
}

void writeFiles(ReproCase& test, const fs::path& folder, const InterpreterOptions& options) {
    Graph& graph = test.graph;
    fs::create_directories(folder / kData);
    const auto write = [&](const char* role, std::size_t number, ValueId value, const Datum& datum) {
        writeFile(folder / kData / fmt::format("{}_{}.pb", role, number), serializeOnnxDatum(datum, graph[value].name));
    };
    for (std::size_t i = 0; i < test.feeds.size(); ++i) write("input", i, test.feeds[i].first, test.feeds[i].second);
    const std::vector<Datum> expected = evaluateGraph(graph, test.feeds, options);
    for (std::size_t i = 0; i < expected.size(); ++i) {
        graph[graph.main().outputs[i]].declared = typeOf(expected[i]);
        write("output", i, graph.main().outputs[i], expected[i]);
    }
    saveOnnx(graph, folder / kModel, {.progress = options.progress});
    writeFile(folder / kReadme, kReadmeText);
}

void writeActual(const ReproCase& test, const std::string& path) {
    std::vector<NamedTensor> tensors;
    for (const ObservedValue& value : test.observedOutputs) {
        // The narrow type tells the next comparison how much rounding to allow.
        const bool narrow = value.storedAs == ElementType::Float16;
        tensors.push_back(
            {test.graph[value.value].name, narrow ? value.data.load().converted(value.storedAs) : value.data});
    }
    writeNpz(path, tensors);
}

/// The options, for the values of the case.
JudgeOptions judgingOf(const ReproCase& test, JudgeOptions judging) {
    std::erase_if(judging.tolerances, [&](const Tolerance& each) {
        return each.value && (!test.values.contains(each.value) || !test.graph[test.values.at(each.value)].producer);
    });
    for (Tolerance& each : judging.tolerances) each.value = each.value ? test.values.at(each.value) : ValueId();
    return judging;
}

/// An option that names a node follows it to its redacted name.
RunOptions backendOf(const ReproCase& test, const Graph& whole, RunOptions backend) {
    backend.observe.clear();
    for (Property& option : backend.backendOptions) {
        for (std::size_t i = 0; i < test.nodes.size(); ++i) {
            if (option.value != whole[test.nodes[i]].name) continue;
            option.value = test.graph.nodes[i].name;
            break;
        }
    }
    return backend;
}

/// Judges the file as it was written, in which values have other ids.
Trace rerun(const ReproCase& test, const std::string& path, JudgeOptions judging, const RunOptions& backend,
            const ReproOptions& options) {
    const Model model = openModel(path);
    const auto reopened = [&](ValueId value) {
        for (std::size_t index = 0; value && index < model.graph->values.size(); ++index) {
            const Value& candidate = model.graph->values[index];
            if (candidate.block == Graph::kMain && candidate.name == test.graph[value].name) return ValueId(index);
        }
        return ValueId();
    };
    Feeds feeds = test.feeds;
    for (auto& feed : feeds) feed.first = reopened(feed.first);
    for (Tolerance& each : judging.tolerances) each.value = reopened(each.value);
    if (options.backend != nullptr) {
        const auto run = [&](const RunOptions& chosen) {
            return options.run ? options.run(model, feeds, chosen) : runGraph(model.graph, feeds, chosen);
        };
        return compareBackend(run, backend, judging).trace;
    }
    Trace dump{.graph = model.graph, .run = RunInfo{.outcome = Outcome::Finished, .precision = judging.precision}};
    for (const auto& [input, datum] : feeds) {
        dump.values.push_back({.value = input,
                               .producer = Producer::Input,
                               .type = datum.tensor.type(),
                               .shape = datum.tensor.shape(),
                               .data = datum.tensor});
    }
    for (const ObservedValue& value : test.observedOutputs)
        dump.values.emplace_back(value).value = reopened(value.value);
    dump.judgements = judgeTrace(dump, judging);
    return dump;
}

void settleCheck(Repro& repro, const Trace& again, const ReproOptions& options) {
    const Comparison found = summariseComparison(again);
    const Outcome outcome = again.run->outcome;
    const bool synthetic = options.redaction.weights || options.redaction.values;
    const std::string how = options.backend == nullptr ? "with the dump's values"
                            : synthetic                ? "with synthetic data"
                                                       : "by itself";
    if (found.culprit) {
        repro.check = ReproCheck::StillFails;
        repro.note = fmt::format("it {} {}",
                                 !found.faults.empty()         ? "still fails"
                                 : outcome == Outcome::Crashed ? "crashes"
                                                               : "hangs",
                                 how);
    } else if (outcome != Outcome::Finished) {
        repro.note = "it could not be checked: " + again.run->failure.cause;
    } else if (found.checkedValues() == 0 || found.unchecked > 0) {
        repro.note = "it could not be checked: its values could not be judged " + how;
    } else {
        repro.check = ReproCheck::Passes;
        repro.note = fmt::format("it does NOT fail {}: the fault needs {}the rest of the model, or comes and goes", how,
                                 synthetic ? "the real data or " : "");
    }
}

std::string commandFor(const ReproCase& test, const JudgeOptions& judging, const RunOptions& backend,
                       const ReproOptions& options) {
    const fs::path folder = options.folder.starts_with('-') ? "./" + options.folder : options.folder;
    std::string command = "opscope compare " + shellWord((folder / kModel).string());
    const auto add = [&](const char* flag, const std::string& value) {
        command += fmt::format(" {} {}", flag, shellWord(value));
    };
    if (!test.feeds.empty()) add("--inputs", folder / kData);
    if (options.backend == nullptr) {
        add("--against", folder / kActual);
    } else {
        add("--backend", backend.backend);
        for (const auto& [key, value] : backend.backendOptions) add("--backend-option", key + "=" + value);
        if (backend.record == Record::Everything) command += " --no-fusion";
        if (backend.threads != 0) add("--threads", std::to_string(backend.threads));
        if (backend.seed != 0) add("--seed", std::to_string(backend.seed));
        if (options.timeoutSeconds > 0) add("--timeout", fmt::format("{}", options.timeoutSeconds));
    }
    if (judging.precision != Precision::Float32) add("--precision", std::string(toString(judging.precision)));
    for (const Tolerance& each : judging.tolerances) {
        const std::string prefix = each.value ? test.graph[each.value].name + ":" : "";
        if (each.absolute) add("--atol", fmt::format("{}{}", prefix, *each.absolute));
        if (each.relative) add("--rtol", fmt::format("{}{}", prefix, *each.relative));
    }
    return command;
}

}  // namespace

void checkReproFolder(const std::string& folder) {
    try {
        if (!fs::exists(folder)) {
            fs::path parent = fs::absolute(folder);
            while (!fs::exists(parent)) parent = parent.parent_path();
            if (fs::is_directory(parent) && ::access(parent.c_str(), W_OK) == 0) return;
            fail(fmt::format("cannot make the folder {}", quote(folder)), "choose a place that you may write to");
        }
        if (fs::is_directory(folder) && (fs::is_empty(folder) || holdsOnlyARepro(folder))) return;
    } catch (const fs::filesystem_error& error) {
        fail(fmt::format("cannot use the folder {}: {}", quote(folder), error.code().message()), "choose another");
    }
    fail(fmt::format("{} holds something other than an earlier repro", quote(folder)), "name a new or empty folder");
}

Repro writeRepro(const Trace& trace, const Comparison& comparison, const ReproOptions& options) {
    Repro repro{.folder = options.folder};
    if (!comparison.culprit) {
        repro.note = "there is no culprit";
        return repro;
    }
    checkReproFolder(options.folder);
    ReproCase test = cutOutCulprit(trace, comparison, options.judging.progress);
    if (options.redaction.any()) {
        redact(test, trace, options.redaction);
        repro.redacted = redactedKinds(options.redaction);
        repro.remains = whatRemains(test.graph, options.redaction, true);
    }
    const StagedFolder staged(options.folder);
    writeFiles(test, staged.path(), {.seed = trace.run ? trace.run->seed : 0, .progress = options.judging.progress});
    const JudgeOptions judging = judgingOf(test, options.judging);
    const RunOptions backend =
        options.backend != nullptr ? backendOf(test, *trace.graph, *options.backend) : RunOptions();
    if (options.backend == nullptr && test.observedOutputs.empty()) {
        repro.note = fmt::format(
            "it was not checked, since the dump's values do not go with its data: run it in your runtime, and save the "
            "outputs there as {}",
            kActual);
    } else {
        if (options.backend == nullptr) writeActual(test, staged.path() / kActual);
        settleCheck(repro, rerun(test, staged.path() / kModel, judging, backend, options), options);
    }
    staged.commit();
    repro.written = true;
    repro.nodes = test.nodes;
    repro.command = commandFor(test, judging, backend, options);
    return repro;
}

}  // namespace opscope
