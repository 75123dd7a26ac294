// An array is {"array": an .npy file in base64}. Inputs are a list of iterations, each an object of arrays by name.
// Results are {"lst": [[runner, iterations], ...]}, where an iteration is {"outputs": {name: {"values": array}}}.
// A file in a folder of iterations holds one iteration of inputs, or results with one iteration.

#include <array>
#include <cstring>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/formats/file_kind.h>
#include <opscope/formats/npy.h>
#include <opscope/formats/polygraphy.h>

namespace opscope {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kSaveAgain = "write it with polygraphy run --save-inputs or --save-outputs, or use numpy.savez";

[[noreturn]] void failForeign(std::string_view detail) {
    fail(fmt::format("the file is JSON, but not Polygraphy's inputs or results: {}", detail), kSaveAgain);
}

Json parse(const InputFile& file) {
    // Copying a value, as an ordered object does when it grows, takes stack for each level.
    const auto limitDepth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
        if (depth > static_cast<int>(limits::kNesting))
            failForeign(fmt::format("it is nested too deeply, past the limit of {}", limits::kNesting));
        return true;
    };
    try {
        return Json::parse(file.readText(0, file.size()), limitDepth);
    } catch (const Json::parse_error& error) {
        fail(fmt::format("the file is not valid JSON: it is cut short or damaged at byte {}", withCommas(error.byte)),
             "copy or save it again");
    } catch (const Json::out_of_range&) {
        failForeign("it holds a number that is too large");
    }
}

const Json* member(const Json& object, const char* key) {
    const auto found = object.find(key);
    return found == object.end() ? nullptr : &*found;
}

/// Whether this is one of Polygraphy's objects, rather than tensors by name, one of which may have any name.
bool isOfClass(const Json& object, const std::string& name) {
    const Json* stated = member(object, "polygraphy_class");
    return (stated != nullptr && *stated == name) || object.contains("__polygraphy_encoded_" + name);
}

std::string decodeBase64(std::string_view text) {
    constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<int, 256> values{};
    values.fill(-1);
    for (int i = 0; i < 64; ++i) values[static_cast<unsigned char>(kDigits[i])] = i;

    std::string bytes;
    bytes.reserve(text.size() / 4 * 3);
    unsigned pending = 0;
    int bits = 0;
    for (const char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
        const int value = values[static_cast<unsigned char>(digit)];
        if (value < 0) fail("the array is not in base64, so it is damaged or from an early Polygraphy", kSaveAgain);
        pending = pending << 6 | value;
        bits += 6;
        if (bits < 8) continue;
        bits -= 8;
        bytes += static_cast<char>(pending >> bits & 0xFF);
    }
    return bytes;
}

Tensor readArray(const Json& stored) {
    const Json* lazy = member(stored, "values");
    const Json& value = lazy != nullptr ? *lazy : stored;
    if (value.contains("tensor")) {
        fail("the tensor is a PyTorch pickle, which is never loaded", "give Polygraphy NumPy arrays, as by .numpy()");
    }
    const Json* text = member(value, "array");
    if (text == nullptr || !text->is_string()) failForeign("an entry is not an encoded array");
    const std::string bytes = decodeBase64(text->get_ref<const std::string&>());
    if (looksLikeZip(bytes)) fail("the array is in the form of an early Polygraphy", kSaveAgain);
    std::string_view rest = bytes;
    const auto read = [&](std::span<std::byte> out) {
        if (out.size() > rest.size()) fail("the array is cut short", "copy or save the file again");
        std::memcpy(out.data(), rest.data(), out.size());
        rest.remove_prefix(out.size());
    };
    return readNpyElements(read, readNpyHeader(read, bytes.size()));
}

const Json& firstOf(const Json& list, std::string_view noun, const InputFile& file, std::vector<Diagnostic>& warnings) {
    if (!list.is_array() || list.empty()) failForeign(fmt::format("it lists no {}", noun));
    if (list.size() > 1) {
        warnings.push_back(
            {.cause = fmt::format("the file holds {}, and only the first is used", countOf(list.size(), noun)),
             .place = printable(file.path()),
             .remedy = "to use another, save it in a file of its own"});
    }
    return list.front();
}

}  // namespace

bool looksLikeJson(std::string_view start) {
    if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
    const std::size_t first = start.find_first_not_of(" \t\r\n");
    return first != std::string_view::npos && (start[first] == '[' || start[first] == '{');
}

std::vector<NamedTensor> readPolygraphyJson(const InputFile& file, std::vector<Diagnostic>& warnings) {
    const Json document = parse(file);
    const Json* part = &document;
    if (isOfClass(document, "RunResults") && document.contains("lst")) {
        const Json& runner = firstOf(document["lst"], "runner", file, warnings);
        if (!runner.is_array() || runner.size() != 2) failForeign("a runner is not a name with its iterations");
        part = &runner.back();
    }
    if (part->is_array()) part = &firstOf(*part, "iteration", file, warnings);
    if (isOfClass(*part, "IterationResult")) part = member(*part, "outputs");
    if (part == nullptr || !part->is_object()) failForeign("an iteration is not an object of arrays by name");

    std::vector<NamedTensor> tensors;
    for (const auto& [name, value] : part->get_ref<const Json::object_t&>()) {
        try {
            tensors.push_back({name, readArray(value)});
        } catch (...) {
            rethrowAt(fmt::format("entry {} of {}", quote(name), printable(file.path())));
        }
    }
    if (tensors.empty()) failForeign("it holds no arrays");
    return tensors;
}

}  // namespace opscope
