#include "program.h"

#include <cstdlib>

#include <nlohmann/json.hpp>
#include <sys/wait.h>

#include <opscope/base/file.h>
#include <opscope/base/text.h>

#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using Json = nlohmann::json;

Json schemaFile(const std::string& name) {
    return Json::parse(readFile(sourcePath("resources/schemas/" + name)));
}

bool hasType(const Json& value, const std::string& type) {
    return type == "integer" ? value.is_number_integer() : type == value.type_name();
}

/// The keywords that our schemas use. A key that a schema does not describe is a failure too.
void validate(const Json& value, const Json& schema, const std::string& path) {
    if (schema.contains("$ref")) {
        const std::string target = schema["$ref"];
        const Json file = schemaFile(target.substr(0, target.find('#')));
        return validate(value, file.at(Json::json_pointer(target.substr(target.find('#') + 1))), path);
    }
    if (schema.contains("type")) {
        const Json types = schema["type"].is_array() ? schema["type"] : Json::array({schema["type"]});
        EXPECT_TRUE(std::any_of(types.begin(), types.end(), [&](const Json& type) { return hasType(value, type); }))
            << path;
    }
    if (schema.contains("enum")) {
        EXPECT_NE(std::find(schema["enum"].begin(), schema["enum"].end(), value), schema["enum"].end())
            << path << " is " << value;
    }
    if (value.is_array() && schema.contains("items")) {
        for (const Json& item : value) validate(item, schema["items"], path + "[]");
    }
    if (!value.is_object() || !schema.contains("properties")) return;
    for (const Json& key : schema.value("required", Json::array()))
        EXPECT_TRUE(value.contains(key)) << path << " lacks " << key;
    for (const auto& [key, member] : value.items()) {
        ASSERT_TRUE(schema["properties"].contains(key)) << path << "." << key << " is not in the schema";
        validate(member, schema["properties"][key], path + "." + key);
    }
}

}  // namespace

Finished runOpscope(const std::vector<std::string>& arguments) {
    const TemporaryFolder folder;
    std::string command = shellWord(buildPath("bin/opscope"));
    for (const std::string& argument : arguments) command += " " + shellWord(argument);
    const int status =
        std::system((command + " >" + shellWord(folder.file("out")) + " 2>" + shellWord(folder.file("err"))).c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, readFile(folder.file("out")), readFile(folder.file("err"))};
}

Json jsonOf(std::vector<std::string> arguments, int status) {
    arguments.emplace_back("--json");
    const Finished finished = runOpscope(arguments);
    EXPECT_EQ(finished.status, status) << finished.err;
    Json report = Json::parse(finished.out);
    validate(report, schemaFile(arguments[0] + ".json"), arguments[0]);
    return report;
}

void expectValid(const Json& document, const std::string& schema) {
    validate(document, schemaFile(schema), schema);
}

void expectRefusal(const std::vector<std::string>& arguments, const std::string& part) {
    const Finished finished = runOpscope(arguments);
    EXPECT_EQ(finished.status, 2) << finished.out;
    EXPECT_EQ(finished.out, "");
    EXPECT_TRUE(contains(finished.err, part));
    EXPECT_TRUE(contains(finished.err, "error: "));
    EXPECT_EQ(finished.err.find("error: "), finished.err.rfind("error: ")) << finished.err;
}

}  // namespace opscope::test
