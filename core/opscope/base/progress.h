#pragma once

#include <atomic>
#include <cstddef>
#include <string_view>

namespace opscope {

/// How long work reports its progress and learns that it should stop. Functions take a pointer, which may be null.
class Progress {
public:
    virtual ~Progress() = default;

    /// May be called from any thread.
    void cancel() { cancelled_ = true; }
    bool cancelled() const { return cancelled_; }

    /// Called on the working thread, and often: an override limits its own rate.
    virtual void update(std::string_view /*stage*/, std::size_t /*done*/, std::size_t /*total*/) {}

private:
    std::atomic<bool> cancelled_ = false;
};

/// Reports to `progress`, and throws an Error if it was cancelled.
void advance(Progress* progress, std::string_view stage, std::size_t done, std::size_t total);

}  // namespace opscope
