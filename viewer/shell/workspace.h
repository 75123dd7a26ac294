#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <QObject>

#include "shell/jobs.h"
#include "shell/selection.h"

namespace opscope::viewer {

struct Document;

/// What the pages and panes of a window share: one document, one selection, and the background jobs.
class Workspace final : public QObject {
    Q_OBJECT
public:
    explicit Workspace(std::vector<std::string> sourceRoots = {});

    /// Opens a file in the background and selects `node` (a name or "#id"), or else the first finding.
    /// On failure JobPool::failed is emitted, and the current document stays.
    void open(const std::string& path, const std::string& node = {});

    /// Whenever the file at `path` is opened or reloaded, it borrows its source lines from the one at `original`.
    void setOriginal(const std::string& path, const std::string& original) { lending_ = {path, original}; }
    std::string originalOf(const std::string& path) const { return path == lending_.first ? lending_.second : ""; }

    /// Null until a file has been opened. A job keeps a copy of this pointer, and so a snapshot.
    const std::shared_ptr<const Document>& document() const { return document_; }
    void setDocument(std::shared_ptr<const Document> document, const Selection& selection);

    /// As setDocument(), for a new version of the current model: a reload, or the result of a run.
    void replaceDocument(std::shared_ptr<const Document> document, const Selection& selection);

    /// Whether the document came from replaceDocument(), so that pages should keep their view. The file may have
    /// been edited in between: ids of the earlier document need not be valid, or mean the same, in this one.
    bool replacedSameModel() const { return replacedSameModel_; }

    const Selection& selection() const { return selection_; }
    void select(const Selection& selection);

    /// Selects, and asks the pages to bring the selection into view.
    void reveal(const Selection& selection);

    /// Asks the window to show the page with this name in pageKinds(). An unknown name is an Error.
    void requestPage(std::string_view name);

    const std::vector<std::string>& sourceRoots() const { return sourceRoots_; }
    JobPool& jobs() { return jobs_; }

signals:
    void documentChanged();  ///< The selection is already that of the new document.
    void selectionChanged();
    void revealRequested();
    void searchRequested(const QString& query);  ///< For the graph page to list the matches, and reveal the first.
    void pageRequested(int index);               ///< A position in pageKinds().
    void comparisonRequested();                  ///< For the window to show the run dialog, set to compare.
    void sourceRequested();                      ///< For the window to show the selection's line, in the side panes.

    /// For the tensor page, once the judged value is selected: which trip of a loop is meant.
    void judgementRequested(std::size_t judgement);

private:
    void adopt(std::shared_ptr<const Document> document, const Selection& selection, bool sameModel);

    std::vector<std::string> sourceRoots_;
    std::pair<std::string, std::string> lending_;
    std::shared_ptr<const Document> document_;
    Selection selection_;
    bool replacedSameModel_ = false;
    JobPool jobs_;
    Job opening_{jobs_};
};

}  // namespace opscope::viewer
