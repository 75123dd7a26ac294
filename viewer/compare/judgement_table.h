#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <QTableView>

namespace opscope::viewer {

class Findings;

/// A row for each judgement given. Its header only indicates an order: the owner sorts.
class JudgementTable final : public QTableView {
public:
    explicit JudgementTable(QWidget* parent);

    void present(std::shared_ptr<const Findings> findings, std::vector<std::size_t> rows);

    /// Makes the judgement's row the current one, if it is listed, without calling `picked`.
    void mark(std::optional<std::size_t> judgement);

    std::function<void(std::size_t)> picked;

protected:
    void selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) override;
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    struct Model;

    void restyle();

    Model* model_;
    bool marking_ = false;
    bool dark_ = false;
};

}  // namespace opscope::viewer
