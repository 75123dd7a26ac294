#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/ir/id.h>
#include <opscope/ir/source_location.h>

namespace opscope {

class DebugInfo;
class Provenance;

/// A line of this program. Unlike a SourceLocation it owns no text, so making one costs nothing.
struct CallSite {
    /// Not an aggregate, so that `{"forward", "net.py", 12}` can only mean a SourceLocation, which copies its text.
    constexpr CallSite() = default;

    const char* file = "";
    const char* function = "";
    std::uint32_t line = 0;

    /// As a default argument, this captures the caller. These built-ins give the function's plain name, and reach
    /// through nested default arguments in every version of GCC and Clang, which std::source_location does not.
    static constexpr CallSite here(const char* inFile = __builtin_FILE(), const char* inFunction = __builtin_FUNCTION(),
                                   std::uint32_t atLine = __builtin_LINE()) {
        CallSite site;
        site.file = inFile;
        site.function = inFunction;
        site.line = atLine;
        return site;
    }
};

/// A name and an existing record, for handing to internal helpers. It has no location and makes no record.
class DebugNameAndId {
public:
    DebugNameAndId(std::string name = {}, DebugId id = 0, std::string parentPath = {});
    DebugNameAndId(const char* name);
    DebugNameAndId(const DebugInfo& info, std::string name = {});
    DebugNameAndId(const DebugNameAndId& parent, std::string name);

    const std::string& name() const { return name_; }
    DebugId id() const { return id_; }
    std::string pathName() const;

    /// Where the record lies, if that is known.
    const Provenance* provenance() const { return provenance_; }

private:
    std::string name_;
    DebugId id_ = 0;
    std::string parentPath_;
    const Provenance* provenance_ = nullptr;
};

/// The last, defaulted argument of a call that is recorded: an optional name, optional parents, and the caller's line.
/// It converts from nothing, a string, a DebugInfo or a DebugNameAndId, and makes no record itself.
class DebugContext {
public:
    DebugContext(CallSite site = CallSite::here()) : site_(site) {}
    DebugContext(const char* name, CallSite site = CallSite::here());
    DebugContext(std::string name, CallSite site = CallSite::here());
    DebugContext(std::string_view name, CallSite site = CallSite::here());
    DebugContext(const DebugInfo& parent, std::string name = {}, CallSite site = CallSite::here());
    DebugContext(const DebugNameAndId& parent, std::string name = {}, CallSite site = CallSite::here());

    /// For a helper that passes its caller's context on: the same line and parents, with `name` under the caller's.
    DebugContext(const DebugContext& outer, std::string_view name);

    /// For a line that is not of this program, such as one of a script that it interprets.
    DebugContext(std::string name, SourceLocation location);

    /// Names a further origin, as for an op fused from several. The first parent gives the path.
    DebugContext& addParent(const DebugNameAndId& parent);

    const std::string& name() const { return name_; }
    const std::vector<DebugNameAndId>& parents() const { return parents_; }

    /// The first parent's path and then the name, joined by '/', without empty parts.
    std::string pathName() const;

    SourceLocation location() const;

    /// Null if the location was given outright.
    const CallSite* callSite() const { return location_ ? nullptr : &site_; }

private:
    std::string name_;
    std::vector<DebugNameAndId> parents_;
    CallSite site_;
    std::optional<SourceLocation> location_;
};

/// "outer/inner", or the one of them that is not empty.
std::string joinNames(std::string_view outer, std::string_view inner);

}  // namespace opscope
