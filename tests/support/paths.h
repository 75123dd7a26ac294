#pragma once

#include <string>
#include <string_view>

namespace opscope::test {

/// A path under the checkout, under the build folder, or under the shared corpus beside the checkout.
std::string sourcePath(std::string_view relative);
std::string buildPath(std::string_view relative);
std::string corpusPath(std::string_view relative);

bool haveCorpus();

}  // namespace opscope::test

#define SKIP_WITHOUT_CORPUS() \
    if (!opscope::test::haveCorpus()) GTEST_SKIP() << "the corpus, ../shared/corpus, is not there"
