// A reader clones a function for each call, and puts the call's scope and stack before those of its ops. Writing undoes
// both: a function's locations are relative to its call, and clones whose texts are then equal are written once.
#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include <opscope/base/file.h>
#include <opscope/eval/inference.h>
#include <opscope/formats/stablehlo/hlo_export.h>
#include <opscope/formats/stablehlo/hlo_spelling.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

using hlo_spelling::appendItem;
using hlo_spelling::spellName;
using hlo_spelling::spellString;

/// Locations, each defined once as an alias.
class LocationTable {
public:
    explicit LocationTable(const Provenance& provenance) : provenance_(provenance) {}

    /// " loc(#loc3)": `leaf` within the origin's scope, at its stack, less what both have from `call`.
    std::string of(const Origin& origin, const std::string& leaf, const Origin& call) {
        std::string name = leaf;
        for (ScopeId id = origin.scope; id != 0 && id != call.scope; id = provenance_.scope(id).parent)
            name.insert(0, provenance_.text(provenance_.scope(id).name) + "/");
        std::string stack = stackOf(origin.stack, call.stack);
        if (name.empty()) return " loc(" + (stack.empty() ? "unknown" : stack) + ")";
        return " loc(" + alias(stack.empty() ? spellString(name) : spellString(name) + "(" + stack + ")") + ")";
    }

    const std::string& definitions() const { return definitions_; }

private:
    std::string alias(const std::string& location) {
        const auto [entry, isNew] = numbers_.try_emplace(location, numbers_.size() + 1);
        if (isNew) definitions_ += fmt::format("#loc{} = loc({})\n", entry->second, location);
        return fmt::format("#loc{}", entry->second);
    }

    std::string stackOf(StackId innermost, StackId outside) {
        std::vector<StackId> frames;
        for (StackId id = innermost; id != 0 && id != outside; id = provenance_.frame(id).caller) frames.push_back(id);
        std::reverse(frames.begin(), frames.end());
        std::string chain;
        for (const StackId id : frames) {
            const StackFrame& frame = provenance_.frame(id);
            std::string link = alias(fmt::format("{}:{}:0", spellString(provenance_.text(frame.file)), frame.line));
            if (frame.function != 0)
                link = alias(fmt::format("{}({})", spellString(provenance_.text(frame.function)), link));
            chain = chain.empty() ? link : alias(fmt::format("callsite({} at {})", link, chain));
        }
        return chain;
    }

    const Provenance& provenance_;
    std::map<std::string, std::size_t> numbers_;
    std::string definitions_;
};

class ModuleWriter {
public:
    explicit ModuleWriter(const Graph& graph)
        : graph_(graph), locations_(graph.provenance), names_(graph.values.size()), weights_(graph.blocks.size()) {
        for (std::size_t index = 0; index < graph.values.size(); ++index) {
            const Value& value = graph.values[index];
            const std::vector<ValueId>& inputs = graph[value.block].inputs;
            if (value.weight && std::find(inputs.begin(), inputs.end(), ValueId(index)) == inputs.end())
                weights_[value.block.index()].emplace_back(index);
        }
    }

    std::string run() {
        const std::string main = functionText(Graph::kMain, {});
        // Those that only an attribute names, such as a composite's decomposition.
        for (const Function& function : graph_.functions) {
            if (!written_.contains(function.body)) symbolOf(function, {});
        }
        const std::string& name = graph_.main().name;
        // The aliases come first, since MLIR looks ahead only for those that stand alone.
        std::string text = locations_.definitions();
        text += fmt::format("module {}{{\n  func.func public @main", name.empty() ? "" : "@" + spellName(name) + " ");
        text += main;
        for (const Written& function : functions_) {
            text += "  func.func private @" + spellName(function.symbol);
            text += function.text;
        }
        text += "}\n";
        return text;
    }

private:
    struct Written {
        std::string symbol;
        std::string text;
    };

    /// The function being written.
    struct Body {
        Origin call;
        std::string text;
        std::size_t arguments = 0;
        std::size_t results = 0;
    };

    std::string symbolOf(const Function& function, const Origin& call) {
        written_.insert(function.body);
        std::string text = functionText(function.body, call);
        std::vector<std::size_t>& versions = versions_[function.name];
        for (const std::size_t index : versions) {
            if (functions_[index].text == text) return functions_[index].symbol;
        }
        std::string symbol = function.name;
        const auto isAnothers = [&](const Function& other) { return other.name == symbol && symbol != function.name; };
        for (std::size_t suffix = versions.size();
             symbols_.contains(symbol) || std::any_of(graph_.functions.begin(), graph_.functions.end(), isAnothers);
             ++suffix)
            symbol = fmt::format("{}_{}", function.name, suffix);
        symbols_.insert(symbol);
        versions.push_back(functions_.size());
        functions_.push_back({symbol, std::move(text)});
        return symbol;
    }

    /// All that follows the function's name.
    std::string functionText(BlockId block, const Origin& call) {
        Body body{call};
        body.text = "(" + declareArguments(block, body) + ") -> (" + typesOf(graph_[block].outputs) + ") {\n";
        writeBlock(block, body, "    ", "func.return");
        body.text += "  }\n";
        return std::move(body.text);
    }

    std::string declareArguments(BlockId block, Body& body) {
        std::string text;
        for (const ValueId input : graph_[block].inputs) {
            names_[input.index()] = fmt::format("%arg{}", body.arguments++);
            appendItem(text, names_[input.index()] + ": " + typeOf(input) + locationOf(graph_[input].debug, body));
        }
        return text;
    }

    void writeBlock(BlockId block, Body& body, const std::string& indent, std::string_view terminator) {
        for (const ValueId id : weights_[block.index()]) {
            writeNode({.domain = "stablehlo",
                       .op = "constant",
                       .outputs = {id},
                       .attributes = {{"value", graph_[id].weight}},
                       .debug = graph_[id].debug},
                      body, indent);
        }
        for (const NodeId id : graph_[block].nodes) {
            try {
                writeNode(graph_[id], body, indent);
            } catch (const Error& error) {
                throw Error(atNode(error.diagnostic(), graph_, id));
            }
        }
        const std::vector<ValueId>& outputs = graph_[block].outputs;
        body.text += fmt::format("{}\"{}\"({}) : ({}) -> ()\n", indent, terminator, namesOf(outputs), typesOf(outputs));
    }

    void writeNode(const Node& node, Body& body, const std::string& indent) {
        const Function* callee = graph_.calledFunction(node);
        if (callee == nullptr && node.domain.empty()) fail("this op is ONNX's, and MLIR has no spelling for it");
        body.text += indent + defineResults(node, body);
        body.text += spellString(callee != nullptr ? "func.call" : node.domain + "." + node.op);
        body.text += "(" + namesOf(node.inputs) + ")";

        const std::vector<BlockId> regions = hlo_spelling::regionsInOrder(node);
        for (std::size_t i = 0; i < regions.size(); ++i) {
            body.text += i == 0 ? " ({\n" : ", {\n";
            const std::string arguments = declareArguments(regions[i], body);
            if (!arguments.empty()) body.text += fmt::format("{}^bb0({}):\n", indent, arguments);
            writeBlock(regions[i], body, indent + "  ", "stablehlo.return");
            body.text += indent + (i + 1 == regions.size() ? "})" : "}");
        }

        std::string attributes = hlo_spelling::spellAttributes(node);
        if (callee != nullptr) {
            const std::string symbol = spellName(symbolOf(*callee, graph_.provenance.origin(node.debug)));
            attributes = "{callee = @" + symbol + (attributes.empty() ? "}" : ", " + attributes.substr(1));
        }
        if (!attributes.empty()) body.text.append(" ").append(attributes);
        const std::string results = typesOf(node.outputs);
        body.text +=
            fmt::format(" : ({}) -> {}{}\n", typesOf(node.inputs),
                        node.outputs.size() == 1 ? results : "(" + results + ")", locationOf(node.debug, body));
    }

    /// "%3 = ", or "%3:2 = " for %3#0 and %3#1.
    std::string defineResults(const Node& node, Body& body) {
        if (node.outputs.empty()) return {};
        const std::string name = fmt::format("%{}", body.results++);
        const bool single = node.outputs.size() == 1;
        for (std::size_t i = 0; i < node.outputs.size(); ++i)
            names_[present(node.outputs[i]).index()] = single ? name : fmt::format("{}#{}", name, i);
        return single ? name + " = " : fmt::format("{}:{} = ", name, node.outputs.size());
    }

    std::string locationOf(DebugId debug, const Body& body) {
        const Provenance& provenance = graph_.provenance;
        if (debug == 0) return " loc(unknown)";
        const DebugRecord& record = provenance.record(debug);
        return locations_.of(provenance.origin(debug), provenance.text(record.name != 0 ? record.name : record.api),
                             body.call);
    }

    static ValueId present(ValueId value) {
        if (!value) fail("StableHLO has no omitted operands or results");
        return value;
    }

    std::string typeOf(ValueId id) {
        const Value& value = graph_[present(id)];
        if (value.declared.kind != TypeKind::Unknown) return hlo_spelling::spellType(value.declared);
        if (!inferred_) inferred_ = inferTypes(graph_);
        return hlo_spelling::spellType((*inferred_)[id]);
    }

    std::string typesOf(const std::vector<ValueId>& values) {
        std::string text;
        for (const ValueId value : values) appendItem(text, typeOf(value));
        return text;
    }

    std::string namesOf(const std::vector<ValueId>& values) const {
        std::string text;
        for (const ValueId value : values) appendItem(text, names_[present(value).index()]);
        return text;
    }

    const Graph& graph_;
    LocationTable locations_;
    std::vector<std::string> names_;             // By value.
    std::vector<std::vector<ValueId>> weights_;  // By block: those that become constants.
    std::optional<GraphTypes> inferred_;
    std::vector<Written> functions_;
    std::map<std::string, std::vector<std::size_t>> versions_;  // By a function's name: positions in functions_.
    std::set<std::string> symbols_{"main"};
    std::set<BlockId> written_;
};

}  // namespace

std::string stablehloText(const Graph& graph) {
    if (graph.info.format != "stablehlo") {
        fail("only a StableHLO graph can be written as MLIR, and Opscope does not translate other ops into StableHLO's",
             "write an .onnx or .opscope file");
    }
    return ModuleWriter(graph).run();
}

void saveStablehlo(const Graph& graph, const std::string& path) {
    writeFile(path, stablehloText(graph));
}

}  // namespace opscope
