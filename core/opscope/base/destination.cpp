#include <algorithm>
#include <charconv>
#include <filesystem>

#include <fmt/core.h>

#include <opscope/base/destination.h>
#include <opscope/base/error.h>
#include <opscope/base/file.h>
#include <opscope/base/text.h>

namespace opscope {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;  // As in Linux.

fs::path resolved(const std::string& path) {
    std::error_code error;
    fs::path written = fs::absolute(destinationOf(path).path, error);
    const fs::path real = fs::weakly_canonical(written, error);
    if (error) return written;  // As for a pipe with no name.
    return real.has_filename() ? real : real.parent_path();
}

bool isReadFrom(const std::string& output, const std::string& input) {
    std::error_code error;
    if (fs::equivalent(output, input, error)) return true;
    if (!fs::is_directory(input, error)) return false;
    for (fs::recursive_directory_iterator at(input, fs::directory_options::skip_permission_denied, error);
         !error && at != fs::end(at); at.increment(error)) {
        const fs::path extension = at->path().extension();
        std::error_code ignored;
        if ((extension == ".npy" || extension == ".pb") && fs::equivalent(output, at->path(), ignored)) return true;
    }
    return false;
}

}  // namespace

Destination destinationOf(const std::string& path) {
    std::error_code ignored;
    fs::path at = path;
    for (int links = 0; links < kMostLinks && fs::is_symlink(at, ignored); ++links) {
        if (fs::equivalent(at.parent_path(), "/proc/self/fd", ignored)) {
            Destination open{.path = at.string(), .stream = true};
            const std::string number = at.filename().string();
            std::from_chars(number.data(), number.data() + number.size(), open.descriptor);
            return open;
        }
        at = at.parent_path() / fs::read_symlink(at, ignored);
    }
    return {.path = at.string(), .stream = fs::is_other(at, ignored)};
}

bool liesWithin(const std::string& path, const std::string& folder) {
    const fs::path inner = resolved(path);
    const fs::path outer = resolved(folder);
    return !outer.empty() && std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end()).first == outer.end();
}

void checkDestinations(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs) {
    std::vector<fs::path> taken;
    for (const std::string& output : outputs) {
        if (output.empty()) continue;
        std::error_code ignored;
        const auto destroyed = [&](const std::string& input) { return isReadFrom(output, input); };
        if (fs::is_regular_file(output, ignored) && std::any_of(inputs.begin(), inputs.end(), destroyed)) {
            fail(fmt::format("writing {} would destroy a file that this command reads", quote(output)),
                 "choose another name");
        }
        const OutputFile probe(output);
        const fs::path place = resolved(output);
        if (place != "/dev/null" && std::find(taken.begin(), taken.end(), place) != taken.end())
            fail(fmt::format("two flags both write {}", quote(output)), "give each its own file");
        taken.push_back(place);
    }
}

}  // namespace opscope
