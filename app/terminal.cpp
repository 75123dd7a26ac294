#include "terminal.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include <fmt/core.h>
#include <unistd.h>

#include <opscope/base/text.h>

namespace opscope::cli {
namespace {

constexpr std::size_t kMostWarnings = 5;
constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGHUP};

std::atomic<Progress*> activeProgress = nullptr;
volatile std::sig_atomic_t caughtSignal = 0;
bool progressShown = false;
std::optional<bool> chosenColour;

bool showsColour(int descriptor) {
    const bool results = descriptor == STDOUT_FILENO;
    if (results && chosenColour) return *chosenColour;
    const char* off = std::getenv("NO_COLOR");
    const char* terminal = std::getenv("TERM");
    if ((off != nullptr && *off != '\0') || (terminal != nullptr && std::string_view(terminal) == "dumb")) return false;
    return isatty(descriptor) != 0 || (results && std::getenv("GIT_PAGER_IN_USE") != nullptr);
}

std::string styledFor(int descriptor, Style style, std::string_view text) {
    if (!showsColour(descriptor)) return std::string(text);
    constexpr std::array kCodes{"1", "2", "1;32", "1;33", "1;31", "31", "32", "33", "36"};
    return fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(style)), text);
}

void clearProgress() {
    if (progressShown) std::fputs("\r\x1b[K", stderr);
    progressShown = false;
}

void printAside(Style style, std::string_view label, const std::string& text) {
    clearProgress();
    std::fflush(stdout);
    std::fputs(fmt::format("{} {}\n", styledFor(STDERR_FILENO, style, std::string(label) + ":"), text).c_str(), stderr);
}

/// In characters, without colour codes.
std::size_t widthOf(std::string_view text) {
    std::size_t width = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '\x1b') {
            at = std::min(text.find('m', at), text.size());
        } else if ((static_cast<unsigned char>(text[at]) & 0xC0U) != 0x80) {
            ++width;
        }
    }
    return width;
}

void onStopSignal(int number) {
    caughtSignal = number;
    std::signal(number, SIG_DFL);  // A second one ends the process at once.
    if (Progress* progress = activeProgress) progress->cancel();
}

}  // namespace

std::string styled(Style style, std::string_view text) {
    return styledFor(STDOUT_FILENO, style, text);
}

void setColour(bool on) {
    chosenColour = on;
}

void print(std::string_view text) {
    clearProgress();
    std::fwrite(text.data(), 1, text.size(), stdout);
}

void printLine(std::string_view line) {
    print(std::string(line) + "\n");
}

void flushResults() {
    dieIfInterrupted();
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail("cannot write to standard output");
}

void printTable(const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
    std::vector<std::size_t> widths;
    for (const std::vector<std::string>& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t column = 0; column + 1 < row.size(); ++column)
            widths[column] = std::max(widths[column], widthOf(row[column]));
    }
    for (const std::vector<std::string>& row : rows) {
        std::string line(indent);
        for (std::size_t column = 0; column < row.size(); ++column) {
            line += row[column];
            if (column + 1 < row.size()) line.append(widths[column] + 2 - widthOf(row[column]), ' ');
        }
        printLine(line.substr(0, line.find_last_not_of(' ') + 1));
    }
}

void printError(const Diagnostic& error) {
    printAside(Style::Bad, "error", toString(error));
}

void printWarnings(const std::vector<Diagnostic>& warnings, std::string_view label) {
    for (std::size_t i = 0; i < std::min(warnings.size(), kMostWarnings); ++i)
        printAside(Style::Doubtful, label, toString(warnings[i]));
    if (warnings.size() > kMostWarnings) {
        printAside(Style::Doubtful, label, fmt::format("and {} more", withCommas(warnings.size() - kMostWarnings)));
    }
}

void printNote(std::string_view note) {
    printAside(Style::Dim, "note", std::string(note));
}

TerminalProgress::TerminalProgress() : next_(std::chrono::steady_clock::now() + std::chrono::seconds(1)) {
    activeProgress = this;
    for (const int number : kStopSignals) {
        if (std::signal(number, onStopSignal) == SIG_IGN) std::signal(number, SIG_IGN);
    }
}

TerminalProgress::~TerminalProgress() {
    activeProgress = nullptr;
    clearProgress();
}

void TerminalProgress::update(std::string_view stage, std::size_t done, std::size_t total) {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_) return;
    next_ = now + std::chrono::milliseconds(100);
    if (isatty(STDERR_FILENO) == 0) return;
    const std::string share = total > 0 ? fmt::format(" {}%", std::min(done, total) * 100 / total) : "";
    std::fputs(fmt::format("\r\x1b[K{}{}", stage, share).c_str(), stderr);
    progressShown = true;
}

void dieIfInterrupted() {
    if (caughtSignal != 0) std::raise(caughtSignal);
}

}  // namespace opscope::cli
