// A library that leaves a file, named by MARKER_FILE, when anything loads it.
#include <cstdio>
#include <cstdlib>

namespace {

[[gnu::constructor]] void leaveMarker() {
    const char* path = std::getenv("MARKER_FILE");
    if (std::FILE* file = path != nullptr ? std::fopen(path, "w") : nullptr) std::fclose(file);
}

}  // namespace
