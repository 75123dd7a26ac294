#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <opscope/ir/source_finder.h>
#include <opscope/trace/trace.h>

namespace opscope {

/// What to keep out of a file that others will see. docs/bug-reports.md says what each kind covers.
struct Redaction {
    bool weights = false;
    bool values = false;
    bool source = false;
    bool paths = false;
    bool names = false;

    bool any() const { return weights || values || hidesText(); }

    /// Free text, such as a doc string, may hold any of these three, so it goes if one of them must.
    bool hidesText() const { return source || paths || names; }
};

/// Each item is a list such as "weights,names", or "all". Throws for another word.
Redaction parseRedaction(std::span<const std::string> lists);

std::vector<std::string> redactedKinds(const Redaction& redaction);

/// What takes the place of a redacted weight.
enum class WeightStandIn : std::uint8_t {
    Nothing,   ///< Only its type and shape.
    Synthetic  ///< Seeded data that owes nothing to the real elements, and keeps the graph runnable.
};

/// A copy that is built from what is known to be safe. Nodes, values, blocks and scopes keep their ids.
/// `sources` finds the excerpts that stay when only their paths go.
Graph redactGraph(const Graph& graph, const Redaction& redaction, WeightStandIn standIn,
                  const SourceFinder& sources = {});

Trace redactTrace(const Trace& trace, const Redaction& redaction, WeightStandIn standIn,
                  const SourceFinder& sources = {});

/// What a file written from a redacted graph may still tell, a phrase each. `hasValues` is whether it had a run's.
std::vector<std::string> whatRemains(const Graph& redacted, const Redaction& redaction, bool hasValues);

}  // namespace opscope
