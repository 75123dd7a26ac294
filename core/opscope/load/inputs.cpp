#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <unistd.h>

#include <opscope/base/text.h>
#include <opscope/formats/onnx/onnx_datum.h>
#include <opscope/formats/prototxt/input_recipe.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/formats/tensor_folder.h>
#include <opscope/ir/describe.h>
#include <opscope/ir/model_notes.h>
#include <opscope/load/input_flags.h>
#include <opscope/load/input_shapes.h>
#include <opscope/load/input_values.h>
#include <opscope/load/inputs.h>
#include <opscope/load/sized_types.h>

namespace opscope {
namespace {

/// The first element that converting changed by more than rounding to a float type does.
std::optional<std::size_t> firstLoss(const Tensor& original, const Tensor& converted) {
    const std::vector<double> before = original.toDoubles();
    const std::vector<double> after = converted.toDoubles();
    const bool rounds = isFloat(converted.type());
    for (std::size_t i = 0; i < before.size(); ++i) {
        if (rounds ? std::isfinite(before[i]) != std::isfinite(after[i]) : before[i] != after[i]) return i;
    }
    return std::nullopt;
}

bool isNumber(ElementType type) {
    return isFloat(type) || isInteger(type) || type == ElementType::Bool;
}

/// Whether these are the arrays of numpy.savez(file, a, b), which are named by position.
bool namedByPosition(const std::vector<NamedTensor>& tensors) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        if (tensors[i].name != fmt::format("arr_{}", i)) return false;
    }
    return true;
}

class Preparer {
public:
    Preparer(const Model& model, const InputOptions& options)
        : model_(model), graph_(*model.graph), options_(options), flags_(parseInputFlags(graph_, options)) {}

    SizedInputs size() {
        shapesOnly_ = true;
        readGiven();
        const std::vector<ValueId> missing = missingInputs();
        SizedInputs sized;
        for (const auto& [input, shape] : resolveShapes(graph_, shapes_, flags_.dims, missing, result_))
            sized.types.emplace_back(input, Type::fixed(elementOf(input), shape));
        for (const auto& [input, datum] : data_) sized.types.emplace_back(input, typeOf(datum));
        sized.notes = std::move(result_.notes);
        sized.warnings = std::move(result_.warnings);
        return sized;
    }

    PreparedInputs run() {
        readGiven();
        const std::vector<ValueId> missing = missingInputs();
        const std::map<ValueId, Shape> shapes = resolveShapes(graph_, shapes_, flags_.dims, missing, result_);
        InputGenerator generator(graph_, shapes, options_.seed);
        for (const ValueId input : missing) {
            const auto range = flags_.ranges.find(input);
            // A range for all inputs is meant for data, and would make labels invalid.
            const std::optional<ValueRange> usual = holdsLabels(graph_[input]) ? std::nullopt : flags_.defaultRange;
            try {
                data_[input] = generator.generate(input, range != flags_.ranges.end() ? range->second : usual);
            } catch (...) {
                rethrowAt(describeInput(graph_, input));
            }
        }
        result_.generated = missing;
        if (hasGeneratedWeights(graph_))
            result_.notes.emplace_back("the weights are generated: the network's file holds none");
        warnOfMixing(missing);
        for (const ValueId input : graph_.main().inputs) {
            if (data_.contains(input)) result_.feeds.emplace_back(input, std::move(data_[input]));
        }
        return std::move(result_);
    }

private:
    void readGiven() {
        for (const std::string& argument : options_.files) readArgument(argument);
        const bool asksForNew =
            !options_.shapes.empty() || !options_.dims.empty() || !options_.valueRanges.empty() || options_.seed != 0;
        if (model_.trace && !asksForNew) readTraceInputs(*model_.trace);
        for (const auto& [input, shape] : flags_.shapes) fixShape(input, shape);
    }

    bool isGiven(ValueId input) const { return data_.contains(input) || unread_.contains(input); }

    ElementType elementOf(ValueId input) const {
        const ElementType declared = graph_[input].declared.element;
        return declared == ElementType::Undefined && unread_.contains(input) ? unread_.at(input) : declared;
    }

    void readArgument(const std::string& argument) {
        // Names and paths may both hold '=', so the split is after an input's name, and an existing file wins.
        if (argument.find('=') == std::string::npos || ::access(argument.c_str(), F_OK) == 0) return readAll(argument);
        std::size_t equals = argument.find('=');
        while (equals != std::string::npos && !findInput(graph_, argument.substr(0, equals))) {
            equals = argument.find('=', equals + 1);
        }
        if (equals == std::string::npos) equals = argument.find('=');
        readOne(requireInput(graph_, argument.substr(0, equals), "--inputs"), argument.substr(equals + 1));
    }

    void readOne(ValueId input, const std::string& path) {
        const std::vector<NamedTensor> tensors = readTensorFile(path, &result_.warnings);
        for (const NamedTensor& tensor : tensors) {
            if (tensors.size() == 1 || tensor.name == graph_[input].name) return give(input, tensor.tensor, path);
        }
        fail(fmt::format("{} holds {}, none named after {}", printable(path), countOf(tensors.size(), "tensor"),
                         describeInput(graph_, input)),
             "save that one alone with numpy.save");
    }

    void readAll(const std::string& path) {
        if (isOnnxTestFolder(path)) return readTestFolder(path);
        const std::vector<NamedTensor> tensors = readTensorFile(path, &result_.warnings);
        std::vector<std::string> unused;
        for (const NamedTensor& tensor : tensors) {
            if (const ValueId input = findInput(graph_, tensor.name)) {
                give(input, tensor.tensor, path);
            } else {
                unused.push_back(tensor.name);
            }
        }
        if (unused.empty()) return;
        const std::string cause = fmt::format("no input is named after {} in {}", listOf(unused), printable(path));
        if (unused.size() < tensors.size()) {
            result_.warnings.push_back({.cause = cause, .remedy = suggestInput(graph_, unused[0])});
            return;
        }
        const std::vector<ValueId> required = requiredInputs(graph_);
        if (tensors.size() != required.size() || (tensors.size() > 1 && !namedByPosition(tensors))) {
            fail(cause,
                 suggestInput(graph_, unused[0]) + "; name the tensors so, or give each as --inputs NAME=FILE.npy");
        }
        for (std::size_t i = 0; i < tensors.size(); ++i) {
            give(required[i], tensors[i].tensor, path);
            result_.notes.push_back(fmt::format("{} is {} of {}", describeInput(graph_, required[i]),
                                                quote(tensors[i].name), printable(path)));
        }
    }

    /// Its files go by position, except for a tensor that has an input's name.
    void readTestFolder(const std::string& folder) {
        const std::vector<std::string> files = onnxTestFiles(folder, "input");
        std::vector<ValueId> inputs = requiredInputs(graph_);
        if (files.size() > inputs.size()) inputs = graph_.main().inputs;
        if (files.size() > inputs.size()) {
            fail(fmt::format("{} holds {}, but the model has {}", printable(folder), countOf(files.size(), "input"),
                             inputs.size()),
                 describeInputs(graph_));
        }
        for (std::size_t i = 0; i < files.size(); ++i) {
            const Type& declared = graph_[inputs[i]].declared;
            if (declared.items.empty()) {
                const NamedTensor stored = readOnnxTensor(files[i]);
                const ValueId named = stored.name.empty() ? ValueId() : findInput(graph_, stored.name);
                give(named ? named : inputs[i], stored.tensor, files[i]);
                continue;
            }
            const Datum datum = readOnnxDatum(files[i], declared);
            if (contradicts(typeOf(datum), declared)) {
                fail(fmt::format("{} is {} in {}, but the model needs {}", describeInput(graph_, inputs[i]),
                                 toString(typeOf(datum)), printable(files[i]), printable(toString(declared))));
            }
            if (!data_.emplace(inputs[i], datum).second) {
                fail(fmt::format("{} is given twice", describeInput(graph_, inputs[i])), "leave one of them out");
            }
        }
    }

    void readTraceInputs(const Trace& trace) {
        for (const ValueId input : graph_.main().inputs) {
            const ObservedValue* observed = isGiven(input) ? nullptr : findValue(trace, input);
            if (observed == nullptr) continue;
            if (observed->data) {
                give(input, observed->data, model_.path);
            } else if (!graph_[input].weight) {
                shapes_[input] = {observed->shape, "in " + printable(model_.path)};
                if (shapesOnly_) continue;
                result_.warnings.push_back({.cause = fmt::format("the trace did not keep the elements of {}, so they "
                                                                 "are generated",
                                                                 describeInput(graph_, input))});
            }
        }
    }

    void give(ValueId input, const LazyTensor& tensor, const std::string& path) {
        const std::string source = "in " + printable(path);
        if (isGiven(input)) {
            fail(fmt::format("{} is given twice: {} and {}", describeInput(graph_, input), shapes_[input].source,
                             source),
                 "leave one of them out");
        }
        const Type& declared = graph_[input].declared;
        if (declared.kind == TypeKind::Optional && declared.items.at(0).isTensor()) {
            const Tensor item = converted(input, tensor.load(), declared.items[0].element, source);
            data_[input] = Datum::container(TypeKind::Optional, {item}, item.type());
            return;
        }
        requireTensor(input);
        if (shapesOnly_) {
            unread_[input] = tensor.type();
        } else {
            data_[input] = converted(input, tensor.load(), declared.element, source);
        }
        shapes_[input] = {tensor.shape(), source};
    }

    Tensor converted(ValueId input, const Tensor& tensor, ElementType needed, const std::string& source) {
        if (needed == ElementType::Undefined || needed == tensor.type()) return tensor;
        const std::string cause = fmt::format("{} is {} {}, but the model needs {}", describeInput(graph_, input),
                                              toString(tensor.type()), source, toString(needed));
        const std::string remedy = fmt::format("save it as {}", toString(needed));
        if (!isNumber(needed) || !isNumber(tensor.type())) fail(cause, remedy);
        Tensor result = tensor.converted(needed);
        if (const std::optional<std::size_t> lost = firstLoss(tensor, result)) {
            fail(fmt::format("{}, which cannot hold its element {}", cause, formatElement(tensor, *lost)), remedy);
        }
        result_.warnings.push_back({.cause = cause + ", so it was converted"});
        return result;
    }

    void fixShape(ValueId input, const Shape& shape) {
        requireTensor(input);
        const auto [given, isNew] = shapes_.insert({input, {shape, "in --input-shapes"}});
        if (isNew || given->second.shape == shape) return;
        fail(fmt::format("{} has shape {} {}, but {} in --input-shapes", describeInput(graph_, input),
                         toString(std::span(given->second.shape)), given->second.source, toString(std::span(shape))),
             "leave one of them out");
    }

    void requireTensor(ValueId input) const {
        const Type& type = graph_[input].declared;
        if (type.isTensor() || type.kind == TypeKind::Unknown) return;
        fail(fmt::format("{} is a {}, and only tensors can be generated or read from a tensor file",
                         describeInput(graph_, input), printable(toString(type))),
             "give an ONNX test_data_set_N folder as --inputs, or run the model through the C++ library");
    }

    /// The inputs to generate. One with a default is among them only if a flag names it.
    std::vector<ValueId> missingInputs() {
        std::vector<ValueId> missing;
        for (const ValueId input : graph_.main().inputs) {
            const bool named = flags_.shapes.contains(input) || flags_.ranges.contains(input);
            if (isGiven(input) || (graph_[input].weight && !named)) continue;
            if (const Type& type = graph_[input].declared; type.kind == TypeKind::Optional) {
                data_[input] = Datum::container(TypeKind::Optional, {}, type.items.at(0).element);
                result_.notes.push_back(fmt::format("optional {} is left empty", describeInput(graph_, input)));
                continue;
            }
            if (shapesOnly_ && !graph_[input].declared.dims && !shapes_.contains(input)) {
                result_.notes.push_back(
                    fmt::format("the model does not give the size of {}: set it with --inputs or "
                                "--input-shapes",
                                describeInput(graph_, input)));
                continue;
            }
            requireTensor(input);
            missing.push_back(input);
        }
        return missing;
    }

    /// Someone who gives a file most likely means it to hold every input.
    void warnOfMixing(const std::vector<ValueId>& generated) {
        if (options_.files.empty() || generated.empty()) return;
        std::vector<std::string> names;
        for (const ValueId input : generated) names.push_back(labelOf(graph_, input));
        result_.warnings.push_back(
            {.cause = fmt::format("no file gives {}, so generated data is used", listOf(names))});
    }

    const Model& model_;
    const Graph& graph_;
    const InputOptions& options_;
    InputFlags flags_;
    bool shapesOnly_ = false;
    std::map<ValueId, Datum> data_;
    std::map<ValueId, ElementType> unread_;  // The tensors that files give, if only their shapes are wanted.
    std::map<ValueId, GivenShape> shapes_;
    PreparedInputs result_;
};

}  // namespace

PreparedInputs prepareInputs(const Model& model, const InputOptions& options) {
    return Preparer(model, options).run();
}

SizedInputs sizeInputs(const Model& model, const InputOptions& options) {
    return Preparer(model, options).size();
}

}  // namespace opscope
