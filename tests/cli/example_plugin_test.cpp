#include <cstdlib>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <opscope/base/file.h>
#include <opscope/base/text.h>
#include <opscope/trace/trace_file.h>

#include "program.h"
#include "support/paths.h"
#include "support/small_model.h"

namespace opscope::test {
namespace {

TEST(ExamplePlugin, BuildsOutsideTheTreeAgainstTheInstalledHeaders) {
    const TemporaryFolder folder;
    const std::string prefix = shellWord(folder.file("prefix"));
    const std::string build = shellWord(folder.file("build"));
    for (const std::string& step :
         {"--install " + shellWord(buildPath("")) + " --component plugin --prefix " + prefix,
          "-S " + prefix + "/share/opscope/examples/plugin -B " + build + " -DCMAKE_PREFIX_PATH=" + prefix,
          "--build " + build}) {
        const std::string command =
            "CMAKE_GENERATOR=Ninja cmake " + step + " >" + shellWord(folder.file("log")) + " 2>&1";
        ASSERT_EQ(std::system(command.c_str()), 0) << readFile(folder.file("log"));
    }
    saveTrace(Trace{SmallModel().graph}, folder.file("model.opscope"));
    Strings words{"compare", folder.file("model.opscope"), "--backend", folder.file("build/example.so")};
    EXPECT_EQ(jsonOf(words)["checked_values"], 2);  // The Sigmoid's and the Relu's.
    words.insert(words.end(), {"--backend-option", "sigmoid=fast"});
    EXPECT_EQ(jsonOf(words, 1)["culprit"]["name"], "gate");
}

}  // namespace
}  // namespace opscope::test
