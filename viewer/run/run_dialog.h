#pragma once

#include <QDialog>

#include "run/run_request.h"

class QComboBox;
class QFormLayout;
class QLabel;
class QLineEdit;

namespace opscope::viewer {

/// Asks how to run a model, starting from `initial`.
class RunDialog final : public QDialog {
public:
    RunDialog(const Model& model, std::vector<BackendStatus> backends, const RunRequest& initial, QWidget* parent);

    RunRequest request() const;

private:
    using Fields = std::map<std::string, QLineEdit*>;

    QComboBox* addChoice(const char* name, const QString& label, const QStringList& entries);
    QLineEdit* addField(const QString& name, const QString& label, const std::string& text, const QString& hint);
    void addBackendRows(const RunRequest& initial);
    void addInputRows(const Model& model, const RunRequest& initial);
    void addSizeRows(const Graph& graph, const RunRequest& initial);
    void addPlugin(const std::string& path);
    void preferOptimisedBackend();
    QString obstacle() const;
    void refresh();

    std::vector<BackendStatus> backends_;  // One for each entry of backend_.
    QFormLayout* form_;
    QComboBox* action_ = nullptr;
    QComboBox* backend_ = nullptr;
    QLineEdit* backendOptions_ = nullptr;
    QComboBox* record_ = nullptr;
    QComboBox* source_ = nullptr;
    QLineEdit* file_ = nullptr;
    QLineEdit* seed_ = nullptr;
    Fields dims_;
    Fields shapes_;
    QLabel* obstacle_ = nullptr;
    QPushButton* start_ = nullptr;
};

}  // namespace opscope::viewer
