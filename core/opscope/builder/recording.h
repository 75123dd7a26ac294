#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <opscope/builder/graph_builder.h>
#include <opscope/ops/infer_context.h>

namespace opscope {

class DebugInfo;

/// An argument of a typed method that ONNX takes as an operand, such as Reshape's shape. It becomes a weight.
struct LiteralOperand {
    std::string_view name;
    Tensor tensor;  ///< No tensor leaves the operand out.
};

/// A request for one node.
struct OpCall {
    std::string_view api;
    std::string_view op;
    std::vector<ValueId> operands;
    Attributes attributes;
    std::vector<LiteralOperand> literals;  ///< They follow the operands.
    std::size_t results = 1;
    std::string_view domain;
    int since = 1;  ///< The first version of the domain in which the call means what it should.

    /// For StableHLO, where an op states its results' types. It is asked once the operands are known to be valid.
    const FunctionRef<std::vector<Type>()>* writtenTypes = nullptr;
    bool infer = true;  ///< Whether the op's own inference checks the call too.
};

/// `name` is an op of ONNX's, or "domain::Op". The call refers to its text.
OpCall genericCall(std::string_view api, std::string_view name, std::vector<ValueId> operands, Attributes attributes);

/// The state behind a builder. GraphBuilder's header says what these functions do. Private to builder/.
class Recording {
public:
    explicit Recording(BuilderOptions options);

    /// The first returns only the first result.
    ValueId add(OpCall call, const DebugContext& context);
    std::vector<ValueId> addWithResults(OpCall call, const DebugContext& context);

    ValueId addInput(const Type& type, const DebugContext& context, std::string_view api = "GraphBuilder::input");
    ValueId addWeight(LazyTensor tensor, const DebugContext& context);
    void addOutput(ValueId value, const DebugContext& context);
    void declare(ValueId value, const Type& type, const DebugContext& context);
    BlockId addSubgraph(FunctionRef<void()> body, const DebugContext& context);

    /// Like addOutput(), but it never adds a node, so only a fresh result of the main block takes the context's name.
    void addReturned(ValueId value, const DebugContext& context, std::string_view api);

    const Graph& graph() const { return graph_; }  ///< Not sealed.
    BlockId block() const { return block_; }
    ScopeId scope() const { return scope_; }
    void setScope(ScopeId scope);

    bool has(ValueId value) const { return value.index() < graph_.values.size(); }
    void requireValue(ValueId value, const DebugContext& context) const;
    const Type& type(ValueId value) const { return facts_[value.index()].type; }
    const std::string& name(ValueId value) const { return graph_[value].name; }

    const BuilderOptions& options() const { return options_; }
    Provenance& provenance() { return graph_.provenance; }
    Graph sealedCopy() const;

private:
    struct BlockState {
        BlockId parent;  // The block that was being recorded when this one began.
        bool open = true;
        std::vector<ValueId> captures;
    };

    Node checkedNode(OpCall& call, DebugId debug);
    void inferResults(Node& node, const OpCall& call);
    void requireVisible(ValueId value) const;
    void link(const Node& node);
    void noteRead(ValueId value);
    int versionOf(std::string_view domain) const;

    /// The suffix, empty or "/1", "/2"..., that makes `name` unique. That name is then taken.
    std::string claim(const std::string& name);
    std::string variableName(const DebugContext& context, std::string_view fallback);
    void rename(ValueId value, const std::string& name);

    Diagnostic blame(Diagnostic why, const OpCall& call, const DebugInfo& info) const;

    BuilderOptions options_;
    Graph graph_;
    std::vector<Fact> facts_;         // By value index.
    std::vector<BlockState> blocks_;  // By block index.
    BlockId block_ = Graph::kMain;
    ScopeId scope_ = 0;
    std::string scopePath_;
    std::vector<std::uint32_t> claims_;  // By a name's StringId: how often it was asked for.
};

/// Writes an .opscope file, with the source lines around each call.
void saveRecorded(Graph graph, const BuilderOptions& options, const std::string& path);

}  // namespace opscope
