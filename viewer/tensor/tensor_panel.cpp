#include "tensor/tensor_panel.h"

#include <algorithm>

#include <QAction>
#include <QBoxLayout>
#include <QComboBox>
#include <QCoreApplication>
#include <QSplitter>
#include <QToolButton>

#include <opscope/analysis/compare/judge.h>
#include <opscope/analysis/compare/reference_value.h>
#include <opscope/base/destination.h>
#include <opscope/base/file.h>
#include <opscope/base/result.h>
#include <opscope/base/text.h>
#include <opscope/formats/npy.h>
#include <opscope/ir/describe.h>

#include "shell/choose_file.h"
#include "shell/document.h"
#include "shell/files_read.h"
#include "shell/labels.h"
#include "shell/number_text.h"
#include "shell/theme.h"
#include "tensor/colour_scale.h"
#include "tensor/slice_controls.h"
#include "tensor/summary_view.h"
#include "tensor/value_table.h"

namespace opscope::viewer {
namespace {

using Summary = std::shared_ptr<const TensorSummary>;

Summary summarise(const Tensor& tensor, Progress& progress) {
    return std::make_shared<const TensorSummary>(summariseTensor(tensor, 64, &progress));
}

QString explain(const Diagnostic& why) {
    QString text = display(why.cause);
    if (!why.place.empty()) text += QStringLiteral(" (%1)").arg(display(why.place));
    return text +
           (why.remedy.empty() ? QStringLiteral(".") : QObject::tr(".\nTo fix it, %1.").arg(display(why.remedy)));
}

QString whyNoElements(const Document& document, const TensorEntry& entry) {
    const Type& type = document.types[entry.value];
    if (entry.observed == nullptr && !type.isTensor() && type.kind != TypeKind::Unknown) {
        return QObject::tr("This value is not a tensor. Select a node that takes a tensor out of it.");
    }
    if (const Value& value = document.graph()[entry.value];
        entry.observed == nullptr && !value.producer && value.block != Graph::kMain) {
        return QObject::tr("This is an input of a subgraph or function. Look at the value that is passed to it.");
    }
    const QString cause =
        entry.observed != nullptr ? QObject::tr("Only the statistics of this value were kept.")
        : document.trace() == nullptr || !document.trace()->run
            ? QObject::tr("This value exists only while the model runs.")
            : QObject::tr("This run did not record the value: it was fused away, left out or never reached.");
    const QString model =
        document.trace() == nullptr ? display(shellWord(document.fileName())) : QStringLiteral("MODEL");
    return QObject::tr(
               "%1\nTo see its elements, record them and open the trace:\n\n"
               "opscope run %2 --trace run.opscope --values all")
        .arg(cause, model);
}

QString verdictNote(const Judgement* judgement) {
    if (judgement == nullptr)
        return QObject::tr("Not judged: opscope compare says whether rounding explains the difference.");
    const bool tolerated = usedTolerance(*judgement);
    if (judgement->wrongElements > 0) {
        return (tolerated ? QObject::tr("Fault: the tolerance does not cover %1 of its %2.")
                          : QObject::tr("Fault: rounding does not explain %1 of its %2."))
            .arg(display(withCommas(judgement->wrongElements)), display(countOf(judgement->elements, "element")));
    }
    if (judgement->verdict == Verdict::Ok) {
        return tolerated ? QObject::tr("Within the tolerance that replaced the rounding bound.")
                         : QObject::tr("Rounding explains the difference.");
    }
    if (judgement->verdict == Verdict::Inherited)
        return QObject::tr("Right for its operands, but a fault lies upstream.");
    return display(verdictName(judgement->verdict) + ": " + judgement->note + ".");
}

}  // namespace

TensorPanel::TensorPanel(JobPool& jobs, QWidget* parent) : QWidget(parent), loading_(jobs), jobs_(jobs) {
    makeActions();
    auto* splitter = new QSplitter(Qt::Vertical, this);
    splitter->setHandleWidth(1);
    splitter->setChildrenCollapsible(false);
    body_ = splitter;
    map_ = new HeatMap(jobs, splitter);
    auto* lower = new QWidget(splitter);
    readout_ = new LineLabel(Qt::ElideRight, lower);
    readout_->setObjectName("readout");
    readout_->setAlignment(Qt::AlignVCenter);
    readout_->setFixedHeight(28);
    table_ = new ValueTable(lower);
    auto* readoutRow = new QHBoxLayout;
    readoutRow->setContentsMargins(12, 0, 12, 0);
    readoutRow->addWidget(readout_);
    auto* lowerColumn = new QVBoxLayout(lower);
    lowerColumn->setContentsMargins({});
    lowerColumn->setSpacing(0);
    lowerColumn->addLayout(readoutRow);
    lowerColumn->addWidget(table_);
    splitter->setSizes({680, 320});

    message_ = plainLabel({}, this, true);
    message_->setObjectName("tensorMessage");
    message_->setAlignment(Qt::AlignCenter);
    message_->setWordWrap(true);
    message_->setMargin(24);
    message_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    message_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(makeHeader());
    column->addWidget(body_, 1);
    column->addWidget(message_, 1);

    map_->hovered = [this](std::optional<std::size_t> position) { readOut(position.value_or(slice_.position())); };
    map_->picked = [this](int layer, std::size_t position) {
        active_ = layer;
        moveTo(position);
    };
    table_->picked = [this](std::size_t position) { moveTo(position); };
    controls_->edited = [this](const Slice& slice) {
        slice_ = slice;
        refresh();
    };
    connect(layerPicker_, &QComboBox::activated, this, [this](int layer) {
        active_ = layer;
        refresh();
    });
    connect(&jobs, &JobPool::activityChanged, this, [this] {
        if (!unfinished_ || !jobs_.idle()) return;
        (layers_.empty() ? message_ : note_)->setText(tr("Cancelled. Click the tensor in the list to try again."));
    });
    presentNothing({}, {});
}

void TensorPanel::makeActions() {
    const auto add = [this](const char* name, const QString& text, const char* key, auto act) {
        QAction* action = addAction(text, QKeySequence(QLatin1String(key)));
        action->setObjectName(name);
        connect(action, &QAction::triggered, this, act);
        return action;
    };
    toNan_ = add("firstNan", tr("First NaN"), "Ctrl+Shift+N", [this] { moveTo(firstNonFinite()); });
    toLargest_ = add("largest", tr("Largest"), "Ctrl+Shift+L", [this] { moveTo(layers_.back().summary->largest); });
    save_ = add("saveTensor", tr("Save as .npy…"), "Ctrl+Shift+Y", [this] { askWhereToSave(); });
    add("scaleToSlice", tr("Scale Colours to the Slice"), "", [this](bool on) {
        map_->setScaledToSlice(on);
    })->setCheckable(true);
}

QWidget* TensorPanel::makeHeader() {
    auto* header = new QWidget(this);
    title_ = new LineLabel(Qt::ElideLeft, header);
    title_->setObjectName("tensorTitle");
    title_->setFont(textFont(15, true));
    detail_ = new LineLabel(Qt::ElideRight, header, true);
    detail_->setObjectName("tensorDetail");
    note_ = new LineLabel(Qt::ElideRight, header);
    note_->setObjectName("tensorNote");
    summary_ = new SummaryView(header);
    controls_ = new SliceControls(header);

    toolbar_ = new QWidget(header);
    auto* tools = new QHBoxLayout(toolbar_);
    tools->setContentsMargins({});
    tools->setSpacing(2);
    layerPicker_ = new QComboBox(toolbar_);
    layerPicker_->setObjectName("layer");
    layerPicker_->addItems({tr("Reference"), tr("Backend"), tr("Difference")});
    layerPicker_->setToolTip(tr("What the statistics, the table and a saved file hold"));
    tools->addWidget(layerPicker_);
    tools->addStretch();
    for (QAction* action : {toNan_, toLargest_, save_}) {
        auto* button = new QToolButton(toolbar_);
        button->setDefaultAction(action);
        tools->addWidget(button);
    }

    auto* column = new QVBoxLayout(header);
    column->setContentsMargins(12, 10, 12, 10);
    column->setSpacing(5);
    for (QWidget* part : std::initializer_list<QWidget*>{title_, detail_, note_, toolbar_, summary_, controls_}) {
        column->addWidget(part);
    }
    return header;
}

void TensorPanel::presentNothing(const QString& title, const QString& text) {
    loading_.cancel();
    document_ = nullptr;
    unfinished_ = false;
    title_->setText(title);
    detail_->clear();
    showNote({});
    setLayers({}, 0);
    message_->setText(text);
}

void TensorPanel::present(const std::shared_ptr<const Tensors>& tensors, const TensorEntry& entry) {
    const Document& document = *tensors->document;
    presentNothing(display(labelOf(document.graph(), entry.value)),
                   entry.data != nullptr ? tr("Reading…") : whyNoElements(document, entry));
    document_ = tensors->document;
    detail_->setText(display(tensors->catalogue.describe(entry)));
    if (const ObservedValue* seen = entry.observed;
        seen != nullptr && seen->type != ElementType::String && !isComplex(seen->type)) {
        summary_->present(seen->statistics, elementCount(seen->shape));
        summary_->show();
    }
    if (entry.data == nullptr) return;
    unfinished_ = true;
    loading_.start(
        tr("Reading the tensor"),
        [tensors, entry](Progress& progress) {
            return catching([&] { return summarise(entry.data->load(), progress); });
        },
        [this, tensors, entry](const Result<Summary>& loaded) {
            unfinished_ = false;
            if (!loaded) {
                message_->setText(tr("Its elements cannot be read: %1").arg(explain(loaded.error())));
                return;
            }
            adopt(entry, *loaded);
            if (entry.observed != nullptr && entry.observed->producer == Producer::Backend) compare(tensors, entry);
        });
}

void TensorPanel::adopt(const TensorEntry& entry, const Summary& summary) {
    const Tensor& tensor = summary->tensor;
    // A tensor of the last one's shape keeps its slice, so that one element can be followed from node to node.
    if (tensor.shape() != slice_.shape) slice_ = defaultSlice(tensor.shape());
    if (entry.judgement != nullptr && entry.judgement->wrongElements > 0) {
        const Shape& worst = entry.judgement->worstIndex;
        const auto within = [](std::int64_t index, std::int64_t size) { return index >= 0 && index < size; };
        if (std::equal(worst.begin(), worst.end(), slice_.shape.begin(), slice_.shape.end(), within))
            slice_.index = worst;
    }
    if (tensor.type() == ElementType::String)
        showNote(tr("The statistics and colours are of the strings' lengths in bytes."));
    if (isComplex(tensor.type())) showNote(tr("The statistics and colours are of the magnitudes."));
    setLayers({{{}, summary}}, 0);
}

void TensorPanel::compare(const std::shared_ptr<const Tensors>& tensors, const TensorEntry& entry) {
    const Summary actual = layers_.front().summary;
    const auto& run = tensors->document->trace()->run;
    const QString backend = run ? tr("Backend (%1)").arg(display(run->backend)) : tr("Backend");
    const QString remark = note_->text();
    showNote(tr("Computing the reference's value…"));
    unfinished_ = true;
    loading_.start(
        tr("Computing the reference's value"),
        [tensors, entry, actual, backend](Progress& progress) {
            return catching([&] {
                const Tensor expected = referenceValue(*tensors->document->trace(), entry.value, &progress);
                const Tensor difference = differenceOf(actual->tensor, expected);
                return std::vector<Layer>{{tr("Reference"), summarise(expected, progress)},
                                          {backend, actual},
                                          {tr("Backend − reference"), summarise(difference, progress), true}};
            });
        },
        [this, tensors, entry, remark](const Result<std::vector<Layer>>& layers) {
            unfinished_ = false;
            if (!layers) {
                showNote(tr("No difference can be shown: %1").arg(explain(layers.error())).replace(u'\n', u' '));
                return;
            }
            showNote((verdictNote(entry.judgement) + u' ' + remark).trimmed());
            setLayers(*layers, 1);
        });
}

void TensorPanel::setLayers(std::vector<Layer> layers, int active) {
    layers_ = std::move(layers);
    active_ = active;
    const bool drawn = !layers_.empty() && layers_.front().summary->tensor.size() > 0;
    toolbar_->setVisible(!layers_.empty());
    summary_->setVisible(!layers_.empty());
    layerPicker_->setVisible(layers_.size() > 1);
    controls_->setVisible(drawn && !slice_.shape.empty());
    message_->setVisible(!drawn);
    body_->setVisible(drawn);
    if (!drawn) message_->setText(tr("This tensor has no elements."));
    if (drawn) controls_->present(slice_);
    // The map is reduced to its size, which must be final before the window can count as finished.
    QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    layout()->activate();
    refresh();
}

void TensorPanel::showNote(const QString& text) {
    note_->setText(text);
    note_->setVisible(!text.isEmpty());
}

std::optional<std::size_t> TensorPanel::firstNonFinite() const {
    if (layers_.empty()) return std::nullopt;
    const TensorSummary& shown = *layers_[active_].summary;
    return shown.firstNan ? shown.firstNan : shown.firstInfinity;
}

void TensorPanel::moveTo(std::optional<std::size_t> position) {
    if (position) slice_.index = coordinatesOf(*position, slice_.shape);
    refresh();
}

void TensorPanel::refresh() {
    const Summary shown = layers_.empty() ? nullptr : layers_[active_].summary;
    toNan_->setEnabled(firstNonFinite().has_value());
    toNan_->setText(shown && !shown->firstNan && shown->firstInfinity ? tr("First Inf") : tr("First NaN"));
    toLargest_->setEnabled(shown && layers_.back().summary->largest);
    toLargest_->setText(layers_.size() > 1 ? tr("Largest Error") : tr("Largest Value"));
    save_->setEnabled(shown != nullptr);
    layerPicker_->setCurrentIndex(active_);
    if (shown) summary_->present(shown->statistics, shown->tensor.size(), shown->histogram);
    if (!shown || shown->tensor.size() == 0) {
        map_->present({}, 0, {});
        table_->present(nullptr, {});
        return;
    }
    controls_->present(slice_);
    map_->present(layers_, active_, slice_);
    table_->present(shown, slice_);
    readOut(slice_.position());
}

void TensorPanel::readOut(std::size_t position) {
    if (layers_.empty() || position >= layers_.front().summary->tensor.size()) return;
    const auto element = [&](std::size_t layer) {
        return QString::fromStdString(elementText(layers_[layer].summary->tensor, position));
    };
    const QString index = display(toString(coordinatesOf(position, slice_.shape)));
    if (layers_.size() == 1) return readout_->setText(tr("%1 = %2").arg(index, element(0)));
    const QString difference = display(spellNan(shortNumber(layers_[2].summary->tensor.get(position)).toStdString()));
    readout_->setText(
        tr("%1   reference %2   backend %3   difference %4").arg(index, element(0), element(1), difference));
}

void TensorPanel::askWhereToSave() {
    QString name = title_->text().right(100);
    for (QChar& letter : name) letter = letter.isLetterOrNumber() ? letter : QChar(u'_');
    if (layers_.size() > 1) name += u'_' + layerPicker_->currentText().toLower();
    chooseFile(this,
               {.title = tr("Save the tensor"),
                .filter = tr("NumPy arrays (*.npy)"),
                .start = toPath(name) + ".npy",
                .purpose = FilePurpose::Write,
                .suffix = QStringLiteral("npy")},
               [this](const std::string& path) { save(fromPath(path)); });
}

void TensorPanel::save(const QString& path) {
    if (layers_.empty()) return;
    saving_.emplace_back(std::make_unique<Job>(jobs_))
        ->start(
            tr("Saving the tensor"),
            [read = FilesRead::of(jobs_).with(document_->model), tensor = layers_[active_].summary->tensor,
             file = toPath(path)](Progress&) {
                checkDestinations({file}, read);
                writeFile(file, encodeNpy(tensor));
                return true;
            },
            [](bool) {});
}

}  // namespace opscope::viewer
