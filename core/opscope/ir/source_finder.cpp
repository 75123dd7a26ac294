#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include <opscope/base/error.h>
#include <opscope/base/file.h>
#include <opscope/base/limits.h>
#include <opscope/base/paths.h>
#include <opscope/base/text.h>
#include <opscope/ir/source_finder.h>

namespace opscope {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kLinesAround = 12;

bool hasSourceExtension(const fs::path& path) {
    const std::string extension = path.extension().string();
    for (const char* known :
         {".py", ".pyi", ".c", ".cc", ".cpp", ".cxx", ".cu", ".h", ".hh", ".hpp", ".mlir", ".prototxt"}) {
        if (extension == known) return true;
    }
    return false;
}

/// The path with links resolved, if that is a source file: a link could lead anywhere.
std::optional<std::string> sourceAt(const fs::path& path) {
    std::error_code ignored;
    const fs::path real = fs::canonical(path, ignored);
    if (!hasSourceExtension(real) || !fs::is_regular_file(real, ignored)) return std::nullopt;
    return fs::file_size(real, ignored) <= limits::kSourceBytes ? std::optional(real.string()) : std::nullopt;
}

std::optional<SourceText> readWhole(const std::string& file, const SourceFinder& finder) {
    const std::optional<std::string> path = finder.resolve(file);
    if (!path) return std::nullopt;
    std::string contents;
    try {
        contents = readFile(*path);
    } catch (const Error&) {
        return std::nullopt;
    }
    std::string_view text = contents;
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    if (text.ends_with('\n')) text.remove_suffix(1);
    SourceText source{{file}, *path};
    for (std::string_view line : split(text, '\n')) {
        if (line.ends_with('\r')) line.remove_suffix(1);
        source.excerpt.lines.emplace_back(line);
    }
    return source;
}

const std::string* lineOf(const SourceExcerpt& excerpt, std::uint32_t line) {
    const bool inside = line >= excerpt.firstLine && line - excerpt.firstLine < excerpt.lines.size();
    return inside ? &excerpt.lines[line - excerpt.firstLine] : nullptr;
}

const SourceExcerpt* recordedExcerpt(const Provenance& provenance, const SourceLocation& location) {
    for (const SourceExcerpt& excerpt : provenance.excerpts()) {
        if (excerpt.file == location.file && lineOf(excerpt, location.line) != nullptr) return &excerpt;
    }
    return nullptr;
}

/// A file edited since the export would point at the wrong code.
bool stillHas(const SourceExcerpt& file, std::uint32_t line, std::string_view recorded) {
    const std::string* now = lineOf(file, line);
    recorded = trim(recorded.substr(0, recorded.find('\n')));
    return now != nullptr && (recorded.empty() || trim(*now) == recorded);
}

/// The repository that holds this folder; else the folder two above it. Either way it stops short of the home folder,
/// and of those at the top such as /tmp, which hold more than one project. Empty if it is itself the home folder.
fs::path projectOf(const std::string& modelFolder) {
    constexpr int kLevelsWithoutRepository = 2;
    std::error_code ignored;
    const char* variable = std::getenv("HOME");
    const std::string home = fs::canonical(variable != nullptr ? variable : "/", ignored).string();
    fs::path project;
    fs::path folder = fs::canonical(modelFolder, ignored);
    for (int level = 0; folder.has_relative_path() && !liesUnder(home, folder.string()); ++level) {
        if (fs::exists(folder / ".git", ignored)) return folder;
        const bool atTop = !folder.parent_path().has_relative_path();
        if (level == 0 || (level <= kLevelsWithoutRepository && !atTop)) project = folder;
        folder = folder.parent_path();
    }
    return project;
}

/// A trace gets passed on, so a model from elsewhere must not be able to fill it with the user's other code.
bool mayBeCopied(const std::string& path, const SourceFinder& finder) {
    if (finder.modelFolder.empty()) return true;  // The graph is the calling program's own.
    std::error_code ignored;
    const auto holds = [&](const fs::path& folder) { return liesUnder(path, fs::canonical(folder, ignored).string()); };
    return std::any_of(finder.roots.begin(), finder.roots.end(), holds) || holds(projectOf(finder.modelFolder));
}

}  // namespace

std::optional<std::string> SourceFinder::resolve(const std::string& file) const {
    std::string generic = file;
    std::replace(generic.begin(), generic.end(), '\\', '/');
    const fs::path path(generic);
    if (!hasSourceExtension(path)) return std::nullopt;
    for (const std::string& root : roots) {
        for (std::string_view rest = generic;; rest.remove_prefix(rest.find('/') + 1)) {
            if (auto found = rest.starts_with('/') ? std::nullopt : sourceAt(fs::path(root) / rest)) return found;
            if (rest.find('/') == std::string_view::npos) break;
        }
    }
    if (path.is_absolute() || modelFolder.empty()) return sourceAt(path);
    for (fs::path folder = modelFolder;; folder = folder.parent_path()) {
        if (auto found = sourceAt(folder / path)) return found;
        if (folder == folder.parent_path()) return std::nullopt;
    }
}

std::optional<SourceText> readSource(const SourceLocation& location, const Provenance& provenance,
                                     const SourceFinder& finder) {
    if (!location.isValid()) return std::nullopt;
    const SourceExcerpt* recorded = recordedExcerpt(provenance, location);
    const std::string& expected = recorded != nullptr ? *lineOf(*recorded, location.line) : location.text;
    if (auto whole = readWhole(location.file, finder); whole && stillHas(whole->excerpt, location.line, expected)) {
        return whole;
    }
    if (recorded != nullptr) return SourceText{*recorded};
    if (location.text.empty()) return std::nullopt;
    return SourceText{{location.file, location.line, {location.text}}};
}

std::vector<SourceExcerpt> collectExcerpts(const Provenance& provenance, const SourceFinder& finder) {
    std::map<std::string, std::map<std::uint32_t, std::string>> wanted;  // By file and line, the recorded code.
    for (StackId id = 1; id < provenance.frameCount(); ++id) {
        SourceLocation location = provenance.location(id);
        if (recordedExcerpt(provenance, location) == nullptr) wanted[location.file][location.line] = location.text;
    }
    std::vector<SourceExcerpt> excerpts = provenance.excerpts();
    for (const auto& [file, lines] : wanted) {
        const std::optional<SourceText> whole = readWhole(file, finder);
        if (!whole || !mayBeCopied(whole->path, finder)) continue;
        std::uint32_t next = 0;  // The line after the last one taken from this file.
        for (const auto& [line, text] : lines) {
            if (!stillHas(whole->excerpt, line, text)) continue;
            const std::uint32_t first = line > kLinesAround ? line - kLinesAround : 1;
            if (first > next) excerpts.push_back({file, next = first});
            for (; next <= line + kLinesAround && next <= whole->excerpt.lines.size(); ++next) {
                excerpts.back().lines.push_back(whole->excerpt.lines[next - 1]);
            }
        }
    }
    return excerpts;
}

}  // namespace opscope
