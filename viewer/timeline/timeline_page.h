#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "shell/jobs.h"
#include "shell/page.h"

class QComboBox;
class QLabel;
class QLineEdit;

namespace opscope::viewer {

class FlameChart;
class ProfileListing;
class ProfileTable;
class TimelineHeadline;
struct FlameBar;
struct PassView;

/// Where a run's time went: a headline, one pass as a flame chart, and the profile as a table.
class TimelinePage final : public Page {
public:
    TimelinePage(Workspace& workspace, QWidget* parent);
    QList<QAction*> viewActions() const override { return actions(); }

    std::function<void()> runWanted;  ///< For the window to show the run dialog.

protected:
    void showEvent(QShowEvent* event) override;

private:
    QAction* command(const char* name, const QString& text, const char* key, const std::function<void()>& act);
    void makeActions();
    QWidget* makeEmptyState();
    QWidget* makeProfile();
    void forget();
    void read(std::optional<std::uint32_t> pass);
    void list();
    void followSelection();
    void pickBar(const FlameBar& bar);
    void pickRow(std::size_t row);
    void zoom(double factor);

    Workspace& workspace_;
    std::shared_ptr<const PassView> pass_;  // Null, or of the workspace's document; as are the listings.
    std::array<std::shared_ptr<const ProfileListing>, 4> listings_;  // By ProfileGrouping, made when first needed.
    std::shared_ptr<const ProfileListing> listed_;
    std::optional<std::size_t> row_;  // Of listed_.

    TimelineHeadline* headline_ = nullptr;
    QWidget* empty_ = nullptr;
    QLabel* emptyTitle_ = nullptr;
    QWidget* body_ = nullptr;
    FlameChart* chart_ = nullptr;
    QComboBox* grouping_ = nullptr;
    QLineEdit* filter_ = nullptr;
    QLabel* count_ = nullptr;
    ProfileTable* table_ = nullptr;
    QAction* toGraph_ = nullptr;
    QAction* toSource_ = nullptr;
    Job reading_;
    Job listing_;
};

}  // namespace opscope::viewer
