#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include <sched.h>

#include <opscope/base/parallel.h>

namespace opscope {
namespace {

using Body = FunctionRef<void(std::size_t, std::size_t)>;

std::atomic<int> chosenThreads = 0;

struct Job {
    std::size_t count;
    std::size_t grain;
    Body body;
    std::atomic<std::size_t> next = 0;
    std::atomic<bool> failed = false;
    std::exception_ptr error;

    void work() {
        try {
            for (std::size_t first = next.fetch_add(grain); first < count && !failed; first = next.fetch_add(grain)) {
                body(first, std::min(first + grain, count));
            }
        } catch (...) {
            if (!failed.exchange(true)) error = std::current_exception();
        }
    }
};

/// Threads that sleep between jobs: spinning would take cores from a backend's own threads.
class Pool {
public:
    /// Returns false, having done nothing, if another job is running.
    bool tryRun(Job& job, int helpers) {
        std::unique_lock lock(mutex_);
        if (job_ != nullptr) return false;
        for (; started_ < helpers; ++started_) std::thread([this] { serve(); }).detach();
        job_ = &job;
        vacancies_ = helpers;
        lock.unlock();
        posted_.notify_all();
        job.work();
        lock.lock();
        vacancies_ = 0;
        drained_.wait(lock, [this] { return working_ == 0; });
        job_ = nullptr;
        return true;
    }

private:
    void serve() {
        std::unique_lock lock(mutex_);
        while (true) {
            posted_.wait(lock, [this] { return vacancies_ > 0; });
            --vacancies_;
            ++working_;
            Job* job = job_;
            lock.unlock();
            job->work();
            lock.lock();
            if (--working_ == 0) drained_.notify_one();
        }
    }

    std::mutex mutex_;
    std::condition_variable posted_;
    std::condition_variable drained_;
    Job* job_ = nullptr;
    int started_ = 0;
    int vacancies_ = 0;
    int working_ = 0;
};

}  // namespace

int availableCores() {
    static const int cores = [] {
        cpu_set_t allowed;
        if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return std::max(1, CPU_COUNT(&allowed));
        return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
    }();
    return cores;
}

void setThreadCount(int threads) {
    chosenThreads = std::max(threads, 0);
}

int threadCount() {
    const int chosen = chosenThreads;
    return chosen > 0 ? chosen : availableCores();
}

void parallelFor(std::size_t count, std::size_t grain, Body body) {
    if (count == 0) return;
    if (count <= grain) return body(0, count);
    static Pool& pool = *new Pool;  // Never destroyed: its threads outlive main().
    Job job{count, std::max<std::size_t>(grain, 1), body};
    const auto threads = std::min<std::size_t>(threadCount(), (count - 1) / job.grain + 1);
    if (threads < 2 || !pool.tryRun(job, static_cast<int>(threads) - 1)) job.work();
    if (job.error) std::rethrow_exception(job.error);
}

}  // namespace opscope
