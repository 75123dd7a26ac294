#include "shell/jobs.h"

#include <algorithm>

#include <QThreadPool>

#include <opscope/base/result.h>

namespace opscope::viewer {

struct JobTask {
    QString activity;
    Progress progress;
    std::function<std::function<void()>(Progress&)> work;
    Result<std::function<void()>> outcome;
};

JobPool::JobPool() : threads_(std::make_unique<QThreadPool>()) {
    // A cancelled job may take a while to notice, and must not hold up the one that replaces it.
    threads_->setMaxThreadCount(std::max(4, threads_->maxThreadCount()));
}

JobPool::~JobPool() {
    for (const auto& task : wanted_) task->progress.cancel();
    threads_->waitForDone();
}

QString JobPool::activity() const {
    return idle() ? QString() : wanted_.front()->activity;
}

void JobPool::cancelAll() {
    for (const auto& task : std::exchange(wanted_, {})) task->progress.cancel();
    emit activityChanged();
}

void JobPool::submit(const std::shared_ptr<JobTask>& task) {
    wanted_.push_back(task);
    threads_->start([this, task] {
        if (task->progress.cancelled()) return;
        task->outcome = catching([&] { return task->work(task->progress); });
        QMetaObject::invokeMethod(this, [this, task] { deliver(task); }, Qt::QueuedConnection);
    });
    emit activityChanged();
}

void JobPool::deliver(const std::shared_ptr<JobTask>& task) {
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
