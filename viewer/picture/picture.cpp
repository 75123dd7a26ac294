#include "picture/picture.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include <QApplication>
#include <QBuffer>
#include <QImage>
#include <QPainter>
#include <QPdfWriter>

#include <opscope/base/file.h>
#include <opscope/base/text.h>
#include <opscope/report/dot.h>
#include <opscope/report/svg.h>

#include "graph/scene_painter.h"
#include "shell/document.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

// QPainter's coordinates end at 32,767. The area takes 256 MB, which is the most that Qt's readers accept.
constexpr double kPngSide = 32000;
constexpr double kPngArea = 64e6;
constexpr double kLeastPngScale = 0.75;  // Small text is then 8 pixels high.

// PDF readers refuse pages of more than 200 inches. A page shrinks to that, since they can zoom in again.
constexpr double kPdfSide = 14400;
constexpr double kLeastPdfScale = 0.125;

void paintSheet(QPainter& painter, const Drawing& drawing, const Sheet& sheet) {
    painter.setRenderHint(QPainter::Antialiasing);
    painter.fillRect(toQt(sheet.bounds.grown(8)), theme().canvas);
    for (const TextLine& line : sheet.lines) {
        const bool title = line.role == TextRole::Title;
        QFont font = textFont(title ? 12 : 11, title);
        font.setHintingPreference(QFont::PreferNoHinting);
        painter.setFont(font);
        painter.setPen(title ? theme().text : theme().muted);
        painter.drawText(QPointF(line.rect.x, line.rect.centre().y + 4), QString::fromStdString(line.text));
    }

    Document document{Model{.graph = drawing.graph}, drawing.types, drawing.hierarchy};
    document.verdicts = drawing.verdicts;
    document.groupVerdicts = drawing.groupVerdicts;
    const Scene scene(std::make_shared<const Document>(std::move(document)), drawing.open, sheet.layout);
    PaintOptions options;
    options.area = sheet.layout.bounds;
    options.colouring = drawing.compared ? Colouring::Verdict : Colouring::Category;
    if (drawing.centre) options.selected = sheet.layout.boxOf(drawing.centre);
    painter.save();
    painter.translate(toQt(sheet.offset));
    paintScene(painter, scene, options);
    painter.restore();
    for (const Sheet::Key& key : sheet.keys) {
        const QChar sign = key.sign.empty() ? QChar() : QString::fromStdString(key.sign).front();
        paintBadge(painter, toQt(key.centre), sign.isNull() ? 5 : 7, {QColor(key.colour), sign});
    }
}

std::string toPng(const Drawing& drawing, const Sheet& sheet) {
    const Rect& size = sheet.bounds;
    const double scale =
        std::min({2.0, kPngSide / std::max(size.width, size.height), std::sqrt(kPngArea / (size.width * size.height))});
    QImage image(static_cast<int>(size.width * scale), static_cast<int>(size.height * scale), QImage::Format_RGB32);
    if (image.isNull()) fail("there is not enough memory for the picture", "draw less, or write an .svg file");
    {
        QPainter painter(&image);
        painter.scale(scale, scale);
        paintSheet(painter, drawing, sheet);
    }
    QBuffer png;
    if (!image.save(&png, "PNG")) fail("cannot encode the picture");
    return png.data().toStdString();
}

std::string toPdf(const Drawing& drawing, const Sheet& sheet) {
    const Rect& size = sheet.bounds;
    const double scale = std::min(0.75, kPdfSide / std::max(size.width, size.height));  // Points per unit.
    QBuffer pdf;
    pdf.open(QIODevice::WriteOnly);
    {
        QPdfWriter writer(&pdf);
        writer.setCreator(QStringLiteral("Opscope"));
        writer.setResolution(72);
        writer.setPageSize(QPageSize(toQt(size).size() * scale, QPageSize::Point, {}, QPageSize::ExactMatch));
        writer.setPageMargins({});
        QPainter painter;
        if (!painter.begin(&writer)) fail("cannot start the PDF");
        painter.scale(scale, scale);
        paintSheet(painter, drawing, sheet);
    }
    // Dates and a random id would make every file differ. Spaces in their place keep the offsets that the file lists.
    constexpr std::pair<std::string_view, char> kVarying[] = {
        {"/CreationDate (", ')'},    {"/ModDate (", ')'},        {"/ID [", ']'},
        {"xmp:CreateDate=\"", '"'},  {"xmp:ModifyDate=\"", '"'}, {"xmp:MetadataDate=\"", '"'},
        {"xmpMM:DocumentID=\"", '"'}};
    std::string bytes = pdf.data().toStdString();
    for (const auto& [opening, closing] : kVarying) {
        const std::size_t first = bytes.find(opening);
        if (first == std::string::npos) continue;
        const std::size_t length = bytes.find(closing, first + opening.size()) + 1 - first;
        bytes.replace(first, length, length, ' ');
    }
    return bytes;
}

}  // namespace

void savePicture(Drawing& drawing, const std::string& path, Progress* progress) {
    const Palette palette(theme().dark);
    const auto sheet = [&](const SheetLimit& limit) { return layOutSheet(drawing, palette, limit, progress); };
    if (path.ends_with(".png")) {
        const SheetLimit limit{"PNG", kPngSide / kLeastPngScale, kPngArea / (kLeastPngScale * kLeastPngScale)};
        writeFile(path, toPng(drawing, sheet(limit)));
    } else if (path.ends_with(".pdf")) {
        writeFile(path, toPdf(drawing, sheet({"PDF", kPdfSide / kLeastPdfScale})));
    } else if (path.ends_with(".svg")) {
        writeFile(path, toSvg(drawing, sheet({}), palette));
    } else if (path.ends_with(".dot")) {
        writeFile(path, toDot(drawing, palette, progress));
    } else {
        fail("cannot tell what to write from the name " + quote(path), "end it in .svg, .png, .pdf or .dot");
    }
}

bool isExportRequest(int argc, char** argv) {
    return argc == 8 && std::string_view(argv[1]) == "--export";
}

int runExport(int argc, char** argv) {
    const std::vector<std::string> words(argv + 2, argv + argc);
    Drawing drawing = makeDrawing(openModel(words[1]), {words[3], words[4], parseDepth(words[5])});

    qputenv("QT_QPA_PLATFORM", "offscreen");
    qputenv("QT_QPA_PLATFORMTHEME", "");      // A desktop's theme plugin may want a display.
    QHashSeed::setDeterministicGlobalSeed();  // A PDF lists its fonts in hash order.
    qInstallMessageHandler([](QtMsgType type, const QMessageLogContext&, const QString& message) {
        if (type != QtFatalMsg) return;
        std::fprintf(stderr, "error: cannot draw offscreen: %s\n", qPrintable(message));
        std::_Exit(2);
    });
    int ownArguments = 1;
    const QApplication application(ownArguments, argv);
    applyTheme(isDarkTheme(words[2]));
    savePicture(drawing, words[0]);
    std::puts(drawing.report(words[0]).c_str());
    return 0;
}

}  // namespace opscope::viewer
