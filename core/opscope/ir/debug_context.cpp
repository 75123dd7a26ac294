#include <utility>

#include <opscope/ir/debug_context.h>
#include <opscope/ir/debug_info.h>

namespace opscope {

std::string joinNames(std::string_view outer, std::string_view inner) {
    std::string path(outer);
    if (!outer.empty() && !inner.empty()) path += '/';
    path += inner;
    return path;
}

DebugNameAndId::DebugNameAndId(std::string name, DebugId id, std::string parentPath)
    : name_(std::move(name)), id_(id), parentPath_(std::move(parentPath)) {}

DebugNameAndId::DebugNameAndId(const char* name) : name_(name != nullptr ? name : "") {}

DebugNameAndId::DebugNameAndId(const DebugInfo& info, std::string name)
    : name_(std::move(name)), id_(info.id()), parentPath_(info.pathName()), provenance_(&info.provenance()) {}

DebugNameAndId::DebugNameAndId(const DebugNameAndId& parent, std::string name)
    : name_(std::move(name)), id_(parent.id_), parentPath_(parent.pathName()), provenance_(parent.provenance_) {}

std::string DebugNameAndId::pathName() const {
    return joinNames(parentPath_, name_);
}

DebugContext::DebugContext(const char* name, CallSite site) : name_(name != nullptr ? name : ""), site_(site) {}

DebugContext::DebugContext(std::string name, CallSite site) : name_(std::move(name)), site_(site) {}

DebugContext::DebugContext(std::string_view name, CallSite site) : name_(name), site_(site) {}

DebugContext::DebugContext(const DebugInfo& parent, std::string name, CallSite site)
    : DebugContext(DebugNameAndId(parent), std::move(name), site) {}

DebugContext::DebugContext(const DebugNameAndId& parent, std::string name, CallSite site)
    : name_(std::move(name)), parents_{parent}, site_(site) {}

DebugContext::DebugContext(const DebugContext& outer, std::string_view name) : DebugContext(outer) {
    name_ = joinNames(outer.name_, name);
}

DebugContext::DebugContext(std::string name, SourceLocation location)
    : name_(std::move(name)), location_(std::move(location)) {}

DebugContext& DebugContext::addParent(const DebugNameAndId& parent) {
    parents_.push_back(parent);
    return *this;
}

std::string DebugContext::pathName() const {
    return parents_.empty() ? name_ : joinNames(parents_.front().pathName(), name_);
}

SourceLocation DebugContext::location() const {
    if (location_) return *location_;
    return {.function = site_.function, .file = site_.file, .line = site_.line};
}

}  // namespace opscope
