// The only file that includes CLI11, which is slow to compile.
#include <algorithm>
#include <map>

#include <CLI/CLI.hpp>
#include <unistd.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/base/version.h>

#include "command.h"

namespace opscope::cli {
namespace {

class Declarations final : public Arguments {
public:
    Declarations(CLI::App& app, std::map<std::string, char>& markers) : app_(app), markers_(markers) {}

    void required(const char* names, std::string& target, const char* help) override {
        app_.add_option(names, target, help)->type_name("FILE")->required();
    }
    void words(const char* name, std::vector<std::string>& target, const char* help) override {
        app_.add_option(name, target, help)->type_name("FILE")->required();
    }
    void flag(const char* names, bool& target, const char* help) override { app_.add_flag(names, target, help); }
    void text(const char* names, const char* form, std::string& target, const char* help) override {
        app_.add_option(names, target, help)->type_name(form);
    }
    void count(const char* names, int& target, int most, const char* help) override {
        app_.add_option(names, target, help)->type_name("N")->check(CLI::Range(1, most).description(""));
    }
    void number(const char* names, std::uint64_t& target, const char* help) override {
        app_.add_option(names, target, help)->type_name("N");
    }
    void seconds(const char* names, double& target, const char* help) override {
        app_.add_option(names, target, help)->type_name("SECONDS")->check(CLI::Range(0.0, 1e9).description(""));
    }

    // Not a vector option: CLI11 would take the model's name for one more value, and split "[0,1]" in two.
    void list(const char* names, const char* form, char marker, std::vector<std::string>& target,
              const char* help) override {
        const auto keep = [&target](const CLI::results_t& values) {
            target = values;
            return true;
        };
        app_.add_option(names, keep, help)->type_name(form)->take_all();
        for (const std::string_view name : split(names, ',')) markers_[std::string(name)] = marker;
    }

private:
    CLI::App& app_;
    std::map<std::string, char>& markers_;
};

/// `--dim a=1 b=2` becomes `--dim a=1 --dim b=2`.
std::vector<std::string> repeatListFlags(const std::vector<std::string>& words,
                                         const std::map<std::string, char>& markers) {
    std::vector<std::string> result;
    for (std::size_t i = 0; i < words.size(); ++i) {
        result.push_back(words[i]);
        const auto list = markers.find(words[i]);
        if (list == markers.end() || i + 1 == words.size()) continue;
        result.push_back(words[++i]);
        const auto continues = [&](const std::string& word) {
            return !word.starts_with('-') && word.find(list->second) != std::string::npos &&
                   access(word.c_str(), F_OK) != 0;
        };
        for (; i + 1 < words.size() && continues(words[i + 1]); ++i)
            result.insert(result.end(), {list->first, words[i + 1]});
    }
    return result;
}

/// `opscope MODEL` stands for `opscope info MODEL --suggest`.
void supplyCommand(std::vector<std::string>& words, const std::vector<std::string>& names) {
    if (words.empty() || words[0].starts_with('-') || std::find(names.begin(), names.end(), words[0]) != names.end())
        return;
    if (words[0].find_first_of("./") == std::string::npos && access(words[0].c_str(), F_OK) != 0) {
        const std::string near = closestMatch(words[0], names);
        fail(quote(words[0]) + " is neither a command nor a file",
             near.empty() ? "use one of " + listOf(names, names.size()) : "did you mean " + quote(near) + "?");
    }
    words.insert(words.begin(), {"info", "--suggest"});
}

}  // namespace

int dispatch(const std::vector<std::unique_ptr<Command>>& commands, std::vector<std::string> words) {
    CLI::App app("Opscope shows what is in a tensor graph, which node is wrong, and which source line made it.",
                 "opscope");
    app.set_version_flag("--version", std::string("opscope ") + version());
    app.footer("`opscope MODEL` prints a summary. Exit status: 0 fine, 1 a fault or difference, 2 could not do it.");
    app.require_subcommand(1);
    std::vector<std::string> names;
    std::map<std::string, char> markers;
    for (const std::unique_ptr<Command>& command : commands) {
        const Command::About about = command->about();
        names.emplace_back(about.name);
        CLI::App* subcommand = app.add_subcommand(about.name, about.summary);
        subcommand->footer(std::string("Example: ") + about.example);
        Declarations declarations(*subcommand, markers);
        command->declare(declarations);
    }
    if (words.empty()) {
        std::cerr << app.help();
        return kCouldNot;
    }
    supplyCommand(words, names);
    words = repeatListFlags(words, markers);
    const bool named = !words[0].starts_with('-');
    const std::string help = named ? "opscope " + words[0] + " --help" : "opscope --help";
    try {
        app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        fail(printable(error.what()), help);
    }
    const auto chosen = std::find(names.begin(), names.end(), app.get_subcommands().front()->get_name());
    return commands[static_cast<std::size_t>(chosen - names.begin())]->run();
}

}  // namespace opscope::cli
