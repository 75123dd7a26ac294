#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include <opscope/analysis/dump/names.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

namespace opscope::dump {
namespace {

/// What is left of a name whatever was done to make a file name of it.
std::string mangled(std::string_view name) {
    std::string plain;
    for (const char c : name) {
        if (std::isalnum(static_cast<unsigned char>(c)) != 0 || static_cast<unsigned char>(c) > 127) {
            plain += c;
        } else if (!plain.empty() && plain.back() != '_') {
            plain += '_';
        }
    }
    return plain;
}

std::string withoutPort(const std::string& name) {
    return name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
}

/// A key that two values share finds neither.
class NameTable {
public:
    void add(const std::string& key, ValueId value) {
        const auto [at, isNew] = values_.emplace(key, value);
        if (!isNew && at->second != value) at->second = {};
    }
    ValueId find(const std::string& key) const {
        const auto at = values_.find(key);
        return key.empty() || at == values_.end() ? ValueId() : at->second;
    }

private:
    std::map<std::string, ValueId> values_;
};

/// "relu#2", "relu:2", "relu@2" and "relu_2" give {"relu", 2}. With no such ending, the number is -1.
std::pair<std::string, int> splitCall(const std::string& name) {
    const std::size_t mark = name.find_last_not_of("0123456789");
    if (mark == std::string::npos || mark + 1 == name.size() || name.size() - mark > 7 ||
        std::string_view("#:@_").find(name[mark]) == std::string_view::npos)
        return {name, -1};
    return {name.substr(0, mark), std::stoi(name.substr(mark + 1))};
}

/// Where a dotted path's tails start: at 0, and after each dot.
std::vector<std::size_t> tailStarts(const std::string& path) {
    std::vector<std::size_t> starts{0};
    for (std::size_t i = 0; i < path.size(); ++i) {
        if (path[i] == '.') starts.push_back(i + 1);
    }
    return starts;
}

std::string dotted(std::string path) {
    std::replace(path.begin(), path.end(), '/', '.');
    return path;
}

std::map<std::string, std::vector<ValueId>> moduleExits(const Graph& graph) {
    const Provenance& provenance = graph.provenance;
    std::vector<ScopeId> scopes(graph.nodes.size());
    for (const NodeId id : graph.main().nodes) scopes[id.index()] = originOf(graph, id).scope;
    const auto within = [&](NodeId node, ScopeId scope) {
        ScopeId at = scopes[node.index()];
        while (at > scope) at = provenance.scope(at).parent;
        return at == scope;
    };
    std::map<std::string, std::vector<ValueId>> exits;
    for (const NodeId id : graph.main().nodes) {
        for (const ValueId value : graph[id].outputs) {
            if (!value) continue;
            const std::vector<NodeId>& readers = graph[value].consumers;
            const bool isOutput = std::count(graph.main().outputs.begin(), graph.main().outputs.end(), value) > 0;
            for (ScopeId scope = scopes[id.index()]; scope != 0; scope = provenance.scope(scope).parent) {
                if (!isOutput &&
                    std::all_of(readers.begin(), readers.end(), [&](NodeId n) { return within(n, scope); }))
                    break;
                const std::string path = dotted(provenance.scopePath(scope));
                exits[path].push_back(value);
                // The TorchScript exporter calls the second call of "relu" "relu_1".
                const auto [first, call] = splitCall(path);
                if (call > 0 && exits.contains(first)) exits[first].push_back(value);
            }
        }
    }
    return exits;
}

}  // namespace

std::vector<ModuleHint> findModules(const Graph& graph, const Dump& dump) {
    const std::map<std::string, std::vector<ValueId>> exits = moduleExits(graph);
    std::map<std::string, std::vector<std::string>> headsByTail;
    for (const auto& [path, values] : exits) {
        for (const std::size_t start : tailStarts(path))
            headsByTail[path.substr(start)].push_back(path.substr(0, start));
    }
    std::vector<std::string> names;
    std::map<std::pair<std::string, std::string>, std::size_t> votes;
    for (const DumpEntry& entry : dump.entries) {
        names.push_back(dotted(entry.name.substr(0, entry.name.find('['))));
        for (const std::size_t start : tailStarts(names.back())) {
            auto heads = headsByTail.find(names.back().substr(start));
            if (heads == headsByTail.end()) heads = headsByTail.find(splitCall(names.back().substr(start)).first);
            if (heads == headsByTail.end()) continue;
            for (const std::string& head : heads->second) ++votes[{names.back().substr(0, start), head}];
        }
    }
    std::vector<ModuleHint> hints(names.size());
    if (votes.empty()) return hints;
    const auto& [dumpPrefix, graphPrefix] =
        std::max_element(votes.begin(), votes.end(), [](const auto& a, const auto& b) {
            return a.second < b.second;
        })->first;

    std::map<std::string, std::vector<std::pair<int, std::size_t>>> calls;
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (!names[i].starts_with(dumpPrefix)) continue;
        const std::string path = graphPrefix + names[i].substr(dumpPrefix.size());
        const auto [first, call] = splitCall(path);
        if (exits.contains(first)) {
            calls[first].emplace_back(call, i);
        } else if (exits.contains(path)) {
            calls[path].emplace_back(-1, i);
        }
    }
    for (auto& [path, entries] : calls) {
        std::sort(entries.begin(), entries.end());
        for (std::size_t call = 0; call < entries.size(); ++call)
            hints[entries[call].second] = {path, exits.at(path), call, entries.size()};
    }
    return hints;
}

std::vector<EntryMatch> matchNames(const Graph& graph, const Dump& dump, const std::vector<Property>& map) {
    NameTable exact, portless, plain, nodes, plainNodes;
    std::vector<std::string> valueNames;
    for (std::uint32_t index = 0; index < graph.values.size(); ++index) {
        const ValueId id(index);
        if (graph[id].block != Graph::kMain) continue;
        valueNames.push_back(labelOf(graph, id));
        exact.add(valueNames.back(), id);
        portless.add(withoutPort(graph[id].name), id);
        plain.add(mangled(graph[id].name), id);
        if (!graph[id].producer) continue;
        nodes.add(graph[graph[id].producer].name, id);
        plainNodes.add(mangled(graph[graph[id].producer].name), id);
    }
    std::vector<EntryMatch> matches;
    std::vector<std::string> entryNames;
    for (const DumpEntry& entry : dump.entries) {
        matches.push_back({.name = entry.name});
        entryNames.push_back(entry.name);
    }
    std::set<ValueId> taken;
    const auto pair = [&](std::size_t i, ValueId value, MatchRule rule) {
        if (!value || matches[i].rule != MatchRule::None) return;
        if (dump.entries[i].instance.empty() && !taken.insert(value).second) return;
        matches[i].value = value;
        matches[i].rule = rule;
    };
    const auto refuse = [](const char* kind, const std::string& name, const std::vector<std::string>& known) {
        const std::string close = closestMatch(name, known);
        fail(fmt::format("--map names {}, which is no {}", quote(name), kind),
             close.empty() ? "choose among " + listOf(known) : "did you mean " + quote(close) + "?");
    };
    for (const auto& [name, target] : map) {
        const ValueId value = exact.find(target) ? exact.find(target) : nodes.find(target);
        if (!value && !target.empty()) refuse("value of the model", target, valueNames);
        if (taken.contains(value)) fail(fmt::format("--map gives {} two entries", quote(target)), "leave one out");
        bool found = false;
        for (std::size_t i = 0; i < matches.size(); ++i) {
            if (value ? entryNames[i] != name : entryNames[i] != name && !matchesGlob(name, entryNames[i])) continue;
            found = true;
            if (!value && matches[i].rule == MatchRule::None) matches[i].rule = MatchRule::Dropped;
            pair(i, value, MatchRule::Map);
        }
        if (!found) refuse("entry of the dump", name, entryNames);
    }
    for (std::size_t i = 0; i < matches.size(); ++i) {
        const ValueId value = dump.entries[i].value;
        pair(i, value, value && labelOf(graph, value) == entryNames[i] ? MatchRule::Name : MatchRule::Position);
    }
    const auto pass = [&](MatchRule rule, const NameTable& table, FunctionRef<std::string(const std::string&)> key) {
        for (std::size_t i = 0; i < matches.size(); ++i) pair(i, table.find(key(entryNames[i])), rule);
    };
    pass(MatchRule::Name, exact, [](const std::string& name) { return name; });
    pass(MatchRule::MangledName, portless, [](const std::string& name) { return withoutPort(name); });
    pass(MatchRule::MangledName, plain, [](const std::string& name) { return mangled(name); });
    pass(MatchRule::MangledName, plain, [](const std::string& name) {
        const std::string key = mangled(name);
        return key.ends_with("_0") ? key.substr(0, key.size() - 2) : key;
    });
    pass(MatchRule::NodeName, nodes, [](const std::string& name) { return withoutPort(name); });
    pass(MatchRule::NodeName, plainNodes, [](const std::string& name) { return mangled(withoutPort(name)); });
    return matches;
}

}  // namespace opscope::dump
