#pragma once

#include <span>
#include <string>
#include <string_view>

#include <opscope/ir/debug_context.h>
#include <opscope/ir/provenance.h>

namespace opscope {

/// Makes one provenance record and adds to it. The record exists, and can be queried, from construction on;
/// it outlives this object, which must not outlive the Provenance.
class DebugInfo {
public:
    /// Throws if a parent that the context names is not a record of `provenance`.
    DebugInfo(Provenance& provenance, const DebugContext& context, std::string_view layer, ScopeId scope = 0);
    DebugInfo(const DebugInfo&) = delete;
    DebugInfo& operator=(const DebugInfo&) = delete;

    DebugId id() const { return id_; }
    const std::string& pathName() const { return pathName_; }
    const Provenance& provenance() const { return provenance_; }

    const DebugRecord& record() const { return provenance_.record(id_); }

    /// Adds or replaces a fact, keeping its type. Returns whether the key is new.
    bool setValue(std::string key, Attribute value);

    /// Says what kind of step this is ("api", "variable", "op") and which function took it.
    void setApi(std::string_view category, std::string_view api);

protected:
    DebugRecord& edit() { return provenance_.record(id_); }
    std::vector<StringId> internAll(std::span<const std::string_view> texts);

private:
    Provenance& provenance_;
    std::string pathName_;
    DebugId id_ = 0;
};

}  // namespace opscope
