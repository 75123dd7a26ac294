#pragma once

#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace opscope::test {

/// How a run of the real `opscope` program ended.
struct Finished {
    int status = 0;
    std::string out;
    std::string err;
};

Finished runOpscope(const std::vector<std::string>& arguments);

/// Runs it with --json, expects this exit status, and checks the output against the command's schema.
nlohmann::json jsonOf(std::vector<std::string> arguments, int status = 0);

/// Checks a document against a file of resources/schemas.
void expectValid(const nlohmann::json& document, const std::string& schema);

/// Expects exit status 2, nothing on standard output, and one error that holds `part`.
void expectRefusal(const std::vector<std::string>& arguments, const std::string& part);

}  // namespace opscope::test
