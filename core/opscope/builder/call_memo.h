#pragma once

#include <string>
#include <vector>

#include <opscope/builder/journal.h>
#include <opscope/builder/requested_call.h>
#include <opscope/builder/unique_names.h>

namespace opscope {

/// Remembers what calls came to, by their op, attributes, literals and operands' types. A model repeats a few dozen
/// of those, so few of its calls need inference.
class CallMemo {
public:
    /// Where the form of calls like this one is kept, which holds null at first. Valid until the next call.
    /// Null if the call has a part that is not compared, such as a subgraph or a tensor attribute.
    const CallForm** slotOf(const OpCall& call, const Journal& journal);

private:
    TextNumbers keys_;
    std::vector<const CallForm*> forms_;  // By the key's number.
    std::string key_;                     // Kept for its capacity.
};

struct LoneInference {
    std::vector<Fact> results;

    /// Whether it depended on the elements of a watched operand, which a memo's key leaves out. A convolution never
    /// reads its weights, so all of one shape are alike to it; but a Reshape reads its shape.
    bool usedElements = false;
};

/// Infers a node that has no subgraphs, whose inputs index `operands`. The first `watched` of those are watched.
LoneInference inferAlone(const Node& node, std::vector<Fact> operands, std::size_t watched);

}  // namespace opscope
