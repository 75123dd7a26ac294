#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include <QString>

class QWidget;

namespace opscope::viewer {

enum class FilePurpose : std::uint8_t { Read, Write };

struct FileQuestion {
    QString title;
    QString filter;
    std::string start;  ///< A folder, or the file to suggest.
    FilePurpose purpose = FilePurpose::Read;
    QString suffix;  ///< Added to a name that has none.
};

/// Shows a file dialog and returns at once. `chosen` is called later, unless the user cancels.
void chooseFile(QWidget* parent, const FileQuestion& question, std::function<void(const std::string&)> chosen);

std::string toPath(const QString& name);
QString fromPath(const std::string& path);

}  // namespace opscope::viewer
