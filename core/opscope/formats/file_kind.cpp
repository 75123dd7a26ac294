#include <algorithm>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/formats/file_kind.h>
#include <opscope/formats/npy.h>
#include <opscope/formats/safetensors.h>

namespace opscope {

std::string readFileStart(const InputFile& file) {
    if (file.size() == 0) fail("the file is empty", "export or download it again");
    std::string start = file.readText(0, std::min<std::uint64_t>(file.size(), 512));
    if (looksLikeLfsPointer(start)) {
        fail("the file is a Git LFS pointer, not the data that it stands for", "run `git lfs pull` in its repository");
    }
    return start;
}

bool looksLikeLfsPointer(std::string_view start) {
    return start.starts_with("version ") && start.find("\noid sha256:") != std::string_view::npos;
}

bool looksLikeZip(std::string_view start) {
    return start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06");
}

bool looksLikeMlirText(std::string_view start) {
    if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
    start = trim(start);
    // A licence in comments can fill all of `start`, and no other format that is read has such comments.
    for (const std::string_view opening :
         {"//", "module ", "module\t", "module\r", "module\n", "module{", "module@", "builtin.module", "func.func",
          "\"builtin.module\"", "\"func.func\"", "sdy.mesh"}) {
        if (start.starts_with(opening)) return true;
    }
    // An alias, as in `#loc = loc(unknown)`, has to be told from another format's comment.
    const std::size_t equals = start.find('=');
    if (equals == std::string_view::npos || !(start.starts_with('#') || start.starts_with('!'))) return false;
    if (trim(start.substr(0, equals)).find_first_of(" \t\r\n") != std::string_view::npos) return false;
    const std::string_view value = trim(start.substr(equals + 1));
    return value.starts_with("loc(") || value.substr(0, value.find('\n')).find('<') != std::string_view::npos;
}

bool looksLikeMlirBytecode(std::string_view start) {
    return start.starts_with("ML\xefR");
}

std::string_view describeForeignFile(std::string_view start) {
    const auto has = [&](std::size_t offset, std::string_view mark) {
        return start.size() >= offset && start.substr(offset).starts_with(mark);
    };
    if (looksLikeZip(start)) {
        if (start.find("data.pkl") != std::string_view::npos) return "a PyTorch checkpoint";
        return start.find(".npy") != std::string_view::npos ? "a NumPy archive" : "a zip archive";
    }
    if (looksLikeNpy(start)) return "a NumPy array";
    if (has(0, "\x80") && start.size() > 1 && start[1] >= 2 && start[1] <= 5) return "a Python pickle";
    if (has(0, "\xff\xfe") || has(0, "\xfe\xff")) return "UTF-16 text";
    if (has(0, "\x1f\x8b")) return "a gzip archive";
    if (has(0, "\x89HDF")) return "an HDF5 file";
    if (has(0, "GGUF")) return "a GGUF file";
    if (has(4, "TFL3")) return "a TensorFlow Lite model";
    if (has(4, "ORTM")) return "a model in ONNX Runtime's own format";
    if (looksLikeSafetensors(start)) return "a safetensors file";
    const bool text = std::all_of(start.begin(), start.end(), [](char c) {
        return static_cast<unsigned char>(c) >= ' ' || c == '\n' || c == '\r' || c == '\t';
    });
    if (!text) return {};
    const bool page = start.find("<html") != std::string_view::npos || trim(start).starts_with("<!");
    return page ? "a web page" : "text";
}

}  // namespace opscope
