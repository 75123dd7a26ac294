#pragma once

#include <map>
#include <memory>
#include <vector>

#include <opscope/eval/holdings.h>
#include <opscope/eval/inference.h>
#include <opscope/eval/interceptor.h>

namespace opscope {

class BackendInstance;
class Recorder;

/// While the reference steers a loop or a branch, this offers each node of the body to the backend, by itself and with
/// the shapes that it has on that trip. It stands in for the recorder as the interpreter's observer.
class BodyRunner final : public NodeInterceptor, public HoldingObserver {
public:
    BodyRunner(const Graph& graph, const GraphTypes& types, std::shared_ptr<BackendInstance> backend,
               Recorder& recorder);
    ~BodyRunner() override;

    std::vector<Datum> intercept(NodeId node, const Instance& instance, std::span<const Datum> operands,
                                 Compute compute) override;
    void beforeNode(NodeId node, const Instance& instance) override;
    void afterNode(NodeId node, const Instance& instance, std::vector<Datum>& results) override;
    void held(ValueId value, std::int64_t bytes) override;

private:
    class LoneNode;

    /// Null if the node is left to the reference.
    LoneNode* compiledFor(NodeId node, std::span<const Datum> operands);

    const Graph& graph_;
    const GraphTypes& types_;
    std::shared_ptr<BackendInstance> backend_;
    Recorder& recorder_;
    std::map<NodeId, std::vector<std::unique_ptr<LoneNode>>> compiled_;
};

}  // namespace opscope
