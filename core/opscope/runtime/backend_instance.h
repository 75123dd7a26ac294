#pragma once

#include <memory>
#include <string>
#include <vector>

#include <opscope/runtime/unit.h>

namespace opscope {

/// A plugin's backend, created with some options. Its failures become Errors that name it and the node.
class BackendInstance {
public:
    /// A compiled unit. It must not outlive its backend.
    struct Program {
        std::unique_ptr<OpscopeUnit> unit;
        std::shared_ptr<void> handle;
    };

    BackendInstance(const std::string& nameOrPath, const std::vector<Property>& options, int threads);

    const std::string& name() const { return name_; }
    std::string version() const;

    /// For each node of `offered`, whether the backend takes it.
    std::vector<std::uint8_t> claim(OpscopeUnit& offered);

    /// Whether it has asked for nodes as ONNX while claiming them.
    bool readsOnnx() const { return readsOnnx_; }

    Program compile(std::unique_ptr<OpscopeUnit> unit);

    /// Reads the unit's inputs from `values`, and leaves its outputs there.
    void run(const Program& program, std::vector<Datum>& values);

private:
    void check(int status, const char* action, const Unit* unit = nullptr, std::span<const NodeId> nodes = {}) const;

    const OpscopeBackend& table_;
    std::string name_;
    std::shared_ptr<void> handle_;
    bool readsOnnx_ = false;
};

}  // namespace opscope
