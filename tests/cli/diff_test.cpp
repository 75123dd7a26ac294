#include <cstdlib>
#include <filesystem>
#include <set>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <opscope/base/file.h>
#include <opscope/base/text.h>
#include <opscope/builder/graph_builder.h>
#include <opscope/formats/onnx/onnx_export.h>

#include "program.h"
#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using Json = nlohmann::json;

/// Layers of MatMul and LeakyRelu on x[1, 32].
struct Net {
    std::size_t layers = 2;
    float alpha = 0.25F;  ///< Of the first layer.
    double corner = 1;    ///< The first element of the first weight, which is otherwise the identity.
    bool squash = false;  ///< A Tanh after every layer.
    std::string prefix = "n";
    bool external = false;

    std::string save(const std::string& path) const {
        GraphBuilder builder;
        ValueId y = builder.input(ElementType::Float32, {1, 32}, "x");
        for (std::size_t i = 0; i < layers; ++i) {
            const NameScope scope = builder.scope("layer" + std::to_string(i));
            std::vector<double> weights(1024);
            for (std::size_t at = 0; at < weights.size(); at += 33) weights[at] = static_cast<double>(i + 1);
            if (i == 0) weights[0] = corner;
            y = builder.matMul(y, builder.weight(f32({32, 32}, weights), prefix + "w"), prefix + "product");
            if (squash) y = builder.op("Tanh", {y}, {}, prefix + "squash");
            y = builder.leakyRelu(y, i == 0 ? alpha : 0.25F, prefix + "leak");
        }
        builder.output(y, "y");
        if (path.ends_with(".opscope")) {
            builder.save(path);
        } else {
            const std::uint64_t weightBytes = layers * 4096;
            const SavedOnnx saved = saveOnnx(*builder.graph(), path, {.largestFile = external ? weightBytes : INT_MAX});
            EXPECT_EQ(saved.dataPath.empty(), !external);
        }
        return path;
    }
};

std::size_t occurrences(const std::string& text, const std::string& part) {
    std::size_t count = 0;
    for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
    return count;
}

class DiffCommand : public ::testing::Test {
protected:
    std::string other(const Net& net) const { return net.save(folder.file("b.onnx")); }

    static std::string textOf(std::vector<std::string> arguments, int status = 1) {
        arguments.insert(arguments.begin(), "diff");
        const Finished run = runOpscope(arguments);
        EXPECT_EQ(run.status, status) << run.err;
        return run.out;
    }

    TemporaryFolder folder;
    std::string base = Net().save(folder.file("a.onnx"));
};

TEST_F(DiffCommand, ARenamedTraceIsTheSame) {
    const std::string trace = Net{.prefix = "other"}.save(folder.file("b.opscope"));
    EXPECT_EQ(textOf({base, trace}, 0), "--- " + base + "\n+++ " + trace + "\nNo differences.\n");
    EXPECT_EQ(jsonOf({"diff", base, trace})["same"], true);
}

TEST_F(DiffCommand, AChangedNodeShowsOnlyWhatChangedAndWhere) {
    const std::string text = textOf({base, other({.alpha = 0.5F})});
    EXPECT_TRUE(contains(text, "\n1 node changed.\n"));
    EXPECT_TRUE(contains(text, "\n@@ layer0, "));
    EXPECT_TRUE(contains(text, "diff_test.cpp:"));
    EXPECT_TRUE(contains(text, "\n-   alpha: 0.25\n+   alpha: 0.5\n"));
    EXPECT_EQ(occurrences(text, "MatMul"), 0);
    EXPECT_EQ(occurrences(text, "\x1b"), 0);
    EXPECT_TRUE(contains(textOf({base, folder.file("b.onnx"), "--color", "always"}), "\x1b[32m+   alpha: 0.5\x1b[0m"));
}

TEST_F(DiffCommand, AWeightComesWithTheSizeOfItsChange) {
    const std::string changed = other({.corner = 0.5});
    // The norm of the identity is the root of 32.
    EXPECT_TRUE(contains(textOf({base, changed}), "1 of 1,024 elements, by up to 0.5 (8.84% of the norm)"));
    const Json pair = jsonOf({"diff", base, changed}, 1)["changed"].at(0);
    EXPECT_EQ(pair["a"]["name"], "layer0/nproduct");
    EXPECT_EQ(pair["changes"].at(0)["kind"], "weight");
    EXPECT_EQ(pair["changes"].at(0)["delta"]["largest"], 0.5);
}

TEST_F(DiffCommand, CopiesOfAnEditFoldUnlessAllAreAskedFor) {
    const std::string a = Net{.layers = 40}.save(folder.file("deep.onnx"));
    const std::string b = other({.layers = 40, .squash = true});
    const std::string text = textOf({a, b});
    EXPECT_TRUE(contains(text, "40 x Tanh added\n"));
    EXPECT_TRUE(contains(text, "\n  after MatMul 'layer0/nproduct' (#0), from "));
    EXPECT_TRUE(contains(text, "and 39 like it, at "));
    EXPECT_TRUE(contains(text, "+40 (+50%)"));
    EXPECT_EQ(occurrences(text, "\n+ Tanh"), 1);
    EXPECT_EQ(occurrences(textOf({a, b, "--all"}), "\n+ Tanh"), 40);

    const Json report = jsonOf({"diff", a, b}, 1);
    EXPECT_EQ(report["added"].size(), 40);
    EXPECT_EQ(report["rewrites"].at(0)["count"], 40);
    EXPECT_EQ(report["totals"]["b"]["nodes"], 120);
    EXPECT_EQ(report["totals"]["b"]["parameters"], 40 * 1024);
}

TEST_F(DiffCommand, AHugeDifferenceStaysShort) {
    const std::string text = textOf({base, other({.layers = 300, .squash = true, .prefix = std::string(500, 'n')})});
    EXPECT_LT(occurrences(text, "\n"), 80);
    EXPECT_LT(text.size(), 10'000);
    EXPECT_TRUE(contains(text, "--all"));
}

TEST_F(DiffCommand, IgnoresKindsAndSaysSo) {
    const std::string changed = other({.alpha = 0.5F, .corner = 3});
    EXPECT_TRUE(contains(textOf({base, changed, "--ignore", "weight"}), "1 node changed (ignoring weights)."));
    EXPECT_TRUE(contains(textOf({"--ignore", "weights,attribute", base, changed}, 0),
                         "No differences (ignoring weights, attributes)."));
    expectRefusal({"diff", base, changed, "--ignore", "colours"}, "weights, shapes, types, attributes, wiring");
}

TEST_F(DiffCommand, WeightsThatAreMissingAreNeverTheSame) {
    const std::string bare = other({.external = true});
    EXPECT_TRUE(contains(textOf({base, bare}, 0), "No differences."));
    std::filesystem::remove(bare + ".data");
    EXPECT_TRUE(contains(textOf({base, bare}, 2), "Not compared: "));
    const Json report = jsonOf({"diff", bare, bare}, 2);
    EXPECT_TRUE(report["same"].is_null());
    EXPECT_FALSE(report["unchecked"].empty());
    EXPECT_TRUE(contains(textOf({base, bare, "--ignore", "weights"}, 0), "ignoring weights"));
}

TEST_F(DiffCommand, NamesStayTextInMarkdownAndOnATerminal) {
    const std::string b = other({.squash = true, .prefix = "\n```\n<b>@x\x1b[2J"});
    const std::string markdown = textOf({base, b, "--markdown"});
    EXPECT_TRUE(contains(markdown, "\n````diff\n@@ "));
    EXPECT_TRUE(contains(markdown, "\n+ Tanh 'layer0/\\n```\\n<b>@x\\x1b[2Jsquash'"));
    EXPECT_TRUE(contains(markdown, "| nodes | 4 | 6 | +2 (+50%) |"));
    EXPECT_EQ(occurrences(textOf({base, b, "-o", folder.file("d.md")}), "\x1b"), 0);
    EXPECT_EQ(readFile(folder.file("d.md")), markdown);
}

TEST_F(DiffCommand, DrawsTheChange) {
    textOf({base, other({.squash = true}), "-o", folder.file("d.svg")});
    EXPECT_TRUE(contains(readFile(folder.file("d.svg")), "<svg"));
    EXPECT_TRUE(contains(readFile(folder.file("d.svg")), "Tanh"));
}

TEST_F(DiffCommand, WithRunTheOutputsAloneDecide) {
    const std::string changed = other({.corner = 3});
    const Json report = jsonOf({"diff", base, changed, "--run"}, 1);
    EXPECT_EQ(report["damage"].at(0)["a"]["name"], "layer0/nproduct");
    const std::string text = textOf({base, changed, "--run", "--threshold", "1000%"}, 0);
    EXPECT_TRUE(contains(text, "1 node changed."));
    EXPECT_EQ(occurrences(text, "@@"), 0);

    writeFile(folder.file("in.json"), "[]");
    expectRefusal({"diff", base, changed, "--run", "--inputs", folder.file("in.json"), "-o", folder.file("in.json")},
                  "would destroy");
}

TEST_F(DiffCommand, RefusesWhatItCannotDo) {
    const std::string disguised = Net().save(folder.file("model.md"));
    const std::string bytes = readFile(disguised);
    expectRefusal({"diff", base, disguised, "-o", disguised}, "would destroy");
    expectRefusal({"diff", disguised, base, "-o", disguised}, "would destroy");
    EXPECT_EQ(readFile(disguised), bytes);
    expectRefusal({"diff", base, base, "-o", folder.file("d.txt")}, ".svg, .md or .json");
    expectRefusal({"diff", base}, "two files");
    expectRefusal({"diff", base, base, base}, "two files");
    expectRefusal({"diff", base, folder.file("none.onnx")}, "none.onnx");
    expectRefusal({"diff", base, base, "--json", "--markdown"}, "both print");
}

TEST(DiffCorpus, EveryPairGivesItsTruth) {
    SKIP_WITHOUT_CORPUS();
    for (const auto& entry : std::filesystem::directory_iterator(corpusPath("diff"))) {
        const std::string pair = entry.path().string();
        const Json truth = Json::parse(readFile(pair + "/truth.json"));
        const bool same = truth["added"].empty() && truth["removed"].empty() && truth["changed"].empty();
        const Json report = jsonOf({"diff", pair + "/a.onnx", pair + "/b.onnx"}, same ? 0 : 1);
        for (const std::string key : {"added", "removed", "changed"}) {
            std::set<Json> found;
            for (const Json& item : report[key])
                found.insert(key == "changed" ? Json::array({item["a"]["name"], item["b"]["name"]}) : item["name"]);
            EXPECT_EQ(found, std::set<Json>(truth[key].begin(), truth[key].end())) << pair << ", " << key;
        }
    }
}

/// A repository set up as the manual says, with `m.onnx` committed.
class DiffInGit : public ::testing::Test {
protected:
    void SetUp() override {
        std::filesystem::create_directory(folder.file("repo"));
        Net().save(file("m.onnx"));
        shell("git init -q -b trunk && git config user.name Test && git config user.email test@example.invalid");
        std::size_t commands = 0;
        const std::string manual = readFile(sourcePath("docs/diff.md"));
        for (const std::string_view line : split(manual, '\n')) {
            if (!line.starts_with("git config ") && !line.ends_with(">> .gitattributes")) continue;
            shell(std::string(line));
            ++commands;
        }
        ASSERT_EQ(commands, 3);
        commit();
    }

    std::string file(const std::string& name) const { return folder.file("repo/" + name); }
    void commit() const { shell("git add -A && git commit -q -m next"); }

    /// With none of the user's environment or git configuration. It must succeed.
    std::string shell(const std::string& script) const {
        const std::string command = "cd " + shellWord(file("")) +
                                    " && env -i GIT_CONFIG_NOSYSTEM=1 HOME=" + shellWord(folder.path()) +
                                    " PATH=" + shellWord(buildPath("bin")) + ":\"$PATH\" sh -c " + shellWord(script) +
                                    " </dev/null >../out 2>&1";
        const int status = std::system(command.c_str());
        std::string out = readFile(folder.file("out"));
        EXPECT_EQ(status, 0) << script << "\n" << out;
        return out;
    }

    TemporaryFolder folder;
};

TEST_F(DiffInGit, ShowsAnEditAsDriverAndAsDifftool) {
    Net{.alpha = 0.5F}.save(file("m.onnx"));
    const std::string text = shell("git diff");
    EXPECT_TRUE(text.starts_with("--- a/m.onnx\n+++ b/m.onnx\n1 node changed.\n")) << text;
    EXPECT_TRUE(contains(text, "+   alpha: 0.5\n"));
    commit();
    EXPECT_TRUE(contains(shell("git show --ext-diff"), "+   alpha: 0.5\n"));
    const std::string tool = shell("git difftool -y -t opscope HEAD~1");
    EXPECT_TRUE(tool.starts_with("--- a/m.onnx\n+++ b/m.onnx\n1 node changed.\n")) << tool;
}

TEST_F(DiffInGit, ShowsAddedDeletedAndRenamedFiles) {
    shell("git mv m.onnx './-new name.onnx'");
    EXPECT_EQ(shell("git diff --cached -M"), "--- a/m.onnx\n+++ b/-new name.onnx\nNo differences.\n");
    const std::string text = shell("git diff --cached --no-renames");
    EXPECT_TRUE(contains(text, "--- /dev/null\n+++ b/-new name.onnx\nThe model is new.\n"));
    EXPECT_TRUE(contains(text, "--- a/m.onnx\n+++ /dev/null\nThe model was deleted.\n"));
}

TEST_F(DiffInGit, NamesAnUnmergedPath) {
    shell("git checkout -q -b side");
    Net{.alpha = 0.5F}.save(file("m.onnx"));
    commit();
    shell("git checkout -q trunk");
    Net{.alpha = 0.75F}.save(file("m.onnx"));
    commit();
    shell("! git merge side");
    EXPECT_EQ(shell("git diff --cached"), "* Unmerged path m.onnx\n");
}

TEST_F(DiffInGit, GoesOnPastFilesThatItCannotRead) {
    writeFile(file("big.onnx"),
              "version https://git-lfs.github.com/spec/v1\noid sha256:" + std::string(64, 'a') + "\nsize 9\n");
    std::filesystem::create_symlink("m.onnx", file("link.onnx"));
    Net{.alpha = 0.5F}.save(file("m.onnx"));
    const std::string text = shell("git add -A && git diff --cached");
    EXPECT_TRUE(contains(text, "+++ b/big.onnx\nNot compared: the file is a Git LFS pointer"));
    EXPECT_TRUE(contains(text, "+++ b/link.onnx\nNot compared: the file is a symbolic link to 'm.onnx'"));
    EXPECT_TRUE(contains(text, "1 node changed."));
}

TEST_F(DiffInGit, NeverTakesTheWorkTreesWeightsForARevisions) {
    Net{.external = true}.save(file("m.onnx"));
    commit();
    Net{.corner = 2, .prefix = "other", .external = true}.save(file("m.onnx"));
    EXPECT_TRUE(contains(shell("git diff m.onnx"), "in what could be compared.\nNot compared: the external weights"));

    // Git may name the work tree's file for a revision that has the same bytes.
    const std::string hash(40, 'a');
    const Finished run =
        runOpscope({"diff", "m.onnx", file("m.onnx"), hash, "100644", file("m.onnx"), std::string(40, '0'), "100755"});
    EXPECT_EQ(run.status, 0);
    EXPECT_TRUE(contains(run.out, "Not compared: the external weights"));
}

}  // namespace
}  // namespace opscope::test
