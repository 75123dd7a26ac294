#include "shell/preferences.h"

#include <QSettings>
#include <QSplitter>

#include <opscope/base/file.h>

namespace opscope::viewer {

std::optional<bool> Preferences::dark() const {
    if (store_ == nullptr || !store_->contains("dark")) return std::nullopt;
    return store_->value("dark").toBool();
}

void Preferences::setDark(bool dark) {
    if (store_ != nullptr) store_->setValue("dark", dark);
}

std::vector<std::string> Preferences::recentFiles() const {
    std::vector<std::string> paths;
    if (store_ == nullptr) return paths;
    for (const QString& stored : store_->value("recentFiles").toStringList()) {
        paths.push_back(QByteArray::fromPercentEncoding(stored.toLatin1()).toStdString());
    }
    return paths;
}

void Preferences::addRecentFile(const std::string& path) {
    constexpr int kMost = 10;
    if (store_ == nullptr) return;
    const std::string folder = folderOf(path);
    const std::string absolute = folder + (folder.ends_with('/') ? "" : "/") + path.substr(path.rfind('/') + 1);
    // A path is bytes, which need not be text.
    const QString stored = QString::fromLatin1(QByteArray::fromStdString(absolute).toPercentEncoding("/"));
    QStringList files = store_->value("recentFiles").toStringList();
    files.removeAll(stored);
    files.prepend(stored);
    store_->setValue("recentFiles", files.mid(0, kMost));
}

void Preferences::clearRecentFiles() {
    if (store_ != nullptr) store_->remove("recentFiles");
}

void Preferences::restoreGeometry(QWidget& window) const {
    if (store_ != nullptr) window.restoreGeometry(store_->value("geometry").toByteArray());
}

void Preferences::saveGeometry(const QWidget& window) {
    if (store_ != nullptr) store_->setValue("geometry", window.saveGeometry());
}

void Preferences::keepSplitters(QWidget& root, const QString& name) {
    if (store_ == nullptr) return;
    QList<QSplitter*> splitters = root.findChildren<QSplitter*>();
    if (auto* own = qobject_cast<QSplitter*>(&root)) splitters.prepend(own);
    for (qsizetype i = 0; i < splitters.size(); ++i) {
        QSplitter* splitter = splitters[i];
        // The key holds the splitter's form, so that a state from another version of the window does not apply.
        const QString key = QStringLiteral("splitters/%1-%2-%3-%4")
                                .arg(name)
                                .arg(i)
                                .arg(splitter->orientation())
                                .arg(splitter->count());
        splitter->restoreState(store_->value(key).toByteArray());
        QObject::connect(splitter, &QSplitter::splitterMoved, store_,
                         [store = store_, splitter, key] { store->setValue(key, splitter->saveState()); });
    }
}

}  // namespace opscope::viewer
