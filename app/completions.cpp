#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/text.h>

#include "help_files.h"

namespace opscope::cli {
namespace {

constexpr const char* kListBackends = "opscope backends 2>/dev/null | cut -d\" \" -f1";

/// What can be offered for an argument's value, judged by the form that its help shows.
struct Offer {
    std::string words;  ///< The alternatives in lower case, separated by spaces.
    bool files = false;
    bool folders = false;
    bool backends = false;
};

Offer offerFor(const DeclaredArgument& argument) {
    Offer offer;
    offer.backends = std::string_view(argument.names) == "--backend";
    for (const std::string_view form : split(argument.form, '|')) {
        if (form == "DIR") {
            offer.folders = true;
        } else if (form == "FILE" || form == "DUMP" || form == "ORIGINAL" || form.starts_with("F.")) {
            offer.files = true;
        } else if (!form.empty() && form[0] >= 'a' && form[0] <= 'z') {
            offer.words += fmt::format("{}{}", offer.words.empty() ? "" : " ", form);
        }
    }
    return offer;
}

std::string replaced(std::string text, char from, char to) {
    std::replace(text.begin(), text.end(), from, to);
    return text;
}

std::string escaped(std::string_view text, std::string_view special) {
    std::string result;
    for (const char c : text) {
        if (special.find(c) != std::string_view::npos) result += '\\';
        result += c;
    }
    return result;
}

std::string bashAction(const Offer& offer) {
    if (offer.backends) return fmt::format("words=$({}) files=default", kListBackends);
    if (offer.files) return "files=default";
    return offer.folders ? "files=dirnames" : "words=" + shellWord(offer.words);
}

std::string zshAction(const Offer& offer) {
    if (offer.backends) return "_opscope_backends";
    if (offer.files) return "_files";
    if (offer.folders) return "_files -/";
    return offer.words.empty() ? " " : "(" + offer.words + ")";
}

std::string fishWord(std::string_view text) {
    return "'" + escaped(text, "\\'") + "'";
}

std::string fishAction(const Offer& offer) {
    if (offer.backends) return " -F -a " + fishWord(fmt::format("({})", kListBackends));
    if (offer.files) return " -F";
    if (offer.folders) return " -f -a '(__fish_complete_directories)'";
    return offer.words.empty() ? " -f" : " -f -a " + fishWord(offer.words);
}

}  // namespace

std::string bashCompletion(std::span<const CommandHelp> commands) {
    std::string names;
    std::string cases;
    for (const CommandHelp& command : commands) {
        names += fmt::format("{} ", command.about.name);
        std::string flags;
        std::string otherwise = "words=";
        cases += fmt::format("    {})\n        case $previous in\n", command.about.name);
        for (const DeclaredArgument& argument : command.arguments) {
            const std::string action = bashAction(offerFor(argument));
            if (argument.isPositional()) {
                otherwise = action;
                continue;
            }
            flags += replaced(argument.names, ',', ' ') + " ";
            if (argument.takesValue())
                cases += fmt::format("        {}) {} ;;\n", replaced(argument.names, ',', '|'), action);
        }
        cases += fmt::format("        *) if [[ $current == -* ]]; then words='{}--help'; else {}; fi ;;\n", flags,
                             otherwise);
        cases += "        esac\n        ;;\n";
    }
    return fmt::format(R"(# Completion for bash, from `opscope generate bash`.
_opscope() {{
    local current=$2 previous=$3 command=${{COMP_WORDS[1]}} words='' files=''
    # bash makes three words of --flag=value.
    [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
    ((COMP_CWORD > 1)) || command=
    case $command in
    '') words='{}--help --version' files=default ;;
{}    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
    [[ -z $files ]] || compopt -o "$files" 2>/dev/null
    return 0
}}
complete -F _opscope opscope
)",
                       names, cases);
}

std::string zshCompletion(std::span<const CommandHelp> commands) {
    std::string names;
    std::string cases;
    for (const CommandHelp& command : commands) {
        names +=
            fmt::format("        {}\n", shellWord(fmt::format("{}:{}", command.about.name, command.about.summary)));
        cases += fmt::format("    {}) _arguments '--help[List the flags]'", command.about.name);
        for (const DeclaredArgument& argument : command.arguments) {
            const std::string value = argument.takesValue() ? fmt::format(":{}:{}", escaped(argument.form, ":"),
                                                                          zshAction(offerFor(argument)))
                                                            : "";
            for (const std::string_view name : split(argument.names, ',')) {
                const std::string flag =
                    argument.isPositional() ? "" : fmt::format("{}[{}]", name, escaped(argument.help, "[]:\\"));
                cases += " \\\n        " + shellWord(fmt::format("{}{}{}", argument.repeats ? "*" : "", flag, value));
            }
        }
        cases += " ;;\n";
    }
    return fmt::format(R"(#compdef opscope
# Completion for zsh, from `opscope generate zsh`.
_opscope_backends() {{
    compadd -- $({}) || _files
}}

_opscope() {{
    local -a subcommands=(
{}    )
    if ((CURRENT == 2)); then
        _describe command subcommands || _files
        return
    fi
    shift words
    ((CURRENT--))
    case $words[1] in
{}    esac
}}

if [[ $funcstack[1] == _opscope ]]; then _opscope "$@"; else compdef _opscope opscope; fi
)",
                       kListBackends, names, cases);
}

std::string fishCompletion(std::span<const CommandHelp> commands) {
    std::string script = "# Completion for fish, from `opscope generate fish`.\n";
    for (const CommandHelp& command : commands) {
        script += fmt::format("complete -c opscope -n __fish_use_subcommand -a {} -d {}\n", command.about.name,
                              fishWord(command.about.summary));
        for (const DeclaredArgument& argument : command.arguments) {
            script += fmt::format("complete -c opscope -n '__fish_seen_subcommand_from {}'", command.about.name);
            if (!argument.isPositional()) {
                for (const std::string_view name : split(argument.names, ',')) {
                    script += name.starts_with("--") ? fmt::format(" -l {}", name.substr(2))
                                                     : fmt::format(" -s {}", name.substr(1));
                }
                script += fmt::format("{} -d {}", argument.takesValue() ? " -r" : "", fishWord(argument.help));
            }
            script += (argument.takesValue() ? fishAction(offerFor(argument)) : "") + "\n";
        }
    }
    return script;
}

}  // namespace opscope::cli
