// Runs a folder of ONNX's node tests on the reference:
//   opscope-node-tests FOLDER [PATTERN...] [--departures=FILE] [--least=N]
// It fails on any wrong result, and if fewer than N of the counted cases pass. A refusal by name is not wrong.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include <fmt/core.h>

#include <opscope/base/file.h>
#include <opscope/base/text.h>
#include <opscope/eval/inference.h>
#include <opscope/eval/interpreter.h>
#include <opscope/formats/onnx/onnx_datum.h>
#include <opscope/load/model.h>

namespace opscope {
namespace {

namespace fs = std::filesystem;

constexpr int kSkipped = 77;

/// Empty if they agree within the tolerances of ONNX's own runner. Random values are compared by type and shape.
std::string difference(const Datum& actual, const Datum& expected, bool random) {
    if (actual.kind != expected.kind || actual.items.size() != expected.items.size() ||
        actual.tensor.type() != expected.tensor.type() || actual.tensor.shape() != expected.tensor.shape()) {
        return fmt::format("got {}, expected {}", toString(typeOf(actual)), toString(typeOf(expected)));
    }
    for (std::size_t i = 0; i < actual.items.size(); ++i) {
        if (std::string inner = difference(actual.items[i], expected.items[i], random); !inner.empty()) return inner;
    }
    const ElementType type = actual.tensor.type();
    const double relative = type == ElementType::BFloat16 ? 0x1p-6 : 1e-3;
    for (std::size_t i = 0; i < actual.tensor.size() && !random; ++i) {
        if (isFloat(type)) {
            const double got = actual.tensor.get(i);
            const double wanted = expected.tensor.get(i);
            if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
            if (std::isfinite(wanted) && std::abs(got - wanted) <= 1e-7 + relative * std::abs(wanted)) continue;
        } else if (formatElement(actual.tensor, i) == formatElement(expected.tensor, i)) {
            continue;
        }
        return fmt::format("element {} is {}, expected {}", i, formatElement(actual.tensor, i),
                           formatElement(expected.tensor, i));
    }
    return {};
}

struct Case {
    std::string result;  // "pass", "refused", "WRONG" or "departs".
    std::string detail;
    bool counted = true;  // Deterministic, on numeric tensors, and in the default domain.
};

/// Older sets store bfloat16 as the bit patterns of a uint16 tensor, since NumPy had no such type.
Datum readStored(const fs::path& path, const Type& declared) {
    Datum datum = readOnnxDatum(path, declared);
    if (declared.element != ElementType::BFloat16 || datum.tensor.type() != ElementType::UInt16) return datum;
    return Tensor::wrap(declared.element, datum.tensor.shape(), datum.tensor.mutableBytes().data()).clone();
}

std::string checkDataSet(const Graph& graph, const fs::path& folder, bool random) {
    Feeds feeds;
    InputFacts shapes;
    for (const ValueId input : requiredInputs(graph)) {
        const Datum datum = readStored(folder / fmt::format("input_{}.pb", feeds.size()), graph[input].declared);
        feeds.emplace_back(input, datum);
        shapes.emplace_back(input, Fact{typeOf(datum)});
    }
    // Tracking errors runs every op's bound too, which must at least not fail.
    const std::vector<Datum> outputs = evaluateGraph(graph, feeds, {.trackErrors = true});
    const GraphTypes types = inferTypes(graph, shapes);
    for (const Diagnostic& error : types.errors) {
        if (graph.nodes[error.node.value()].block == Graph::kMain) return "it runs, but inference says " + error.cause;
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const ValueId output = graph.main().outputs[i];
        const Datum expected = readStored(folder / fmt::format("output_{}.pb", i), graph[output].declared);
        if (const std::string found = difference(outputs[i], expected, random); !found.empty())
            return fmt::format("output {}: {}", i, found);
        if (contradicts(types[output], typeOf(expected)))
            return fmt::format("output {} is inferred as {}", i, toString(types[output]));
    }
    return {};
}

Case runCase(const fs::path& folder) {
    Case outcome{"pass"};
    try {
        const Model model = openModel(folder / "model.onnx");
        const Graph& graph = *model.graph;
        const std::string name = folder.filename();
        bool random = name.starts_with("test_training_dropout") && name.find("zero_ratio") == std::string::npos;
        for (const Node& node : graph.nodes) {
            random = random || node.op == "Bernoulli" || node.op == "Multinomial" || node.op.starts_with("Random");
            outcome.counted = outcome.counted && node.domain.empty() && node.op != "ImageDecoder" && !random &&
                              !name.starts_with("test_training_dropout");
        }
        for (const auto* values : {&graph.main().inputs, &graph.main().outputs}) {
            for (const ValueId value : *values) {
                const Type& type = graph[value].declared;
                outcome.counted = outcome.counted && type.isTensor() && type.element != ElementType::String;
            }
        }
        requireRunnable(graph);
        for (int set = 0; outcome.detail.empty() && fs::exists(folder / fmt::format("test_data_set_{}", set)); ++set) {
            outcome.detail = checkDataSet(graph, folder / fmt::format("test_data_set_{}", set), random);
        }
        if (!outcome.detail.empty()) outcome.result = "WRONG";
    } catch (const Error& error) {
        outcome.result = "refused";
        outcome.detail = error.diagnostic().cause + "; at " + error.diagnostic().place;
    }
    return outcome;
}

std::vector<std::string> readDepartures(const std::string& path) {
    std::vector<std::string> patterns;
    const std::string text = readFile(path);
    for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with("test_")) patterns.emplace_back(line.substr(0, line.find(' ')));
    }
    return patterns;
}

int runAll(const std::vector<std::string>& arguments) {
    std::vector<std::string> patterns;
    std::vector<std::string> departures;
    int least = 0;
    for (const std::string& argument : std::span(arguments).subspan(1)) {
        const std::string value = argument.substr(argument.find('=') + 1);
        if (argument.starts_with("--departures=")) {
            departures = readDepartures(value);
        } else if (argument.starts_with("--least=")) {
            least = std::stoi(value);
        } else {
            patterns.push_back(argument);
        }
    }
    const auto matchesAny = [](const std::vector<std::string>& globs, const std::string& name) {
        return std::any_of(globs.begin(), globs.end(),
                           [&](const std::string& glob) { return matchesGlob(glob, name); });
    };
    std::vector<fs::path> folders{fs::directory_iterator(arguments[0]), fs::directory_iterator()};
    std::sort(folders.begin(), folders.end());
    std::map<std::string, int> counted;
    std::map<std::string, int> others;
    for (const fs::path& folder : folders) {
        const std::string name = folder.filename();
        if (!fs::exists(folder / "model.onnx") || (!patterns.empty() && !matchesAny(patterns, name))) continue;
        Case outcome = runCase(folder);
        if (outcome.result == "WRONG" && matchesAny(departures, name)) outcome.result = "departs";
        ++(outcome.counted ? counted : others)[outcome.result];
        if (outcome.result != "pass")
            fmt::print("{:8}{}{}: {}\n", outcome.result, name, outcome.counted ? "" : " (not counted)", outcome.detail);
    }
    const auto report = [](const char* title, std::map<std::string, int>& tally) {
        fmt::print("{}: {} pass, {} refused, {} depart from the specification, {} wrong\n", title, tally["pass"],
                   tally["refused"], tally["departs"], tally["WRONG"]);
    };
    report("Deterministic cases on numeric tensors in the default domain", counted);
    report("Other cases (random ones are checked by type and shape only)", others);
    if (counted["pass"] < least) fmt::print("At least {} must pass.\n", least);
    return counted["WRONG"] + others["WRONG"] == 0 && counted["pass"] >= least ? 0 : 1;
}

}  // namespace
}  // namespace opscope

int main(int argc, char** argv) {
    if (argc < 2 || !std::filesystem::is_directory(argv[1])) {
        fmt::print("Skipped: give a folder of ONNX node tests, such as that of the libonnx-testdata package.\n");
        return opscope::kSkipped;
    }
    return opscope::runAll({argv + 1, argv + argc});
}
