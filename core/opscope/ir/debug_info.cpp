#include <algorithm>
#include <utility>

#include <opscope/ir/call_stack.h>
#include <opscope/ir/context_links.h>
#include <opscope/ir/debug_info.h>

namespace opscope {

std::vector<DebugId> parentsOf(const Provenance& provenance, const DebugContext& context) {
    std::vector<DebugId> ids;
    for (const DebugNameAndId& parent : context.parents()) {
        if (parent.id() == 0 || std::find(ids.begin(), ids.end(), parent.id()) != ids.end()) continue;
        const bool foreign = parent.provenance() != nullptr && parent.provenance() != &provenance;
        if (foreign || parent.id() > provenance.recordCount()) {
            throw Error({.cause = "the context's parent is not a record of this graph",
                         .place = toString(context.location()),
                         .remedy = "make the parent DebugInfo in this graph's provenance"});
        }
        ids.push_back(parent.id());
    }
    return ids;
}

StackId stackOf(Provenance& provenance, const DebugContext& context) {
    const CallSite* site = context.callSite();
    if (site == nullptr) {
        const SourceLocation location = context.location();
        return location.isValid() ? provenance.pushFrame(0, location) : 0;
    }
    StackId callers = 0;
    if (recordingCallStacks()) {
        for (const SourceLocation& caller : callersOf(*site)) callers = provenance.pushFrame(callers, caller);
    }
    return provenance.internFrame({.caller = callers,
                                   .file = provenance.intern(site->file),
                                   .function = provenance.intern(site->function),
                                   .line = site->line});
}

DebugInfo::DebugInfo(Provenance& provenance, const DebugContext& context, std::string_view layer, ScopeId scope)
    : provenance_(provenance), pathName_(context.pathName()) {
    id_ = provenance.add({.layer = provenance.intern(layer),
                          .name = provenance.intern(context.name()),
                          .scope = scope,
                          .stack = stackOf(provenance, context),
                          .parents = parentsOf(provenance, context)});
}

bool DebugInfo::setValue(std::string key, Attribute value) {
    return edit().values.set(std::move(key), std::move(value));
}

void DebugInfo::setApi(std::string_view category, std::string_view api) {
    DebugRecord& record = edit();
    record.category = provenance_.intern(category);
    record.api = provenance_.intern(api);
}

std::vector<StringId> DebugInfo::internAll(std::span<const std::string_view> texts) {
    std::vector<StringId> ids;
    ids.reserve(texts.size());
    for (const std::string_view text : texts) ids.push_back(provenance_.intern(text));
    return ids;
}

}  // namespace opscope
