#include "run/run_dialog.h"

#include <algorithm>

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QRegularExpressionValidator>
#include <QScrollArea>

#include <opscope/ir/describe.h>
#include <opscope/load/input_flags.h>

#include "shell/choose_file.h"
#include "shell/labels.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

constexpr Record kRecords[] = {Record::Materialised, Record::Everything, Record::Statistics};

void restrictTo(QLineEdit* field, const char* pattern) {
    field->setValidator(new QRegularExpressionValidator(QRegularExpression(QLatin1String(pattern)), field));
}

/// Puts a button beside the field of the form's last row.
QPushButton* addRowButton(QFormLayout* form, QWidget* field, const QString& text) {
    auto* button = new QPushButton(text, field->parentWidget());
    button->setAutoDefault(false);
    form->removeWidget(field);
    auto* row = new QHBoxLayout;
    row->setSpacing(6);
    row->addWidget(field, 1);
    row->addWidget(button);
    form->setLayout(form->rowCount() - 1, QFormLayout::FieldRole, row);
    return button;
}

}  // namespace

RunDialog::RunDialog(const Model& model, std::vector<BackendStatus> backends, const RunRequest& initial,
                     QWidget* parent)
    : QDialog(parent), backends_(std::move(backends)), form_(new QFormLayout(new QWidget(this))) {
    setObjectName("runDialog");
    setWindowTitle(tr("Run"));
    form_->setContentsMargins({});
    form_->setHorizontalSpacing(14);
    form_->setVerticalSpacing(9);
    action_ = addChoice("action", tr("Action"), {tr("Run"), tr("Compare with the reference")});
    action_->setCurrentIndex(initial.compare ? 1 : 0);
    addBackendRows(initial);
    record_ =
        addChoice("record", tr("Keep"),
                  {tr("The values that the backend makes"), tr("Every value (no fusion)"), tr("Statistics only")});
    record_->setCurrentIndex(static_cast<int>(std::find(kRecords, std::end(kRecords), initial.record) - kRecords));
    addInputRows(model, initial);
    addSizeRows(*model.graph, initial);

    // A model may have more dynamic sizes than the screen has room for.
    auto* scroll = new QScrollArea(this);
    scroll->setFrameShape(QFrame::NoFrame);
    scroll->setWidgetResizable(true);
    scroll->setFocusPolicy(Qt::NoFocus);
    scroll->setWidget(form_->parentWidget());
    obstacle_ = plainLabel({}, this, true);
    obstacle_->setObjectName("obstacle");
    obstacle_->setWordWrap(true);
    auto* buttons = new QDialogButtonBox(this);
    start_ = buttons->addButton(tr("Run"), QDialogButtonBox::AcceptRole);
    start_->setObjectName("start");
    start_->setDefault(true);
    buttons->addButton(tr("Cancel"), QDialogButtonBox::RejectRole);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(18, 18, 18, 14);
    column->addWidget(scroll, 1);
    column->addWidget(obstacle_);
    column->addWidget(buttons);
    resize(520, std::min(form_->sizeHint().height() + 110, 640));

    connect(action_, &QComboBox::currentIndexChanged, this, &RunDialog::preferOptimisedBackend);
    for (const QComboBox* choice : {action_, backend_, record_, source_}) {
        connect(choice, &QComboBox::currentIndexChanged, this, &RunDialog::refresh);
    }
    connect(file_, &QLineEdit::textChanged, this, &RunDialog::refresh);
    preferOptimisedBackend();
    refresh();
}

QComboBox* RunDialog::addChoice(const char* name, const QString& label, const QStringList& entries) {
    auto* choice = new QComboBox(form_->parentWidget());
    choice->setObjectName(name);
    choice->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    choice->addItems(entries);
    form_->addRow(plainLabel(label, form_->parentWidget()), choice);
    return choice;
}

QLineEdit* RunDialog::addField(const QString& name, const QString& label, const std::string& text,
                               const QString& hint) {
    auto* field = new QLineEdit(QString::fromStdString(text), form_->parentWidget());
    field->setObjectName(name);
    field->setAccessibleName(label);
    field->setPlaceholderText(hint);
    QLabel* caption = plainLabel(fontMetrics().elidedText(label, Qt::ElideMiddle, 190), form_->parentWidget());
    caption->setToolTip(plainTooltip(label));
    form_->addRow(caption, field);
    return field;
}

void RunDialog::addBackendRows(const RunRequest& initial) {
    QStringList entries;
    for (const BackendStatus& backend : backends_) {
        entries.append(display(backend.name) + u' ' +
                       (backend.available ? display(backend.version) : tr("(unavailable)")));
    }
    backend_ = addChoice("backend", tr("Backend"), entries);
    connect(addRowButton(form_, backend_, tr("Plugin…")), &QPushButton::clicked, this, [this] {
        chooseFile(this, {tr("Choose a backend plugin"), tr("Plugins (*.so)")},
                   [this](const std::string& path) { addPlugin(path); });
    });
    const auto chosen = std::find_if(backends_.begin(), backends_.end(),
                                     [&](const BackendStatus& backend) { return backend.name == initial.backend; });
    if (chosen == backends_.end()) {
        addPlugin(initial.backend);
    } else {
        backend_->setCurrentIndex(static_cast<int>(chosen - backends_.begin()));
    }
    backendOptions_ = addField("backendOptions", tr("Options"), initial.backendOptions, tr("key=value key=value"));
}

void RunDialog::addPlugin(const std::string& path) {
    backends_.push_back({.name = path, .available = true});
    backend_->addItem(display(path));
    backend_->setCurrentIndex(backend_->count() - 1);
}

void RunDialog::addInputRows(const Model& model, const RunRequest& initial) {
    QStringList sources{tr("Generated"), tr("From a file")};  // In the order of InputSource.
    if (model.trace && model.trace->run) sources.append(tr("Those of the run shown"));
    source_ = addChoice("inputs", tr("Inputs"), sources);
    if (static_cast<int>(initial.source) < source_->count()) source_->setCurrentIndex(static_cast<int>(initial.source));
    file_ = addField("file", tr("File"), initial.inputsFile, tr(".npz, .npy, safetensors, JSON or a folder"));
    const FileQuestion question{tr("Choose the inputs"),
                                tr("Tensors (*.npz *.npy *.safetensors *.json *.pb);;All files (*)"),
                                model.sources.modelFolder};
    connect(addRowButton(form_, file_, tr("Browse…")), &QPushButton::clicked, this, [this, question] {
        chooseFile(this, question, [this](const std::string& path) {
            file_->setText(fromPath(path));
            source_->setCurrentIndex(static_cast<int>(InputSource::File));
        });
    });
    seed_ = addField("seed", tr("Seed"), std::to_string(initial.seed), QStringLiteral("0"));
    restrictTo(seed_, "[0-9]{0,18}");
}

void RunDialog::addSizeRows(const Graph& graph, const RunRequest& initial) {
    const auto earlier = [](const std::map<std::string, std::string>& typed, const std::string& name) {
        return typed.contains(name) ? typed.at(name) : std::string();
    };
    for (const std::string& name : dimensionNames(graph)) {
        dims_[name] = addField("dim:" + display(name), tr("Size of %1").arg(display(name)), earlier(initial.dims, name),
                               tr("automatic"));
        restrictTo(dims_[name], "[0-9]{0,12}");
    }
    // A dimension with no name can only be set as part of its input's shape.
    for (const ValueId input : requiredInputs(graph)) {
        const Type& type = graph[input].declared;
        const auto unknown = [](const Dim& dim) { return dim.isUnknown(); };
        if (!type.isTensor() || (type.dims && std::none_of(type.dims->begin(), type.dims->end(), unknown))) continue;
        const std::string name = labelOf(graph, input);
        shapes_[name] = addField("shape:" + display(name), tr("Shape of %1").arg(display(name)),
                                 earlier(initial.shapes, name), tr("sizes for %1").arg(display(toString(type))));
        restrictTo(shapes_[name], "[0-9, ]*");
    }
}

void RunDialog::preferOptimisedBackend() {
    if (!request().compare || request().backend != kReferenceBackend) return;
    const auto found = std::find_if(backends_.begin(), backends_.end(), [](const BackendStatus& backend) {
        return backend.available && backend.name != kReferenceBackend;
    });
    if (found != backends_.end()) backend_->setCurrentIndex(static_cast<int>(found - backends_.begin()));
}

RunRequest RunDialog::request() const {
    const auto typedIn = [](const Fields& fields) {
        std::map<std::string, std::string> typed;
        for (const auto& [name, field] : fields) {
            if (!field->text().trimmed().isEmpty()) typed[name] = field->text().toStdString();
        }
        return typed;
    };
    return {.compare = action_->currentIndex() == 1,
            .backend = backends_[static_cast<std::size_t>(backend_->currentIndex())].name,
            .backendOptions = backendOptions_->text().toStdString(),
            .record = kRecords[record_->currentIndex()],
            .source = static_cast<InputSource>(source_->currentIndex()),
            .inputsFile = toPath(file_->text()),
            .seed = seed_->text().toULongLong(),
            .dims = typedIn(dims_),
            .shapes = typedIn(shapes_)};
}

QString RunDialog::obstacle() const {
    const RunRequest asked = request();
    const BackendStatus& backend = backends_[static_cast<std::size_t>(backend_->currentIndex())];
    if (!backend.available) return tr("This backend is unavailable: %1.").arg(display(backend.reason));
    if (asked.compare && asked.backend == kReferenceBackend) return tr("Choose a backend other than the reference.");
    if (asked.compare && asked.record == Record::Statistics) return tr("A comparison needs the values themselves.");
    if (asked.source == InputSource::File && asked.inputsFile.empty()) return tr("Choose the file of inputs.");
    return {};
}

void RunDialog::refresh() {
    const RunRequest asked = request();
    file_->setEnabled(asked.source == InputSource::File);
    for (const Fields* fields : {&dims_, &shapes_}) {
        for (const auto& [name, field] : *fields) field->setEnabled(asked.source == InputSource::Generated);
    }
    obstacle_->setText(obstacle());
    start_->setEnabled(obstacle_->text().isEmpty());
    start_->setText(asked.compare ? tr("Compare") : tr("Run"));
}

}  // namespace opscope::viewer
