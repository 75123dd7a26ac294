#include <algorithm>

#include <opscope/analysis/phrases.h>
#include <opscope/ir/describe.h>

#include "panes/row_list.h"
#include "shell/document.h"

namespace opscope::viewer {
namespace {

const char* inferredTag(bool inferred) {
    return inferred ? "inferred" : "";
}

void addStack(RowList& rows, const Provenance& provenance, const Origin& origin) {
    rows.section("Stack, innermost first", inferredTag(origin.inferred));
    for (StackId frame = origin.stack; frame != 0; frame = provenance.frame(frame).caller) {
        const SourceLocation location = provenance.location(frame);
        const std::string within = location.function.empty() ? "" : "in " + location.function;
        // A framework's call wrappers can outnumber the user's frames ten to one, so they are kept small.
        if (frame != origin.userFrame && isFrameworkFile(location.file)) {
            rows.add({.kind = RowKind::Aside, .text = fileAndLine(location) + " " + within, .frame = frame});
        } else {
            rows.add({.kind = RowKind::Item, .text = fileAndLine(location), .detail = within, .frame = frame});
        }
    }
}

void addRecord(RowList& rows, const Provenance& provenance, const DebugRecord& record, const Origin& origin) {
    std::string what = provenance.text(record.api);
    if (what.empty()) what = provenance.scopePath(record.scope);
    if (what.empty()) what = provenance.text(record.category);
    rows.add({.kind = RowKind::Step,
              .text = provenance.text(record.layer),
              .detail = what,
              .tag = inferredTag(record.inferred)});
    if (record.stack == 0 || record.stack == origin.stack) return;
    rows.add({.text = "called at", .detail = fileAndLine(provenance.location(record.stack)), .frame = record.stack});
}

DebugId recordOf(const Graph& graph, NodeId node, ValueId value) {
    return node ? graph[node].debug : graph[value].debug;
}

}  // namespace

std::vector<const KernelEvent*> kernelsOf(const Document& document, NodeId node) {
    std::vector<const KernelEvent*> found;
    if (document.trace() == nullptr) return found;
    for (const KernelEvent& kernel : document.trace()->kernels) {
        if (kernel.pass != 0 || std::count(kernel.nodes.begin(), kernel.nodes.end(), node) == 0) continue;
        const auto alike = [&](const KernelEvent* other) { return other->name == kernel.name; };
        if (std::none_of(found.begin(), found.end(), alike)) found.push_back(&kernel);
    }
    return found;
}

Origin originOf(const Document& document, const Selection& selection) {
    if (selection.node) return originOf(document.graph(), selection.node);
    return selection.value ? originOf(document.graph(), selection.value) : Origin();
}

Rows provenanceRows(const Document& document, const Selection& selection) {
    const Graph& graph = document.graph();
    const Provenance& provenance = graph.provenance;
    const NodeId node = selection.node ? selection.node : graph[selection.value].producer;
    const Origin origin = originOf(document, selection);

    RowList rows;
    rows.add({.kind = RowKind::Title,
              .text = "Provenance",
              .detail = provenance.scopePath(origin.scope),
              .tag = inferredTag(origin.inferred)});
    if (origin.inferred) rows.note("None was recorded. This is borrowed from weights or neighbours, and may be off.");
    if (origin.stack == 0) rows.note("The file records no source line for this.");

    rows.section("Chain, latest first");
    for (const KernelEvent* kernel : kernelsOf(document, node)) {
        rows.add({.kind = RowKind::Step, .text = "kernel", .detail = kernel->backend + ": " + kernel->name});
    }
    const DebugId first = recordOf(graph, node, selection.value);
    const std::vector<DebugId> chain = first == 0 ? std::vector<DebugId>() : provenance.chain(first);
    for (const DebugId id : chain) addRecord(rows, provenance, provenance.record(id), origin);

    addStack(rows, provenance, origin);

    for (const DebugId id : chain) {
        const DebugRecord& record = provenance.record(id);
        rows.section("Recorded by " + provenance.text(record.layer));
        for (const Attributes* facts : {&record.attributes, &record.values}) {
            for (const auto& [name, value] : *facts) {
                const Attribute* inspected = node ? graph[node].attributes.find(name) : nullptr;
                if (inspected == nullptr || toString(*inspected) != toString(value)) rows.pair(name, toString(value));
            }
        }
    }
    return rows.take();
}

}  // namespace opscope::viewer
