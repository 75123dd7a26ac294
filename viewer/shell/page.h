#pragma once

#include <span>
#include <string_view>

#include <QWidget>

namespace opscope::viewer {

class Workspace;

/// One way of looking at the document. A page is made when it is first shown, so it starts from the workspace as it
/// then is, and follows its signals. The window counts as finished when no job of the workspace is running.
class Page : public QWidget {
public:
    using QWidget::QWidget;

    /// The entries of the View menu while this page is shown.
    virtual QList<QAction*> viewActions() const = 0;
};

struct PageKind {
    std::string_view name;  ///< For --page.
    const char* title;
    Page* (*create)(Workspace& workspace, QWidget* parent);
};

/// In the order of the page bar.
std::span<const PageKind> pageKinds();

/// The page's position in pageKinds(). Throws, naming it, if there is no such page.
int findPage(std::string_view name);

}  // namespace opscope::viewer
