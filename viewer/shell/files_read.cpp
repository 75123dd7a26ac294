#include "shell/files_read.h"

#include <sys/stat.h>

#include <opscope/analysis/diff/lend_provenance.h>

#include "shell/document.h"
#include "shell/jobs.h"

namespace opscope::viewer {
namespace {

using Clock = std::chrono::system_clock;

/// Appends the file's stamp, which is zeros if it is missing. Returns whether it exists.
bool addStamp(FileStamps& stamps, const std::string& path) {
    struct stat file{};
    const bool present = ::stat(path.c_str(), &file) == 0;
    stamps.insert(stamps.end(),
                  {static_cast<std::int64_t>(file.st_ino), file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec});
    return present;
}

/// A time still to come is from another machine's clock, and says nothing.
bool changedSince(const std::string& path, Clock::time_point start) {
    struct stat file{};
    if (::stat(path.c_str(), &file) != 0) return false;
    const auto changed = std::chrono::seconds(file.st_ctim.tv_sec) + std::chrono::nanoseconds(file.st_ctim.tv_nsec);
    return changed > start.time_since_epoch() && changed <= Clock::now().time_since_epoch();
}

}  // namespace

std::vector<std::string> filesOf(const Model& model) {
    std::vector<std::string> paths = model.sideFiles;
    paths.push_back(model.path);
    return paths;
}

FileStamps stampsOf(const Model& model) {
    FileStamps stamps;
    for (const std::string& path : model.sideFiles) addStamp(stamps, path);
    return addStamp(stamps, model.path) ? stamps : FileStamps();
}

LoadWatch::LoadWatch(const std::string& path) {
    addStamp(own_, path);
}

FileStamps LoadWatch::stampsAtStart(const Model& model) const {
    FileStamps stamps;
    // Only the model names its weights files, so they could not be stamped beforehand.
    for (const std::string& path : model.sideFiles) {
        addStamp(stamps, path);
        if (changedSince(path, start_)) stamps.back() = -1;  // No file has this stamp.
    }
    stamps.insert(stamps.end(), own_.begin(), own_.end());
    return stamps;
}

OpenedDocument openDocument(const std::string& path, const std::vector<std::string>& sourceRoots,
                            const std::string& original, Progress& progress) {
    const LoadWatch watch(path);
    Model model = openModel(path, {.sourceRoots = sourceRoots, .progress = &progress});
    if (!original.empty()) lendProvenance(model, original, &progress);
    FileStamps stamps = watch.stampsAtStart(model);  // After the lending, which adds side files.
    return {makeDocument(std::move(model), &progress), std::move(stamps)};
}

FilesRead& FilesRead::of(JobPool& jobs) {
    for (QObject* child : jobs.children()) {
        if (auto* files = dynamic_cast<FilesRead*>(child)) return *files;
    }
    return *new FilesRead(&jobs);
}

void FilesRead::note(FileRole role, std::vector<std::string> paths) {
    byRole_.at(static_cast<std::size_t>(role)) = std::move(paths);
}

std::vector<std::string> FilesRead::with(const Model& model) const {
    std::vector<std::string> all = filesOf(model);
    for (const std::vector<std::string>& paths : byRole_) all.insert(all.end(), paths.begin(), paths.end());
    return all;
}

void FilesRead::noteOpened(const OpenedDocument& opened) {
    stamped_ = opened.document->model.graph;
    stamps_ = opened.stamps;
}

FileStamps FilesRead::stampsWhenOpened(const Model& model) const {
    return stamped_.lock() == model.graph ? stamps_ : stampsOf(model);
}

}  // namespace opscope::viewer
