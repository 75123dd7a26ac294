#include "status_line.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <string>
#include <system_error>

#include <sys/ioctl.h>
#include <unistd.h>

namespace opscope::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kTick(100);
constexpr std::size_t kUsualColumns = 80;

/// The line is redrawn with carriage returns and spaces alone, which a dumb terminal takes too.
struct Line {
    std::mutex mutex;
    std::string stage;  ///< Empty while hidden.
    std::size_t done = 0;
    std::size_t total = 0;
    std::string shown;

    void draw(const std::string& text) {
        if (text == shown) return;
        std::string bytes = "\r" + text + std::string(shown.size() - std::min(shown.size(), text.size()), ' ');
        if (text.empty()) bytes += '\r';
        std::fputs(bytes.c_str(), stderr);
        shown = text;
    }
};

Line& line() {
    static Line only;
    return only;
}

bool onTerminal() {
    static const bool terminal = isatty(STDERR_FILENO) != 0;
    return terminal;
}

void redraw(std::chrono::seconds elapsed) {
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp()) return;  // A job in the background would write over the prompt.
    winsize window{};
    const bool sized = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;

    Line& state = line();
    const std::scoped_lock lock(state.mutex);
    if (state.stage.empty()) return;
    std::string text = state.stage;
    if (state.total > 0) text += " " + std::to_string(std::min(state.done, state.total) * 100 / state.total) + "%";
    text += " (" + std::to_string(elapsed.count()) + " s)";
    state.draw(text.substr(0, (sized ? window.ws_col : kUsualColumns) - 1));  // A wrapped line cannot be erased.
}

}  // namespace

StatusLine::StatusLine(std::function<void()> onTick) {
    showStage("working");
    try {
        ticker_ = std::jthread([onTick = std::move(onTick), start = Clock::now()](const std::stop_token& stop) {
            std::mutex mutex;
            std::condition_variable_any stopped;
            std::unique_lock lock(mutex);
            while (!stopped.wait_for(lock, stop, kTick, [&] { return stop.stop_requested(); })) {
                if (onTick) onTick();
                const auto elapsed = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start);
                if (elapsed.count() > 0 && onTerminal()) redraw(elapsed);
            }
        });
    } catch (const std::system_error&) {
        hideStage();  // Under a tight limit on threads or memory, the work matters more than its progress.
    }
}

StatusLine::~StatusLine() {
    hideStage();
}

void showStage(std::string_view stage, std::size_t done, std::size_t total) {
    if (!onTerminal()) return;
    Line& state = line();
    const std::scoped_lock lock(state.mutex);
    state.stage = stage;
    state.done = done;
    state.total = total;
    if (stage.empty()) state.draw({});
}

void hideStage() {
    showStage({});
}

void printAboveStage(std::string_view text) {
    Line& state = line();
    const std::scoped_lock lock(state.mutex);
    state.draw({});
    std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace opscope::cli
