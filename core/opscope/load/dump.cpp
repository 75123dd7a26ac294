#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/formats/file_kind.h>
#include <opscope/formats/onnx/onnx_datum.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/formats/tensor_folder.h>
#include <opscope/ir/describe.h>
#include <opscope/load/dump.h>
#include <opscope/trace/trace_file.h>

namespace opscope {
namespace {

namespace fs = std::filesystem;

bool sameStructure(const Graph& a, const Graph& b) {
    const auto sameNode = [](const Node& x, const Node& y) {
        return x.op == y.op && x.inputs == y.inputs && x.outputs == y.outputs;
    };
    const auto sameName = [](const Value& x, const Value& y) { return x.name == y.name; };
    return std::equal(a.nodes.begin(), a.nodes.end(), b.nodes.begin(), b.nodes.end(), sameNode) &&
           std::equal(a.values.begin(), a.values.end(), b.values.begin(), b.values.end(), sameName);
}

bool sameWeight(const Value& a, const Value& b) {
    if (!a.weight || !b.weight) return !a.weight && !b.weight;
    return (a.weight.knownHash() || !a.weight.whyUnavailable()) && a.weight.hash() == b.weight.hash();
}

bool sameAttributes(const Node& a, const Node& b) {
    return std::equal(a.attributes.begin(), a.attributes.end(), b.attributes.begin(), b.attributes.end(),
                      [](const auto& x, const auto& y) {
                          const auto& [name, value] = x;
                          const auto& [otherName, other] = y;
                          if (name != otherName || value.kind() != other.kind()) return false;
                          return value.kind() == AttributeKind::Tensor
                                     ? value.asTensor().hash() == other.asTensor().hash()
                                     : toString(value) == toString(other);
                      });
}

Dump fromTrace(const std::string& path, const Graph& graph) {
    const Trace trace = readTrace(path);
    const Graph& own = *trace.graph;
    const bool aligned = sameStructure(own, graph);
    const bool identical = aligned &&
                           std::equal(own.nodes.begin(), own.nodes.end(), graph.nodes.begin(), sameAttributes) &&
                           std::equal(own.values.begin(), own.values.end(), graph.values.begin(), sameWeight);
    Dump dump;
    if (trace.run) dump = {.seed = trace.run->seed, .precision = trace.run->precision};
    for (const ObservedValue& seen : trace.values) {
        if (!seen.data || (!aligned && !seen.instance.empty())) continue;
        dump.entries.push_back({labelOf(own, seen.value), seen.data, aligned ? seen.value : ValueId(), seen.instance,
                                identical || seen.producer == Producer::Input ? seen.producer : Producer::Backend,
                                seen.storedAs});
    }
    if (dump.entries.empty())
        fail(fmt::format("{} holds the elements of no value", quote(path)), "record it again with --values all");
    if (trace.cutShort || (trace.run && trace.run->outcome != Outcome::Finished))
        dump.warnings.push_back({.cause = "the trace ends before its run did", .place = printable(path)});
    return dump;
}

void readTestFiles(const std::string& folder, std::string_view role, const Graph& graph,
                   const std::vector<ValueId>& values, Dump& dump) {
    const std::vector<std::string> files = onnxTestFiles(folder, role);
    for (std::size_t i = 0; i < files.size(); ++i) {
        const ValueId value = i < values.size() ? values[i] : ValueId();
        if (value && !graph[value].declared.items.empty()) {
            if (role == "output")
                dump.warnings.push_back({.cause = quote(files[i]) + " is no tensor, so is not judged"});
            continue;
        }
        const NamedTensor stored = readOnnxTensor(files[i]);
        const bool named = std::any_of(graph.values.begin(), graph.values.end(), [&](const Value& other) {
            return !stored.name.empty() && other.name == stored.name;
        });
        dump.entries.push_back(
            {named ? stored.name : fmt::format("{}_{}", role, i), stored.tensor, named ? ValueId() : value});
    }
}

/// The folders under `root`, itself included, that hold .npy files. Hidden ones and links are not entered.
std::vector<fs::path> npyFolders(const std::string& root) {
    std::vector<fs::path> folders;
    std::error_code error;
    for (fs::recursive_directory_iterator at(root, error); !error && at != fs::end(at); at.increment(error)) {
        if (at->path().filename().string().starts_with('.')) {
            at.disable_recursion_pending();
        } else if (at->path().extension() == ".npy") {
            folders.push_back(at->path().parent_path());
        }
    }
    if (error) fail(fmt::format("cannot list {}: {}", quote(root), error.message()));
    std::sort(folders.begin(), folders.end());
    folders.erase(std::unique(folders.begin(), folders.end()), folders.end());
    return folders;
}

}  // namespace

Dump readDump(const std::string& path, const Graph& graph) {
    if (!isFolder(path) && looksLikeTrace(readFileStart(InputFile(path)))) return fromTrace(path, graph);
    Dump dump;
    if (isOnnxTestFolder(path)) {
        readTestFiles(path, "input", graph, requiredInputs(graph), dump);
        readTestFiles(path, "output", graph, graph.main().outputs, dump);
        return dump;
    }
    const auto add = [&](const std::string& source, const std::string& prefix) {
        for (const NamedTensor& held : readTensorFile(source, &dump.warnings))
            dump.entries.push_back({prefix + held.name, held.tensor});
    };
    const std::vector<fs::path> folders = isFolder(path) ? npyFolders(path) : std::vector<fs::path>();
    if (folders.empty()) add(path, "");
    for (const fs::path& folder : folders) {
        const std::string within = fs::relative(folder, path).string();
        add(folder.string(), within == "." ? "" : within + "/");
    }
    return dump;
}

}  // namespace opscope
