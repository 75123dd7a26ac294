#pragma once

#include <functional>
#include <string_view>
#include <thread>

namespace opscope::cli {

/// While one exists, a thread keeps a line on standard error with the stage of the work and the time so far, so work
/// that reports nothing shows too. The line appears after a second, and only on a terminal. One exists at a time.
class StatusLine {
public:
    /// `onTick` is called on that thread ten times a second, with a terminal or without.
    explicit StatusLine(std::function<void()> onTick = {});
    ~StatusLine();
    StatusLine(const StatusLine&) = delete;
    StatusLine& operator=(const StatusLine&) = delete;

private:
    std::jthread ticker_;
};

/// Names what is being done from now on. A total of zero shows no share.
void showStage(std::string_view stage, std::size_t done = 0, std::size_t total = 0);

/// Erases the line until the next showStage().
void hideStage();

/// Writes whole lines to standard error, above the status line.
void printAboveStage(std::string_view text);

}  // namespace opscope::cli
