#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <QObject>
#include <QString>

#include <opscope/base/error.h>
#include <opscope/base/progress.h>

class QThreadPool;

namespace opscope::viewer {

struct JobTask;

/// The background threads of one window, and what they are busy with.
class JobPool final : public QObject {
    Q_OBJECT
public:
    JobPool();
    ~JobPool() override;  ///< Cancels everything, and waits for it.

    /// Whether every result that is still wanted has been delivered.
    bool idle() const { return wanted_.empty(); }

    /// What the oldest job is doing; empty when idle.
    QString activity() const;
    void cancelAll();

signals:
    void activityChanged();
    void failed(const opscope::Diagnostic& why);

private:
    friend class Job;
    void submit(const std::shared_ptr<JobTask>& task);
    void customEvent(QEvent* event) override;  ///< Delivers a finished task. No other event is posted here.
    void drop(const std::shared_ptr<JobTask>& task);

    std::unique_ptr<QThreadPool> threads_;
    std::vector<std::shared_ptr<JobTask>> wanted_;
};

/// One kind of background work, of which only the newest request counts. It must not outlive its pool.
class Job {
public:
    explicit Job(JobPool& pool) : pool_(pool) {}
    ~Job() { cancel(); }
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;

    /// Cancels the previous request and calls `work(Progress&)` on another thread, so it must own all that it reads.
    /// Unless cancelled meanwhile, its result goes to `done` on the GUI thread, or its error to JobPool::failed.
    template <class Work, class Done>
    void start(const QString& activity, Work work, Done done) {
        launch(activity, [work = std::move(work), done = std::move(done)](Progress& progress) -> Delivery {
            return [done, result = work(progress)]() mutable { done(std::move(result)); };
        });
    }
    void cancel();

private:
    using Delivery = std::function<void()>;
    void launch(const QString& activity, std::function<Delivery(Progress&)> work);

    JobPool& pool_;
    std::weak_ptr<JobTask> task_;
};

}  // namespace opscope::viewer
