#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/base/id_table.h>
#include <opscope/builder/unique_names.h>
#include <opscope/ir/debug_context.h>
#include <opscope/ir/graph.h>
#include <opscope/ops/infer_context.h>

namespace opscope {

/// A Fact in a journal's tables. Equal types have equal numbers. The default is a fact of which nothing is known.
struct FactRef {
    std::uint32_t type = 0;
    std::uint32_t contents = 0;  ///< 0 if nothing is known of its elements.
};

/// What a call makes, apart from its names and operands. Calls that are alike share one.
struct CallForm {
    struct Literal {
        std::string name;
        std::optional<FactRef> fact;  ///< None leaves the operand out.
    };
    struct Result {
        FactRef fact;
        std::uint32_t declared = 0;
    };

    std::string api;
    Node node;             ///< Its op and attributes.
    Attributes arguments;  ///< As its record shows them.
    std::vector<BlockId> subgraphs;
    std::vector<Literal> literals;
    std::vector<Result> results;
    bool usedElements = false;  ///< Its results follow from more than its operands' types.
};

/// What a record takes from its call's context. It refers to the context's name.
struct CallPlace {
    std::string_view name;
    ScopeId scope = 0;
    StackId stack = 0;
    std::vector<DebugId> parents;
};

/// A graph that is being recorded. A node with its result and its record takes about a kilobyte in a Graph, and
/// touching that much fresh memory costs more than all else in a call. So a journal keeps about a tenth of that, and
/// writes the rest out when someone looks. Ids are those that the Graph will have.
class Journal {
public:
    struct ValueEntry {
        UniqueName name;
        FactRef fact;  ///< With no producer, its constant is a weight.
        std::uint32_t declared = 0;
        BlockId block;
        NodeId producer;
        std::uint32_t debug = 0;
    };

    ModelInfo& info() { return graph_.info; }
    const ModelInfo& info() const { return graph_.info; }
    UniqueNames& names() { return names_; }

    /// A block's list of nodes may be short.
    Block& operator[](BlockId block) { return graph_[block]; }
    const Block& operator[](BlockId block) const { return graph_[block]; }
    BlockId addBlock(UniqueName name) { return graph_.addBlock(names_.text(name)); }

    std::size_t valueCount() const { return values_.size(); }
    const ValueEntry& operator[](ValueId value) const { return values_[value.index()]; }
    std::string name(ValueId value) const { return names_.text((*this)[value].name); }
    const Type& type(ValueId value) const;
    void rename(ValueId value, UniqueName name);  ///< Of a node's result, in the records too.
    void declare(ValueId value, Type type);

    std::uint32_t keepType(Type type);
    FactRef keep(Fact fact);
    const CallForm& keep(CallForm form) { return forms_.emplace_back(std::move(form)); }
    Fact fact(FactRef known) const;
    bool hasElements(FactRef known) const { return known.contents != 0 && contents_[known.contents].elements; }

    /// Throws if the context's parents are not of this graph.
    CallPlace placeOf(const DebugContext& context, ScopeId scope);

    ValueId addValue(const ValueEntry& entry);

    /// Adds the record of an input, a weight or an output.
    void recordVariable(ValueId value, std::string_view api, const CallPlace& place);

    /// Adds a node, its literals, its record and its results, whose names are made in `stem`. Returns the first result.
    ValueId addCall(const CallForm& form, std::span<const ValueId> operands, std::string& stem, BlockId block,
                    const CallPlace& place);

    /// For strings and scopes. Its records are complete, and may be added to, only just after writtenOut().
    Provenance& tables() { return graph_.provenance; }

    /// The caller may keep the reference, so from now on each record is written out at once.
    Provenance& watchedProvenance();

    /// Everything so far, not sealed. The first costs only what was added since it was last called.
    const Graph& writtenOut();
    Graph copy() const;

    /// The facts of the results of a node that has subgraphs. The types inside those follow from its operands.
    std::vector<Fact> inferInGraph(const Node& node);

private:
    struct Contents {
        LazyTensor constant;
        std::optional<Dims> elements;
    };
    struct NodeEntry {
        const CallForm* form = nullptr;
        UniqueName name;  // Of its first result, as it was made.
        std::uint32_t firstOperand = 0;
        std::uint32_t operandCount = 0;
        ValueId firstResult;  // Its literals come just before.
        BlockId block;
        std::uint32_t debug = 0;
    };
    struct RecordEntry {
        NodeId node;  // None for a variable, which has the next three.
        ValueId value;
        std::uint32_t type = 0;
        StringId api = 0;
        std::uint32_t nameSize = 0;
        ScopeId scope = 0;
        StackId stack = 0;
    };
    struct KnownSite {
        std::string file;
        std::string function;
        std::uint32_t line = 0;
        StackId stack = 0;
    };

    std::uint32_t nextRecord() const;
    void finishRecord(const CallPlace& place);  // Of the last entry.
    void flushRecords();

    // Each adds what its argument lacks.
    void writeRecords(Provenance& provenance) const;
    void writeValuesAndNodes(Graph& graph) const;

    Graph graph_;              // All the blocks, and a first part of the values, nodes and records.
    std::vector<Fact> facts_;  // Of a first part of the values. Inside subgraphs they are newer than the entries'.

    std::deque<ValueEntry> values_;
    std::deque<NodeEntry> nodes_;
    std::deque<ValueId> operands_;
    std::deque<RecordEntry> records_;  // Those that graph_ lacks.
    std::string recordNames_;          // Theirs, end to end.
    bool watched_ = false;

    UniqueNames names_;
    std::deque<CallForm> forms_;
    std::deque<Type> types_{Type()};
    IdTable typeIds_;
    std::deque<Contents> contents_{Contents()};
    std::array<KnownSite, 128> sites_;  // By line, modulo their number.
};

}  // namespace opscope
