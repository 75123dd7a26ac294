#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/formats/onnx/onnx_datum.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/formats/tensor_folder.h>

namespace opscope {
namespace {

namespace fs = std::filesystem;

/// Sorted, and without hidden files, such as the "._x.npy" that macOS leaves beside each file.
std::vector<std::string> namesIn(const std::string& folder) {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::end(entry); entry.increment(error)) {
        std::string name = entry->path().filename().string();
        if (!name.starts_with('.')) names.push_back(std::move(name));
    }
    if (error) fail(fmt::format("cannot list {}: {}", quote(folder), error.message()));
    std::sort(names.begin(), names.end());
    return names;
}

std::string pathIn(const std::string& folder, const std::string& name) {
    return (fs::path(folder) / name).string();
}

/// Those of the names that are `prefix`, digits and `suffix`.
std::vector<std::string> numbered(std::vector<std::string> names, std::string_view prefix, std::string_view suffix) {
    std::erase_if(names, [&](const std::string& name) {
        const std::size_t end = name.find_first_not_of("0123456789", prefix.size());
        return !name.starts_with(prefix) || end == prefix.size() || end == std::string::npos ||
               name.substr(end) != suffix;
    });
    return names;
}

/// Opens its file for each read, since a dump may have more files than a process may keep open.
class ReopenedSource final : public TensorSource {
public:
    explicit ReopenedSource(std::string path) : path_(std::move(path)) {}

    Tensor load(ElementType type, const Shape& shape) const override {
        const std::vector<NamedTensor> now = readTensorFile(path_);
        if (now.size() != 1 || now[0].tensor.type() != type || now[0].tensor.shape() != shape) {
            fail(fmt::format("{} has changed since it was opened", quote(path_)), "reload it");
        }
        return now[0].tensor.load();
    }

private:
    std::string path_;
};

NamedTensor readMember(const std::string& path) {
    if (isFolder(path)) fail(fmt::format("{} is a folder", quote(path)), "keep only files in a folder of tensors");
    const std::vector<NamedTensor> held = readTensorFile(path);
    if (held.size() != 1) {
        fail(fmt::format("{} holds {}, not one", quote(path), countOf(held.size(), "tensor")),
             "save each tensor with numpy.save");
    }
    const LazyTensor& tensor = held[0].tensor;
    return {fs::path(path).stem().string(), {tensor.type(), tensor.shape(), std::make_shared<ReopenedSource>(path)}};
}

}  // namespace

bool isFolder(const std::string& path) {
    std::error_code ignored;
    return fs::is_directory(path, ignored);
}

bool isOnnxTestFolder(const std::string& path) {
    if (!isFolder(path)) return false;
    const std::vector<std::string> names = namesIn(path);
    return !numbered(names, "input_", ".pb").empty() || !numbered(names, "output_", ".pb").empty();
}

std::vector<std::string> onnxTestFiles(const std::string& folder, std::string_view role) {
    const std::vector<std::string> names = numbered(namesIn(folder), fmt::format("{}_", role), ".pb");
    std::vector<std::string> paths;
    for (std::size_t i = 0; i < names.size(); ++i) {
        const std::string name = fmt::format("{}_{}.pb", role, i);
        if (!std::binary_search(names.begin(), names.end(), name)) {
            fail(fmt::format("{} has no {}", quote(folder), name), "number its files from 0, with no gaps");
        }
        paths.push_back(pathIn(folder, name));
    }
    return paths;
}

std::vector<NamedTensor> readTensorFolder(const std::string& folder, std::vector<Diagnostic>& warnings) {
    std::vector<NamedTensor> tensors;
    if (isOnnxTestFolder(folder)) {
        for (const std::string& path : onnxTestFiles(folder, "input")) tensors.push_back(readOnnxTensor(path));
        return tensors;
    }
    const std::vector<std::string> names = namesIn(folder);
    for (const std::string& name : names) {
        if (name.ends_with(".npy")) tensors.push_back(readMember(pathIn(folder, name)));
    }
    if (!tensors.empty()) return tensors;

    // Polygraphy pads these numbers to one width, so the names sort by iteration.
    const std::vector<std::string> iterations = numbered(names, "", ".json");
    if (iterations.empty()) {
        const std::vector<std::string> sets = numbered(names, "test_data_set_", "");
        fail(
            "the folder holds no .npy files, input_N.pb files or iterations of Polygraphy's",
            sets.empty() ? "name the file or folder that holds the tensors" : "name " + quote(pathIn(folder, sets[0])));
    }
    if (iterations.size() > 1) {
        warnings.push_back({.cause = fmt::format("the folder holds {}, and only the first is used",
                                                 countOf(iterations.size(), "iteration")),
                            .place = printable(folder),
                            .remedy = "to use another, name its file"});
    }
    const std::string first = pathIn(folder, iterations[0]);
    if (isFolder(first)) fail(fmt::format("{} is a folder", quote(first)), "name a file");
    return readTensorFile(first, &warnings);
}

}  // namespace opscope
