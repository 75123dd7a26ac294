#include "shell/jobs.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include <QCoreApplication>
#include <QThreadPool>

#include <opscope/base/result.h>

namespace opscope::viewer {
namespace {

/// Keeps the latest report, for the GUI thread to read when it likes.
class LatestProgress final : public Progress {
public:
    void update(std::string_view stage, std::size_t done, std::size_t total) override {
        const std::lock_guard lock(mutex_);
        if (stage_ != stage) stage_ = stage;
        done_ = done;
        total_ = total;
    }

    /// " – comparing 40%", or nothing before the first report.
    QString suffix() const {
        const std::lock_guard lock(mutex_);
        if (stage_.empty()) return {};
        const QString text = QStringLiteral(" – ") + QString::fromStdString(stage_);
        return total_ == 0 ? text : text + u' ' + QString::number(100 * std::min(done_, total_) / total_) + u'%';
    }

private:
    mutable std::mutex mutex_;
    std::string stage_;
    std::size_t done_ = 0;
    std::size_t total_ = 0;
};

}  // namespace

struct JobTask {
    QString activity;
    LatestProgress progress;
    std::function<std::function<void()>(Progress&)> work;
    Result<std::function<void()>> outcome;
};

namespace {

/// A task on its way to another thread. Qt's locks order the hand-over too, but ThreadSanitizer cannot see those.
class Parcel {
public:
    explicit Parcel(std::shared_ptr<JobTask> task) : task_(std::move(task)) { packed_.store(true); }
    std::shared_ptr<JobTask> take() {
        packed_.wait(false);
        return std::move(task_);
    }

private:
    std::shared_ptr<JobTask> task_;
    std::atomic<bool> packed_;
};

struct Finished final : QEvent {
    explicit Finished(std::shared_ptr<JobTask> task) : QEvent(User), parcel(std::move(task)) {}

    Parcel parcel;
};

class Runnable final : public QRunnable {
public:
    Runnable(JobPool& pool, std::shared_ptr<JobTask> task) : pool_(pool), parcel_(std::move(task)) {}

    void run() override {
        std::shared_ptr<JobTask> task = parcel_.take();
        if (task->progress.cancelled()) return;
        task->outcome = catching([&] { return task->work(task->progress); });
        QCoreApplication::postEvent(&pool_, new Finished(std::move(task)));
    }

private:
    JobPool& pool_;
    Parcel parcel_;
};

}  // namespace

JobPool::JobPool() : threads_(std::make_unique<QThreadPool>()) {
    // A cancelled job may take a while to notice, and must not hold up the one that replaces it.
    threads_->setMaxThreadCount(std::max(4, threads_->maxThreadCount()));
}

JobPool::~JobPool() {
    for (const auto& task : wanted_) task->progress.cancel();
    threads_->waitForDone();
}

QString JobPool::activity() const {
    return idle() ? QString() : wanted_.front()->activity + wanted_.front()->progress.suffix();
}

void JobPool::cancelAll() {
    for (const auto& task : std::exchange(wanted_, {})) task->progress.cancel();
    emit activityChanged();
}

void JobPool::submit(const std::shared_ptr<JobTask>& task) {
    wanted_.push_back(task);
    threads_->start(new Runnable(*this, task));
    emit activityChanged();
}

void JobPool::customEvent(QEvent* event) {
    const std::shared_ptr<JobTask> task = static_cast<Finished*>(event)->parcel.take();
    if (std::erase(wanted_, task) == 0) return;
    if (task->outcome) {
        try {
            (*task->outcome)();
        } catch (...) {
            emit failed(currentDiagnostic());
        }
    } else {
        emit failed(task->outcome.error());
    }
    // Only now, so that a job which leads to another never shows as a moment of idleness.
    emit activityChanged();
}

void JobPool::drop(const std::shared_ptr<JobTask>& task) {
    task->progress.cancel();
    if (std::erase(wanted_, task) == 0) return;
    QMetaObject::invokeMethod(this, &JobPool::activityChanged, Qt::QueuedConnection);
}

void Job::cancel() {
    if (const auto task = task_.lock()) pool_.drop(task);
}

void Job::launch(const QString& activity, std::function<Delivery(Progress&)> work) {
    cancel();
    const auto task = std::make_shared<JobTask>();
    task->activity = activity;
    task->work = std::move(work);
    task_ = task;
    pool_.submit(task);
}

}  // namespace opscope::viewer
