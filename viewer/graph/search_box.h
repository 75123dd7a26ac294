#pragma once

#include <QLineEdit>

#include "shell/jobs.h"

class QLabel;
class QListView;

namespace opscope::viewer {

class MatchModel;
class Workspace;

/// Searches the document as its text changes. Enter and the arrows reveal the matches in turn.
class SearchBox final : public QLineEdit {
    Q_OBJECT
public:
    SearchBox(Workspace& workspace, QWidget* parent);

    /// The count and list of matches, for the page to place.
    QWidget* results() const { return results_; }

    /// Searches for `query`, and reveals the best match.
    void find(const QString& query);

signals:
    void dismissed();

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void search();
    void step(int rows);
    void revealRow(int row);

    Workspace& workspace_;
    Job searching_;
    MatchModel* model_;
    QWidget* results_;
    QLabel* count_;
    QListView* list_;
    bool stale_ = false;    // The list is not yet that of the text.
    int stepsWaiting_ = 0;  // Keys pressed while it was.
};

}  // namespace opscope::viewer
