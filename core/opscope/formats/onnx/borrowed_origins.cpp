// An optimiser puts new nodes where the old ones stood. So a node lies in the module that holds the nearest placed
// nodes before and after it, and its line is near theirs. Each step is one sweep over a block's sorted nodes.

#include <algorithm>

#include <opscope/formats/onnx/borrowed_origins.h>

namespace opscope::onnx {
namespace {

/// Beyond this many edges, another node's line says nothing of this one's.
constexpr int kFurthestLender = 3;

enum class Side { Before, After };

struct Nearest {
    NodeId node;
    int distance = 0;
    ScopeId scope = 0;  ///< What all the nodes at that distance have in common.
};

class Borrower {
public:
    Borrower(const Graph& graph, std::vector<NodeOrigin>& origins)
        : graph_(graph), provenance_(graph.provenance), origins_(origins) {}

    void borrowScopes() {
        joinProductsToBiases();
        const auto placed = [](const NodeOrigin& origin) { return origin.scope.has_value(); };
        const std::vector<Nearest> before = findNearest(Side::Before, placed);
        const std::vector<Nearest> after = findNearest(Side::After, placed);
        sweep(Side::After, [&](NodeId node) {
            NodeOrigin& origin = origins_[node.index()];
            if (origin.scope) return;
            const Nearest& up = before[node.index()];
            const Nearest& down = after[node.index()];
            if (up.node) {
                // With nothing after it, all that is known is that it follows a module, in that module's caller.
                origin.scope = down.node ? commonScope(up.scope, down.scope) : provenance_.scope(up.scope).parent;
            } else {
                // It prepares a constant or an input, for whatever holds all its readers.
                forNeighbours(node, Side::After, [&](NodeId reader) {
                    if (const std::optional<ScopeId> scope = origins_[reader.index()].scope) {
                        origin.scope = commonScope(origin.scope.value_or(*scope), *scope);
                    }
                });
            }
            origin.scopeFromNeighbours = origin.scope.value_or(0) != 0;
        });
    }

    void borrowStacks() {
        const auto traced = [](const NodeOrigin& origin) { return origin.stack != 0; };
        const std::vector<Nearest> before = findNearest(Side::Before, traced);
        const std::vector<Nearest> after = findNearest(Side::After, traced);
        for (std::size_t index = 0; index < origins_.size(); ++index) {
            NodeOrigin& origin = origins_[index];
            if (origin.stack != 0) continue;
            const ScopeId scope = origin.scope.value_or(0);
            const auto kinship = [&](const Nearest& lender) {
                if (!lender.node || lender.distance > kFurthestLender) return std::pair(-1, 0);
                return std::pair(depthOf(commonScope(scope, scopeOf(lender.node))), -lender.distance);
            };
            const Nearest& lender = kinship(before[index]) > kinship(after[index]) ? before[index] : after[index];
            if (kinship(lender).first < 0) continue;
            origin.stack = sharedStack(lender.node, scope);
            origin.stackLender = lender.node;
        }
    }

private:
    ScopeId scopeOf(NodeId node) const { return origins_[node.index()].scope.value_or(0); }

    ScopeId commonScope(ScopeId a, ScopeId b) const {
        while (a != b) {
            ScopeId& later = a > b ? a : b;
            later = provenance_.scope(later).parent;
        }
        return a;
    }

    int depthOf(ScopeId scope) const {
        int depth = 0;
        for (; scope != 0; scope = provenance_.scope(scope).parent) ++depth;
        return depth;
    }

    /// Visits each node after its neighbours on `side`.
    void sweep(Side side, FunctionRef<void(NodeId)> visit) const {
        for (const Block& block : graph_.blocks) {
            if (side == Side::Before) std::for_each(block.nodes.begin(), block.nodes.end(), visit);
            if (side == Side::After) std::for_each(block.nodes.rbegin(), block.nodes.rend(), visit);
        }
    }

    void forNeighbours(NodeId node, Side side, FunctionRef<void(NodeId)> visit) const {
        for (const ValueId value : side == Side::Before ? graph_[node].inputs : graph_[node].outputs) {
            if (!value) continue;
            if (side == Side::After) {
                for (const NodeId reader : graph_[value].consumers) visit(reader);
            } else if (graph_[value].producer) {
                visit(graph_[value].producer);
            }
        }
    }

    /// By node index: the node itself if it qualifies, else the nearest on `side` that does.
    std::vector<Nearest> findNearest(Side side, FunctionRef<bool(const NodeOrigin&)> qualifies) const {
        std::vector<Nearest> nearest(origins_.size());
        sweep(side, [&](NodeId node) {
            Nearest& best = nearest[node.index()];
            if (qualifies(origins_[node.index()])) {
                best = {node, 0, scopeOf(node)};
                return;
            }
            forNeighbours(node, side, [&](NodeId neighbour) {
                const Nearest& other = nearest[neighbour.index()];
                if (!other.node) return;
                if (!best.node || other.distance + 1 < best.distance) {
                    best = {other.node, other.distance + 1, other.scope};
                } else if (other.distance + 1 == best.distance) {
                    best.scope = commonScope(best.scope, other.scope);
                }
            });
        });
        return nearest;
    }

    /// A linear layer's matrix loses its name when the exporter transposes it, but the bias added next keeps its own.
    void joinProductsToBiases() {
        for (std::size_t index = 0; index < origins_.size(); ++index) {
            const Node& node = graph_.nodes[index];
            if (origins_[index].scope || node.op != "MatMul" || node.inputs.size() != 2 || node.outputs.size() != 1 ||
                !node.inputs[1] || !node.outputs[0] || !graph_[node.inputs[1]].weight) {
                continue;
            }
            const std::vector<NodeId>& readers = graph_[node.outputs[0]].consumers;
            if (readers.size() != 1 || graph_[readers[0]].op != "Add") continue;
            const std::vector<ValueId>& terms = graph_[readers[0]].inputs;
            if (std::none_of(terms.begin(), terms.end(), [&](ValueId v) { return v && graph_[v].weight; })) continue;
            origins_[index].scope = origins_[readers[0].index()].scope;
            origins_[index].scopeFromNeighbours = origins_[index].scope.has_value();
        }
    }

    /// The lender's stack without the frames of modules that `scope` is not in: a Conv that borrows from the
    /// activation after it was not made in the activation's own code.
    StackId sharedStack(NodeId lender, ScopeId scope) const {
        const ScopeId common = commonScope(scope, scopeOf(lender));
        const bool kindsKnown = provenance_.scope(scopeOf(lender)).kind != 0;
        int modules = 0;
        for (ScopeId own = scopeOf(lender); own != common; own = provenance_.scope(own).parent) {
            // A scope with no class among those that have one is a list, which has no frame.
            if (!kindsKnown || provenance_.scope(own).kind != 0) ++modules;
        }
        StackId shared = origins_[lender.index()].stack;
        if (modules == 0) return shared;
        for (StackId id = shared; id != 0 && modules >= 0; id = provenance_.frame(id).caller) {
            const StackFrame& frame = provenance_.frame(id);
            if (provenance_.text(frame.function) != "forward") continue;
            if (provenance_.text(frame.file).find("torch/jit/") != std::string::npos) break;
            shared = id;
            --modules;
        }
        return shared;
    }

    const Graph& graph_;
    const Provenance& provenance_;
    std::vector<NodeOrigin>& origins_;
};

}  // namespace

void borrowOrigins(const Graph& graph, std::vector<NodeOrigin>& origins) {
    Borrower borrower(graph, origins);
    const auto placed = std::count_if(origins.begin(), origins.end(), [](const NodeOrigin& o) { return o.scope; });
    if (placed > 0 && placed < std::ssize(origins)) borrower.borrowScopes();
    const auto traced = std::count_if(origins.begin(), origins.end(), [](const NodeOrigin& o) { return o.stack; });
    if (traced > 0 && traced < std::ssize(origins)) borrower.borrowStacks();
}

}  // namespace opscope::onnx
