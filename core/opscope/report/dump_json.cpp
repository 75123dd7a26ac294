#include <opscope/analysis/dump/dump_match.h>
#include <opscope/ir/describe.h>
#include <opscope/report/compare_json.h>
#include <opscope/report/json_parts.h>

namespace opscope {

json::Json dumpJson(const Graph& graph, const DumpMatch& match) {
    using json::Json;
    const auto entryJson = [&](const EntryMatch& entry) -> Json {
        return {{"name", entry.name},
                {"role", toString(entry.role)},
                {"value", entry.value ? Json(labelOf(graph, entry.value)) : Json()},
                {"matched_by", toString(entry.rule)},
                {"evidence", entry.evidence},
                {"channels_last", entry.channelsLast},
                {"reshaped", entry.reshaped},
                {"stored_as", entry.storedAs == ElementType::Undefined ? Json() : Json(toString(entry.storedAs))},
                {"differs", entry.differs}};
    };
    return {{"precision", toString(match.precision)},
            {"precision_assumed", match.precisionAssumed},
            {"generated_inputs", json::arrayOf(match.guessedInputs, [&](ValueId id) { return labelOf(graph, id); })},
            {"entries", json::arrayOf(match.entries, entryJson)}};
}

}  // namespace opscope
