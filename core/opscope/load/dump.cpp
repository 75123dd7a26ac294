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

bool sameTensor(const LazyTensor& a, const LazyTensor& b) {
    if (!a || !b) return !a && !b;
    const auto canHash = [](const LazyTensor& tensor) { return tensor.knownHash() || !tensor.whyUnavailable(); };
    return canHash(a) && canHash(b) && a.hash() == b.hash();
}

bool sameWeight(const Value& a, const Value& b) {
    return sameTensor(a.weight, b.weight);
}

bool sameAttributes(const Attributes& a, const Attributes& b);

/// The text of an attribute leaves out the end of a long list, so lists are compared item by item.
bool sameAttribute(const Attribute& a, const Attribute& b) {
    if (a.kind() != b.kind()) return false;
    switch (a.kind()) {
    case AttributeKind::Ints:
        return a.asInts() == b.asInts();
    case AttributeKind::Floats:
        return a.asFloats() == b.asFloats();
    case AttributeKind::Strings:
        return a.asStrings() == b.asStrings();
    case AttributeKind::Tensor:
        return sameTensor(a.asTensor(), b.asTensor());
    case AttributeKind::List:
        return std::equal(a.asList().begin(), a.asList().end(), b.asList().begin(), b.asList().end(), sameAttribute);
    case AttributeKind::Dictionary:
        return sameAttributes(a.asDictionary(), b.asDictionary());
    default:
        return toString(a) == toString(b);
    }
}

bool sameAttributes(const Attributes& a, const Attributes& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const NamedAttribute& x, const NamedAttribute& y) {
        return x.name == y.name && sameAttribute(x.value, y.value);
    });
}

/// Of two nodes that sameStructure() pairs.
bool sameMeaning(const Node& a, const Node& b) {
    return a.domain == b.domain && a.version == b.version && a.overload == b.overload &&
           sameAttributes(a.attributes, b.attributes);
}

bool sameDefaults(const Function& a, const Function& b) {
    return sameAttributes(a.parameters, b.parameters);
}

Dump fromTrace(const std::string& path, const Graph& graph) {
    const Trace trace = readTrace(path);
    const Graph& own = *trace.graph;
    const bool aligned = sameStructure(own, graph);
    const bool identical = aligned &&
                           std::equal(own.nodes.begin(), own.nodes.end(), graph.nodes.begin(), sameMeaning) &&
                           std::equal(own.functions.begin(), own.functions.end(), graph.functions.begin(),
                                      graph.functions.end(), sameDefaults) &&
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
