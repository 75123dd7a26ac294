#pragma once

#include <cstdint>

#include <QPlainTextEdit>

class QSyntaxHighlighter;

namespace opscope {
struct SourceExcerpt;
}

namespace opscope::viewer {

/// Read-only code with line numbers, highlighting and one marked line.
class SourceView final : public QPlainTextEdit {
public:
    explicit SourceView(QWidget* parent);

    /// Shows `excerpt` with `line`, a line number of its file, marked and in view.
    void showSource(const SourceExcerpt& excerpt, std::uint32_t line);

    /// The text of the marked line.
    QString markedText() const;

protected:
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void markLine();
    void centreMark();
    void placeGutter();
    void paintGutter();

    QWidget* gutter_;
    QSyntaxHighlighter* highlighter_ = nullptr;
    qint64 firstLine_ = 1;
    int markedBlock_ = -1;
};

}  // namespace opscope::viewer
