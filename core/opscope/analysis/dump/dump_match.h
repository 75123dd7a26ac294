#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/analysis/compare/compare.h>
#include <opscope/load/dump.h>
#include <opscope/load/inputs.h>

namespace opscope {

/// What tied a dump's entry to a value.
enum class MatchRule : std::uint8_t { None, Dropped, Map, Name, MangledName, NodeName, Position, Module, Value };

/// What became of an entry.
enum class EntryRole : std::uint8_t {
    Unmatched,
    Doubtful,  ///< It resembles a value but differs from it, and pairing them might be a false alarm.
    Result,
    Repeat,  ///< It equals another entry, as a block's output equals its last layer's.
    Input,
    Weight
};

std::string_view toString(MatchRule rule);
std::string_view toString(EntryRole role);

struct EntryMatch {
    std::string name;
    ValueId value;
    MatchRule rule = MatchRule::None;
    EntryRole role = EntryRole::Unmatched;
    std::string evidence;  ///< For the pairing, or against one.
    bool channelsLast = false;
    bool reshaped = false;
    bool differs = false;  ///< An input or weight that is not the one that the reference used.
    ElementType storedAs = ElementType::Undefined;
};

struct DumpMatch {
    std::vector<EntryMatch> entries;     ///< In the dump's order.
    std::vector<ValueId> guessedInputs;  ///< Generated, since neither the dump nor a file gave them.
    Precision precision = Precision::Float32;
    bool precisionAssumed = false;  ///< From the dump, since the user gave none.
};

struct DumpOptions {
    InputOptions inputs;
    std::vector<Property> map;           ///< Entry names and value names. An empty value drops the entry.
    std::optional<Precision> precision;  ///< By default, what the dump's element types suggest.
    Progress* progress = nullptr;
};

struct MatchedDump {
    Trace trace;  ///< Not yet judged. Its values read from the dump's files.
    DumpMatch match;
    PreparedInputs inputs;
    std::vector<std::string> notes;
};

/// Pairs a dump's entries with a model's values; docs/dumps.md has the rules. Throws if no node's result is paired.
MatchedDump matchDump(const Model& model, const Dump& dump, const DumpOptions& options = {});

/// The --precision to try, if the judged trace's faults are all as small as narrow arithmetic would make them.
std::optional<Precision> likelyPrecision(const Trace& trace);

/// Reads DUMPNAME=VALUE pairs, and JSON files that hold an object of them with null to drop an entry.
std::vector<Property> parseDumpMap(const std::vector<std::string>& arguments, const Dump& dump);

}  // namespace opscope
