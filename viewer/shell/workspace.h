#pragma once

#include <memory>
#include <string>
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

    /// Null until a file has been opened. A job keeps a copy of this pointer, and so a snapshot.
    const std::shared_ptr<const Document>& document() const { return document_; }
    void setDocument(std::shared_ptr<const Document> document, const Selection& selection);

    const Selection& selection() const { return selection_; }
    void select(const Selection& selection);

    /// Selects, and asks the pages to bring the selection into view.
    void reveal(const Selection& selection);

    JobPool& jobs() { return jobs_; }

signals:
    void documentChanged();  ///< The selection is already that of the new document.
    void selectionChanged();
    void revealRequested();

private:
    std::vector<std::string> sourceRoots_;
    std::shared_ptr<const Document> document_;
    Selection selection_;
    JobPool jobs_;
    Job opening_{jobs_};
};

}  // namespace opscope::viewer
