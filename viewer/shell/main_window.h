#pragma once

#include <memory>
#include <string>

#include <QMainWindow>

#include "shell/preferences.h"

class QLabel;
class QStackedWidget;
class QTabBar;
class QTimer;

namespace opscope::viewer {

class DiffPage;
class ExampleOpener;
class MessageBar;
class Page;
class Reloader;
class Runner;
class Workspace;

struct WindowOptions {
    Preferences preferences;
    std::string programFolder;  ///< Where `opscope` and the examples are; by default, beside this program.
};

/// The menus, the page bar, the current page and the side panes. `workspace` must outlive it.
class MainWindow final : public QMainWindow {
public:
    explicit MainWindow(Workspace& workspace, const WindowOptions& options = {});
    ~MainWindow() override;

    /// `index` is a position in pageKinds().
    void showPage(int index);

    /// Turns to the diff page, and returns it.
    DiffPage& showDiffPage();

    Runner& runner() { return *runner_; }

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void makeBars();
    QWidget* makeTopBar();
    void fillFileMenu(QMenu* menu);
    QAction* fillRunMenu(QMenu* menu);
    void fillRecentMenu(QMenu* menu);
    void browse();
    void fillViewMenu();
    void showDocument();
    void showActivity();

    Workspace& workspace_;
    Preferences preferences_;
    std::unique_ptr<Reloader> reloader_;
    std::unique_ptr<Runner> runner_;
    std::unique_ptr<ExampleOpener> examples_;
    QList<Page*> pages_;  // Null until first shown.
    QMenu* viewMenu_ = nullptr;
    QList<QAction*> windowActions_;
    QList<QAction*> documentActions_;  // Disabled until there is a document.
    QTabBar* pageBar_ = nullptr;
    QLabel* status_ = nullptr;
    QWidget* cancel_ = nullptr;
    QTimer* progressTimer_ = nullptr;
    MessageBar* error_ = nullptr;
    MessageBar* changed_ = nullptr;
    MessageBar* notice_ = nullptr;
    QStackedWidget* body_ = nullptr;
    QStackedWidget* pageStack_ = nullptr;
};

}  // namespace opscope::viewer
