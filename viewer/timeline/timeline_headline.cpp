#include "timeline/timeline_headline.h"

#include <algorithm>

#include <fmt/core.h>

#include <QComboBox>
#include <QGridLayout>
#include <QPainter>

#include <opscope/analysis/duration_text.h>
#include <opscope/analysis/profile/profile.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

#include "shell/document.h"
#include "shell/labels.h"
#include "shell/theme.h"
#include "timeline/pass_view.h"

namespace opscope::viewer {
namespace {

std::string titleOf(const PassView& pass, const RunInfo& run) {
    const std::string threads = run.threads > 0 ? ", " + countOf(run.threads, "thread") : "";
    return durationText(pass.passNs) + (run.backend.empty() ? "" : " on " + printable(run.backend)) + threads;
}

std::string sharesOf(const PassView& pass) {
    const auto share = [&](double ns) { return shareText(ns, pass.passNs); };
    return fmt::format("{} in kernels · {} in reorders · {} in fallbacks · {} between them", share(pass.kernelNs),
                       share(pass.reorderNs), share(pass.fallbackNs),
                       share(pass.passNs - pass.kernelNs - pass.reorderNs - pass.fallbackNs));
}

std::string hottestOf(const Graph& graph, const Profile& byNode) {
    const auto row = std::find_if(byNode.rows.begin(), byNode.rows.end(), [](auto& any) { return bool(any.node); });
    if (row == byNode.rows.end()) return "No kernel belongs to a node";
    const std::string source = printable(describeOrigin(graph, originOf(graph, row->node)));
    const std::size_t fused = row->nodes.size();
    return fmt::format("{} {}{}{}", durationText(row->timeNs),
                       (byNode.timedPasses > 1 ? "(median) in " : "in ") + nodeTitle(graph, row->node),
                       fused > 1 ? fmt::format(" and {} fused with it", fused - 1) : "",
                       source.empty() ? "" : ", from " + source);
}

std::string caveatOf(const PassView& pass, const RunInfo& run, const Profile& byNode) {
    if (run.outcome != Outcome::Finished || pass.document->trace()->cutShort)
        return "The run did not finish, or its trace is cut short, so kernels may be missing.";
    if (byNode.timedPasses == 0) {
        return "The only pass had no warm-up, so its times include one-time costs. For steady times: "
               "opscope run MODEL --repeat 5 --trace run.opscope";
    }
    return pass.pass == 0 ? "This pass was the warm-up. The table and the hottest node are of the timed passes." : "";
}

}  // namespace

TimelineHeadline::TimelineHeadline(QWidget* parent)
    : QWidget(parent),
      title_(new LineLabel(Qt::ElideRight, this)),
      shares_(new LineLabel(Qt::ElideRight, this)),
      hottest_(new LineLabel(Qt::ElideMiddle, this)),
      caveat_(plainLabel({}, this, true)),
      passes_(new QComboBox(this)) {
    title_->setObjectName("passTitle");
    shares_->setObjectName("passShares");
    hottest_->setObjectName("hottest");
    caveat_->setObjectName("passCaveat");
    passes_->setObjectName("passes");
    title_->setFont(textFont(16, true));
    caveat_->setWordWrap(true);
    caveat_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    passes_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    passes_->setToolTip(tr("The pass to draw"));
    connect(passes_, &QComboBox::activated, this, [this](int index) { passChosen(static_cast<std::uint32_t>(index)); });

    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(16, 11, 16, 12);
    grid->setHorizontalSpacing(14);
    grid->setVerticalSpacing(4);
    grid->setColumnStretch(1, 1);
    grid->addWidget(title_, 0, 0, 1, 2);
    grid->addWidget(passes_, 0, 2);
    grid->addWidget(plainLabel(tr("Spent"), this, true), 1, 0);
    grid->addWidget(shares_, 1, 1, 1, 2);
    grid->addWidget(plainLabel(tr("Hottest"), this, true), 2, 0);
    grid->addWidget(hottest_, 2, 1, 1, 2);
    grid->addWidget(caveat_, 3, 0, 1, 3);
}

void TimelineHeadline::present(const PassView& pass, const Profile& byNode) {
    const RunInfo unknown;
    const std::optional<RunInfo>& recorded = pass.document->trace()->run;
    const RunInfo& run = recorded ? *recorded : unknown;
    title_->setText(QString::fromStdString(titleOf(pass, run)));
    shares_->setText(QString::fromStdString(sharesOf(pass)));
    hottest_->setText(QString::fromStdString(hottestOf(pass.document->graph(), byNode)));
    caveat_->setText(QString::fromStdString(caveatOf(pass, run, byNode)));
    caveat_->setHidden(caveat_->text().isEmpty());

    QStringList entries;
    for (const std::int64_t ns : run.passNs) {
        const QString name = entries.isEmpty() ? tr("Warm-up") : tr("Pass %1").arg(entries.size());
        entries += name + QStringLiteral(": ") + QString::fromStdString(durationText(static_cast<double>(ns)));
    }
    passes_->clear();
    passes_->addItems(entries);
    passes_->setCurrentIndex(static_cast<int>(pass.pass));
    passes_->setVisible(entries.size() > 1);
}

void TimelineHeadline::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), theme().border);
    painter.fillRect(rect().adjusted(0, 0, 0, -1), theme().tint(theme().accent));
}

}  // namespace opscope::viewer
