#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <QObject>

namespace opscope {
class Progress;
struct Graph;
struct Model;
}  // namespace opscope

namespace opscope::viewer {

struct Document;
class JobPool;

/// The files that hold the model's weights or lent it source lines, then its own.
std::vector<std::string> filesOf(const Model& model);

/// What tells one version of a model's files from the next.
using FileStamps = std::vector<std::int64_t>;

/// As they are now. Empty if the model's own file is missing; a model opens without its weights.
FileStamps stampsOf(const Model& model);

/// Made before a model is read, so that a change during the reading counts as a change after it.
class LoadWatch {
public:
    explicit LoadWatch(const std::string& path);

    /// Equal to stampsOf(model) only if no file has changed since this was made.
    FileStamps stampsAtStart(const Model& model) const;

private:
    std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
    FileStamps own_;
};

struct OpenedDocument {
    std::shared_ptr<const Document> document;
    FileStamps stamps;
};

/// `original`, unless empty, lends its source lines. Slow: call it from a job.
OpenedDocument openDocument(const std::string& path, const std::vector<std::string>& sourceRoots,
                            const std::string& original, Progress& progress);

enum class FileRole : std::uint8_t { OtherModel, RunInputs };

/// What the jobs of one window have read for its document. For the GUI thread only.
class FilesRead final : public QObject {
public:
    /// The pool owns it.
    static FilesRead& of(JobPool& jobs);

    /// Replaces the paths that had this role.
    void note(FileRole role, std::vector<std::string> paths);
    void forgetRoles() { byRole_ = {}; }

    /// What nothing may be saved over while `model` is shown: the inputs for checkDestinations().
    std::vector<std::string> with(const Model& model) const;

    /// Call it before the document is shown.
    void noteOpened(const OpenedDocument& opened);

    /// Those noted for `model`, or the present ones if it did not come from openDocument().
    FileStamps stampsWhenOpened(const Model& model) const;

private:
    explicit FilesRead(QObject* parent) : QObject(parent) {}

    std::array<std::vector<std::string>, 2> byRole_;
    std::weak_ptr<const Graph> stamped_;
    FileStamps stamps_;
};

}  // namespace opscope::viewer
