#pragma once

#include <opscope/ir/id.h>
#include <opscope/layout/hierarchy.h>

namespace opscope::viewer {

/// A node, a value or a group of the document: at most one of them is set.
struct Selection {
    NodeId node;
    ValueId value;
    GroupId group;

    bool empty() const { return !node && !value && !group; }
    bool operator==(const Selection&) const = default;
};

}  // namespace opscope::viewer
