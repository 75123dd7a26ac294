// The only file that includes CLI11, which is slow to compile.
#include <algorithm>
#include <map>

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <unistd.h>

#include <opscope/base/error.h>
#include <opscope/base/number_text.h>
#include <opscope/base/spelling.h>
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
        numeric(names, "N", target, 1, most, help);
    }
    void number(const char* names, std::uint64_t& target, const char* help) override {
        // Commands keep the largest value to mean that the flag was not given.
        numeric<std::uint64_t>(names, "N", target, 0, UINT64_MAX - 1, help);
    }
    void seconds(const char* names, double& target, const char* help) override {
        numeric(names, "SECONDS", target, 0.0, 1e9, help);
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
    // CLI11's own conversion wraps a negative number round, and reads 010 as octal.
    template <typename Number>
    void numeric(const char* name, const char* form, Number& target, Number least, Number most, const char* help) {
        const auto keep = [=, &target](const CLI::results_t& values) {
            const std::string& text = values.at(0);
            if (parseWhole(text, target) && target >= least && target <= most) return true;
            fail(fmt::format("{} cannot be {}", name, quote(text)),
                 fmt::format("use a {}number from {} to {}", std::is_integral_v<Number> ? "whole " : "", least, most));
        };
        app_.add_option(name, keep, help)->type_name(form);
    }

    CLI::App& app_;
    std::map<std::string, char>& markers_;
};

/// CLI11 2.5 and later wrap the footer, and an example on two lines cannot be pasted.
template <class Formatter>
void keepFooterWhole(Formatter& formatter) {
    if constexpr (requires { formatter.footer_paragraph_width(0); }) formatter.footer_paragraph_width(1000);
}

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

/// `opscope MODEL` stands for `opscope info MODEL --suggest`, and `opscope help run` for `opscope run --help`.
void supplyCommand(std::vector<std::string>& words, const std::vector<std::string>& names) {
    if (words.empty() || words[0].starts_with('-') || std::find(names.begin(), names.end(), words[0]) != names.end())
        return;
    if (words[0].find_first_of("./") == std::string::npos && access(words[0].c_str(), F_OK) != 0) {
        if (words[0] == "help") {
            words.erase(words.begin());
            words.emplace_back("--help");
            return supplyCommand(words, names);
        }
        const std::string near = closestMatch(words[0], names);
        fail(quote(words[0]) + " is neither a command nor a file",
             near.empty() ? "use one of " + listOf(names, names.size()) : "did you mean " + quote(near) + "?");
    }
    words.insert(words.begin(), {"info", "--suggest"});
}

/// Names the flag that was probably meant, and the commands that do take `flag`.
[[noreturn]] void refuseFlag(const CLI::App& app, const CLI::App& command, const std::string& flag,
                             const std::string& help) {
    std::vector<std::string> owners;
    for (const CLI::App* other : app.get_subcommands({})) {
        if (other->get_option_no_throw(flag) != nullptr) owners.push_back(other->get_name());
    }
    std::vector<std::string> known;
    for (const CLI::Option* option : command.get_options()) {
        for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
    const bool named = &command != &app;
    const std::string elsewhere =
        fmt::format("{} goes after {}{}", flag, owners.size() > 1 ? "one of " : "", listOf(owners, owners.size()));
    fail(fmt::format("{} has no flag {}", named ? command.get_name() : "opscope", quote(flag)),
         suggestSpelling(flag, known, owners.empty() ? help : elsewhere));
}

/// An unknown flag comes first, whatever CLI11 objected to: the rest, such as a missing --output, follows from it.
[[noreturn]] void explain(const CLI::App& app, const CLI::ParseError& error, const std::string& lastWord) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    const CLI::App& command = chosen.empty() ? app : *chosen.front();
    const std::string help = chosen.empty() ? "opscope --help" : "opscope " + command.get_name() + " --help";
    for (const CLI::App* level : {&app, &command}) {
        for (const std::string& word : level->remaining()) {
            if (word == "--") break;
            if (word.size() > 1 && word[0] == '-') refuseFlag(app, *level, word.substr(0, word.find('=')), help);
        }
    }
    if (dynamic_cast<const CLI::ArgumentMismatch*>(&error) != nullptr) {
        const CLI::Option* last = lastWord.starts_with('-') ? command.get_option_no_throw(lastWord) : nullptr;
        if (last != nullptr && last->get_expected_min() > 0)
            fail(lastWord + " needs a value", fmt::format("write {} {}", lastWord, last->get_type_name()));
        for (const CLI::Option* option : command.get_options()) {
            if (option->nonpositional() && option->count() > 1 &&
                option->get_multi_option_policy() == CLI::MultiOptionPolicy::Throw)
                fail(option->get_name() + " is given more than once", "keep one");
        }
    }
    fail(printable(error.what()), help);
}

}  // namespace

int dispatch(const std::vector<std::unique_ptr<Command>>& commands, std::vector<std::string> words) {
    CLI::App app("Opscope shows what is in a tensor graph, which node is wrong, and which source line made it.",
                 "opscope");
    app.set_version_flag("--version", std::string("opscope ") + version());
    app.footer("`opscope MODEL` prints a summary. Exit status: 0 fine, 1 a fault or difference, 2 could not do it.");
    keepFooterWhole(*app.get_formatter());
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
    try {
        app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        explain(app, error, words.back());
    }
    const auto chosen = std::find(names.begin(), names.end(), app.get_subcommands().front()->get_name());
    return commands[static_cast<std::size_t>(chosen - names.begin())]->run();
}

}  // namespace opscope::cli
