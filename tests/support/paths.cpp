#include "support/paths.h"

#include <unistd.h>

namespace opscope::test {

std::string sourcePath(std::string_view relative) {
    return std::string(OPSCOPE_SOURCE_DIR "/").append(relative);
}

std::string buildPath(std::string_view relative) {
    return std::string(OPSCOPE_BINARY_DIR "/").append(relative);
}

std::string corpusPath(std::string_view relative) {
    return sourcePath("../shared/corpus/").append(relative);
}

bool haveCorpus() {
    return access(corpusPath("models").c_str(), R_OK) == 0;
}

}  // namespace opscope::test
