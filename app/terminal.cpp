#include "terminal.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <optional>

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <opscope/base/scratch.h>
#include <opscope/base/text.h>

namespace opscope::cli {
namespace {

constexpr std::size_t kMostWarnings = 5;
constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGHUP};

constexpr std::int64_t kPatienceMs = 500;
constexpr std::int64_t kEchoMs = 50;  // timeout(1) sends its one signal twice: to the process and to its group.

std::atomic<Progress*> activeProgress = nullptr;
std::atomic<int> caughtSignal = 0;
std::atomic<std::int64_t> caughtAtMs = 0;
std::mutex endingMutex;  // Guards partialTrace, and lets only one thread end the process.
std::string partialTrace;
int resultsDescriptor = STDOUT_FILENO;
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

void printAside(Style style, std::string_view label, const std::string& text) {
    std::fflush(stdout);
    printAboveStage(fmt::format("{} {}\n", styledFor(STDERR_FILENO, style, std::string(label) + ":"), text));
}

/// Empty if there is none. The caller holds endingMutex.
std::string describePartialTrace() {
    if (partialTrace.empty() || access(partialTrace.c_str(), F_OK) != 0) return {};
    return "the run so far is in " + quote(partialTrace);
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

/// Unlike std::chrono's clocks, safe in a signal handler.
std::int64_t nowMs() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
}

void dieBy(int number) {
    std::signal(number, SIG_DFL);
    std::raise(number);
}

void onStopSignal(int number) {
    if (caughtSignal != 0) {
        if (nowMs() - caughtAtMs > kEchoMs) dieBy(number);
        return;
    }
    caughtAtMs = nowMs();
    caughtSignal = number;
    if (Progress* progress = activeProgress) progress->cancel();
}

void handleStopSignals(void (*handler)(int)) {
    for (const int number : kStopSignals) {
        if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
    }
}

void dieIfWorkGoesOn() {
    if (caughtSignal != 0 && nowMs() - caughtAtMs > kPatienceMs) dieIfInterrupted();
}

}  // namespace

std::string styled(Style style, std::string_view text) {
    return styledFor(resultsDescriptor, style, text);
}

void setColour(bool on) {
    chosenColour = on;
}

void print(std::string_view text) {
    hideStage();  // For good: a pager may now have the terminal.
    std::fwrite(text.data(), 1, text.size(), resultsDescriptor == STDOUT_FILENO ? stdout : stderr);
}

void keepResultsOutOf(const std::string& output) {
    struct stat file{};
    struct stat results{};
    if (stat(output.c_str(), &file) != 0 || fstat(STDOUT_FILENO, &results) != 0 || S_ISCHR(file.st_mode)) return;
    if (file.st_dev == results.st_dev && file.st_ino == results.st_ino) resultsDescriptor = STDERR_FILENO;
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
    const std::scoped_lock lock(endingMutex);
    if (const std::string kept = describePartialTrace(); !kept.empty()) printNote(kept);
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

TerminalProgress::TerminalProgress() : line_(dieIfWorkGoesOn) {
    activeProgress = this;
    handleStopSignals(onStopSignal);
    std::signal(SIGXFSZ, SIG_IGN);  // So that a limit on a file's size is an error like a full disk.
}

TerminalProgress::~TerminalProgress() {
    if (caughtSignal == 0) handleStopSignals(SIG_DFL);
    activeProgress = nullptr;
}

void TerminalProgress::update(std::string_view stage, std::size_t done, std::size_t total) {
    showStage(stage, done, total);
}

void setPartialTrace(const std::string& path) {
    const std::scoped_lock lock(endingMutex);
    partialTrace = path;
}

void dieIfInterrupted() {
    if (caughtSignal == 0) return;
    const std::scoped_lock lock(endingMutex);
    removeUnfinished();
    hideStage();
    // Standard output is not flushed: it may be what the work is stuck on.
    if (const std::string kept = describePartialTrace(); !kept.empty())
        printAboveStage(fmt::format("{} {}\n", styledFor(STDERR_FILENO, Style::Doubtful, "interrupted:"), kept));
    dieBy(caughtSignal);
}

}  // namespace opscope::cli
