#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <opscope/builder/call_memo.h>
#include <opscope/builder/graph_builder.h>
#include <opscope/builder/journal.h>
#include <opscope/builder/requested_call.h>

namespace opscope {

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

    BlockId block() const { return block_; }
    const std::vector<ValueId>& inputsOf(BlockId block) const { return journal_[block].inputs; }
    const std::vector<ValueId>& outputsOf(BlockId block) const { return journal_[block].outputs; }

    /// Returns the scope to come back to. An empty name enters nothing.
    ScopeId enterScope(std::string_view name, std::string_view kind);
    void returnToScope(ScopeId outer);

    bool has(ValueId value) const { return value.index() < journal_.valueCount(); }
    void requireValue(ValueId value, const DebugContext& context) const;
    const Type& type(ValueId value) const { return journal_.type(value); }
    std::string name(ValueId value) const { return journal_.name(value); }

    const BuilderOptions& options() const { return options_; }
    Provenance& provenance() { return journal_.watchedProvenance(); }
    Graph sealedCopy() const;

private:
    struct BlockState {
        BlockId parent;  // The block that was being recorded when this one began.
        bool open = true;
    };

    /// These throw if the call is bad, and add nothing to the graph.
    const CallForm& formOf(const OpCall& call);
    void checkOperands(const OpCall& call) const;
    CallForm inferredForm(const OpCall& call);
    std::vector<Fact> inferResults(const OpCall& call, CallForm& form);
    void requireVisible(ValueId value) const;

    /// Leaves the record of a call that threw the current exception, and throws that again with its places.
    [[noreturn]] void rejectCall(const OpCall& call, const DebugContext& context);

    int versionOf(std::string_view domain) const;

    /// The scope's path, the context's, and `fallback` if the context has no name. Valid until the next call.
    std::string& stemOf(const DebugContext& context, std::string_view fallback);
    UniqueName variableName(const DebugContext& context, std::string_view fallback);
    ValueId addVariable(Fact fact, const DebugContext& context, std::string_view fallback, std::string_view api);

    BuilderOptions options_;
    Journal journal_;
    CallMemo memo_;
    std::vector<BlockState> blocks_;  // By block index.
    BlockId block_ = Graph::kMain;
    ScopeId scope_ = 0;
    std::string scopePath_;
    std::string stem_;  // Kept for its capacity.
};

/// Writes an .opscope file, with the source lines around each call.
void saveRecorded(Graph graph, const BuilderOptions& options, const std::string& path);

}  // namespace opscope
