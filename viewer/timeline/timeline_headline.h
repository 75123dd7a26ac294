#pragma once

#include <cstdint>
#include <functional>

#include <QWidget>

class QComboBox;
class QLabel;

namespace opscope {
struct Profile;
}

namespace opscope::viewer {

struct PassView;

/// What a pass comes to, and the choice of pass.
class TimelineHeadline final : public QWidget {
public:
    explicit TimelineHeadline(QWidget* parent);

    /// `byNode` is the run's profile by node.
    void present(const PassView& pass, const Profile& byNode);

    std::function<void(std::uint32_t)> passChosen;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QLabel* title_;
    QLabel* shares_;
    QLabel* hottest_;
    QLabel* caveat_;
    QComboBox* passes_;
};

}  // namespace opscope::viewer
