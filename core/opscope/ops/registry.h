#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include <opscope/ops/op.h>

namespace opscope {

struct Node;

/// Op definitions by domain, name and version.
class OpRegistry {
public:
    OpRegistry();
    ~OpRegistry();
    OpRegistry(const OpRegistry&) = delete;
    OpRegistry& operator=(const OpRegistry&) = delete;

    /// The process's registry, which starts with the built-in ops. Add to it before other threads use it.
    static OpRegistry& global();

    /// Throws if that domain, name and version are taken.
    void add(OpDef definition);

    /// The definition in force at `version`, or null.
    const OpDef* find(std::string_view domain, std::string_view name, int version) const;
    const OpDef* find(const Node& node) const;

    /// Sorted by domain, name and version.
    std::vector<const OpDef*> all() const;

private:
    struct Table;
    std::unique_ptr<Table> table_;
};

}  // namespace opscope
