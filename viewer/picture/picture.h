#pragma once

#include <string>

#include <opscope/report/drawing.h>

namespace opscope::viewer {

/// Writes a drawing in the current theme, as .png, .pdf, .svg or .dot by the path's extension. It needs no widget.
/// Groups are closed if the drawing allows it and the format needs it.
void savePicture(Drawing& drawing, const std::string& path, Progress* progress = nullptr);

/// How `opscope export` gets its PNG and PDF files: `opscope-viewer --export OUT MODEL THEME SCOPE AROUND DEPTH`,
/// with empty words for defaults. It needs no display, and makes the QApplication itself.
bool isExportRequest(int argc, char** argv);
int runExport(int argc, char** argv);

}  // namespace opscope::viewer
