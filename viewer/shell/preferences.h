#pragma once

#include <optional>
#include <string>
#include <vector>

#include <QString>

class QSettings;
class QWidget;

namespace opscope::viewer {

/// What the viewer remembers from one start to the next. With no store, it remembers nothing.
class Preferences {
public:
    Preferences() = default;
    explicit Preferences(QSettings* store) : store_(store) {}

    std::optional<bool> dark() const;  ///< Nothing until the user has chosen.
    void setDark(bool dark);

    std::vector<std::string> recentFiles() const;  ///< Absolute paths, newest first.
    void addRecentFile(const std::string& path);
    void clearRecentFiles();

    void restoreGeometry(QWidget& window) const;
    void saveGeometry(const QWidget& window);

    /// Restores `root`, if it is a splitter, and the splitters inside it, and from now on stores where they are moved.
    void keepSplitters(QWidget& root, const QString& name);

private:
    QSettings* store_ = nullptr;
};

}  // namespace opscope::viewer
