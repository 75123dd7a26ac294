#include <atomic>
#include <cstdio>

#include <unistd.h>

#include <opscope/base/file.h>
#include <opscope/base/parallel.h>
#include <opscope/base/random.h>
#include <opscope/base/result.h>
#include <opscope/base/text.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

TEST(Text, EscapesWhatATerminalWouldObey) {
    EXPECT_EQ(printable("a\nb\x1b[31m"), "a\\nb\\x1b[31m");
    EXPECT_EQ(printable("größe 畳み込み"), "größe 畳み込み");
    EXPECT_EQ(printable("\xff\xc0\x80"), "\\xff\\xc0\\x80");
    EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
}

TEST(Text, QuotesShellWords) {
    EXPECT_EQ(shellWord("models/a.onnx"), "models/a.onnx");
    EXPECT_EQ(shellWord("it's $(x)"), "'it'\\''s $(x)'");
}

TEST(Text, GlobsTakeBracketsLiterally) {
    EXPECT_TRUE(matchesGlob("*conv?/*[0]", "/layer1/conv2/out[0]"));
    EXPECT_FALSE(matchesGlob("*conv", "conv1"));
    EXPECT_TRUE(matchesGlob("*", ""));
}

TEST(Text, SuggestsOnlyNearNames) {
    const std::vector<std::string> names{"reference", "onednn"};
    EXPECT_EQ(closestMatch("onedn", names), "onednn");
    EXPECT_EQ(closestMatch("tensorrt", names), "");
}

TEST(Text, FormatsAmounts) {
    EXPECT_EQ(countOf(1234567, "node"), "1,234,567 nodes");
    EXPECT_EQ(formatBytes(3 << 19), "1.5 MiB");
}

TEST(Random, IsSplitMix64) {
    Random random(0);
    EXPECT_EQ(random.bits(), 0xE220A8397B1DCDAFU);  // The algorithm's published first outputs for seed 0.
    EXPECT_EQ(random.bits(), 0x6E789E6AA1B965F4U);
}

TEST(ParallelFor, VisitsEachItemOnceEvenWhenNested) {
    std::vector<std::atomic<int>> visits(1000);
    parallelFor(10, 1, [&](std::size_t row, std::size_t) {
        parallelFor(100, 7, [&](std::size_t first, std::size_t last) {
            for (; first < last; ++first) ++visits[row * 100 + first];
        });
    });
    for (const std::atomic<int>& count : visits) ASSERT_EQ(count, 1);
}

TEST(ParallelFor, RethrowsOnTheCallingThread) {
    const Diagnostic why = errorOf([] {
        parallelFor(100, 1, [](std::size_t item, std::size_t) {
            if (item == 77) fail("item 77");
        });
    });
    EXPECT_EQ(why.cause, "item 77");
}

TEST(Result, HoldsWhatWasThrown) {
    EXPECT_EQ(*catching([] { return 3; }), 3);
    EXPECT_EQ(catching([]() -> int { fail("cause", "remedy"); }).error().remedy, "remedy");
}

TEST(OutputFile, LeavesTheOldFileUntilCommitted) {
    const TemporaryFolder folder;
    const std::string path = folder.file("out");
    writeFile(path, "old");
    std::string temporary;
    {
        OutputFile abandoned(path);
        abandoned.write("new");
        temporary = abandoned.temporaryPath();
    }
    EXPECT_EQ(readFile(path), "old");
    EXPECT_NE(access(temporary.c_str(), F_OK), 0);
}

TEST(InputFile, AsksForAReloadWhenTruncatedMeanwhile) {
    const TemporaryFolder folder;
    writeFile(folder.file("model"), "0123456789");
    const InputFile file(folder.file("model"));
    ASSERT_EQ(truncate(file.path().c_str(), 2), 0);
    EXPECT_EQ(errorOf([&] { file.readText(4, 4); }).remedy, "reload it");
}

TEST(InputFile, RefusesAFolder) {
    const TemporaryFolder folder;
    EXPECT_TRUE(contains(errorOf([&] { readFile(folder.path()); }).cause, "is a folder"));
}

}  // namespace
}  // namespace opscope::test
