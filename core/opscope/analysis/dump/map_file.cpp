#include <algorithm>

#include <nlohmann/json.hpp>

#include <opscope/analysis/dump/dump_match.h>
#include <opscope/base/file.h>
#include <opscope/base/text.h>

namespace opscope {

std::vector<Property> parseDumpMap(const std::vector<std::string>& arguments, const Dump& dump) {
    std::vector<Property> map;
    for (const std::string& argument : arguments) {
        if (std::size_t equals = argument.find('='); equals != std::string::npos) {
            // Either name may hold '=', so the split is after an entry's name where there is one.
            for (const DumpEntry& entry : dump.entries) {
                if (argument.starts_with(entry.name + "=")) equals = entry.name.size();
            }
            map.push_back({argument.substr(0, equals), argument.substr(equals + 1)});
            continue;
        }
        const InputFile file(argument);
        std::string text(file.size(), '\0');
        file.read(0, std::as_writable_bytes(std::span(text)));
        const nlohmann::json pairs = nlohmann::json::parse(text, nullptr, false);
        const auto isTarget = [](const nlohmann::json& target) { return target.is_string() || target.is_null(); };
        if (!pairs.is_object() || !std::all_of(pairs.begin(), pairs.end(), isTarget)) {
            fail("--map " + quote(argument) + " is not a JSON object of names",
                 R"(write {"DUMPNAME": "VALUE", "TO_DROP": null})");
        }
        for (const auto& [name, target] : pairs.items())
            map.push_back({name, target.is_null() ? "" : target.get<std::string>()});
    }
    return map;
}

}  // namespace opscope
