#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "chart/flat_table.h"

namespace opscope::viewer {

class ProfileListing;

/// The given rows of a profile.
class ProfileTable final : public FlatTable {
public:
    explicit ProfileTable(QWidget* parent);

    void present(const std::shared_ptr<const ProfileListing>& listing, std::vector<std::size_t> rows);

    /// Makes a row of the profile the current one, if it is listed, without calling `picked`.
    void mark(std::optional<std::size_t> row);

    std::function<void(std::size_t)> picked;

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void fitColumns();

    std::shared_ptr<const std::vector<std::size_t>> rows_;
    bool byNode_ = true;
};

}  // namespace opscope::viewer
