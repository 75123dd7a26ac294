// Pans and zooms the real canvas over a model's flat view, and prints how long the frames took.
// It draws offscreen unless QT_QPA_PLATFORM says otherwise. QT_SCALE_FACTOR=2 stands for a high-DPI screen.

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <QApplication>
#include <QElapsedTimer>

#include "graph/graph_canvas.h"
#include "shell/document.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

void report(const std::string& name, std::vector<double> times) {
    std::sort(times.begin(), times.end());
    fmt::print("{:<16} {:>6} {:>10.1f} {:>10.1f} {:>10.1f}\n", name, times.size(), times[times.size() / 2],
               times[(times.size() * 95 + 99) / 100 - 1], times.back());
}

void run(const std::string& path) {
    const auto document = makeDocument(openModel(path));
    const OpenGroups open(document->hierarchy.groups().size(), true);
    const auto scene = std::make_shared<const Scene>(
        document, open, layOut(document->graph(), document->types, document->hierarchy, open, {.flat = true}));
    GraphCanvas canvas(nullptr);
    canvas.resize(1440, 900);
    canvas.setScene(scene);
    canvas.show();
    canvas.fit();
    QApplication::processEvents();
    fmt::print("{} boxes and {} edges in {} x {} pixels at a ratio of {}\n", scene->layout.boxes.size(),
               scene->layout.edges.size(), canvas.width(), canvas.height(), canvas.devicePixelRatioF());
    fmt::print("{:<16} {:>6} {:>10} {:>10} {:>10}\n", "", "frames", "median ms", "95% ms", "worst ms");

    std::vector<double> all;
    const auto play = [&](const std::string& name, int frames, const std::function<void(int)>& move) {
        std::vector<double> times;
        for (int frame = 0; frame < frames; ++frame) {
            QElapsedTimer timer;
            timer.start();
            move(frame);
            canvas.repaint();
            times.push_back(static_cast<double>(timer.nsecsElapsed()) / 1e6);
        }
        report(name, times);
        all.insert(all.end(), times.begin(), times.end());
    };
    const QPointF middle = QRectF(canvas.rect()).center();
    const double fitted = canvas.zoom();
    // A box, since the middle of the bounds may be empty.
    const auto centre = [&] {
        if (scene->layout.boxes.empty()) return;
        canvas.panBy(middle - canvas.toScreen(scene->layout.boxes[scene->layout.boxes.size() / 2].rect).center());
    };
    constexpr int kZoomFrames = 120;
    const double factor = std::pow(2 / fitted, 1.0 / kZoomFrames);
    centre();
    play("zoom in", kZoomFrames, [&](int) { canvas.zoomBy(factor, middle); });
    play("zoom out", kZoomFrames, [&](int) { canvas.zoomBy(1 / factor, middle); });
    for (const double zoom : {0.0, 0.001, 0.01, 0.05, 0.2, 0.23, 0.35, 0.56, 1.0, 2.0}) {
        if (zoom > 0 && zoom <= fitted) continue;
        canvas.zoomBy(std::max(zoom, fitted) / canvas.zoom(), middle);
        centre();
        play(fmt::format("pan at {:.3g}%", 100 * canvas.zoom()), 40,
             [&](int frame) { canvas.panBy({9 * std::cos(frame / 3.0), frame < 20 ? -17.0 : 17.0}); });
    }
    report("all", all);
}

}  // namespace
}  // namespace opscope::viewer

int main(int argc, char** argv) {
    if (argc != 2) {
        fmt::print(stderr, "usage: opscope-bench-frames MODEL\n");
        return 2;
    }
    if (qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    opscope::viewer::applyTheme(false);
    try {
        opscope::viewer::run(argv[1]);
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}\n", error.what());
        return 2;
    }
}
