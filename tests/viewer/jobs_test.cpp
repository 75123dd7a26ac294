#include "shell/jobs.h"

#include <atomic>
#include <thread>

#include <gtest/gtest.h>

#include <QCoreApplication>

namespace opscope::viewer {
namespace {

class Jobs : public ::testing::Test {
protected:
    Jobs() {
        QObject::connect(&pool, &JobPool::failed, [this](const Diagnostic& why) { events.push_back(why.cause); });
    }

    template <class Work>
    void start(Work work) {
        job.start("working", work, [this](const std::string& result) { events.push_back(result); });
    }

    /// Returns once a job is under way that only cancellation can end.
    void startEndless() {
        start([this](Progress& progress) -> std::string {
            for (started = true;; std::this_thread::yield()) advance(&progress, "spinning", 0, 1);
        });
        while (!started) std::this_thread::yield();
    }

    void settle() {
        while (!pool.idle()) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
        QCoreApplication::processEvents();
    }

    std::atomic<bool> started = false;
    std::vector<std::string> events;
    JobPool pool;
    Job job{pool};
};

TEST_F(Jobs, WorkRunsOffTheGuiThread) {
    start([gui = std::this_thread::get_id()](Progress&) { return std::this_thread::get_id() == gui ? "on" : "off"; });
    settle();
    EXPECT_EQ(events, std::vector<std::string>{"off"});
}

TEST_F(Jobs, NewestRequestWins) {
    startEndless();
    start([](Progress&) { return "stale"; });
    start([](Progress&) { return "newest"; });
    settle();
    EXPECT_EQ(events, std::vector<std::string>{"newest"});
}

TEST_F(Jobs, CancellingIsNoError) {
    startEndless();
    EXPECT_TRUE(pool.activity().startsWith("working"));  // Its progress follows, once it has reported any.
    pool.cancelAll();
    settle();
    EXPECT_TRUE(events.empty());
}

TEST_F(Jobs, ErrorReachesThePool) {
    start([](Progress&) -> std::string { fail("broken"); });
    settle();
    EXPECT_EQ(events, std::vector<std::string>{"broken"});
}

}  // namespace
}  // namespace opscope::viewer
