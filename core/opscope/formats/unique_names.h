#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <unordered_set>

namespace opscope {

/// Hands out names for a format in which they must not repeat.
class TakenNames {
public:
    /// Takes `name` if it is free and not empty.
    bool claim(const std::string& name) { return !name.empty() && taken_.insert(name).second; }

    /// Takes the first free one of "stem_2", "stem_3", ...
    std::string claimLike(const std::string& stem) {
        std::size_t& repeats = repeats_[stem];
        std::string name;
        do {
            name = stem + "_" + std::to_string(++repeats + 1);
        } while (!claim(name));
        return name;
    }

    void release(const std::string& name) { taken_.erase(name); }

private:
    std::unordered_set<std::string> taken_;
    std::unordered_map<std::string, std::size_t> repeats_;
};

}  // namespace opscope
