#pragma once

#include <span>
#include <vector>

#include <opscope/layout/hierarchy.h>
#include <opscope/layout/wiring.h>

namespace opscope {

/// Moves each connected run of a group's nodes that only computes shapes, masks or constants for other nodes into an
/// auxiliary group, which is appended to `groups`. `orders` are the blocks' reading orders.
void groupSideWork(const Wiring& wiring, std::span<const std::vector<NodeId>> orders, std::vector<Group>& groups);

}  // namespace opscope
