#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/ir/attribute.h>
#include <opscope/ir/id.h>
#include <opscope/ir/source_location.h>

namespace opscope {

/// Indices into a Provenance's tables. Zero is the empty string, the empty stack and the root scope.
using StringId = std::uint32_t;
using StackId = std::uint32_t;
using ScopeId = std::uint32_t;

/// The innermost frame of a stack. Stacks form a tree, so those that start alike share their outer frames.
struct StackFrame {
    StackId caller = 0;
    StringId file = 0;
    StringId function = 0;
    std::uint32_t line = 0;
    StringId text = 0;
    bool operator==(const StackFrame&) const = default;
};

/// A module or name scope. A parent's id is always smaller than its children's.
struct Scope {
    ScopeId parent = 0;
    StringId name = 0;  ///< Within the parent: "conv1", not "layer1.0.conv1".
    StringId kind = 0;  ///< The module's class, where known.
};

/// One step in the making of a node or variable: a builder call, an exported op, an import, a kernel call.
struct DebugRecord {
    StringId layer = 0;     ///< Who wrote it: "builder", "pytorch", "onnx", "expansion", "kernel".
    StringId category = 0;  ///< "api", "variable", "op".
    StringId api = 0;
    StringId name = 0;
    ScopeId scope = 0;
    StackId stack = 0;
    bool inferred = false;  ///< The scope and stack were borrowed from elsewhere, and may be off.
    std::vector<DebugId> parents;
    std::vector<StringId> inputs;  ///< Value names.
    std::vector<StringId> outputs;
    Attributes attributes;  ///< The call's arguments.
    Attributes values;      ///< Any other facts.
};

/// Where something came from, found by following a record's parents.
struct Origin {
    ScopeId scope = 0;
    StackId stack = 0;      ///< The whole stack.
    StackId userFrame = 0;  ///< Its innermost frame outside the framework; failing that, its innermost.
    bool inferred = false;
};

/// Lines of a source file that travel in a trace, so that it can be read on another machine.
struct SourceExcerpt {
    std::string file;
    std::uint32_t firstLine = 1;
    std::vector<std::string> lines;
};

/// A graph's provenance records, with their strings, stacks and scopes interned.
class Provenance {
public:
    Provenance();
    Provenance(const Provenance& other);
    Provenance(Provenance&& other) noexcept;
    Provenance& operator=(const Provenance& other);
    Provenance& operator=(Provenance&& other) noexcept;
    ~Provenance();

    StringId intern(std::string_view text);
    const std::string& text(StringId id) const;
    std::size_t stringCount() const;

    /// The stack that has `frame` innermost, called from `frame.caller`.
    StackId internFrame(const StackFrame& frame);
    StackId pushFrame(StackId caller, const SourceLocation& location);
    const StackFrame& frame(StackId id) const;
    std::size_t frameCount() const;
    SourceLocation location(StackId id) const;            ///< Its innermost frame.
    std::vector<SourceLocation> stack(StackId id) const;  ///< Innermost first.

    /// Finds or adds a child by name. A kind, once given, stays.
    ScopeId childScope(ScopeId parent, std::string_view name, std::string_view kind = {});
    const Scope& scope(ScopeId id) const;
    std::size_t scopeCount() const;
    std::string scopePath(ScopeId id) const;  ///< Names joined by '/'.

    /// Parents must already exist, so following them always ends.
    DebugId add(DebugRecord record);
    const DebugRecord& record(DebugId id) const;
    DebugRecord& record(DebugId id);
    std::size_t recordCount() const;  ///< Ids run from 1 to this.

    /// The record and all its ancestors, each once, nearest first.
    std::vector<DebugId> chain(DebugId id) const;

    /// The nearest scope along the first parents, and the stack of the furthest record there that has one:
    /// where a library call has a stack of its own, the user's call is the one to blame. Empty for id 0.
    Origin origin(DebugId id) const;

    std::vector<SourceExcerpt>& excerpts();
    const std::vector<SourceExcerpt>& excerpts() const;

private:
    struct Tables;
    std::unique_ptr<Tables> tables_;
};

/// Whether a path lies in PyTorch, JAX or the like, or in a standard library. A package of models does not count.
bool isFrameworkFile(std::string_view path);

}  // namespace opscope
