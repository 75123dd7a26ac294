#pragma once

#include <cstdint>

#include <QStringList>

namespace opscope::viewer {

/// The program and arguments that open `path`, which must be absolute, at `line`. The command is split into words
/// before {file} and {line} are filled in, so no path can add a word. Without {file}, the editor's usual arguments
/// are appended. Throws an Error that says what to set if the command is of no use.
QStringList editorCommand(const QString& command, const QString& path, std::uint32_t line);

/// Starts $OPSCOPE_EDITOR, or else $VISUAL, without a shell. Throws if it cannot. The desktop's default opener is
/// never tried, since it may run a script.
void openInEditor(const QString& path, std::uint32_t line);

}  // namespace opscope::viewer
