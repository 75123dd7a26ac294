#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <opscope/analysis/diff/diff.h>
#include <opscope/analysis/diff/diff_side.h>

namespace opscope {

using Changes = std::vector<Change>;
using ValueIds = std::pair<ValueId, ValueId>;

/// A change between two texts, and of the values concerned, if any.
Change changeOf(ChangeKind kind, std::string subject, std::string inA, std::string inB, ValueIds values = {});

/// Nothing if the shapes differ or the elements cannot be read.
std::optional<WeightDelta> measureDelta(const LazyTensor& a, const LazyTensor& b);

/// How a list of values is read: the operands of a node, or the outputs of a block.
struct ListRules {
    std::string noun = "operand";
    ChangeKind rewired = ChangeKind::Wiring;
    ChangeKind reordered = ChangeKind::OperandOrder;
    bool commutative = false;
    bool variadic = false;  ///< One more in the middle moves the others along, and does not change them.
    NodeId reader;          ///< Of A, if these are operands.
};

/// Finds what differs between things that stand for each other. Kinds that are ignored may still be among them.
class ChangeFinder {
public:
    ChangeFinder(const PairedSide& a, const PairedSide& b, const DiffOptions& options)
        : a_(a), b_(b), options_(options) {}

    bool ignores(ChangeKind kind) const;

    Changes ofNodes(NodeId a, NodeId b);

    /// Of two blocks' lists of inputs and outputs. Each subject starts with `prefix`.
    void ofBlocks(BlockId a, BlockId b, const std::string& prefix, Changes& changes);

    void ofAttributes(const Attributes& a, const Attributes& b, const std::string& prefix, Changes& changes);

    /// Values read in the same place, of which at least one comes from an added or removed node.
    const std::vector<ValueIds>& standIns() const { return standIns_; }

    /// One for each reason why weights could not be compared.
    std::vector<Diagnostic> unchecked() const;

private:
    struct Reading;
    using Positions = std::vector<std::pair<std::size_t, std::size_t>>;

    // Nodes and blocks: changes.cpp.
    void dropEqualSettings(Reading& a, Reading& b) const;
    void ofNodeAttributes(const Reading& a, const Reading& b, Changes& changes);
    void ofMeaning(const Reading& a, const Reading& b, Changes& changes) const;
    void ofInputs(BlockId a, BlockId b, const std::string& prefix, Changes& changes) const;

    // Lists of values: changes_operands.cpp.
    void ofLists(std::span<const ValueId> a, std::span<const ValueId> b, const ListRules& rules, Changes& changes);
    void ofValues(ValueIds values, std::size_t position, const ListRules& rules, Changes& changes);
    Positions align(std::span<const ValueId> a, std::span<const ValueId> b) const;
    std::uint64_t identityOf(const PairedSide& side, ValueId value) const;
    bool fromSamePlace(ValueId a, ValueId b) const;

    // Weights: changes_weights.cpp.
    void ofWeights(ValueIds values, const std::string& subject, ChangeKind kind, Changes& changes);
    std::uint64_t weightKey(const PairedSide& side, ValueId value) const;
    void noteUnchecked(const LazyTensor& tensor, const std::string& name);

    const PairedSide& a_;
    const PairedSide& b_;
    const DiffOptions& options_;
    std::vector<ValueIds> standIns_;
    std::map<ValueIds, std::optional<WeightDelta>> deltas_;  // A weight may have many readers.
    std::map<std::string, std::pair<Diagnostic, std::vector<std::string>>> unreadable_;  // By remedy; with the names.
};

/// What a change to a weight that `reader` has at `position` amounts to: Shape for the target of a Reshape, Attribute
/// for a list of axes, and otherwise Weight.
ChangeKind kindOfWeightChange(const Graph& graph, NodeId reader, std::size_t position);

/// A weight's elements if they are few, and otherwise its type and shape.
std::string describeWeight(const LazyTensor& weight);

/// A setting that is an attribute in some versions of an op and an operand in others.
struct Setting {
    std::string_view op;
    std::string_view name;
    std::size_t position = 0;
};

std::vector<Setting> settingsOf(const Node& node);

}  // namespace opscope
