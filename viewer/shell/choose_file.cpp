#include "shell/choose_file.h"

#include <QFileDialog>

namespace opscope::viewer {

void chooseFile(QWidget* parent, const FileQuestion& question, std::function<void(const std::string&)> chosen) {
    auto* dialog = new QFileDialog(parent, question.title, fromPath(question.start), question.filter);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setDefaultSuffix(question.suffix);
    if (question.purpose == FilePurpose::Write) {
        dialog->setAcceptMode(QFileDialog::AcceptSave);
    } else {
        dialog->setFileMode(QFileDialog::ExistingFile);
    }
    QObject::connect(dialog, &QFileDialog::fileSelected, parent,
                     [chosen = std::move(chosen)](const QString& name) { chosen(toPath(name)); });
    dialog->open();
}

std::string toPath(const QString& name) {
    return QFile::encodeName(name).toStdString();
}

QString fromPath(const std::string& path) {
    return QFile::decodeName(path.c_str());
}

}  // namespace opscope::viewer
