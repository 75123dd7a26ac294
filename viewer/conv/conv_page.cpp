#include "conv/conv_page.h"

#include <algorithm>

#include <QAction>
#include <QComboBox>
#include <QFormLayout>
#include <QKeyEvent>
#include <QTimer>
#include <QToolButton>

#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/load/sized_types.h>

#include "conv/conv_controls.h"
#include "conv/conv_grids.h"
#include "shell/document.h"
#include "shell/labels.h"
#include "shell/theme.h"
#include "shell/workspace.h"

namespace opscope::viewer {

struct ConvLayer {
    NodeId node;
    std::optional<conv::ConvParams> params;
    Diagnostic problem;  ///< Why there are no parameters.
    std::string sizes;   ///< Those chosen for dynamic dimensions.
};

namespace {

constexpr int kStepMilliseconds = 1600;

std::vector<ConvLayer> findLayers(const Document& document, Progress& progress) {
    const Graph& graph = document.graph();
    std::optional<SizedTypes> sized;
    std::vector<ConvLayer> layers;
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
        if (!isConvolution(graph, NodeId(index))) continue;
        ConvLayer& layer = layers.emplace_back(ConvLayer{.node = NodeId(index)});
        // The document's shapes come first, since a trace's are those that ran.
        for (const bool chooseSizes : {false, true}) {
            try {
                if (chooseSizes && !sized) sized = sizeTypes(document.model, {}, &progress);
                layer.params = convParamsOf(graph, chooseSizes ? sized->types : document.types, layer.node);
                if (chooseSizes) layer.sizes = listOf(sized->notes);
                break;
            } catch (const Error& error) {
                layer.problem = error.diagnostic();
            }
        }
    }
    return layers;
}

/// The first step that copies, or else the convolution.
int firstMove(const ConvReport& report) {
    const auto found = std::find_if(report.steps.begin(), report.steps.end(), [](const StepReport& reported) {
        return !reported.step.isView() || reported.step.kind == conv::StepKind::Convolve;
    });
    return found == report.steps.end() ? 0 : static_cast<int>(found - report.steps.begin());
}

}  // namespace

ConvPage::ConvPage(Workspace& workspace, QWidget* parent)
    : Page(parent), workspace_(workspace), finding_(workspace.jobs()), planning_(workspace.jobs()) {
    makeActions();
    empty_ = plainLabel({}, this, true);
    empty_->setObjectName("convEmpty");
    empty_->setAlignment(Qt::AlignCenter);
    empty_->setWordWrap(true);
    auto* rows = new QVBoxLayout(this);
    rows->setSpacing(0);
    rows->setContentsMargins({});
    rows->addWidget(makeHeadline());
    rows->addWidget(makeBody(), 1);
    rows->addWidget(empty_, 1);
    setFocusProxy(grids_);
    showNothing({});

    editor_->chosen = [this](const conv::ConvPlan& plan) { showPlan(plan); };
    connect(strip_, &QListWidget::currentRowChanged, this, [this](int row) { showStep(row); });
    connect(strip_, &QListWidget::itemPressed, this, [this] { play(false); });
    connect(chooser_, &QComboBox::activated, this, [this](int index) {
        showLayer(index);
        workspace_.select({.node = (*layers_)[static_cast<std::size_t>(index)].node});
    });
    connect(&workspace, &Workspace::documentChanged, this, [this] {
        finding_.cancel();
        planning_.cancel();
        layers_ = nullptr;
        layer_ = -1;
        chooser_->clear();
        for (QLabel* label : {title_, source_}) label->clear();
        showNothing({});
    });
    connect(&workspace, &Workspace::selectionChanged, this, [this] { catchUp(); });
}

void ConvPage::makeActions() {
    previous_ = addAction(tr("&Previous Step"), this, [this] { goTo(strip_->currentRow() - 1); });
    play_ = addAction(tr("Play"), this, [this] { play(!player_->isActive()); });
    next_ = addAction(tr("&Next Step"), this, [this] { goTo(strip_->currentRow() + 1); });
    previous_->setIconText(tr("Previous"));
    next_->setIconText(tr("Next"));
    previous_->setToolTip(tr("Previous step (Left)"));
    play_->setToolTip(tr("Play or pause (Space)"));
    next_->setToolTip(tr("Next step (Right)"));
    player_ = new QTimer(this);
    player_->setObjectName("convPlayer");
    player_->setInterval(kStepMilliseconds);
    connect(player_, &QTimer::timeout, this, [this] {
        strip_->setCurrentRow(std::min(strip_->currentRow() + 1, strip_->count() - 1));
        if (!next_->isEnabled()) play(false);
    });
}

QWidget* ConvPage::makeHeadline() {
    auto* headline = new QFrame(this);
    headline->setObjectName("convHeadline");
    title_ = new LineLabel(Qt::ElideRight, headline);
    title_->setObjectName("convTitle");
    title_->setFont(textFont(16, true));
    chooser_ = new QComboBox(headline);
    chooser_->setObjectName("convChooser");
    chooser_->setAccessibleName(tr("Convolution"));
    chooser_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    chooser_->setFixedWidth(420);
    source_ = new LineLabel(Qt::ElideMiddle, headline);
    origin_ = new LineLabel(Qt::ElideRight, headline);
    origin_->setObjectName("convOrigin");
    auto* top = new QHBoxLayout;
    top->addWidget(title_, 1);
    top->addWidget(chooser_);
    auto* column = new QVBoxLayout(headline);
    column->setContentsMargins(16, 11, 12, 10);
    column->setSpacing(3);
    column->addLayout(top);
    column->addWidget(source_);
    column->addWidget(origin_);
    return headline;
}

QWidget* ConvPage::makeBody() {
    body_ = new QWidget(this);
    strip_ = new StepStrip(body_);
    grids_ = new ConvGrids(body_);
    grids_->setObjectName("convGrids");
    editor_ = new PlanEditor(body_);
    sentence_ = plainLabel({}, body_);
    sentence_->setWordWrap(true);
    sentence_->setFixedHeight(34);
    auto* bar = new QHBoxLayout;
    bar->setSpacing(6);
    for (QAction* action : {previous_, play_, next_}) {
        auto* link = new QToolButton(body_);
        link->setObjectName("link");
        link->setDefaultAction(action);
        link->setMinimumWidth(66);
        link->setFocusPolicy(Qt::NoFocus);
        bar->addWidget(link);
    }
    bar->addSpacing(8);
    bar->addWidget(sentence_, 1);
    auto* steps = new QVBoxLayout;
    steps->setContentsMargins(16, 10, 12, 4);
    steps->addWidget(strip_);
    steps->addLayout(bar);
    auto* lower = new QFrame(body_);
    lower->setObjectName("body");
    auto* columns = new QHBoxLayout(lower);
    columns->setContentsMargins({});
    columns->setSpacing(0);
    columns->addWidget(grids_, 1);
    auto* rule = new QFrame(lower);
    rule->setObjectName("convRule");
    rule->setFixedWidth(1);
    columns->addWidget(rule);
    columns->addWidget(editor_);
    auto* rows = new QVBoxLayout(body_);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addLayout(steps);
    rows->addWidget(lower, 1);
    return body_;
}

void ConvPage::showEvent(QShowEvent* /*event*/) {
    catchUp();
}

void ConvPage::hideEvent(QHideEvent* /*event*/) {
    play(false);
}

void ConvPage::keyPressEvent(QKeyEvent* event) {
    switch (event->key()) {
    case Qt::Key_Left:
        return previous_->trigger();
    case Qt::Key_Right:
        return next_->trigger();
    case Qt::Key_Space:
        return play_->trigger();
    case Qt::Key_Home:
        return goTo(0);
    case Qt::Key_End:
        return goTo(strip_->count() - 1);
    default:
        Page::keyPressEvent(event);
    }
}

void ConvPage::catchUp() {
    if (!isVisible() || !workspace_.document()) return;
    const Graph& graph = workspace_.document()->graph();
    if (!layers_) {
        return finding_.start(
            tr("Finding the convolutions"),
            [document = workspace_.document()](Progress& progress) { return findLayers(*document, progress); },
            [this](std::vector<ConvLayer> layers) {
                layers_ = std::make_shared<const std::vector<ConvLayer>>(std::move(layers));
                for (const ConvLayer& layer : *layers_) {
                    chooser_->addItem(display(labelOf(workspace_.document()->graph(), layer.node) +
                                              (layer.params ? "  ·  " + toString(*layer.params) : "")));
                }
                catchUp();
            });
    }
    chooser_->setVisible(!layers_->empty());
    title_->parentWidget()->setVisible(!layers_->empty());
    if (layers_->empty()) return showNothing(tr("This model has no convolution"));
    const Selection& selection = workspace_.selection();
    const NodeId node = selection.value ? graph[selection.value].producer : selection.node;
    const auto found =
        std::find_if(layers_->begin(), layers_->end(), [=](const ConvLayer& layer) { return layer.node == node; });
    showLayer(found == layers_->end() ? std::max(layer_, 0) : static_cast<int>(found - layers_->begin()));
}

void ConvPage::showLayer(int index) {
    if (index == layer_) return;
    layer_ = index;
    scene_ = nullptr;
    planning_.cancel();
    chooser_->setCurrentIndex(index);
    const ConvLayer& layer = (*layers_)[static_cast<std::size_t>(index)];
    const Graph& graph = workspace_.document()->graph();
    title_->setText(display(layer.params ? toString(*layer.params) : "The parameters are not known"));
    source_->setText(
        QString::fromStdString(describeNode(graph, layer.node) + (layer.sizes.empty() ? "" : " · " + layer.sizes)));
    layer.params ? showPlan(std::nullopt) : showNothing(sentenceOf(layer.problem));
}

void ConvPage::showPlan(const std::optional<conv::ConvPlan>& forced) {
    if (layer_ < 0) return;
    const ConvLayer& layer = (*layers_)[static_cast<std::size_t>(layer_)];
    if (!layer.params) return;
    play(false);
    using Planned = std::pair<std::shared_ptr<const ConvScene>, Diagnostic>;
    planning_.start(
        tr("Planning the convolution"),
        [document = workspace_.document(), params = *layer.params, node = layer.node, forced](Progress&) -> Planned {
            try {
                return {std::make_shared<const ConvScene>(
                            makeConvScene(reportConv(params, forced, document->trace(), node))),
                        {}};
            } catch (const Error& error) {
                return {nullptr, error.diagnostic()};
            }
        },
        [this](Planned planned) {
            if (planned.first) return adopt(std::move(planned.first));
            scene_ ? editor_->refuse(planned.second) : showNothing(sentenceOf(planned.second));
        });
}

void ConvPage::adopt(std::shared_ptr<const ConvScene> scene) {
    scene_ = std::move(scene);
    const ConvReport& report = scene_->report;
    const QString origin = report.origin == PlanOrigin::Planner ? tr("The planner's choice")
                           : report.origin == PlanOrigin::Trace ? tr("The plan that ran")
                                                                : tr("Your plan");
    origin_->setText(
        origin + QStringLiteral(": ") +
        display(toString(report.chosen.plan) + (report.notes.empty() ? "" : " · " + listOf(report.notes))));
    const bool appears = body_->isHidden();
    empty_->hide();
    body_->show();
    if (appears && isVisible() && !chooser_->hasFocus()) grids_->setFocus();
    play_->setEnabled(true);
    editor_->present(report);
    {
        const QSignalBlocker quiet(strip_);
        strip_->present(report);
    }
    strip_->setCurrentRow(firstMove(report));
}

void ConvPage::showNothing(const QString& why) {
    play(false);
    scene_ = nullptr;
    for (QAction* action : actions()) action->setEnabled(false);
    origin_->clear();
    body_->hide();
    empty_->setText(why);
    empty_->show();
}

void ConvPage::showStep(int step) {
    if (!scene_ || step < 0) return;
    const auto index = static_cast<std::size_t>(step);
    sentence_->setText(display(scene_->report.steps[index].step.explanation()));
    grids_->present(scene_, index);
    previous_->setEnabled(step > 0);
    next_->setEnabled(step + 1 < strip_->count());
}

void ConvPage::goTo(int step) {
    play(false);
    if (step >= 0 && step < strip_->count()) strip_->setCurrentRow(step);
}

void ConvPage::play(bool on) {
    if (on && !next_->isEnabled()) strip_->setCurrentRow(0);
    on ? player_->start() : player_->stop();
    play_->setText(on ? tr("Pause") : tr("Play"));
}

}  // namespace opscope::viewer
