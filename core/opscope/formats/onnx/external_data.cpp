#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include <opscope/base/file.h>
#include <opscope/base/paths.h>
#include <opscope/base/text.h>
#include <opscope/formats/file_kind.h>
#include <opscope/formats/onnx/external_data.h>
#include <opscope/formats/onnx/packing.h>

namespace opscope::onnx {

namespace fs = std::filesystem;

/// It is opened for each read, since a model may have more files than a process may keep open.
struct WeightsFile {
    std::string location;  ///< As the model names it.
    fs::path path;
    std::uint64_t size = 0;
    fs::file_time_type modified;
    std::optional<Diagnostic> problem;

    Diagnostic because(std::string_view state, std::string remedy) const {
        return {.cause = fmt::format("the weights file {} {}", quote(location), state),
                .place = printable(path.string()),
                .remedy = std::move(remedy)};
    }
};

namespace {

/// Fills in `file` from its location, or says what is wrong with it.
std::optional<Diagnostic> locate(WeightsFile& file, const fs::path& model) {
    const char* const moveIt = "put the weights in the model's folder, and name them by a path relative to it";
    const fs::path relative(file.location);
    if (relative.has_root_path() || std::count(relative.begin(), relative.end(), "..") > 0 ||
        file.location.find('\0') != std::string::npos) {
        return file.because("lies outside the model's folder, so it is not read", moveIt);
    }
    std::error_code error;
    const fs::path folder = fs::canonical(fs::absolute(model).parent_path(), error);
    const fs::path realFolder = fs::canonical(model, error).parent_path();
    file.path = folder / relative;
    fs::path real = fs::canonical(file.path, error);
    if (error) real = fs::canonical(realFolder / relative, error);
    if (error) return file.because("is missing", "copy it into the model's folder");
    if (!liesUnder(real.native(), folder.native()) && !liesUnder(real.native(), realFolder.native())) {
        return file.because("is a link that leads out of the model's folder, so it is not read",
                            "replace the link with a copy of the file");
    }
    // Merely opening a device can have effects.
    if (!fs::is_regular_file(real, error)) return file.because("is not a regular file, so it is not read", moveIt);
    file.path = real;
    file.modified = fs::last_write_time(real, error);
    try {
        const InputFile opened(real.string());
        file.size = opened.size();
        constexpr std::uint64_t kLongestPointer = 1024;
        if (file.size <= kLongestPointer && looksLikeLfsPointer(opened.readText(0, file.size))) {
            return file.because("is a Git LFS pointer", "run `git lfs pull` in its repository");
        }
    } catch (const Error& why) {
        return file.because("cannot be read: " + why.diagnostic().cause, why.diagnostic().remedy);
    }
    return std::nullopt;
}

class ExternalSource final : public TensorSource {
public:
    ExternalSource(std::shared_ptr<const WeightsFile> file, std::uint64_t offset)
        : file_(std::move(file)), offset_(offset) {}

    Tensor load(ElementType type, const Shape& shape) const override {
        const InputFile opened(file_->path.string());
        std::error_code error;
        if (opened.size() != file_->size || fs::last_write_time(file_->path, error) != file_->modified) {
            throw Error(file_->because("has changed since the model was opened", "reload the model"));
        }
        Tensor tensor = unpackTensor(type, shape, [&](std::span<std::byte> out) { opened.read(offset_, out); });
        opened.requireUnchanged();
        return tensor;
    }

private:
    std::shared_ptr<const WeightsFile> file_;
    std::uint64_t offset_;
};

}  // namespace

std::vector<std::string> ExternalData::paths() const {
    std::vector<std::string> found;
    for (const auto& [location, file] : files_) found.push_back(file->path.string());
    std::sort(found.begin(), found.end());
    return found;
}

LazyTensor ExternalData::tensor(ElementType type, Shape shape, const std::string& location, std::uint64_t offset) {
    std::shared_ptr<const WeightsFile>& file = files_[location];
    if (!file) {
        WeightsFile found{.location = location};
        found.problem = locate(found, modelPath_);
        file = std::make_shared<const WeightsFile>(std::move(found));
    }
    if (file->problem) return LazyTensor::unavailable(type, std::move(shape), *file->problem);
    if (offset > file->size || packedSize(type, shape) > file->size - offset) {
        const std::string state = fmt::format("is too short for this model: it has {}", countOf(file->size, "byte"));
        return LazyTensor::unavailable(type, std::move(shape), file->because(state, "download or copy it again"));
    }
    return {type, std::move(shape), std::make_shared<ExternalSource>(file, offset)};
}

}  // namespace opscope::onnx
