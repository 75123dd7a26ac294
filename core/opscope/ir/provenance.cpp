#include <algorithm>
#include <array>
#include <deque>
#include <unordered_set>
#include <utility>

#include <opscope/base/error.h>
#include <opscope/base/hash.h>
#include <opscope/base/id_table.h>
#include <opscope/ir/provenance.h>

namespace opscope {
namespace {

/// Packages that supply the ops and layers that models are written in. A package of models, such as transformers or
/// torchvision, is not among them: its lines tell the nodes apart, where the one line that calls it does not.
constexpr std::array<std::string_view, 11> kFrameworks{
    "torch", "onnxscript", "jax", "flax", "haiku", "equinox", "keras", "numpy", "einops", "opt_einsum", "chex"};

int distanceFromUser(std::string_view path) {
    return path.empty() ? 2 : isFrameworkFile(path) ? 1 : 0;
}

}  // namespace

// Deques keep references valid while more is added.
struct Provenance::Tables {
    std::deque<std::string> strings{""};
    IdTable stringIds;
    std::deque<StackFrame> frames{StackFrame{}};
    std::vector<StackId> userFrames{0};
    IdTable frameIds;
    std::deque<Scope> scopes{Scope{}};
    IdTable scopeIds;
    std::deque<DebugRecord> records;
    std::vector<SourceExcerpt> excerpts;
};

Provenance::Provenance() : tables_(std::make_unique<Tables>()) {}

Provenance::Provenance(const Provenance& other) : tables_(std::make_unique<Tables>(*other.tables_)) {}
Provenance::Provenance(Provenance&& other) noexcept = default;
Provenance& Provenance::operator=(Provenance&& other) noexcept = default;
Provenance::~Provenance() = default;

Provenance& Provenance::operator=(const Provenance& other) {
    if (this != &other) *this = Provenance(other);
    return *this;
}

StringId Provenance::intern(std::string_view text) {
    if (text.empty()) return 0;
    std::deque<std::string>& strings = tables_->strings;
    const auto fresh = static_cast<StringId>(strings.size());
    const StringId id =
        tables_->stringIds.findOrAdd(hashText(text), fresh, [&](StringId old) { return strings[old] == text; });
    if (id == fresh) strings.emplace_back(text);
    return id;
}

const std::string& Provenance::text(StringId id) const {
    return tables_->strings.at(id);
}

std::size_t Provenance::stringCount() const {
    return tables_->strings.size();
}

StackId Provenance::internFrame(const StackFrame& frame) {
    std::deque<StackFrame>& frames = tables_->frames;
    const StackId outer = tables_->userFrames.at(frame.caller);
    const std::string& file = text(frame.file);
    const auto fresh = static_cast<StackId>(frames.size());
    const StackId id = tables_->frameIds.findOrAdd(hashBytes(std::as_bytes(std::span(&frame, 1))), fresh,
                                                   [&](StackId old) { return frames[old] == frame; });
    if (id != fresh) return id;
    tables_->userFrames.push_back(distanceFromUser(file) <= distanceFromUser(text(frames[outer].file)) ? id : outer);
    frames.push_back(frame);
    return id;
}

StackId Provenance::pushFrame(StackId caller, const SourceLocation& location) {
    if (!location.isValid()) return caller;
    return internFrame(
        {caller, intern(location.file), intern(location.function), location.line, intern(location.text)});
}

const StackFrame& Provenance::frame(StackId id) const {
    return tables_->frames.at(id);
}

std::size_t Provenance::frameCount() const {
    return tables_->frames.size();
}

SourceLocation Provenance::location(StackId id) const {
    const StackFrame& innermost = frame(id);
    return {text(innermost.function), text(innermost.file), innermost.line, text(innermost.text)};
}

std::vector<SourceLocation> Provenance::stack(StackId id) const {
    std::vector<SourceLocation> locations;
    for (; id != 0; id = frame(id).caller) locations.push_back(location(id));
    return locations;
}

ScopeId Provenance::childScope(ScopeId parent, std::string_view name, std::string_view kind) {
    const StringId nameId = intern(name);
    std::deque<Scope>& scopes = tables_->scopes;
    const auto fresh = static_cast<ScopeId>(scopes.size());
    const ScopeId id = tables_->scopeIds.findOrAdd(hashCombine(parent, nameId), fresh, [&](ScopeId old) {
        return scopes[old].parent == parent && scopes[old].name == nameId;
    });
    if (id == fresh) scopes.push_back({parent, nameId});
    if (scopes[id].kind == 0) scopes[id].kind = intern(kind);
    return id;
}

const Scope& Provenance::scope(ScopeId id) const {
    return tables_->scopes.at(id);
}

std::size_t Provenance::scopeCount() const {
    return tables_->scopes.size();
}

std::string Provenance::scopePath(ScopeId id) const {
    std::vector<StringId> names;
    for (; id != 0; id = scope(id).parent) names.push_back(scope(id).name);
    std::string path;
    for (auto name = names.rbegin(); name != names.rend(); ++name) {
        if (name != names.rbegin()) path += '/';
        path += text(*name);
    }
    return path;
}

DebugId Provenance::add(DebugRecord record) {
    std::erase(record.parents, DebugId{0});
    for (const DebugId parent : record.parents) {
        if (parent > recordCount()) {
            fail("provenance record " + std::to_string(parent) + " does not exist",
                 "take a parent record from the same graph");
        }
    }
    tables_->records.push_back(std::move(record));
    return recordCount();
}

const DebugRecord& Provenance::record(DebugId id) const {
    return tables_->records.at(id - 1);
}

DebugRecord& Provenance::record(DebugId id) {
    return tables_->records.at(id - 1);
}

std::size_t Provenance::recordCount() const {
    return tables_->records.size();
}

std::vector<DebugId> Provenance::chain(DebugId id) const {
    if (id == 0) return {};
    std::vector<DebugId> found{id};
    std::unordered_set<DebugId> seen{id};
    for (std::size_t next = 0; next < found.size(); ++next) {
        for (const DebugId parent : record(found[next]).parents) {
            if (seen.insert(parent).second) found.push_back(parent);
        }
    }
    return found;
}

Origin Provenance::origin(DebugId id) const {
    Origin found;
    bool scopeInferred = false;
    bool stackInferred = false;
    while (id != 0) {
        const DebugRecord& current = record(id);
        if (found.scope == 0 && current.scope != 0) {
            found.scope = current.scope;
            scopeInferred = current.inferred;
        }
        if (current.stack != 0) {
            found.stack = current.stack;
            stackInferred = current.inferred;
        }
        // A parent is older, so has a smaller id; the test keeps an edited record from making a loop.
        id = !current.parents.empty() && current.parents.front() < id ? current.parents.front() : 0;
    }
    found.userFrame = tables_->userFrames.at(found.stack);
    found.inferred = scopeInferred || stackInferred;
    return found;
}

std::vector<SourceExcerpt>& Provenance::excerpts() {
    return tables_->excerpts;
}

const std::vector<SourceExcerpt>& Provenance::excerpts() const {
    return tables_->excerpts;
}

bool isFrameworkFile(std::string_view path) {
    constexpr std::string_view kSeparators = "/\\";
    for (const std::string_view folder : {"site-packages", "dist-packages"}) {
        const std::size_t at = path.rfind(folder);
        if (at == std::string_view::npos) continue;
        const std::string_view within = path.substr(std::min(at + folder.size() + 1, path.size()));
        const std::string_view package = within.substr(0, within.find_first_of(kSeparators));
        return std::find(kFrameworks.begin(), kFrameworks.end(), package) != kFrameworks.end();
    }
    return path.find("/lib/python3") != std::string_view::npos ||
           path.find("/usr/include/") != std::string_view::npos || path.starts_with("/usr/lib/") ||
           path.starts_with('<');
}

}  // namespace opscope
