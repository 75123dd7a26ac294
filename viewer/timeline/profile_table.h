#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <QTableView>

namespace opscope::viewer {

class ProfileListing;

/// The given rows of a profile. Its header only indicates an order: the owner sorts.
class ProfileTable final : public QTableView {
public:
    explicit ProfileTable(QWidget* parent);

    void present(std::shared_ptr<const ProfileListing> listing, std::vector<std::size_t> rows);

    /// Makes a row of the profile the current one, if it is listed, without calling `picked`.
    void mark(std::optional<std::size_t> row);

    std::function<void(std::size_t)> picked;

protected:
    void selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    struct Model;

    void fitColumns();

    Model* model_;
    bool marking_ = false;
};

}  // namespace opscope::viewer
