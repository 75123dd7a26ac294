#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/base/error.h>
#include <opscope/ir/attribute.h>

namespace opscope::prototxt {

/// A message of the file. A singular field is present if the file gives it or the schema has a default for it.
/// Enums are their names. Reading an absent field gives zero or nothing.
class Fields {
public:
    Fields() = default;
    explicit Fields(Attribute dictionary) : dictionary_(std::move(dictionary)) {}

    const Attribute* find(std::string_view name) const;
    bool has(std::string_view name) const { return find(name) != nullptr; }
    std::int64_t integer(std::string_view name, std::int64_t absent = 0) const;
    bool flag(std::string_view name) const { return integer(name) != 0; }
    double number(std::string_view name) const;
    std::string text(std::string_view name) const;
    Ints integers(std::string_view name) const;
    Strings texts(std::string_view name) const;
    Fields message(std::string_view name) const;
    std::vector<Fields> messages(std::string_view name) const;

private:
    Attribute dictionary_;
};

/// One `layer` or `node`.
struct Entry {
    Fields fields;
    std::uint32_t line = 0;
    Attributes unknown;  ///< The values that the schema has no field for, as written, by dotted path.
};

struct NetworkText {
    bool gxm = false;
    Fields fields;  ///< Without the entries.
    std::vector<Entry> entries;
    std::uint32_t inputLine = 0;  ///< Of the first `input`.
    Fields defaults;              ///< Every `*_param` message, as it is where an entry leaves it out.

    /// An entry's message of that name, or the defaults.
    Fields parameters(const Entry& entry, std::string_view message) const {
        return (entry.fields.has(message) ? entry.fields : defaults).message(message);
    }
};

/// Each cause once, at the first line that has it: a generated file repeats a habit in every layer.
class Warnings {
public:
    void add(std::uint32_t line, const std::string& cause, const std::string& remedy = {});
    const std::vector<Diagnostic>& list() const { return list_; }

private:
    std::vector<Diagnostic> list_;
    std::set<std::string> causes_;
};

/// Throws, with line and column, for bad syntax. `text` has no byte-order mark.
NetworkText parseNetworkText(std::string text, Warnings& warnings);

}  // namespace opscope::prototxt
