#include <algorithm>
#include <set>

#include <opscope/analysis/compare/repro_case.h>
#include <opscope/base/words.h>
#include <opscope/eval/constants.h>
#include <opscope/formats/unique_names.h>

namespace opscope {
namespace {

class Cutter {
public:
    Cutter(const Trace& trace, Progress* progress)
        : trace_(trace), graph_(*trace.graph), progress_(progress), data_(graph_.values.size()) {
        const Feeds feeds = feedsOf(trace);
        folded_ = foldConstants(graph_, feeds, progress);
        for (const auto& [value, datum] : feeds) fed_.insert(value);
    }

    ReproCase run(const Comparison& comparison) {
        std::vector<NodeId> region = comparison.culpritRegion;
        if (!comparison.faults.empty()) {
            judged_ = trace_.judgements[comparison.faults.front()].value;
            instance_ = trace_.judgements[comparison.faults.front()].instance;
        }
        if (!choose(region)) {
            NodeId outer = instance_.empty() ? region.back() : instance_.front().node;
            while (graph_[graph_[outer].block].owner) outer = graph_[graph_[outer].block].owner;
            instance_.clear();
            judged_ = {};
            if (graph_[outer].block != Graph::kMain || !choose({outer})) fail("the trace lacks the culprit's operands");
        }
        computeOperands();
        build();
        return std::move(case_);
    }

private:
    LazyTensor constantOf(ValueId value) const {
        if (fed_.contains(value)) return {};
        if (graph_[value].weight || graph_[value].block != Graph::kMain) return graph_[value].weight;
        return folded_.types.facts[value.index()].constant;
    }

    /// Settles the nodes and their operands. False if some operand cannot be had.
    bool choose(const std::vector<NodeId>& region) {
        observed_.clear();
        for (const ObservedValue& value : trace_.values) {
            const bool encloses = value.instance.size() <= instance_.size() &&
                                  std::equal(value.instance.begin(), value.instance.end(), instance_.begin());
            if (value.data && encloses) observed_[value.value] = &value;
        }
        const BlockId block = graph_[region.back()].block;
        const std::set<NodeId> folded(folded_.folded.begin(), folded_.folded.end());
        members_.clear();
        std::vector<NodeId> pending;
        for (const NodeId id : region) {
            if (graph_[id].block == block && (id == region.back() || !folded.contains(id)) &&
                members_.insert(id).second)
                pending.push_back(id);
        }
        bool complete = true;
        while (!pending.empty()) {
            const Node& node = graph_[pending.back()];
            pending.pop_back();
            forEachRead(node, [&](ValueId value) {
                const Value& operand = graph_[value];
                if (operand.block == Graph::kMain || operand.weight) return;
                const bool literal = operand.producer && isOneOf(graph_[operand.producer].op, {"Constant", "constant"});
                if (observed_.contains(value) && !(literal && operand.block == block)) return;
                if (!operand.producer || operand.block != block) {
                    complete = false;
                } else if (members_.insert(operand.producer).second) {
                    pending.push_back(operand.producer);
                }
            });
        }
        case_.nodes = graph_[block].nodes;
        std::erase_if(case_.nodes, [&](NodeId id) { return !members_.contains(id); });
        operands_.clear();
        std::set<ValueId> seen;
        for (const NodeId id : case_.nodes) {
            forEachRead(graph_[id], [&](ValueId value) {
                if (!members_.contains(graph_[value].producer) && seen.insert(value).second) operands_.push_back(value);
            });
        }
        return complete;
    }

    /// Runs the reference from the nearest observed values to the operands that the trace lacks.
    void computeOperands() {
        std::set<NodeId> needed;
        std::map<ValueId, std::size_t> readers;
        std::vector<ValueId> pending = operands_;
        while (!pending.empty()) {
            const ValueId value = pending.back();
            pending.pop_back();
            if (++readers[value] > 1 || constantOf(value) || observed_.contains(value)) continue;
            const NodeId producer = graph_[value].producer;
            if (producer && needed.insert(producer).second)
                forEachRead(graph_[producer], [&](ValueId operand) { pending.push_back(operand); });
        }
        const auto load = [&](ValueId value) {
            if (const LazyTensor constant = constantOf(value)) {
                data_[value.index()] = constant.load();
            } else if (observed_.contains(value)) {
                data_[value.index()] = observed_[value]->data.load();
            }
        };
        for (const NodeId id : graph_.main().nodes) {
            if (!needed.contains(id)) continue;
            forEachRead(graph_[id], load);
            const std::vector<Datum> results =
                evaluateNode(graph_, id, data_, {.seed = trace_.run ? trace_.run->seed : 0, .progress = progress_});
            for (std::size_t i = 0; i < results.size(); ++i) {
                if (graph_[id].outputs[i]) data_[graph_[id].outputs[i].index()] = results[i];
            }
            forEachRead(graph_[id], [&](ValueId value) {
                if (--readers[value] == 0) data_[value.index()] = {};
            });
        }
        for (const ValueId value : operands_) {
            if (!constantOf(value)) load(value);
            if (!constantOf(value) && !data_[value.index()])
                fail("the trace lacks an input that the culprit depends on");
        }
    }

    /// What a function's reference to a parameter stood for in the call at fault.
    Attribute resolve(Attribute attribute) const {
        for (std::size_t step = instance_.size(); step-- > 0 && attribute.kind() == AttributeKind::Reference;) {
            const Node& call = graph_[instance_[step].node];
            const Function* function = graph_.calledFunction(call);
            if (function == nullptr) continue;
            const Attribute* given = call.attributes.find(attribute.asString());
            if (given == nullptr) given = function->parameters.find(attribute.asString());
            attribute = given != nullptr ? *given : Attribute();
        }
        return attribute;
    }

    struct PendingBlock {
        BlockId from;
        BlockId to;
        bool inFunction;
    };

    BlockId copyBlock(BlockId block, bool inFunction) {
        blocks_.push_back({block, case_.graph.addBlock(graph_[block].name), inFunction});
        return blocks_.back().to;
    }

    ValueId copyValue(ValueId value, BlockId block) {
        if (!value) return value;
        const auto [entry, added] = case_.values.try_emplace(value);
        if (!added) return entry->second;
        const Value& original = graph_[value];
        std::string name = original.name;
        if (block == Graph::kMain && (name.empty() || !names_.claim(name)))
            name = names_.claimLike(name.empty() ? "value" : name);
        entry->second = case_.graph.addValue(block, name, block == Graph::kMain ? Type() : original.declared);
        if (block != Graph::kMain) case_.graph[entry->second].weight = original.weight;
        return entry->second;
    }

    void copyNode(NodeId id, BlockId block, bool inFunction) {
        Node node = graph_[id];
        for (const ValueId captured : node.captures) copyValue(captured, block);
        for (ValueId& input : node.inputs) input = copyValue(input, block);
        for (ValueId& output : node.outputs) output = copyValue(output, block);
        node.attributes = {};
        for (const auto& [name, stated] : graph_[id].attributes) {
            const Attribute value = inFunction ? stated : resolve(stated);
            if (value.kind() == AttributeKind::None) continue;
            node.attributes.set(name,
                                value.kind() == AttributeKind::Block ? copyBlock(value.asBlock(), inFunction) : value);
        }
        const Function* function = graph_.calledFunction(node);
        if (function != nullptr && functions_.insert(function).second)
            case_.graph.functions.emplace_back(*function).body = copyBlock(function->body, true);
        node.block = block;
        case_.graph.addNode(std::move(node));
    }

    /// Others stay inside, so that the backend may fuse them as it did.
    bool isOutput(ValueId value) const {
        const std::vector<NodeId>& readers = graph_[value].consumers;
        const Block& block = graph_[graph_[value].block];
        const auto outside = [&](NodeId reader) {
            return graph_[reader].block == graph_[value].block && !members_.contains(reader);
        };
        return value == judged_ || readers.empty() || std::any_of(readers.begin(), readers.end(), outside) ||
               std::count(block.outputs.begin(), block.outputs.end(), value) > 0;
    }

    void build() {
        Graph& part = case_.graph;
        // Before version 4, every weight had to be an input too.
        const std::int64_t version = graph_.info.irVersion;
        part.info = {.format = graph_.info.format,
                     .producer = "opscope",
                     .irVersion = version == 0 ? 0 : std::max<std::int64_t>(version, 4),
                     .opsets = graph_.info.opsets};
        part.main().name = "repro";
        part.provenance = graph_.provenance;
        for (const ValueId value : operands_) {
            const ValueId copy = copyValue(value, Graph::kMain);
            if (const LazyTensor constant = constantOf(value)) {
                part[copy].weight = constant;
                part[copy].declared = Type::fixed(constant.type(), constant.shape());
                continue;
            }
            part[copy].declared = typeOf(data_[value.index()]);
            part.main().inputs.push_back(copy);
            case_.feeds.emplace_back(copy, data_[value.index()]);
        }
        for (const NodeId id : case_.nodes) {
            copyNode(id, Graph::kMain, false);
            for (const ValueId output : graph_[id].outputs) {
                if (!output || !isOutput(output)) continue;
                part.main().outputs.push_back(case_.values.at(output));
                if (!observed_.contains(output)) continue;
                ObservedValue& kept = case_.observedOutputs.emplace_back(*observed_[output]);
                kept.value = case_.values.at(output);
                kept.instance.clear();
            }
        }
        while (!blocks_.empty()) {
            const auto [from, to, inFunction] = blocks_.back();
            blocks_.pop_back();
            for (const ValueId input : graph_[from].inputs) part[to].inputs.push_back(copyValue(input, to));
            for (const NodeId id : graph_[from].nodes) copyNode(id, to, inFunction);
            for (const ValueId output : graph_[from].outputs) part[to].outputs.push_back(copyValue(output, to));
        }
        part.seal();
    }

    const Trace& trace_;
    const Graph& graph_;
    Progress* progress_;
    std::vector<Datum> data_;  // By value index.
    std::set<ValueId> fed_;
    FoldedGraph folded_;
    ValueId judged_;
    Instance instance_;
    std::map<ValueId, const ObservedValue*> observed_;  // In that instance, or one around it.
    std::set<NodeId> members_;
    std::vector<ValueId> operands_;
    std::vector<PendingBlock> blocks_;
    std::set<const Function*> functions_;
    TakenNames names_;
    ReproCase case_;
};

}  // namespace

ReproCase cutOutCulprit(const Trace& trace, const Comparison& comparison, Progress* progress) {
    return Cutter(trace, progress).run(comparison);
}

}  // namespace opscope
