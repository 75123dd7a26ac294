#pragma once

#include <QMainWindow>

class QLabel;
class QStackedWidget;
class QTabBar;

namespace opscope {
struct Diagnostic;
}

namespace opscope::viewer {

class Page;
class Workspace;

/// The menus, the page bar, the current page and the side panes. `workspace` must outlive it.
class MainWindow final : public QMainWindow {
public:
    explicit MainWindow(Workspace& workspace);

    /// `index` is a position in pageKinds().
    void showPage(int index);

private:
    QWidget* makeTopBar();
    QWidget* makeErrorBar();
    QWidget* makeWelcome();
    void chooseFile();
    void fillViewMenu();
    void showDocument();
    void showActivity();
    void showError(const Diagnostic& why);

    Workspace& workspace_;
    QList<Page*> pages_;  // Null until first shown.
    QMenu* viewMenu_ = nullptr;
    QList<QAction*> windowActions_;
    QTabBar* pageBar_ = nullptr;
    QLabel* status_ = nullptr;
    QWidget* cancel_ = nullptr;
    QWidget* errorBar_ = nullptr;
    QLabel* error_ = nullptr;
    QStackedWidget* body_ = nullptr;
    QStackedWidget* pageStack_ = nullptr;
};

}  // namespace opscope::viewer
