#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <opscope/base/error.h>
#include <opscope/base/progress.h>

#include "status_line.h"

namespace opscope::cli {

enum class Style : std::uint8_t { Bold, Dim, Good, Doubtful, Bad, Removed, Added, Changed, Place };

/// `text` in a style where standard output is a terminal or git's pager, and NO_COLOR is not set.
std::string styled(Style style, std::string_view text);

/// Turns the styles of standard output on or off, wherever it leads.
void setColour(bool on);

/// Results go to standard output.
void print(std::string_view text);
void printLine(std::string_view line = {});

/// Sends results to standard error if this file, which the command is to write, is where standard output leads.
void keepResultsOutOf(const std::string& output);

/// Throws if standard output could not be written.
void flushResults();

/// Left-aligned columns, two spaces apart. A row may be shorter than the others.
void printTable(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "  ");

/// These go to standard error.
void printError(const Diagnostic& error);
void printWarnings(const std::vector<Diagnostic>& warnings, std::string_view label = "warning");
void printNote(std::string_view note);

/// Shows work that takes over a second, on a terminal only. While one exists, Ctrl-C, SIGTERM and SIGHUP cancel the
/// work. If it does not stop within half a second, unfinished files are removed and the process ends.
class TerminalProgress final : public Progress {
public:
    TerminalProgress();
    ~TerminalProgress() override;
    void update(std::string_view stage, std::size_t done, std::size_t total) override;

private:
    StatusLine line_;
};

/// If this file exists when the command fails or is interrupted, the message says that it holds the run so far.
void setPartialTrace(const std::string& path);

/// Ends the process by the signal that cancelled the work, if one did, as a shell expects.
void dieIfInterrupted();

}  // namespace opscope::cli
