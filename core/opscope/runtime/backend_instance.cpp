#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <opscope/base/spelling.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/runtime/backend_instance.h>
#include <opscope/runtime/backends.h>
#include <opscope/runtime/host.h>
#include <opscope/runtime/recorder.h>

namespace opscope {
namespace {

/// Takes back the nodes that would pass a string or a container into or out of their unit. Returns whether there were
/// any: that cuts units, which may strand more.
bool disownStranded(const Unit& offered, std::vector<std::uint8_t>& claimed) {
    const Graph& graph = offered.graph;
    std::vector<std::size_t> unitOf(graph.nodes.size());  // 0 for the reference.
    std::size_t unit = 1;
    for (std::size_t i = 0; i < claimed.size(); ++i) {
        if (claimed[i] == 0) ++unit;
        unitOf[offered.nodes[i].index()] = claimed[i] != 0 ? unit : 0;
    }
    const std::vector<ValueId>& results = graph.main().outputs;
    const auto crosses = [&](ValueId id) {
        if (!id || canCrossToBackend(offered.types[id]) || offered.types.facts[id.index()].constant) return false;
        const Value& value = graph[id];
        if (!value.producer || std::find(results.begin(), results.end(), id) != results.end()) return true;
        return std::any_of(value.consumers.begin(), value.consumers.end(), [&](NodeId reader) {
            return graph[reader].block == Graph::kMain && unitOf[reader.index()] != unitOf[value.producer.index()];
        });
    };
    bool changed = false;
    for (std::size_t i = 0; i < claimed.size(); ++i) {
        if (claimed[i] == 0) continue;
        const Node& node = graph[offered.nodes[i]];
        bool stranded = std::any_of(node.outputs.begin(), node.outputs.end(), crosses);
        forEachRead(node, [&](ValueId value) { stranded = stranded || crosses(value); });
        if (stranded) claimed[i] = 0;
        changed = changed || stranded;
    }
    return changed;
}

/// The interface has no list of a plugin's options. But one that refuses a key or a value quotes it, and names those
/// that it takes, so the words of its message are the candidates.
std::string suggestOption(std::string message, const std::vector<Property>& options) {
    constexpr std::array kProse{"there", "option", "only", "must", "such", "unknown", "takes", "cannot"};
    for (const Property& option : options) {
        for (const std::string* refused : {&option.key, &option.value}) {
            if (message.find("'" + *refused + "'") == std::string::npos) continue;
            std::replace_if(
                message.begin(), message.end(), [](char c) { return c == '\'' || c == ',' || c == ';'; }, ' ');
            std::vector<std::string> known;
            for (const std::string_view word : split(message, ' ')) {
                const bool prose = word.size() < 4 || std::find(kProse.begin(), kProse.end(), word) != kProse.end();
                if (!prose && word != *refused) known.emplace_back(word);
            }
            return suggestSpelling(*refused, known, "");
        }
    }
    return {};
}

}  // namespace

BackendInstance::BackendInstance(const std::string& nameOrPath, const std::vector<Property>& options, int threads)
    : table_(loadPlugin(nameOrPath)), name_(table_.name) {
    const std::string threadText = std::to_string(threads);
    std::vector<OpscopeOption> flat{{"threads", threadText.c_str()}};
    for (const Property& option : options) flat.push_back({option.key.c_str(), option.value.c_str()});
    void* handle = nullptr;
    takeHostError();
    const int status = table_.create(&hostTable(), flat.data(), flat.size(), &handle);
    if (status == OPSCOPE_OK) handle_.reset(handle, table_.destroy);
    try {
        check(status, "start");
    } catch (const Error& error) {
        Diagnostic why = error.diagnostic();
        if (why.remedy.empty()) why.remedy = suggestOption(why.cause.substr(why.cause.find(": ") + 1), options);
        throw Error(std::move(why));
    }
}

std::string BackendInstance::version() const {
    return table_.version != nullptr ? table_.version : "";
}

void BackendInstance::check(int status, const char* action, const Unit* unit, std::span<const NodeId> nodes) const {
    std::optional<Diagnostic> why = takeHostError();
    if (status == OPSCOPE_OK && !why) return;
    if (!why) why = Diagnostic{.cause = "it gave no reason"};
    why->cause = fmt::format("the {} backend failed to {}: {}", printable(name_), action, why->cause);
    if (unit == nullptr) throw Error(std::move(*why));
    throw Error(unit->recorder.locate(std::move(*why), nodes));
}

std::vector<std::uint8_t> BackendInstance::claim(OpscopeUnit& offered) {
    std::vector<std::uint8_t> claimed(offered.nodes.size());
    if (!claimed.empty()) check(table_.claim(handle_.get(), &offered, claimed.data()), "claim nodes");
    readsOnnx_ = readsOnnx_ || offered.storage.readAsOnnx;
    while (disownStranded(offered, claimed)) {
    }
    return claimed;
}

BackendInstance::Program BackendInstance::compile(std::unique_ptr<OpscopeUnit> unit) {
    unit->recorder.blame(unit->nodes);
    void* handle = nullptr;
    const int status = table_.compile(handle_.get(), unit.get(), &handle);
    Program program{std::move(unit)};
    if (status == OPSCOPE_OK) program.handle.reset(handle, table_.release);
    check(status, "compile", program.unit.get(), program.unit->nodes);
    return program;
}

void BackendInstance::run(const Program& program, std::vector<Datum>& values) {
    OpscopeUnit& unit = *program.unit;
    unit.recorder.blame(unit.nodes);
    unit.runStartsNs.push_back(unit.recorder.now());
    OpscopeRun run{unit, values, name_};
    const int status = table_.run(program.handle.get(), &run);
    hostTable().set_paused(&run, 0);
    const std::vector<NodeId>& running = unit.recorder.running();
    check(status, "run", &unit, !running.empty() ? running : !run.lastKernel.empty() ? run.lastKernel : unit.nodes);

    const auto failAt = [&](ValueId value, const std::string& fault) {
        throw Error(unit.recorder.locate({.cause = fmt::format("the {} backend {}", printable(name_), fault)},
                                         {&unit.graph[value].producer, 1}));
    };
    for (const auto& [value, tensor] : run.pending) {
        failAt(ValueId(value), fmt::format("did not publish {}", quote(labelOf(unit.graph, ValueId(value)))));
    }
    for (const ValueId output : unit.outputs) {
        const Datum& given = values[output.index()];
        if (!given) failAt(output, "did not compute " + quote(labelOf(unit.graph, output)));
        // A wrong shape must go no further: the next unit was compiled for the right one.
        if (contradicts(typeOf(given), unit.types[output])) {
            failAt(output, fmt::format("gave {} as {}, not {}", quote(labelOf(unit.graph, output)),
                                       toString(typeOf(given)), toString(unit.types[output])));
        }
    }
}

}  // namespace opscope
