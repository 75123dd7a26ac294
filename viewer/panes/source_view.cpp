#include "panes/source_view.h"

#include <algorithm>

#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <QSyntaxHighlighter>
#include <QTextBlock>

#include <opscope/ir/provenance.h>

#include "shell/theme.h"

namespace opscope::viewer {
namespace {

// Laying out and colouring text happens on the GUI thread, so a huge file shows only the lines near the mark.
constexpr qint64 kLinesAroundMark = 2000;
constexpr std::size_t kLongestLine = 1000;

const QString& keywordsOf(bool python) {
    static const QString kPython = QStringLiteral(
        " and as assert async await break class continue def del elif else except False finally for from global if"
        " import in is lambda None nonlocal not or pass raise return self True try while with yield ");
    static const QString kCpp = QStringLiteral(
        " auto bool break case catch char class const constexpr continue default do double else enum false float for"
        " if inline int long namespace new nullptr private public return static struct switch template this throw"
        " true try typename unsigned using void while #include #define #pragma ");
    return python ? kPython : kCpp;
}

/// Colours keywords, numbers, strings and comments of Python, or of C and its relatives.
class Highlighter final : public QSyntaxHighlighter {
public:
    Highlighter(QTextDocument* document, bool python) : QSyntaxHighlighter(document), python_(python) {}

protected:
    void highlightBlock(const QString& line) override {
        setCurrentBlockState(0);
        int at = previousBlockState() > 0 ? colourLongSpan(line, 0, 0, previousBlockState()) : 0;
        while (at < line.size()) at = colourToken(line, at);
    }

private:
    /// What a line may leave open for the next; these are the block states.
    enum Span { BlockComment = 1, DoubleQuotes, SingleQuotes };

    int colour(int from, qsizetype to, const QColor& ink) {
        setFormat(from, static_cast<int>(to) - from, ink);
        return static_cast<int>(to);
    }

    int colourLongSpan(const QString& line, int from, int opener, int span) {
        const QLatin1String closer(span == BlockComment ? "*/" : span == DoubleQuotes ? R"(""")" : "'''");
        const qsizetype end = line.indexOf(closer, from + opener);
        if (end < 0) setCurrentBlockState(span);
        return colour(from, end < 0 ? line.size() : end + closer.size(),
                      span == BlockComment ? theme().muted : theme().literal);
    }

    int colourToken(const QString& line, int at) {
        const QStringView rest = QStringView(line).mid(at);
        const QChar first = rest.front();
        if (rest.startsWith(python_ ? u"#" : u"//")) return colour(at, line.size(), theme().muted);
        if (!python_ && rest.startsWith(u"/*")) return colourLongSpan(line, at, 2, BlockComment);
        if (python_ && rest.startsWith(uR"(""")")) return colourLongSpan(line, at, 3, DoubleQuotes);
        if (python_ && rest.startsWith(u"'''")) return colourLongSpan(line, at, 3, SingleQuotes);
        int end = at + 1;
        if (first == u'"' || first == u'\'') {
            while (end < line.size() && line[end] != first) end += line[end] == u'\\' ? 2 : 1;
            return colour(at, std::min<qsizetype>(end + 1, line.size()), theme().literal);
        }
        const auto inWord = [&](QChar c) {
            return c.isLetterOrNumber() || c == u'_' || (first.isDigit() && c == u'.');
        };
        if (!inWord(first) && first != u'#') return end;
        while (end < line.size() && inWord(line[end])) ++end;
        if (first.isDigit()) return colour(at, end, theme().number);
        if (keywordsOf(python_).contains(u' ' + line.mid(at, end - at) + u' ')) return colour(at, end, theme().keyword);
        return end < line.size() && line[end] == u'(' ? colour(at, end, theme().accent) : end;
    }

    bool python_;
};

}  // namespace

SourceView::SourceView(QWidget* parent) : QPlainTextEdit(parent), gutter_(new QWidget(this)) {
    setReadOnly(true);
    setFrameShape(QFrame::NoFrame);
    setLineWrapMode(NoWrap);
    document()->setDocumentMargin(0);
    setFont(codeFont(12));
    setTabStopDistance(4 * fontMetrics().horizontalAdvance(u' '));
    gutter_->setObjectName("gutter");
    gutter_->setMouseTracking(true);
    gutter_->setToolTip(tr("A dot marks a line that made nodes. Click it to list them."));
    gutter_->installEventFilter(this);
    connect(this, &QPlainTextEdit::updateRequest, gutter_, [this] { gutter_->update(); });
}

void SourceView::showSource(const SourceExcerpt& excerpt, std::uint32_t line) {
    const qint64 count = std::ssize(excerpt.lines);
    const qint64 mark = qint64{line} - excerpt.firstLine;
    const qint64 from = std::clamp<qint64>(mark - kLinesAroundMark, 0, count);
    const qint64 to = std::clamp<qint64>(mark + kLinesAroundMark, from, count);
    QString text;
    for (qint64 i = from; i < to; ++i) {
        const std::string& whole = excerpt.lines[static_cast<std::size_t>(i)];
        QString shown = QString::fromStdString(whole.substr(0, kLongestLine));
        // The editor would break the line at these, and every later number would be off.
        for (const char16_t breaker : {u'\r', u'\n', u'\u2029', u'\ufdd0', u'\ufdd1'}) shown.replace(breaker, u' ');
        if (whole.size() > kLongestLine) shown += u'…';
        text += i + 1 < to ? shown + u'\n' : shown;
    }
    if (highlighter_ == nullptr || text != toPlainText()) {
        delete highlighter_;
        setPlainText(text);
        highlighter_ = new Highlighter(document(), excerpt.file.ends_with(".py") || excerpt.file.ends_with(".pyi"));
        highlighter_->rehighlight();
    }
    firstLine_ = excerpt.firstLine + from;
    markedBlock_ = mark >= from && mark < to ? static_cast<int>(mark - from) : -1;
    placeGutter();
    markLine();
    centreMark();
}

void SourceView::setLinesWithNodes(std::vector<std::uint32_t> lines) {
    linesWithNodes_ = std::move(lines);
    gutter_->update();
}

bool SourceView::hasNodes(qint64 line) const {
    return line > 0 && std::binary_search(linesWithNodes_.begin(), linesWithNodes_.end(), line);
}

qint64 SourceView::lineAt(int y) const {
    const QTextCursor cursor = cursorForPosition({0, y});
    return y <= cursorRect(cursor).bottom() + 1 ? firstLine_ + cursor.blockNumber() : 0;
}

QString SourceView::markedText() const {
    return document()->findBlockByNumber(markedBlock_).text();
}

void SourceView::markLine() {
    QList<QTextEdit::ExtraSelection> marks;
    if (markedBlock_ >= 0) {
        QTextEdit::ExtraSelection mark{QTextCursor(document()->findBlockByNumber(markedBlock_)), {}};
        mark.format.setBackground(theme().tint(theme().accent));
        mark.format.setProperty(QTextFormat::FullWidthSelection, true);
        marks.append(mark);
    }
    setExtraSelections(marks);
}

void SourceView::centreMark() {
    if (markedBlock_ < 0) return;
    setTextCursor(QTextCursor(document()->findBlockByNumber(markedBlock_)));
    centerCursor();
    horizontalScrollBar()->setValue(0);
}

void SourceView::placeGutter() {
    const int width = fontMetrics().horizontalAdvance(QString::number(firstLine_ + blockCount())) + 30;
    setViewportMargins(width, 0, 0, 0);
    gutter_->setGeometry(0, 0, width, viewport()->height());
}

void SourceView::paintGutter() {
    QPainter painter(gutter_);
    painter.fillRect(gutter_->rect(), theme().panel);
    painter.setFont(font());
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setBrush(theme().accent);
    for (QTextBlock block = firstVisibleBlock(); block.isValid(); block = block.next()) {
        const QRectF bounds = blockBoundingGeometry(block).translated(contentOffset());
        if (bounds.top() > gutter_->height()) break;
        const QRectF row(0, bounds.top(), gutter_->width(), block.layout()->boundingRect().height());
        const bool marked = block.blockNumber() == markedBlock_;
        if (marked) {
            painter.fillRect(row, theme().tint(theme().accent));
            painter.fillRect(QRectF(row.topLeft(), QSizeF(3, row.height())), theme().accent);
        }
        painter.setPen(Qt::NoPen);
        if (hasNodes(firstLine_ + block.blockNumber())) painter.drawEllipse(QPointF(11, row.center().y()), 3, 3);
        painter.setPen(marked ? theme().accent : theme().neutral);
        painter.drawText(row.adjusted(0, 0, -10, 0), Qt::AlignRight | Qt::AlignVCenter,
                         QString::number(firstLine_ + block.blockNumber()));
    }
}

void SourceView::resizeEvent(QResizeEvent* event) {
    QPlainTextEdit::resizeEvent(event);
    placeGutter();
    if (event->oldSize().height() != event->size().height()) centreMark();
}

void SourceView::changeEvent(QEvent* event) {
    QPlainTextEdit::changeEvent(event);
    if (event->type() != QEvent::StyleChange || highlighter_ == nullptr) return;
    highlighter_->rehighlight();
    markLine();
}

bool SourceView::eventFilter(QObject* watched, QEvent* event) {
    if (watched != gutter_) return QPlainTextEdit::eventFilter(watched, event);
    if (event->type() == QEvent::MouseMove || event->type() == QEvent::MouseButtonPress) {
        const auto* mouse = static_cast<QMouseEvent*>(event);
        const qint64 line = lineAt(mouse->pos().y());
        gutter_->setCursor(hasNodes(line) ? Qt::PointingHandCursor : Qt::ArrowCursor);
        if (mouse->button() == Qt::LeftButton && hasNodes(line)) emit lineClicked(static_cast<std::uint32_t>(line));
        return true;
    }
    if (event->type() != QEvent::Paint) return false;
    paintGutter();
    return true;
}

}  // namespace opscope::viewer
