#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <opscope/ir/provenance.h>
#include <opscope/trace/trace.h>

#include "shell/selection.h"

namespace opscope::viewer {

struct Document;

enum class RowKind : std::uint8_t {
    Title,    ///< Large text, with its detail below.
    Heading,  ///< Starts a section.
    Pair,     ///< A key, with its value beside it.
    Item,     ///< A name, with its detail below.
    Step,     ///< An item in a chain, joined to the one before it.
    Bar,      ///< A name and a number, over a bar as long as its share.
    Note,     ///< A sentence.
    Aside     ///< One small line.
};

/// One entry of a side pane. Its strings are not yet printable.
struct Row {
    RowKind kind = RowKind::Pair;
    std::string text;
    std::string detail;
    std::string tag;  ///< A word in a pill, in the colour of `tone`.
    std::optional<Verdict> tone;
    Selection link;     ///< What a click selects.
    StackId frame = 0;  ///< What a click shows in the source pane.
    double share = 0;
    bool showsValues = false;  ///< A click also turns to the tensor page.
};

using Rows = std::vector<Row>;

/// What the selection is and what became of it; for no selection, the model's summary.
Rows inspectorRows(const Document& document, const Selection& selection);

/// How many nodes there are of each op, in a group or in the whole model.
Rows operatorRows(const Document& document, const Selection& selection);

/// The stack of a node or value, and the records from its kernels back to the call that made it.
Rows provenanceRows(const Document& document, const Selection& selection);

/// The distinct kernels that computed `node` in the observed pass.
std::vector<const KernelEvent*> kernelsOf(const Document& document, NodeId node);

/// Where a node or value came from; empty for anything else.
Origin originOf(const Document& document, const Selection& selection);

}  // namespace opscope::viewer
