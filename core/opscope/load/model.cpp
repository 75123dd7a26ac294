#include <fmt/core.h>

#include <opscope/base/file.h>
#include <opscope/base/text.h>
#include <opscope/formats/file_kind.h>
#include <opscope/formats/onnx/onnx_import.h>
#include <opscope/formats/prototxt/prototxt_import.h>
#include <opscope/formats/stablehlo/hlo_import.h>
#include <opscope/load/model.h>
#include <opscope/trace/trace_file.h>

namespace opscope {
namespace {

void openTrace(Model& model) {
    model.trace = std::make_shared<const Trace>(readTrace(model.path));
    model.graph = model.trace->graph;
    if (model.trace->cutShort) {
        model.warnings.push_back({.cause = "the trace is cut short, so it holds only what came before its last record",
                                  .place = printable(model.path)});
    }
}

void adopt(Model& model, ImportedGraph imported) {
    model.graph = std::make_shared<const Graph>(std::move(imported.graph));
    model.warnings = std::move(imported.warnings);
    model.sideFiles = std::move(imported.sideFiles);
}

void openPrototxt(Model& model, const InputFile& file) {
    ImportedGraph imported = importPrototxt(file);
    model.graph = std::make_shared<const Graph>(std::move(imported.graph));
    model.warnings = std::move(imported.warnings);
}

void openByContent(Model& model, Progress* progress) {
    const auto file = std::make_shared<const InputFile>(model.path);
    const std::string start = readFileStart(*file);
    if (looksLikeTrace(start)) return openTrace(model);
    if (looksLikePrototxt(*file)) return openPrototxt(model, *file);
    if (looksLikeMlirText(start) || looksLikeMlirBytecode(start)) return adopt(model, importStablehlo(*file));

    // Nearly every model starts with its version, and then no resemblance to another format counts.
    const bool startsWithVersion = start.front() == '\x08';
    const std::string_view kind = startsWithVersion ? "" : describeForeignFile(start);
    if (!kind.empty() || !looksLikeOnnx(start)) {
        fail(fmt::format("the file is {}{}not an ONNX model, StableHLO text, a prototxt network or an Opscope trace",
                         kind, kind.empty() ? "" : ", "),
             "give an .onnx, .mlir, .prototxt or .opscope file; from PyTorch, torch.onnx.export writes one");
    }
    adopt(model, importOnnx(file, progress));
}

}  // namespace

Model openModel(const std::string& path, const OpenOptions& options) {
    Model model{.path = path};
    try {
        openByContent(model, options.progress);
    } catch (...) {
        Diagnostic why = currentDiagnostic();
        const std::string file = printable(path);
        if (why.place.find(file) == std::string::npos) why.place = why.place.empty() ? file : file + ", " + why.place;
        throw Error(std::move(why));
    }
    model.sources = {.modelFolder = folderOf(path), .roots = options.sourceRoots};
    return model;
}

}  // namespace opscope
