#pragma once

#include <cstdint>
#include <vector>

#include <QPlainTextEdit>

class QSyntaxHighlighter;

namespace opscope {
struct SourceExcerpt;
}

namespace opscope::viewer {

/// Read-only code with line numbers, highlighting and one marked line.
class SourceView final : public QPlainTextEdit {
    Q_OBJECT
public:
    explicit SourceView(QWidget* parent);

    /// Shows `excerpt` with `line`, a line number of its file, marked and in view.
    void showSource(const SourceExcerpt& excerpt, std::uint32_t line);

    /// The text of the marked line.
    QString markedText() const;

    /// Puts a dot in the gutter at each of these sorted line numbers, which can then be clicked.
    void setLinesWithNodes(std::vector<std::uint32_t> lines);

signals:
    void lineClicked(std::uint32_t line);

protected:
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void markLine();
    void centreMark();
    void placeGutter();
    void paintGutter();
    bool hasNodes(qint64 line) const;
    qint64 lineAt(int y) const;  ///< Zero below the text.

    QWidget* gutter_;
    QSyntaxHighlighter* highlighter_ = nullptr;
    std::vector<std::uint32_t> linesWithNodes_;
    qint64 firstLine_ = 1;
    int markedBlock_ = -1;
};

}  // namespace opscope::viewer
