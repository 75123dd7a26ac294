#include <algorithm>
#include <map>

#include <opscope/analysis/diff/changes.h>
#include <opscope/analysis/diff/diff.h>
#include <opscope/analysis/diff/rewrites.h>
#include <opscope/base/progress.h>

namespace opscope {
namespace {

bool usesDomain(const Graph& graph, const std::string& domain) {
    return std::any_of(graph.nodes.begin(), graph.nodes.end(), [&](const Node& node) { return node.domain == domain; });
}

using Versions = std::map<std::string, std::pair<std::string, std::string>>;

/// By domain, with an empty version on a side that does not import it.
Versions versionsOf(const std::vector<Opset>& a, const std::vector<Opset>& b) {
    Versions versions;
    for (const Opset& opset : a) versions[opset.domain].first = std::to_string(opset.version);
    for (const Opset& opset : b) versions[opset.domain].second = std::to_string(opset.version);
    return versions;
}

Change opsetChange(const std::string& prefix, const Versions::value_type& entry) {
    const auto& [domain, version] = entry;
    return changeOf(ChangeKind::Opset, prefix + (domain.empty() ? "ai.onnx" : domain), version.first, version.second);
}

Changes interfaceChanges(const Graph& a, const Graph& b, const std::vector<FunctionPair>& functions,
                         ChangeFinder& finder) {
    Changes changes;
    finder.ofBlocks(Graph::kMain, Graph::kMain, "", changes);
    const Versions ofModels = versionsOf(a.info.opsets, b.info.opsets);
    for (const auto& entry : ofModels) {
        const auto& [inA, inB] = entry.second;
        // Optimisers import every domain that they know, used or not.
        const bool idle = (inA.empty() && !usesDomain(b, entry.first)) || (inB.empty() && !usesDomain(a, entry.first));
        if (inA != inB && !idle) changes.push_back(opsetChange("", entry));
    }
    for (const auto& [x, y] : functions) {
        const std::string prefix = "function " + std::min(x->name, y->name) + " ";
        finder.ofBlocks(x->body, y->body, prefix, changes);
        finder.ofAttributes(x->parameters, y->parameters, prefix, changes);
        for (const auto& entry : versionsOf(x->opsets, y->opsets)) {
            const auto& [inA, inB] = entry.second;
            const auto ofModel = ofModels.find(entry.first);
            const bool reported = ofModel != ofModels.end() && ofModel->second == entry.second;
            if (inA != inB && !inA.empty() && !inB.empty() && !reported) changes.push_back(opsetChange(prefix, entry));
        }
    }
    return changes;
}

}  // namespace

std::string_view toString(ChangeKind kind) {
    switch (kind) {
    case ChangeKind::Attribute:
        return "attribute";
    case ChangeKind::OperandOrder:
        return "operand_order";
    case ChangeKind::Wiring:
        return "wiring";
    case ChangeKind::ElementType:
        return "element_type";
    case ChangeKind::Shape:
        return "shape";
    case ChangeKind::Weight:
        return "weight";
    case ChangeKind::Input:
        return "input";
    case ChangeKind::Output:
        return "output";
    case ChangeKind::Opset:
        return "opset";
    }
    return {};
}

GraphDiff diffGraphs(const Graph& a, const Graph& b, const DiffOptions& options) {
    GraphDiff diff;
    diff.match = matchGraphs(a, b, options.progress);
    PairedSide sideA(a);
    PairedSide sideB(b);
    const std::vector<FunctionPair> functions = settlePartners(sideA, sideB, diff.match);

    ChangeFinder finder(sideA, sideB, options);
    const auto wanted = [&](Changes changes) {
        std::erase_if(changes, [&](const Change& change) { return finder.ignores(change.kind); });
        return changes;
    };
    for (std::size_t i = 0; i < sideA.order.size(); ++i) {
        advance(options.progress, "comparing nodes", i, sideA.order.size());
        const NodeId node = sideA.order[i];
        const NodeId partner = sideA.nodePartner[node.index()];
        if (!partner) {
            diff.removed.push_back(node);
        } else if (Changes changes = wanted(finder.ofNodes(node, partner)); !changes.empty()) {
            diff.changed.push_back({node, partner, std::move(changes)});
        }
    }
    for (const NodeId node : sideB.order) {
        if (!sideB.nodePartner[node.index()]) diff.added.push_back(node);
    }
    diff.interface = wanted(interfaceChanges(a, b, functions, finder));
    diff.unchecked = finder.unchecked();
    diff.rewrites = findRewrites(sideA, sideB, diff, finder.standIns());
    return diff;
}

}  // namespace opscope
