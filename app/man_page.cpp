#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/base/version.h>

#include "help_files.h"

namespace opscope::cli {
namespace {

constexpr const char* kOpening = R"(.nh
.ad l
.SH NAME
opscope, opscope-viewer \- see and debug tensor graphs
.SH SYNOPSIS
.B opscope
.I COMMAND
.RI [ ARGUMENT ...]
.br
.B opscope
.I MODEL
.br
.B opscope\-viewer
.RI [ MODEL " [" OTHER "]] [" FLAG ...]
.SH DESCRIPTION
Opscope opens a tensor graph, runs it on an optimised backend and on a double-precision reference,
and tells you which node is wrong and which source line made it.
.B opscope demo
is the place to start.
.PP
.I MODEL
is an ONNX model, StableHLO text, a Caffe or GxM network, or an Opscope trace.
With no command, its summary is printed.
.B opscope\-viewer
takes the arguments of
.BR "opscope view" .
.SH COMMANDS
)";

constexpr const char* kClosing = R"(.SH EXIT STATUS
.TP
.B 0
Fine, or the same.
.TP
.B 1
A fault, a difference or an exceeded budget.
.TP
.B 2
It could not be done.
.SH ENVIRONMENT
.TP
.B OPSCOPE_PLUGIN_PATH
Folders to search for backends before the installed ones, separated by colons.
.TP
.B NO_COLOR
If not empty, output has no colour.
.TP
.B TMPDIR
Where the values of a run are kept while they are compared.
.SH SEE ALSO
The manual starts at
.IR share/doc/opscope/README.md ,
and the examples and JSON schemas are in
.IR share/opscope ,
both under the prefix that Opscope is installed in.
)";

/// Text that roff prints as it is, except that what is between backquotes is bold.
std::string roff(std::string_view text) {
    std::string escaped = text.starts_with('.') ? "\\&" : "";
    bool bold = false;
    for (const char c : text) {
        switch (c) {
        case '\\':
            escaped += "\\e";
            break;
        case '-':
            escaped += "\\-";
            break;
        case '\'':
            escaped += "\\(aq";
            break;
        case '"':
            escaped += "\\(dq";
            break;
        case '`':
            bold = !bold;
            escaped += bold ? "\\fB" : "\\fR";
            break;
        default:
            escaped += c;
        }
    }
    return escaped;
}

std::string usage(const CommandHelp& command) {
    std::string line = fmt::format("opscope {}", command.about.name);
    for (const DeclaredArgument& argument : command.arguments) {
        if (argument.isPositional()) {
            line += argument.required ? fmt::format(" {}", argument.names) : fmt::format(" [{}]", argument.names);
        } else if (argument.required) {
            line += fmt::format(" {} {}", split(argument.names, ',').front(), argument.form);
        }
    }
    return line;
}

std::string entry(const DeclaredArgument& argument) {
    std::string head;
    for (const std::string_view name : split(argument.names, ',')) {
        head += fmt::format("{}\\f{}{}\\fR", head.empty() ? "" : ", ", argument.isPositional() ? 'I' : 'B', roff(name));
    }
    const bool showsForm = argument.isPositional() ? std::string_view(argument.form) != "FILE" : argument.takesValue();
    if (showsForm) head += fmt::format("{} \\fI{}\\fR", argument.isPositional() ? ":" : "", roff(argument.form));
    return fmt::format(".TP\n{}\n{}.{}\n", head, roff(argument.help),
                       argument.repeats && !argument.isPositional() ? " May be repeated." : "");
}

}  // namespace

std::string manPage(std::span<const CommandHelp> commands) {
    std::string page = fmt::format(".TH OPSCOPE 1 \"\" \"Opscope {}\" \"User Commands\"\n{}", version(), kOpening);
    for (const CommandHelp& command : commands) {
        page += fmt::format(".SS \"{}\"\n{}.\n", roff(usage(command)), roff(command.about.summary));
        page += fmt::format(".IP\n{}\n", roff(command.about.example));
        for (const DeclaredArgument& argument : command.arguments) page += entry(argument);
    }
    return page + kClosing;
}

}  // namespace opscope::cli
