#include <algorithm>

#include <fmt/core.h>

#include <opscope/formats/stablehlo/mlir_locations.h>

namespace opscope::mlir_text {
namespace {

/// Each frame of a Python stack nests one level, so locations go deeper than anything else.
constexpr std::size_t kLocationDepth = 8 * limits::kNesting;
constexpr std::size_t kLocationParts = 8 * kLocationDepth;

}  // namespace

LocationId Locations::read() {
    if (!in_.acceptWord("loc")) return 0;
    in_.expect("(");
    const LocationId id = readInner();
    in_.expect(")");
    return id;
}

void Locations::defineAlias(std::string_view name) {
    aliases_[name] = read();
}

void Locations::readFileOrName(Entry& entry) {
    entry.text = in_.string();
    entry.kind = in_.accept(":") ? Kind::File : Kind::Name;
    if (entry.kind == Kind::File) {
        entry.line = static_cast<std::uint32_t>(std::min<std::int64_t>(in_.size(), INT32_MAX));
        if (in_.accept(":")) in_.size();
        if (!in_.acceptWord("to")) return;
        if (in_.seesNumber()) in_.size();
        if (in_.accept(":")) in_.size();
    } else if (in_.accept("(")) {
        entry.children.push_back(readInner());
        in_.expect(")");
    }
}

LocationId Locations::readInner() {
    const Scanner::Nested nested(in_, kLocationDepth);
    Entry entry{.offset = in_.offset()};
    if (in_.acceptWord("unknown")) return 0;
    if (in_.peek() == '#') {
        entry.kind = Kind::Alias;
        entry.text = in_.name('#');
    } else if (in_.peek() == '"') {
        readFileOrName(entry);
    } else if (in_.acceptWord("callsite")) {
        entry.kind = Kind::CallSite;
        in_.expect("(");
        entry.children.push_back(readInner());
        in_.expectWord("at");
        entry.children.push_back(readInner());
        in_.expect(")");
    } else if (in_.acceptWord("fused")) {
        entry.kind = Kind::Fused;
        if (in_.peek() == '<') in_.skipItem();
        in_.expect("[");
        in_.listUntil("]", [&] { entry.children.push_back(readInner()); });
    } else {
        in_.failExpecting("a location");
    }
    entries_.push_back(std::move(entry));
    return entries_.size() - 1;
}

const Locations::Entry& Locations::follow(LocationId id) const {
    for (std::size_t steps = 0; entries_[id].kind == Kind::Alias; ++steps) {
        if (steps == limits::kNesting) in_.failAt(entries_[id].offset, "this location is defined by itself");
        const auto found = aliases_.find(entries_[id].text);
        id = found == aliases_.end() ? 0 : found->second;
    }
    return entries_[id];
}

Whereabouts Locations::resolve(LocationId id) const {
    struct Step {
        LocationId id = 0;
        bool inStack = false;
        bool alternative = false;  // A later part of a fused location, which counts if those before gave no frame.
        std::size_t framesBefore = 0;
    };
    Whereabouts found;
    std::vector<Step> pending{{id}};
    for (std::size_t steps = 0; !pending.empty(); ++steps) {
        if (steps == kLocationParts) {
            in_.failAt(entries_[id].offset,
                       fmt::format("this location holds itself, or passes the limit of {} parts", kLocationParts));
        }
        const Step step = pending.back();
        pending.pop_back();
        if (step.alternative && found.frames.size() > step.framesBefore) continue;
        const Entry& entry = follow(step.id);
        if (entry.kind == Kind::File) {
            found.frames.push_back({.file = entry.text, .line = entry.line});
        } else if (entry.kind == Kind::CallSite) {
            for (const LocationId child : entry.children) pending.push_back({child, true});
        } else if (entry.kind == Kind::Fused) {
            for (std::size_t i = std::min(entry.children.size(), limits::kNesting); i-- > 0;) {
                pending.push_back({entry.children[i], step.inStack, true, found.frames.size()});
            }
        } else if (entry.kind == Kind::Name) {
            const LocationId child = entry.children.empty() ? 0 : entry.children.front();
            const Entry& inner = follow(child);
            const bool wrapper = entry.text.ends_with(':');
            const bool mayNameOp = !step.inStack && found.name.empty() && !wrapper;
            const bool path = entry.text.find('/') != std::string::npos;
            if (inner.kind == Kind::File && !wrapper && !(mayNameOp && path)) {
                found.frames.push_back({.function = entry.text, .file = inner.text, .line = inner.line});
                continue;
            }
            if (mayNameOp) found.name = entry.text;
            pending.push_back({child, step.inStack});
        }
    }
    return found;
}

std::vector<std::string_view> segmentsOf(std::string_view name) {
    std::vector<std::string_view> segments;
    std::size_t start = 0;
    int depth = 0;
    for (std::size_t i = 0; i < name.size(); ++i) {
        if (name[i] == '(' || name[i] == '[') ++depth;
        if ((name[i] == ')' || name[i] == ']') && depth > 0) --depth;
        if (name[i] != '/' || depth > 0) continue;
        if (i > start) segments.push_back(name.substr(start, i - start));
        start = i + 1;
    }
    segments.push_back(name.substr(start));
    return segments;
}

}  // namespace opscope::mlir_text
