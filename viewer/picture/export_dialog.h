#pragma once

#include <string>

class QWidget;

namespace opscope::viewer {

class Workspace;

/// Writes the graph as the canvas in `window` has it, with the same groups open, in the background.
/// A failure goes to JobPool::failed. It does nothing if no file is open.
void exportPicture(QWidget& window, Workspace& workspace, const std::string& path);

/// Asks for a file name, then calls exportPicture().
void askToExportPicture(QWidget& window, Workspace& workspace);

}  // namespace opscope::viewer
